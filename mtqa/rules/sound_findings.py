"""This module checks what one question claims about voices, languages and instruments against what the ears found."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from mtqa.rules.mention_findings import NOT_HEARD, UNSURE, check_mention, standing
from mtqa.rules.sound_claims import SoundClaim, SoundClaims, negated, read_sound_claims
from mtqa.schemas.checks import Finding, Standing
from mtqa.schemas.languages import are_close
from mtqa.schemas.observations import Ears, Observations
from mtqa.schemas.questions import SIDES, Draft, Side, other
from mtqa.schemas.sounds import VOCALS

# These are the attributes of a question that a finding on each topic can settle.
ATTRIBUTES = {
    "voice": ("vocals",),
    "language": ("language", "vocals"),
    "lyrics": ("vocals",),
    "instrument": ("instrumentation",),
    "style": ("style",),
}
SOUND_ATTRIBUTES = frozenset(name for names in ATTRIBUTES.values() for name in names)

Tracks = Mapping[Side, Ears]


@dataclass(frozen=True)
class SoundResult:
    """This is the result of checking one question's claims on sounds."""

    findings: list[Finding]
    settled: frozenset[str]  # the attributes, such as "vocals", on which all that the answer says is confirmed


def check_sounds(question: Draft, tracks: Tracks) -> SoundResult:
    """Return the findings on a question's claims about sounds, and the attributes on which they prove its answer."""
    claims = read_sound_claims(question, tuple(tracks))
    decisive = [_check(claim, claims.affirmed, tracks) for claim in _distinct(claims.affirmed)]
    compared = list(filter(None, _check_comparisons(claims, tracks)))
    decisive += filter(None, [_check_denial(claims.denied, tracks), compared])
    made = [*claims.affirmed, *claims.reasoned]
    supporting = [_check(claim, made, tracks) for claim in _distinct(made)[len(_distinct(claims.affirmed)) :]]
    statuses = [standing(findings) for findings in decisive]
    # Of two tracks, the one in which a sound is heard is the answer, though not hearing it elsewhere proves little.
    is_each_fit = all(
        status == "confirmed"
        or (status == "not_checkable" and question.form == "pick_track" and any(f.why == NOT_HEARD for f in findings))
        for status, findings in zip(statuses, decisive, strict=True)
    )
    is_settled = claims.is_whole and is_each_fit and "confirmed" in statuses
    settled = {name for findings in decisive for found in findings for name in ATTRIBUTES[found.measure] if is_settled}
    return SoundResult([found for findings in (*decisive, *supporting) for found in findings], frozenset(settled))


def _distinct(claims: list[SoundClaim]) -> list[SoundClaim]:
    return list({(side, mention.value, mention.is_present): (side, mention) for side, mention in claims}.values())


def _check(claim: SoundClaim, made: list[SoundClaim], tracks: Tracks) -> list[Finding]:
    """Check one claim. `made` has the question's other claims, which may give the track a second language."""
    side, mention = claim
    languages = [m.value for own, m in made if own == side and m.measure == "language" and m.is_present]
    verb = "is" if mention.measure in ("language", "style") else "has"
    return [
        found.model_copy(update={"stated": f"{side} {verb} {found.stated}"})
        for found in check_mention(mention, tracks[side], languages)
    ]


def _check_denial(denied: list[SoundClaim], tracks: Tracks) -> list[Finding]:
    """Check that several claims do not all hold. The denial is contradicted only if each of them is true."""
    opposites = [_check((side, negated(mention)), [], tracks) for side, mention in _distinct(denied)]
    by_status: dict[Standing, list[Finding]] = {}
    for findings in opposites:
        by_status.setdefault(standing(findings), []).extend(findings)
    kindest_first: tuple[Standing, ...] = ("confirmed", "not_checkable", "doubted", "contradicted")
    return next((by_status[status] for status in kindest_first if status in by_status), [])


def _check_comparisons(claims: SoundClaims, tracks: Tracks) -> Iterator[Finding | None]:
    """Yield each ear's finding on which track has more singing, or on whether both are sung in one language."""
    for ear in sorted(tracks[SIDES[0]].keys() & tracks[SIDES[1]].keys()):
        if side := claims.more_singing:
            yield _check_more_singing(side, ear, tracks[side][ear], tracks[other(side)][ear])
        if claims.is_same_language is not None:
            yield _check_same_language(claims.is_same_language, ear, tracks[SIDES[0]][ear], tracks[SIDES[1]][ear])


def _check_more_singing(side: Side, ear: str, own: Observations, another: Observations) -> Finding | None:
    if not ((more := own.sounds.get(VOCALS)) and (less := another.sounds.get(VOCALS))):
        return None
    status: Standing = "not_checkable"
    if (more.is_present, less.is_present) == (True, False):
        status = "confirmed"
    elif (more.is_present, less.is_present) == (False, True):
        status = "contradicted" if more.is_sure else "doubted"
    why = "as that shows only where one track has no voice" if status == "not_checkable" else None
    stated, shown = f"{side} has more singing", f"{more.shown} against {less.shown}"
    return Finding(measure="voice", stated=stated, measured=shown, status=status, why=why, ear=ear)


def _check_same_language(is_said_same: bool, ear: str, one: Observations, another: Observations) -> Finding | None:
    if not (one.language_shown and another.language_shown):
        return None
    is_same = one.languages == another.languages
    status: Standing = "not_checkable"
    if len(one.languages) == len(another.languages) == 1 and (
        is_same or not are_close(one.languages[0], another.languages[0])
    ):
        status = "confirmed" if is_same == is_said_same else "contradicted"
    stated = f"the tracks are sung in {'the same language' if is_said_same else 'different languages'}"
    shown, why = f"{one.language_shown} and {another.language_shown}", UNSURE if status == "not_checkable" else None
    return Finding(measure="language", stated=stated, measured=shown, status=status, why=why, ear=ear)
