"""This module validates overrides, by which a person replaces the filter's decision."""

from pydantic import ValidationError

from mtqa.errors import InputError
from mtqa.schemas.base import describe
from mtqa.schemas.questions import Comparison
from mtqa.schemas.recipe import MAIN_RECIPE
from mtqa.schemas.reviews import Override
from mtqa.store import reviews, runs
from mtqa.store.runs import StoredRun

OUTCOMES = {"keep": "kept", "drop": "rejected", "undo": None}
# Messages use these for the fields that a person fills in, whether as flags or on the audit page.
FIELD_NAMES = {"person": "The name (--by)", "note": "The note (--note)"}


def override(run: StoredRun, pair_id: str, action: str, person: str, note: str) -> Override:
    """Return the override to store, or raise InputError if the action is not possible for this pair."""
    if action not in OUTCOMES:
        raise InputError(f"An override is one of {', '.join(OUTCOMES)}, and not {action!r}.")
    if action == "keep" and run.recipe != MAIN_RECIPE:
        raise InputError(f"An item of --recipe {run.recipe} can be dropped, and a drop undone, but it cannot be kept.")
    unit = run.profile.question_spec.unit
    if not reviews.rulings(run, [pair_id]):
        raise InputError(f"Run {run.run_id} made no decision on the {unit} {pair_id}, so there is none to override.")
    item_ids, latest = " ".join(_question_ids(run, pair_id)), reviews.latest_override(run.connection, pair_id)
    if action == "undo" and not (latest and latest.outcome):
        raise InputError(f"The {unit} {pair_id} has no override to undo.")
    if action == "keep" and not item_ids:
        raise InputError(f"The {unit} {pair_id} has no questions, so it cannot be kept.")
    if action != "undo" and not note.strip():
        raise InputError("An override needs a note that says why.")
    entry = {"pair_id": pair_id, "item_ids": item_ids, "outcome": OUTCOMES[action], "person": person, "note": note}
    try:
        return Override.model_validate(entry)
    except ValidationError as error:
        raise InputError(describe(error, lambda path: FIELD_NAMES[str(path[0])])) from error


def why_no_keep(run: StoredRun, pair_id: str) -> str | None:
    """Say why keeping a pair, as another run has it, would do nothing to the dataset. Return None if it takes effect.

    It does if the dataset has the same questions, or if the pair is new in a later run, such as a trial.
    """
    dataset, unit = runs.current_run(run.connection), run.profile.question_spec.unit
    if not dataset or dataset.run_id == run.run_id:
        return None
    cause = f"This {unit} cannot be kept here, because the dataset, which is run {dataset.run_id},"
    if not reviews.rulings(dataset, [pair_id]):
        is_later = run.run_id > (dataset.refiltered_from or dataset.run_id)
        return None if is_later else f"{cause} does not have it."
    if (current := set(_question_ids(dataset, pair_id))) and current <= set(_question_ids(run, pair_id)):
        return None
    return f"{cause} does not have these questions. Start mtqa audit without --run to decide on the dataset's."


def _question_ids(run: StoredRun, pair_id: str) -> list[str]:
    comparison = run.some("compare", Comparison, [pair_id]).get(pair_id)
    return [question.item_id for question in comparison.questions] if comparison else []
