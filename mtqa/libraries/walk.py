"""This module lists the files in a library's folder."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from mtqa.schemas.audio_formats import SUFFIXES
from mtqa.schemas.tracks import GENERATED_MARK


def audio_files(root: Path, depth: int | None, suffixes: tuple[str, ...] = SUFFIXES) -> Iterator[Path]:
    """Yield the audio files in a folder, down to `depth` levels of subfolders, or to any depth if that is None."""
    return (file for file in walk(root, depth, lambda _: None) if file.suffix.lower() in suffixes)


def walk(root: Path, depth: int | None, on_error: Callable[[OSError], None]) -> Iterator[Path]:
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
