"""What the checks find in one caption or one question. docs/reference/checks.md gives the methods."""

from typing import Literal, NamedTuple

from mtqa import plugins
from mtqa.schemas.base import Record
from mtqa.schemas.questions import Measure, QuestionType

Standing = Literal["confirmed", "contradicted", "not_checkable"]
Rule = str  # the name of a FlagRule


class FlagRule(NamedTuple):
    """One kind of flag that a check can raise on a question."""

    name: Rule
    title: str
    # Ends the words "Questions ..." in a report's list of faults. A flag that has none is recorded and never rejects.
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
