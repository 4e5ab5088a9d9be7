"""A CSV or JSON Lines file with one track a row: `path`, and maybe `genre`, `artist`, `title`, `licence`, `caption`."""

import codecs
import csv
import json
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from mtqa.errors import InputError
from mtqa.schemas.tracks import Entry, Skipped

CSV_SUFFIXES = (".csv", ".tsv")
SUFFIXES = (*CSV_SUFFIXES, ".jsonl", ".ndjson")
FIELDS = {name: name for name in Entry.model_fields} | {"license": "licence"}
DELIMITERS = ",;\t|"
HEADER_WITHIN = 20  # rows: a spreadsheet often has a title above its table

Row = tuple[int, dict[str, Any] | str]  # its line, and its fields or what is wrong with it


def read(file: Path) -> Iterator[Entry | Skipped]:
    """Paths are relative to the manifest."""
    text = _text(file)
    for line, row in _csv_rows(file, text) if file.suffix.lower() in CSV_SUFFIXES else _json_rows(text):
        try:
            if isinstance(row, str):
                raise ValueError(row)
            yield _entry(row, file.parent)
        except ValueError as error:
            yield Skipped(subject=f"{file}, line {line}", message=str(error))


def _text(file: Path) -> str:
    try:
        data = file.read_bytes()
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror}.") from error
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{file}, line {line}: not UTF-8. Save the file as UTF-8.") from error
    del data
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{file}, line {line}: holds a NUL character. Remove it, or save the file as UTF-8.")
    if not text or text.isspace():
        raise InputError(f"{file}: the file is empty.")
    if "\r\r" in text:
        text = re.sub(r"\r+\n", "\n", text)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _lines(text: str) -> Iterator[str]:
    """Without a copy of the whole text, which with captions can be hundreds of megabytes."""
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def _field(name: str) -> str | None:
    return FIELDS.get(name.strip().lower())


def _csv_rows(file: Path, text: str) -> Iterator[Row]:
    delimiter = _delimiter(file, text)
    try:
        rows = iter(list(_cells(file, text, delimiter, is_quoted=True)))
    except InputError:
        if delimiter != "\t":
            raise
        rows = _cells(file, text, delimiter, is_quoted=False)  # in plain TSV, a quote is a character like any other
    header = next([_field(name) for name in cells] for _, cells in rows if "path" in map(_field, cells))
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise InputError(f"{file}: more than one column is named {', '.join(sorted(twice))}. Keep one.")
    for line, cells in rows:
        if any(cell.strip() for cell in cells[len(header) :]):
            yield line, f"{len(cells)} cells under {len(header)} columns; put quotes around text with a separator in it"
        elif any(cell.strip() for cell in cells):
            yield line, {name: cell for name, cell in zip(header, cells, strict=False) if name}


def _delimiter(file: Path, text: str) -> str:
    """The one under which a line near the top has a `path` column."""
    for line in islice(_lines(text), HEADER_WITHIN):
        for delimiter in DELIMITERS:
            if "path" in (_field(cell.strip().strip('"')) for cell in line.split(delimiter)):
                return delimiter
    raise InputError(f"{file}: no column is named path. The first line is: {text.partition(chr(10))[0][:200]!r}")


def _cells(file: Path, text: str, delimiter: str, is_quoted: bool) -> Iterator[tuple[int, Sequence[str]]]:
    # Strict, because an unclosed quote would otherwise swallow the rows below it into one caption.
    quoting: Any = csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
    reader = csv.reader(_lines(text), delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{file}, line {line}: not valid CSV ({error}). Look for a stray or unclosed quote."
        ) from error


def _json_rows(text: str) -> Iterator[Row]:
    for line, source in enumerate(_lines(text), start=1):
        if not source.strip():
            continue
        try:
            row = json.loads(source, parse_constant=lambda _: None)  # pandas writes NaN for an empty cell
        except (ValueError, RecursionError) as error:
            yield line, f"not valid JSON ({getattr(error, 'msg', error)}); JSON Lines has one whole object on each line"
            continue
        if isinstance(row, dict):
            yield line, {field: value for name, value in row.items() if (field := _field(name))}
        else:
            yield line, "not a JSON object; JSON Lines has one object on each line"


def _entry(row: dict[str, Any], folder: Path) -> Entry:
    fields = {}
    for name, value in row.items():
        if name in ("genre", "artist") and isinstance(value, list) and all(isinstance(item, str) for item in value):
            value = ", ".join(value)
        if isinstance(value, dict | list | bool):
            raise ValueError(f"{name} must be text")
        if text := "" if value is None else str(value).strip():
            mended = text.encode(errors="replace").decode()
            fields[name] = text if mended == text else mended  # not a second copy of each caption
    if "path" not in fields:
        raise ValueError("the row has no path")
    return Entry.model_validate(fields | {"path": _located(fields["path"], folder)})


def _located(name: str, folder: Path) -> Path:
    # macOS composes accents its own way, and Windows has its own separator.
    for spelling in chain([name], (unicodedata.normalize(form, name.replace("\\", "/")) for form in ("NFC", "NFD"))):
        path = folder / os.path.expanduser(spelling)  # noqa: PTH111 (pathlib's raises on an unknown ~name)
        if os.path.isfile(path):  # noqa: PTH113 (pathlib's raises on a name that is too long)
            return Path(os.path.realpath(path.parent), path.name)
    raise ValueError(f"no such file: {folder / name}")
