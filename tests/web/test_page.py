"""The audit page over HTTP: what it finds, whom it serves, and how it lives beside a build. Ratings are synthetic."""

import html
import re
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import httpx
import pytest

import mtqa
from mtqa.errors import InputError
from mtqa.schemas.reviews import SCALES
from mtqa.store import access
from mtqa.store.workspace import LOCK_WAIT_SECONDS, Workspace
from tests.support.page import listed, visiting
from tests.support.ratings import RATER
from tests.support.workspaces import Place

OPINION = dict.fromkeys(SCALES, 4) | {"rater": RATER}


@pytest.fixture(scope="module")
def shared(clean_build, tmp_path_factory):
    """For tests that write nothing."""
    place = Place(shutil.copytree(clean_build.built, tmp_path_factory.mktemp("page") / "workspace"))
    with visiting(place) as client:
        yield place, client


@pytest.fixture(autouse=True)
def _look_often(monkeypatch):
    monkeypatch.setattr("mtqa.web.store_copy.POLL_SECONDS", 0.02)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("filters", "condition"),
    [
        ({}, "true"),
        ({"outcome": "rejected"}, "outcome = 'rejected'"),
        (
            {"rule": "low_correctness", "type": "sentence"},
            "rule = 'low_correctness' AND type = 'sentence' AND correctness < 5",
        ),
        ({"genre": "jazz", "outcome": "kept"}, "genre = 'jazz' AND outcome = 'kept'"),
        (
            {"score": "under5", "type": "yes_no"},
            "type = 'yes_no' AND least(correctness, comparative_validity, reasoning_quality) < 5",
        ),
        ({"score": "1", "criterion": "difficulty", "attribute": "mood"}, "difficulty = 1 AND 'mood' IN attributes"),
        ({"q": "ÀRTIST7 numbered"}, "artist = 'Artist7'"),
        ({"q": "vocals", "type": "short_answer"}, "type = 'short_answer' AND attribute = 'vocals'"),
    ],
)
def test_browsing_finds_what_a_query_on_the_views_finds(shared, filters, condition):
    place, client = shared
    expected = place.column(
        "SELECT DISTINCT pair_id FROM pairs JOIN decisions USING (pair_id) JOIN questions USING (pair_id) "
        f"JOIN verdicts USING (item_id) JOIN tracks ON track_id IN (track_a, track_b) WHERE {condition} ORDER BY 1"
    )
    assert expected
    assert listed(client, **filters) == expected


def test_a_search_is_text_and_a_bad_address_is_explained(shared):
    _, client = shared
    assert [listed(client, q=text) for text in ("%", "' OR 1=1 --", "\0")] == [[], [], []]
    assert "<script>" not in client.get("/pairs", params={"q": '"><script>', "genre": "<script>"}).text
    assert [client.get(url).status_code for url in ("/pairs?score=9", "/pairs?page=0", "/pairs/none")] == [
        400,
        400,
        404,
    ]


def test_each_bar_of_the_overview_counts_the_pairs_that_it_leads_to(shared):
    _, client = shared
    bars = re.findall(
        r'href="/pairs\?([^"]*)" class="bar".*?class="figure">(\d+)(?:<span class="soft">/(\d+))?',
        client.get("/").text,
        re.S,
    )
    of_pairs = [
        (dict(httpx.QueryParams(html.unescape(query))), count, of) for query, count, of in bars if "score" not in query
    ]
    assert {name for filters, *_ in of_pairs for name in filters} >= {"rule", "genre", "attribute", "outcome"}
    for filters, count, of in of_pairs:
        assert len(listed(client, **filters, **({"outcome": "kept"} if of else {}))) == int(count)


def test_it_serves_ranges_of_the_workspaces_tracks_and_no_other_file(shared):
    place, client = shared
    [(track_id, path)] = place.sql("SELECT track_id, path FROM tracks LIMIT 1")
    part = client.get(f"/audio/{track_id}", headers={"Range": "bytes=100-199"})
    assert (part.status_code, part.content) == (206, Path(path).read_bytes()[100:200])
    store = str(place.root / "mtqa.duckdb").replace("/", "%2F")
    others = (f"/audio/{store}", "/audio/song0.wav", "/static/%2E%2E/guard.py", f"/static/{store}", "/mtqa.duckdb")
    assert {client.get(url).status_code for url in others} == {404}


def test_a_foreign_host_and_a_cross_site_write_are_refused(shared):
    place, client = shared
    opinion = OPINION | {"item_id": place.column("SELECT item_id FROM questions")[0]}
    assert client.link.startswith("http://127.0.0.1:")
    hosts = ("localhost:9", "other.invalid", "127.0.0.1.other.invalid", "other.invalid@localhost", "[")
    assert [client.get("/", headers={"Host": host}).status_code for host in hosts] == [200, 403, 403, 403, 403]
    for headers in (
        {"Origin": "http://other.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Content-Type": "text/plain"},
    ):
        assert client.post("/ratings", json=opinion, headers=headers).status_code == 403
    for change in (
        {"correctness": 6},
        {"correctness": True},
        {"rater": " "},
        {"item_id": "none"},
        {"note": "x" * 10**6},
    ):
        assert client.post("/ratings", json=opinion | change).status_code in (400, 404, 413)
    assert "not been compared" in client.get("/align").text
    with pytest.raises(InputError, match="port is taken"), mtqa.audit_page(place.root, port=client.base_url.port):
        pass


