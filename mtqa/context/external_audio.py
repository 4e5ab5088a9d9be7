"""This module finds the audio of a benchmark that was built elsewhere, and measures it with the library's cache."""

from collections.abc import Iterable
from pathlib import Path

from mtqa.context.audio_functions import IDENTIFY, MEASURE
from mtqa.engine.compute import Job, compute, compute_per_file
from mtqa.engine.run import Run
from mtqa.errors import InputError, ItemError
from mtqa.libraries.finder import Finder
from mtqa.libraries.source import Context
from mtqa.schemas.benchmark import Item
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.paths import absolute
from mtqa.schemas.summary import TITLES
from mtqa.schemas.tracks import ID_LENGTH, Identity, Skipped, Track


def find_audio(file: Path, items: Iterable[Item], folders: list[Path]) -> tuple[dict[str, Path], list[Skipped]]:
    """Return the audio file of each track that a benchmark file names, and notes on those that were not found.

    Raise InputError if none is found.
    """
    folders = list(map(absolute, folders))
    if absent := [folder for folder in folders if not folder.is_dir()]:
        raise InputError(f"{absent[0]}: no such folder. Give --audio-dir the folder that holds the audio.")
    names = list(dict.fromkeys(name for item in items for name in item.heard))
    finder = Finder(file, folders[0], Context(tuple(folders)), names)
    files = {name: found for name in names if (found := finder.find(f"{file}, {name}", name))}
    skipped = list(finder.report())
    if not files:
        raise InputError(f"{file}: {skipped[0].message}.")
    return files, skipped


def identify_tracks(run: Run, files: dict[str, Path], skipped: list[Skipped]) -> dict[str, Track]:
    """Return a Track for each readable file, by name. Missing and unreadable files are stored as the run's problems."""
    with run.progress.stage("scan", TITLES["scan"], len(files)) as advance:
        identities = compute_per_file(run, IDENTIFY, Identity, list(set(files.values())), advance)
    tracks = {}
    for name, path in files.items():
        if isinstance(found := identities[path], ItemError):
            run.note("problem", "scan", str(path), str(found))
        else:
            tracks[name] = Track(track_id=found.audio_hash[:ID_LENGTH], name=name, path=path, **dict(found.tags))
    for item in skipped:
        run.note("problem", "scan", item.subject, item.message)
    return tracks


def measure_tracks(run: Run, tracks: dict[str, Track]) -> dict[str, Measurement]:
    """Measure the tracks, and return their measurements under the same names."""
    files = {track.track_id: track.path for track in tracks.values()}
    with run.stage("measure", TITLES["measure"], len(files)) as stage:
        jobs = (Job(track_id, path, None, name=str(path)) for track_id, path in files.items())
        compute(stage, MEASURE, jobs)
    found = dict(run.stored.artifacts("measure", Measurement))
    return {name: found[track.track_id] for name, track in tracks.items() if track.track_id in found}
