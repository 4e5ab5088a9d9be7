"""This module reads the Free Music Archive's dataset (FMA).

Its `tracks.csv` has three header rows, and its audio files have paths such as `000/000002.mp3`.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path

from mtqa.errors import InputError
from mtqa.formats import spreadsheets
from mtqa.formats.cells import field_list
from mtqa.libraries import folder
from mtqa.libraries.finder import Finder
from mtqa.libraries.labels import LabelReader
from mtqa.libraries.source import Context
from mtqa.schemas.tracks import Entry, Skipped

NAME = "FMA"
CREDIT: str | None = "FMA (Defferrard et al., 2017), from the Free Music Archive. Its metadata is under CC BY 4.0"
METADATA = "fma_metadata"
_CURLY_QUOTED = re.compile(r"\A[\u2018\u2019\u201c\u201d](.*)[\u2018\u2019\u201c\u201d]\Z")


def recognises(library: str) -> bool:
    return _find_table(Path(library)) is not None


def read(library: str, context: Context) -> Iterator[Entry | Skipped]:
    root, table = Path(library), _find_table(Path(library))
    assert table
    holds_audio = root.is_dir() and root.name != METADATA
    home = root if holds_audio else table.parents[table.parent.name == METADATA]
    genres = _read_mapping(table.with_name("genres.csv"), "genre_id", "title", context)
    urls = _read_mapping(table.with_name("raw_tracks.csv"), "track_id", "track_url", context)
    delimiter, top = spreadsheets.top_rows(table)
    cells = spreadsheets.csv_cells(table, context.read_text(table), delimiter, is_quoted=True)
    rows = (row for row in cells if any(map(spreadsheets.letters, row[1])))
    end = _header_end(top)
    header = [list(map(spreadsheets.letters, row)) for _, row in islice(rows, end)][-3:]
    if _header_end(header) != 3:
        raise InputError(f"{table}: FMA's three header rows cannot be read.")
    names = [index or f"{group}.{field}" for group, field, index in zip_longest(*header, fillvalue="")]
    finder, files = Finder(table, home, context), set()
    for place, values in rows:
        row = {name: value.strip() for name, value in zip(names, values, strict=False)}
        if not (track := row.get("trackid", "").removesuffix(".0")).isdecimal() or len(values) > len(names):
            yield Skipped(subject=f"{table}, {place}", message="the row has no track id, or more cells than columns")
            continue
        name = track.zfill(6)
        if file := finder.find(f"{table}, {place}", f"{name[:3]}/{name}.mp3"):
            files.add(file.name)
            own_genres = [genres[genre] for genre in _parse_list(row.get("track.genres")) if genre in genres]
            facts = {
                "genre": row.get("track.genretop") or ", ".join(own_genres),
                "artist": row.get("artist.name"),
                "title": row.get("track.title"),
                "licence": row.get("track.license"),
                "url": urls.get(track),
                "labels": LabelReader().read(place, {"language": row.get("track.languagecode")}),
                "tags": (*(f"genre---{genre}" for genre in own_genres), *_parse_list(row.get("track.tags"))),
            }
            known = {field: value for field, value in facts.items() if value}
            fixed = {"source_id": name, "licence_source": table.name, "library": NAME, "inferred": ("genre",)}
            yield Entry.model_validate(known | fixed | {"path": file})
    yield from finder.report()
    if holds_audio:
        yield from folder.read_rest(root, context, lambda file: file.name in files)


def _find_table(root: Path) -> Path | None:
    """Return the path of FMA's `tracks.csv`, or None.

    For a subset's folder, such as `fma_small`, the table is in the sibling folder `fma_metadata`.
    """
    places = [root, root / METADATA, *[root.parent / METADATA] * root.name.startswith("fma_")]
    for file in [place / "tracks.csv" for place in places] if root.is_dir() else [root]:
        if _header_end(spreadsheets.top_rows(file)[1]):
            return file
    return None


def _header_end(top: list[list[str]]) -> int:
    """Return the number of rows up to the end of FMA's header, or 0 if these rows hold no such header.

    The header is a row of column groups, such as `track`, a row of fields, such as `title`, and a row with `track_id`.
    """
    for n in range(2, len(top)):
        # The last row may also name columns that a user has added.
        named = {name for name, group in zip(top[n], top[n - 2], strict=False) if group == "track"}
        if "trackid" in top[n] and named == {""}:
            return n + 1
    return 0


def _read_mapping(file: Path, key: str, value: str, context: Context) -> dict[str, str]:
    """Return a dict from one column of a CSV file to another, which is empty if the file does not exist."""
    if not file.is_file():
        return {}
    rows = spreadsheets.csv_rows(file, context.read_text(file), spreadsheets.Columns((key, value), (key,)))
    return {row[key]: row.get(value, "") for _, row in rows if not isinstance(row, str) and key in row}


def _parse_list(literal: str | None) -> list[str]:
    """Return the items of a cell that holds a Python list, such as "[21, 38]", or an empty list for any other cell."""
    with suppress(ValueError, MemoryError):
        items = field_list({"cell": literal}, "cell") if literal and literal[0] + literal[-1] == "[]" else []
        return [_CURLY_QUOTED.sub(r"\1", item) for item in items]
    return []
