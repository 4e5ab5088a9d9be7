"""Builds with --keep: their size, their cost, and how they stop and resume."""

import json
import random

import pytest

import mtqa
from mtqa.errors import BudgetError, InputError
from mtqa.pairing.rounds import is_stalled, next_round_size
from tests.support.designs import write_profile
from tests.support.music import captioned_rows, write_manifest

UNREACHABLE = "[thresholds]\ndifficulty = 5\n"  # The stand-in gives all three questions a 5 in one pair of 125.
EVERY_STAGE = """
extends = "verified"
caption = { maker = "openai", model = "gpt-audio-1.5" }
other_judges = [{ maker = "openai", model = "gpt-5.1" }]
checks = { correct_captions = true, listening_judge = { model = "gpt-audio-1.5" } }
"""


def kept(place):
    return set(place.column("SELECT pair_id FROM decisions WHERE outcome = 'kept'"))


def written_until(keep, rate, chance):
    """Play a build in which each pair passes by chance. Return the pairs written, those needed, and the rounds."""
    passed, size, rounds = [], keep, 0
    while size:
        passed += (chance.random() < rate for _ in range(size))
        size = next_round_size(keep, sum(passed), len(passed)) if sum(passed) < keep else 0
        rounds += 1
    return len(passed), [place for place, has in enumerate(passed, start=1) if has][keep - 1], rounds


@pytest.mark.parametrize("rate", [0.05, 0.2, 0.5, 0.7, 0.93, 1])
def test_keeping_500_writes_at_most_a_tenth_more_than_needed_in_few_rounds(rate):
    builds = [written_until(500, rate, random.Random(seed)) for seed in range(30)]
    assert max(written / needed for written, needed, _ in builds) <= 1.1
    assert sum(rounds for *_, rounds in builds) / len(builds) <= 4.5


def test_a_build_that_keeps_nothing_writes_no_more_than_200_before_it_gives_up():
    assert [drawn + next_round_size(drawn, 0, drawn) for drawn in (50, 199)] == [200, 200]
    assert [is_stalled([False] * failed + [True] * passed) for failed, passed in ((199, 0), (199, 1), (198, 2))] == [
        False,
        True,
        False,
    ]


@pytest.mark.slow
def test_exactly_n_are_kept_only_their_tracks_are_paid_for_and_a_larger_n_keeps_them(lab, workspace, server):
    planned = lab.build(workspace, keep=4, dry_run=True)
    assert (planned.pairs, planned.estimate.pass_rate) == (
        6,
        "To keep 4, it needs about 6 pairs if 70% pass, which is assumed.",
    )
    summary, calls = lab.build(workspace, keep=4), server.take_counts()
    first, used = kept(workspace), set(workspace.column("SELECT unnest(track_ids) FROM pairs"))
    assert (summary.kept, calls) == (4, {"track_qa": len(used), "compare": summary.pairs, "judge": summary.pairs})
    assert set(workspace.column("SELECT track_id FROM captions")) == used
    assert (len(used) < 20, mtqa.check(workspace=workspace.root).problems) == (True, [])

    result = workspace.cli("build", "--keep", 30)
    assert (result.exit_code, "Round 2: " in result.output, len(kept(workspace))) == (0, True, 30)
    thirty = kept(workspace)
    assert first < thirty
    assert server.take_counts()["compare"] == len(workspace.sql("FROM pairs")) - summary.pairs
    assert not workspace.sql("SELECT 1 FROM run_artifacts GROUP BY run_id, stage, subject HAVING count(*) > 1")

    mtqa.override(min(thirty), "drop", by="Ann", note="dull", workspace=workspace.root)
    assert "kept 29 of the 30" in mtqa.status(workspace.root).current.shortfall
    assert (workspace.build().kept, thirty - kept(workspace)) == (30, {min(thirty)})
    server.take_counts()
    assert (workspace.build(keep=28).kept, server.take_counts()) == (28, {})
    for wrong in ({"pairs_per_track": 3}, {"keep": 5, "recipe": "retrieval"}, {"keep": -1}):
        with pytest.raises(InputError, match="--keep"):
            workspace.build(**wrong)
    assert workspace.build(keep="none", pairs_per_track=1).pairs == 20


