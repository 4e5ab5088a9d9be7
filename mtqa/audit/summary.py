"""This module summarises one run, and gives the status of a workspace."""

from contextlib import suppress

from mtqa.audit.alignment import align
from mtqa.audit.items import overview
from mtqa.schemas.mends import MendCounts
from mtqa.schemas.prices import total
from mtqa.schemas.profile import Thresholds
from mtqa.schemas.questions import Comparison, Pair
from mtqa.schemas.recipe import MAIN_RECIPE, OTHER_RECIPES, recipe_named
from mtqa.schemas.reviews import REVISION_FILE
from mtqa.schemas.summary import SHORTFALL, Example, Status, Summary
from mtqa.schemas.tracks import Track
from mtqa.store import access, batches, counts, mends, reviews, runs
from mtqa.store.database import Connection
from mtqa.store.disk_reserve import DiskReserve
from mtqa.store.runs import StoredRun
from mtqa.store.workspace import Workspace


def summarise(run: StoredRun, workspace: Workspace) -> Summary:
    """Return a run's summary: the counts for each stage, how much was kept and rejected, and the cost."""
    is_main = run.recipe == MAIN_RECIPE
    is_dataset = run.state == "finished" and not run.is_trial
    is_behind = not is_main and is_dataset and is_export_behind(run.connection, workspace, run.recipe)
    own_stages = dict.fromkeys([*recipe_named(run.recipe).stages, *run.profile.makers_of(run.recipe)])
    funnel = ("scan", "measure", *own_stages, *run.profile.checks.stages * is_main, "filter")
    stages = {count.stage: count for count in counts.stages(run, funnel)}
    decided = counts.decided(run)
    outcomes, overrides = decided.outcomes, sum(decided.overridden.values())
    return Summary(
        run_id=run.run_id,
        state=run.state,
        is_trial=run.is_trial,
        settings=run.settings,
        policy=run.profile.policy,
        dataset=str(workspace.export_folder(run.is_trial, run.recipe)) if run.state == "finished" else None,
        stages=list(stages.values()),
        tracks=stages["measure"].done,
        pairs=stages["pair"].done if is_main else 0,
        kept=outcomes["kept"],
        rejected=outcomes["rejected"],
        failed=outcomes["failed"],
        questions=counts.kept_questions(run, outcomes["kept"]) if is_main else outcomes["kept"],
        calls=sum(count.calls for count in stages.values()),
        rules=decided.rules,
        problems=run.notes("problem"),
        warnings=[note.message for note in run.notes("warning")],
        example=_example(run, decided.first_kept) if is_main and decided.first_kept else None,
        cost_usd=counts.cost(run),
        thresholds=run.profile.thresholds if is_main else Thresholds(),
        refiltered_from=run.refiltered_from,
        overrides=overrides,
        lapsed_overrides=reviews.count_overrides(run) - overrides,
        alignment=align(run) if is_main and stages["judge"].done and run.state != "planned" else None,
        items=None if is_main else overview(run, is_behind),
        mends=mends.count_mends(run) if is_main else MendCounts(),
        group_size=run.profile.question_spec.tracks if is_main else 2,
        shortfall=_shortfall(run, outcomes["kept"]),
    )


def _shortfall(run: StoredRun, kept: int) -> str | None:
    """Return why a run has fewer pairs than --keep asks for and what to do, or None if it has enough or never ended."""
    if not (keep := run.settings.keep) or kept >= keep or run.is_trial:
        return None
    notes = [] if run.refiltered_from else run.notes(SHORTFALL)
    if run.state == "planned":
        return f"The build is not likely to reach --keep {keep}: {notes[0].message}" if notes else None
    if run.state not in ("finished", "empty"):
        return None
    why = notes[0].message if notes else "some were rejected after the build. `mtqa build` tries to make up for them."
    return f"The build kept {kept:,} of the {keep:,} that --keep asks for: {why}"


def _example(run: StoredRun, pair_id: str) -> Example:
    first, second, *more = (run.artifact("scan", i, Track).name for i in run.artifact("pair", pair_id, Pair).track_ids)
    return Example(
        pair_id=pair_id,
        track_a=first,
        track_b=second,
        more_tracks=more,
        questions=run.artifact("compare", pair_id, Comparison).questions,
    )


def stored_status(connection: Connection, workspace: Workspace) -> Status:
    """Return a workspace's status from its store.

    The caller must know that no build is running, because a run that is stored as running is shown as stopped.
    """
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
        latest=later and _as_stopped(later),
        others=[_as_stopped(summarise(run, workspace)) for run in _other_runs(connection)],
        usage=usage,
        cost_usd=total(part.cost_usd for part in usage),
        unstored_calls=sum(table == "calls" for table, _ in DiskReserve(workspace.reserve).rows()),
        batches=batches.open_batches(connection),
        runs=counts.run_rows(connection),
        group_size=remembered.profile.question_spec.tracks if remembered else 2,
        is_export_behind=bool(current) and is_export_behind(connection, workspace),
    )


def _as_stopped(summary: Summary) -> Summary:
    return summary.model_copy(update={"state": "stopped"}) if summary.state == "running" else summary


def _other_runs(connection: Connection) -> list[StoredRun]:
    found = (find(connection, recipe) for recipe in OTHER_RECIPES for find in (runs.current_run, runs.latest_run))
    return list({run.run_id: run for run in found if run}.values())


def is_export_behind(connection: Connection, workspace: Workspace, recipe: str = MAIN_RECIPE) -> bool:
    """Return whether ratings, overrides or mends have changed since the dataset's folder was written."""
    try:
        written = (workspace.export_folder(False, recipe) / REVISION_FILE).read_bytes()
    except OSError:
        written = b"0"
    return written != b"%d" % reviews.revision(connection, recipe)


def read_status(workspace: Workspace) -> Status:
    """Return a workspace's status, from the status file that a running build writes, or else from the database."""
    if workspace.is_locked():
        with suppress(FileNotFoundError):  # the build has just ended
            return Status.model_validate_json(workspace.live_status.read_bytes())
    with access.reading(workspace) as connection:
        return stored_status(connection, workspace)
