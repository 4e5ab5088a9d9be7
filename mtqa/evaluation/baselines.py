"""This module gives the answers of the baselines, which need no model: random, majority and measured."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from mtqa.checks.check import Evidence
from mtqa.checks.questions.claims import check_claim
from mtqa.questions.answers import read_answer
from mtqa.questions.brief import Brief
from mtqa.rules.question_parser import read_question
from mtqa.rules.scales import SCALES, mode
from mtqa.rules.wording import WORDING
from mtqa.schemas.benchmark import CHOICES, CLOSED, Item
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.questions import SIDES

PairMeasurements = tuple[Measurement | None, Measurement | None]


class Baselines:
    """This class answers a benchmark's questions by rule, always in terms of Track A and Track B."""

    def __init__(self, items: Sequence[Item], seed: int) -> None:
        self._items, self._seed = items, seed

    def random(self, item: Item) -> str:
        """Guess the answer to a question with fixed choices.

        For a sentence question, give another pair's gold answer, which shows what BLEU and ROUGE award for style alone.
        """
        brief = Brief(f"{self._seed} {item.item_id} {item.track_a}")
        if item.type in CLOSED:
            return brief.pick("guess", CLOSED[item.type])
        drawn = (brief.pick(f"guess {turn}", self._sentences) for turn in range(10))
        return next((another.sided(another.answer) for another in drawn if another.pair_id != item.pair_id), "")

    def majority(self, item: Item) -> str:
        """Return the most common gold answer of the question's type."""
        return self._majority_answers.get(item.type, "")

    def measured(self, item: Item, both: PairMeasurements) -> str | None:
        """Answer from the question's text and the measurements, or return None if they do not settle it."""
        question = item.sided(item.question)
        if item.type not in CHOICES:
            return _comparison_sentence(question.lower(), *both)
        if not (asked := read_question(item.form, question)):
            return None
        tracks = dict(zip(SIDES, map(Evidence, both), strict=True))
        first, second = (
            {check_claim(claim, is_affirmed, tracks, []).status for claim, is_affirmed in asked.claims(choice)}
            for choice in CHOICES[item.type]
        )
        for choice, own, others in zip(CHOICES[item.type], (first, second), (second, first), strict=True):
            if own == {"confirmed"} != others or ("contradicted" in others and "contradicted" not in own):
                return choice
        return None

    @cached_property
    def _sentences(self) -> list[Item]:
        return [item for item in self._items if item.type == "sentence"]

    @cached_property
    def _majority_answers(self) -> dict[str, str]:
        golds = Counter(
            (item.type, (read_answer(item, item.answer) or "") if item.type in CLOSED else item.sided(item.answer))
            for item in self._items
        )
        return {kind: gold for (kind, gold), _ in sorted(golds.items(), key=lambda found: (found[1], found[0]))}


def _comparison_sentence(question: str, a: Measurement | None, b: Measurement | None) -> str | None:
    """Write a sentence on the measurable attributes that a question names, or else on the two that differ most."""
    if not a or not b:
        return None
    gaps = {name: gap for name, scale in SCALES.items() if (gap := scale.gap(a, b))}
    clauses = {
        name: [pole.clauses[0] for pole in (WORDING[name].more, WORDING[name].less)][:: 1 if gap > 0 else -1]
        for name, gap in gaps.items()
    }
    topics = {name: WORDING[name].topics for name in gaps}
    if mode(a) and mode(b):
        clauses["key"], topics["key"] = [f"is in a {mode(track)} key" for track in (a, b)], ("mode", "key")
    mentions = {name: [question.find(topic) for topic in own if topic in question] for name, own in topics.items()}
    places = {name: min(found) for name, found in mentions.items() if found}
    chosen = sorted(places, key=places.__getitem__) or sorted(gaps, key=lambda name: -abs(gaps[name]))[:2]
    one, another = (" and ".join(clauses[name][side] for name in chosen) for side in range(2))
    return f"Track A {one}, while Track B {another}." if chosen else None
