"""Who may read and write which ratings, and what an unfinished rating does. The ratings are synthetic."""

import json
import shutil
from contextlib import contextmanager

import httpx
import pytest

import mtqa
from mtqa.errors import AlignmentError, InputError
from mtqa.schemas.drafts import milliseconds
from mtqa.schemas.reviews import SCALES, utc_now
from mtqa.store.workspace import Workspace
from tests.support.page import listed, visiting
from tests.support.ratings import RATER, entered, rate, read_sheet, rewrite_sheet
from tests.support.workspaces import LAB, Place

pytestmark = pytest.mark.slow
TOKEN, OTHER = "a-token-for-the-shared-link", "synthetic other"
FOURS = dict.fromkeys(SCALES, 4)


@pytest.fixture
def items(built):
    return built.column("SELECT item_id FROM questions ORDER BY pair_id, type")


def change(client, item_id, rater=RATER, **field):
    body = {"item_id": item_id, "rater": rater, "entered_ms": milliseconds(utc_now()), **field}
    return client.post("/ratings/changes", json=body)


def statuses(client, item_id, rater):
    """The answers to reading a rater's form, and to both ways of writing it."""
    replies = (
        client.get("/rate", params={"rater": rater}),
        change(client, item_id, rater, scores={"correctness": 1}),
        client.post("/ratings", json=FOURS | {"item_id": item_id, "rater": rater}),
    )
    return {reply.status_code for reply in replies}


@contextmanager
def opened(link):
    with httpx.Client(base_url=httpx.URL(link).copy_with(path="/", query=None), trust_env=False) as client:
        client.get(link, follow_redirects=True).raise_for_status()
        yield client


def test_a_shared_link_reaches_no_imported_invited_or_similarly_spelt_rater(built, items):
    for name in (RATER, "synthetic ΣΑΣ"):
        rate(built, {items[0]: [5, 5, 5, 5]}, name)
    mtqa.invite_rater(OTHER, workspace=built.root)
    before = entered(built)
    with visiting(built, rate_only=True) as client:
        assert "synthetic" not in client.get("/rate").text
        for name in (RATER, f"  {RATER.upper()} ", OTHER, "synthetic ΣΑΣ".casefold()):
            assert statuses(client, items[0], name) | statuses(client, items[1], name) == {403}, name
        assert entered(built) == before

        assert statuses(client, items[0], "synthetic new") == {200}
        assert "opens its earlier work" in built.cli("ratings", "invite", "synthetic new").stdout
        assert statuses(client, items[0], "synthetic new") == {403}
    assert [mtqa.invite_rater(f"synthetic {name}", workspace=built.root).rater.links for name in ("İpek", "ipek")] == [
        1,
        2,
    ]


def test_a_program_without_cookies_adds_a_new_raters_ratings_and_replaces_none(built, items):
    with visiting(built, rate_only=True, token=TOKEN) as client:

        def post(item_id, token=TOKEN):
            client.cookies.clear()
            rating = FOURS | {"item_id": item_id, "rater": RATER}
            return client.post("/ratings", json=rating, headers={"Authorization": f"Bearer {token}"}).status_code

        assert [post(item_id) for item_id in (items[0], items[1], items[0])] == [200, 200, 403]
        secret = mtqa.invite_rater(RATER, workspace=built.root).url.partition("=")[2]
        assert [post(items[2]), post(items[0], secret)] == [403, 200]


def test_a_personal_link_opens_only_its_raters_pages_even_where_auditors_see_more(built, items):
    [(track_id, pair_id)] = built.sql("SELECT track_a, pair_id FROM pairs LIMIT 1")
    rate(built, {items[0]: [5, 5, 5, 5]}, OTHER)
    with visiting(built, token=TOKEN), opened(mtqa.invite_rater(RATER, workspace=built.root).url) as rater:
        assert statuses(rater, items[0], RATER) == {200}
        assert statuses(rater, items[0], OTHER) | statuses(rater, items[0], "synthetic new") == {403}
        assert OTHER not in rater.get("/rate").text
        hidden = ("/pairs", f"/pairs/{pair_id}", "/align", "/ratings.csv", "/leaderboard")
        assert {rater.get(path).status_code for path in hidden} == {404}
        assert rater.post(f"/pairs/{pair_id}/override", json={}).status_code == 404
        assert rater.get(f"/audio/{track_id}").status_code == 200
        assert "not known here" in rater.get("/rate?invite=half-a-link").text


