"""This module writes and reads rating sheets. A sheet hides the judge's scores and the tracks' names from raters."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from pydantic import ValidationError

from mtqa.errors import InputError
from mtqa.formats import spreadsheets
from mtqa.schemas.base import describe
from mtqa.schemas.questions import Comparison, Pair
from mtqa.schemas.reviews import ID_PREFIX, SCALES, Imported, Rating
from mtqa.schemas.tracks import Track
from mtqa.store import reviews
from mtqa.store.database import Connection
from mtqa.store.runs import StoredRun

COLUMNS = (
    "item_id", "audio_a", "audio_b", "type", "question", "answer", "reasoning", "rater", *SCALES, "note", "rating_id",
)  # fmt: skip
READ_COLUMNS = spreadsheets.Columns(
    ("item_id", "rater", *SCALES, "note", "rating_id"), keys=("item_id",), required=SCALES
)
MAX_BYTES = 100_000_000
FAULTS_SHOWN = 10
_SCORE = re.compile(r"[1-5]([.,]0*)?([eE]\+?0+)?")

RowReader = Callable[[str, dict[str, str]], None]  # takes a row's line and its cells


@dataclass(frozen=True)
class Sheet:
    """This holds a CSV file for raters to fill in, its numbers of rated and blank rows, and the tracks it refers to."""

    data: bytes
    rated: int  # rows
    blank: int
    tracks: list[Track]


def write_sheet(run: StoredRun, sample: list[str], rater: str | None) -> Sheet:
    """Return a sheet with all ratings, or one rater's, and a blank row for each unrated question of the sample."""
    ratings: dict[str, list[Rating]] = defaultdict(list)
    pair_ids = dict.fromkeys(sample)
    for rating in reviews.ratings(run.connection):
        if rater is None or rating.rater.lower() == rater.lower():
            ratings[rating.item_id].append(rating)
            pair_ids[rating.pair_id] = None
    pairs, comparisons = run.some("pair", Pair, pair_ids), run.some("compare", Comparison, pair_ids)
    sampled = set(sample)
    tracks = run.some("scan", Track, (i for pair in pairs.values() for i in pair.track_ids))
    rows: list[dict[str, str | int]] = []
    for pair in (pairs[pair_id] for pair_id in pair_ids if pair_id in comparisons):
        for question in comparisons[pair.pair_id].questions:
            asked = question.model_dump(include=set(COLUMNS)) | {
                "item_id": ID_PREFIX + question.item_id,
                "audio_a": tracks[pair.track_a].opaque_name,
                "audio_b": tracks[pair.track_b].opaque_name,
            }
            given = [
                rating.model_dump(include={"rater", *SCALES, "note"}) | {"rating_id": f"r-{rating.entry_id}"}
                for rating in ratings[question.item_id]
            ]
            rows += [asked | cells for cells in given or [{"rater": rater or ""}] * (pair.pair_id in sampled)]
    rated = sum("rating_id" in row for row in rows)
    return Sheet(spreadsheets.csv_bytes(COLUMNS, rows), rated, len(rows) - rated, list(tracks.values()))


def read_sheet(
    connection: Connection, file: str, data: bytes, rater: str | None, overwrites: bool = False
) -> tuple[list[Rating], Imported]:
    """Return a sheet's new and changed ratings, and a tally of its new, changed, same, blank and outdated rows.

    One bad row refuses the whole file, so that it can be fixed and imported again.
    """
    found, blank = _rows(connection, file, data, rater)
    log: dict[tuple[str, str], list[Rating]] = defaultdict(list)
    for rating in reviews.rating_log(connection):
        log[rating.place].append(rating)
    updates, outdated = [], []
    for line, rating_id, rating in found:
        earlier = log[rating.place]
        if not earlier or earlier[-1].opinion != rating.opinion:
            if not overwrites and rating.opinion in _earlier_opinions(earlier, rating_id):
                outdated.append(line)
            else:
                updates.append(rating)
    changed = sum(bool(log[rating.place]) for rating in updates)
    same = len(found) - len(updates) - len(outdated)
    return updates, Imported(new=len(updates) - changed, changed=changed, same=same, blank=blank, outdated=outdated)


def _earlier_opinions(earlier: list[Rating], rating_id: str) -> list[tuple[int | str, ...]]:
    """Return each set of scores and note that a sheet's row may have held when exported, or in any import since.

    A row that still holds one of them is out of date, and should not undo the rater's later change.
    """
    start = next((at for at, rating in enumerate(earlier) if f"r-{rating.entry_id}" == rating_id), None)
    since = enumerate(earlier[start or 0 :])
    return [rating.opinion for at, rating in since if rating.source != "page" or (start is not None and at == 0)]


def _rows(
    connection: Connection, file: str, data: bytes, rater: str | None
) -> tuple[list[tuple[str, str, Rating]], int]:
    """Return each filled row's line, `rating_id` and rating, and the number of blank rows."""
    pairs = reviews.known_questions(connection)
    found: dict[tuple[str, str], tuple[str, str, Rating]] = {}

    def take(line: str, cells: dict[str, str]) -> None:
        rating = _rating(cells, pairs, rater, PurePath(file).name)
        earlier, _, same = found.setdefault(rating.place, (line, cells["rating_id"], rating))
        if same.opinion != rating.opinion:
            raise ValueError(f"{rating.rater} rates this question differently on {earlier}; keep one")

    blank = read_rows(file, data, READ_COLUMNS, (*SCALES, "note"), take)
    if not found:
        raise InputError(f"{file}: no row has scores.")
    return list(found.values()), blank


def read_rows(file: str, data: bytes, columns: spreadsheets.Columns, filled: Sequence[str], take: RowReader) -> int:
    """Pass `take` each row that has text in one of the `filled` columns, and return the number of other rows.

    `take` raises ValueError for a bad row. All such rows are then reported in one InputError.
    """
    faults, blank = [], 0
    for line, row in spreadsheets.csv_rows(file, spreadsheets.decoded(file, data), columns):
        try:
            if isinstance(row, str):
                raise ValueError(row)
            cells = {name: spreadsheets.unguarded(row.get(name, "").strip()) for name in columns.names}
            if any(cells[name] for name in filled):
                take(line, cells)
            else:
                blank += 1
        except ValueError as error:
            faults.append(f"\n  {line}: {describe(error) if isinstance(error, ValidationError) else error}")
    if faults:
        more = f"\n  and {len(faults) - FAULTS_SHOWN:,} more" if len(faults) > FAULTS_SHOWN else ""
        raise InputError(f"{file}: nothing was imported.{''.join(faults[:FAULTS_SHOWN])}{more}")
    return blank


def _rating(cells: dict[str, str], pairs: dict[str, str], rater: str | None, source: str) -> Rating:
    item_id = cells["item_id"].lower().removeprefix(ID_PREFIX)
    if item_id not in pairs:
        raise ValueError(f"this workspace has no question {cells['item_id'][:40]!r}")
    for scale in SCALES:
        if not _SCORE.fullmatch(cells[scale]):
            shown = repr(cells[scale][:40]) if cells[scale] else "empty"
            raise ValueError(f"{scale} is {shown}; give a whole number from 1 to 5")
    if not (name := cells["rater"] or rater):
        raise ValueError("no rater is named; fill in that column, or give --rater NAME")
    scores = {scale: int(cells[scale][0]) for scale in SCALES}
    return Rating.model_validate(
        scores | {"item_id": item_id, "pair_id": pairs[item_id], "rater": name, "note": cells["note"], "source": source}
    )
