"""This module defines what the checks find in a caption or question. docs/reference/checks.md gives the methods."""

from typing import Literal, NamedTuple

from mtqa import plugins
from mtqa.schemas.base import Record
from mtqa.schemas.questions import Measure, QuestionType

Standing = Literal["confirmed", "contradicted", "not_checkable"]
Rule = str  # the name of a FlagRule


class FlagRule(NamedTuple):
    """A rule is one kind of flag that a check can raise on a question."""

    name: Rule
    title: str
    # This completes "Questions ..." in a report's faults. A flag without it is recorded, and never rejects a pair.
    fault: str | None = None


def flag_rules() -> dict[Rule, FlagRule]:
    """Return the rules of all checks, by name. Under `verified`, the first that rejects a pair names its decision."""
    return {rule.name: rule for check in plugins.records("mtqa.checks.questions", "CHECK") for rule in check.rules}


def rejects(rule: Rule) -> bool:
    """Return whether a flag of this rule rejects its pair under the policy `verified`."""
    return bool((known := flag_rules().get(rule)) and known.fault)


def rule_title(rule: Rule) -> str:
    """Return the words in which reports describe a rule."""
    return known.title if (known := flag_rules().get(rule)) else rule


class Finding(Record):
    """A finding is the result of checking one statement against the measured audio."""

    measure: Measure
    stated: str
    measured: str
    status: Standing
    why: str | None = None  # why it is not checkable

    def describe(self) -> str:
        why = f", {self.why}" if self.why else ""
        return f"{self.status.replace('_', ' ')}{why}: {self.stated}; measured: {self.measured}"


class CaptionCheck(Record):
    """These are the findings on one track's caption."""

    findings: list[Finding]  # at most one each on the tempo, the key and the length


class Flag(Record):
    """A flag records one fault of a question."""

    rule: Rule
    reason: str


class QuestionCheck(Record):
    """These are the findings and flags on one question."""

    type: QuestionType
    findings: list[Finding]
    flags: list[Flag]


class PairCheck(Record):
    """These are the results of the checks on one pair."""

    questions: list[QuestionCheck]  # in the order of the pair's questions
