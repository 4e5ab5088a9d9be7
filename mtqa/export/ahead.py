"""This module prepares a build's export while its calls are in flight. Another process copies the audio."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path, PurePosixPath

from mtqa.audio.untag import COPIER
from mtqa.context.build import Build
from mtqa.engine.background import Background
from mtqa.errors import InputError
from mtqa.export.listing import stored_origins
from mtqa.export.sources import prepared_name, write_copy
from mtqa.schemas.tracks import Track
from mtqa.store import runs

MIN_TRACKS, MIN_BYTES = 300, 200_000_000  # Less than both is copied in about the time that a worker takes to start.
CARD_MODULES = ("mtqa.statistics.drawing", "sklearn.feature_extraction.text", "sklearn.linear_model")
SPARE_BYTES = 2_000_000_000  # The copies must leave this and their own size free, so that the store never lacks room.


def start_copying(build: Build) -> None:
    """Start to copy the audio of the new pairs that the last export lacks, if there is much of it.

    A pair that was decided before does not count, because a rejected one's tracks would be copied by every build.
    """
    folder = build.workspace.export_folder(build.run.stored.is_trial)
    exported = {PurePosixPath(name).name for name, (key, _) in stored_origins(folder).items() if key == COPIER}
    current = runs.current_run(build.run.connection)
    new = build.pairs.keys() - (current.makers("filter") if current else ())
    paired = {track_id for pair_id in new for track_id in build.pairs[pair_id].track_ids}
    tracks = [track for i, track in build.tracks.items() if i in paired and track.opaque_name not in exported]
    with suppress(OSError):  # The export reports a missing file.
        size = sum(track.path.stat().st_size for track in tracks)
        is_much = len(tracks) >= MIN_TRACKS or size >= MIN_BYTES
        if is_much and shutil.disk_usage(build.scratch).free > 2 * size + SPARE_BYTES:
            build.copying = build.exits.enter_context(Background(_copy_all, (tracks, build.scratch)))


def import_when_idle(build: Build) -> None:
    """Have the slow imports of a large dataset's card made while the build waits for its last replies."""
    if len(build.tracks) >= MIN_TRACKS:
        build.scheduler.idle_work = [partial(import_module, name) for name in CARD_MODULES]


def _copy_all(job: tuple[Iterable[Track], Path]) -> None:
    tracks, folder = job
    for track in tracks:
        with suppress(InputError):
            name = prepared_name(track)
            write_copy(track, unfinished := folder / f"partial-{track.opaque_name}")
            if name == prepared_name(track):  # Otherwise the file was changed meanwhile.
                unfinished.rename(folder / name)
