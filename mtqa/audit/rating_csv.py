"""This module writes and reads rating sheets. A sheet hides the judge's scores and the tracks' names from raters."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from pydantic import ValidationError

from mtqa import text_files
from mtqa.audit.select_run import NoRunError, rated_run
from mtqa.errors import InputError
from mtqa.formats import spreadsheets
from mtqa.schemas.base import describe
from mtqa.schemas.drafts import PAGE
from mtqa.schemas.question_spec import QuestionSpec, lettered
from mtqa.schemas.questions import Comparison, Pair
from mtqa.schemas.reviews import ID_PREFIX, SCALES, Imported, Rating, folded
from mtqa.schemas.tracks import Track
from mtqa.store import reviews
from mtqa.store.database import Connection
from mtqa.store.runs import StoredRun

MAX_BYTES = 100_000_000
FAULTS_SHOWN = 10
_SCORE = re.compile(r"[1-5]([.,]0*)?([eE]\+?0+)?")

RowReader = Callable[[str, dict[str, str]], None]  # takes a row's line and its cells


class _Cells(dict[str, str]):
    """This holds a row's cells by column. A column that the sheet lacks reads as empty."""

    def __missing__(self, column: str) -> str:
        return ""


@dataclass(frozen=True)
class Sheet:
    """This holds a CSV file for raters to fill in, its numbers of rated and blank rows, and the tracks it refers to."""

    data: bytes
    rated: int  # rows
    blank: int
    tracks: list[Track]
    incomplete: int = 0  # rated rows without a score on one of the profile's own criteria


def sheet_columns(spec: QuestionSpec) -> tuple[str, ...]:
    """Return a sheet's columns. There is one for each track's audio and for each criterion."""
    options = ["options"] * ("multiple_choice" in spec.forms.values())
    asked = ("type", "question", *options, "answer", "reasoning")
    return "item_id", *_audio_columns(spec), *asked, "rater", *spec.scales, "note", "rating_id"


def _audio_columns(spec: QuestionSpec) -> list[str]:
    return [key.replace("track", "audio") for key in spec.track_keys]


def write_sheet(run: StoredRun, sample: list[str], rater: str | None) -> Sheet:
    """Return a sheet with all ratings, or one rater's, and a blank row for each unrated question of the sample.

    Ratings are compared with the judge's scores, so the questions are those that the judge saw, before any mend.
    """
    ratings: dict[str, list[Rating]] = defaultdict(list)
    pair_ids = dict.fromkeys(sample)
    for rating in reviews.ratings(run.connection):
        if rater is None or folded(rating.rater) == folded(rater):
            ratings[rating.item_id].append(rating)
            pair_ids[rating.pair_id] = None
    pairs, comparisons = run.some("pair", Pair, pair_ids), run.as_written.some("compare", Comparison, pair_ids)
    sampled = set(sample)
    tracks = run.some("scan", Track, (i for pair in pairs.values() for i in pair.track_ids))
    spec = run.profile.question_spec
    rows: list[dict[str, str | int]] = []
    for pair in (pairs[pair_id] for pair_id in pair_ids if pair_id in comparisons):
        audio = dict(zip(_audio_columns(spec), (tracks[i].opaque_name for i in pair.track_ids), strict=True))
        for question in comparisons[pair.pair_id].questions:
            asked = question.model_dump(include={"type", "question", "answer", "reasoning"}) | audio
            asked["item_id"] = ID_PREFIX + question.item_id
            if question.options:
                asked["options"] = "\n".join(lettered(question.options))
            given = [_cells(rating, spec) for rating in ratings[question.item_id]]
            rows += [asked | cells for cells in given or [{"rater": rater or ""}] * (pair.pair_id in sampled)]
    rated = [row for row in rows if "rating_id" in row]
    incomplete = sum(not all(row[name] for name in spec.scales) for row in rated)
    data = spreadsheets.csv_bytes(sheet_columns(spec), rows)
    return Sheet(data, len(rated), len(rows) - len(rated), list(tracks.values()), incomplete)


def _cells(rating: Rating, spec: QuestionSpec) -> dict[str, str | int]:
    scores: dict[str, str | int] = {name: rating.score(name) or "" for name in spec.scales}
    return scores | {"rater": rating.rater, "note": rating.note, "rating_id": f"r-{rating.entry_id}"}


