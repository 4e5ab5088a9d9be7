"""The funnel of one run, and the status of a workspace."""

from contextlib import suppress

from mtqa.schemas.prices import total
from mtqa.schemas.profile import STAGES
from mtqa.schemas.questions import QUESTION_TYPES, Comparison, Pair
from mtqa.schemas.summary import Example, Status, Summary
from mtqa.schemas.tracks import Track
from mtqa.store import batches, counts, runs
from mtqa.store.database import Connection, open_for_reading
from mtqa.store.reserve import Reserve
from mtqa.store.runs import StoredRun
from mtqa.store.workspace import Workspace

FUNNEL = ("scan", "measure", "pair", *STAGES, "filter")


def summarise(run: StoredRun, workspace: Workspace) -> Summary:
    stages = {count.stage: count for count in counts.stages(run, FUNNEL)}
    outcomes = counts.outcomes(run)
    return Summary(
        run_id=run.run_id,
        state=run.state,
        is_trial=run.is_trial,
        settings=run.settings,
        policy=run.profile.policy,
        dataset=str(workspace.export_folder(run.is_trial)) if run.state == "finished" else None,
        stages=list(stages.values()),
        tracks=stages["measure"].done,
        pairs=stages["pair"].done,
        kept=outcomes["kept"],
        rejected=outcomes["rejected"],
        failed=outcomes["failed"],
        questions=len(QUESTION_TYPES) * outcomes["kept"],
        calls=sum(count.calls for count in stages.values()),
        rules=counts.rules(run),
        problems=run.notes("problem"),
        warnings=[note.message for note in run.notes("warning")],
        example=_example(run),
        cost_usd=counts.cost(run),
    )


def _example(run: StoredRun) -> Example | None:
    if not (pair_id := counts.first_kept(run)):
        return None
    pair = run.artifact("pair", pair_id, Pair)
    return Example(
        pair_id=pair_id,
        track_a=run.artifact("scan", pair.track_a, Track).name,
        track_b=run.artifact("scan", pair.track_b, Track).name,
        questions=run.artifact("compare", pair_id, Comparison).questions,
    )


def stored_status(connection: Connection, workspace: Workspace) -> Status:
    """For a caller beside which no build can be running: a run that is stored as running was killed."""
    current, latest = runs.current_run(connection), runs.latest_run(connection)
    later = summarise(latest, workspace) if latest and not (current and current.run_id == latest.run_id) else None
    remembered = runs.remembered_run(connection)
    settings = remembered.settings if remembered else None
    if remembered and remembered.state == "finished":
        settings = remembered.settings.model_copy(update={"batch": False, "budget": None})
    usage = counts.usage(connection, latest.profile) if latest else []
    return Status(
        workspace=str(workspace.root),
        settings=settings,
        current=summarise(current, workspace) if current else None,
        latest=later.model_copy(update={"state": "stopped"}) if later and later.state == "running" else later,
        usage=usage,
        cost_usd=total(part.cost_usd for part in usage),
        unstored_calls=sum(table == "calls" for table, _ in Reserve(workspace.reserve).rows()),
        batches=batches.open_batches(connection),
    )


def read_status(workspace: Workspace) -> Status:
    if workspace.is_locked():
        with suppress(FileNotFoundError):  # the build has just ended
            return Status.model_validate_json(workspace.live_status.read_bytes())
    with open_for_reading(workspace) as connection:
        return stored_status(connection, workspace)
