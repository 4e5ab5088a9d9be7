"""Builds whose captions have planted errors, checked against the library's labels."""

import json
import re
import shutil

import pytest

import mtqa
from mtqa.errors import InputError
from tests.standin.believer import believe
from tests.standin.server import StandIn
from tests.support.ears import TRACKS, VERSE, planted_library
from tests.support.music import write_manifest
from tests.support.page import visiting
from tests.support.ratings import rate
from tests.support.requests import sent
from tests.support.workspaces import KEY, LAB, Place

VERIFIED = LAB.replace('"paper"', '"verified"')
NAMES = {f"song{number}": name for number, name in enumerate(TRACKS)}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A finished build, with what it printed and sent."""
    folder, stand_in = tmp_path_factory.mktemp("planted"), StandIn()
    place, stand_in.script = Place(folder / "workspace"), believe
    (folder / "own.toml").write_text(VERIFIED)
    pairs = [{"track_a": f"song{a}", "track_b": f"song{b}"} for a in range(3) for b in range(a + 1, 6)]
    how = "--profile", folder / "own.toml", "--pairs", write_manifest(folder / "pairs.csv", pairs)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", stand_in.url)
        patch.setenv("OPENAI_API_KEY", KEY)
        place.output = place.cli("build", planted_library(folder), *how).output
    stand_in.stop()
    place.calls = stand_in.calls
    return place


@pytest.fixture
def again(first, workspace, server, tmp_path):
    """Builds a copy of the first workspace again, with more lines in its profile."""
    shutil.copytree(first.root, workspace.root)
    server.script = believe

    def build(text, **options):
        (tmp_path / "again.toml").write_text(f"{VERIFIED}{text}")
        return workspace.build(profile=tmp_path / "again.toml", **options)

    return build


def short_answers(place):
    """The evidence and outcome of the short answers, by the name of the track that they are about."""
    found = {}
    for name, *own in place.sql(
        "SELECT name, evidence, outcome FROM questions JOIN pairs USING (pair_id) JOIN decisions USING (pair_id) "
        "JOIN tracks ON track_id = if(answer = 'Track A', track_a, track_b) WHERE type = 'short_answer'"
    ):
        found.setdefault(NAMES[name], set()).add(tuple(own))
    return found


def test_a_question_on_a_wrong_caption_is_rejected_and_a_doubted_one_is_kept(first):
    objections = first.sql(
        "SELECT name, measure, status, ear FROM caption_checks JOIN tracks USING (track_id) "
        "WHERE status IN ('contradicted', 'doubted')"
    )
    assert {(NAMES[name], *rest) for name, *rest in objections} == {
        ("wrong language", "language", "contradicted", "labels"),
        ("false instrumental", "voice", "contradicted", "labels"),
        ("wrong gender", "voice", "doubted", "labels"),
    }
    found = short_answers(first)
    assert found["wrong language"] == found["false instrumental"] == {("contradicted", "rejected")}
    assert ("doubted", "kept") in found["wrong gender"]
    assert set(first.column("SELECT evidence FROM questions WHERE type != 'short_answer'")) == {"unchecked"}
    assert first.sql("SELECT DISTINCT has_voice, language FROM measurements") == [(None, None)]


def test_labels_reach_neither_a_model_nor_an_export(first):
    assert not any(VERSE[:20] in json.dumps(call.body) for call in first.calls)
    assert not any(VERSE[:20] in file.read_text() for file in first.dataset.rglob("*.jsonl"))


def test_the_build_the_card_and_the_export_say_what_was_checked(first):
    counts = dict(first.sql("SELECT evidence, count(*) FROM benchmark GROUP BY 1"))
    sentence = f"{counts['confirmed']} confirmed, {counts['doubted']} doubted, {counts['unchecked']} unchecked."
    assert sentence in first.output
    assert sentence in (first.dataset / "README.md").read_text()
    assert re.search(r"\nmood +\d+ +– +– +– +100%", first.output)
    rows = first.exported("test/metadata.jsonl")
    assert {row["item_id"]: row["evidence"] for row in rows} == dict(
        first.sql("SELECT item_id, evidence FROM benchmark")
    )
    assert all("labelled: " in row["findings"] for row in rows if row["evidence"] != "unchecked")


def test_a_build_that_could_check_nothing_says_so(built):
    report = mtqa.check(workspace=built.root)
    assert report.headline().startswith(f"None of the {report.questions} answers could be checked against the audio.")


def test_the_captions_are_scored_against_the_labels(first):
    scores = {(s.source, s.measure): (s.right, s.wrong) for s in mtqa.check(workspace=first.root).against_labels}
    assert scores["captions", "language"] == (2, 1)


@pytest.mark.parametrize("format", ["hf", "official", "inspect"])
def test_an_export_can_hold_only_the_confirmed_questions(first, tmp_path, format):
    out = mtqa.export_dataset(tmp_path / "out", workspace=first.root, format=format, only="confirmed")
    text = next(
        out.rglob({"hf": "metadata.jsonl", "official": "multi_qa.json", "inspect": "test.jsonl"}[format])
    ).read_text()
    wanted = first.sql("SELECT item_id, track_a, track_b FROM benchmark WHERE evidence = 'confirmed'")
    assert {i for i in first.column("SELECT item_id FROM questions") if i in text} == {row[0] for row in wanted}
    assert {file.stem for file in out.rglob("*.wav")} == {track for row in wanted for track in row[1:]}
    assert f"\n{len(wanted)} questions on" in (out / "README.md").read_text()


@pytest.mark.parametrize(
    ("out", "only", "message"),
    [
        (None, "confirmed", "name another folder"),
        ("x", "true", "takes one of"),
        ("x", "contradicted", "No kept question"),
    ],
)
def test_only_is_refused_where_it_would_lose_questions_or_give_none(first, tmp_path, out, only, message):
    with pytest.raises(InputError, match=message):
        mtqa.export_dataset(out and tmp_path / out, workspace=first.root, only=only)


def test_the_page_offers_the_doubted_pairs_first(first):
    doubted = sorted(set(first.column("SELECT pair_id FROM benchmark WHERE evidence = 'doubted'")))
    with visiting(first) as page:
        listed = re.findall(r'class="entry" href="/pairs/(\w+)', page.get("/pairs").text)
        assert listed[: len(doubted)] == doubted != sorted(listed)[: len(doubted)]
        assert f"an ear doubts: {len(doubted)}." in page.get("/").text
        last = page.get(f"/pairs/{doubted[-1]}").text
        assert f'data-key="j" href="/pairs/{listed[len(doubted)]}"' in last
        assert "labelled: female vocals" in last


@pytest.mark.slow
def test_a_doubt_rejects_only_if_the_profile_says_so_and_that_costs_nothing(again, workspace, server):
    again('[checks]\nreject_doubted = ["singing"]')
    assert ("doubted", "kept") in short_answers(workspace)["wrong gender"]
    again("[checks]\nreject_doubted = true")
    assert workspace.column("SELECT count(*) FROM benchmark WHERE evidence = 'doubted'") == [0]
    assert "doubted" in workspace.column("SELECT rule FROM decisions")
    assert server.take_counts() == {}


@pytest.mark.slow
def test_corrected_captions_cost_only_their_own_calls_and_save_their_pairs(again, workspace, server):
    estimate = again("[checks]\ncorrect_captions = true", dry_run=True).estimate
    again("[checks]\ncorrect_captions = true")
    counts = server.take_counts()
    assert counts["track_qa"] == 2
    assert estimate.calls == sum(counts.values())
    assert not any("Spanish" in json.dumps(sent(call)) for call in server.calls)
    rows = workspace.sql("SELECT name, caption, corrected_caption FROM captions JOIN tracks USING (track_id)")
    assert {NAMES[name]: caption for name, caption, _ in rows} == {name: own[1] for name, own in TRACKS.items()}
    assert {NAMES[name] for name, _, corrected in rows if corrected} == {"wrong language", "false instrumental"}
    assert "caption_contradicted" not in workspace.column("SELECT rule FROM flags")
    shown = workspace.cli("explain", "song3").output
    assert "sung in Spanish" in shown
    assert "Corrected caption" in shown
    again("[checks]\ncorrect_captions = true")
    assert server.take_counts() == {}


@pytest.mark.slow
def test_a_librarys_own_questions_are_corrected_with_its_captions(first, workspace, server, tmp_path):
    answers = {"In which language?": "The lyrics are sung in Spanish.", "What is the mood?": "It is calm."}
    rows = [
        {"path": str(file), "question": q, "answer": a}
        for file in first.root.parent.glob("audio/*")
        for q, a in answers.items()
    ]
    (tmp_path / "qa.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "p.toml").write_text(
        'extends = "verified"\n[track_qa]\nmaker = "library"\ntable = "qa.jsonl"\n[checks]\ncorrect_captions = true'
    )
    workspace.build(first.root.parent / "planted.csv", profile=tmp_path / "p.toml")
    kept = workspace.sql("SELECT name, count(*) FROM track_qa JOIN tracks USING (track_id) GROUP BY 1")
    assert {NAMES[name] for name, count in kept if count == 2} == {"false instrumental", "wrong gender"}


@pytest.mark.slow
def test_the_share_of_wrong_answers_comes_from_the_random_sample_alone(again, workspace):
    again("[alignment]\nsample = 6")
    sheet = mtqa.export_ratings(workspace.root.parent / "sheet.csv", workspace=workspace.root).file.read_text()
    kept = workspace.column("SELECT item_id FROM benchmark ORDER BY pair_id, type")
    sampled = [item_id for item_id in kept if item_id in sheet]
    scores = {item_id: [1 if item_id == sampled[0] else 5, 5, 5, 3] for item_id in sampled}
    ranked = mtqa.export_ratings(
        workspace.root.parent / "more.csv", workspace=workspace.root, sample=7
    ).file.read_text()
    chosen = {item_id: [1, 5, 5, 3] for item_id in kept if item_id not in ranked}
    assert sampled
    assert chosen
    rate(workspace, scores | chosen)
    wrong = mtqa.align(workspace=workspace.root).wrong_answers
    assert (wrong.count, wrong.of) == (1, len(sampled))
    assert wrong.low < wrong.share < wrong.high
    assert wrong.describe() in (mtqa.export_dataset(workspace=workspace.root) / "README.md").read_text()
