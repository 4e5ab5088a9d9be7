"""This module judges questions without a model, by checking their claims on each half of each track alone.

A claim is a measurable statement, such as "Track A is faster". Each score is 1 plus the number of four checks that
pass. A half on which a measurement is unsure fails its checks.

- Correctness: in each of the four pairings of a half of A with a half of B, the claimed relation holds, and so does
  the one that the question and its answer spell out.
- Comparative validity: in each pairing it also holds by at least half of the smallest gap that is asked about.
- Reasoning quality: on each of the four halves, the stated values hold within their tolerance.

A larger group has more pairings and halves, and each quarter of them that has a fault costs one point.

Voices, languages and instruments are not known by halves, so claims on them are compared with what the ears found.
"""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import product

from pydantic import Field

from mtqa.engine.compute import Function
from mtqa.rules.group_parser import between_two, is_paper_form, reading_of, spelt_out
from mtqa.rules.question_parser import read_question
from mtqa.rules.scales import SCALES, mode
from mtqa.rules.solver import claim_margin, odd_margin
from mtqa.rules.sound_findings import SOUND_ATTRIBUTES, SoundResult, check_sounds
from mtqa.schemas.base import Record
from mtqa.schemas.measurements import Measurement, Measures
from mtqa.schemas.observations import Ears
from mtqa.schemas.question_spec import LABELS, NUMBER_WORDS
from mtqa.schemas.questions import Claim, Judgement, Question, Side, Verdict

MIN_AUDIBLE_GAP = 0.5  # in units of a clear difference (`Scale.clear`)
UNCHECKED_SCORE = 3  # for a question that no measurement can check, such as a model's question on mood
EASY_GAPS = (3, 2, 1.4)  # gaps of at least this many clear differences give difficulty 1, 2 and 3
OPPOSITES = {"higher_than_other": "lower_than_other", "same_as_other": "differs_from_other"}
OPPOSITES |= {another: one for one, another in OPPOSITES.items()}
HALVES = ("first", "second")
MAX_FAULTS_SHOWN = 4  # of each kind, in a rationale


class Case(Record):
    """This record holds the rule-based judge's input for one pair: its questions and its tracks' measurements."""

    questions: list[Question]
    track_a: Measurement
    track_b: Measurement
    more_tracks: list[Measurement] = Field(default_factory=list, exclude_if=lambda tracks: not tracks)
    ears: dict[Side, Ears] | None = Field(default=None, exclude_if=lambda ears: ears is None)


def case_of(questions: list[Question], measured: Sequence[Measurement], ears: Sequence[Ears]) -> Case:
    """Return the judge's input for a pair. It has the ears' observations only if a question needs them."""
    is_needed = any(ears) and any(SOUND_ATTRIBUTES.intersection(question.attributes) for question in questions)
    own = dict(zip(LABELS, ears, strict=False)) if is_needed else None
    return Case(questions=questions, track_a=measured[0], track_b=measured[1], more_tracks=[*measured[2:]], ears=own)


def _judge(case: Case) -> Judgement:
    tracks = dict(zip(LABELS, (case.track_a, case.track_b, *case.more_tracks), strict=False))
    return Judgement(verdicts=[_verdict(question, tracks, case.ears) for question in case.questions])


def _verdict(question: Question, tracks: dict[Side, Measurement], ears: dict[Side, Ears] | None) -> Verdict:
    listed, reading = between_two(question.claims, tuple(tracks)), reading_of(question, tuple(tracks))
    relations = [claim for claim in listed if claim.relation != "is"] + list(_claims_of_answer(question, tracks))
    values, pairings = [claim for claim in listed if claim.relation == "is"], 2 ** len(tracks)
    covered = {"key" if claim.measure == "mode" else claim.measure for claim in relations}
    covered &= {*SCALES, "key"}
    sounds = check_sounds(question, ears) if ears else SoundResult([], frozenset())
    if wrong := [found.describe() for found in sounds.findings if found.status == "contradicted"]:
        scores, rationale = [1, *[UNCHECKED_SCORE] * 3], f"A claim is {wrong[0]}."
    elif unchecked := [a for a in question.attributes if a not in covered | sounds.settled]:
        scores, rationale = [UNCHECKED_SCORE] * 4, f"No measurement can check the comparison of {', '.join(unchecked)}."
    else:
        faults = [_relation_faults(relations, tracks, margin) for margin in (0, MIN_AUDIBLE_GAP)]
        if reading and reading.odd_one:
            odd = (_odd_faults(*reading.odd_one, tracks, margin) for margin in (0, MIN_AUDIBLE_GAP))
            faults = [own | found for own, found in zip(odd, faults, strict=True)]
        faults.append(_value_faults(values, tracks))
        shares = (
            len(found) / tried for found, tried in zip(faults, (pairings, pairings, 2 * len(tracks)), strict=True)
        )
        scores = [*(5 - math.ceil(4 * share) for share in shares), _difficulty(question, relations, tracks)]
        leads = ("Does not hold", "Too small to hear", "A stated value does not hold")
        faults[1] = {place: fault for place, fault in faults[1].items() if place not in faults[0]}
        notes = [
            f"{lead} {place}: {fault}."
            for lead, found in zip(leads, faults, strict=True)
            for place, fault in list(found.items())[:MAX_FAULTS_SHOWN]
        ]
        count = NUMBER_WORDS.get(pairings, pairings)
        holds = [f"Holds clearly in all {count} pairings of halves, as does each stated value on each half."]
        holds *= bool(covered)
        rationale = " ".join(notes or [*holds, *["Agrees with the ears or labels."] * bool(sounds.settled)])
    names = ("correctness", "comparative_validity", "reasoning_quality", "difficulty")
    return Verdict.model_validate(dict(zip(names, scores, strict=True), item_id=question.item_id, rationale=rationale))


