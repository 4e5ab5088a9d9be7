"""This module opens and finishes a build. Opening takes the lock, reads the settings and libraries, and checks them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from mtqa.audit.summary import summarise
from mtqa.context.build import Build
from mtqa.context.estimate import estimate
from mtqa.context.models import Models
from mtqa.context.prices import require_price
from mtqa.engine.cluster import connected
from mtqa.errors import InputError
from mtqa.export.folders import require_replaceable
from mtqa.export.large_files import room_warnings
from mtqa.formats.pair_list import read_pairs
from mtqa.libraries import read_libraries
from mtqa.libraries.chosen_columns import ChosenColumns
from mtqa.libraries.source import Context
from mtqa.libraries.track_questions import TrackQuestions, find_tables
from mtqa.pairing.given_pairs import PairList
from mtqa.prompts import load_prompts
from mtqa.questions.instructions import design_prompts
from mtqa.questions.unasked import prompt_warnings
from mtqa.rules.abilities import design_warnings
from mtqa.schemas.options import BuildOptions
from mtqa.schemas.profile import LibraryQuestions, Profile, role
from mtqa.schemas.recipe import MAIN_RECIPE, checked_recipe, recipe_named
from mtqa.schemas.summary import Summary
from mtqa.schemas.tracks import Entry
from mtqa.session.settings import NO_LIBRARY, resolve_recipe
from mtqa.session.trial import sample, with_whole_songs
from mtqa.session.workspace import OpenWorkspace, open_workspace
from mtqa.store import runs
from mtqa.store.workspace import Workspace


@contextmanager
def open_build(options: BuildOptions, recipe: str) -> Iterator[Build]:
    """Lock the workspace, find every mistake that can be found before any work, and start the build's run."""
    workspace, recipe = Workspace.at(options.workspace), checked_recipe(recipe)
    if not options.libraries and not workspace.database.exists():
        raise InputError(NO_LIBRARY)
    with open_workspace(workspace, recipe) as opened:
        yield _start(options, opened)


def finish(build: Build) -> Summary:
    """End a build and return its summary.

    Its run becomes the current dataset's, unless it is a trial or a dry run, or would empty the dataset.
    """
    build.run.writer.flush()
    stored = build.run.stored
    if build.run.is_dry:
        summary = summarise(stored, build.workspace).model_copy(update={"estimate": estimate(build)})
    elif build.is_empty:
        runs.end_run(stored, "empty")
        summary = summarise(replace(stored, state="empty"), build.workspace)
    else:
        earlier = None if stored.is_trial else runs.current_run(stored.connection, stored.recipe)
        lost_tracks = earlier.makers("measure").keys() - stored.makers("measure").keys() if earlier else ()
        lost_pairs = earlier.makers("pair").keys() - build.pairs.keys() if earlier else ()
        unknown_licences = sum(track.licence_status != "known" for track in build.tracks.values())
        runs.end_run(stored, "finished")
        summary = summarise(replace(stored, state="finished"), build.workspace)
        changes = {"tracks_left": len(lost_tracks), "pairs_left": len(lost_pairs), "unknown_licences": unknown_licences}
        summary = summary.model_copy(update=changes | {"quality": build.quality})
    build.summary = summary
    if _uses_users_prefect_server():
        from mtqa.session.prefect_artifact import report

        report(summary)
    return summary


