"""A workspace that the release wrote, in store format 4. If a test here fails, mend the code and not the test."""

import pytest

from tests.pins.common import RELEASED, lost, read_json
from tests.pins.user import paid_figures

pytestmark = pytest.mark.slow
CALLS, RESULTS = read_json(RELEASED / "calls.json"), read_json(RELEASED / "results.json")


def test_its_dataset_is_there_before_any_build(upgraded):
    assert upgraded.status.current.questions == RESULTS["questions"]


def test_running_every_command_again_makes_no_call(upgraded):
    assert upgraded.counts == {}
    assert {step: did["keys"] for step, did in upgraded.steps.items() if did["keys"]} == {}
    assert upgraded.user.sql("FROM run_notes WHERE kind = 'problem'") == []


@pytest.mark.parametrize("step", [step for step in CALLS["steps"] if step != "review"])
def test_each_command_uses_the_replies_that_the_release_stored(upgraded, step):
    """This pins the keys of Music Flamingo, Qwen2-Audio and a user's class too, and needs no model to do so."""
    assert upgraded.steps[step]["used"] == CALLS["steps"][step]["used"]


def test_the_paid_reports_on_the_judges_and_the_blind_solver_outlast_a_rebuild(upgraded):
    assert lost(RESULTS["checked"], paid_figures(upgraded.checked)) == []
    assert upgraded.user.report_keys() == CALLS["reports"]


def test_its_rating_and_its_override_are_whole(upgraded):
    assert lost(RESULTS["people"], upgraded.people) == []
    [override] = RESULTS["people"]["overrides"]
    decided = upgraded.user.sql("SELECT outcome, overridden_by FROM decisions WHERE pair_id = ?", override["pair_id"])
    assert decided == [["rejected", "Zoë"]]


@pytest.mark.parametrize("file", RESULTS["exported"])
def test_it_exports_the_items_that_the_release_exported(upgraded, file):
    assert lost(RESULTS["exported"][file], upgraded.exported.get(file)) == []
