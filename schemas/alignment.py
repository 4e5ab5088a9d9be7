"""These types report how far one judge agrees with people. A figure that is undefined is None.

docs/guides/alignment.md gives the methods.
"""

from pydantic import Field

from mtqa.schemas.base import Record
from mtqa.schemas.drafts import Draft
from mtqa.schemas.question_spec import type_title
from mtqa.schemas.tables import Table, cells

NOT_COMPARED = "This judge has not been compared with people on these questions."


class Judge(Record):
    maker: str
    prompt_sha256: str | None  # a rule has no prompt
    template_id: str | None  # the hash of its model, server, parameters and prompt

    def describe(self) -> str:
        return f"{self.maker}, prompt {self.prompt_sha256[:16]}" if self.prompt_sha256 else self.maker


class Agreement(Record):
    comparisons: int  # each compares two scores of one question
    exact: float | None
    kappa: float | None  # Cohen's, with quadratic weights
    alpha: float | None  # Krippendorff's, ordinal


class Criterion(Record):
    name: str
    judge_mean: float
    people_mean: float
    judge_with_people: Agreement
    between_people: Agreement


class Difficulty(Record):
    type: str
    questions: int
    judge_mean: float
    people_mean: float


class TypeAgreement(Record):
    """This gives, for one type of question, the share of people's scores that equal the judge's, by criterion."""

    type: str
    questions: int
    exact: dict[str, float | None]


class Confusion(Record):
    """This counts pairs by whether the judge's scores and people's ratings would keep them."""

    both_keep: int = 0
    only_judge_keeps: int = 0
    only_people_keep: int = 0
    both_drop: int = 0


class Share(Record):
    count: int
    of: int
    share: float
    low: float  # Wilson's 95% interval
    high: float

    def describe(self) -> str:
        return f"{self.count} of {self.of}, {self.share:.0%} (95% interval {self.low:.0%} to {self.high:.0%})"


class Alignment(Record):
    """This is the report of `mtqa align`, which compares the judge's scores with people's ratings."""

    run_id: int
    judge: Judge | None  # None where nothing was judged
    thresholds: str
    raters: int = 0
    questions: int = 0  # scored by both the judge and a person
    pairs: int = 0  # pairs whose questions one person has all rated, on every criterion
    criteria: list[Criterion] = Field(default_factory=list)
    difficulty: list[Difficulty] = Field(default_factory=list)
    confusion: Confusion = Confusion()
    kept_by_people: Share | None = None  # among the pairs that the judge keeps
    only_judge_keeps: list[str] = Field(default_factory=list)  # pair ids
    only_people_keep: list[str] = Field(default_factory=list)
    cautions: list[str] = Field(default_factory=list)
    excluded_raters: list[str] = Field(default_factory=list)
    left_out: int = 0  # ratings of questions that this run lacks, or has no verdict on
    shortfalls: list[str] | None = None  # how the profile's requirement is missed; None if it has none
    wrong_answers: Share | None = None  # of the kept questions in the random sample that people rated
    kept_in_sample: int = 0  # questions, whether rated or not
    # These two are for a benchmark of another design than the paper's.
    unit: str = Field(default="pair", exclude_if=lambda unit: unit == "pair")
    by_type: list[TypeAgreement] = Field(default_factory=list, exclude_if=lambda rows: not rows)
    # These are the questions of this run that a rater cannot rate, and the unfinished ratings that have a note.
    unrated: list[Draft] = Field(default_factory=list, exclude_if=lambda drafts: not drafts)

    def headline(self) -> str:
        if not self.questions:
            return NOT_COMPARED
        agreements = {criterion.name.replace("_", " "): criterion.judge_with_people for criterion in self.criteria}
        listed = ", ".join(f"{name} {percent(a.exact)} (κ {coefficient(a.kappa)})" for name, a in agreements.items())
        kept = f" {self._describe_kept()}" if self.kept_by_people else ""
        return f"Questions rated by people: {self.questions}. The judge gave the same score: {listed}.{kept}"

    def describe_wrong_answers(self) -> str:
        """Say which share of the kept questions is likely to have a wrong gold answer."""
        if not self.wrong_answers:
            return "The share of wrong gold answers is unknown, because no kept question of the random sample is rated."
        unrated = self.kept_in_sample - self.wrong_answers.of
        return (
            f"Wrong gold answers, among the kept questions of the random sample: {self.wrong_answers.describe()}. "
            "An answer counts as wrong if its raters' mean score for correctness is below 3."
            + f" Kept questions of the sample that are not rated yet: {unrated:,}."
            * bool(unrated)
        )

    def describe_counts(self) -> str:
        return f"Raters: {self.raters}. Rated questions: {self.questions:,}. Fully rated {self.unit}s: {self.pairs:,}."

    def tables(self) -> list[Table]:
        """Return the tables of the report, without those that have no rows."""
        if not self.questions:
            return []
        means = [cells(type_title(c.name), *_means(c)) for c in self.criteria]
        difficulty = [cells(type_title(d.type), d.questions, *_means(d)) for d in self.difficulty]
        tables = [
            Table("Mean scores", ("Criterion", "Judge", "People"), means),
            _agreement_table("Judge against people", {c.name: c.judge_with_people for c in self.criteria}),
            self._type_table(),
            _agreement_table("Between people", {c.name: c.between_people for c in self.criteria}),
            Table("Mean difficulty, from 1 to 5", ("Type", "Questions", "Judge", "People"), difficulty),
            self._confusion_table(),
        ]
        return [table for table in tables if table.rows]

    def _describe_kept(self) -> str:
        kept = self.kept_by_people.describe() if self.kept_by_people else "unknown, because none is fully rated"
        return f"Kept {self.unit}s that people would keep: {kept}."

    def _type_table(self) -> Table:
        shares = ((own.type, name, share) for own in self.by_type for name, share in own.exact.items())
        rows = [cells(type_title(kind), type_title(name), percent(share)) for kind, name, share in shares]
        return Table("Judge against people, by type", ("Type", "Criterion", "Same score"), rows, labels=2)

    def _confusion_table(self) -> Table:
        rows = [
            cells("Judge keeps", self.confusion.both_keep, self.confusion.only_judge_keeps),
            cells("Judge drops", self.confusion.only_people_keep, self.confusion.both_drop),
        ]
        title = f"{self.unit.capitalize()}s kept and dropped at {self.thresholds}"
        return Table(title, ("", "People keep", "People drop"), rows, self._describe_kept())


def _agreement_table(title: str, agreements: dict[str, Agreement]) -> Table:
    rows = [
        cells(type_title(name), a.comparisons, percent(a.exact), coefficient(a.kappa), coefficient(a.alpha))
        for name, a in agreements.items()
        if a.comparisons
    ]
    note = "κ has quadratic weights. For κ and α, 1 is full agreement and 0 is chance."
    return Table(title, ("Criterion", "Comparisons", "Same score", "Weighted κ", "Ordinal α"), rows, note)


def _means(row: Criterion | Difficulty) -> tuple[str, str]:
    return coefficient(row.judge_mean), coefficient(row.people_mean)


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.0%}"


def coefficient(value: float | None) -> str:
    return "n/a" if value is None else f"{value:z.2f}"
