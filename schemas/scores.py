"""These types hold models' scores and leaderboards. docs/reference/scoring.md gives the methods."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from mtqa.schemas.base import Record
from mtqa.schemas.predictions import Entrant, Matching
from mtqa.schemas.relations import GROUPS, relation_of
from mtqa.schemas.summary import Spending
from mtqa.schemas.tables import Table


@dataclass(frozen=True)
class Form:
    """This gives a metric's range, and how its values are shown."""

    heading: str
    least: float = 0
    most: float = 1
    factor: int = 1
    decimals: int = 1
    chance: float | None = None  # the accuracy of random guessing

    def percent(self, value: float) -> float:
        """Return a value as a percentage of the metric's range."""
        return round(100 * (value - self.least) / (self.most - self.least), 1)


METRICS = {  # in the paper's order
    "yes_no": Form("Yes/no", factor=100, chance=0.5),
    "short_answer": Form("Short", factor=100, chance=0.5),
    "choice": Form("Choice", factor=100, chance=0.25),
    "structural": Form("Structural", factor=100, chance=0.25),  # this and the next are groups of choice questions
    "attribute": Form("Attribute", factor=100, chance=0.25),
    "closed": Form("Both", factor=100, chance=0.5),
    "bleu": Form("BLEU", most=100, decimals=2),
    "rouge1": Form("ROUGE-1", most=100),
    "rouge2": Form("ROUGE-2", most=100),
    "rougeL": Form("ROUGE-L", most=100),
    "bertscore_f1": Form("BERT-F1", decimals=3),
}
ERROR_TITLES = {
    "comparative_collapse": "Collapse",
    "attribute_hallucination": "Hallucination",
    "granularity_mismatch": "Granularity",
    "none": "Other",
}


class Figure(Record):
    """This is a score with its 95% confidence interval."""

    value: float
    low: float  # the interval treats a pair's questions as one group
    high: float
    questions: int

    def spelt(self, metric: str = "closed", is_signed: bool = False) -> tuple[str, str]:
        """Return the value and its interval as text."""
        form = form_of(metric)
        value, low, high = (
            f"{form.factor * x:{'+' * is_signed}z.{form.decimals}f}" for x in (self.value, self.low, self.high)
        )
        return value, f"{low} to {high}" if is_signed else f"{low}–{high}"


class Difference(Record):
    """This is one model's score minus another's, on the questions that both answered."""

    one: str
    another: str
    metric: str
    figure: Figure
    p_value: float


class Official(Record):
    """These are the metrics of Jamendo-MT-QA's own scoring script, under the names that it uses."""

    counts: dict[str, int]
    yes_no_accuracy: float | None = None
    short_answer_accuracy: float | None = None
    sentence: dict[str, float] | None = None
    judge: dict[str, float | int | str | None] | None = None  # the first judge's figures


class Score(Entrant, Official):
    matching: Matching
    pairs: int
    figures: dict[str, Figure]  # by metric; a judge's is "judge" and its name
    unreadable: dict[str, int]  # by type, the replies with no single answer, which count as wrong
    failed: int  # failed calls, which count as wrong
    by_matching: dict[Matching, dict[str, float]]
    by_attribute: dict[str, dict[str, Figure]]  # by attribute, and then by metric
    error_kinds: dict[str, dict[str, int]] = Field(default_factory=dict)  # by judge, for scores under 3
    controls: dict[str, Figure] = Field(default_factory=dict)  # no_audio, listening, swapped and consistent
    heard: float | None = None  # the share of the tracks' duration that the model was given
    cropped: int = 0  # the number of tracks that were cut short
    warnings: list[str] = Field(default_factory=list)


