"""`mtqa mend` on finished builds."""

import json
import shutil

import pytest

import mtqa
from mtqa.errors import BudgetError, BusyError, InputError
from mtqa.flows import comparative
from mtqa.store.workspace import Workspace
from tests.support.designs import write_profile
from tests.support.music import captioned_library, folder_hashes
from tests.support.ratings import rate_as_the_judge

pytestmark = pytest.mark.slow

WHO = {"by": "synthetic mender", "note": "a private note"}
# The rejected pairs in which exactly one question has a low score, with that question.
SPOILT = (
    "SELECT pair_id, min(item_id) FROM questions JOIN verdicts USING (item_id) "
    "WHERE least(correctness, comparative_validity, reasoning_quality) < 5 GROUP BY 1 HAVING count(*) = 1 ORDER BY 1"
)
CHECKS = "SELECT stage, subject, body FROM current_artifacts WHERE stage IN ('check', 'caption_check', 'filter')"


@pytest.fixture
def measured(demo, workspace):
    """A copy of the offline demo, whose answers the audio confirms."""
    workspace.root.mkdir()
    shutil.copy(demo.root / "mtqa.duckdb", workspace.root)
    return workspace


def mend(place, name, **changes):
    return mtqa.mend(name, workspace=place.root, **WHO | changes)


def first(place, kind, where="true"):
    sql = f"SELECT item_id, pair_id, answer FROM benchmark WHERE type = ? AND {where} ORDER BY 1 LIMIT 1"
    return place.sql(sql, kind)[0]


def exported(place):
    return {row["item_id"]: row for row in place.exported("test/metadata.jsonl")}


def test_dropping_the_question_that_got_a_pair_rejected_keeps_the_rest_for_good_and_costs_nothing(built, server):
    [(pair_id, item_id), *_], before = built.sql(SPOILT), exported(built)
    rate_as_the_judge(built)
    agreement = mtqa.align(built.root)

    found = mend(built, item_id[:8], drop=True)
    assert (found.decision_before.outcome, found.decision.outcome) == ("rejected", "kept")
    added = exported(built).keys() - before.keys()
    assert {exported(built)[i]["pair_id"] for i in added} == {pair_id}
    assert (len(added), item_id in added) == (2, False)
    assert mtqa.align(built.root).criteria == agreement.criteria
    assert [flip.pair_id for flip in mtqa.diff(workspace=built.root).flips] == [pair_id]

    hashes, rebuilt = folder_hashes(built.dataset), built.build()
    assert (rebuilt.questions, rebuilt.mends.dropped, server.take_counts()) == (len(before) + 2, 1, {})
    assert folder_hashes(built.dataset) == hashes
    assert not any(b"mender" in f.read_bytes() or b"private" in f.read_bytes() for f in built.dataset.glob("*.*"))

    mtqa.mend(pair_id, type=found.mend.type, undo=True, by=WHO["by"], workspace=built.root)
    assert exported(built) == before
    assert built.sql("SELECT (SELECT count(*) FROM mend_log), (SELECT count(*) FROM mends)") == [(2, 0)]
    assert [run.kind for run in mtqa.status(built.root).runs][1:] == ["build", "mend", "build", "mend"]


def test_an_answer_that_the_audio_contradicts_is_said_loudly_and_rejects_the_pair(measured, monkeypatch):
    item_id, pair_id, answer = first(measured, "yes_no", "attribute = 'tempo'")
    wrong = "No." if answer == "yes" else "TRUE"
    printed = measured.cli("mend", item_id, "--answer", wrong, "--by", WHO["by"], "--note", "by ear").stdout
    assert "WARNING: the audio contradicts this question" in printed
    assert "The pair is rejected (it was kept)" in printed
    assert measured.sql("SELECT rule FROM decisions WHERE pair_id = ?", pair_id) == [("contradicted",)]
    assert measured.sql("SELECT reasoning, claims FROM questions WHERE mended_from = ?", item_id) == [("", "[]")]

    incremental = sorted(measured.sql(CHECKS))
    monkeypatch.setattr("mtqa.store.runs.reuse_output", lambda *_: False)
    monkeypatch.setattr("mtqa.store.reuse.run_with_maker", lambda *_: None)
    measured.build()
    assert sorted(measured.sql(CHECKS)) == incremental

    [mended_id] = measured.column("SELECT mended_id FROM mends")
    found = mend(measured, mended_id, answer=answer, reasoning="One can tap along to each.")
    assert (found.check.evidence, found.decision.outcome) == ("confirmed", "kept")
    row = exported(measured)[found.after.item_id]
    assert (row["reasoning"], row["difficulty"]) == ("One can tap along to each.", None)


