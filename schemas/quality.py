"""This module defines the report of `mtqa check`, whose methods are in docs/reference/checks.md.

A share is None if there was nothing to count.
"""

from collections.abc import Iterator
from typing import Literal, get_args

from pydantic import Field

from mtqa.schemas.alignment import Share
from mtqa.schemas.base import Record
from mtqa.schemas.checks import EVIDENCE_LEVELS, Rule, rule_title
from mtqa.schemas.question_spec import DEFAULT_SPEC, type_title
from mtqa.schemas.tables import Table, cells

Planted = Literal["flipped_answer", "swapped_tracks", "invented_attribute", "one_track", "contrary_reasoning"]
PLANTED: tuple[Planted, ...] = get_args(Planted)
PLANTED_TITLES = {
    "flipped_answer": "a flipped answer",
    "swapped_tracks": "swapped tracks",
    "invented_attribute": "an invented attribute",
    "one_track": "a question on one track only",
    "contrary_reasoning": "reasoning against the answer",
}
TYPE_TITLES = {kind.name: kind.title for kind in DEFAULT_SPEC.types}


class Tally(Record):
    """A tally counts the statements on one property, such as tempo, that the audio confirms or contradicts."""

    measure: str
    confirmed: int
    contradicted: int
    not_checkable: int
    contradicted_share: Share | None  # of those that are confirmed or contradicted
    doubted: int = 0


class EvidenceCount(Record):
    """This counts the kept questions on one attribute, such as tempo, by what the audio says about their answers."""

    attribute: str  # the first that a question compares, or "all"
    confirmed: int = 0
    doubted: int = 0
    contradicted: int = 0
    unchecked: int = 0

    @property
    def counts(self) -> dict[str, int]:
        """These are the numbers of questions, by their evidence."""
        return {level: getattr(self, level) for level in EVIDENCE_LEVELS}


class LabelScore(Record):
    """This says how often an ear, or the captions, agree with the library's own labels of one kind."""

    source: str  # an ear's name, or "captions"
    measure: str
    right: int
    wrong: int
    unsure: int
    accuracy: Share | None  # of those that are right or wrong


class Case(Record):
    """This is an example of a question in which a check found a fault."""

    pair_id: str
    question: str
    reason: str
    is_kept: bool


class Flagged(Record):
    """This says how many questions have one kind of fault, with examples."""

    rule: Rule
    written: Share | None  # of all questions
    kept: Share | None
    examples: list[Case]


class Lean(Record):
    """This says how far the answers in one group of questions lean towards yes or no, one track or one slot."""

    type: str
    kind: str  # all, split, attribute, words or link
    label: str
    firsts: Share  # the answers that are `answer`, or else yes or Track A
    leans: bool  # whether the lean is beyond chance
    # These two are unset for the paper's yes/no and short-answer questions.
    answer: str | None = Field(default=None, exclude_if=lambda answer: answer is None)
    choices: tuple[str, ...] = Field(default=(), exclude_if=lambda choices: not choices)

    @property
    def all_choices(self) -> tuple[str, ...]:
        """These are the possible answers of the questions."""
        return self.choices or DEFAULT_SPEC.choices(DEFAULT_SPEC.forms[self.type])

    def describe(self) -> str:
        """Say in a sentence how often the questions have an answer. Of two, it names the commoner."""
        choices, answer, share = self.all_choices, self.answer, self.firsts.share
        if len(choices) == 2:
            answer, share = choices[share < 0.5], max(share, 1 - share)
        group = group_title(self.kind, self.label)
        return f"{type_title(self.type)} questions {group} have the answer {answer} {share:.0%} of the time."


class Solver(Record):
    """This is the accuracy, on one type of question, of a model or classifier that answers without the audio."""

    name: str
    type: str
    right: Share
    p_value: float
    is_above_chance: bool
    chance: float = Field(default=0.5, exclude_if=lambda chance: chance == 0.5)


