"""This module judges questions without a model, by checking their claims on each half of each track alone.

A claim is a measurable statement, such as "Track A is faster". Each score is 1 plus the number of four checks that
pass. A half on which a measurement is unsure fails its checks.

- Correctness: in each of the four pairings of a half of A with a half of B, the claimed relation holds, and so does
  the one that the question and its answer spell out.
- Comparative validity: in each pairing it also holds by at least half of the smallest gap that is asked about.
- Reasoning quality: on each of the four halves, the stated values hold within their tolerance.

Voices, languages and instruments are not known by halves, so claims on them are compared with what the ears found.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import product

from pydantic import Field

from mtqa.engine.compute import Function
from mtqa.rules.question_parser import read_question
from mtqa.rules.scales import SCALES, Scale, mode
from mtqa.rules.sound_findings import SOUND_ATTRIBUTES, SoundResult, check_sounds
from mtqa.schemas.base import Record
from mtqa.schemas.measurements import Measurement, Measures
from mtqa.schemas.observations import Ears
from mtqa.schemas.questions import SIDES, Claim, Judgement, Question, Side, Verdict, other

MIN_AUDIBLE_GAP = 0.5  # in units of a clear difference (`Scale.clear`)
UNCHECKED_SCORE = 3  # for a question that no measurement can check, such as a model's question on mood
EASY_GAPS = (3, 2, 1.4)  # gaps of at least this many clear differences give difficulty 1, 2 and 3
OPPOSITES = {"higher_than_other": "lower_than_other", "same_as_other": "differs_from_other"}
OPPOSITES |= {another: one for one, another in OPPOSITES.items()}
HALVES = ("first", "second")
_SCALES: dict[str, Scale] = {name: scale for name, scale in SCALES.items()}  # noqa: C416 (widens the key's type)


class Case(Record):
    """This record holds the rule-based judge's input for one pair: its questions and both tracks' measurements."""

    questions: list[Question]
    track_a: Measurement
    track_b: Measurement
    ears: dict[Side, Ears] | None = Field(default=None, exclude_if=lambda ears: ears is None)


def case_of(questions: list[Question], measured: Sequence[Measurement], ears: Sequence[Ears]) -> Case:
    """Return the judge's input for a pair. It has the ears' observations only if a question needs them."""
    is_needed = any(ears) and any(SOUND_ATTRIBUTES.intersection(question.attributes) for question in questions)
    own = dict(zip(SIDES, ears, strict=True)) if is_needed else None
    return Case(questions=questions, track_a=measured[0], track_b=measured[1], ears=own)


def _judge(case: Case) -> Judgement:
    tracks = dict(zip(SIDES, (case.track_a, case.track_b), strict=True))
    return Judgement(verdicts=[_verdict(question, tracks, case.ears) for question in case.questions])


def _verdict(question: Question, tracks: dict[Side, Measurement], ears: dict[Side, Ears] | None) -> Verdict:
    relations = [claim for claim in question.claims if claim.relation != "is"] + list(_claims_of_answer(question))
    values = [claim for claim in question.claims if claim.relation == "is"]
    covered = {"key" if claim.measure == "mode" else claim.measure for claim in relations}
    covered &= {*SCALES, "key"}
    sounds = check_sounds(question, ears) if ears else SoundResult([], frozenset())
    if wrong := [found.describe() for found in sounds.findings if found.status == "contradicted"]:
        scores, rationale = [1, *[UNCHECKED_SCORE] * 3], f"A claim is {wrong[0]}."
    elif unchecked := [a for a in question.attributes if a not in covered | sounds.settled]:
        scores, rationale = [UNCHECKED_SCORE] * 4, f"No measurement can check the comparison of {', '.join(unchecked)}."
    else:
        faults = [_relation_faults(relations, tracks, margin) for margin in (0, MIN_AUDIBLE_GAP)]
        faults.append(_value_faults(values, tracks))
        scores = [*(5 - len(found) for found in faults), _difficulty(question, relations, tracks)]
        leads = ("Does not hold", "Too small to hear", "A stated value does not hold")
        faults[1] = {place: fault for place, fault in faults[1].items() if place not in faults[0]}
        notes = [
            f"{lead} {place}: {fault}."
            for lead, found in zip(leads, faults, strict=True)
            for place, fault in found.items()
        ]
        holds = ["Holds clearly in all four pairings of halves, as does each stated value on each half."] * bool(
            covered
        )
        rationale = " ".join(notes or [*holds, *["Agrees with the ears or labels."] * bool(sounds.settled)])
    names = ("correctness", "comparative_validity", "reasoning_quality", "difficulty")
    return Verdict.model_validate(dict(zip(names, scores, strict=True), item_id=question.item_id, rationale=rationale))


def _claims_of_answer(question: Question) -> Iterator[Claim]:
    """Yield the comparisons that a question and its answer make in words, such as "Track A is faster".

    They may differ from the claims that the question's writer listed with it.
    """
    asked = read_question(question.form, question.question)
    for claim, is_affirmed in asked.claims(question.answer) if asked and asked.relation != "is" else ():
        yield claim if is_affirmed else claim.model_copy(update={"relation": OPPOSITES[claim.relation]})


def _relation_faults(claims: list[Claim], tracks: dict[Side, Measurement], margin: float) -> dict[str, str]:
    """Check comparisons such as "Track A is faster" on each half of Track A against each half of Track B.

    Return the pairings of halves in which one fails, with the measured values.
    """
    faults = {}
    for in_a, in_b in product(range(2), repeat=2):
        halves = {side: tracks[side].halves[half] for side, half in zip(SIDES, (in_a, in_b), strict=True)}
        for claim in claims:
            if not _relation_holds(claim, halves[claim.track], halves[other(claim.track)], margin):
                shown = " against ".join(_value_text(claim, halves[side]) for side in SIDES)
                faults[f"between A's {HALVES[in_a]} half and B's {HALVES[in_b]}"] = f"{_name_of(claim)} {shown}"
    return faults


def _value_faults(claims: list[Claim], tracks: dict[Side, Measurement]) -> dict[str, str]:
    """Return each half of a track on which a stated value, such as "120 BPM", is wrong, with the measured value."""
    return {
        f"on the {name} half of {claim.track}": f"{_name_of(claim)} {_value_text(claim, half)}, stated as {claim.value}"
        for claim in claims
        for name, half in zip(HALVES, tracks[claim.track].halves, strict=True)
        if not _value_holds(claim, half, tracks[claim.track].duration)
    }


def _relation_holds(claim: Claim, own: Measures, another: Measures, margin: float) -> bool:
    if claim.measure in _SCALES:
        gap = _SCALES[claim.measure].gap(own, another)
        if gap is None:
            return False
        holds = {"higher_than_other": gap > margin, "lower_than_other": -gap > margin}
        return holds.get(claim.relation, (abs(gap) < MIN_AUDIBLE_GAP) == (claim.relation == "same_as_other"))
    one, two = _key_or_mode(claim, own), _key_or_mode(claim, another)
    return bool(one and two) and claim.relation == ("same_as_other" if one == two else "differs_from_other")


def _value_holds(claim: Claim, half: Measures, duration: float) -> bool:
    stated = (claim.value or "").replace("−", "-").replace(",", "")
    if claim.measure in ("key", "mode"):
        return stated.casefold() == (_key_or_mode(claim, half) or "unsure").casefold() != "unsure"
    if not (number := re.search(r"-?\d+(\.\d+)?", stated)):
        return False
    if claim.measure == "duration":
        return abs(float(number[0]) - duration) <= 0.05 * duration
    measured = _SCALES[claim.measure].value(half)
    return measured is not None and _SCALES[claim.measure].is_near(float(number[0]), measured)


def _difficulty(question: Question, claims: list[Claim], tracks: dict[Side, Measurement]) -> int:
    """Return a question's difficulty from 1 to 5, which grows as the smallest difference that it asks about shrinks.

    A sentence question gets one more. Telling major from minor counts as a difference just large enough to ask about.
    """
    gaps = [_SCALES[c.measure].gap(*tracks.values()) if c.measure in _SCALES else 1 for c in claims]
    smallest = min((abs(gap or 0) for gap in gaps), default=EASY_GAPS[0])
    return 1 + sum(smallest < easy for easy in EASY_GAPS) + (question.form == "sentence")


def _key_or_mode(claim: Claim, measures: Measures) -> str | None:
    return {"mode": mode(measures), "key": measures.key}.get(claim.measure)


def _value_text(claim: Claim, measures: Measures) -> str:
    if claim.measure not in _SCALES:
        return _key_or_mode(claim, measures) or "unsure"
    value = _SCALES[claim.measure].value(measures)
    return "unsure" if value is None else _SCALES[claim.measure].spell(value)


def _name_of(claim: Claim) -> str:
    return claim.measure.replace("_", " ")


JUDGE = Function(_judge, "rules: stability on halves v2")
