"""This module names the metrics of a leaderboard, and gives each one's range, format and place."""

from collections.abc import Iterable
from dataclasses import dataclass

from mtqa.schemas.question_spec import BUILT_IN_TYPES, type_title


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
