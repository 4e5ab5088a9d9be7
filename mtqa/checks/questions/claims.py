"""This check compares a question's claims, such as "Track A is faster", with the measured audio.

It covers the claims that the question's writer listed as data, and those that can be read from its text.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from mtqa.checks import values
from mtqa.checks.check import CAPTION_REASON, Check, Evidence, PairCase, flag_of
from mtqa.checks.labelled_values import labelled_measurement, weigh
from mtqa.checks.values import UNSURE, finding
from mtqa.rules.group_parser import NEGATED, between_two, is_paper_form, spelt_out
from mtqa.rules.question_parser import read_clause, read_question
from mtqa.rules.scales import SCALES
from mtqa.rules.statement_parser import Span, Statements, keys, length, plain, read_statements, relative, tempi
from mtqa.schemas.checks import Finding, Flag, FlagRule
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.questions import Claim, Draft, Measure, Side

TOO_CLOSE, NO_VALUE = "as too close to call", "as it gives no value that is measured"
EITHER_READING = "as it turns on half or double the tempo, or on the relative key"
NOTHING = Statements()
_UNITS = {"loudness": "LUFS", "dynamics": "LU", "brightness": "Hz", "bass_weight": "%", "rhythmic_density": "attacks"}
_RELATIONS = {
    "higher_than_other": "higher than the other's",
    "lower_than_other": "lower than the other's",
    "same_as_other": "the same as the other's",
    "differs_from_other": "other than the other's",
}
# A writer who names one of these means what is measured. A "darker tone", however, may well be a mood.
UNAMBIGUOUS_MEASURES = ("tempo", "key", "mode", "duration")
_CLAUSES = re.compile(r"[.!?;](?:\s|$)|\n|\b(?:while|whereas|but|and(?= Track))\b", re.IGNORECASE)
_MAY_MEAN_EITHER = re.compile(
    r"\b(than|vs|versus|respectively|both|unlike|(?<!-)like|compared|other|against|not|if|would)\b", re.I
)
_VALUES = {
    "tempo": re.compile(r"\d\W?(bpm|beats)", re.IGNORECASE),
    "key": re.compile(r"\b[A-G]\S{0,6}(?: flat| sharp)?\W(?i:major|minor)\b|(?i:major|minor)\W(?i:key|mode|tonal)"),
    "duration": re.compile(r"\d:\d\d|\d\W?(s|seconds?|minutes?)\b (long|in length)", re.IGNORECASE),
}
_SIDE = re.compile(r"\bTrack [A-E]\b")
_SUPPORT = {"contradicted": 0, "doubted": 1, "not_checkable": 2, "confirmed": 3}


@dataclass(frozen=True)
class Margins:
    """These are the gaps between two tracks' values at which they count as higher, not higher, the same or different.

    The unit is a doubling for tempo and length, and otherwise the smallest gap that the offline rules ask about (such
    as 4 LU of loudness).
    """

    higher: float  # a gap above this counts as higher
    not_higher: float  # a gap below this counts as not higher
    same: float
    different: float


EXACT_MARGINS = Margins(math.log2(1.02), math.log2(1.01), math.log2(1.03), math.log2(1.1))
# A measurement and a person may order two tracks differently where the gap is small.
PERCEPTUAL_MARGINS = Margins(0.25, -0.5, 0.5, 1)


def check_question(question: Draft, tracks: dict[Side, Evidence]) -> tuple[list[Finding], list[Flag]]:
    """Check each measurable statement in a question against the audio, and return the results and any faults.

    A result (a Finding) is confirmed, contradicted or not checkable. A fault (a Flag) is, for example, a contradicted
    statement or one that depends on an ambiguous value.
    """
    labels = tuple(tracks)
    is_affirmed = question.answer == "yes" and not re.search(r"\b(or|either)\b", question.question)
    is_statement = question.form == "sentence" or (question.options and not NEGATED.search(question.question))
    in_answer = between_two(value_claims(question.answer if is_statement else question.question * is_affirmed), labels)
    implied = trusted_claims(question, tracks)
    relied_on = [*((claim, True) for claim in (*in_answer, *between_two(question.claims, labels))), *implied]
    in_reasoning = between_two(value_claims(question.reasoning), labels)
    claims = distinct_claims([*relied_on, *((claim, True) for claim in in_reasoning)])
    stated = [claim for claim, is_affirmed in claims if is_affirmed and claim.relation == "is"]
    findings = [check_claim(claim, is_affirmed, tracks, stated) for claim, is_affirmed in claims]

    flags = []
    for (_, is_so), flag in zip(claims, map(flag_of, findings), strict=True):
        if flag and question.options and not is_so:  # Only a wrong option is denied.
            flags.append(flag.model_copy(update={"reason": f"a wrong option may be true too: {flag.reason}"}))
        elif flag:
            flags.append(flag)
    topics = {topic_of(name) for name in (*question.attributes, *(claim.measure for claim, _ in relied_on))}
    checked = [(claim, found) for (claim, _), found in zip(claims, findings, strict=True)]
    compared = {topic_of(claim.measure) for claim, _ in checked if claim.relation != "is"}
    settled = {topic_of(claim.measure) for claim, found in checked if claim.relation != "is" and not found.why}
    for claim, found in checked:
        # A value that only supports a comparison may be ambiguous, if the comparison holds under both readings.
        is_the_answer = claim in in_answer or topic_of(claim.measure) in topics - compared
        if found.why == EITHER_READING or (found.why in values.AMBIGUOUS and is_the_answer):
            reason = f"it claims that {found.stated}, which depends on the reading; {found.heard}"
            flags.append(Flag(rule="ambiguous", reason=reason))
    # A true comparison does not prove the values that come with it.
    asked, reasoned = (
        topics_with_values(f"{question.question} {question.answer}"),
        topics_with_values(question.reasoning),
    )
    unverified = (topics - settled) | asked | (topics & reasoned)
    undecided = (
        (topics - {topic_of(claim.measure) for claim, _ in checked})
        | (asked - compared)
        | topics_with_values(question.answer)
    )
    return findings, flags + list(_caption_flags(unverified, undecided, tracks))


def trusted_claims(question: Draft, tracks: dict[Side, Evidence]) -> list[tuple[Claim, bool]]:
    """Return the implied comparisons that are surely about what is measured, as the words or the attributes show."""
    trusted = (*UNAMBIGUOUS_MEASURES, *question.attributes)
    return [(claim, is_so) for claim, is_so in implied_claims(question, tracks) if claim.measure in trusted]


def implied_claims(question: Draft, tracks: dict[Side, Evidence]) -> list[tuple[Claim, bool]]:
    """Return the comparisons that the question and answer imply, each with whether it is affirmed or denied."""
    if not is_paper_form(question, tuple(tracks)):
        return spelt_out(question, tuple(tracks), lambda claim: _SUPPORT[check_claim(claim, True, tracks, []).status])
    if question.form == "sentence":
        return [(claim, True) for clause in _CLAUSES.split(question.answer) for claim in read_clause(clause)]
    asked = read_question(question.form, question.question)
    if not asked and question.form == "pick_track":  # "which has X and Y" implies that the answer has X
        asked = read_question(question.form, question.question.partition(" and ")[0])
    if asked and question.answer == "no" and len(asked.subjects) > 1:  # "not both" fails only if each holds
        each = [claim for claim, _ in asked.claims("yes")]
        return [(each[0], False)] * all(check_claim(claim, True, tracks, []).status == "confirmed" for claim in each)
    return asked.claims(question.answer) if asked else []


def topics_with_values(text: str) -> set[str]:
    """Return the topics (tempo, key or duration) for which a text states a value."""
    return {topic for topic, value in _VALUES.items() if value.search(text)}


def _caption_flags(unverified: set[str], undecided: set[str], tracks: dict[Side, Evidence]) -> Iterator[Flag]:
    """Report a fault if a question relies on a tempo, key or length that a caption gets wrong or leaves ambiguous.

    `unverified` has the topics (such as tempo) on which only the captions support the question. `undecided` has those
    on which an ambiguous value decides the answer.
    """
    for side, track in tracks.items():
        for found in (own for own in track.caption.findings if own.measure in UNAMBIGUOUS_MEASURES):
            topic = topic_of(found.measure)
            evidence = f"{side}'s caption gives as {found.stated}; {found.heard}"
            reason = f"{CAPTION_REASON} {topic}, which {evidence}"
            if topic in unverified and found.status == "contradicted":
                yield Flag(rule="caption_contradicted", reason=reason)
            elif topic in unverified and found.status == "doubted":
                yield Flag(rule="doubted", reason=reason, ear=found.ear)
            elif topic in undecided and found.why in values.AMBIGUOUS:
                yield Flag(rule="ambiguous", reason=reason)


def topic_of(name: str) -> str:
    """Return the attribute that a measure belongs to, which is "key" for the mode and else the measure itself."""
    return "key" if name == "mode" else name


def value_claims(text: str) -> Iterator[Claim]:
    """Yield the tempo, key and length that a text states, from the clauses that are about one track only."""
    for clause in _CLAUSES.split(text):
        sides = set(_SIDE.findall(clause))
        if len(sides) == 1 and (said := read_statements(clause)) != NOTHING and not _MAY_MEAN_EITHER.search(clause):
            if read_statements(text) == NOTHING:  # The whole text may show that the words are lyrics, for example.
                return
            side = sides.pop()
            found = [
                *(("tempo", span.text) for span in said.tempi if len(said.tempi) == 1),
                *(("key" if " " in key else "mode", key) for key in said.keys if len(said.keys) == 1),
                *(("duration", span.text) for span in said.lengths[:1]),
            ]
            for measure, value in found:
                yield Claim.model_validate({"measure": measure, "track": side, "relation": "is", "value": value})


def distinct_claims(claims: list[tuple[Claim, bool]]) -> list[tuple[Claim, bool]]:
    """Drop each statement about a measurable property that repeats an earlier one in other words.

    For example, "Track A is not slower" repeats "Track A is faster".
    """
    found: dict[tuple[object, ...], tuple[Claim, bool]] = {}
    for claim, is_affirmed in claims:
        if claim.relation == "is":
            value = _parse_value(claim)
            meaning: tuple[object, ...] = (claim.track, getattr(value, "value", value) or claim.value, is_affirmed)
        elif claim.relation in ("same_as_other", "differs_from_other"):
            meaning = ((claim.relation == "same_as_other") == is_affirmed, frozenset(claim.sides))
        else:
            meaning = claim.sides[:: 1 if (claim.relation == "higher_than_other") == is_affirmed else -1]
        found.setdefault((claim.measure, *meaning), (claim, is_affirmed))
    return list(found.values())


def _parse_value(claim: Claim) -> Span | str | float | None:
    """Parse the tempo, key, length or other value in a statement about a track, or return None if it is unreadable."""
    text = plain(claim.value or "")
    if claim.measure == "tempo":
        return next(tempi(f"{text} BPM" if text[-1:].isdigit() else text), None)
    if claim.measure in ("key", "mode"):
        mode = re.fullmatch(r"(major|minor)( key| mode)?", text.strip().lower())
        return mode[1] if mode else next(iter(keys(f"key of {text}")), None)
    if claim.measure == "duration":
        return length(f"{text} s" if re.fullmatch(r"[\d.]+", text) else text)
    number = re.search(rf"(-?\d[\d,]*(?:\.\d+)?) ?{_UNITS[claim.measure]}(?![A-Za-z])", text)
    return float(number[1].replace(",", "")) if number else None


def check_claim(claim: Claim, is_affirmed: bool, tracks: dict[Side, Evidence], stated: list[Claim]) -> Finding:
    """Return whether the measurements confirm or contradict a statement such as "Track A is faster", or cannot tell.

    `stated` has the same question's statements of a value, such as "Track A is at 120 BPM". A library's own
    tempo or key is weighed against the measured one.
    """
    found = _check_measured(claim, is_affirmed, tracks, stated)
    labelled = {
        side: replace(track, measured=own)
        for side, track in tracks.items()
        if (own := labelled_measurement(track.measured, track.ears, claim.measure))
        and (side == claim.track or (claim.relation != "is" and side in claim.sides))
    }
    return weigh(found, _check_measured(claim, is_affirmed, tracks | labelled, stated)) if labelled else found


def _check_measured(claim: Claim, is_affirmed: bool, tracks: dict[Side, Evidence], stated: list[Claim]) -> Finding:
    what = claim.value if claim.relation == "is" else _RELATIONS[claim.relation]
    what = str(what).replace("the other's", f"{claim.other_track}'s") if len(tracks) > 2 else what
    statement = f"{claim.track}'s {claim.measure.replace('_', ' ')} is {'' if is_affirmed else 'not '}{what}"
    if claim.relation == "is":
        found = _check_value(claim, tracks[claim.track], stated)
        holds = None if found.why else (found.status == "confirmed") == is_affirmed
        return finding(claim.measure, statement, found.measured, holds, found.why)
    sides = claim.sides
    readings = [_readings(claim.measure, tracks[side], [c for c in stated if c.track == side]) for side in sides]
    results = {_holds(claim, *both) for both in product(*readings)}
    measured = [_measured_value(claim.measure, tracks[side].measured) for side in sides]
    shown = " against ".join(_format_value(claim.measure, value) for value in measured)
    if len(results) > 1:
        return finding(claim.measure, statement, shown, None, EITHER_READING)
    if None in measured or None in results:
        return finding(claim.measure, statement, shown, None, UNSURE if None in measured else TOO_CLOSE)
    return finding(claim.measure, statement, shown, results == {is_affirmed}, None)


def _check_value(claim: Claim, track: Evidence, stated: list[Claim]) -> Finding:
    value, measured = _parse_value(claim), _measured_value(claim.measure, track.measured)
    shown = _format_value(claim.measure, measured)
    is_unsure = measured is None and claim.measure not in UNAMBIGUOUS_MEASURES  # Some tempi and keys are known in part.
    if value is None or is_unsure or not track.measured:
        return finding(claim.measure, "", shown, None, NO_VALUE if measured else UNSURE)
    if isinstance(value, str):
        own = [str(_parse_value(c)) for c in stated if c.track == claim.track and c.measure == "key"]
        return values.check_key(value, track.measured, () if " " in value else [*own, *track.said.keys])
    if isinstance(value, Span):
        return (values.check_tempo if claim.measure == "tempo" else values.check_length)(value, track.measured)
    return finding(claim.measure, "", shown, SCALES[claim.measure].is_near(value, measured), None)


def _measured_value(measure: Measure, measured: Measurement | None) -> Any:
    if not measured or measure in SCALES:
        return measured and SCALES[measure].value(measured)
    return measured.duration if measure == "duration" else measured.key


def _format_value(measure: Measure, value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or "unsure"
    return f"{value:.0f} s" if measure == "duration" else SCALES[measure].spell(value)


def _readings(measure: Measure, track: Evidence, stated: list[Claim]) -> list[Any]:
    """Return every value of a property, such as tempo, that can fairly be ascribed to a track.

    These are the measured value and, if the question or the caption states it, half or double the tempo or the relative
    key. If the measurement is unsure, the stated value is used.
    """
    measured = _measured_value(measure, track.measured)
    given = [_parse_value(claim) for claim in stated if topic_of(claim.measure) == topic_of(measure)]
    if measure == "tempo":
        spans = [span for span in (*given, *track.said.tempi[:1]) if isinstance(span, Span)]
        if measured is None:
            return [span.value for span in spans[:1]] or [None]
        return [measured, *filter(None, (values.octave_of(span, measured) for span in spans))]
    if measure in ("key", "mode"):
        names = [name for name in (*given, *track.said.keys[:1]) if isinstance(name, str)]
        if measured is None:
            return [name for name in names if measure == "mode" or " " in name][:1] or [None]
        full_keys = [name for name in names if " " in name] or names
        return [measured, *(relative(measured) for name in full_keys if relative(measured).endswith(name))]
    return [SCALES[measure].heard(track.measured) if track.measured and measure in SCALES else measured]


def _holds(claim: Claim, own: Any, another: Any) -> bool | None:
    """Return whether a comparison such as "is faster than" is true of two tracks' values, or None if unclear."""
    if own is None or another is None:
        return None
    is_likeness = claim.relation in ("same_as_other", "differs_from_other")
    if isinstance(own, str):
        is_same = own.split()[-1] == another.split()[-1] if claim.measure == "mode" else own == another
        return is_same == (claim.relation == "same_as_other") if is_likeness else None
    if claim.measure in ("tempo", "duration"):
        gap, margins = math.log2(own / another), EXACT_MARGINS
    else:
        scale = SCALES[claim.measure]
        gap, margins = (scale.axis(own) - scale.axis(another)) / scale.clear, PERCEPTUAL_MARGINS
    if is_likeness:
        is_near = abs(gap) <= margins.same
        return is_near == (claim.relation == "same_as_other") if is_near or abs(gap) >= margins.different else None
    gap = gap if claim.relation == "higher_than_other" else -gap
    return True if gap > margins.higher else False if gap < margins.not_higher else None


def _check(case: PairCase) -> Iterator[tuple[int, Finding | Flag]]:
    for index, question in enumerate(case.questions):
        yield from ((index, result) for results in check_question(question, case.tracks) for result in results)


RULES = (
    FlagRule("contradicted", "The audio contradicts a claim", "that the audio contradicts"),
    FlagRule("caption_contradicted", "Rests on a caption's wrong value", "that rest on a caption's wrong value"),
    FlagRule(
        "ambiguous",
        "Turns on half or double tempo, or the relative key",
        "that turn on half or double the tempo, or on the relative key",
    ),
    FlagRule("doubted", "An ear doubts it"),
)
CHECK = Check(
    "claims v3", RULES, _check, english_note="Statements on tempo, key and the like were not read from the text"
)