def test_a_mend_made_while_the_workspace_is_in_use_waits_and_nothing_passes_over_it(built, tmp_path):
    item_id, *_ = first(built, "sentence")
    with Workspace(built.root).locked():
        found = mend(built, item_id, drop=True)
        assert (found.is_waiting, found.decision.outcome) == (True, "kept")
        with pytest.raises(BusyError, match="mends wait to be applied: 1"):
            mtqa.export_dataset(tmp_path / "early", workspace=built.root)
    for command in ("status", "check", "leaderboard"):
        assert "Mends that are saved but not applied yet: 1" in built.cli(command).output
    assert item_id in exported(built)

    mtqa.evaluate(workspace=built.root, model="random", quiet=True)
    assert item_id not in built.column("SELECT item_id FROM predictions")
    assert mtqa.status(built.root).is_export_behind
    mtqa.export_dataset(workspace=built.root)
    assert item_id not in exported(built)
    assert not mtqa.status(built.root).is_export_behind


def test_a_build_applies_a_mend_made_while_it_ran_and_reports_one_that_came_too_late(built, server, monkeypatch):
    early, late = built.column("SELECT min(item_id) FROM benchmark GROUP BY pair_id ORDER BY 1 LIMIT 2")

    def after_a_mend(stage, item_id):
        def run(build):
            assert mend(built, item_id, drop=True).is_waiting
            stage(build)

        return run

    monkeypatch.setattr(comparative, "measure", after_a_mend(comparative.measure, early))
    monkeypatch.setattr(comparative, "export", after_a_mend(comparative.export, late))
    summary = built.build()
    assert (summary.mends.dropped, summary.mends.waiting, server.take_counts()) == (1, 1, {})
    assert (early in exported(built), late in exported(built)) == (False, True)
    assert "This export lacks mends" in (built.dataset / "README.md").read_text()
    assert mtqa.status(built.root).is_export_behind
    assert mtqa.refilter(built.root).mends.dropped == 2


def test_a_mend_lapses_and_says_so_when_its_question_is_written_anew(built, server):
    item_id, *_ = first(built, "yes_no")
    mend(built, item_id, drop=True)
    with (built.root / "prompts" / "compare.md").open("a") as prompt:
        prompt.write("\nBe brief.")
    assert "lapsed because their question was written anew: 1" in built.cli("build").stdout
    with pytest.raises(InputError, match="has been written anew"):
        mend(built, item_id, answer="no")


def test_a_mend_keeps_paid_reports_and_leaves_an_unfinished_build_its_settings(built, clean_build, server):
    mtqa.refilter(built.root, min_comparative_validity=4)
    paid = mtqa.check(workspace=built.root, judge=True, blind="gpt-5.1", sample=3, quiet=True)
    with pytest.raises(BudgetError):
        built.build(pairs_per_track=3, profile=clean_build.profile, budget=0)
    unfinished = mtqa.status(built.root).settings
    server.take_counts()
    mend(built, built.sql(SPOILT)[0][1], drop=True)
    assert mtqa.status(built.root).settings == unfinished
    after = mtqa.check(workspace=built.root)
    assert after.judges == paid.judges
    assert [solver.name for solver in after.solvers] == [solver.name for solver in paid.solvers]
    assert server.take_counts() == {}


def test_a_keep_outlasts_a_drop_but_not_a_question_that_its_person_never_saw(built):
    pair_id, spoilt = built.sql(SPOILT)[0]
    others = built.column("SELECT item_id FROM questions WHERE pair_id = ? AND item_id != ?", pair_id, spoilt)
    mtqa.override(pair_id, "keep", workspace=built.root, **WHO)
    assert mend(built, others[0], drop=True, export=False).decision.rule == "override"
    assert mtqa.status(built.root).is_export_behind
    arguments = "--question", "How do both tracks begin?", "--by", "synthetic", "--note", "n", "--json"
    found = json.loads(built.cli("mend", others[1], *arguments).stdout)
    assert found["decision"]["outcome"] == "rejected"
    assert any("has lapsed" in note for note in found["notes"])


