"""These types hold people's ratings of questions, and their overrides of the filter's decisions."""

import unicodedata
import uuid
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import AfterValidator, Field

from mtqa.schemas.base import Record, printable
from mtqa.schemas.profile import WholeScore
from mtqa.schemas.questions import CRITERIA, Decision

if TYPE_CHECKING:
    from mtqa.schemas.drafts import Draft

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


def folded(name: str) -> str:
    """Return a rater's name in lower case, which identifies the rater.

    It goes letter by letter as SQL's `lower` does, which `str.lower` does not do for İ and a final Σ.
    """
    return "".join(letter.lower()[0] for letter in name)


def utc_now() -> datetime:
    """Return the time as the store holds it: in UTC, and without a time zone."""
    return datetime.now(UTC).replace(tzinfo=None)


Person = Annotated[str, AfterValidator(person_name)]
Note = Annotated[str, Field(max_length=MAX_NOTE_LENGTH), AfterValidator(str.strip)]


class Review(Record):
    """This is the base class of people's ratings, grades and overrides, and gives each an id and a time."""

    entry_id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    made_at: datetime = Field(default_factory=utc_now)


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
    # The scores on a profile's own criteria. A rating from before a criterion was added has none for it.
    other_scores: dict[str, WholeScore] = Field(default_factory=dict, exclude_if=lambda scores: not scores)

    @property
    def scores(self) -> dict[str, int]:
        """These are all of its scores, by the name of the criterion or the difficulty."""
        return {name: getattr(self, name) for name in SCALES} | self.other_scores

    def score(self, criterion: str) -> int | None:
        """Return the score on a criterion or the difficulty, or None if the rater did not score it."""
        return getattr(self, criterion) if criterion in SCALES else self.other_scores.get(criterion)

    def lacks(self, scales: Iterable[str]) -> list[str]:
        """Return those of the named criteria that the rater has not scored."""
        return [name for name in scales if self.score(name) is None]

    def repeats(self, earlier: "Opinion") -> bool:
        """Return whether an earlier rating has each score that this one gives, and its note if it gives one."""
        has_same_note = self.note == earlier.note or "note" not in self.model_fields_set
        return has_same_note and self.scores.items() <= earlier.scores.items()

    def following(self, earlier: "Opinion | Draft | None") -> Self:
        """Return this rating, with the note and the scores of the one that it replaces where it leaves them out."""
        if not earlier:
            return self
        own = {name: score for name, score in earlier.scores.items() if name not in SCALES} | self.other_scores
        note = self.note if "note" in self.model_fields_set else earlier.note
        return self.model_copy(update={"other_scores": own, "note": note})


class Rating(Opinion, Review):
    pair_id: str
    source: str  # "page", or the name of a file

    @property
    def place(self) -> tuple[str, str]:
        """Return the question and rater. A later rating with the same two replaces this one.

        "Ana" and "ana" are one rater.
        """
        return self.item_id, folded(self.rater)

    @property
    def opinion(self) -> tuple[int | str, ...]:
        own = (part for scored in sorted(self.other_scores.items()) for part in scored)
        return *(getattr(self, scale) for scale in SCALES), self.note, *own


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

    def describe(self) -> str:
        """Return the outcome with its reason, in words that can follow "Decision:"."""
        if self.overridden_by:
            return f"{self.outcome} by {self.overridden_by}'s override: {self.reason}"
        return f"{self.outcome}, because {self.reason}"


class Exported(Record):
    """This describes an exported spreadsheet of ratings: its file, audio, and counts of rated and blank rows."""

    file: Path
    audio: Path | None
    rated: int  # rows
    blank: int
    incomplete: int = Field(default=0, exclude_if=lambda rows: not rows)  # rated rows that lack a newer criterion
    rubrics: dict[str, str] = Field(default_factory=dict, exclude_if=lambda own: not own)  # of the own criteria


class Imported(Record):
    """This counts the rows of an imported spreadsheet of ratings as new, changed, the same, blank or outdated."""

    new: int
    changed: int
    same: int
    blank: int
    outdated: list[str]  # the line numbers of rows that a later rating has replaced
    # This counts the ratings that still have no score on one of the profile's own criteria, by criterion.
    unscored: dict[str, int] = Field(default_factory=dict, exclude_if=lambda counts: not counts)
    kept_notes: int = Field(default=0, exclude_if=lambda rows: not rows)  # stored notes that a row did not replace

    def describe(self, advice: str = "`mtqa ratings import --overwrite` imports them anyway.") -> str:
        """Give the counts, and if rows were left out as outdated, the `advice` on how to import those too."""
        counts = (
            f"New ratings: {self.new:,}. Changed: {self.changed:,}. Stored already: {self.same:,}. "
            f"Rows not filled in: {self.blank:,}."
        )
        counts += "".join(f" Ratings without a score in the column {name}: {n:,}." for name, n in self.unscored.items())
        if self.kept_notes:
            counts += f" Stored notes that were kept, because the row's note is empty or older: {self.kept_notes:,}."
        lines = ", ".join(self.outdated[:10]) + " and more" * (len(self.outdated) > 10)
        return f"{counts} Left out, since their rater has changed them since: {lines}. {advice}" if lines else counts
