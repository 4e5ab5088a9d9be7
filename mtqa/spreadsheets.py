"""CSV as people and their spreadsheets save it, and CSV that a spreadsheet will not run."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from mtqa.errors import InputError

DELIMITERS = ",;\t|"
HEADER_WITHIN = 20  # rows: a spreadsheet often has a title above its table
# What can start a formula. The guard itself is among them, so that taking it off again is never a guess.
_NEEDS_GUARD = re.compile(r"\s*[=+\-@＝＋－＠']|[\t\r\n]")  # noqa: RUF001 (East Asian Excel takes the wide forms)

Row = tuple[int, dict[str, Any] | str]  # its line, and its fields or what is wrong with it
FieldOf = Callable[[str], str | None]  # from a column's heading to the field that it holds, if any


def read_bytes(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror}.") from error


def decoded(file: Path | str, data: bytes, otherwise: str | None = None) -> str:
    """UTF-8, UTF-16 with a BOM, or else the encoding `otherwise`; with one kind of line end."""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        if not otherwise:
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(f"{file}, line {line}: not UTF-8. Save the file as UTF-8.") from error
        text = data.decode(otherwise, errors="replace")
    del data
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{file}, line {line}: holds a NUL character. Remove it, or save the file as UTF-8.")
    if not text or text.isspace():
        raise InputError(f"{file}: the file is empty.")
    if "\r\r" in text:
        text = re.sub(r"\r+\n", "\n", text)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def lines(text: str) -> Iterator[str]:
    """Without a copy of the whole text, which with captions can be hundreds of megabytes."""
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def csv_rows(file: Path | str, text: str, field_of: FieldOf, key: str, required: Iterable[str] = ()) -> Iterator[Row]:
    """The rows under the first that has a column for the field `key`."""
    delimiter = _delimiter(file, text, field_of, key)
    try:
        rows = iter(list(_cells(file, text, delimiter, is_quoted=True)))
    except InputError:
        if delimiter != "\t":
            raise
        rows = _cells(file, text, delimiter, is_quoted=False)  # in plain TSV, a quote is a character like any other
    header = next(([field_of(name) for name in cells] for _, cells in rows if key in map(field_of, cells)), [])
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise InputError(f"{file}: more than one column is named {', '.join(sorted(twice))}. Keep one.")
    if missing := [name for name in (key, *required) if name not in header]:
        raise InputError(f"{file}: no column is named {', '.join(missing)}.")
    for line, cells in rows:
        if any(cell.strip() for cell in cells[len(header) :]):
            yield line, f"{len(cells)} cells under {len(header)} columns; put quotes around text with a separator in it"
        elif any(cell.strip() for cell in cells):
            yield line, {name: cell for name, cell in zip(header, cells, strict=False) if name}


def csv_bytes(columns: Sequence[str], rows: Iterable[dict[str, str | int]]) -> bytes:
    """With a BOM, without which Excel misreads UTF-8. All is quoted, since some programs also split at semicolons."""
    out = io.StringIO()
    table = csv.DictWriter(out, columns, quoting=csv.QUOTE_ALL)
    table.writeheader()
    table.writerows({name: guarded(str(cell)) for name, cell in row.items()} for row in rows)
    return out.getvalue().encode("utf-8-sig", errors="replace")


def guarded(cell: str) -> str:
    return f"'{cell}" if _NEEDS_GUARD.match(cell) else cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NEEDS_GUARD.match(cell, 1) else cell


def _delimiter(file: Path | str, text: str, field_of: FieldOf, key: str) -> str:
    """The one under which a line near the top has the key's column."""
    for line in islice(lines(text), HEADER_WITHIN):
        for delimiter in DELIMITERS:
            if key in (field_of(cell.strip().strip('"')) for cell in line.split(delimiter)):
                return delimiter
    raise InputError(f"{file}: no column is named {key}. The first line is: {text.partition(chr(10))[0][:200]!r}")


def _cells(file: Path | str, text: str, delimiter: str, is_quoted: bool) -> Iterator[tuple[int, Sequence[str]]]:
    # Strict, because an unclosed quote would otherwise swallow the rows below it into one cell.
    quoting: Any = csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
    reader = csv.reader(lines(text), delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{file}, line {line}: not valid CSV ({error}). Look for a stray or unclosed quote."
        ) from error
