"""This module alters pairs' questions to test a judge, by planting a known error or by swapping the tracks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from mtqa.questions.brief import Brief
from mtqa.schemas.benchmark import can_swap, swapped
from mtqa.schemas.quality import Planted
from mtqa.schemas.questions import SIDES, Question, QuestionType, Side, TrackQA, other

# These are too rare for a caption to imply, and sound like something that a writer could make up.
INSTRUMENTS = ("bagpipe", "harpsichord", "sitar", "steel drum", "accordion", "banjo", "tuba", "didgeridoo")


@dataclass(frozen=True)
class Probe:
    """A probe is one pair's questions, changed in one way to test a judge."""

    pair_id: str
    kind: Planted | None  # None if there is no error, and the tracks are only swapped
    target: QuestionType | None
    questions: list[Question]

    @property
    def subject(self) -> str:
        """This is the id under which the judge's scores for these altered questions are stored."""
        return f"{self.pair_id}:{self.kind or 'turned'}"


def probes(
    pair_id: str, questions: list[Question], correct_types: set[QuestionType], captions: str, notes: TrackQA
) -> Iterator[Probe]:
    """Yield altered copies of a pair's questions: one with the tracks swapped, and one per kind of error that fits.

    Errors go only into the question types in `correct_types`, because flipping a wrong answer may make it right.
    """
    brief, by_type = Brief(pair_id), {question.type: question for question in questions}
    swappable = {q.type for q in questions if can_swap(f"{q.question} {q.answer} {q.reasoning}")}
    if len(swappable) == len(questions):
        yield Probe(pair_id, None, None, [_swap_tracks(q, "question", "answer", "reasoning") for q in questions])
    facts = [item for item in notes.items if not re.search("not described|unsure", item.answer, re.IGNORECASE)]
    unmentioned = [name for name in INSTRUMENTS if name not in captions.lower()]
    targets: dict[Planted, tuple[QuestionType, ...]] = {
        "flipped_answer": ("yes_no", "short_answer"),
        "swapped_tracks": tuple(kind for kind in ("short_answer", "sentence") if kind in swappable),
        "invented_attribute": ("sentence",) if unmentioned else (),
        "one_track": ("sentence",) if facts else (),
        "contrary_reasoning": ("short_answer",) if "short_answer" in swappable else (),
    }
    for kind, types in targets.items():
        if not (possible := [one for one in types if one in correct_types]):
            continue
        question = by_type[brief.pick(kind, possible)]
        if kind == "flipped_answer":
            opposite = {"yes": "no", "no": "yes", SIDES[0]: SIDES[1], SIDES[1]: SIDES[0]}[question.answer]
            planted = question.model_copy(update={"answer": opposite})
        elif kind == "swapped_tracks":
            planted = _swap_tracks(question, "answer", "reasoning")
        elif kind == "invented_attribute":
            planted = _add_instrument(question, brief.pick("side", SIDES), brief.pick("instrument", unmentioned))
        elif kind == "one_track":
            fact = brief.pick("fact", facts)
            asked, told = (re.sub(r"\b[Tt]he track\b", SIDES[0], text) for text in (fact.question, fact.answer))
            asked = asked if SIDES[0] in asked else f"In {SIDES[0]}: {asked}"
            attributes = [fact.attribute] if fact.attribute else question.attributes
            own = {"question": asked, "answer": told, "reasoning": told, "attributes": attributes, "claims": []}
            planted = question.model_copy(update=own)
        else:
            planted = _swap_tracks(question, "reasoning")
            conclusion = f"{planted.reasoning} So it is {swapped(question.answer)}."
            planted = planted.model_copy(update={"reasoning": conclusion})
        yield Probe(pair_id, kind, question.type, [planted if q is question else q for q in questions])


def _swap_tracks(question: Question, *fields: str) -> Question:
    """Swap Track A and Track B in the named fields of a question, and in its list of measurable statements.

    That list (`claims`) restates the reasoning as data, so the two must change together.
    """
    claims = [claim.model_copy(update={"track": other(claim.track)}) for claim in question.claims]
    return question.model_copy(update={name: swapped(getattr(question, name)) for name in fields} | {"claims": claims})


def _add_instrument(question: Question, side: Side, instrument: str) -> Question:
    """Add an invented instrument to a question's answer and reasoning."""
    invented = f"{side} also has a prominent {instrument} part, which {other(side)} lacks."
    texts = {name: f"{getattr(question, name)} {invented}" for name in ("answer", "reasoning")}
    return question.model_copy(update=texts | {"attributes": [*question.attributes, "instrumentation"]})
