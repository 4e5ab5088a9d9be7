"""This check compares the answer to "Which track stands apart in tempo?", and the like, with the measurements."""

from collections.abc import Iterator

from mtqa.checks.check import Check, Confirmation, PairCase, Result, flag_of
from mtqa.checks.questions.claims import TOO_CLOSE
from mtqa.checks.values import AMBIGUOUS, UNSURE, finding
from mtqa.rules.group_parser import reading_of
from mtqa.rules.scales import SCALES
from mtqa.rules.solver import odd_margin

MIN_MARGIN = 0.5  # in clear differences; nearer to 0 than this, a listener might choose another track


def _check(case: PairCase) -> Iterator[tuple[int, Result]]:
    measured = {side: track.measured for side, track in case.tracks.items()}
    for index, question in enumerate(case.questions if len(measured) > 2 else ()):
        reading = reading_of(question, tuple(measured))
        if not (reading and reading.odd_one) or reading.odd_one[0] not in ("tempo", *question.attributes):
            continue
        measure, track = reading.odd_one
        margin, scale = odd_margin(measure, track, measured), SCALES[measure]
        values = (scale.value(own) if own else None for own in measured.values())
        shown = ", ".join("unsure" if value is None else scale.spell(value) for value in values)
        stated = (found for own in case.tracks.values() for found in own.caption.findings if found.measure == measure)
        why = next((found.why for found in stated if found.why in AMBIGUOUS), None)
        why = why or (UNSURE if margin is None else TOO_CLOSE if abs(margin) < MIN_MARGIN else None)
        claim = f"{track} stands apart in {measure.replace('_', ' ')}"
        found = finding(measure, claim, shown, None if why else (margin or 0) > 0, why)
        yield index, found
        if flag := flag_of(found):
            yield index, flag
        elif found.status == "confirmed":
            yield index, Confirmation(question.attributes)


CHECK = Check("odd one out v1", (), _check)