def read_sheet(
    connection: Connection, file: str, data: bytes, rater: str | None, overwrites: bool = False
) -> tuple[list[Rating], Imported]:
    """Return a sheet's new and changed ratings, and a tally of its new, changed, same, blank and outdated rows.

    One bad row refuses the whole file, so that it can be fixed and imported again. A sheet may be older than one of
    the profile's own criteria, so one without that column is accepted, and its rows are counted as unscored. A row
    erases a stored note only if it was exported with that note.
    """
    log: dict[tuple[str, str], list[Rating]] = defaultdict(list)
    for rating in reviews.rating_log(connection):
        log[rating.place].append(rating)
    drafts = {draft.place: draft for draft in reviews.drafts(connection)}
    found, blank = _rows(connection, file, data, rater)
    updates, outdated, wanted, unscored = [], [], _current_criteria(connection), Counter[str]()
    kept_notes = 0
    for line, rating_id, row in found:
        earlier = log[row.place]
        latest = drafts.get(row.place) or (earlier[-1] if earlier else None)
        rating = row
        if latest and _keeps_the_stored_note(row, rating_id, earlier, latest.note, overwrites):
            rating, kept_notes = Rating(**row.model_dump(exclude={"note"})), kept_notes + 1
        unscored.update(rating.following(latest).lacks(wanted))
        if not (isinstance(latest, Rating) and rating.repeats(latest)):
            if not overwrites and any(map(rating.repeats, _earlier_ratings(earlier, rating_id))):
                outdated.append(line)
            else:
                updates.append(rating.following(latest))
    changed = sum(bool(log[rating.place]) for rating in updates)
    new, same = len(updates) - changed, len(found) - len(updates) - len(outdated)
    return updates, Imported(
        new=new, changed=changed, same=same, blank=blank, outdated=outdated, unscored=unscored, kept_notes=kept_notes
    )


def _keeps_the_stored_note(row: Rating, rating_id: str, earlier: list[Rating], stored: str, overwrites: bool) -> bool:
    """Return whether a row's note must not replace the stored one, because it is older or its cell was never filled."""
    if "note" not in row.model_fields_set or row.note == stored:
        return False
    if row.note:
        return not overwrites and any(rating.note == row.note for rating in _earlier_ratings(earlier, rating_id))
    return not any(f"r-{rating.entry_id}" == rating_id and rating.note == stored for rating in earlier)


def _current_criteria(connection: Connection) -> list[str]:
    """Return the own criteria of the run that people are asked to rate, or none if no run has got that far."""
    try:
        return list(rated_run(connection).profile.criteria)
    except NoRunError:
        return []


def _earlier_ratings(earlier: list[Rating], rating_id: str) -> list[Rating]:
    """Return each rating that a sheet's row may have held when it was exported, or in any import since.

    A row that still holds one of them is out of date, and should not undo the rater's later change.
    """
    start = next((at for at, rating in enumerate(earlier) if f"r-{rating.entry_id}" == rating_id), None)
    since = enumerate(earlier[start or 0 :])
    return [rating for at, rating in since if rating.source != PAGE or (start is not None and at == 0)]


def _rows(
    connection: Connection, file: str, data: bytes, rater: str | None
) -> tuple[list[tuple[str, str, Rating]], int]:
    """Return each filled row's line, `rating_id` and rating, and the number of blank rows."""
    pairs, own = reviews.known_questions(connection), reviews.known_criteria(connection)
    found: dict[tuple[str, str], tuple[str, str, Rating]] = {}

    def take(line: str, cells: dict[str, str]) -> None:
        rating = _rating(cells, own, pairs, rater, PurePath(file).name)
        earlier, _, same = found.setdefault(rating.place, (line, cells["rating_id"], rating))
        if same.opinion != rating.opinion:
            raise ValueError(f"{rating.rater} rates this question differently on {earlier}; keep one")

    filled = (*SCALES, *own, "note")
    columns = spreadsheets.Columns(("item_id", "rater", *filled, "rating_id"), keys=("item_id",), required=SCALES)
    blank = read_rows(file, data, columns, filled, take)
    if not found:
        raise InputError(f"{file}: no row has scores.")
    return list(found.values()), blank


def read_rows(file: str, data: bytes, columns: spreadsheets.Columns, filled: Sequence[str], take: RowReader) -> int:
    """Pass `take` each row that has text in one of the `filled` columns, and return the number of other rows.

    `take` raises ValueError for a bad row. All such rows are then reported in one InputError.
    """
    faults, blank = [], 0
    for line, row in spreadsheets.csv_rows(file, text_files.decoded(file, data), columns):
        try:
            if isinstance(row, str):
                raise ValueError(row)
            cells = _Cells({name: spreadsheets.unguarded(cell.strip()) for name, cell in row.items()})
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


def _rating(cells: dict[str, str], own: list[str], pairs: dict[str, str], rater: str | None, source: str) -> Rating:
    """Return a row's rating. `own` names the columns of the profiles' own criteria."""
    item_id = cells["item_id"].lower().removeprefix(ID_PREFIX)
    if item_id not in pairs:
        raise ValueError(f"this workspace has no question {cells['item_id'][:40]!r}")
    scores = {scale: _score(scale, cells[scale]) for scale in SCALES}
    is_new = not cells["rating_id"]  # a rating that was exported may be older than a criterion
    others = {name: _score(name, cells[name]) for name in own if cells[name] or (name in cells and is_new)}
    if not (name := cells["rater"] or rater):
        raise ValueError("no rater is named; fill in that column, or give --rater NAME")
    about = {"item_id": item_id, "pair_id": pairs[item_id], "rater": name, "source": source}
    note = {"note": cells["note"]} if "note" in cells else {}
    return Rating.model_validate({**scores, **about, **note, "other_scores": others})


def _score(column: str, cell: str) -> int:
    if not _SCORE.fullmatch(cell):
        raise ValueError(f"{column} is {repr(cell[:40]) if cell else 'empty'}; give a whole number from 1 to 5")
    return int(cell[0])
