"""This module reads CSV as people and spreadsheets save it, and writes CSV whose cells cannot run as formulas."""

import csv
import io
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from mtqa.errors import InputError
from mtqa.schemas.audio_formats import SUFFIXES
from mtqa.text_files import first_lines

MOST_CHARACTERS = 10**6  # in one row
TOO_LONG = f"the row has over {MOST_CHARACTERS:,} characters, which is the limit"
STRAY_QUOTE = "a quote in this row takes in the lines below it, or is not closed; fix the quotes"
CSV_SUFFIXES = (".csv", ".tsv", ".txt")
DELIMITERS = ",;\t|"
HEADER_WITHIN = 20  # rows: a spreadsheet often has a title above its table
# A cell that begins like this can be a formula, and is guarded with an apostrophe. A cell that begins with one
# is guarded too, so that removing the guard is never a guess.
_NEEDS_GUARD = re.compile(r"\s*[=+\-@＝＋－＠']|[\t\r\n]")  # noqa: RUF001 (East Asian Excel takes the wide forms)


Row = tuple[str, dict[str, Any] | str]  # a row's place, such as "line 3", and its values or what is wrong with it
Cells = tuple[str, list[str]]


def letters(heading: str) -> str:
    """Return a heading's letters and digits in lower case, so that "Track ID" and "track_id" compare equal."""
    return re.sub(r"[\W_]", "", heading[:100].lower())


@dataclass(frozen=True)
class Columns:
    """This class lists the columns that are read from a table. Headings match despite case, spaces and punctuation.

    A table must have at least one of the `keys`, such as a path or an id, and all of the `required` columns.
    """

    names: tuple[str, ...]
    keys: tuple[str, ...]
    required: tuple[str, ...] = ()
    dispensable: tuple[
        str, ...
    ] = ()  # if one of these is repeated, its first column is read and the table is not refused
    lists: tuple[str, ...] = ()  # those of the `keys` whose value in one row is a list
    has_column_flag: bool = False  # whether the user can name another heading with --column

    @cached_property
    def name_of(self) -> Callable[[str], str | None]:
        """This function maps a heading such as "Track ID" to a column's name, "track_id", or to None if unknown."""
        by_letters = {name.replace("_", ""): name for name in self.names}
        return lru_cache(maxsize=1024)(lambda heading: by_letters.get(letters(heading)))

    def fit(self, cells: Sequence[str]) -> tuple[int, int]:
        """Score how much a row looks like the header: first by its known column names, then by its filled cells.

        The filled cells break the tie with a title above the table that happens to be one of the names.
        """
        names = {self.name_of(cell) for cell in cells} - {None}
        return (0, 0) if names.isdisjoint(self.keys) else (len(names), sum(bool(cell.strip()) for cell in cells))

    def find_header(self, rows: Sequence[Cells]) -> int | None:
        """Return the index of the header among the first rows, or None if no row names one of the `keys` columns."""
        fits = [self.fit(cells) for _, cells in rows[:HEADER_WITHIN]]
        return fits.index(max(fits)) if fits and max(fits)[0] else None

    def header(
        self, file: Path | str, headings: Sequence[str], below: Sequence[Sequence[Any]] = ()
    ) -> list[str | None]:
        """Return the column name that each heading stands for, or None for an unknown heading.

        Raise InputError if a column is repeated or missing. `below` has a few rows, for the advice in that error.
        """
        header = [self.name_of(heading) for heading in headings]
        header = [None if n in self.dispensable and n in header[:at] else n for at, n in enumerate(header)]
        if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
            raise InputError(f"{file}: more than one column is named {', '.join(sorted(repeated))}. Keep one.")
        missing = [name for name in self.required if name not in header]
        if missing := [self.keys[0]] if set(header).isdisjoint(self.keys) else missing:
            advice = f". {path_advice(headings, below)}" * self.has_column_flag
            raise InputError(
                f"{file}: no column is named {', '.join(missing)}. It begins: {', '.join(headings)[:200]!r}{advice}"
            )
        return header


