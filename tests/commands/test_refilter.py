"""`mtqa refilter`, `mtqa diff`, the list of runs, and overrides."""

import json

import pytest

import mtqa
from mtqa.errors import BudgetError, InputError
from tests.support.music import folder_hashes

pytestmark = pytest.mark.slow

PASSING = (
    "SELECT pair_id FROM questions JOIN verdicts USING (item_id) GROUP BY 1 "
    "HAVING min(correctness) >= ? AND min(comparative_validity) >= ? AND min(reasoning_quality) >= ? ORDER BY 1"
)
AUDITOR = "synthetic auditor"


def kept(place):
    """By the views and by the export, which must agree."""
    found = place.column("SELECT DISTINCT pair_id FROM benchmark ORDER BY 1")
    assert found == sorted({row["pair_id"] for row in place.exported("test/metadata.jsonl")})
    return found


def one(place, outcome):
    return place.column("SELECT min(pair_id) FROM decisions WHERE outcome = ?", outcome)[0]


def test_other_thresholds_cost_no_call_last_and_can_be_taken_back(built, server):
    strict, hashes = kept(built), folder_hashes(built.dataset)
    lenient = built.column(PASSING, 4, 2, 2)
    assert set(strict) < set(lenient)

    tried = mtqa.refilter(built.root, min_score=2, min_correctness=4, dry_run=True)
    assert (tried.kept, kept(built), len(mtqa.status(built.root).runs)) == (len(lenient), strict, 2)

    result = built.cli("refilter", "--min-score", 2, "--min-correctness", 4, "--policy", "verified")
    assert kept(built) == lenient
    assert all(f"{pair_id}  rejected → kept: the filter changed" in result.stdout for pair_id in {*lenient} - {*strict})
    assert "lower thresholds than the paper's" in (built.dataset / "README.md").read_text()

    assert (built.build().policy, kept(built), server.take_counts()) == ("verified", lenient, {})
    mtqa.refilter(built.root, reset=True)
    mtqa.refilter(built.root)  # changes nothing, so it is no run
    assert folder_hashes(built.dataset) == hashes
    assert [(run.kind, run.thresholds.describe(), run.kept) for run in mtqa.status(built.root).runs] == [
        ("dry run", "5/5/5", None),
        ("build", "5/5/5", len(strict)),
        ("refilter", "4/2/2", len(lenient)),
        ("build", "4/2/2", len(lenient)),
        ("refilter", "5/5/5", len(strict)),
    ]
    assert built.cli("status").stdout.count("verified 4/2/2") == 2


def test_a_refilter_leaves_an_unfinished_build_to_be_resumed_within_its_budget(built, server):
    with pytest.raises(BudgetError):
        built.build(pairs_per_track=3, budget=0)
    mtqa.refilter(built.root, min_score=4)

    status = mtqa.status(built.root)
    assert (status.settings.pairs_per_track, status.settings.budget, status.latest.state) == (3, 0, "capped")
    assert (status.settings.thresholds.describe(), status.current.pairs) == ("4/4/4", 40)
    with pytest.raises(InputError, match="Run 3 did not finish"):
        mtqa.diff(2, 3, workspace=built.root)


@pytest.mark.parametrize("flags", [("--min-score", 6), ("--min-correctness", 0), ("--policy", "mine")])
def test_a_rule_that_makes_no_sense_changes_nothing(built, flags):
    assert built.cli("refilter", *flags).exit_code == 2
    assert built.column("SELECT count(*) FROM runs") == [2]


