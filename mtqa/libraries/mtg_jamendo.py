"""This module reads MTG-Jamendo: a TSV of tracks and tags, and the files of names and licences beside it."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, dropwhile
from pathlib import Path
from typing import Any

from mtqa.formats import spreadsheets
from mtqa.libraries import folder, manifest
from mtqa.libraries.finder import Finder
from mtqa.libraries.source import Context
from mtqa.schemas.options import LIBRARIES_READER
from mtqa.schemas.tracks import Entry, Skipped
from mtqa.text_files import first_lines

NAME = "MTG-Jamendo"
CREDIT: str | None = (
    "MTG-Jamendo (Bogdanov et al., 2019; Music Technology Group, Universitat Pompeu Fabra). Its tags are by the "
    "tracks' uploaders, and its metadata is under CC BY-NC-SA 4.0"
)
COLUMNS = spreadsheets.Columns(("track_id", "artist_id", "path", "tags"), keys=("path",), required=("tags",))
PREFERRED = ("autotagging.tsv", "raw_30s_cleantags_50artists.tsv", "raw_30s_cleantags.tsv", "raw_30s.tsv", "raw.tsv")
HEADER = ("track_id", "artist_id", "album_id", "path", "duration", "tags")
_ROW = re.compile(r"track_\d+([\t,;|])artist_\d+\1album_\d+\1[^\t,;]*\d[\\/]\d+\.mp3\1")
LICENCES = "audio_licenses.txt"
LEVELS_UP = 3  # from data/splits/split-0/ to the repository's root

Facts = dict[str, Any]


def recognises(library: str) -> bool:
    return find_table(Path(library)) is not None


def read(library: str, context: Context) -> Iterator[Entry | Skipped]:
    """Yield MTG-Jamendo's tracks: all the audio if the library is a folder, or only those listed if it is a TSV."""
    root, table = Path(library), find_table(Path(library))
    assert table
    places = [root, root / "data"] if root.is_dir() else list(table.parents[: LEVELS_UP + 1])
    home = root if root.is_dir() else next((place for place in places if (place / LICENCES).is_file()), table.parent)
    credits = read_credits([*places, *context.audio_dirs], "raw.meta.tsv", context)
    finder, numbers = Finder(table, home, context), set()
    for where, row in rows(table, context):
        if isinstance(row, str):
            yield Skipped(subject=where, message=row)
        elif file := finder.find(where, row["path"], row["path"].removesuffix(".mp3") + ".low.mp3"):
            numbers.add(number := track_number(row["path"]))
            yield Entry.model_validate(row | credits.get(number, {}) | {"path": file, "library": NAME})
    yield from finder.report()
    if root.is_dir():
        yield from folder.read_rest(root, context, lambda file: track_number(file.name) in numbers)


def find_table(root: Path) -> Path | None:
    """Return MTG-Jamendo's TSV in a folder, or the given file if it is one, or else None."""
    found = [*(root / "data").glob("*.tsv"), *root.glob("*.tsv")] if root.is_dir() else [root]
    found.sort(key=lambda file: (PREFERRED.index(file.name) if file.name in PREFERRED else len(PREFERRED), file))
    needed = {"artistid", "albumid", "path", "tags"}
    with_header = (file for file in found if manifest.has_only_columns(file, needed, {"trackid"}))
    return next(chain(with_header, filter(_headerless_delimiter, found)), None)


def _headerless_delimiter(file: Path) -> str | None:
    """Return the delimiter of a table of tags that has no header, as Song Describer's has none, or else None."""
    top = first_lines(file) if file.suffix.lower() in spreadsheets.CSV_SUFFIXES else []
    for line in top[: spreadsheets.HEADER_WITHIN]:
        if found := _ROW.match(re.sub('[" ]', "", line)):
            return found[1]
        if "path" in line.lower():
            break
    return None


def rows(table: Path, context: Context) -> Iterator[tuple[str, Facts | str]]:
    """Yield each TSV row's location, such as "raw.tsv, line 3", with its path, ids and tags, or an error message.

    A track's tags take as many columns as they need.
    """
    bare = _headerless_delimiter(table)
    cells = spreadsheets.csv_cells(table, context.read_text(table), bare or spreadsheets.top_rows(table)[0], True)
    if bare:  # Any title comes before the first track.
        cells = dropwhile(lambda row: not track_number("".join(row[1][:1]).strip()), cells)
    headers = (row for _, row in cells if {"path", "tags"} <= set(map(COLUMNS.name_of, row)))
    header = COLUMNS.header(table, HEADER if bare else next(headers, []))
    since = tuple((field, LIBRARIES_READER) for field in ("genre", "licence") if bare)
    inferred = {"inferred": ("genre", *["licence"] * bool(bare)), "inferred_since": since}
    for place, row in cells:
        named = {name: cell.strip() for name, cell in zip(header, row, strict=False)}
        if not named.get("path"):
            if any(map(str.strip, row)):
                yield f"{table}, {place}", "the row has no PATH"
            continue
        tags = tuple(tag for cell in row for tag in cell.split() if "---" in tag)
        genres = ", ".join(tag.removeprefix("genre---") for tag in tags if tag.startswith("genre---"))
        own = {"source_id": named.get("track_id"), "artist_id": named.get("artist_id"), "genre": genres or None}
        yield f"{table}, {place}", own | {"path": named["path"], "tags": tags} | inferred


def track_number(name: str) -> str:
    """Return Jamendo's own id from a name such as "track_0000948", "48/948.mp3" or "948.low.mp3", or else ""."""
    found = re.fullmatch(r"(?:.*[\\/]|track_)?0*(\d+)(?:\.low|\.2min)?(?:\.mp3)?", name)
    return found[1] if found else ""


def read_credits(places: list[Path], names_file: str, context: Context) -> dict[str, Facts]:
    """Return each track's title, artist, URL and licence, keyed by Jamendo's numeric id.

    They come from `audio_licenses.txt` and `names_file`, each of which is used if it is in one of the folders `places`.
    """
    credits: dict[str, Facts] = defaultdict(dict)
    for name, reader in ((LICENCES, _parse_licences), (names_file, _parse_names)):
        if file := next((place / name for place in places if (place / name).is_file()), None):
            for track, facts in reader(context.read_text(file)):
                credits[track] |= {field: value for field, value in facts.items() if value}
        else:
            context.say(f"{name} is not beside the table, so only the files' own tags can stand in for it.")
    return credits


def _parse_licences(text: str) -> Iterator[tuple[str, Facts]]:
    for path, credit, terms in re.findall(r"^(\S+\.mp3)[ \t]*\n(.*)\n(.*)$", text, re.M):
        names, _, url = credit.rpartition(" from Jamendo: ")
        parts = html.unescape(names).split(" by ")
        title, artist = parts if len(parts) == 2 else (None, None)  # with a second "by", either could be the artist's
        licence = terms.split()[-1] if "://" in terms else terms.strip()
        address = url.strip() if names else None
        facts = {"title": title, "artist": artist, "url": address, "licence": licence, "licence_source": LICENCES}
        yield track_number(path), facts


def _parse_names(text: str) -> Iterator[tuple[str, Facts]]:
    for line in spreadsheets.lines(text):
        cells = [html.unescape(cell.strip()) for cell in line.split("\t")]
        if len(cells) >= 8 and track_number(cells[0]):
            yield track_number(cells[0]), {"title": _unquote(cells[3]), "artist": _unquote(cells[4]), "url": cells[7]}


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell.startswith('"') and cell.endswith('"') and '""' in cell else cell