@pytest.mark.slow
def test_a_build_that_its_budget_stops_resumes_without_paying_twice_and_respects_the_splits(lab, workspace, server):
    with pytest.raises(BudgetError):
        lab.build(workspace, keep=20, budget=0.17, splits="train=0.6,test=0.4", concurrency=1)
    assert workspace.sql("FROM calls WHERE stage = 'compare'")
    summary = workspace.build(budget=5)
    assert (summary.kept, server.take_counts()["compare"]) == (20, summary.pairs)
    splits = workspace.column("SELECT split FROM pairs JOIN tracks ON track_id = track_a")
    assert abs(splits.count("test") - 0.4 * summary.pairs) <= 1


@pytest.mark.slow
def test_an_open_batch_is_not_paid_for_again_under_a_smaller_n(lab, workspace, server, monkeypatch):
    from mtqa.engine.batch_jobs import BatchJobs

    def submit_and_stop(jobs, *arguments, submit=BatchJobs.submit):
        submit(jobs, *arguments)
        if jobs._cache.stage.name == "compare":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(BatchJobs, "submit", submit_and_stop)
        lab.build(workspace, keep=40, batch=True)
    assert workspace.build(keep=5).kept == 5
    assert workspace.sql("SELECT count(*), count(DISTINCT key) FROM calls WHERE stage = 'compare'") == [(40, 40)]


@pytest.mark.slow
def test_a_list_that_is_too_short_gives_what_it_has_and_says_why(built, server, tmp_path):
    (listed := tmp_path / "list.json").write_text(json.dumps(built.exported("pairs.jsonl")[:10]))
    result = built.cli("build", "--pairs", listed, "--keep", 11)
    assert (result.exit_code, server.take_counts(), len(built.exported("pairs.jsonl"))) == (1, {}, 10)
    assert "of the 11 that --keep asks for: the list of --pairs has only 10 pairs" in " ".join(result.output.split())


@pytest.mark.slow
def test_a_build_in_which_almost_nothing_passes_stops_early(lab, workspace, server, tmp_path, monkeypatch):
    for module in ("pairing", "session"):
        monkeypatch.setattr(f"mtqa.{module}.rounds.MIN_RATE_WINDOW", 15)
    summary = lab.build(workspace, keep=10, profile=write_profile(tmp_path, lab.profile.read_text() + UNREACHABLE))
    assert (server.take_counts()["compare"], "0 of the last 15 pairs passed" in summary.shortfall) == (15, True)


@pytest.mark.slow
def test_every_judge_and_a_hosted_captioner_work_once_on_each_drawn_item(workspace, server, tmp_path):
    rows = [row | {"caption": "", "vocals": "no"} for row in captioned_rows(tmp_path, range(16))]
    own = write_profile(tmp_path, EVERY_STAGE)
    summary = workspace.build(write_manifest(tmp_path / "own.csv", rows), profile=own, keep=3)
    done, calls = {own.stage: own.done for own in summary.stages}, server.take_counts()
    used = len(set(workspace.column("SELECT unnest(track_ids) FROM pairs")))
    assert (summary.kept, summary.pairs > 3, used < 16) == (3, True, True)
    assert (calls["caption"], done["correct"], calls["track_qa"]) == (used, used, used)
    assert (calls["judge"], done["judge_2"]) == (2 * summary.pairs, summary.pairs)
    heard = "SELECT pair_id FROM claim_checks WHERE ear = 'listening_judge'"
    assert kept(workspace) <= set(workspace.column(heard))
    assert (len(summary.warnings), workspace.build().calls) == (len(set(summary.warnings)), 0)


@pytest.mark.slow
def test_a_pair_that_a_person_kept_stays_however_late_it_was_drawn(lab, workspace, server):
    written = lab.build(workspace, keep=12).pairs
    rescued = set(workspace.column("SELECT pair_id FROM decisions WHERE outcome = 'rejected'"))
    for pair_id in rescued:
        mtqa.override(pair_id, "keep", by="synthetic rater", note="fine", workspace=workspace.root)
    server.take_counts()

    summary = workspace.build()

    assert (written > 12, summary.kept, rescued <= kept(workspace), server.take_counts()) == (True, 12, True, {})


@pytest.mark.slow
def test_far_more_pairs_than_expected_are_paid_for_only_under_a_budget(lab, workspace, server, tmp_path, monkeypatch):
    monkeypatch.setattr("mtqa.session.rounds.COSTLY_ROUND", 3)
    monkeypatch.setattr("mtqa.session.rounds.COSTLY_MULTIPLE", 1)
    hard = write_profile(tmp_path, lab.profile.read_text() + "[thresholds]\ndifficulty = 2\n")
    summary = lab.build(workspace, keep=12, profile=hard)
    assert (server.take_counts()["compare"], "build again with --budget" in summary.shortfall) == (12, True)
    assert workspace.build(budget=5).kept == 12
