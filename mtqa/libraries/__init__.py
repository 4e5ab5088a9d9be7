"""Sources of tracks. Each gives entries, and names what it had to skip."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from mtqa.errors import InputError
from mtqa.libraries import folder, manifest
from mtqa.schemas.tracks import Entry, Skipped


def read_libraries(libraries: Iterable[Path], outputs: Iterable[Path]) -> tuple[list[Entry], list[Skipped]]:
    """All that the libraries list, except what lies in `outputs`, the folders that the build will replace."""
    outputs = list(outputs)
    entries: list[Entry] = []
    skipped: list[Skipped] = []
    for library in libraries:
        if any(library.is_relative_to(output) for output in outputs):
            raise InputError(f"{library} is this workspace's own output. Name the music that it was built from.")
        found = [_admitted(item, outputs) for item in _read(library)]
        usable = [item for item in found if isinstance(item, Entry)]
        unusable = [item for item in found if isinstance(item, Skipped)]
        if not usable:
            empty = f"It reads {folder.FORMATS}" if library.is_dir() else "The manifest has no rows"
            first = f"{unusable[0].subject}: {unusable[0].message}" if unusable else empty
            raise InputError(f"{library}: mtqa finds no audio files here. {first}.")
        entries += usable
        skipped += unusable
    return list(dict.fromkeys(entries)), list(dict.fromkeys(skipped))


def _read(library: Path) -> Iterator[Entry | Skipped]:
    suffix = library.suffix.lower()
    if library.is_dir():
        return folder.read(library)
    if not library.exists():
        raise InputError(f"{library}: no such folder or file. If the library has moved, name its new place.")
    if suffix in manifest.SUFFIXES:
        return manifest.read(library)
    if suffix in folder.SUFFIXES:
        return iter([Entry(path=library)])
    raise InputError(f"{library}: a library is a folder of audio, or a manifest ({', '.join(manifest.SUFFIXES)}).")


def _admitted(item: Entry | Skipped, outputs: list[Path]) -> Entry | Skipped:
    if isinstance(item, Skipped):
        return item
    name = str(item.path).encode(errors="replace").decode()
    if name != str(item.path):
        return Skipped(subject=name, message="the file's name is not UTF-8; rename it")
    if not item.path.is_file():
        return Skipped(subject=name, message="unreadable: no such file")
    real = os.path.realpath(name) + os.sep
    if any(real.startswith(f"{output}{os.sep}") for output in outputs):
        return Skipped(subject=name, message="this workspace's own output is never read as input")
    return item
