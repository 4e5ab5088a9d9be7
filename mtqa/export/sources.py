"""This module copies a library's audio for an export, and checks that it is still what the questions are about."""

import shutil
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from mtqa.audio.convert import write_decoded
from mtqa.audio.decode import IDENTIFIER, identify
from mtqa.audio.untag import COPIER, copy_without_tags
from mtqa.engine.keys import file_key
from mtqa.errors import AudioError, InputError
from mtqa.export.large_files import LargeFile
from mtqa.schemas.tracks import Identity, Track
from mtqa.store import cache
from mtqa.store.database import Connection


def audio_copy(track: Track, name: str, prepared: Path | None = None) -> LargeFile:
    """Return a track's file in an export. It is a copy without tags, or is decoded to the format of `name`.

    If the folder `prepared` has that file already, it is moved from there.
    """
    if prepared and name.endswith(track.opaque_name) and (ready := prepared / prepared_name(track)).exists():
        return LargeFile(name, COPIER, partial(shutil.move, ready))
    return LargeFile(name, COPIER, partial(write_copy, track), track.path.stat().st_size)


def prepared_name(track: Track) -> str:
    """Return the name for a copy that is made ahead of the export. It changes when the track's file does."""
    return f"{file_key(COPIER, track.path)}-{track.opaque_name}"


def is_copied(track: Track, name: str) -> bool:
    """Return whether a track's published file of this name keeps its format. Otherwise it is decoded."""
    return name.endswith(track.opaque_name) and not track.is_published_decoded


def write_copy(track: Track, target: Path) -> None:
    """Write a track's audio without tags, and raise an InputError that names its file if that is damaged."""
    try:
        (copy_without_tags if is_copied(track, target.name) else write_decoded)(track.path, target)
    except AudioError as error:
        raise InputError(
            f"{track.path}: {error}. Convert it or take it out of the library, and build again."
        ) from error


def require_unchanged(connection: Connection, tracks: Iterable[Track], result: str = "nothing was exported") -> None:
    """Raise InputError if a track's audio is missing or has changed. Only modified files are read again."""
    known = cache.result_bodies(connection, IDENTIFIER)
    for track in tracks:
        if fault := audio_problem(track, known):
            raise InputError(
                f"{track.path}: {fault}, so {result}. Run mtqa build again, "
                "naming the library's new place if it has moved; unchanged tracks cost no call."
            )


def audio_problem(track: Track, known: dict[str, tuple[str | None, str | None]] | None = None) -> str | None:
    """Say that a track's file is missing, unreadable or holds other audio now, or else return None.

    `known` has cached results of `identify`, which save hashing an unmodified file again.
    """
    try:
        body, _ = (known or {}).get(file_key(IDENTIFIER, track.path), (None, None))
        identity = Identity.model_validate_json(body) if body else identify(track.path)
    except (OSError, AudioError):
        return "it was moved or deleted after the build, or cannot be read"
    return None if identity.audio_hash.startswith(track.track_id) else "its audio has changed since the build read it"
