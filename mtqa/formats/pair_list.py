"""This module reads a list of track pairs, such as an export's `pairs.jsonl` or Jamendo-MT-QA's `multi_qa.json`."""

from dataclasses import dataclass
from pathlib import Path

from mtqa.errors import InputError
from mtqa.formats import tables
from mtqa.formats.spreadsheets import Columns, require_valid
from mtqa.schemas.options import SPLITS

SIDES = (("track_a", "audio1", "track1"), ("track_b", "audio2", "track2"))
COLUMNS = Columns(names=(*SIDES[0], *SIDES[1], "split"), keys=SIDES[0])


@dataclass(frozen=True)
class ListedPair:
    """This class holds one pair from a user's list: two names or ids that are not yet matched to library tracks."""

    one: str  # a track's id or name
    another: str
    split: str | None


def read_pairs(file: Path) -> list[ListedPair]:
    """Return the distinct pairs of tracks that a table lists.

    One bad row raises InputError for the whole file, since the other rows alone are not the list that the user gave.
    """
    pairs: dict[ListedPair, None] = {}
    for place, row in require_valid(file, tables.rows(file, COLUMNS)):
        one, another = (next((str(row[name]).strip() for name in names if row.get(name)), "") for names in SIDES)
        if not one or not another:
            raise InputError(f"{file}, {place}: a pair needs track_a and track_b, or audio1 and audio2.")
        if (split := row.get("split") or None) not in (None, *SPLITS):
            raise InputError(f"{file}, {place}: the split must be one of {', '.join(SPLITS)}.")
        pairs[ListedPair(one, another, split)] = None
    if not pairs:
        raise InputError(f"{file}: it lists no pair.")
    return list(pairs)
