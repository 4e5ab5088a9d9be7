"""These types hold a rating while it is being entered on the Rate page, and apply a rater's changes to it.

A change may arrive late, twice, or from a page that is out of date. It therefore names only the fields that the rater
touched, and each field keeps the value that was entered last.
"""

from datetime import UTC, datetime, timedelta
from typing import Self

from pydantic import Field, NaiveDatetime

from mtqa.schemas.base import Record
from mtqa.schemas.profile import WholeScore
from mtqa.schemas.reviews import SCALES, Note, Person, Rating, Review, folded, utc_now

PAGE = "page"  # the source of a rating that came from no sheet
TICK = timedelta(microseconds=1)  # the smallest step of a stored time
MAX_MILLISECONDS = 10**14  # later than any clock, and within the years that a datetime can hold


class Change(Record):
    """This is what a rater has just entered on one question. A field that is left out stays as it is."""

    item_id: str
    rater: Person
    entered_ms: int = Field(ge=0, le=MAX_MILLISECONDS)  # since 1970, by the server's clock; 0 if unknown
    scores: dict[str, WholeScore] = Field(default_factory=dict)
    note: Note | None = None
    cannot_rate: bool | None = None

    @property
    def entered_at(self) -> datetime:
        return datetime(1970, 1, 1) + timedelta(milliseconds=self.entered_ms)


class Draft(Review):
    """A draft is all that one rater has entered on one question, even if scores are missing.

    With `cannot_rate`, the note gives the rater's reason, and the scores do not count.
    """

    item_id: str
    pair_id: str
    rater: Person
    scores: dict[str, WholeScore] = Field(default_factory=dict)
    note: Note = ""
    cannot_rate: bool = False
    entered_at: dict[str, NaiveDatetime] = Field(default_factory=dict)  # by field, such as "scores.correctness"

    @classmethod
    def of(cls, rating: Rating) -> Self:
        """Return the draft of a rating that was entered all at once, as in a sheet."""
        fields = _fields(rating.scores, rating.note or None, False)
        shared = rating.model_dump(include={"entry_id", "made_at", "item_id", "pair_id", "rater", "note"})
        return cls(**shared, scores=rating.scores, entered_at=dict.fromkeys(fields, rating.made_at))

    @property
    def place(self) -> tuple[str, str]:
        """Return the question and the rater, as `Rating.place` does."""
        return self.item_id, folded(self.rater)

    @property
    def has_remark(self) -> bool:
        """This says whether the draft tells an auditor something: a note, or that its rater cannot rate."""
        return self.cannot_rate or bool(self.note)

    def score(self, criterion: str) -> int | None:
        return self.scores.get(criterion)

    def is_done(self, scales: tuple[str, ...]) -> bool:
        """Return whether the rater has scored all of these scales, or has said why they cannot."""
        return bool(self.note) if self.cannot_rate else self.scores.keys() >= set(scales)

    def describe(self) -> str:
        """Say why this is no rating, and give the rater's note."""
        state = "cannot rate this" if self.cannot_rate else "has not finished rating this"
        return f"{self.rater} {state}: {self.note or 'no reason was given.'}"

    def as_rating(self) -> Rating | None:
        """Return the rating that this draft amounts to, or None if it lacks a score or its rater cannot rate."""
        if not self.is_done(SCALES) or self.cannot_rate:
            return None
        own = {name: score for name, score in self.scores.items() if name not in SCALES}
        shared = self.model_dump(exclude={"scores", "cannot_rate", "entered_at"})
        built_in = {name: self.scores[name] for name in SCALES}
        return Rating.model_validate(shared | built_in | {"other_scores": own, "source": PAGE})

    def after(self, change: Change) -> Self | None:
        """Return the draft that a change leads to, or None if each of its fields has been entered again since."""
        # A device's clock may have jumped ahead. Its change must not outrank all that the rater enters later.
        time = min(change.entered_at, max(utc_now(), self.made_at + TICK))
        given = _fields(change.scores, change.note, change.cannot_rate)
        newer = {field for field in given if field not in self.entered_at or self.entered_at[field] < time}
        if not newer:
            return None
        return type(self)(
            made_at=max(time, self.made_at + TICK) if self.entered_at or not change.entered_ms else time,
            item_id=self.item_id,
            pair_id=self.pair_id,
            rater=change.rater,
            scores=self.scores | {name: score for name, score in change.scores.items() if f"scores.{name}" in newer},
            note=(change.note or "") if "note" in newer else self.note,
            cannot_rate=bool(change.cannot_rate) if "cannot_rate" in newer else self.cannot_rate,
            entered_at=self.entered_at | dict.fromkeys(newer, time),
        )


def milliseconds(time: datetime) -> int:
    """Return the first whole number of milliseconds since 1970 that is after a stored time."""
    return int(time.replace(tzinfo=UTC).timestamp() * 1000) + 1


def _fields(scores: dict[str, int], note: str | None, cannot_rate: bool | None) -> list[str]:
    """Return the names, as in `Draft.entered_at`, of the fields that are given. A score takes back "cannot rate"."""
    others = {"note": note is not None, "cannot_rate": cannot_rate is not None or bool(scores)}
    return [*(f"scores.{name}" for name in scores), *(name for name, is_given in others.items() if is_given)]
