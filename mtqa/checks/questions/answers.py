"""This check finds the questions whose whole answer the measurements and the other ears prove.

Only a question's and its answer's own words count, and all of them must be understood. The claims that a writer lists
may be true although its answer does not follow from them.
"""

from collections.abc import Iterator

from mtqa.checks.check import Check, Confirmation, Evidence, PairCase
from mtqa.checks.questions.claims import (
    check_claim,
    distinct_claims,
    implied_claims,
    topic_of,
    topics_with_values,
    trusted_claims,
    value_claims,
)
from mtqa.rules.group_parser import between_two, is_paper_form, reading_of
from mtqa.rules.question_parser import read_question
from mtqa.rules.sound_claims import read_sound_claims
from mtqa.rules.sound_findings import check_sounds
from mtqa.schemas.questions import SIDES, Claim, Draft, Side

Tracks = dict[Side, Evidence]


def _check(case: PairCase) -> Iterator[tuple[int, Confirmation]]:
    for index, question in enumerate(case.questions):
        prove = _proven_in_sentence if question.form == "sentence" else _proven_in_closed
        prove = prove if is_paper_form(question, tuple(case.tracks)) else _proven_in_group
        yield index, Confirmation(prove(question, case.tracks))


def _proven_in_closed(question: Draft, tracks: Tracks) -> set[str]:
    """Return a closed question's attributes if the audio proves its answer, and else none."""
    is_measured = read_question(question.form, question.question) and _all_hold(
        trusted_claims(question, tracks), tracks
    )
    return set(question.attributes) if is_measured or _settled_sounds(question, tracks) else set()


def _proven_in_group(question: Draft, tracks: Tracks) -> set[str]:
    """Return the attributes of a question with options or more than two tracks, if the audio proves its answer.

    Each wrong option must be proven wrong too.
    """
    answers = (question.model_copy(update={"answer": own}) for own in question.options or [question.answer])
    readings = [reading_of(own, tuple(tracks)) for own in answers]
    implied = implied_claims(question, tracks)
    is_read = all(own and own.claims and own.is_whole for own in readings) and implied == trusted_claims(
        question, tracks
    )
    if is_read and _all_hold(implied, tracks):
        return {topic_of(claim.measure) for claim, _ in implied}
    return set(question.attributes) if _settled_sounds(question, tracks) else set()


def _proven_in_sentence(question: Draft, tracks: Tracks) -> set[str]:
    """Return the attributes that a sentence compares, if the audio proves every part of it, and else none."""
    implied, values = implied_claims(question, tracks), between_two(value_claims(question.answer), SIDES)
    measured = [*implied, *((claim, True) for claim in values)]
    if not measured and not any(track.ears for track in tracks.values()):
        return set()
    sounds, stated = read_sound_claims(question), {topic_of(claim.measure) for claim in values}
    is_read = (
        sounds.is_whole
        and implied == trusted_claims(question, tracks)
        and topics_with_values(question.answer) <= stated
    )
    if not is_read or (measured and not _all_hold(measured, tracks)):
        return set()
    settled = _settled_sounds(question, tracks) if sounds.affirmed or sounds.more_singing else None
    if settled is not None and not settled:
        return set()
    of_both = {topic for topic in stated if {c.track for c in values if topic_of(c.measure) == topic} == set(SIDES)}
    return {topic_of(claim.measure) for claim, _ in implied} | of_both | (settled or set())


def _all_hold(claims: list[tuple[Claim, bool]], tracks: Tracks) -> bool:
    checked = (check_claim(claim, is_affirmed, tracks, []) for claim, is_affirmed in distinct_claims(claims))
    return bool(claims) and all(found.status == "confirmed" for found in checked)


def _settled_sounds(question: Draft, tracks: Tracks) -> frozenset[str]:
    ears = {side: track.ears for side, track in tracks.items()}
    return check_sounds(question, ears).settled if any(ears.values()) else frozenset()


CHECK = Check("answers v1", (), _check, english_note="Answers were not proven from the audio")
