"""This module holds a workspace for one run of any kind, with its lock, store, budget and live status."""

import gc
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

import duckdb

from mtqa.audit.summary import stored_status
from mtqa.context.estimate import total_estimate
from mtqa.context.run import RunContext
from mtqa.engine.budget import Budget
from mtqa.engine.cluster import Cluster
from mtqa.engine.progress import Progress
from mtqa.engine.run import Run
from mtqa.errors import AlignmentError, BudgetError, InputError
from mtqa.hangup import hangup_as_interrupt
from mtqa.schemas.options import RunOptions, Settings
from mtqa.schemas.prices import LIST_DATED, total
from mtqa.schemas.profile import Profile, load_profile
from mtqa.schemas.recipe import MAIN_RECIPE
from mtqa.schemas.summary import Building, Spending, StageProgress, usage_by_model
from mtqa.store import counts, inbox, runs, spending_mark
from mtqa.store.database import Connection, fit_memory, open_for_writing, reporting_a_full_disk
from mtqa.store.disk_reserve import DiskReserve
from mtqa.store.workspace import Workspace
from mtqa.store.writer import Writer

# Prefect alone holds a million objects. At the garbage collector's default thresholds, scanning them again and again
# delays every call in flight.
COLLECT_AFTER = (50_000, 10, 100)

STATES: dict[type, str] = {BudgetError: "capped", AlignmentError: "waiting"}


class OpenWorkspace:
    """This is a locked workspace with its store open, in which one run can be prepared and started."""

    def __init__(self, workspace: Workspace, recipe: str, connection: Connection, exits: ExitStack) -> None:
        self.workspace, self.recipe, self.connection, self.exits = workspace, recipe, connection, exits
        fit_memory(connection)
        self._reserve = DiskReserve(workspace.reserve)
        if self._reserve.rows():  # Recover these replies first, so that the budget and the checks know of them.
            Writer(connection, self._reserve, 0).close()
        inbox.move_to_store(workspace, connection)
        spending_mark.move_to_store(workspace.spending_mark, connection)
        self.before = self._shown = stored_status(connection, workspace)
        self._budget = Budget(None, [])
        self._publish([], None)

    def prepare(self, settings: Settings, is_quiet: bool, is_build: bool) -> Progress:
        """Set up the run's budget and progress display.

        Only a build collects unfinished Batch API jobs, so only a build sets part of its budget aside for them.
        """
        self.settings, self._budget = settings, Budget(settings.budget, self.before.batches if is_build else [])
        if is_build and self.recipe == MAIN_RECIPE:
            self._shown = self.before.model_copy(update={"settings": settings})
        self.progress = Progress(is_quiet, self._publish)
        return self.progress

    def start(
        self, profile: Profile, is_trial: bool, is_dry: bool, retry_failed: bool, cluster: Cluster | None = None
    ) -> Run:
        """Record the run in the store and start it. Call `prepare` first."""
        if self._shown is not self.before:
            self._shown = self._shown.model_copy(update={"group_size": profile.question_spec.tracks})
        stored = runs.start_run(self.connection, self.recipe, is_trial, is_dry, self.settings, profile)
        if self.settings.budget is not None:
            mark = spending_mark.SpendingMark(self.workspace.spending_mark, stored.run_id)
            self._budget.on_change = self.exits.enter_context(closing(mark)).set
        run = running(stored, self.progress, self._budget, self._reserve, cluster, retry_failed)
        return self.exits.enter_context(run)

    def start_command(self, options: RunOptions) -> RunContext:
        """Start a run that is not a build. It uses the prices in the last build's profile."""
        settings = Settings(seed=options.seed, concurrency=options.concurrency, budget=options.budget)
        self.prepare(settings, options.quiet, is_build=False)
        built = runs.latest_run(self.connection)
        profile = built.profile if built else load_profile("offline")
        return RunContext(self.start(profile, False, options.dry_run, options.retry_failed), self.workspace)

    def _publish(self, stages: list[StageProgress], wait: str | None) -> None:
        own = self._budget.usage()
        cost = total(part.cost_usd for part in own)
        building = Building(pid=os.getpid(), recipe=self.recipe, stages=stages, waiting=wait, cost_usd=cost)
        usage = usage_by_model([*self.before.usage, *own])
        now = {"building": building, "usage": usage, "cost_usd": total(part.cost_usd for part in usage)}
        self.workspace.report(self._shown.model_copy(update=now).model_dump_json())


@contextmanager
def open_workspace(workspace: Workspace, recipe: str) -> Iterator[OpenWorkspace]:
    """Lock a workspace and open its store for writing, until the block ends."""
    with (
        hangup_as_interrupt(),
        _collecting_garbage_rarely(),
        reporting_a_full_disk(),
        workspace.locked(),
        open_for_writing(workspace) as connection,
        ExitStack() as exits,
    ):
        yield OpenWorkspace(workspace, recipe, connection, exits)


def finish_command(context: RunContext) -> Spending:
    """End a run that is not a build, and return what it spent or, for a dry run, what it would spend."""
    context.run.writer.flush()
    runs.end_run(stored := context.run.stored, "finished")
    prices = f"OpenAI's list of {LIST_DATED}, or your own"
    return Spending(
        calls=sum(used.calls for used in counts.usage(stored.connection, stored.profile, stored.run_id)),
        cost_usd=counts.cost(stored),
        problems=stored.notes("problem"),
        estimate=total_estimate(context.estimates, prices) if context.run.is_dry else None,
    )


@contextmanager
def running(
    stored: runs.StoredRun,
    progress: Progress,
    budget: Budget,
    reserve: DiskReserve | None = None,
    cluster: Cluster | None = None,
    retry_failed: bool = False,
) -> Iterator[Run]:
    """Start the database writer for a newly recorded run, and give the `with` block the Run.

    If the block raises, record how the run ended.
    """
    try:
        with closing(Writer(stored.connection, reserve, stored.settings.concurrency)) as writer:
            yield Run(stored, writer, progress, budget, cluster, retry_failed)
    except BaseException as error:
        state = STATES.get(type(error), "stopped")
        with suppress(duckdb.Error):  # If the disk is full, the next build marks the run.
            # A run that has paid for anything must be resumable, whatever stopped it.
            is_refused = isinstance(error, InputError) and not counts.has_paid(stored)
            runs.end_run(stored, "refused" if is_refused else state)
        raise


@contextmanager
def _collecting_garbage_rarely() -> Iterator[None]:
    thresholds = gc.get_threshold()
    gc.set_threshold(*COLLECT_AFTER)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