def test_another_address_needs_the_token_and_raters_can_be_kept_blind(built):
    [track_id, *_] = built.column("SELECT track_id FROM tracks")
    with visiting(built, host="127.0.0.2", rate_only=True) as client:
        urls = ("/rate", f"/audio/{track_id}", "/static/page.css", "/rate?token=a-wrong-token-of-some-length")
        assert {client.get(url).status_code for url in urls} == {client.post("/ratings", json={}).status_code} == {401}
        assert client.get(client.link, follow_redirects=True).url.path == "/rate"
        assert {client.get(url).status_code for url in urls} == {200}
        assert {client.get(url).status_code for url in ("/pairs", "/align", "/ratings.csv")} == {404}

        text = client.get("/rate", params={"rater": RATER}).text
        assert text.count("Stand-in reasoning") == 3
        assert not re.findall(r"song\d|Title\d|Artist\d|steady tone|rationale|checked|kept|rejected", text)


@pytest.mark.slow
def test_a_file_whose_audio_has_changed_is_not_played(workspace, library, server):
    workspace.build(library, profile="paper")
    [(track_id, path), (_, another)] = workspace.sql("SELECT track_id, path FROM tracks LIMIT 2")
    with visiting(workspace) as client:
        assert client.get(f"/audio/{track_id}/decoded").content.startswith(b"RIFF")
        Path(path).unlink()
        Path(path).symlink_to(another)
        refusal = client.get(f"/audio/{track_id}")
    assert (refusal.status_code, "has changed" in refusal.text, "song" in refusal.text) == (410, True, False)


@pytest.mark.slow
def test_an_open_page_blocks_no_build_and_loses_no_rating_beside_one(built, server):
    items, pair_id = built.column("SELECT item_id FROM questions"), built.column("SELECT pair_id FROM benchmark")[0]
    is_calling, may_go_on, sent = threading.Event(), threading.Event(), []

    def hold(_):
        is_calling.set()
        assert may_go_on.wait(60)

    def keep_rating(client, rater, building):
        for item_id in items:
            client.post("/ratings", json=OPINION | {"item_id": item_id, "rater": rater}).raise_for_status()
            sent.append((item_id, rater))
            if building.done():
                break
            time.sleep(0.03)

    server.script = hold
    with visiting(built) as client, ThreadPoolExecutor() as threads:
        client.post("/ratings", json=OPINION | {"item_id": items[0]}).raise_for_status()
        building = threads.submit(built.build, pairs_per_track=3)
        raters = [threads.submit(keep_rating, client, f"synthetic {n}", building) for n in range(2)]
        try:
            assert is_calling.wait(60)
            with visiting(built) as late:  # opened while the build holds the store
                assert (len(listed(late)), "A build is running" in late.get("/").text) == (40, True)
                assert "You are the last check" in late.get(f"/pairs/{pair_id}").text
            mtqa.override(pair_id, "drop", by=RATER, note="Meanwhile.", workspace=built.root)
            assert mtqa.explain(pair_id, workspace=built.root).pair.decision.reason == "Meanwhile."
            assert "build" in client.post("/dataset", json={}).json()["error"]
        finally:
            may_go_on.set()
        assert (building.result().pairs, [rater.result() for rater in raters]) == (60, [None, None])
        eventually(lambda: len(listed(client)) == 60)
        assert listed(client, rule="override") == [pair_id]
    assert sorted(built.sql("SELECT item_id, rater FROM rating_log")) == sorted([*sent, (items[0], RATER)])
    assert [row["pair_id"] for row in built.exported("pairs.jsonl") if row["rule"] == "override"] == [pair_id]


def test_a_rating_waits_out_a_notebook_and_is_stored_once(built):
    [item_id, *_] = built.column("SELECT item_id FROM questions")
    with duckdb.connect(built.root / "mtqa.duckdb", read_only=True), visiting(built) as client:
        client.post("/ratings", json=OPINION | {"item_id": item_id}).raise_for_status()
        assert mtqa.align(built.root).questions == 1
        assert client.post("/dataset", json={}).status_code == 200
    [letter] = (built.root / ".inbox").iterdir()
    content = letter.read_bytes()
    mtqa.status(built.root)
    letter.write_bytes(content)  # as after a kill between the commit and the clearing of the inbox
    mtqa.status(built.root)
    assert (built.column("SELECT item_id FROM rating_log"), letter.exists()) == ([item_id], False)


@pytest.mark.slow
def test_a_build_waits_for_a_command_that_is_reading(built, server):
    with ThreadPoolExecutor() as threads:
        with access.reading(Workspace(built.root)):
            building = threads.submit(built.build)
            assert mtqa.status(built.root).current.pairs == 40
            time.sleep(LOCK_WAIT_SECONDS + 0.5)
            assert not building.done()
        assert building.result().pairs == 40


CHURN = """
import duckdb, sys
store = duckdb.connect(sys.argv[1])
store.execute("CREATE TABLE churn AS SELECT 0 AS round, md5(range::TEXT) AS filler FROM range(60000); CHECKPOINT")
print(flush=True)
for n in range(1, 10000):
    store.execute(f"CREATE OR REPLACE TABLE churn AS SELECT {n} AS round, md5(filler) AS filler FROM churn; CHECKPOINT")
"""


def test_a_copy_taken_while_another_process_writes_is_whole(built):
    rounds = set()
    with subprocess.Popen([sys.executable, "-c", CHURN, built.root / "mtqa.duckdb"], stdout=subprocess.PIPE) as writer:
        try:
            writer.stdout.readline()
            while len(rounds) < 4:
                assert writer.poll() is None
                with access.reading(Workspace(built.root)) as copy:
                    [(found, fillers)] = copy.execute(
                        "SELECT round, count(DISTINCT filler) FROM churn GROUP BY 1"
                    ).fetchall()
                assert fillers == 60_000
                rounds.add(found)
        finally:
            writer.kill()
