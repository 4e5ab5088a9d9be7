"""This module defines the results of the automatic checks on captions and questions.

docs/reference/checks.md gives the methods.
"""

from typing import Literal, NamedTuple, get_args

from pydantic import Field

from mtqa import plugins
from mtqa.schemas.base import Record
from mtqa.schemas.observations import LABELS, MEASUREMENTS
from mtqa.schemas.questions import Measure, QuestionType

Standing = Literal["confirmed", "doubted", "contradicted", "not_checkable"]
EvidenceLevel = Literal["confirmed", "doubted", "contradicted", "unchecked"]  # of a whole question
EVIDENCE_LEVELS: tuple[EvidenceLevel, ...] = get_args(EvidenceLevel)
# This is what a finding is about. "answer" is a question's whole answer, as a listening judge checks it.
Topic = Measure | Literal["voice", "language", "lyrics", "instrument", "style", "answer"]
ORDERS = ("given", "swapped")  # An ear that is asked a question stores its reply under "QUESTION_ID:ORDER".
_HEARD_BY = {
    MEASUREMENTS: "measured",
    LABELS: "labelled",
    "singing": "heard by Whisper",
    "tagger": "heard by the tagger",
    "listening_judge": "the listening judge said",
}
Rule = str  # the name of a FlagRule


class FlagRule(NamedTuple):
    """This is one kind of fault that a check can flag in a question, such as wording that gives the answer away."""

    name: Rule
    title: str
    # This completes "Questions ..." in a report's faults. A flag without it is recorded, and never rejects a pair.
    fault: str | None = None
    needs_options: bool = False  # whether reports list it only for a benchmark with multiple choice
    needs_english: bool = False  # whether reports leave it out for a benchmark in another language


def flag_rules() -> dict[Rule, FlagRule]:
    """Return every kind of fault that the checks can flag, by name.

    Under the filter's `verified` policy, a pair's rejection is named after the first of them that rejects it.
    """
    return {rule.name: rule for check in plugins.records("mtqa.checks.questions", "CHECK") for rule in check.rules}


def rejects(rule: Rule) -> bool:
    """Return whether a question with this kind of fault gets its pair rejected under the `verified` policy."""
    return bool((known := flag_rules().get(rule)) and known.fault)


def rule_title(rule: Rule) -> str:
    """Return the words in which reports describe a kind of fault."""
    return known.title if (known := flag_rules().get(rule)) else rule


class Finding(Record):
    """A finding says whether the audio confirms one statement, such as a tempo or a language given in a caption."""

    measure: Topic
    stated: str
    measured: str
    status: Standing
    why: str | None = None  # why it is not checkable, or only doubted
    ear: str = Field(default=MEASUREMENTS, exclude_if=lambda ear: ear == MEASUREMENTS)

    @property
    def heard(self) -> str:
        """This names the ear and says what it found, as in "measured: 120 BPM" or "labelled: French"."""
        return f"{_HEARD_BY.get(self.ear) or f'heard by {self.ear}'}: {self.measured}"

    def describe(self) -> str:
        why = f", {self.why}" if self.why else ""
        return f"{self.status.replace('_', ' ')}{why}: {self.stated}; {self.heard}"


class CaptionCheck(Record):
    """This says whether the audio confirms what one track's caption states."""

    findings: list[Finding]  # one each on the tempo, key and length, and one from each ear on each other statement


class Correction(Record):
    """This is a caption without the statements that the audio contradicts."""

    caption: str  # empty if nothing was removed
    removed: list[Finding]


class Flag(Record):
    """A flag records one fault that a check found in a question, with the reason."""

    rule: Rule
    reason: str
    ear: str | None = Field(default=None, exclude_if=lambda ear: ear is None)  # set for a doubt


class QuestionCheck(Record):
    """This holds one question's faults, and whether the audio confirms the statements that its answer relies on."""

    type: QuestionType
    findings: list[Finding]
    flags: list[Flag]
    evidence: EvidenceLevel = "unchecked"
    not_run: list[str] = Field(default_factory=list, exclude_if=lambda notes: not notes)  # a sentence for each check


class PairCheck(Record):
    """These are the results of the checks on one pair."""

    questions: list[QuestionCheck]  # in the order of the pair's questions


class PairReview(Record):
    """These are the findings of the ears that listened to one pair with its questions, by the question's type."""

    findings: dict[QuestionType, list[Finding]]
