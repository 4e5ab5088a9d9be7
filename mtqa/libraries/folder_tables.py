"""This module reads the tables of metadata in a folder of audio, such as the `metadata.csv` of an audiofolder.

Only a table named `metadata` is read unasked. Any other could be a selection or an old version, so the user is only
told of it.
"""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from mtqa.errors import InputError
from mtqa.formats import spreadsheets, tables
from mtqa.libraries import manifest
from mtqa.libraries.source import Context
from mtqa.schemas.options import LIBRARIES_READER
from mtqa.schemas.tracks import GENERATED_MARK, Entry, Skipped
from mtqa.text_files import first_lines

METADATA = "metadata"
QUESTIONS = "track_qa"  # A profile can ask for the table of this name.
MAX_DEPTH_MENTIONED = 1  # levels of subfolders. Deeper tables are mostly annotations of single songs.
MAX_TABLES_SHOWN = 3


def with_tables(
    root: Path, entries: list[Entry], others: list[Path], context: Context
) -> tuple[list[Entry], list[Skipped]]:
    """Return a folder's audio files with what its metadata tables say of them, and the rows that were skipped.

    `others` are the folder's other files.
    """
    if (root / GENERATED_MARK).exists():
        return entries, []
    found = [file for file in others if file.suffix.lower() in tables.SUFFIXES and str(file) not in context.libraries]
    metadata = [file for file in found if file.stem.lower() == METADATA and file.suffix.lower() != ".txt"]
    # A manifest gives each file under the real path of its folder.
    real = cache(Path.resolve)
    paths = {(real(entry.path.parent), entry.path.name): entry.path for entry in entries} if metadata else {}
    rows: dict[Path, list[Entry]] = defaultdict(list)
    skipped: list[Skipped] = []
    for table in metadata:
        listed, faults = _read(table, entries, context)
        described = set()
        for own in listed:
            if path := paths.get((own.path.parent, own.path.name)):
                described.add(path)
                rows[path].append(_as_folders_own(own, path))
            else:
                advice = f"{table.name} lists it, but it is not among the folder's audio; name that table as a library"
                faults.append(Skipped(subject=str(own.path), message=advice))
        if described:
            context.say(f"{table} is read, and describes {len(described):,} of the {len(entries):,} files.")
            skipped += faults
        else:
            context.say(
                f"Warning: {table} is not read: {faults[0].message.rstrip('.') if faults else 'it lists no file'}."
            )
    _mention(root, [file for file in found if file not in metadata], entries, context)
    return [own for entry in entries for own in rows.get(entry.path, [entry])], skipped


def _as_folders_own(entry: Entry, path: Path) -> Entry:
    """Return a row of a metadata table as an entry of the folder, in which an older release found only the file."""
    entry = entry.model_copy(update={"path": path, "inferred": (), "is_from_folder_table": True})
    return entry.inferred_by(LIBRARIES_READER, "genre", "caption", *["licence"] * bool(entry.licence))


def _read(table: Path, entries: list[Entry], context: Context) -> tuple[list[Entry], list[Skipped]]:
    """Read a table as a manifest.

    A damaged one that names the folder's audio stops the build, which would otherwise pay without its values.
    """
    try:
        items = list(manifest.read(str(table), context))
    except InputError as error:
        cells = set(re.split(r'\s*[,;|\t"/\\]\s*', "\t".join(first_lines(table))))
        if _has_paths(table, context) and any(entry.path.name in cells for entry in entries):
            advice = f"It is read because it is named {METADATA}. To build without it, rename it."
            raise InputError(f"{error} {advice}") from error
        return [], [Skipped(subject=str(table), message=str(error).removeprefix(str(table)).lstrip(":, "))]
    return [own for own in items if isinstance(own, Entry)], [own for own in items if isinstance(own, Skipped)]


def _has_paths(table: Path, context: Context) -> bool:
    """Return whether a table's first lines name a column of paths or ids."""
    columns = manifest.columns_for(context)
    if table.suffix.lower() in tables.JSON_SUFFIXES:
        return columns.fit(" ".join(first_lines(table)).split('"'))[0] > 0
    return any(columns.fit(row)[0] for row in spreadsheets.top_rows(table)[1])


def _mention(root: Path, found: list[Path], entries: list[Entry], context: Context) -> None:
    """Tell the user of the tables that look like manifests, and are not read."""
    near = [file for file in found if len(file.parts) - len(root.parts) <= MAX_DEPTH_MENTIONED + 1]
    stems = {entry.path.stem for entry in entries} if near else set()
    unread = [
        file
        for file in near
        if file.stem.lower() != QUESTIONS
        and stems.isdisjoint((file.stem, Path(file.stem).stem))  # It does not describe just one file.
        and (file.suffix.lower() in (".xlsx", ".parquet") or _has_paths(file, context))
    ]
    if unread:
        names = ", ".join(str(file.relative_to(root)) for file in unread[:MAX_TABLES_SHOWN])
        more = f" and {len(unread) - MAX_TABLES_SHOWN:,} more" * (len(unread) > MAX_TABLES_SHOWN)
        context.say(
            f"{root}: tables that are not read, because they are not named {METADATA}.csv: {names}{more}. "
            "To use one, name it as a library too."
        )
