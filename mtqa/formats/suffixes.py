"""This module takes the suffix of an audio format off a track's name."""

from mtqa.schemas.audio_formats import SUFFIXES


def without_suffix(name: str) -> str:
    """Return a name without its audio suffix. Any other ending stays, since a track's name may hold a full stop."""
    return name.rpartition(".")[0] if name.lower().endswith(SUFFIXES) else name
