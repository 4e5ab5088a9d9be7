"""What people say: ratings of questions, and overrides of the filter's decisions."""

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
ID_MARK = "q-"  # before a question's id in a sheet, or a spreadsheet would read 12e45 as a number
REVISION_FILE = ".reviews"  # in an export: how many ratings and overrides there were, if any
SYNTHETIC = "synthetic"  # how the name of a rater who is no person begins


def person_name(text: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH or printable(name) != name:
        raise ValueError(f"give a name of 1 to {MAX_NAME_LENGTH} printable characters")
    return name


Person = Annotated[str, AfterValidator(person_name)]
Note = Annotated[str, Field(max_length=MAX_NOTE_LENGTH), AfterValidator(str.strip)]


class Review(Record):
    entry_id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    made_at: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(tzinfo=None))


class Opinion(Record):
    """On one question. Its id is a hash of the tracks, the question, the answer and the reasoning."""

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
        """A later rating takes the place of an earlier one. "Ana" and "ana" are one rater."""
        return self.item_id, self.rater.lower()

    @property
    def opinion(self) -> tuple[int | str, ...]:
        return *(getattr(self, scale) for scale in SCALES), self.note


class RaterChoice(Review):
    """Whether a rater's ratings count, such as those of someone who was only trying the page."""

    rater: Person
    is_counted: bool


class Override(Review):
    pair_id: str
    item_ids: str  # of the questions that the person saw, with spaces between
    outcome: Literal["kept", "rejected"] | None  # None hands the pair back to the filter
    person: Person
    note: Note


class Ruling(Decision):
    """A pair's decision as it stands. Under an override, `rule` is "override" and `reason` is the person's note."""

    pair_id: str
    filter_outcome: str
    filter_reason: str
    filter_rule: str
    overridden_by: str | None


class Exported(Record):
    """A sheet of ratings."""

    file: Path
    audio: Path | None
    rated: int  # rows
    blank: int


class Imported(Record):
    """What came of a sheet's rows."""

    new: int
    changed: int
    same: int
    blank: int
    outdated: list[str]  # the places of rows that say what a later rating has corrected

    def describe(self) -> str:
        counts = (
            f"New ratings: {self.new:,}. Changed: {self.changed:,}. Stored already: {self.same:,}. "
            f"Rows not filled in: {self.blank:,}."
        )
        lines = ", ".join(self.outdated[:10]) + " and more" * (len(self.outdated) > 10)
        advice = "`mtqa ratings import --overwrite` takes them."
        return f"{counts} Left out, since their rater has changed them since: {lines}. {advice}" if lines else counts
