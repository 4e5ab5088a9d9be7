"""This module reads a manifest, which is a table with one track in each row.

A row has a path or an id, and may have a genre, artist, title, licence, URL and caption, and labels of its music.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from mtqa.formats import tables
from mtqa.formats.cells import as_seconds
from mtqa.formats.spreadsheets import Columns, Row, top_rows
from mtqa.formats.suffixes import plain_id, plain_path
from mtqa.libraries.finder import Finder
from mtqa.libraries.headings import BY_FIELD, END, HEADINGS, RARE_IDS, RARE_PATHS, START
from mtqa.libraries.jamendo_names import with_genres
from mtqa.libraries.labels import LABEL_HEADINGS, LabelReader
from mtqa.libraries.source import Context
from mtqa.schemas.audio_formats import SUFFIXES
from mtqa.schemas.licences import family, normalised
from mtqa.schemas.options import LIBRARIES_READER
from mtqa.schemas.tracks import Entry, Skipped

NAME = "a manifest"
CREDIT: str | None = None
MAX_CELL_CHARACTERS = 100_000  # about 50 times the length of a Music Flamingo caption
EMPTY_CELLS = ("NA", "N/A", "#N/A", "nan", "NULL")  # as R, Excel, pandas and databases write them
_FIELDS = {heading: field for field, headings in HEADINGS.items() for heading in headings.split()}
_RANKS = {heading: rank for rank, heading in enumerate(_FIELDS)}
_KEYS = (*HEADINGS["path"].split(), *HEADINGS["source_id"].split())
_OPTIONAL = (*RARE_PATHS, *RARE_IDS, START, END, *LABEL_HEADINGS)
COLUMNS = Columns((*_FIELDS, *_OPTIONAL), (*_KEYS, *RARE_PATHS, *RARE_IDS), dispensable=_OPTIONAL, has_column_flag=True)

Fields = dict[str, Any]


def recognises(library: str) -> bool:
    return library.lower().endswith(tables.SUFFIXES)


def read(library: str, context: Context) -> Iterator[Entry | Skipped]:
    file = Path(library)
    return entries(
        library, file.name, tables.rows(file, columns_for(context), context.say, context.encoding), file.parent, context
    )


def columns_for(context: Context) -> Columns:
    """Return a manifest's columns, with those that --column names."""
    return context.columns.added_to(COLUMNS)


def entries(
    table: str,
    name: str,
    rows: Iterable[Row],
    home: Path,
    context: Context,
    other_names: Callable[[Fields], Iterable[str]] = lambda _: (),
) -> Iterator[Entry | Skipped]:
    """Yield the tracks that a manifest's rows describe, and the rows that must be skipped.

    `table` names the manifest in messages, and `name` names it in the exported dataset, as the source of the licences.
    Relative paths start at `home`. `other_names` gives further names that a row's file may have.
    """
    listed: list[tuple[str, dict[str, Any]]] = []
    used: dict[str, str] = {}
    label_reader = LabelReader()
    for place, row in rows:
        try:
            if isinstance(row, str):
                raise ValueError(row)
            if fields := _read_row(row := context.columns.renamed(row), used):
                fields |= {"labels": labels} if (labels := label_reader.read(place, row)) else {}
                listed.append((f"{table}, {place}", fields | ({"licence_source": name} if "licence" in fields else {})))
        except ValueError as error:
            yield Skipped(subject=f"{table}, {place}", message=str(error))
    if renamed := [f"{heading} as {field}" for heading, field in used.items() if heading not in (field, "id")]:
        context.say(f"{table}: reading {', '.join(renamed)}")
    for warning in label_reader.warnings(table):
        context.say(warning)
    ids = [fields["source_id"] for _, fields in listed if "source_id" in fields]
    if all(plain_id(own) != own for own in ids):  # pandas has written the whole column as floats
        for _, fields in listed:
            fields |= {"source_id": plain_id(fields["source_id"])} if "source_id" in fields else {}
    finder = Finder(table, home, context, [fields["path"] for _, fields in listed])
    found = []
    listed.reverse()
    while listed:  # popping frees each row, since there may be very many
        where, fields = listed.pop()
        spellings = fields["path"], *fields.pop("other_paths", ()), *other_names(fields)
        is_rare = fields.pop("has_rare_heading", False) or plain_path(fields["path"]) != fields["path"]
        if file := finder.find(where, *spellings):
            entry = Entry.model_validate(fields | {"path": file})
            found.append(entry.inferred_by(LIBRARIES_READER, "path") if is_rare else entry)
    yield from with_genres(found, context)
    yield from finder.report()


