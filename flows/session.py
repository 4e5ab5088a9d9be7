"""Opening a build: the lock, the settings, the libraries and the checks, in that order, before any work."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path

import duckdb

from mtqa.audit.summary import stored_status, summarise
from mtqa.engine.progress import Progress
from mtqa.engine.run import Run
from mtqa.errors import InputError
from mtqa.export.folders import require_replaceable
from mtqa.flows.trial import sample
from mtqa.libraries import read_libraries
from mtqa.prompts import load_prompts
from mtqa.schemas.options import BuildOptions, Settings
from mtqa.schemas.paths import absolute
from mtqa.schemas.profile import BUILT_IN, Profile, load_profile
from mtqa.schemas.summary import Building, StageProgress, Summary
from mtqa.store import runs
from mtqa.store.database import Connection, open_for_writing
from mtqa.store.workspace import Workspace
from mtqa.store.writer import Writer
from mtqa.tasks.build import Build
from mtqa.tasks.models import Models

NO_LIBRARY = "Name a folder of music or a manifest: mtqa build LIBRARY. To try it without one: mtqa demo."
_open: ContextVar[tuple[BuildOptions, Build] | None] = ContextVar("open build", default=None)


@contextmanager
def open_build(options: BuildOptions, recipe: str) -> Iterator[Build]:
    """Entered again with the same options, it gives the same build.

    So `mtqa.build` can find a mistake before it spends seconds on starting Prefect, and a flow can still run alone.
    """
    if (opened := _open.get()) and opened[0] == options:
        yield opened[1]
        return
    workspace = Workspace.at(options.workspace)
    if not options.libraries and not workspace.database.exists():
        raise InputError(NO_LIBRARY)
    with (
        workspace.locked(),
        open_for_writing(workspace) as connection,
        _started(options, recipe, workspace, connection) as build,
    ):
        token = _open.set((options, build))
        try:
            yield build
        finally:
            _open.reset(token)


def finish(build: Build) -> Summary:
    """Make the build's run the current one, unless it is a trial."""
    build.run.writer.flush()
    stored = build.run.stored
    earlier = None if stored.is_trial else runs.current_run(stored.connection)
    left = earlier.makers("measure").keys() - stored.makers("measure").keys() if earlier else ()
    runs.end_run(stored, "finished")
    return summarise(replace(stored, state="finished"), build.workspace).model_copy(update={"tracks_left": len(left)})


@contextmanager
def _started(options: BuildOptions, recipe: str, workspace: Workspace, connection: Connection) -> Iterator[Build]:
    before = stored_status(connection, workspace)

    def publish(stages: list[StageProgress]) -> None:
        building = Building(pid=os.getpid(), stages=stages)
        workspace.report(before.model_copy(update={"building": building}).model_dump_json())

    publish([])
    settings, profile = _settings(options, before.settings or Settings())
    is_trial = options.limit is not None
    require_replaceable(workspace.export_folder(is_trial))
    outputs = [workspace.export_folder(trial).resolve() for trial in (False, True)]
    entries, skipped = read_libraries(map(Path, settings.libraries), outputs)
    if options.limit:
        entries = sample(entries, options.limit, settings.seed, runs.last_paired_run(connection))
    models = Models(profile, load_prompts(workspace.prompts))

    progress = Progress(options.quiet, publish)
    progress.say(f"Building in {workspace.root}\n{settings.describe()}")
    for line in models.describe_servers(connection):
        progress.say(line)
    captioned = {entry.path for entry in entries if entry.caption}
    bare = [entry.path for entry in entries if entry.path not in captioned]
    if captioned and bare:
        progress.say(f"Files that come without a caption: {len(bare)}, such as {bare[0]}")
    models.check_unused(connection, needs_captions=bool(bare))

    stored = runs.start_run(connection, recipe, is_trial, settings, profile)
    try:
        with closing(Writer(connection)) as writer:
            yield Build(workspace, Run(stored, writer, progress, options.retry_failed), models, entries, skipped)
    except BaseException as error:
        with suppress(duckdb.Error):  # a full disk; the next build will mark the run
            runs.end_run(stored, "refused" if isinstance(error, InputError) else "stopped")
        raise


def _settings(options: BuildOptions, remembered: Settings) -> tuple[Settings, Profile]:
    given = options.model_dump(include={"model", "pairs_per_track", "seed", "concurrency"}, exclude_none=True)
    if options.libraries:
        given["libraries"] = list(dict.fromkeys(str(absolute(library)) for library in options.libraries))
    if options.profile:
        profile = options.profile if options.profile in BUILT_IN else str(absolute(Path(options.profile)))
        # A model that was named for one profile is not carried over to another.
        given = ({} if profile == remembered.profile else {"model": None}) | given | {"profile": profile}
    settings = remembered.model_copy(update=given)
    if not settings.libraries:
        raise InputError(NO_LIBRARY)
    loaded = load_profile(settings.profile)
    return settings, loaded.with_model(settings.model) if settings.model else loaded
