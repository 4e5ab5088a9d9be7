"""The commands, as Python functions. Each imports what it needs, since Prefect alone takes over a second."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from mtqa.errors import InputError
from mtqa.schemas.base import describe
from mtqa.schemas.options import BuildOptions
from mtqa.schemas.paths import absolute
from mtqa.schemas.summary import Status, Summary
from mtqa.store.workspace import Workspace

Location = str | Path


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
) -> Summary:
    """Build, resume or extend a benchmark. What is left out is as the workspace last had it.

    A dry run's figures are in the summary's `estimate`. Raises InputError for a mistake in the arguments, files or
    set-up, and StoppedError if the run ends early; for the budget, that is a BudgetError.
    """
    try:
        options = BuildOptions(
            libraries=[Path(library) for library in ([libraries] if isinstance(libraries, str | Path) else libraries)],
            workspace=Path(workspace),
            profile=None if profile is None else str(profile),
            model=model,
            pairs_per_track=pairs_per_track,
            seed=seed,
            concurrency=concurrency,
            limit=limit,
            retry_failed=retry_failed,
            quiet=quiet,
            dry_run=dry_run,
            budget=budget,
            batch=batch,
            dask=dask,
        )
    except ValidationError as error:
        raise InputError(describe(error)) from error
    from mtqa.flows.session import open_build

    with open_build(options, "comparative") as opened:
        from mtqa.flows.comparative import comparative
        from mtqa.flows.server import run_flow

        return run_flow(lambda: comparative(options), opened)


def demo(workspace: Location = "data/demo", *, quiet: bool = False) -> Summary:
    """Synthesise the sample library in the workspace, and build from it with the offline profile."""
    from mtqa.libraries.demo import write_demo_library

    place = Workspace.at(workspace)
    library = place.root / "library"
    settings = status(workspace).settings if place.database.exists() else None
    if settings and any(Path(name).parent.name != library.name for name in settings.libraries):
        raise InputError(
            f"{place.root} holds a dataset of other music, which the demo would replace. Choose another --workspace."
        )
    with place.locked():
        manifest = write_demo_library(library)
    return build(manifest, workspace=workspace, profile="offline", quiet=quiet)


def status(workspace: Location = "data") -> Status:
    """The workspace's dataset, any later run, and the calls and their cost so far. Works while a build runs."""
    from mtqa.audit.summary import read_status

    return read_status(Workspace.at(workspace))


def export_dataset(out: Location, *, workspace: Location = "data", format: str = "hf") -> Path:
    """Write the current dataset to `out`, which must be new, empty, or an earlier export."""
    from mtqa.export.huggingface import write_dataset
    from mtqa.store.database import open_for_reading
    from mtqa.store.runs import current_run

    if format != "hf":
        raise InputError(f"No export format is called {format}. Use hf.")
    place, folder = Workspace.at(workspace), absolute(out)
    with open_for_reading(place) as connection:
        if not (run := current_run(connection)):
            raise InputError(f"{place.root}: no build has finished here yet. Run mtqa build.")
        write_dataset(run, run.tracks(), folder)
    return folder
