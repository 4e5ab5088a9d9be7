"""A folder of audio files, at any depth."""

import os
from collections.abc import Iterator
from pathlib import Path

from mtqa.schemas.tracks import GENERATED_MARK, Entry, Skipped

SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a")
FORMATS = "WAV, FLAC, MP3, Ogg, Opus and M4A"
OTHER_AUDIO = (".aac", ".aif", ".aiff", ".ape", ".mka", ".wma", ".wv")  # worth a word, unlike a cover or a playlist


def read(root: Path) -> Iterator[Entry | Skipped]:
    """Passes over hidden names, such as macOS's `._song.mp3`, and over folders that mtqa wrote."""
    errors: list[OSError] = []
    seen = set()
    for name, folders, files in os.walk(root, onerror=errors.append, followlinks=True):
        folder = Path(name)
        real = folder.resolve()
        if real in seen or (GENERATED_MARK in files and folder != root):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for file in (folder / name for name in sorted(files) if not name.startswith(".")):
            if file.suffix.lower() in SUFFIXES:
                yield Entry(path=file)
            elif file.suffix.lower() in OTHER_AUDIO:
                yield Skipped(subject=str(file), message=f"not a format that mtqa reads ({FORMATS})")
    for error in errors:
        yield Skipped(subject=str(error.filename), message=f"the folder cannot be read: {error.strerror}")
