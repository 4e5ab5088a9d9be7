"""This module reads rows from a table in any format: CSV, TSV, JSON, JSON Lines, Parquet or xlsx."""

import glob
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb

from mtqa.connections import connect
from mtqa.errors import InputError
from mtqa.formats import spreadsheets, workbooks
from mtqa.formats.spreadsheets import CSV_SUFFIXES, MOST_CHARACTERS, Columns, Row
from mtqa.text_files import Say, read_text

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (*CSV_SUFFIXES, *JSON_SUFFIXES, ".parquet", ".xlsx")
MAX_ROWS = 2_000_000  # a compressed file can hold far more than its size suggests


class _RepeatedKeyError(ValueError):
    pass


def _strict_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object, and raise an error if a key has two different values.

    By default `json` keeps the last value, which would silently lose a row or a caption.
    """
    found = dict(pairs)
    if len(found) < len(pairs):
        for key, value in pairs:
            if value != found[key]:
                raise _RepeatedKeyError(f"one object has the key {key[:100]!r} twice, with different values; keep one")
    return found


# Numbers are kept as the text in the file. NaN, which pandas writes for an empty cell, becomes None.
_decode = json.JSONDecoder(
    object_pairs_hook=_strict_object, parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
).decode


def rows(file: Path, columns: Columns, say: Say | None = None, encoding: str | None = None) -> Iterator[Row]:
    """Yield each row's location, such as "line 3", with its values for the known `columns`, or an error message.

    `say` and `encoding` are for text that is not Unicode, as in `text_files.decoded`.
    """
    suffix = file.suffix.lower()
    if suffix == ".parquet":
        found = _parquet_rows(file, columns)
    elif suffix == ".xlsx":
        found = workbooks.rows(file, columns)
    elif suffix in JSON_SUFFIXES:
        found = _json_rows(file, read_text(file, say, encoding), columns)
    else:
        found = spreadsheets.csv_rows(file, read_text(file, say, encoding), columns)
    yield from limited(file, found)


def limited(file: Path, found: Iterable[Row]) -> Iterator[Row]:
    """Yield a file's rows, and raise InputError if there are too many."""
    for number, row in enumerate(found):
        if number >= MAX_ROWS:
            raise InputError(f"{file}: it has more than {MAX_ROWS:,} rows, which is the limit. Split it.")
        yield row


def record(value: Any, columns: Columns) -> dict[str, Any] | str:
    """Return one row's values for the known `columns`, keyed by their standard names, or an error message."""
    if not isinstance(value, dict):
        return "not a JSON object, as each row must be"
    known = [(name, cell) for heading, cell in value.items() if (name := columns.name_of(str(heading)))]
    if columns.has_column_flag and value and set(dict(known)).isdisjoint(columns.keys):
        return f"the row has no path. {spreadsheets.path_advice(list(map(str, value)), [list(value.values())])[:-1]}"
    return dict(known) if len(dict(known)) == len(known) else "two of its fields differ only in spelling; keep one"


def _json_rows(file: Path, text: str, columns: Columns) -> Iterator[Row]:
    """Return the rows of a JSON document or of JSON Lines. A file with either suffix may hold either form."""
    try:
        document = _decode(text)
    except (ValueError, RecursionError) as error:
        first = next(line for line in spreadsheets.lines(text) if line.strip()).strip()
        if file.suffix.lower() != ".json" or (first.startswith("{") and first.endswith("}")):
            return _json_lines_rows(text, columns)
        if isinstance(error, _RepeatedKeyError):
            raise InputError(f"{file}: {error}.") from error
        where = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"{file}{where}: not valid JSON ({getattr(error, 'msg', 'nested too deeply')}).") from error
    records = _find_records(file, document, columns)
    return ((f"item {number}", record(value, columns)) for number, value in enumerate(records, start=1))