def test_links_are_made_and_withdrawn_during_a_build_and_no_secret_is_stored(built, items):
    rate(built, {items[0]: [5, 5, 5, 5]})
    with visiting(built, token=TOKEN) as auditor, Workspace(built.root).locked():
        first, second = (built.cli("ratings", "invite", RATER.upper()).stdout for _ in range(2))
        links = [text.splitlines()[1] for text in (first, second)]
        assert links[0].startswith(f"{auditor.base_url}rate?invite=")
        assert (f"of {RATER} is" in first, "earlier links still work" in second) == (True, True)
        assert [auditor.get(link).status_code for link in links] == [303, 303]
        assert "still count" in built.cli("ratings", "withdraw", RATER).stdout
        assert ["withdrawn" in auditor.get(link).text for link in links] == [True, True]
    stored = b"".join(file.read_bytes() for file in built.root.iterdir() if file.is_file())
    assert [link for link in links if link.partition("=")[2].encode() in stored] == []
    assert built.cli("ratings", "list").stdout.split()[-7:] == [*RATER.split(), "withdrawn", "yes", "1", "0", "0"]

    url = json.loads(built.cli("ratings", "invite", OTHER, "--url", "https://lab.invalid/?token=x", "--json").stdout)[
        "url"
    ]
    assert url.startswith("https://lab.invalid/rate?invite=")
    for arguments, cause in (
        (("invite", OTHER, "--url", "lab:8765"), "--url takes the address"),
        (("invite", " "), "name cannot be used"),
        (("withdraw", "synthetic nobody"), "No rater is called"),
    ):
        assert cause in built.cli("ratings", *arguments).stderr
    (built.root / ".raters.json").write_text("{")
    with pytest.raises(InputError, match=r"\.raters\.json in the workspace is damaged"):
        mtqa.list_raters(built.root)


def test_a_sheet_or_a_program_erases_only_a_note_that_it_held(built, items, tmp_path):
    def imported(name, row):
        found = mtqa.import_ratings(rewrite_sheet(tmp_path / name, [row]), workspace=built.root)
        return found.changed, entered(built)[RATER, items[0]]

    row = FOURS | {"item_id": items[0], "rater": RATER}
    with visiting(built) as client:
        change(client, items[0], scores=FOURS, note="Heard twice.")
        client.post("/ratings", json=row | {"difficulty": 2})
    assert imported("a.csv", row | {"difficulty": 2}) == (0, "4442 Heard twice.")
    assert [imported("b.csv", row | {"note": ""}) for _ in range(2)] == [(n, "4444 Heard twice.") for n in (1, 0)]
    [exported] = (
        own for own in read_sheet(mtqa.export_ratings(tmp_path / "all.csv", workspace=built.root).file) if own["note"]
    )
    assert imported("c.csv", exported | {"note": ""}) == (1, "4444")
    assert [imported("d.csv", row | {"note": note}) for note in ("Loud.", "Soft.")] == [
        (1, "4444 Loud."),
        (1, "4444 Soft."),
    ]
    assert imported("d.csv", row | {"note": "", "difficulty": 1}) == (1, "4441 Soft.")
    assert imported("d.csv", row | {"note": "Loud.", "difficulty": 3}) == (1, "4443 Soft.")
    assert "note is empty or older: 1." in built.cli("ratings", "import", tmp_path / "d.csv").stdout
    built.cli("ratings", "import", tmp_path / "d.csv", "--overwrite")
    assert entered(built)[RATER, items[0]] == "4443 Loud."


def test_cannot_rate_takes_a_rating_back_is_reported_and_survives_a_sheet_and_a_merge(built, items, tmp_path):
    other = Place(shutil.copytree(built.root, tmp_path / "other"))
    [pair_id] = built.column("SELECT pair_id FROM questions WHERE item_id = ?", items[0])
    with visiting(built) as client:
        change(client, items[0], scores=FOURS)
        sheet = mtqa.export_ratings(tmp_path / "sheet.csv", workspace=built.root).file
        change(client, items[0], cannot_rate=True, note="Track B is \x1b[31msilent.")
        assert listed(client, only="unratable") == listed(client, q="silent", only="noted") == [pair_id]
    assert mtqa.import_ratings(sheet, workspace=built.root).outdated
    said = f"{RATER} cannot rate this: Track B is \\x1b[31msilent."
    assert [said in built.cli(*command).stdout for command in (["align"], ["explain", pair_id, "--brief"])] == [
        True
    ] * 2
    mtqa.export_dataset(workspace=built.root)
    card = (built.dataset / "README.md").read_text(encoding="utf-8")
    assert ("a rater could not rate: 1." in card, RATER in card, mtqa.align(built.root).questions) == (True, False, 0)

    mtqa.invite_rater(RATER, workspace=built.root)
    mtqa.merge(built.root, workspace=other.root)
    assert (entered(other), mtqa.list_raters(other.root).raters[0].links) == (entered(built), 0)


def test_a_few_pairs_that_cannot_be_rated_do_not_hold_up_a_build(lab, workspace, tmp_path):
    (profile := tmp_path / "waits.toml").write_text(f"{LAB}[alignment]\nsample = 10\nmin_agreement = 0.01\n")
    with pytest.raises(AlignmentError):
        lab.build(workspace, profile=profile)
    asked = [
        row["item_id"][2:] for row in read_sheet(mtqa.export_ratings(tmp_path / "s.csv", workspace=workspace.root).file)
    ]
    with visiting(workspace) as client:
        for item_id in asked:
            change(client, item_id, scores=dict.fromkeys(SCALES, 5))
        for item_id in (asked[0], asked[3]):
            change(client, item_id, cannot_rate=True, note="Silent.")
        [shortfall] = mtqa.align(workspace.root).shortfalls
        assert shortfall.startswith("8 of the 9 pairs needed are fully rated (2 could not be rated")
        change(client, asked[3], cannot_rate=False)
    assert lab.build(workspace, profile=profile).state == "finished"
