"""This module reads a list of pairs or groups, such as an export's `pairs.jsonl` or Jamendo-MT-QA's `multi_qa.json`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mtqa.errors import InputError
from mtqa.formats import tables
from mtqa.formats.cells import SEPARATORS, field_list
from mtqa.formats.spreadsheets import Columns, require_valid
from mtqa.schemas.options import SPLITS
from mtqa.schemas.question_spec import LABELS
from mtqa.text_files import Say

SIDES = tuple((f"track_{label[-1].lower()}", f"audio{n}", f"track{n}") for n, label in enumerate(LABELS, start=1))
COLUMNS = Columns(
    names=(*(name for side in SIDES for name in side), "track_ids", "split"), keys=(*SIDES[0], "track_ids")
)


@dataclass(frozen=True)
class ListedPair:
    """This class holds one pair or group from a user's list, whose tracks are not yet matched to the library's."""

    names: tuple[str, ...]  # each track's id or name
    split: str | None


def read_pairs(file: Path, size: int = 2, say: Say | None = None, encoding: str | None = None) -> list[ListedPair]:
    """Return the distinct groups of `size` tracks that a table lists.

    One bad row raises InputError for the whole file, since the other rows alone are not the list that the user gave.
    """
    pairs: dict[ListedPair, None] = {}
    for place, row in require_valid(file, tables.rows(file, COLUMNS, say, encoding)):
        names = _names(row, f"{file}, {place}")
        if len(names) < 2 or not all(names):
            columns = ", ".join(side[0] for side in SIDES[:size])
            needed = "pair needs track_a and track_b, or audio1 and audio2"
            raise InputError(f"{file}, {place}: a {needed if size == 2 else f'group needs {columns}, or track_ids'}.")
        if len(names) > len(SIDES):
            raise InputError(f"{file}, {place}: it lists {len(names):,} tracks, but a group has at most {len(SIDES)}.")
        if len(names) != size:
            raise InputError(
                f"{file}, {place}: it lists {len(names)} tracks, but the profile's questions compare {size}. "
                f"Set tracks = {len(names)} under [questions] in the profile, or give another --pairs, or --pairs none."
            )
        if (split := str(row.get("split") or "").strip().lower() or None) not in (None, *SPLITS):
            raise InputError(f"{file}, {place}: the split must be one of {', '.join(SPLITS)}.")
        pairs[ListedPair(names, split)] = None
    if not pairs:
        raise InputError(f"{file}: it lists no pair.")
    return list(pairs)


def _names(row: dict[str, Any], where: str) -> tuple[str, ...]:
    """Return a row's tracks, from its `track_ids` or else from one column for each. A gap gives an empty name."""
    try:
        if listed := field_list(row, "track_ids", f"{SEPARATORS},"):
            return tuple(listed)
    except ValueError as error:
        raise InputError(f'{where}: {error}, such as ["one", "two"].') from error
    names = [next((str(row[name]).strip() for name in side if row.get(name)), "") for side in SIDES]
    while names and not names[-1]:
        names.pop()
    return tuple(names)
