"""Stages overlap, and neither the dataset nor the bill shows it."""

import asyncio
import threading
import time
from unittest.mock import patch

import numpy as np
import pytest

import mtqa
from mtqa.audio.measure import analyse_file
from mtqa.checks import record
from mtqa.context.audio_functions import ANALYSE
from mtqa.engine.compute import Function
from mtqa.errors import BudgetError, InputError, StoppedError
from mtqa.export import sources
from mtqa.schemas.tracks import Track
from tests.support.music import captioned_rows, folder_hashes, tone, write_manifest, write_wav
from tests.support.workspaces import Place, bill

pytestmark = pytest.mark.slow
SLOW_TRACK = "numbered 3."


def is_about(call, words):
    return words in call.body["messages"][-1]["content"]


async def until(condition):
    """Give up after a while, so that a build whose stages wait for each other fails its test and does not hang."""
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.01)


@pytest.fixture
def runs_ahead(monkeypatch):
    """Let even a small build do all that a large one does ahead of its turn."""
    for name in ("tasks.early_calls.MIN_TRACKS", "checks.ahead.MIN_PAIRS", "export.ahead.MIN_TRACKS"):
        monkeypatch.setattr(f"mtqa.{name}", 1)


def test_all_other_pairs_are_written_and_judged_while_one_track_waits_for_its_reply(workspace, server, lab):
    sql = "SELECT count(*) FROM pairs JOIN tracks ON track_id NOT IN track_ids WHERE name = 'song3'"
    [others], judged = Place(lab.built).column(sql), []

    async def script(call):
        if call.stage == "track_qa" and is_about(call, SLOW_TRACK):
            await until(lambda: server.counts["judge"] == others)
            judged.append(server.counts["judge"])

    server.script, server.latency = script, 0.01
    lab.build(workspace, concurrency=4)

    assert judged == [others]
    assert (server.take_counts(), server.most_in_flight) == ({"track_qa": 20, "compare": 40, "judge": 40}, 4)
    assert folder_hashes(workspace.dataset) == lab.hashes


def test_the_pairs_of_a_track_that_fails_late_are_not_sent_and_not_counted(workspace, server, lab):
    async def script(call):
        if call.stage == "track_qa" and is_about(call, SLOW_TRACK):
            await until(lambda: server.counts["judge"])
            return call.fails(400)
        return None

    server.script = script
    summary = lab.build(workspace, concurrency=4)
    assert set(summary.rules) >= {"track_qa_failed"}
    assert server.counts["compare"] == server.counts["judge"] == 40 - summary.failed < 40
    assert not any(is_about(call, SLOW_TRACK) for call in server.calls if call.stage != "track_qa")


def test_an_outage_ends_a_small_stage_whose_size_was_not_known_when_it_began(workspace, server, tmp_path):
    async def script(call):
        if call.stage == "track_qa" and is_about(call, SLOW_TRACK):
            await until(lambda: server.counts["compare"] >= 3)
            await asyncio.sleep(0.5)
            return call.fails(400)
        return call.fails(503) if call.stage == "compare" else None

    server.script = script
    with pytest.raises(StoppedError, match="got no reply"):
        workspace.build(write_manifest(tmp_path / "m.csv", captioned_rows(tmp_path, range(4))), profile="paper")


@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
def test_stages_that_overlap_share_one_budget(workspace, server, lab, profile, share):
    caps = "".join(f"[{stage}]\nmax_completion_tokens = 400\n" for stage in ("track_qa", "compare", "judge"))
    budget = share * bill(lab.billed)

    async def script(call):
        await asyncio.sleep(0.5 if call.number % 7 == 0 else 0.01)

    server.script = script
    with pytest.raises(BudgetError):
        workspace.build(lab.library, profile=profile(caps), budget=budget, concurrency=32)
    assert 0.7 * budget < bill(server.billed) <= budget
    assert not (workspace.root / ".spending").exists()


@pytest.mark.parametrize("stage", ["track_qa", "caption"])
def test_calls_go_out_during_measuring_and_none_is_on_an_unusable_track(
    workspace, server, profile, tmp_path, runs_ahead, monkeypatch, stage
):
    rows = [row | {"caption": ""} if stage == "caption" else row for row in captioned_rows(tmp_path, range(8))]
    write_wav(tmp_path / rows[1]["path"], np.zeros(64_000))
    library = write_manifest(tmp_path / "m.csv", rows)
    own, measured, seen = profile('[caption]\nmaker = "openai"\nmodel = "gpt-audio-1.5"'), [], threading.Event()
    server.script = lambda _: seen.set()

    def analyse(file):
        measured.append(seen.wait(30) if len(measured) == 7 else None)
        return analyse_file(file)

    with monkeypatch.context() as patch:
        patch.setattr("mtqa.tasks.measure.ANALYSE", Function(analyse, ANALYSE.maker, True, ANALYSE.parts))
        summary = workspace.build(library, profile=own)
    calls = server.take_counts()
    assert (measured[-1], calls[stage], summary.tracks) == (True, 7, 7)
    assert [count.cached for count in summary.stages if count.stage == stage] == [0]

    monkeypatch.setattr("mtqa.tasks.early_calls.MIN_TRACKS", 100)
    (in_turn := Place(tmp_path / "in turn")).build(library, profile=own)
    assert (server.take_counts(), folder_hashes(in_turn.dataset)) == (calls, folder_hashes(workspace.dataset))


