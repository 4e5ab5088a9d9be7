"""This module answers a question from its text and its tracks' measurements, and says how clearly an answer holds.

All distances are in clear differences, the smallest gap that the rules ask about (see `scales.py`).
"""

from collections.abc import Mapping, Sequence

from mtqa.rules.group_parser import Reading, read_answer_claims
from mtqa.rules.scales import SCALES
from mtqa.schemas.measurements import Measures
from mtqa.schemas.question_spec import fixed_choices
from mtqa.schemas.questions import Claim, Side

Tracks = Mapping[Side, Measures | None]


def measured_answer(form: str, question: str, options: Sequence[str], tracks: Tracks) -> str | None:
    """Return the one answer that the measurements support, written as a gold answer is, or else None."""
    supported = []
    for answer in options or fixed_choices(form, len(tracks)):
        reading = read_answer_claims(form, question, answer, tuple(tracks))
        if reading and reading.is_whole and (margin(reading, tracks) or 0) > 0:
            supported.append(answer)
    return supported[0] if len(supported) == 1 else None


def margin(reading: Reading, tracks: Tracks) -> float | None:
    """Return by how much what an answer says is true, which is negative if it is false, or None if that is unsure."""
    if reading.odd_one:
        return odd_margin(*reading.odd_one, tracks)
    gaps = [claim_margin(claim, tracks) for claim in reading.claims]
    weakest = min((gap for gap in gaps if gap is not None), default=0)
    if None in gaps and weakest >= 0:
        return None
    return weakest if reading.is_affirmed else -weakest


def claim_margin(claim: Claim, tracks: Tracks) -> float | None:
    """Return by how much one track is higher or lower than another, as a claim says, or None if that is unsure."""
    own, another = (tracks[side] for side in claim.sides)
    gap = SCALES[claim.measure].gap(own, another) if own and another and claim.measure in SCALES else None
    return gap and (gap if claim.relation == "higher_than_other" else -gap)


def places(measure: str, tracks: Tracks) -> dict[Side, float] | None:
    """Return each track's place on a property's scale, from the lowest to the highest, or None if one is unsure."""
    first = next(iter(tracks.values()))
    gaps = {side: SCALES[measure].gap(own, first) if own and first else None for side, own in tracks.items()}
    known = {side: gap for side, gap in gaps.items() if gap is not None}
    return dict(sorted(known.items(), key=lambda found: found[1])) if len(known) == len(tracks) else None


def odd_margin(measure: str, track: Side, tracks: Tracks) -> float | None:
    """Return by how much a track is farther from the nearest other one than the others are from each other."""
    if not (placed := places(measure, tracks)):
        return None
    own = placed.pop(track)
    return min(abs(own - place) for place in placed.values()) - (max(placed.values()) - min(placed.values()))