class BlindTest(Record):
    """This is the result of asking an LLM the yes/no and which-track questions without the audio."""

    solvers: list[Solver]
    unanswered: int


class JudgeTest(Record):
    """This says how many deliberate errors a judge caught, and how often swapping the tracks changed its verdict."""

    judge: str
    pairs: int
    untouched_passed: Share | None  # of the questions without a planted error
    caught: dict[Planted, Share | None]
    questions_changed: Share | None  # between pass and fail, when the tracks are swapped
    pairs_changed: Share | None
    unanswered: int


class Quality(Record):
    """This is the report on a benchmark's quality.

    All fields but `captions`, `Flagged.written` and `judges` are about the kept questions. For a benchmark that was
    read from a file, all questions count as kept.
    """

    policy: str | None  # None for a file
    pairs: int
    questions: int
    captions: list[Tally]
    claims: list[Tally]
    flags: list[Flagged]
    balance: list[Lean]
    rebalanced: int = 0  # pairs
    solvers: list[Solver]
    judges: list[JudgeTest] = Field(default_factory=list)
    is_leaky: bool = False
    faults: list[str] = Field(default_factory=list)
    limits: list[str] = Field(default_factory=list)  # what was not checked, or says little
    evidence: list[EvidenceCount] = Field(default_factory=list)  # all questions first, and then by attribute
    is_circular: bool = False  # whether rules wrote the questions from the evidence that checks them
    against_labels: list[LabelScore] = Field(default_factory=list)
    # These are the shortcuts that beat chance on all the options that were written, before the filter.
    written_leaks: list[Solver] = Field(default_factory=list, exclude_if=lambda leaks: not leaks)

    def headline(self) -> str:
        """Say how many of the questions the audio confirms, and then which faults the checks found."""
        return " ".join([self.describe_evidence(), *self.faults]).strip()

    def describe_evidence(self) -> str:
        """Say how far the questions' answers were checked against the audio, and what came of it."""
        if not self.evidence:
            return "There is no question to check."
        counts = self.evidence[0].counts
        if counts["unchecked"] == self.questions:
            return f"None of the {self.questions:,} answers could be checked against the audio."
        listed = ", ".join(f"{count:,} {level}" for level, count in counts.items() if count)
        caveat = " Rules wrote them from the same evidence, so this is no independent check." * self.is_circular
        return f"Of {self.questions:,} answers, against the audio: {listed}.{caveat}"

    def evidence_table(self) -> Table:
        """Return the share of each attribute's questions that is confirmed, doubted, contradicted and unchecked."""
        rows = [
            cells(row.attribute.replace("_", " "), total, *(_percent(n, total) for n in row.counts.values()))
            for row in self.evidence
            for total in [sum(row.counts.values())]
        ]
        headings = ("Attribute", "Questions", *(level.capitalize() for level in EVIDENCE_LEVELS))
        return Table("Evidence for the answers", headings, rows)

    def tables(self) -> Iterator[Table]:
        """Return the report's tables, leaving out the empty ones."""
        headings = ("Flag", "Of all written", "Of the kept") if self.policy else ("Flag", "Of all")
        shares = {f.rule: [f.written, f.kept] if self.policy else [f.kept] for f in self.flags}
        flags = [(rule_title(rule), *map(interval, own)) for rule, own in shares.items()]
        dropped = f"Pairs that were dropped for balance: {self.rebalanced:,}." if self.rebalanced else ""
        tables = [
            self.evidence_table(),
            _tally_table("What the captions state, against the audio", self.captions),
            _tally_table("What the answers rest on, against the audio", self.claims),
            _label_table(self.against_labels),
            Table("Flagged questions", headings, flags),
            _balance_table(self.balance, dropped),
            _solver_table(self.solvers, self.written_leaks),
            *map(_judge_table, self.judges),
        ]
        return (table for table in tables if table.rows)


def group_title(kind: str, label: str) -> str:
    """Return the words that describe a group of questions, such as "on tempo" or "in train"."""
    titles = {"all": "all", "split": f"in {label}", "attribute": f"on {label.replace('_', ' ')}", "link": f"on {label}"}
    return titles.get(kind, f'with "{label}"')


