"""The funnel of one run, and the status of a workspace."""

from contextlib import suppress

from mtqa.audit.alignment import align
from mtqa.schemas.prices import total
from mtqa.schemas.questions import QUESTION_TYPES, Comparison, Pair
from mtqa.schemas.reviews import REVISION_FILE
from mtqa.schemas.summary import Example, Status, Summary
from mtqa.schemas.tracks import Track
from mtqa.store import access, batches, counts, reviews, runs
from mtqa.store.database import Connection
from mtqa.store.reserve import Reserve
from mtqa.store.runs import StoredRun
from mtqa.store.workspace import Workspace


def summarise(run: StoredRun, workspace: Workspace) -> Summary:
    funnel = ("scan", "measure", "pair", *run.profile.makers, "filter")
    stages = {count.stage: count for count in counts.stages(run, funnel)}
    decided = counts.decided(run)
    outcomes, overrides = decided.outcomes, sum(decided.overridden.values())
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
        rules=decided.rules,
        problems=run.notes("problem"),
        warnings=[note.message for note in run.notes("warning")],
        example=_example(run, decided.first_kept) if decided.first_kept else None,
        cost_usd=counts.cost(run),
        thresholds=run.profile.thresholds,
        refiltered_from=run.refiltered_from,
        overrides=overrides,
        lapsed_overrides=reviews.count_overrides(run) - overrides,
        alignment=align(run) if stages["judge"].done and run.state != "planned" else None,
    )


def _example(run: StoredRun, pair_id: str) -> Example:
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
    built = (current.refiltered_from or current.run_id) if current else 0
    later = summarise(latest, workspace) if latest and latest.run_id > built else None
    remembered = runs.remembered_run(connection)
    settings = remembered.settings if remembered else None
    if remembered and remembered.state == "finished":
        settings = remembered.settings.model_copy(update={"batch": False, "budget": None})
    priced = latest or runs.latest_run(connection, None)
    usage = counts.usage(connection, priced.profile) if priced else []
    return Status(
        workspace=str(workspace.root),
        settings=settings,
        current=summarise(current, workspace) if current else None,
        latest=later.model_copy(update={"state": "stopped"}) if later and later.state == "running" else later,
        usage=usage,
        cost_usd=total(part.cost_usd for part in usage),
        unstored_calls=sum(table == "calls" for table, _ in Reserve(workspace.reserve).rows()),
        batches=batches.open_batches(connection),
        runs=counts.run_rows(connection),
        is_export_behind=bool(current) and is_export_behind(connection, workspace),
    )


def is_export_behind(connection: Connection, workspace: Workspace) -> bool:
    try:
        written = (workspace.export_folder(is_trial=False) / REVISION_FILE).read_bytes()
    except OSError:
        written = b"0"
    return written != b"%d" % reviews.revision(connection)


def read_status(workspace: Workspace) -> Status:
    if workspace.is_locked():
        with suppress(FileNotFoundError):  # the build has just ended
            return Status.model_validate_json(workspace.live_status.read_bytes())
    with access.reading(workspace) as connection:
        return stored_status(connection, workspace)
