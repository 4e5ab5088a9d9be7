"""This module writes questions by rule from measurements, ears and labels, and spreads them over the attributes.

Nearly any two tracks differ in bass, brightness or loudness, and few in language. So each pair is asked about those of
its differences that the benchmark has asked about least so far.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from mtqa.questions.brief import Brief
from mtqa.rules import writer
from mtqa.rules.scales import SCALES, mode
from mtqa.rules.sound_facts import Content, sound_facts
from mtqa.rules.writer import Fact
from mtqa.schemas.measurements import Measures
from mtqa.schemas.observations import Observations
from mtqa.schemas.questions import Comparison

BALANCED_WRITER = "rules: balanced differences v1"


@dataclass(frozen=True)
class PairFacts:
    """This holds what is known of a pair's two tracks."""

    brief: Brief
    measures: tuple[Measures, Measures]
    contents: tuple[Content, Content]

    def differences(self) -> list[Fact]:
        """Return the properties in which the tracks clearly differ."""
        return [*sound_facts(self.brief, *self.contents), *writer.clear_differences(self.brief, *self.measures)]


def undisputed(measures: Measures, labels: Observations | None) -> Measures:
    """Return a track's measurements without a tempo or key that the library's label disagrees with."""
    disputed: dict[str, None] = {}
    if labels and labels.bpm and measures.bpm and not SCALES["tempo"].is_near(labels.bpm, measures.bpm):
        disputed["bpm"] = None
    if labels and labels.key and labels.key != measures.key:
        disputed["key"] = None
    return measures.model_copy(update=disputed)


class BalancedWriter:
    """This class writes one pair's questions after another, and counts the attributes that they ask about."""

    def __init__(self, written: Iterable[Comparison]) -> None:
        """Start from the questions that the benchmark has already, which stay as they are."""
        self._closed, self._sentences = Counter[str](), Counter[str]()
        for comparison in written:
            self._count(comparison)

    def write(self, pair: PairFacts) -> Comparison:
        """Write a pair's three questions on its least used differences."""
        brief, (a, b) = pair.brief, pair.measures
        if len(clear := pair.differences()) < 2:
            return writer.decline(clear)
        # Whether the modes are asked about must not depend on whether they differ, or asking would give that away.
        modes = writer.mode_fact(a, b)
        askable = [*(fact for fact in clear if fact.poles[brief.short_answer].yes_no), *filter(None, [modes])]
        options = [(one, another) for one in askable for another in clear if one is not another]
        uses = [sorted((self._closed[fact.attribute] for fact in both), reverse=True) for both in options]
        yes_no, which = brief.pick(
            "closed", [both for both, used in zip(options, uses, strict=True) if used == min(uses)]
        )
        facts = [*clear, *([modes] if modes and mode(a) != mode(b) else [])]
        facts.sort(key=lambda fact: (fact is yes_no or fact is which, self._sentences[fact.attribute]))
        drafts = [
            writer.ask_same_mode(brief, yes_no, mode(a) == mode(b))
            if yes_no is modes
            else writer.ask_yes_no(brief, yes_no),
            writer.ask_which_track(brief, which),
            writer.ask_for_sentence(brief, *facts[:2]),
        ]
        self._count(comparison := brief.comparison(drafts))
        return comparison

    def _count(self, comparison: Comparison) -> None:
        for question in comparison.questions:
            (self._sentences if question.form == "sentence" else self._closed).update(question.attributes)
