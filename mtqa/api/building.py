"""Building a benchmark, and reading it back."""

from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path

from mtqa.api.arguments import Location, as_paths, validate_options
from mtqa.errors import InputError
from mtqa.schemas.options import BuildOptions
from mtqa.schemas.paths import absolute
from mtqa.schemas.recipe import MAIN_RECIPE, checked_recipe
from mtqa.schemas.summary import Status, Summary
from mtqa.schemas.tracks import Preview
from mtqa.store.workspace import Workspace


def build(
    libraries: Location | Iterable[Location] = (),
    *,
    workspace: Location = "data",
    profile: Location | None = None,
    model: str | None = None,
    pairs_per_track: int | None = None,
    seed: int | None = None,
    concurrency: int | None = None,
    limit: int | None = None,
    retry_failed: bool = False,
    quiet: bool = False,
    dry_run: bool = False,
    budget: float | None = None,
    batch: bool | None = None,
    dask: str | None = None,
    audio_dir: Location | Iterable[Location] | None = None,
    pairs: Location | None = None,
    splits: str | None = None,
    take_new_tags: bool = False,
    recipe: str = MAIN_RECIPE,
    allow_missing: bool = False,
) -> Summary:
    """Build, resume or extend a benchmark. What is left out is as the workspace last had it.

    A dry run's figures are in the summary's `estimate`. Raises InputError for a mistake in the arguments, files or
    set-up, and StoppedError if the run ends early: a BudgetError for the budget, an AlignmentError for want of ratings.
    """
    given = locals() | {"libraries": as_paths(libraries), "profile": None if profile is None else str(profile)}
    given["audio_dir"] = None if audio_dir is None else as_paths(audio_dir)
    options = validate_options(BuildOptions, {name: given[name] for name in BuildOptions.model_fields})

    from mtqa.session.build import open_build

    with open_build(options, checked_recipe(recipe)) as opened:
        from mtqa.session.prefect_server import run_flow

        steps: Callable[..., Summary] = import_module(f"mtqa.flows.{recipe}").steps
        return run_flow(f"mtqa-{recipe}", options, steps, opened)


def demo(workspace: Location = "data/demo", *, quiet: bool = False, recipe: str = MAIN_RECIPE) -> Summary:
    """Synthesise the sample library in the workspace, and build from it with the offline profile."""
    from mtqa.demo_library.pieces import write_demo_library
    from mtqa.demo_library.songs import write_long_pieces, write_songs

    checked_recipe(recipe)
    place = Workspace.at(workspace)
    library = place.root / "library"
    found = status(workspace) if place.database.exists() else Status(workspace="")
    built = filter(None, [found.settings, *(summary.settings for summary in found.others)])
    if any(Path(name).parent.name != library.name for settings in built for name in settings.libraries):
        raise InputError(
            f"{place.root} holds a dataset of other music, which the demo would replace. Choose another --workspace."
        )
    with place.locked():
        manifests = [write_demo_library(library)]
        if recipe == "relations":
            manifests.append(write_songs(library))
        elif recipe == "retrieval":
            manifests = [write_long_pieces(library)]
    return build(manifests, workspace=workspace, profile="offline", quiet=quiet, recipe=recipe)


def status(workspace: Location = "data") -> Status:
    """The workspace's dataset, any later run, and the calls and their cost so far. Works while a build runs."""
    from mtqa.audit.summary import read_status

    return read_status(Workspace.at(workspace))


def export_dataset(
    out: Location | None = None,
    *,
    workspace: Location = "data",
    format: str = "hf",
    audio: bool = True,
    recipe: str = MAIN_RECIPE,
) -> Path:
    """Write the current dataset to `out`, which must be new, empty, or an earlier export; by default to `dataset/`.

    Only the files that an earlier export wrote are replaced.
    """
    from mtqa.commands.export import publish_current

    place = Workspace.at(workspace)
    folder = absolute(place.export_folder(False, checked_recipe(recipe)) if out is None else out)
    publish_current(place, folder, format, audio, checked_recipe(recipe))
    return folder


def preview(
    libraries: Location | Iterable[Location],
    *,
    workspace: Location = "data",
    audio_dir: Location | Iterable[Location] = (),
    quiet: bool = False,
) -> Preview:
    """What the libraries list, without opening their audio. Of the hub, it fetches the first shard at most."""
    from mtqa.engine.progress import Progress
    from mtqa.libraries import lasting_name, read_libraries
    from mtqa.libraries.source import Context

    place, say = Workspace.at(workspace), Progress(quiet, lambda *_: None).say
    context = Context(tuple(map(absolute, as_paths(audio_dir))), place.fetched, 1, say)
    entries, skipped = read_libraries(map(lasting_name, as_paths(libraries)), place.outputs, context)
    return Preview(entries=entries, skipped=skipped)
