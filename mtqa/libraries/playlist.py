"""This module reads an M3U playlist, which lists one file on each line.

Its titles are not read, because a player makes them from the files' own tags.
"""

from collections.abc import Iterator
from pathlib import Path

from mtqa.formats.spreadsheets import MOST_CHARACTERS, TOO_LONG, Row, lines
from mtqa.formats.tables import limited
from mtqa.libraries import manifest
from mtqa.libraries.source import Context
from mtqa.schemas.tracks import Entry, Skipped

NAME = "a playlist"
CREDIT: str | None = None
SUFFIXES = (".m3u", ".m3u8")


def recognises(library: str) -> bool:
    return library.lower().endswith(SUFFIXES)


def read(library: str, context: Context) -> Iterator[Entry | Skipped]:
    file = Path(library)
    return manifest.entries(library, file.name, limited(file, _rows(context.read_text(file))), file.parent, context)


def _rows(text: str) -> Iterator[Row]:
    for number, line in enumerate(map(str.strip, lines(text)), start=1):
        if len(line) > MOST_CHARACTERS:
            yield f"line {number}", TOO_LONG
        elif line.lower().endswith(SUFFIXES) and not line.startswith("#"):
            yield f"line {number}", "it names another playlist; name that one as a library too"
        elif line and not line.startswith("#"):
            yield f"line {number}", {"path": line}