def test_a_library_that_is_all_one_recording_still_costs_nothing(workspace, server, tmp_path, runs_ahead):
    rows = captioned_rows(tmp_path, range(5))
    for number, row in enumerate(rows):
        write_wav(tmp_path / row["path"], tone(0) * (1 - number / 10))
    with pytest.raises(InputError, match="No pair can be made"):
        workspace.build(write_manifest(tmp_path / "m.csv", rows), profile="paper")
    assert not server.calls


def test_splits_that_cannot_be_made_still_cost_nothing(workspace, server, tmp_path, runs_ahead):
    rows = captioned_rows(tmp_path, range(16))
    workspace.build(write_manifest(tmp_path / "m.csv", rows[:8]), profile="paper", splits="train=0.5,test=0.5")
    server.take_counts()
    with pytest.raises(InputError, match="These splits cannot be made"):
        workspace.build(write_manifest(tmp_path / "m.csv", rows), splits="train=0.8,validation=0.2")
    assert server.take_counts() == {}


def test_two_judges_that_are_set_up_alike_pay_once_for_each_pair(workspace, server, lab, profile):
    server.latency = 0.05
    workspace.build(lab.library, profile=profile('[[other_judges]]\nmaker = "openai"\nmodel = "gpt-6.1-terra"'))
    assert server.counts["judge"] == 40


def hold_the_judge_until(server, condition):
    async def script(call):
        if call.stage == "judge":
            await until(condition)

    server.script = script


def test_other_processes_check_and_copy_and_the_dataset_is_the_same(
    workspace, server, lab, runs_ahead, worker_processes, monkeypatch
):
    scratch = workspace.root / ".dataset.ahead"
    (scratch / "left by a killed build").mkdir(parents=True)
    hold_the_judge_until(
        server, lambda: len(list(scratch.glob("*-*.wav"))) == 20 and not list(scratch.glob("partial*"))
    )
    monkeypatch.setattr("mtqa.checks.run.check_pair", lambda _: 1 / 0)  # only in this process
    monkeypatch.setattr(sources, "write_copy", lambda *_: 1 / 0)

    lab.build(workspace)

    assert folder_hashes(workspace.dataset) == lab.hashes
    assert not scratch.exists()


def test_a_rerun_does_not_copy_the_tracks_of_rejected_pairs(built, server, runs_ahead):
    [track_id] = built.column("SELECT min(track_id) FROM tracks")
    for pair_id in built.column(f"SELECT pair_id FROM benchmark WHERE '{track_id}' IN track_ids GROUP BY 1"):
        mtqa.override(pair_id, "drop", by="a test", note="to leave a track out", workspace=built.root)
    built.build()
    assert not list(built.dataset.rglob(f"{track_id}.*"))
    with patch("mtqa.export.ahead.Background") as background:
        built.build()
    background.assert_not_called()


def test_the_build_does_what_a_failed_worker_left_undone(workspace, server, lab, runs_ahead, monkeypatch):
    def half_of(*arguments):
        yield from list(record.compute_checks(*arguments))[:30]
        raise MemoryError

    monkeypatch.setattr("mtqa.checks.ahead.compute_checks", half_of)
    monkeypatch.setattr("mtqa.checks.run.MAX_UNPICKLED_TRACKS", 3)
    monkeypatch.setattr("mtqa.export.ahead.write_copy", lambda *_: 1 / 0)
    lab.build(workspace)
    assert folder_hashes(workspace.dataset) == lab.hashes


def test_a_mended_question_is_not_given_the_check_of_the_one_that_was_written(built, server, runs_ahead, monkeypatch):
    [item_id] = built.column("SELECT min(item_id) FROM questions WHERE type = 'yes_no'")
    mtqa.mend(item_id, reasoning="Track A is at 200 BPM.", by="a test", note="a claim to check", workspace=built.root)
    monkeypatch.setattr("mtqa.store.runs.reuse_output", lambda *_: False)
    monkeypatch.setattr("mtqa.store.reuse.run_with_maker", lambda *_: None)
    built.build()
    assert built.column("SELECT measure FROM claim_checks") == ["tempo"]


def test_a_copy_that_was_made_ahead_is_not_used_once_its_file_has_changed(tmp_path):
    track = Track(track_id="0" * 16, name="a", path=write_wav(tmp_path / "a.wav", tone(1)))
    (tmp_path / sources.prepared_name(track)).write_bytes(b"made from the earlier file")
    write_wav(track.path, tone(2, seconds=4))
    sources.audio_copy(track, f"audio/{track.opaque_name}", tmp_path).write(target := tmp_path / track.opaque_name)
    assert target.read_bytes() == track.path.read_bytes()
