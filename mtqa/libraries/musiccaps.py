"""This module reads MusicCaps, in which musicians described a clip of ten seconds from each of some YouTube videos.

The dataset has no audio. Users download the clips or the whole videos, under names that hold the video's id.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from mtqa.formats import spreadsheets, tables
from mtqa.formats.cells import field_list
from mtqa.formats.spreadsheets import Row
from mtqa.libraries import folder, manifest
from mtqa.libraries.headings import BY_FIELD
from mtqa.libraries.source import Context
from mtqa.schemas.options import LIBRARIES_READER
from mtqa.schemas.tracks import Entry, Skipped

NAME = "MusicCaps"
CREDIT: str | None = "MusicCaps (Agostinelli et al., 2023; Google). Its captions are by musicians, under CC BY-SA 4.0"
NEEDED = {"ytid", "starts", "ends", "aspectlist", "caption"}
# These are the names under which the usual download scripts save a clip.
FILE_NAMES = (
    "Y{id}",
    "{id}_{start:g}",
    "{id}_{start:g}_{end:g}",
    "[{id}]-[{start:g}-{end:g}]",
    "Y{id}_{start:.3f}_{end:.3f}",
)
LOST_ID = "a spreadsheet took this row's id for a formula, because it began with -; use the table as it was published"


def recognises(library: str) -> bool:
    return _find_table(Path(library)) is not None


def read(library: str, context: Context) -> Iterator[Entry | Skipped]:
    root, table = Path(library), _find_table(Path(library))
    assert table
    context = replace(context, audio_dirs=(*context.audio_dirs, root)) if root.is_dir() else context
    columns = manifest.columns_for(context)
    rows = tables.rows(table, replace(columns, names=(*columns.names, "aspect_list")), context.say, context.encoding)
    aspects: dict[str | None, tuple[str, ...]] = {}
    files = set()
    for item in manifest.entries(str(table), table.name, _cleaned(rows, aspects), table.parent, context, _file_names):
        if isinstance(item, Entry):
            files.add(item.path)
            url = item.url or f"https://www.youtube.com/watch?v={item.source_id}"
            known = {"library": NAME, "url": url, "tags": (*item.tags, *aspects.get(item.source_id, ()))}
            item = item.model_copy(update=known)
            if root.is_dir():  # An older release found the files of a folder, but not their captions.
                item = item.model_copy(update={"inferred": ()}).inferred_by(LIBRARIES_READER, "genre", "caption")
        yield item
    if root.is_dir():
        yield from folder.read_rest(root, context, lambda file: file.parent.resolve() / file.name in files)


def _find_table(root: Path) -> Path | None:
    for file in sorted(root.glob("[!.]*.csv")) if root.is_dir() else [root]:
        if any(set(row) >= NEEDED for row in spreadsheets.top_rows(file)[1]):
            return file
    return None


def _cleaned(rows: Iterator[Row], aspects: dict[str | None, tuple[str, ...]]) -> Iterator[Row]:
    """Yield the rows with their ids as published, and put each clip's aspects, such as "low quality", in `aspects`."""
    for place, row in rows:
        if isinstance(row, dict):
            # A spreadsheet puts one of these signs before an id that begins with -.
            video = row.pop("ytid", "").strip().lstrip("='")
            row["id"] = video
            with suppress(ValueError):
                aspects[video] = tuple(field_list(row, "aspect_list", ","))
            if video.startswith("#") and row.keys().isdisjoint(BY_FIELD["path"]):
                row = LOST_ID
        yield place, row


def _file_names(fields: dict[str, Any]) -> list[str]:
    start, end = fields.get("span", (0, 0))
    return [name.format(id=fields.get("source_id"), start=start, end=end or 0) for name in FILE_NAMES]
