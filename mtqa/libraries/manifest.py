"""A CSV or JSON Lines file with one track a row: `path`, and maybe `genre`, `artist`, `title`, `licence`, `caption`."""

import json
import os
import unicodedata
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from mtqa.schemas.tracks import Entry, Skipped
from mtqa.spreadsheets import Row, csv_rows, decoded, lines, read_bytes

CSV_SUFFIXES = (".csv", ".tsv")
SUFFIXES = (*CSV_SUFFIXES, ".jsonl", ".ndjson")
FIELDS = {name: name for name in Entry.model_fields} | {"license": "licence"}


def read(file: Path) -> Iterator[Entry | Skipped]:
    """Paths are relative to the manifest."""
    text = decoded(file, read_bytes(file))
    for line, row in csv_rows(file, text, _field, "path") if file.suffix.lower() in CSV_SUFFIXES else _json_rows(text):
        try:
            if isinstance(row, str):
                raise ValueError(row)
            yield _entry(row, file.parent)
        except ValueError as error:
            yield Skipped(subject=f"{file}, line {line}", message=str(error))


def _field(name: str) -> str | None:
    return FIELDS.get(name.strip().lower())


def _json_rows(text: str) -> Iterator[Row]:
    for line, source in enumerate(lines(text), start=1):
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