def path_advice(headings: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Return a sentence on the flag that names the column of paths, with the heading of a column that holds any."""
    if any(heading.strip().lower().endswith(SUFFIXES) for heading in headings):
        return "Add a first row of headings, such as path and genre."
    cells = (cell for row in rows for cell in zip(headings, row, strict=False))
    heading = next((heading for heading, cell in cells if str(cell).strip().lower().endswith(SUFFIXES)), "HEADING")
    return f"Name the column of files or ids with --column {shlex.quote(f'path={heading.strip()[:100]}')}."


def top_rows(file: Path) -> tuple[str, list[list[str]]]:
    """Return a table's likeliest delimiter, and its first non-blank rows, to tell what kind of table it is.

    Each cell is reduced to lower-case letters and digits. Only the start of the file is read.
    """
    top = first_lines(file)[:HEADER_WITHIN] if file.suffix.lower() in CSV_SUFFIXES else []
    delimiter = _best_delimiter(top, _count_headings)
    return delimiter, [row for line in top if any(row := [letters(cell) for cell in line.split(delimiter)])]


def _best_delimiter(top: Sequence[str], score: Callable[[list[str]], Any]) -> str:
    """Return the delimiter that splits one of a table's `top` lines into the best header, as `score` rates it."""
    return max(DELIMITERS, key=lambda sign: max((score(line.split(sign)) for line in top), default=0))


def _count_headings(cells: list[str]) -> int:
    """Count the cells that could be headings of an unknown table, since they are short and hold no digit."""
    return sum(name.isalpha() and len(name) < 20 for name in map(letters, cells))


def lines(text: str) -> Iterator[str]:
    """Yield a text's lines without copying the whole text, which with captions can be hundreds of megabytes."""
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def csv_rows(file: Path | str, text: str, columns: Columns) -> Iterator[Row]:
    """Find the delimiter and the header of a CSV or TSV text, and return the rows below the header."""
    top = [line[:MOST_CHARACTERS] for line in islice(filter(str.strip, lines(text)), HEADER_WITHIN)]
    has_header = any(columns.fit(line.split(sign))[0] for line in top for sign in DELIMITERS)
    delimiter = _best_delimiter(top, columns.fit if has_header else len)
    rows = csv_cells(file, text, delimiter, is_quoted=True)
    is_quoted = True
    if delimiter == "\t":
        try:
            rows = iter(list(rows))
        except InputError:  # in plain TSV, a quote is a character like any other
            rows, is_quoted = csv_cells(file, text, delimiter, is_quoted=False), False
    found = under_header(file, (row for row in rows if any(cell.strip() for cell in row[1])), columns, is_ragged=False)
    stray = re.compile(rf"\n.*\.(wav|flac|mp3|ogg|opus|m4a){re.escape(delimiter)}" if is_quoted else r'\A"[^"]*\Z')
    return (
        (place, STRAY_QUOTE if isinstance(row, dict) and any(map(stray.search, row.values())) else row)
        for place, row in found
    )


def under_header(file: Path | str, rows: Iterator[Cells], columns: Columns, is_ragged: bool = True) -> Iterator[Row]:
    """Find the header among rows of cells, and yield each row below it with its values by column name.

    Unless `is_ragged` allows rows of different lengths, a row that is longer than the others is reported as faulty even
    if its extra cell is empty, because a stray delimiter has shifted its cells.
    """
    top = list(islice(rows, HEADER_WITHIN))
    start = columns.find_header(top) or 0
    headings = top[start][1] if top else []
    header = columns.header(file, headings, [cells for _, cells in top[start + 1 :]])
    width = max(len(header), min((len(cells) for _, cells in top[start + 1 :]), default=0))
    for place, cells in chain(top[start + 1 :], rows):
        if cells != headings and len(cells) == len(headings) and set(cells) == set(headings):
            raise InputError(f"{file}, {place}: a second header, in another order. Name the two tables separately.")
        is_shifted = not is_ragged and len(cells) > width and cells[len(header) - 1].strip()
        if is_shifted or any(cell.strip() for cell in cells[len(header) :]):
            advice = "put quotes around text with a separator in it"
            yield place, f"{len(cells)} cells under {len(header)} columns; {advice}"
        elif cells != headings:  # the header is repeated where two files were joined
            yield place, {name: cell for name, cell in zip_longest(header, cells, fillvalue="") if name}


def require_valid(file: Path, rows: Iterable[Row]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each row with its location, such as "line 3", and raise InputError at the first unreadable one."""
    for place, row in rows:
        if isinstance(row, str):
            raise InputError(f"{file}, {place}: {row}.")
        yield place, row


def csv_cells(file: Path | str, text: str, delimiter: str, is_quoted: bool) -> Iterator[Cells]:
    """Yield each row of a CSV text as its location, such as "line 3", and its cells.

    Raise InputError if the quoting is broken.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MOST_CHARACTERS))
    # The reader is strict, because an unclosed quote would otherwise swallow the rows below it into one cell.
    quoting: Any = csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
    source = _lines_within_limit(file, text)
    reader = csv.reader(source, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield f"line {line}", cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{file}, line {line}: not valid CSV ({error}). Look for a stray or unclosed quote."
        ) from error


def _lines_within_limit(file: Path | str, text: str) -> Iterator[str]:
    for number, line in enumerate(lines(text), start=1):
        if len(line) > MOST_CHARACTERS:
            raise InputError(f"{file}, line {number}: {TOO_LONG}.")
        yield line


def csv_bytes(columns: Sequence[str], rows: Iterable[Mapping[str, str | float]]) -> bytes:
    """Return rows whose cells are given by column as a CSV file, as `csv_table` does. A missing cell is empty."""
    return csv_table(columns, ([row.get(name, "") for name in columns] for row in rows))


def csv_table(headings: Sequence[str], rows: Iterable[Sequence[str | float]]) -> bytes:
    """Return a table as a CSV file that spreadsheets open correctly and safely.

    It has a BOM, without which Excel misreads UTF-8. Every cell is quoted, since some programs also split at
    semicolons.
    """
    out = io.StringIO()
    table = csv.writer(out, quoting=csv.QUOTE_ALL)
    table.writerows(
        [guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in chain([headings], rows)
    )
    return out.getvalue().encode("utf-8-sig", errors="replace")


def guarded(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would otherwise run as a formula."""
    return f"'{cell}" if _NEEDS_GUARD.match(cell) else cell


def unguarded(cell: str) -> str:
    """Remove the apostrophe that `guarded` put before a cell to stop it from running as a formula."""
    return cell[1:] if cell.startswith("'") and _NEEDS_GUARD.match(cell, 1) else cell
