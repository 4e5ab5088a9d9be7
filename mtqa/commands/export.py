"""This module runs `mtqa export`, which writes a workspace's current dataset."""

from pathlib import Path

from mtqa.audit.select_run import dataset_run
from mtqa.errors import InputError
from mtqa.export.dataset import Dataset, formats
from mtqa.schemas.recipe import MAIN_RECIPE, recipe_named
from mtqa.store import access
from mtqa.store.workspace import Workspace


def export_current(
    workspace: Workspace, folder: Path, format: str = "hf", has_audio: bool = True, recipe: str = MAIN_RECIPE
) -> None:
    """Write a recipe's current dataset into a folder. The format "hf" selects that recipe's default format."""
    known, own_format = formats(recipe), recipe_named(recipe).export_format
    format = own_format if format == "hf" else format
    if format not in known:
        raise InputError(f"No export format of --recipe {recipe} is called {format}. Use {', '.join(known)}.")
    is_builds_own = folder in workspace.outputs
    is_its_own = folder in (workspace.export_folder(is_trial, recipe).resolve() for is_trial in (False, True))
    if is_builds_own and (format, has_audio, is_its_own) != (own_format, True, True):
        raise InputError(f"{folder} is for a build's own export ({own_format}, with audio). Choose another --out.")
    is_inside = recipe != MAIN_RECIPE and any(output in folder.parents for output in workspace.outputs)
    if is_inside or folder.is_relative_to(workspace.clips.resolve()):
        raise InputError(f"{folder} is in a folder that builds write. Choose another --out.")
    if known[format].needs_audio and not has_audio:
        raise InputError(f"The format {format} needs the audio. Leave out --no-audio, or use another format.")
    with access.reading(workspace, is_exclusive=is_builds_own) as connection:
        dataset = Dataset(dataset_run(connection, recipe), workspace, folder, has_audio, may_store=False)
        paths = (track.path for track in dataset.tracks.values())
        if inside := next((path for path in paths if path.is_relative_to(folder)), None):
            raise InputError(f"{folder} holds tracks of the library, such as {inside}. Choose another --out.")
        dataset.write(format)
