"""This module compares a stated tempo, key or length with the measured one."""

from collections.abc import Sequence

from mtqa.rules.statement_parser import Span, Statements, relative
from mtqa.schemas.checks import CaptionCheck, Finding, Standing
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.questions import Measure

UNSURE = "since the measurement is unsure"
OCTAVE, RELATIVE = "as half or double the measured tempo", "as the relative key"
MAYBE_RELATIVE = "as it may be of the relative key"
AMBIGUOUS = (OCTAVE, RELATIVE, MAYBE_RELATIVE)
OF_A_PART = "as it may be true of a part"
POSSIBLE = "as it is one of several possible values"
MAX_TEMPO_RATIO = 1.5  # the widest stated tempo range (high / low) that can count as half or double the tempo


def check_caption(said: Statements, measured: Measurement, heard_seconds: float | None = None) -> CaptionCheck:
    """Check the first tempo, key and length that a caption states.

    If only a later statement fits, the first counts as not checkable, because the music may change.
    """
    findings = []
    if said.tempi:
        findings.append(check_tempo(said.tempi[0], measured, said.tempi[1:]))
    if said.keys:
        findings.append(check_key(said.keys[0], measured, said.keys[1:]))
    if said.lengths:
        findings.append(check_length(said.lengths[0], measured, said.lengths[1:], heard_seconds))
    return CaptionCheck(findings=findings)


def check_tempo(stated: Span, measured: Measurement, others: Sequence[Span] = ()) -> Finding:
    """Compare a stated tempo with the measured one.

    A mismatch counts as not checkable if the tempo is half or double the measured one, or may be true of part of the
    track. If the measured tempo is unsure, nothing is confirmed, but a tempo that fits no possible one is contradicted.
    """
    tempi = (measured.bpm,) if measured.bpm else measured.possible_bpm
    if not tempi:
        return finding("tempo", stated.text, "unsure", None, UNSURE)
    is_of_a_half = any(half.bpm and stated.fits(half.bpm) for half in measured.halves)
    is_of_a_part = is_of_a_half or any(span.fits(tempo) for span in others for tempo in tempi)
    if (bpm := measured.bpm) is None:
        excuse = POSSIBLE if any(map(stated.fits, tempi)) else is_of_a_part * OF_A_PART
        return finding("tempo", stated.text, _either([f"{tempo:.0f}" for tempo in tempi]) + " BPM", None, excuse)
    why = OCTAVE if octave_of(stated, bpm) else OF_A_PART if is_of_a_part else None
    return finding("tempo", stated.text, f"{bpm:.0f} BPM", stated.fits(bpm), why)


def octave_of(stated: Span, bpm: float) -> float | None:
    """Return half or double the measured tempo if that is what was stated, and otherwise None."""
    is_possible = stated.high < MAX_TEMPO_RATIO * stated.low and not stated.fits(bpm)
    return next((bpm * times for times in (0.5, 2) if is_possible and stated.fits(bpm * times)), None)


def check_key(stated: str, measured: Measurement, others: Sequence[str] = ()) -> Finding:
    """Compare a stated key, or a mode alone (major or minor), with the measured key.

    A wrong mode may be that of the relative key, so it counts as not checkable unless one of `others` (the text's other
    keys) names its tonic. If the measured key is unsure, nothing is confirmed, but a key that is not among the possible
    ones is contradicted.
    """
    measure: Measure = "key" if " " in stated else "mode"
    if (key := measured.key) is None:
        if measure == "key" and measured.possible_keys:
            return _check_possible_key(stated, measured, others)
        return finding(measure, stated, "unsure", None, UNSURE)  # the possible keys always include both modes
    if measure == "mode":
        tonics = [other for other in others if other.endswith(f" {stated}")]
        why = check_key(tonics[0], measured).why if tonics else MAYBE_RELATIVE
        return finding(measure, stated, key, key.endswith(stated), why)
    is_of_a_part = key in others or any(half.key == stated for half in measured.halves)
    why = RELATIVE if stated == relative(key) else is_of_a_part * OF_A_PART
    return finding(measure, stated, key, stated == key, why)


def _check_possible_key(stated: str, measured: Measurement, others: Sequence[str]) -> Finding:
    keys = measured.possible_keys
    is_of_a_part = any(key in others for key in keys) or any(half.key == stated for half in measured.halves)
    return finding("key", stated, _either(keys), None, POSSIBLE if stated in keys else is_of_a_part * OF_A_PART)


def _either(values: Sequence[str]) -> str:
    """Join alternatives, as in "60, 120 or 240"."""
    return " or ".join(filter(None, (", ".join(values[:-1]), values[-1])))


def check_length(
    stated: Span, measured: Measurement, others: Sequence[Span] = (), heard_seconds: float | None = None
) -> Finding:
    """Check a stated length. One that fits only the part that the captioner heard is not checkable."""
    is_of_a_part = any(span.fits(measured.duration) for span in others) or stated.fits(heard_seconds or -1e9)
    shown = f"{measured.duration:.0f} s"
    return finding("duration", stated.text, shown, stated.fits(measured.duration), is_of_a_part * OF_A_PART)


def finding(measure: Measure, stated: str, measured: str, holds: bool | None, excuse: str | None) -> Finding:
    """Return the result of comparing a stated value with the measured one: confirmed, contradicted or not checkable.

    A statement that does not hold is contradicted, unless `excuse` gives a reason why it cannot be checked.
    """
    status: Standing = "confirmed" if holds else "not_checkable" if excuse else "contradicted"
    why = excuse if status == "not_checkable" else None
    return Finding(measure=measure, stated=stated, measured=measured, status=status, why=why)
