"""This package reads music libraries, such as folders, manifests and public datasets.

Each kind of library has a module that yields its tracks, and reports the files and rows that it had to skip.
"""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from mtqa.errors import InputError
from mtqa.formats import tables
from mtqa.libraries import (
    fma,
    folder,
    hub,
    jamendo_qa,
    manifest,
    mtg_jamendo,
    musiccaps,
    own_loader,
    playlist,
    song_describer,
)
from mtqa.libraries.source import Context, Kind
from mtqa.own_code import OwnCode
from mtqa.schemas.base import without_controls
from mtqa.schemas.options import LIBRARIES_READER
from mtqa.schemas.paths import absolute
from mtqa.schemas.tracks import NO_SUCH_FILE, Entry, Skipped, Tags

# The first kind that recognises a library reads it. Song Describer comes before MTG-Jamendo, because its folder also
# holds one of MTG-Jamendo's TSV files.
KINDS: tuple[Kind, ...] = (
    own_loader,
    jamendo_qa,
    song_describer,
    mtg_jamendo,
    fma,
    musiccaps,
    folder,
    playlist,
    manifest,
)
CREDITS = {kind.NAME: kind.CREDIT for kind in KINDS if kind.CREDIT}


def absolute_name(library: Path | str) -> str:
    """Return a library's path, hub address or `module:function` in a form that works from any working directory."""
    name = str(library)
    if name.startswith("hf:/"):  # Path turns "hf://" into "hf:/"
        return hub.PREFIX + name.removeprefix("hf:").strip("/")
    return OwnCode(name).absolute_name() if own_loader.recognises(name) else str(absolute(name))


def kind_of(library: str) -> Kind:
    """Return the module that reads a library. Raise InputError if the library is missing, or of no known kind."""
    if not (library.startswith(hub.PREFIX) or own_loader.recognises(library) or os.path.exists(library)):  # noqa: PTH110
        raise InputError(f"{library}: no such folder or file. If the library has moved, name its new place.")
    for kind in KINDS:
        if kind.recognises(library):
            return kind
    raise InputError(
        f"{library}: a library must be a folder of audio, an M3U playlist or a manifest ({', '.join(tables.SUFFIXES)})."
    )


def read_libraries(
    libraries: Iterable[Path | str], outputs: Iterable[Path], context: Context | None = None
) -> tuple[list[Entry], list[Skipped]]:
    """Return the audio files that the libraries list, and the files and rows that were skipped, with the reasons.

    Files in `outputs`, the folders that the build will replace, are skipped. A library without any usable file raises
    InputError.
    """
    names, outputs = list(map(str, libraries)), list(outputs)
    context = replace(context or Context(), libraries=frozenset(names))
    for place in context.audio_dirs:
        if not place.is_dir():
            raise InputError(f"{place}: no such folder. Give --audio-dir the folder that holds the audio.")
    entries: list[Entry] = []
    skipped: list[Skipped] = []
    for library, kind in [(name, kind_of(name)) for name in names]:  # finds a typo before any download
        if any(Path(library).is_relative_to(output) for output in outputs):
            raise InputError(f"{library} is this workspace's own output. Name the music that it was built from.")
        if kind.CREDIT:
            context.say(f"{library} is read as {kind.NAME}.")
        found = [_check_entry(item, outputs) for item in kind.read(library, context)]
        usable = [item for item in found if isinstance(item, Entry)]
        context.listings.append({entry.path for entry in usable})
        unusable = [item for item in found if isinstance(item, Skipped)]
        if not usable:
            empty = f"It reads {folder.FORMATS}" if Path(library).is_dir() else "It lists none"
            first = f"{unusable[0].subject}: {unusable[0].message}".removeprefix(f"{library}: ") if unusable else empty
            raise InputError(f"{library}: mtqa finds no audio files here. {first}.")
        entries += usable
        skipped += unusable
    context.columns.require_used()
    return list(dict.fromkeys(entries)), list(dict.fromkeys(skipped))


def _check_entry(item: Entry | Skipped, outputs: list[Path]) -> Entry | Skipped:
    """Return a library's listed file if it can be used, or else the reason to skip it."""
    if isinstance(item, Skipped):
        return item
    name = str(item.path).encode(errors="replace").decode()
    if name != str(item.path):
        return Skipped(subject=name, message="the file's name is not UTF-8; rename it")
    if not item.path.is_file():
        return Skipped(subject=name, message=f"unreadable: {NO_SUCH_FILE}")
    real = os.path.realpath(name) + os.sep
    if any(real.startswith(f"{output}{os.sep}") for output in outputs):
        return Skipped(subject=name, message="this workspace's own output is never read as input")
    return _without_controls(item)


def _without_controls(entry: Entry) -> Entry:
    """Remove escape sequences from the values that are shown and published. A caption is left as it is."""
    texts = ((field, getattr(entry, field)) for field in (*Tags.model_fields, "url"))
    changed = {field: clean or None for field, text in texts if text and (clean := without_controls(text)) != text}
    if not changed:
        return entry
    return entry.model_copy(update=changed).inferred_by(LIBRARIES_READER, *changed.keys() & {"genre", "licence"})
