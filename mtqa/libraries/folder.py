"""This module reads a library that is a folder of audio files, at any depth, or a single audio file."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from mtqa.schemas.audio_formats import SUFFIXES
from mtqa.libraries.source import Context
from mtqa.schemas.tracks import GENERATED_MARK, Entry, Skipped

NAME = "audio files"
CREDIT: str | None = None
FORMATS = "WAV, FLAC, MP3, Ogg, Opus and M4A"
# The user is told when a file in one of these formats is skipped, but not when a cover or a playlist is.
OTHER_AUDIO = (".aac", ".aif", ".aiff", ".ape", ".mka", ".wma", ".wv")


def recognises(library: str) -> bool:
    return Path(library).is_dir() or library.lower().endswith(SUFFIXES)


def read(library: str, context: Context) -> Iterator[Entry | Skipped]:
    errors: list[OSError] = []
    for file in _walk(Path(library), None, errors.append) if Path(library).is_dir() else [Path(library)]:
        if file.suffix.lower() in SUFFIXES:
            yield Entry(path=file)
        elif file.suffix.lower() in OTHER_AUDIO:
            yield Skipped(subject=str(file), message=f"not a format that mtqa reads ({FORMATS})")
    for error in errors:
        yield Skipped(subject=str(error.filename), message=f"the folder cannot be read: {error.strerror}")


def read_rest(root: Path, context: Context, is_listed: Callable[[Path], bool]) -> Iterator[Entry | Skipped]:
    """Yield the audio files in a public dataset's folder that the dataset's table of tracks does not list.

    A folder that is given as a library always yields all its audio. The table only adds metadata for some of the files.
    """
    return (item for item in read(str(root), context) if not (isinstance(item, Entry) and is_listed(item.path)))


def audio_files(root: Path, depth: int | None) -> Iterator[Path]:
    """Yield the audio files in a folder, down to `depth` levels of subfolders, or to any depth if that is None."""
    return (file for file in _walk(root, depth, lambda _: None) if file.suffix.lower() in SUFFIXES)


def _walk(root: Path, depth: int | None, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Yield a folder's files, except hidden ones, such as macOS's `._song.mp3`, and those that mtqa wrote."""
    seen = set()
    for name, folders, files in os.walk(root, onerror=on_error, followlinks=True):
        folder = Path(name)
        real = folder.resolve()
        if real in seen or (GENERATED_MARK in files and folder != root):
            folders.clear()
            continue
        seen.add(real)
        is_deepest = depth is not None and len(folder.parts) - len(root.parts) >= depth
        folders[:] = [] if is_deepest else sorted(name for name in folders if not name.startswith("."))
        yield from (folder / name for name in sorted(files) if not name.startswith("."))
