"""This module defines the results of the automatic checks on captions and questions.

docs/reference/checks.md gives the methods.
"""

from typing import Literal, NamedTuple

from mtqa import plugins
from mtqa.schemas.base import Record
from mtqa.schemas.questions import Measure, QuestionType

Standing = Literal["confirmed", "contradicted", "not_checkable"]
Rule = str  # the name of a FlagRule


class FlagRule(NamedTuple):
    """This is one kind of fault that a check can flag in a question, such as wording that gives the answer away."""

    name: Rule
    title: str
    # This completes "Questions ..." in a report's faults. A flag without it is recorded, and never rejects a pair.
    fault: str | None = None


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
    """A finding says whether the measured audio confirms one statement, such as a tempo given in a caption."""

    measure: Measure
    stated: str
    measured: str
    status: Standing
    why: str | None = None  # why it is not checkable

    def describe(self) -> str:
        why = f", {self.why}" if self.why else ""
        return f"{self.status.replace('_', ' ')}{why}: {self.stated}; measured: {self.measured}"


class CaptionCheck(Record):
    """This says whether the audio confirms the tempo, key and length that one track's caption states."""

    findings: list[Finding]  # at most one each on the tempo, the key and the length


class Flag(Record):
    """A flag records one fault that a check found in a question, with the reason."""

    rule: Rule
    reason: str


class QuestionCheck(Record):
    """This holds one question's faults, and whether the audio confirms the statements that its answer relies on."""

    type: QuestionType
    findings: list[Finding]
    flags: list[Flag]


class PairCheck(Record):
    """These are the results of the checks on one pair."""

    questions: list[QuestionCheck]  # in the order of the pair's questions