def test_what_the_listening_judge_said_of_the_old_wording_does_not_count_for_the_new(
    workspace, profile, server, tmp_path
):
    server.script = lambda call: call.says("Grade: 5") if call.stage == "answer" else None
    ear = profile('[checks.listening_judge]\nmodel = "gpt-audio-1.5"\n')
    workspace.build(captioned_library(tmp_path / "music", 4), profile=ear)
    item_id, *_ = first(workspace, "sentence", "evidence = 'confirmed'")
    server.take_counts()

    assert mend(workspace, item_id, reasoning="Anyone can hear it.").check.evidence == "confirmed"
    found = mend(workspace, item_id, answer="Track A is calm, and Track B is not.")
    assert (found.check.evidence, found.check.findings, server.take_counts()) == ("unchecked", [], {})
    workspace.build()
    assert server.take_counts() == {"answer": 1}
    assert exported(workspace)[found.after.item_id]["evidence"] == "confirmed"


def test_moving_an_option_keeps_the_right_one_and_never_makes_a_wrong_one_right(lab, workspace, server, tmp_path):
    design = '[questions]\ntypes = ["multiple_choice"]\n'
    lab.build(workspace, profile=write_profile(tmp_path, lab.profile.read_text() + design), keep=1)
    [(item_id, options, answer)] = workspace.sql("SELECT item_id, options, answer FROM benchmark")
    right, wrong = (at := options.index(answer)), (at + 1) % 4

    with pytest.raises(InputError, match="Say which is right with --answer"):
        mend(workspace, item_id, options={"ABCD"[right]: options[wrong], "ABCD"[wrong]: "It is new in Track A."})
    found = mend(workspace, item_id, options={"ABCD"[right]: options[wrong], "ABCD"[wrong]: answer})

    assert (found.after.answer, found.after.options[wrong]) == (answer, answer)
    assert found.after.reasoning == found.before.reasoning


def test_a_reworded_ordering_is_checked_on_what_it_now_asks_or_said_to_be_unchecked(measured, tmp_path):
    design = '[questions]\ntypes = ["ordering"]\ntracks = 3\nattributes = ["brightness", "loudness"]\n'
    measured.build(profile=write_profile(tmp_path, design), pairs_per_track=6)
    item_id, _, answer = first(measured, "ordering", "attribute = 'brightness'")

    worded = (f"Order the tracks from {ends}." for ends in ("darkest to brightest", "brightest to darkest"))
    assert {mend(measured, item_id, question=own).check.evidence for own in worded} == {"confirmed", "contradicted"}
    moved = mend(measured, item_id, question="Order the tracks from the loudest to the quietest.")
    assert moved.after.attributes == ["loudness"]
    unread = mend(measured, item_id, question="Order the tracks by how much they sparkle.")
    assert any(f"the answer is still {answer}" in note for note in unread.notes)


def test_a_mend_changes_no_other_pair_but_the_last_and_leaves_the_floor_on_difficulty(lab, workspace, server):
    lab.build(workspace, keep=40)
    mtqa.refilter(workspace.root, policy="verified")
    workspace.build()
    assert workspace.sql("FROM decisions WHERE rule = 'rebalanced'")
    mtqa.evaluate(workspace=workspace.root, model="random", quiet=True)
    said_yes = "SELECT item_id FROM benchmark WHERE answer = 'yes' ORDER BY 1 LIMIT 6"
    assert [mend(workspace, i, answer="no", export=False).other_flips for i in workspace.column(said_yes)] == [[]] * 6
    assert "were mended or removed: 6" in " ".join(workspace.cli("leaderboard").stdout.split())

    too_easy = "SELECT pair_id FROM mends JOIN verdicts USING (item_id) WHERE difficulty < 3"
    mtqa.refilter(workspace.root, min_difficulty=3)
    reasons = workspace.column(f"SELECT reason FROM decisions WHERE pair_id IN ({too_easy})")
    assert reasons
    assert all("yes_no scored" in reason for reason in reasons)
