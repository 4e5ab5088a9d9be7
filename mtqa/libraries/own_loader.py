"""This module reads a library through a user's own function, which is named as `module:function`.

The function takes no arguments, and yields paths, or a manifest's rows as dicts.
"""

import os
from collections.abc import Iterable, Iterator, Mapping

from mtqa.errors import InputError
from mtqa.formats import tables
from mtqa.formats.spreadsheets import Row
from mtqa.libraries import manifest
from mtqa.libraries.source import Context
from mtqa.own_code import OwnCode, is_code
from mtqa.schemas.tracks import Entry, Skipped

NAME = "your own loader"
CREDIT: str | None = None


def recognises(library: str) -> bool:
    return is_code(library)


def read(library: str, context: Context) -> Iterator[Entry | Skipped]:
    code = OwnCode(library)
    try:
        with code.loaded() as function:
            rows = list(_rows(function(), context))
    except (Exception, SystemExit) as error:
        raise InputError(f"{library}: the loader failed{code.fault(error)}") from error
    return manifest.entries(library, f"{code.module}:{code.name}", rows, code.folder, context)


def _rows(items: Iterable[object], context: Context) -> Iterator[Row]:
    columns = manifest.columns_for(context)
    for number, item in enumerate(items, start=1):
        row = {"path": item} if isinstance(item, str | os.PathLike) else item
        found = tables.record(dict(row), columns) if isinstance(row, Mapping) else "neither a dict nor a path"
        yield f"item {number}", found
