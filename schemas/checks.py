"""What the checks find in one caption or one question. docs/reference/checks.md gives the methods."""

from typing import Literal, get_args

from mtqa.schemas.base import Record
from mtqa.schemas.questions import Measure, QuestionType

Standing = Literal["confirmed", "contradicted", "not_checkable"]
Rule = Literal[
    "contradicted", "caption_contradicted", "ambiguous", "name_in_question", "gives_away", "repeats", "overlaps"
]  # fmt: skip
RULES: tuple[Rule, ...] = get_args(Rule)
REJECTING = RULES[:-1]  # under `verified`, and the first that applies is the decision's rule
RULE_TITLES: dict[Rule, str] = {
    "contradicted": "The audio contradicts a claim",
    "caption_contradicted": "Rests on a caption's wrong value",
    "ambiguous": "Turns on half or double tempo, or the relative key",
    "name_in_question": "Names a title, an artist or a file",
    "gives_away": "The wording gives the answer away",
    "repeats": "Repeats another question of the pair",
    "overlaps": "A sentence on nothing but the other two's attributes",
}


class Finding(Record):
    """One statement against the audio."""

    measure: Measure
    stated: str
    measured: str
    status: Standing
    why: str | None = None  # it is not checkable

    def describe(self) -> str:
        why = f", {self.why}" if self.why else ""
        return f"{self.status.replace('_', ' ')}{why}: {self.stated}; measured: {self.measured}"


class CaptionCheck(Record):
    findings: list[Finding]  # at most one each on the tempo, the key and the length


class Flag(Record):
    rule: Rule
    reason: str


class QuestionCheck(Record):
    type: QuestionType
    findings: list[Finding]
    flags: list[Flag]


class PairCheck(Record):
    questions: list[QuestionCheck]  # in the order of the pair's questions
