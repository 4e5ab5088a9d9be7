"""These types hold a person's mend of one question, which changes or drops it and leaves the rest of its pair alone."""

import json
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from mtqa.schemas.base import Record
from mtqa.schemas.questions import Claim, Comparison, Question, QuestionType
from mtqa.schemas.reviews import Note, Person, Review

MAX_QUESTION_LENGTH, MAX_ANSWER_LENGTH, MAX_REASONING_LENGTH = 1_000, 2_000, 4_000  # characters
MendState = Literal["applied", "waiting", "lapsed"]
CHANGEABLE = ("question", "answer", "options", "reasoning", "attributes", "claims")
StoredClaims = Annotated[list[Claim] | None, BeforeValidator(lambda own: json.loads(own) if type(own) is str else own)]


class MendRequest(Record):
    """This is what a person asks to change in a question. What is None or empty stays as it is."""

    drop: bool = False
    undo: bool = False
    question: str | None = None
    answer: str | None = None  # in any usual spelling; for multiple choice, an option's letter or text
    options: dict[str, str] = Field(default_factory=dict)  # new texts, by the option's letter
    reasoning: str | None = None
    keep_reasoning: bool = False  # the person vouches that the new wording means the same
    attributes: list[str] = Field(default_factory=list)
    person: str
    note: str = ""


class Mend(Review):
    """This is one entry in the log of mends. A change holds the whole question as the person left it."""

    item_id: str  # the question's id when it was written and judged
    pair_id: str
    type: QuestionType
    action: Literal["change", "drop", "undo"]
    mended_id: str | None = None  # the id of the changed question
    question: str | None = None
    answer: str | None = None
    options: list[str] | None = None
    reasoning: str | None = None
    attributes: list[str] | None = None
    claims: StoredClaims = None
    person: Person
    note: Note

    def applied_to(self, written: Question) -> Question | None:
        """Return the question as this entry leaves it, or None if it drops the question."""
        if self.action != "change":
            return None if self.action == "drop" else written
        changes = {name: getattr(self, name) for name in CHANGEABLE}
        return written.model_copy(update=changes | {"item_id": self.mended_id, "mended_from": written.item_id})

    def describe(self) -> str:
        """Say what the person did, as in "dropped the yes_no question"."""
        verb = {"change": "changed", "drop": "dropped", "undo": "took back the mend of"}[self.action]
        return f"{verb} the {self.type} question"


class MendCounts(Record):
    """This counts people's mends of one run's questions."""

    changed: int = 0
    dropped: int = 0
    waiting: int = 0  # mends, and undos of mends, that were made after the run applied the others
    lapsed: int = 0  # mends of questions that have been written anew

    def __bool__(self) -> bool:
        return any(dict(self).values())

    def lines(self) -> list[str]:
        """Return a sentence for the applied, the waiting and the lapsed mends, if there are any."""
        lines = {
            f"Questions that people mended: {self.changed:,} changed, {self.dropped:,} dropped.": (
                self.changed + self.dropped
            ),
            f"Mends that are saved but not applied yet: {self.waiting:,}. `mtqa export` applies them.": self.waiting,
            f"Mends that have lapsed because their question was written anew: {self.lapsed:,}.": self.lapsed,
        }
        return [line for line, count in lines.items() if count]


def mended(written: Comparison, mends: Iterable[Mend]) -> Comparison:
    """Return a pair's questions with these log entries applied. An entry on a question that it lacks does nothing."""
    by_id = {mend.item_id: mend for mend in mends}
    now = {q.item_id: by_id[q.item_id].applied_to(q) if q.item_id in by_id else q for q in written.questions}
    dropped = [item_id for item_id, question in now.items() if not question]
    return written.model_copy(update={"questions": list(filter(None, now.values())), "dropped": dropped})