def _claims_of_answer(question: Question, tracks: dict[Side, Measurement]) -> Iterator[Claim]:
    """Yield the comparisons that a question and its answer make in words, such as "Track A is faster".

    They may differ from the claims that the question's writer listed with it.
    """
    labels = tuple(tracks)
    if is_paper_form(question, labels):
        asked = None if question.language else read_question(question.form, question.question)
        said = asked.claims(question.answer) if asked and asked.relation != "is" else []
    else:
        said = spelt_out(question, labels, lambda claim: claim_margin(claim, tracks) or 0)
    for claim, is_affirmed in said:
        yield claim if is_affirmed else claim.model_copy(update={"relation": OPPOSITES[claim.relation]})


def _relation_faults(claims: list[Claim], tracks: dict[Side, Measurement], margin: float) -> dict[str, str]:
    """Check comparisons such as "Track A is faster" on each half of Track A against each half of Track B.

    Return the pairings of halves in which one fails, with the measured values.
    """
    return {
        place: f"{_name_of(claim)} {' against '.join(_value_text(claim, halves[side]) for side in sorted(claim.sides))}"
        for place, halves in _pairings(tracks)
        for claim in claims
        if not _relation_holds(claim, halves[claim.track], halves[claim.sides[1]], margin)
    }


def _odd_faults(measure: str, track: Side, tracks: dict[Side, Measurement], margin: float) -> dict[str, str]:
    """Return the pairings of halves in which a track does not stand apart from the others by more than `margin`."""
    return {
        place: f"{track} does not stand apart in {measure.replace('_', ' ')}"
        for place, halves in _pairings(tracks)
        if (odd_margin(measure, track, halves) or 0) <= margin
    }


def _pairings(tracks: dict[Side, Measurement]) -> Iterator[tuple[str, dict[Side, Measures]]]:
    """Yield each way to take one half of every track, with words such as "between A's first half and B's second"."""
    for chosen in product(range(2), repeat=len(tracks)):
        taken = dict(zip(tracks, chosen, strict=True))
        first, *rest = (f"{side[-1]}'s {HALVES[half]}" for side, half in taken.items())
        yield f"between {' and '.join([f'{first} half', *rest])}", {s: tracks[s].halves[h] for s, h in taken.items()}


def _value_faults(claims: list[Claim], tracks: dict[Side, Measurement]) -> dict[str, str]:
    """Return each half of a track on which a stated value, such as "120 BPM", is wrong, with the measured value."""
    return {
        f"on the {name} half of {claim.track}": f"{_name_of(claim)} {_value_text(claim, half)}, stated as {claim.value}"
        for claim in claims
        for name, half in zip(HALVES, tracks[claim.track].halves, strict=True)
        if not _value_holds(claim, half, tracks[claim.track].duration)
    }


def _relation_holds(claim: Claim, own: Measures, another: Measures, margin: float) -> bool:
    if claim.measure in SCALES:
        gap = SCALES[claim.measure].gap(own, another)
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
    measured = SCALES[claim.measure].value(half)
    return measured is not None and SCALES[claim.measure].is_near(float(number[0]), measured)


def _difficulty(question: Question, claims: list[Claim], tracks: dict[Side, Measurement]) -> int:
    """Return a question's difficulty from 1 to 5, which grows as the smallest difference that it asks about shrinks.

    A sentence or an ordering gets one more. Telling major from minor counts as a difference just large enough to ask
    about.
    """
    gaps = [SCALES[c.measure].gap(tracks[c.track], tracks[c.sides[1]]) if c.measure in SCALES else 1 for c in claims]
    smallest = min((abs(gap or 0) for gap in gaps), default=EASY_GAPS[0])
    return 1 + sum(smallest < easy for easy in EASY_GAPS) + (question.form in ("sentence", "ordering"))


def _key_or_mode(claim: Claim, measures: Measures) -> str | None:
    return {"mode": mode(measures), "key": measures.key}.get(claim.measure)


def _value_text(claim: Claim, measures: Measures) -> str:
    if claim.measure not in SCALES:
        return _key_or_mode(claim, measures) or "unsure"
    value = SCALES[claim.measure].value(measures)
    return "unsure" if value is None else SCALES[claim.measure].spell(value)


def _name_of(claim: Claim) -> str:
    return claim.measure.replace("_", " ")


JUDGE = Function(_judge, "rules: stability on halves v2")
