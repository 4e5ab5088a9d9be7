"""This module compares a statement on a track's voice, language, lyrics, instruments or style with what ears found.

An ear contradicts a statement only with an observation that it is sure of, and otherwise casts doubt.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from mtqa.rules.mentions import Mention
from mtqa.schemas.checks import Finding, Standing
from mtqa.schemas.languages import are_close, language_name
from mtqa.schemas.observations import LABELS, Ears, Observations, Observed
from mtqa.schemas.sounds import VOCALS, with_broader

UNSURE = "since the ear is unsure"
NOT_HEARD = "as not hearing it does not rule it out"
NOT_LABELLED = "as a missing label contradicts nothing"
NOT_QUOTED = "as a transcript has only some of the words"
ANOTHER_LANGUAGE = "as the track may have several languages"
CLOSE_LANGUAGE = "as the two languages are easily confused"
EARS_DISAGREE, OUTWEIGHED = "as another ear confirms it", "as a surer ear confirms it"
# These are RapidFuzz partial ratios. At 80, about one line in 7,000 from other songs matches a transcript.
MIN_QUOTE_MATCH, MAX_MISQUOTE_MATCH = 80, 60
MAX_QUOTE_CHARACTERS = 200  # a longer quotation is compared by its start
_DECISIVE: tuple[Standing, ...] = ("contradicted", "doubted", "confirmed")


@dataclass(frozen=True)
class _Verdict:
    status: Standing
    shown: str
    why: str | None = None
    is_sure: bool = False


def check_mention(mention: Mention, ears: Ears, languages: Collection[str] = ()) -> list[Finding]:
    """Return a finding from each ear that has something to say on a statement.

    `languages` has all that the same text gives for the track. Where ears disagree, none of them contradicts.
    """
    verdicts = {ear: found for ear, own in ears.items() if (found := _verdict(mention, ear, own, languages))}
    confirming = [verdict for verdict in verdicts.values() if verdict.status == "confirmed"]
    findings = []
    for ear, verdict in verdicts.items():
        if verdict.status == "contradicted" and confirming:
            verdict = replace(verdict, status="doubted", why=EARS_DISAGREE)
        elif verdict.status == "doubted" and not verdict.is_sure and any(other.is_sure for other in confirming):
            verdict = replace(verdict, status="not_checkable", why=OUTWEIGHED)
        own = {"measured": verdict.shown, "status": verdict.status, "why": verdict.why, "ear": ear}
        findings.append(Finding.model_validate({"measure": mention.measure, "stated": wording(mention), **own}))
    return findings


def standing(findings: Sequence[Finding]) -> Standing:
    """Return the status of a statement from all findings on it. One objection outweighs any confirmation."""
    return next((status for status in _DECISIVE if any(f.status == status for f in findings)), "not_checkable")


def wording(mention: Mention) -> str:
    """Return a statement in a few words, such as "no drums" or "sung in French"."""
    if mention.measure == "language":
        return f"{'' if mention.is_present else 'not '}sung in {language_name(mention.value)}"
    if mention.measure == "lyrics":
        return f'the words "{mention.value[:MAX_QUOTE_CHARACTERS]}"'
    return f"{'' if mention.is_present else 'no '}{mention.value}"


def _verdict(mention: Mention, ear: str, own: Observations, languages: Collection[str]) -> _Verdict | None:
    if mention.measure not in ("language", "lyrics"):
        found = _observed(mention.value, own)
        if not found and ear == LABELS and mention.measure == "instrument":
            return _Verdict("not_checkable", "not among the labels", NOT_LABELLED) if own.sounds else None
        return _compare(mention.is_present, found) if found else None
    if (voice := own.sounds.get(VOCALS)) and voice.is_present is False:
        return _compare(mention.is_present, voice)
    return _language_verdict(mention, own, languages) if mention.measure == "language" else _quote_verdict(mention, own)


def _observed(name: str, own: Observations) -> Observed | None:
    """Return what an ear found of a sound. If it has no word on it, the absence of a broader sound counts."""
    broader = (found for other in with_broader(name)[1:] if (found := own.sounds.get(other)))
    return own.sounds.get(name) or next((found for found in broader if found.is_present is False), None)


def _compare(is_stated: bool, found: Observed) -> _Verdict:
    if found.is_present is None:
        return _Verdict("not_checkable", found.shown, UNSURE)
    if found.is_present != is_stated:
        return _Verdict("contradicted" if found.is_sure else "doubted", found.shown, is_sure=found.is_sure)
    if found.is_present or found.is_sure:
        return _Verdict("confirmed", found.shown, is_sure=found.is_sure)
    return _Verdict("not_checkable", found.shown, NOT_HEARD)


def _language_verdict(mention: Mention, own: Observations, stated: Collection[str]) -> _Verdict | None:
    shown, is_heard = own.language_shown, mention.value in own.languages
    if not own.languages:
        return _Verdict("not_checkable", shown, UNSURE) if shown else None
    if not is_heard and any(code in own.languages for code in stated):
        return _Verdict("not_checkable", shown, ANOTHER_LANGUAGE)
    if not is_heard and any(are_close(mention.value, code) for code in own.languages):
        return _Verdict("doubted" if mention.is_present else "not_checkable", shown, CLOSE_LANGUAGE)
    return _Verdict("confirmed" if is_heard == mention.is_present else "contradicted", shown, is_sure=True)


def _quote_verdict(mention: Mention, own: Observations) -> _Verdict | None:
    if not own.words:
        return None
    match = quote_match(mention.value, own.words)
    shown = f"the nearest words match {match:.0f}%"  # The words themselves may not be published.
    if match >= MIN_QUOTE_MATCH:
        return _Verdict("confirmed", shown, is_sure=True)
    if own.has_all_words and match < MAX_MISQUOTE_MATCH:
        return _Verdict("doubted", shown)
    return _Verdict("not_checkable", shown, "as the words match only in part" if own.has_all_words else NOT_QUOTED)


def quote_match(quote: str, words: str) -> float:
    """Return how well a quotation matches some stretch of the words, from 0 to 100, whatever their punctuation."""
    from rapidfuzz import fuzz

    quote, words = (re.sub(r"[\W_]+", " ", text.casefold()).strip() for text in (quote[:MAX_QUOTE_CHARACTERS], words))
    return fuzz.partial_ratio(quote, words.ljust(len(quote)))