def _find_records(file: Path, document: Any, columns: Columns) -> Iterable[Any]:
    """Return the rows of a JSON document, whichever layout it has.

    It may be a list of rows, such a list under a key, a single row, an object of columns, or rows keyed by id.
    """
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        raise InputError(f"{file}: the JSON is neither a list nor an object.")
    lists = [
        name for name, value in document.items() if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    keys = [value for name, value in document.items() if columns.name_of(name) in columns.keys]
    known = {own: value for name, value in document.items() if (own := columns.name_of(name))}
    telling = keys if known.keys().isdisjoint(columns.lists) else known.values()
    is_single = any(isinstance(value, str) for value in telling)
    if lists and (file.suffix.lower() == ".json" or not is_single):
        if len(wrapped := [name for name in lists if name in ("data", "tracks")] or lists) > 1:
            raise InputError(f"{file}: the rows could be those under {wrapped[0]!r} or under {wrapped[1]!r}. Keep one.")
        return list(document[wrapped[0]])
    if is_single or (document and not any(isinstance(value, dict | list) for value in document.values())):
        return [document]
    if keys:  # column by column, as pandas writes by default
        if len({len(column) for column in document.values() if isinstance(column, list)}) > 1:
            raise InputError(f"{file}: its columns differ in length, so their rows cannot be matched.")
        cells = {name: dict(enumerate(v)) if isinstance(v, list) else v for name, v in document.items()}
        cells = {name: column for name, column in cells.items() if isinstance(column, dict)}
        labels = dict.fromkeys(chain.from_iterable(cells.values()))
        return ({name: column.get(label) for name, column in cells.items()} for label in labels)
    return ({"id": name} | value if isinstance(value, dict) else value for name, value in document.items())


def _json_lines_rows(text: str, columns: Columns) -> Iterator[Row]:
    for number, line in enumerate(spreadsheets.lines(text), start=1):
        if len(line) > MOST_CHARACTERS:
            yield f"line {number}", spreadsheets.TOO_LONG
        elif line.strip():
            try:
                yield f"line {number}", record(_decode(line), columns)
            except _RepeatedKeyError as error:
                yield f"line {number}", str(error)
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", "nested too deeply")
                yield f"line {number}", f"not valid JSON ({cause}); JSON Lines has one whole object on each line"


class Parquet:
    """This class reads one Parquet file through DuckDB."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, file: Path) -> None:
        self._connection, self._pattern = connection, glob.escape(str(file))
        self.headings = [column[0] for column in self._select("*", "LIMIT 0").description]

    def rows(self, headings: list[str], batch_size: int) -> Iterator[dict[str, Any]]:
        """Yield each row's values in these columns, holding only `batch_size` rows in memory."""
        result = self._select(", ".join('"{}"'.format(heading.replace('"', '""')) for heading in headings))
        while batch := result.fetchmany(batch_size):
            yield from (dict(zip(headings, values, strict=True)) for values in batch)

    def _select(self, columns: str, clause: str = "") -> duckdb.DuckDBPyConnection:
        sql = f"SELECT {columns} FROM read_parquet(?, hive_partitioning = false) {clause}"
        return self._connection.execute(sql, [self._pattern])


@contextmanager
def parquet(file: Path) -> Iterator[Parquet]:
    """Open a Parquet file. Any failure to read it within the block becomes an InputError."""
    try:
        with connect() as connection:
            yield Parquet(connection, file)
    except (duckdb.Error, UnicodeError) as error:
        cause = str(error).splitlines()[0][:200]
        raise InputError(f"{file}: not a Parquet file, or damaged or cut off ({cause}).") from error


def _parquet_rows(file: Path, columns: Columns) -> Iterator[Row]:
    with parquet(file) as table:
        header = columns.header(file, table.headings)
        known = [heading for heading, name in zip(table.headings, header, strict=True) if name]
        for number, row in enumerate(table.rows(known, batch_size=1000), start=1):
            yield f"row {number}", record(row, columns)
