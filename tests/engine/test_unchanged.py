"""A build skips what has not changed, and only that."""

import csv
import shutil
from collections import Counter

import pytest

import mtqa
from mtqa.checks import run as checks
from mtqa.engine.call_cache import CallCache
from mtqa.export.dataset import Dataset
from mtqa.tasks import filter as filtering
from tests.support.music import folder_hashes, write_manifest
from tests.support.workspaces import LAB, Place

pytestmark = pytest.mark.slow
EVERY_LOOKUP = {"track_qa": 20, "compare": 40, "judge": 40}


@pytest.fixture
def work(built, server, monkeypatch):
    """Gives a function that builds again, and returns how often each kind of work was done."""
    done = Counter()

    def count(owner, name, kind):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: done.update([kind(*given)]) or real(*given))

    count(CallCache, "lookup", lambda cache, *_: cache.stage.name)
    count(checks, "check_pair", lambda _: "check")
    count(filtering, "decisions", lambda *_: "filter")
    count(Dataset, "write", lambda *_: "export")

    def build(*libraries, **options):
        done.clear()
        built.build(*libraries, **options)
        return dict(done)

    return build


def test_an_unchanged_rerun_skips_each_stage_and_reports_the_same(built, work, clean_build):
    before = mtqa.status(built.root).current
    assert work() == work(concurrency=3) == {}
    after = mtqa.status(built.root).current
    assert (after.kept, after.rules, after.example) == (before.kept, before.rules, before.example)
    assert {count.stage: count.cached for count in after.stages if count.stage in EVERY_LOOKUP} == EVERY_LOOKUP
    assert folder_hashes(built.dataset) == clean_build.hashes


def test_another_threshold_repeats_only_the_filter_and_the_export(built, work, tmp_path):
    (lenient := tmp_path / "lab.toml").write_text(f"{LAB}[thresholds]\ncorrectness = 1\n")
    assert work(profile=lenient) == {"filter": 1, "export": 1}
    assert "low_correctness" not in built.column("SELECT rule FROM decisions")


def test_a_refilter_is_not_taken_for_the_build_that_it_came_from(built, work, clean_build, tmp_path):
    mtqa.refilter(built.root, min_score=1)
    assert "filter" not in work(profile=shutil.copy(clean_build.profile, tmp_path))
    decided = "SELECT pair_id, outcome FROM decisions ORDER BY 1"
    assert built.sql(decided) == Place(clean_build.built).sql(decided)


def test_other_code_reads_each_stored_reply_again(work, monkeypatch):
    monkeypatch.setattr("mtqa.context.unchanged.code_digest", lambda: "another release")
    assert work() == EVERY_LOOKUP | {"filter": 1, "export": 1}


def test_one_new_caption_repeats_only_its_track_and_pairs(built, work, clean_build, server, tmp_path):
    library = shutil.copytree(clean_build.library.parent / "audio", tmp_path / "moved" / "audio").with_name("m.csv")
    with clean_build.library.open(newline="") as table:
        rows = list(csv.DictReader(table))
    work(write_manifest(library, rows))
    rows[0]["caption"] = "A tone at 200 BPM."
    [pairs] = built.column("SELECT count(*) FROM pairs JOIN tracks ON track_id IN track_ids WHERE name = 'song0'")

    asked = {"track_qa": 1, "compare": pairs, "judge": pairs}
    assert work(write_manifest(library, rows)) == asked | {"check": pairs, "filter": 1, "export": 1}
    assert server.take_counts() == asked
    (fresh := Place(tmp_path / "fresh")).build(library, profile=clean_build.profile)
    assert folder_hashes(built.dataset) == folder_hashes(fresh.dataset)


def test_an_item_that_got_no_reply_is_the_only_one_asked_again(built, work, server):
    (prompt := built.root / "prompts" / "judge.md").write_text(f"{prompt.read_text()}\nBe strict.")
    server.script = lambda call: call.fails(400) if call.number == 5 else None
    assert work()["judge"] == 40
    assert work() == {"judge": 1, "filter": 1, "export": 1}


@pytest.mark.parametrize("change", ["a deleted table", "edited audio", "a deleted folder", "an override"])
def test_the_export_is_written_again_after(built, work, clean_build, change):
    if change == "a deleted table":
        (built.dataset / "pairs.jsonl").unlink()
    elif change == "edited audio":
        (file := next(built.dataset.rglob("*.wav"))).write_bytes(bytes(file.stat().st_size))
    elif change == "a deleted folder":
        shutil.rmtree(built.dataset)
    else:
        [kept] = built.column("SELECT min(pair_id) FROM benchmark")
        mtqa.override(kept, "drop", by="a test", note="to change the dataset", workspace=built.root)
    assert work()["export"] == 1
    assert (folder_hashes(built.dataset) == clean_build.hashes) == (change != "an override")
