"""These types hold people's ratings of questions, and their overrides of the filter's decisions."""

import unicodedata
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from mtqa.schemas.base import Record, printable
from mtqa.schemas.profile import WholeScore
from mtqa.schemas.questions import CRITERIA, Decision

SCALES = (*CRITERIA, "difficulty")
MAX_NAME_LENGTH, MAX_NOTE_LENGTH = 80, 4_000
ID_PREFIX = "q-"  # prefixes an id in a sheet, so that a spreadsheet does not read 12e45 as a number
REVISION_FILE = ".reviews"  # a file in an export that counts the ratings and overrides it includes, if any
SYNTHETIC_PREFIX = "synthetic"  # a rater whose name starts with this is not a person


def person_name(text: str) -> str:
    """Normalise a person's name. Raise ValueError if it is empty, too long or not printable."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH or printable(name) != name:
        raise ValueError(f"give a name of 1 to {MAX_NAME_LENGTH} printable characters")
    return name


Person = Annotated[str, AfterValidator(person_name)]
Note = Annotated[str, Field(max_length=MAX_NOTE_LENGTH), AfterValidator(str.strip)]


class Review(Record):
    """This is the base class of people's ratings, grades and overrides, and gives each an id and a time."""

    entry_id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    made_at: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(tzinfo=None))


class Opinion(Record):
    """This holds one rater's scores for one question.

    The question's id is a hash of its tracks, text, answer and reasoning.
    """

    item_id: str
    rater: Person
    correctness: WholeScore
    comparative_validity: WholeScore
    reasoning_quality: WholeScore
    difficulty: WholeScore
    note: Note = ""


class Rating(Opinion, Review):
    pair_id: str
    source: str  # "page", or the name of a file

    @property
    def place(self) -> tuple[str, str]:
        """Return the question and rater. A later rating with the same two replaces this one.

        "Ana" and "ana" are one rater.
        """
        return self.item_id, self.rater.lower()

    @property
    def opinion(self) -> tuple[int | str, ...]:
        return *(getattr(self, scale) for scale in SCALES), self.note


class RaterChoice(Review):
    """This records whether a rater's ratings count, so that someone who only tried the audit page can be left out."""

    rater: Person
    is_counted: bool


class Override(Review):
    pair_id: str
    item_ids: str  # the questions that the person saw, separated by spaces
    outcome: Literal["kept", "rejected"] | None  # None hands the pair back to the filter
    person: Person
    note: Note


class Ruling(Decision):
    """This says whether a pair is kept now, after any override by a person.

    Under an override, `rule` is "override" and `reason` is the person's note.
    """

    pair_id: str
    filter_outcome: str
    filter_reason: str
    filter_rule: str
    overridden_by: str | None


class Exported(Record):
    """This describes an exported spreadsheet of ratings: its file, audio, and counts of rated and blank rows."""

    file: Path
    audio: Path | None
    rated: int  # rows
    blank: int


class Imported(Record):
    """This counts the rows of an imported spreadsheet of ratings as new, changed, the same, blank or outdated."""

    new: int
    changed: int
    same: int
    blank: int
    outdated: list[str]  # the line numbers of rows that a later rating has replaced

    def describe(self) -> str:
        counts = (
            f"New ratings: {self.new:,}. Changed: {self.changed:,}. Stored already: {self.same:,}. "
            f"Rows not filled in: {self.blank:,}."
        )
        lines = ", ".join(self.outdated[:10]) + " and more" * (len(self.outdated) > 10)
        advice = "`mtqa ratings import --overwrite` imports them anyway."
        return f"{counts} Left out, since their rater has changed them since: {lines}. {advice}" if lines else counts
