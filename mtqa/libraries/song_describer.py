"""This module reads Song Describer, in which people wrote several captions for each of some MTG-Jamendo tracks.

Its audio consists of two-minute excerpts.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from mtqa.formats import spreadsheets
from mtqa.libraries import folder, manifest, mtg_jamendo
from mtqa.libraries.finder import Finder
from mtqa.libraries.mtg_jamendo import track_number
from mtqa.libraries.source import Context
from mtqa.schemas.tracks import Entry, Skipped

NAME = "Song Describer"
CREDIT: str | None = "The Song Describer Dataset (Manco et al., 2023). Its captions were written by its contributors"
REQUIRED = ("caption_id", "track_id", "caption", "path")
COLUMNS = spreadsheets.Columns((*REQUIRED, "is_valid_subset", "artist_id"), keys=("path",), required=REQUIRED)


def recognises(library: str) -> bool:
    return _find_table(Path(library)) is not None


def read(library: str, context: Context) -> Iterator[Entry | Skipped]:
    root, table = Path(library), _find_table(Path(library))
    assert table
    tracks: dict[str, list[tuple[str, dict[str, str]]]] = defaultdict(list)
    for place, row in spreadsheets.csv_rows(table, context.read_text(table), COLUMNS):
        if isinstance(row, str) or not row.get("path", "").strip():
            yield Skipped(subject=f"{table}, {place}", message=row if isinstance(row, str) else "the row has no path")
        else:
            cells = {name: cell.strip() for name, cell in row.items()}
            tracks[cells["path"]].append((f"{table}, {place}", cells))
    credits = mtg_jamendo.read_credits([table.parent, *context.audio_dirs], "audio_metadata.tsv", context)
    tagged = mtg_jamendo.rows(tags, context) if (tags := mtg_jamendo.find_table(table.parent)) else ()
    facts = {track_number(row["path"]): row for _, row in tagged if not isinstance(row, str)}
    finder, files = Finder(table, table.parent, context), set()
    for path, [(where, first), *_] in tracks.items():
        if file := finder.find(where, path.removesuffix(".mp3") + ".2min.mp3", path):
            files.add(file.name)
            known = facts.get(track_number(path), {}) | credits.get(track_number(path), {})
            ids = {"source_id": first.get("track_id"), "artist_id": first.get("artist_id"), "library": NAME}
            own = {"path": file, "caption": _join_captions(tracks[path]), "inferred": ("genre", "caption")}
            yield Entry.model_validate(known | ids | own)
    yield from finder.report()
    if root.is_dir():
        yield from folder.read_rest(root, context, lambda file: file.name in files)


def _find_table(root: Path) -> Path | None:
    file = root / "song_describer.csv" if root.is_dir() else root
    return file if manifest.has_only_columns(file, {"captionid", "trackid", "path"}, {"caption"}) else None


def _join_captions(rows: list[tuple[str, dict[str, str]]]) -> str | None:
    """Join a track's captions in the order of their ids, leaving out those that the dataset's own review rejected."""
    valid = [row for _, row in rows if row.get("caption") and row.get("is_valid_subset", "").lower() != "false"]
    valid.sort(key=lambda row: (row.get("caption_id", "").zfill(20), row["caption"]))
    return "\n".join(dict.fromkeys(row["caption"] for row in valid)) or None