def _start(options: BuildOptions, opened: OpenWorkspace) -> Build:
    workspace, connection, before = opened.workspace, opened.connection, opened.before
    settings, profile = resolve_recipe(options, connection, opened.recipe)
    recipe, is_trial = recipe_named(opened.recipe), options.limit is not None
    require_replaceable(workspace.export_folder(is_trial, opened.recipe))

    progress = opened.prepare(settings, options.quiet, is_build=True)
    described = settings.describe(profile.question_spec.unit)
    progress.say(f"{'Dry run' if options.dry_run else 'Building'} in {workspace.root}\n{described}")
    if settings.budget is not None and options.budget is None:
        progress.say("That budget is what the unfinished build has left. Use --budget to change it.")
    if options.dry_run and (requests := sum(batch.requests for batch in before.batches)):
        progress.say(f"{requests:,} requests are in open batches. They count as new here, and will not be sent again.")
    if settings.pairs and any(Path(settings.pairs).is_relative_to(output) for output in workspace.outputs):
        raise InputError(f"{settings.pairs} is replaced by each build. Give --pairs a copy of it.")
    size = profile.question_spec.tracks if opened.recipe == MAIN_RECIPE else 2
    if options.limit and options.limit < size:
        raise InputError(f"--limit must be at least {size}, because each of the profile's questions has {size} tracks.")
    listed = read_pairs(Path(settings.pairs), size, progress.say, settings.encoding) if settings.pairs else None
    # With a list of pairs, a trial samples the pairs later, once it knows their tracks.
    limit = None if listed else options.limit
    context = Context(
        audio_dirs=tuple(map(Path, settings.audio_dirs)),
        store=workspace.fetched,
        enough=limit,
        say=progress.say,
        encoding=settings.encoding,
        columns=ChosenColumns(settings.columns),
    )
    entries, skipped = read_libraries(settings.libraries, workspace.outputs, context)
    questions = None
    if isinstance(maker := profile.makers_of(opened.recipe).get("track_qa"), LibraryQuestions):
        files = find_tables(maker.table, settings.libraries)
        progress.say(f"Single-track questions: {', '.join(map(str, files))}")
        questions = TrackQuestions(files, settings.libraries, context)
        skipped += questions.skipped
    if limit:
        is_main = opened.recipe == MAIN_RECIPE
        chosen = sample(entries, limit, settings.seed, runs.last_paired_run(connection), profile if is_main else None)
        entries = with_whole_songs(chosen, entries) if recipe.uses_stems else chosen
    if opened.recipe == MAIN_RECIPE:
        folder = workspace.export_folder(is_trial, opened.recipe)
        progress.warn_once(room_warnings(folder, (entry.path for entry in entries)))
    cluster = None
    if options.dask:
        cluster = opened.exits.enter_context(connected(options.dask, progress, _uses_users_prefect_server()))
    prompts = load_prompts(workspace.prompts, [*recipe.prompts, *design_prompts(profile, opened.recipe)])
    models = Models(profile, prompts, cluster, settings.batch, options.dry_run, opened.recipe, progress.warn_once)
    _check_models(opened, models, profile, entries)

    run = opened.start(profile, is_trial, options.dry_run, options.retry_failed, cluster)
    for warning in _design_warnings(profile, models) if "compare" in models.makers else ():
        run.silent_stage("design", 0).warn(warning)
    pairs = PairList(listed, options.limit) if listed else None
    # A user who names a library, and has all the files that it lists, means to use only those tracks.
    allows_missing = options.allow_missing or (bool(options.libraries) and not any(s.is_missing for s in skipped))
    return Build(workspace, run, models, entries, skipped, pairs, questions, allows_missing, context.listings)


def _design_warnings(profile: Profile, models: Models) -> Iterator[str]:
    """Yield a sentence on each part of the profile's design, or of an edited prompt, that will have no effect."""
    yield from profile.unused_definitions()
    yield from design_warnings(profile)
    for stage in sorted({"compare", "judge"}.intersection(map(role, models.chat))):
        yield from prompt_warnings(stage, models.prompts[stage], profile.question_spec)


def _check_models(opened: OpenWorkspace, models: Models, profile: Profile, entries: list[Entry]) -> None:
    for line in models.describe_servers(opened.connection):
        opened.progress.say(line)
    captioned = {entry.path for entry in entries if entry.caption}
    uncaptioned = [entry.path for entry in entries if entry.path not in captioned]
    if captioned and uncaptioned and models.makers:
        opened.progress.say(f"Files that come without a caption: {len(uncaptioned)}, such as {uncaptioned[0]}")
    for stage, model in models.chat.items():
        if opened.settings.budget is not None and (uncaptioned or stage != "caption"):
            require_price(model.settings, profile)
    models.check_unused(opened.connection, needs_captions=bool(uncaptioned))


def _uses_users_prefect_server() -> bool:
    from mtqa.session.prefect_server import is_users_server

    return is_users_server()
