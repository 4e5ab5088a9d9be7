"""This module checks that the audio to be exported is still the audio that the questions are about."""

from collections.abc import Iterable

from mtqa.audio.decode import IDENTIFIER, identify
from mtqa.engine.keys import file_key
from mtqa.errors import AudioError, InputError
from mtqa.schemas.tracks import Identity, Track
from mtqa.store import cache
from mtqa.store.database import Connection


def require_unchanged(connection: Connection, tracks: Iterable[Track], result: str = "nothing was exported") -> None:
    """Raise InputError if a track's audio is missing or has changed. Only modified files are read again."""
    known = cache.result_bodies(connection, IDENTIFIER)
    for track in tracks:
        if fault := audio_problem(track, known):
            raise InputError(
                f"{track.path}: {fault} since the build read it, so {result}. Run mtqa build again, "
                "naming the library's new place if it has moved; unchanged tracks cost no call."
            )


def audio_problem(track: Track, known: dict[str, tuple[str | None, str | None]] | None = None) -> str | None:
    """Return a message if a track's file is missing, unreadable or holds other audio now, and otherwise None.

    `known` has cached results of `identify`, which save hashing an unmodified file again.
    """
    try:
        body, _ = (known or {}).get(file_key(IDENTIFIER, track.path), (None, None))
        identity = Identity.model_validate_json(body) if body else identify(track.path)
    except (OSError, AudioError):
        return "it has gone, or cannot be read"
    return None if identity.audio_hash.startswith(track.track_id) else "its audio has changed"