class Leaderboard(Record):
    benchmark: str
    matching: Matching
    scores: list[Score]  # the best on closed questions first
    differences: list[Difference]

    @property
    def metrics(self) -> list[str]:
        found = {metric: None for score in self.scores for metric in score.figures}
        return [*(metric for metric in METRICS if metric in found), *(m for m in found if m not in METRICS)]

    @property
    def warnings(self) -> list[str]:
        own = [f"{score.name}: {line}" for score in self.scores for line in (*score.warnings, *score.notes)]
        is_uneven = len({score.pairs for score in self.scores}) > 1
        return (
            own + ["The models answered different numbers of pairs. Each paired test uses the shared ones."] * is_uneven
        )

    def tables(self, is_narrow: bool = False) -> Iterator[Table]:
        """Return the tables that have rows.

        Narrow tables put each interval under its value, and give the sentence metrics a table of their own.
        """
        closed = [metric for metric in self.metrics if form_of(metric).chance]
        parts = {
            "Closed questions, % right": [metric for metric in closed if metric not in GROUPS],
            "Choices by group, % right": [metric for metric in closed if metric in GROUPS],
            "Sentences": self.metrics[len(closed) :],
        }
        tables = [
            *(
                self._scores_table(title, some, is_narrow)
                for title, some in (parts if is_narrow else {"Scores": self.metrics}).items()
                if some
            ),
            self._controls_table(is_narrow),
            self._paired_tests_table(),
            *map(self._attribute_table, ("yes_no", "short_answer", "choice", self._sentence_metric())),
            self._error_kinds_table(),
        ]
        return (table for table in tables if table.rows)

    def rows(self) -> Iterator[dict[str, str | float]]:
        """Yield one row of a spreadsheet for each model."""
        for score in self.scores:
            row: dict[str, str | float] = {"benchmark": self.benchmark, "model": score.name, "path": score.path}
            row |= {"matching": self.matching, "pairs": score.pairs, "unreadable": sum(score.unreadable.values())}
            for metric, figure in (
                {m: score.figures[m] for m in self.metrics if m in score.figures} | score.controls
            ).items():
                ends = {metric: figure.value, f"{metric}_low": figure.low, f"{metric}_high": figure.high}
                row |= {name: round(value, 6) for name, value in ends.items()}
            yield row

    @property
    def _is_on_relations(self) -> bool:
        return any(relation_of(name) != name for score in self.scores for name in score.by_attribute)

    def _scores_table(self, title: str, metrics: list[str], is_narrow: bool) -> Table:
        has_closed = "closed" in metrics
        rows = [
            (
                *(score.name, score.path, f"{score.pairs:,}"),
                *(_cell(score.figures.get(metric), metric, is_narrow) for metric in metrics),
                *[f"{sum(score.unreadable.values()):,}"] * has_closed,
            )
            for score in self.scores
        ]
        headings = (
            "Model",
            "Path",
            "Anchors" if self._is_on_relations else "Pairs",
            *(form_of(metric).heading for metric in metrics),
            *["Unreadable"] * has_closed,
        )
        if is_narrow and not has_closed:
            return Table(title, (headings[0], *headings[3:]), [(row[0], *row[3:]) for row in rows])
        return Table(title, headings, rows, labels=2)

    def _controls_table(self, is_narrow: bool) -> Table:
        titles = {
            "no_audio": "No audio",
            "listening": "Listening adds",
            "swapped": "Swapped",
            "consistent": "Consistent",
        }
        rows = [
            (
                score.name,
                *(_cell(score.controls.get(name), "closed", is_narrow, name == "listening") for name in titles),
            )
            for score in self.scores
            if score.controls
        ]
        note = "Consistent: the same readable answer, about the same tracks, with A and B swapped."
        return Table("Controls, % of closed questions", ("Model", *titles.values()), rows, note)

    def _paired_tests_table(self) -> Table:
        rows: list[tuple[str, ...]] = [
            (d.one, d.another, form_of(d.metric).heading, _cell(d.figure, d.metric, False, True), f"{d.p_value:.2g}")
            for d in self.differences
        ]
        return Table("Paired tests", ("Model", "Against", "On", "Difference", "p"), rows, labels=3)

    def _sentence_metric(self) -> str:
        """Return the name of the main metric for sentence answers: the first judge's score, or else ROUGE-L."""
        return next((metric for metric in self.metrics if metric not in METRICS), "rougeL")

    def _attribute_table(self, metric: str) -> Table:
        names = sorted({name for score in self.scores for name, own in score.by_attribute.items() if metric in own})
        rows = []
        for name in names:
            figures = [score.by_attribute.get(name, {}).get(metric) for score in self.scores]
            most = max(figure.questions for figure in figures if figure)
            rows.append(
                (relation_of(name).replace("_", " "), f"{most:,}", *(f.spelt(metric)[0] if f else "" for f in figures))
            )
        by = "Task" if self._is_on_relations else "Attribute"
        headings = (by, "Questions", *(score.name for score in self.scores))
        return Table(f"{form_of(metric).heading}, by {by.lower()}", headings, rows)

    def _error_kinds_table(self) -> Table:
        rows = [
            (score.name, judge, *(f"{kinds.get(kind, 0):,}" for kind in ERROR_TITLES))
            for score in self.scores
            for judge, kinds in score.error_kinds.items()
        ]
        return Table(
            "Sentences judged under 3, by main fault", ("Model", "Judge", *ERROR_TITLES.values()), rows, labels=2
        )


class Scored(Spending, Score):
    """This is the report of `mtqa score`."""


class Standings(Spending):
    """This is the report of `mtqa evaluate` and `mtqa leaderboard`."""

    leaderboards: list[Leaderboard]
    files: list[Path] = Field(default_factory=list)  # the files of predictions


def form_of(metric: str) -> Form:
    """Return a metric's range and format. A metric that is not in METRICS is a judge's score from 1 to 5."""
    return METRICS.get(metric) or Form(metric[0].upper() + metric[1:], least=1, most=5, decimals=2)


def _cell(figure: Figure | None, metric: str, is_narrow: bool, is_signed: bool = False) -> str:
    if not figure:
        return ""
    value, interval = figure.spelt(metric, is_signed)
    return f"{value}\n{interval}" if is_narrow else f"{value} ({interval})"
