"""This module chooses the run that a command is about."""

from mtqa.errors import InputError
from mtqa.schemas.recipe import MAIN_RECIPE, OTHER_RECIPES, recipe_flag
from mtqa.store import runs
from mtqa.store.database import Connection
from mtqa.store.runs import StoredRun


class NoRunError(InputError):
    """This is raised when a command needs a dataset, but no run in the workspace has produced one."""


def run_by_number(connection: Connection, run_id: int) -> StoredRun:
    """Return the comparative run that has this number, or raise InputError."""
    stored = runs.all_runs(connection, None)
    for run in stored:
        if run.run_id == run_id and run.recipe != MAIN_RECIPE:
            raise InputError(f"Run {run_id} is not a build of comparative questions, but a run of `{run.recipe}`.")
        if run.run_id == run_id:
            return run
    raise InputError(f"There is no run {run_id}: the workspace has {len(stored)}. mtqa status lists them.")


def dataset_run(connection: Connection, recipe: str = MAIN_RECIPE) -> StoredRun:
    """Return the run of a recipe's current dataset, or raise NoRunError with the next step."""
    if run := runs.current_run(connection, recipe):
        return run
    if recipe != MAIN_RECIPE:
        raise NoRunError(f"This workspace has no {recipe} dataset yet. Run mtqa build{recipe_flag(recipe)}.")
    if (latest := runs.latest_run(connection)) and latest.state == "waiting":
        raise NoRunError("There is no dataset yet: the build waits for ratings. Rate with mtqa audit, then rebuild.")
    if others := other_datasets(connection):
        raise NoRunError(f"This workspace has no comparative questions, only those of --recipe {', '.join(others)}.")
    raise NoRunError("No build has finished in this workspace yet. Run mtqa build.")


def other_datasets(connection: Connection) -> dict[str, StoredRun]:
    """Return the current run of each recipe other than the comparative one, by recipe."""
    return {recipe: run for recipe in OTHER_RECIPES if (run := runs.current_run(connection, recipe))}


def shown_run(connection: Connection, run_id: int | None = None) -> StoredRun:
    """Return the run to display: the given one, or else the current dataset's.

    Without a dataset, it is the last run that finished (a trial) or that is waiting for people's ratings.
    """
    if run_id is not None:
        return run_by_number(connection, run_id)
    ended = [run for run in runs.all_runs(connection) if run.state in ("finished", "waiting")]
    return runs.current_run(connection) or (ended[-1] if ended else dataset_run(connection))


def rated_run(connection: Connection, run_id: int | None = None) -> StoredRun:
    """Return the run whose questions people should rate. A build that waits for ratings comes before the dataset."""
    if run_id is not None:
        return run_by_number(connection, run_id)
    ended = [run for run in runs.all_runs(connection) if run.state in ("finished", "waiting") and not run.is_trial]
    builds = [run for run in ended if not run.refiltered_from]
    return builds[-1] if builds and builds[-1].state == "waiting" else shown_run(connection)
