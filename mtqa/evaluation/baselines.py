"""This module gives the answers of the baselines, which need no model: random, majority and measured."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from mtqa.checks.check import Evidence
from mtqa.checks.questions.claims import check_claim
from mtqa.questions.answers import gold_answer
from mtqa.questions.brief import Brief
from mtqa.rules.question_parser import read_question
from mtqa.rules.scales import SCALES, mode
from mtqa.rules.solver import Tracks, measured_answer, places
from mtqa.rules.wording import WORDING
from mtqa.schemas.benchmark import Item
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.question_spec import OPTION_LETTERS
from mtqa.schemas.questions import SIDES


class Baselines:
    """This class answers a benchmark's questions by rule, always in terms of Track A, Track B and so on."""

    def __init__(self, items: Sequence[Item], seed: int) -> None:
        self._items, self._seed = items, seed

    def random(self, item: Item) -> str:
        """Guess the answer to a question with fixed choices.

        For a sentence question, give another pair's gold answer, which shows what BLEU and ROUGE award for style alone.
        """
        brief = Brief(f"{self._seed} {item.item_id} {item.track_a}")
        if item.choices:
            return brief.pick("guess", item.choices)
        drawn = (brief.pick(f"guess {turn}", self._sentences[item.type]) for turn in range(10))
        return next((another.sided(another.answer) for another in drawn if another.pair_id != item.pair_id), "")

    def majority(self, item: Item) -> str:
        """Return the most common gold answer of the question's type, or the option that has the most common letter."""
        answer = self._majority_answers.get((item.type, len(item.options), len(item.labels)), "")
        return item.options[OPTION_LETTERS.index(answer)] if item.options else answer

    def measured(self, item: Item, measurements: Sequence[Measurement | None]) -> str | None:
        """Answer from the question's text and its tracks' measurements, or return None if they do not settle it."""
        question = item.sided(item.question)
        if item.language:  # the rules read English only
            return None
        if item.more_tracks or item.form in ("multiple_choice", "ordering"):
            return _group_answer(item, question, dict(zip(item.labels, measurements, strict=True)))
        if not item.choices:
            return _comparison_sentence(question.lower(), *measurements)
        if not (asked := read_question(item.form, question)):
            return None
        tracks = dict(zip(SIDES, map(Evidence, measurements), strict=True))
        first, second = (
            {check_claim(claim, is_affirmed, tracks, []).status for claim, is_affirmed in asked.claims(choice)}
            for choice in item.choices
        )
        for choice, own, others in zip(item.choices, (first, second), (second, first), strict=True):
            if own == {"confirmed"} != others or ("contradicted" in others and "contradicted" not in own):
                return choice
        return None

    @cached_property
    def _sentences(self) -> dict[str, list[Item]]:
        by_type = defaultdict(list)
        for item in self._items:
            by_type[item.type].append(item)
        return by_type

    @cached_property
    def _majority_answers(self) -> dict[tuple[str, int, int], str]:
        """These are the most common answers, by the type of question and its numbers of options and tracks."""
        golds = Counter(((item.type, len(item.options), len(item.labels)), _counted(item)) for item in self._items)
        return {kind: gold for (kind, gold), _ in sorted(golds.items(), key=lambda found: (found[1], found[0]))}


def _counted(item: Item) -> str:
    """Return a gold answer in the form in which questions share it, which for multiple choice is its letter."""
    if item.options:
        return OPTION_LETTERS[item.options.index(item.answer)]
    return (gold_answer(item) or "") if item.choices else item.sided(item.answer)


def as_reply(item: Item, answer: str) -> str:
    """Return a baseline's answer as a model should give it: with its option's letter, or with the tracks' names."""
    return f"({OPTION_LETTERS[item.options.index(answer)]}) {answer}" if item.options else item.as_its_gold(answer)


def _group_answer(item: Item, question: str, tracks: Tracks) -> str | None:
    """Answer multiple choice, an ordering or any question on a group.

    A sentence orders the tracks on the attributes that its question names, or else on the two that differ most.
    """
    if item.choices:
        options = list(map(item.sided, item.options))
        answer = measured_answer(item.form, question, options, tracks)
        return item.options[options.index(answer)] if answer and options else answer
    orders = {name: placed for name in SCALES if (placed := places(name, tracks))}
    asked = [name for name in orders if any(topic in question.lower() for topic in WORDING[name].topics)]
    widest = sorted(orders, key=lambda name: min(orders[name].values()) - max(orders[name].values()))[:2]
    clauses = [
        f"{higher} {WORDING[name].more.clauses[0]} than {lower}"
        for name in asked or widest
        for higher, lower in pairwise(reversed(orders[name]))
    ]
    return f"{', and '.join(clauses)}." if clauses else None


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
