"""These types hold models' scores and leaderboards. docs/reference/scoring.md gives the methods."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import Field

from mtqa.schemas.base import Record
from mtqa.schemas.predictions import Entrant, Matching
from mtqa.schemas.question_spec import BUILT_IN_TYPES, type_title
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
    chance: float | None = None  # the accuracy of random guessing, unless `Leaderboard.form` knows another

    @property
    def is_accuracy(self) -> bool:
        """This says whether the metric is a share of closed questions, which is shown as a percentage."""
        return self.factor == 100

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
ROTATED = "_rotated"  # ends the name of an accuracy that counts multiple choice only if it is right under all rotations
# A type of question cannot lend its name to a metric if another figure or a spreadsheet's column has it.
TAKEN_NAMES = {
    *METRICS,
    "benchmark",
    "model",
    "path",
    "matching",
    "pairs",
    "unreadable",
    "listening",
    "swapped",
    "consistent",
    "no_audio",
} - {*BUILT_IN_TYPES}
NARROW_WIDTH = 60  # characters for the figures of a narrow table, beside the models' names
INTERVAL_WIDTH = len("100.0–100.0")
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
    # The rest stay out of the JSON for the paper's questions.
    chance: dict[str, float] = Field(default_factory=dict, exclude_if=lambda levels: not levels)  # by metric
    tracks: int = Field(default=2, exclude_if=lambda tracks: tracks == 2)  # the most that a question has
    # If there are several types of sentence question, these are their figures by type, and then by metric.
    by_sentence_type: dict[str, dict[str, Figure]] = Field(default_factory=dict, exclude_if=lambda found: not found)

    @property
    def is_rotated(self) -> bool:
        """This says whether the model was asked the multiple-choice questions under every rotation of the options."""
        return "closed" + ROTATED in self.figures


class Leaderboard(Record):
    benchmark: str
    matching: Matching
    scores: list[Score]  # the best on closed questions first
    differences: list[Difference]

    @property
    def metrics(self) -> list[str]:
        return in_order(metric for score in self.scores for metric in score.figures)

    @property
    def chance(self) -> dict[str, float]:
        """This is what guessing scores on each accuracy. It is empty for the paper's types, whose level is 50%."""
        return {m: p for score in sorted(self.scores, key=lambda own: own.pairs) for m, p in score.chance.items()}

    @property
    def warnings(self) -> list[str]:
        found = [f"{score.name}: {line}" for score in self.scores for line in (*score.warnings, *score.notes)]
        if len({score.pairs for score in self.scores}) > 1:
            found.append(
                f"The models answered different numbers of {self._unit}. Each paired test uses the shared ones."
            )
        if 0 < len(plain := [score.name for score in self.scores if not score.is_rotated]) < len(self.scores):
            found.append(
                f"The ranking is by the plain accuracy, since these had no --rotate-options: {', '.join(plain)}."
            )
        return found

    def form(self, metric: str) -> Form:
        """Return a metric's range and format, with its chance level on this benchmark."""
        form, chance = form_of(metric), self.chance
        heading = form.heading.replace("Both", "All") if chance and metric.startswith("closed") else form.heading
        return replace(form, heading=heading, chance=chance.get(metric, form.chance))

    def tables(self, is_narrow: bool = False) -> Iterator[Table]:
        """Return the tables that have rows.

        Narrow tables put each interval under its value, and give the sentence metrics a table of their own.
        """
        metrics = self.metrics
        closed = [metric for metric in metrics if form_of(metric).is_accuracy]
        types = [metric for metric in closed if metric.removesuffix(ROTATED) not in ("closed", *GROUPS)]
        parts = [
            *self._closed_parts(closed, types),
            ("Choices by group, % right", [metric for metric in closed if metric in GROUPS]),
            ("Sentences", metrics[len(closed) :]),
        ]
        sentence = self._sentence_metric()
        tables = [
            *(
                self._scores_table(*part, is_narrow)
                for part in (parts if is_narrow else [("Scores", metrics)])
                if part[1]
            ),
            self._controls_table(is_narrow),
            self._paired_tests_table(),
            self._breakdown(sentence, "Type", [score.by_sentence_type for score in self.scores]),
            *map(self._attribute_table, (*types, sentence)),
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

    @property
    def _unit(self) -> str:
        return "groups" if any(score.tracks > 2 for score in self.scores) else "pairs"

    def _closed_parts(self, closed: list[str], types: list[str]) -> Iterator[tuple[str, list[str]]]:
        """Yield the title and the metrics of each narrow table of accuracies. Many types need several tables."""
        if not self.chance:
            yield "Closed questions, % right", [metric for metric in closed if metric not in GROUPS]
            return
        yield "Closed questions, % right", [metric for metric in closed if metric not in types]
        part: list[str] = []
        for metric in types:
            if part and sum(max(len(self.form(m).heading), INTERVAL_WIDTH) + 2 for m in (*part, metric)) > NARROW_WIDTH:
                yield "By type, % right", part
                part = []
            part.append(metric)
        yield "By type, % right", part

    def _scores_table(self, title: str, metrics: list[str], is_narrow: bool) -> Table:
        has_closed, chance = "closed" in metrics, self.chance
        rows = [
            (
                *(score.name, score.path, f"{score.pairs:,}"),
                *(_cell(score.figures.get(metric), metric, is_narrow) for metric in metrics),
                *[f"{sum(score.unreadable.values()):,}"] * has_closed,
            )
            for score in self.scores
        ]
        if any(levels := [_chance_cell(chance.get(metric)) for metric in metrics]):
            rows.append(("(chance)", "", "", *levels, *[""] * has_closed))
        headings = (
            "Model",
            "Path",
            "Anchors" if self._is_on_relations else self._unit.capitalize(),
            *(self.form(metric).heading for metric in metrics),
            *["Unreadable"] * has_closed,
        )
        if is_narrow and not has_closed:
            return Table(title, (headings[0], *headings[3:]), [(row[0], *row[3:]) for row in rows])
        note = (
            "Rotated: multiple choice counts only if it is right under every rotation of its options. Its chance is "
            "that of a new guess each time. A guess that keeps to one option's text scores the plain chance."
        )
        return Table(title, headings, rows, note * ("closed" + ROTATED in metrics), labels=2)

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
        if self.chance:
            note = "Swapped: each track and option has another place. Consistent: the same readable answer even so."
        return Table("Controls, % of closed questions", ("Model", *titles.values()), rows, note)

    def _paired_tests_table(self) -> Table:
        rows: list[tuple[str, ...]] = [
            (d.one, d.another, self.form(d.metric).heading, _cell(d.figure, d.metric, False, True), f"{d.p_value:.2g}")
            for d in self.differences
        ]
        return Table("Paired tests", ("Model", "Against", "On", "Difference", "p"), rows, labels=3)

    def _sentence_metric(self) -> str:
        """Return the name of the main metric for sentence answers: the first judge's score, or else ROUGE-L."""
        return next((metric for metric in self.metrics if metric.startswith("judge ")), "rougeL")

    def _attribute_table(self, metric: str) -> Table:
        by = "Task" if self._is_on_relations else "Attribute"
        return self._breakdown(metric, by, [score.by_attribute for score in self.scores])

    def _breakdown(self, metric: str, by: str, parts: list[dict[str, dict[str, Figure]]]) -> Table:
        """Return a table of one metric, with a column for each model's `parts`, such as its attributes."""
        rows = []
        for name in sorted({name for found in parts for name, own in found.items() if metric in own}):
            figures = [found.get(name, {}).get(metric) for found in parts]
            most = max(figure.questions for figure in figures if figure)
            rows.append(
                (relation_of(name).replace("_", " "), f"{most:,}", *(f.spelt(metric)[0] if f else "" for f in figures))
            )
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
    """Return a metric's range and format. One that is not in METRICS is a judge's score, or a type's accuracy."""
    if metric.startswith("judge "):
        return Form(metric[0].upper() + metric[1:], least=1, most=5, decimals=2)
    if metric.endswith(ROTATED):
        return Form(f"{form_of(metric.removesuffix(ROTATED)).heading}, rotated", factor=100)
    return METRICS.get(metric) or Form(type_title(metric), factor=100)


def metric_of(kind: str, form: str) -> str:
    """Return the name of the accuracy on a type of closed question, which is the type's own name if that is free."""
    is_taken = (kind in TAKEN_NAMES and form != "choice") or kind.endswith(ROTATED)
    return f"{kind}_questions" if is_taken else kind


def in_order(metrics: Iterable[str]) -> list[str]:
    """Return the distinct metrics as a leaderboard lists them: the types, all closed questions, and the sentences."""
    paper = list(METRICS)
    cut = paper.index("closed")
    known = [*paper[:cut], *(name for name in BUILT_IN_TYPES if name not in METRICS), "", *paper[cut:], "judge"]

    def place(metric: str) -> tuple[int, str]:
        name = "judge" if metric.startswith("judge ") else metric.removesuffix(ROTATED)
        return known.index(name if name in known else ""), "" if name == "judge" else metric

    return sorted(dict.fromkeys(metrics), key=place)


def _chance_cell(level: float | None) -> str:
    return "" if level is None else f"{100 * level:.1f}" if level >= 0.0005 else "<0.1"


def _cell(figure: Figure | None, metric: str, is_narrow: bool, is_signed: bool = False) -> str:
    if not figure:
        return ""
    value, interval = figure.spelt(metric, is_signed)
    return f"{value}\n{interval}" if is_narrow else f"{value} ({interval})"
