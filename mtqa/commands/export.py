"""The command that exports a workspace's current dataset."""

from pathlib import Path

from mtqa.audit.alignment import align
from mtqa.audit.select_run import dataset_run
from mtqa.checks.report import quality
from mtqa.errors import InputError
from mtqa.export.publish import FORMATS, publish_items
from mtqa.schemas.options import MAIN_RECIPE
from mtqa.store import access
from mtqa.store.workspace import Workspace


def publish_current(
    workspace: Workspace, folder: Path, format: str = "hf", has_audio: bool = True, recipe: str = MAIN_RECIPE
) -> None:
    if recipe != MAIN_RECIPE and format != "hf":
        raise InputError(f"--recipe {recipe} has one format, that of its benchmark. Leave out --format.")
    if format not in FORMATS:
        raise InputError(f"No export format is called {format}. Use {', '.join(FORMATS)}.")
    is_builds_own = folder in workspace.outputs
    is_its_own = folder in (workspace.export_folder(is_trial, recipe).resolve() for is_trial in (False, True))
    if is_builds_own and (format, has_audio, is_its_own) != ("hf", True, True):
        raise InputError(f"{folder} is for a build's own export, hf with audio. Name another folder with --out.")
    is_inside = recipe != MAIN_RECIPE and any(output in folder.parents for output in workspace.outputs)
    if is_inside or folder.is_relative_to(workspace.clips.resolve()):
        raise InputError(f"{folder} is in a folder that builds write. Name another folder with --out.")
    if format == "inspect" and not has_audio:
        raise InputError("Inspect cannot run without the audio. Leave out --no-audio, or use another format.")
    with access.reading(workspace, is_sole=is_builds_own) as connection:
        run = dataset_run(connection, recipe)
        tracks = run.tracks()
        if inside := next((track.path for track in tracks.values() if track.path.is_relative_to(folder)), None):
            raise InputError(f"{folder} holds tracks of the library, such as {inside}. Choose another --out.")
        if recipe == MAIN_RECIPE:
            FORMATS[format](run, tracks, folder, align(run), has_audio, quality(run))
        else:
            publish_items(run, workspace, folder, has_audio)
