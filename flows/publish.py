"""Writing a run's dataset, with the overrides, the checks and the judge's alignment as they stand."""

from pathlib import Path

from mtqa.audit.alignment import align
from mtqa.audit.choice import dataset_run
from mtqa.errors import InputError
from mtqa.export import huggingface, inspect_ai, official
from mtqa.flows.quality import quality
from mtqa.schemas.quality import Quality
from mtqa.schemas.tracks import Track
from mtqa.store import access
from mtqa.store.runs import StoredRun
from mtqa.store.workspace import Workspace

FORMATS = {"hf": huggingface.write_dataset, "official": official.write_dataset, "inspect": inspect_ai.write_dataset}


def publish(run: StoredRun, folder: Path, tracks: dict[str, Track] | None = None) -> Quality:
    """For a caller that holds the store."""
    checked = quality(run, is_kept_for_later=True)
    huggingface.write_dataset(run, tracks or run.tracks(), folder, align(run), quality=checked)
    return checked


def publish_current(workspace: Workspace, folder: Path, format: str = "hf", has_audio: bool = True) -> None:
    if format not in FORMATS:
        raise InputError(f"No export format is called {format}. Use {', '.join(FORMATS)}.")
    is_builds_own = folder in workspace.outputs
    if is_builds_own and (format, has_audio) != ("hf", True):
        raise InputError(f"{folder} is for the build's own export, hf with audio. Name another folder with --out.")
    if format == "inspect" and not has_audio:
        raise InputError("Inspect cannot run without the audio. Leave out --no-audio, or use another format.")
    with access.reading(workspace, is_sole=is_builds_own) as connection:
        run = dataset_run(connection)
        tracks = run.tracks()
        if inside := next((track.path for track in tracks.values() if track.path.is_relative_to(folder)), None):
            raise InputError(f"{folder} holds tracks of the library, such as {inside}. Choose another --out.")
        FORMATS[format](run, tracks, folder, align(run), has_audio, quality(run))
