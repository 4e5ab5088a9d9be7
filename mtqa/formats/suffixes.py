"""This module lists the file name suffixes of the audio formats that mtqa reads."""

SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a")


def without_suffix(name: str) -> str:
    """Return a name without its audio suffix. Any other ending stays, since a track's name may hold a full stop."""
    return name.rpartition(".")[0] if name.lower().endswith(SUFFIXES) else name