def interval(share: Share | None) -> str:
    """Format a share with its counts and its 95% interval."""
    if not share:
        return "n/a"
    return f"{share.count:,}/{share.of:,}: {100 * share.share:.1f}% ({100 * share.low:.1f}–{100 * share.high:.1f})"


def _percent(count: int, total: int) -> str:
    """Format a share as a whole percentage, which is 100% only for all and a dash only for none."""
    if count in (0, total):
        return "100%" if count else "–"
    return {"0%": "<1%", "100%": ">99%"}.get(text := f"{count / total:.0%}", text)


def _yes_or_no(is_so: bool) -> str:
    return "YES" if is_so else "no"


def _tally_table(title: str, tallies: list[Tally]) -> Table:
    rows = [
        cells(t.measure.replace("_", " "), t.confirmed, t.doubted, t.not_checkable, interval(t.contradicted_share))
        for t in tallies
    ]
    return Table(title, ("Value", "Confirmed", "Doubted", "Not checkable", "Contradicted, of the decided"), rows)


def _label_table(scores: list[LabelScore]) -> Table:
    rows = [cells(s.source.replace("_", " "), s.measure, s.unsure, interval(s.accuracy)) for s in scores]
    note = "An instrument or style is scored only where it is labelled, so a source that names too many is not caught."
    title, has_tags = (
        "The ears and the captions, against the library's labels",
        {"instrument", "style"} & {s.measure for s in scores},
    )
    return Table(title, ("Source", "Label", "Unsure", "Right, of the rest"), rows, note * bool(has_tags), labels=2)


def _balance_table(balance: list[Lean], note: str) -> Table:
    """Return the table of balance. It has a column for the answer, unless that is always yes or Track A."""
    has_answers = any(lean.answer for lean in balance)
    rows = [
        (type_title(b.type), group_title(b.kind, b.label), *answer, interval(b.firsts), _yes_or_no(b.leans))
        for b in balance
        for answer in [[b.answer or b.all_choices[0]] * has_answers]
    ]
    counted = ("Answer", "Share") if has_answers else ("Yes, or Track A",)
    return Table("Balance", ("Questions", "Group", *counted, "Leans"), rows, note, labels=2 + has_answers)


def _solver_table(solvers: list[Solver], written_leaks: list[Solver]) -> Table:
    """Return the table of solvers. It has a column for chance, unless that is 50% throughout."""
    has_chances = any(solver.chance != 0.5 for solver in solvers)
    headings = ("Solver", "Questions", "Right", *["Chance"] * has_chances, "Above chance")
    rows = [
        (s.name, type_title(s.type), interval(s.right), *chance, _yes_or_no(s.is_above_chance))
        for s in solvers
        for chance in [[f"{s.chance:.0%}"] * has_chances]
    ]
    notes = ["Chance is 50%."] * (not has_chances) + [
        f"The writer leaks: before the filter, {s.name} was right in {s.right.share:.0%} of the "
        f"{type_title(s.type).lower()} questions."
        for s in written_leaks
    ]
    return Table("Solvers that get no audio", headings, rows, " ".join(notes), labels=2)


def _judge_table(test: JudgeTest) -> Table:
    rows: list[tuple[str, ...]] = [
        ("Untouched questions passed", interval(test.untouched_passed)),
        *((f"Caught: {PLANTED_TITLES[kind]}", interval(share)) for kind, share in test.caught.items()),
        ("Questions whose verdict changes when A and B are swapped", interval(test.questions_changed)),
        ("Pairs whose verdict changes", interval(test.pairs_changed)),
    ]
    unanswered = f" Left out because they got no verdict: {test.unanswered:,}." * bool(test.unanswered)
    note = f"{test.judge}, on {test.pairs:,} pairs.{unanswered}"
    return Table("The judge against planted errors", ("Test", "Share"), rows, note)
