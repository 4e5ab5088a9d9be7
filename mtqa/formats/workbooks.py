"""This module reads the table in an xlsx workbook, in time and memory that follow its filled cells."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from mtqa.errors import InputError
from mtqa.formats.spreadsheets import HEADER_WITHIN, Cells, Columns, Row, under_header
from mtqa.text_files import MOST_BYTES

Filled = tuple[str, dict[int, str]]  # a row's place, and the text of its filled cells by column


def rows(file: Path, columns: Columns) -> Iterator[Row]:
    """Return the rows of the one visible sheet that holds a table with these columns."""
    import openpyxl

    try:
        with zipfile.ZipFile(file) as archive:
            if sum(part.file_size for part in archive.infolist()) > MOST_BYTES:
                raise InputError(f"{file}: unpacked, it is over {MOST_BYTES // 10**6:,} MB, which is the limit.")
        with (
            warnings.catch_warnings(action="ignore"),  # it warns of styles and extensions that are not read
            closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
        ):
            sheets = {sheet.title: _filled_rows(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
            tops = {title: list(islice(filled, HEADER_WITHIN)) for title, filled in sheets.items()}
            titles = [title for title, top in tops.items() if _find_header(top, columns) is not None] or list(tops)[:1]
            if len(titles) != 1:
                found = ", ".join(map(repr, titles)) or "none"
                raise InputError(f"{file}: it must have one sheet of tracks, and has {found}.")
            cells = _known_cells(file, tops[titles[0]], sheets[titles[0]], columns)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets any of its parsers' errors through
        raise InputError(f"{file}: not an xlsx workbook, or damaged ({type(error).__name__}).") from error
    return under_header(file, iter(cells), columns)


def _find_header(top: list[Filled], columns: Columns) -> int | None:
    return columns.find_header([(place, list(cells.values())) for place, cells in top])


def _known_cells(file: Path, top: list[Filled], rest: Iterator[Filled], columns: Columns) -> list[Cells]:
    """Return the header and the rows below it, with only the cells in the known columns."""
    top = top[_find_header(top, columns) or 0 :]
    headings = top[0][1] if top else {}
    below = [[cells.get(column, "") for column in headings] for _, cells in top[1:]]
    known = [at for at, name in zip(headings, columns.header(file, [*headings.values()], below), strict=True) if name]
    return [(place, [cells.get(column, "") for column in known]) for place, cells in chain(top, rest)]


def _filled_rows(sheet: Any) -> Iterator[Filled]:
    """Yield the rows that have any text.

    openpyxl's own iterators would make up every empty cell and row up to the farthest one, so this uses their parser.
    """
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import WorkSheetParser

    book = sheet.parent
    with sheet._get_source() as source:
        formats = book._date_formats, book._timedelta_formats
        for number, row in WorkSheetParser(source, sheet._shared_strings, True, book.epoch, *formats).parse():
            texts = {cell["column"]: text for cell in row if (text := _displayed_text(ReadOnlyCell(sheet, **cell)))}
            if texts:
                yield f"row {number}", texts


def _displayed_text(cell: Any) -> str:
    """Return a cell's text as the spreadsheet shows it, since an id may be a number formatted with leading zeros."""
    value = cell.value
    if isinstance(value, int | float) and not isinstance(value, bool) and value % 1 == 0:
        return str(int(value)).zfill(len(cell.number_format) if re.fullmatch("0+", cell.number_format or "") else 0)
    return "" if value is None or cell.data_type == "e" else str(value).replace("_x000D_", "")