def _read_row(row: dict[str, Any], used: dict[str, str]) -> Fields:
    """Return a manifest row's values under standard names, such as `path` and `genre`, or {} for a blank row.

    The headings that supplied the values are added to `used`. Raise ValueError if the row cannot be used.
    """
    fields, has_path_column = _read_fields(row, used), not row.keys().isdisjoint(BY_FIELD["path"])
    for field, headings in (("source_id", RARE_IDS), ("path", RARE_PATHS)):
        heading = next((heading for heading in headings if isinstance(row.get(heading), str)), None)
        if heading and field not in fields and (text := cell_text(field, row[heading])):
            fields |= {field: text, "has_rare_heading": field == "path" or "path" not in fields}
            fields |= {"other_paths": [fields["source_id"]]} if field == "path" and "source_id" in fields else {}
            used[heading] = field
    if fields and "path" not in fields:
        if has_path_column or "source_id" not in fields:
            raise ValueError("the row has no path")
        fields["path"] = fields["source_id"]
    if fields and START in row and END in row and (span := _read_span(row[START], row[END])):
        fields["span"] = span
    return fields


def _read_span(*cells: Any) -> tuple[float, float | None] | None:
    """Return a clip's start and end in seconds, or None for the whole file. An end of 0, -1 or none is the file's."""
    first, last = ("" if (text := cell_text("a time", cell)) in EMPTY_CELLS else text for cell in cells)
    is_open = last in ("", "-1", "-1.0") or as_seconds(last) == 0
    start, end = as_seconds(first or "0"), None if is_open else as_seconds(last)
    if start is None or not (is_open or (end and start < end)):
        raise ValueError(f"a clip needs a start and a later end in seconds, and not {first[:20]!r} and {last[:20]!r}")
    return (start, end) if start or end else None


def _read_fields(row: dict[str, Any], used: dict[str, str]) -> Fields:
    """Return the values that a row has under the usual headings."""
    fields: Fields = {}
    seen = set()
    for heading in sorted(row.keys() & _RANKS.keys(), key=_RANKS.__getitem__):
        field = _FIELDS[heading]
        if field in seen and field != "licence":
            if field == "path" and not _paths_agree(fields.get(field), row[heading], "path" in row):
                raise ValueError(f"{heading} names another file than the row's other path; keep one of the two columns")
            continue
        seen.add(field)
        is_exact_heading = heading in (field, "license") and field != "instruments"
        try:
            text = cell_text(field, row[heading])
        except ValueError:
            if is_exact_heading or field in ("path", "caption"):
                raise
            continue  # the column has a likely heading, but holds something else
        if text and field == "licence" and field in fields:
            fields[field] = _merge_licences(fields[field], text)
        elif text and field not in fields:
            fields[field], used[heading] = text, field
            if field in ("genre", "caption") and not is_exact_heading:
                fields["inferred"] = (*fields.get("inferred", ()), field)
    if names := fields.pop("instruments", None):
        fields["tags"] = [f"instrument---{own}" for name in re.split("[,;]", names) if (own := name.strip().casefold())]
    return fields


def _merge_licences(licence: str, another: str) -> str:
    """Merge a row's two licence cells, such as a name and a URL.

    If they disagree, both texts are kept, and the track's licence then counts as unknown.
    """
    one, two = normalised(licence), normalised(another)
    if one and two and family(one) != family(two):
        return f"{licence}; {another}"
    return another if two and (not one or one == family(one)) else licence


def _paths_agree(path: str | None, other: Any, has_path_column: bool) -> bool:
    """Return False if a row has two path columns that name different audio files.

    A bare file name agrees with its full path, and a cell that names no audio file agrees with anything. If a column is
    named `path`, it is trusted and the other is not checked.
    """
    if has_path_column or not path or not isinstance(other, str) or not other.lower().endswith(SUFFIXES):
        return True
    return Path(path.replace("\\", "/")).stem.casefold() == Path(other.replace("\\", "/")).stem.casefold()


def cell_text(field: str, value: Any) -> str:
    """Return a cell of any table format as text. Raise ValueError if it holds something else, or is too long."""
    is_list_of_text = isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
    if field in ("genre", "artist", "instruments") and is_list_of_text:
        value = ", ".join(value)
    if field == "caption" and isinstance(value, str) and value.strip() in EMPTY_CELLS:
        value = None
    if field == "path" and isinstance(value, dict):  # an audio column of `datasets`
        value = value.get("path")
    if isinstance(value, float):
        value = None if math.isnan(value) else int(value) if value.is_integer() else value
    if isinstance(value, dict | list | tuple | bool | bytes):
        raise ValueError(f"{field} must be text")
    text = "" if value is None else str(value).strip()
    if len(text) > MAX_CELL_CHARACTERS:
        raise ValueError(f"{field} has {len(text):,} characters, and the limit is {MAX_CELL_CHARACTERS:,}")
    repaired = text.encode(errors="replace").decode()
    return text if repaired == text else repaired  # avoids holding a second copy of each caption


def has_only_columns(file: Path, needed: set[str], allowed: set[str]) -> bool:
    """Return whether a table is a public dataset's own, and not a manifest that a user has made from it.

    It must have the dataset's `needed` columns, and no other column that a manifest may have, except the `allowed`
    ones.
    """
    header = next((set(row) for row in top_rows(file)[1] if needed <= set(row)), None)
    return header is not None and not any(COLUMNS.name_of(name) in _FIELDS for name in header - needed - allowed)