def test_diff_lists_each_flip_with_its_cause(built, server):
    before = dict(built.sql("SELECT pair_id, outcome FROM decisions"))
    (built.root / "prompts" / "judge.md").write_text("Another judge.")
    built.build(pairs_per_track=3)
    after = dict(built.sql("SELECT pair_id, outcome FROM decisions"))
    flipped = sorted(pair_id for pair_id in before if before[pair_id] != after[pair_id])

    found = json.loads(built.cli("diff", 2, 3, "--json").stdout)
    assert flipped
    assert [(flip["pair_id"], flip["after"]["outcome"], flip["cause"]) for flip in found["flips"]] == [
        (pair_id, after[pair_id], "judge") for pair_id in flipped
    ]
    assert (found["added"], found["unchanged"]) == (sorted(after.keys() - before.keys()), 40 - len(flipped))
    assert [change["setting"] for change in found["changes"]] == ["pairs per track", "judge prompt"]
    assert mtqa.diff(workspace=built.root).model_dump() == found
    assert mtqa.diff(3, 2, workspace=built.root).removed == found["added"]


def test_an_override_is_logged_survives_a_rebuild_shows_in_the_export_and_is_reversible(built, server, tmp_path):
    original, good, bad = kept(built), one(built, "rejected"), one(built, "kept")
    for pair_id, action in ((good, "keep"), (bad, "drop")):
        assert built.cli("override", pair_id[:8], action, "--by", AUDITOR, "--note", f"I {action} it.").exit_code == 0
    elsewhere = mtqa.export_dataset(tmp_path / "elsewhere", workspace=built.root)

    summary = built.build()
    assert (summary.overrides, summary.rules["override"], kept(built)) == (2, 1, sorted({*original, good} - {bad}))
    assert folder_hashes(elsewhere) == folder_hashes(built.dataset)
    assert {
        row["pair_id"]: (row["outcome"], row["reason"], row["filter_outcome"])
        for row in built.exported("pairs.jsonl")
        if row["rule"] == "override"
    } == {good: ("kept", "I keep it.", "rejected"), bad: ("rejected", "I drop it.", "kept")}
    assert {row["pair_id"] for row in built.exported("test/metadata.jsonl") if row["is_overridden"]} == {good}
    assert "1 kept and 1 rejected" in (built.dataset / "README.md").read_text()
    assert not [file for file in built.dataset.rglob("*.*") if AUDITOR.encode() in file.read_bytes()]

    for pair_id in (good, bad):
        mtqa.override(pair_id, "undo", by=AUDITOR, workspace=built.root)
    built.cli("export")
    assert kept(built) == original
    history = mtqa.explain(good, workspace=built.root).pair.history
    assert [(event.by, event.outcome) for event in history] == [
        ("build", "rejected"),
        (AUDITOR, "kept"),
        (AUDITOR, None),
    ]


def test_an_override_with_a_bad_name_or_note_names_the_flag(built):
    pair_id = one(built, "kept")
    for flag, by, note in (("--by", "", "Unclear."), ("--note", AUDITOR, "x" * 100_000)):
        result = built.cli("override", pair_id, "drop", "--by", by, "--note", note)
        assert result.exit_code != 0
        assert flag in result.output
        assert "person" not in result.output
    assert pair_id in kept(built)


def test_a_keep_never_vouches_for_questions_that_nobody_saw_and_a_drop_holds(built, server):
    good, bad = one(built, "rejected"), one(built, "kept")
    mtqa.override(good, "keep", by=AUDITOR, note="Right.", workspace=built.root)
    mtqa.override(bad, "drop", by=AUDITOR, note="One recording, twice.", workspace=built.root)
    (built.root / "prompts" / "compare.md").write_text("Other questions.")

    summary = built.build()
    assert (summary.overrides, summary.lapsed_overrides) == (1, 1)
    assert built.column("SELECT pair_id FROM decisions WHERE rule = 'override'") == [bad]
    assert "has lapsed" in built.cli("explain", good, "--brief").stdout


@pytest.mark.parametrize(
    ("action", "by", "note", "cause"),
    [
        ("keep", AUDITOR, " ", "needs a note"),
        ("drop", " ", "x", "give a name"),
        ("undo", AUDITOR, "", "no override"),
        ("bin", AUDITOR, "x", "one of keep"),
    ],
)
def test_an_override_that_makes_no_sense_is_refused(demo, action, by, note, cause):
    with pytest.raises(InputError, match=cause):
        mtqa.override(one(demo, "kept"), action, by=by, note=note, workspace=demo.root)
