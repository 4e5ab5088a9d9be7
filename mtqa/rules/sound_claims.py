"""This module reads what a question, its answer and its reasoning claim about each track's voice and instruments.

Languages, lyrics and styles are read too. A claim is read only from a clause that is plainly about one track, or both.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from mtqa.rules.group_parser import NEGATED, Labels, is_paper_form
from mtqa.rules.mentions import Mention, read_mentions
from mtqa.rules.question_parser import FILLER, read_clause
from mtqa.schemas.languages import codes_by_name
from mtqa.schemas.questions import SIDES, Draft, Side, other
from mtqa.schemas.sounds import SOUNDS

SoundClaim = tuple[Side, Mention]

_CLAUSES = re.compile(r"[.!?;](?:\s|$)|\n|\b(?:while|whereas|but)\b|(?:,|\band)(?= (?:does |is )?Track)", re.IGNORECASE)
_BOTH = re.compile(r"\b(?:both )?(?:Track A and Track B|Track B and Track A|Tracks A and B)(?: both)?\b", re.IGNORECASE)
_BOTH_TRACKS = re.compile(r"\bboth (?:of the )?(?:tracks|songs|pieces)\b", re.IGNORECASE)
_SIDE = re.compile(r"\bTrack [A-E]\b")
_OPTIONS = re.compile(r"\A(?:between|of|among) Track [AB] and Track [AB]|\bTrack [AB],? or Track [AB]\W*\Z", re.I)
_OF_ALL = re.compile(r"\bof the (?:three|four|five)\b", re.IGNORECASE)
_THE_OTHER = re.compile(r"\b(?:while|whereas|and) (?=the other\b)", re.IGNORECASE)
_UNCLEAR = re.compile(
    r"\b(?:vs|versus|respectively|unlike|compared|other|against|if|whether|would|n?either|nor|less|fewer|than|differ\w*"
    r"|contrast (?:to|with)|opposed to|former|latter|(?:first|second) (?:track|song|piece|one)|only (?:one|the))\b",
    re.IGNORECASE,
)
# These phrases have a word that would say more elsewhere, as in "two singers" or "purely vocal".
_HARMLESS = re.compile(
    r"\b(?:(?:the|these) two(?= tracks| songs| pieces|\W*\Z)"
    r"|(?<=which )one|(?:purely|entirely|fully)(?= instrumental))\b",
    re.IGNORECASE,
)
_OPEN_QUESTION = re.compile(r"\b(?:or|only one|exactly one|least|one of)\b", re.IGNORECASE)
_NEGATION = re.compile(r"\b(?:no|not|without|lacks?|instrumental)\b", re.IGNORECASE)
_AMOUNT = re.compile(r"\b(more|less) singing\b", re.IGNORECASE)
_SAME_LANGUAGE = re.compile(r"\b(?:the (same) language|different languages)\b", re.IGNORECASE)
# Beside these words and the names of the sounds that it mentions, a text that is understood in full has no others.
_PLAIN_WORDS = FILLER - {"one", "two"} | {
    "and", "while", "whereas", "but", "both", "b", "featuring", "include", "includes", "contain", "contains", "use",
    "uses", "hear", "heard", "can", "sung", "sing", "sings", "singing", "vocal", "vocals", "vocalist", "singer",
    "lyrics", "language", "instrumental", "no", "not", "without", "lack", "lacks", "any",
    "voice",
}  # fmt: skip
_ELLIPSIS = re.compile(
    r"\W*Track [A-E] (?:does|is)(?: not|n't)\W*"
)  # as in "Track A has vocals, while Track B does not"
_VALUE = re.compile(
    r" (?:at|of) (?:about |around |roughly )?\d+(?:\.\d+)? BPM"
    r"| in (?:[A-G][b#♭♯]? (?:major|minor)|a (?:major|minor) key)"
)
_LEFT_OF_A_VALUE = re.compile(r"is|moves|runs|has a tempo")  # once the value itself is taken out


@dataclass
class SoundClaims:
    """These are the claims on voices, languages, lyrics, instruments and styles in one question."""

    affirmed: list[SoundClaim] = field(default_factory=list)  # the answer says that each of these holds
    denied: list[SoundClaim] = field(default_factory=list)  # the answer says that they do not all hold
    more_singing: Side | None = None  # the track that the answer gives more singing than the other
    is_same_language: bool | None = None
    reasoned: list[SoundClaim] = field(default_factory=list)  # only the reasoning says these
    is_whole: bool = False  # whether these claims, with any on measurements, are all that the answer says


def read_sound_claims(question: Draft, labels: Labels = SIDES) -> SoundClaims:
    """Return what a question with its answer, and its reasoning, claim about the sounds of each track."""
    if not is_paper_form(question, labels):
        claims = _read_in_group(question, labels)
    elif question.form == "sentence":
        claims = _read_sentence(question.answer)
    elif question.form == "pick_track":
        claims = _read_choice(_OPTIONS.sub(" ", question.question), question.answer)
    else:
        claims = _read_yes_no(question.question, question.answer)
    claims.reasoned = list(attributed_mentions(question.reasoning, labels))
    return claims


def _read_in_group(question: Draft, labels: Labels) -> SoundClaims:
    """Read a multiple-choice question, or one on more than two tracks. Only a choice of one track is read in full."""
    text = question.question
    if question.form == "sentence" or (question.options and not NEGATED.search(text)):
        return SoundClaims(affirmed=list(attributed_mentions(question.answer, labels)))
    if question.form == "yes_no" and question.answer == "yes" and not _OPEN_QUESTION.search(text):
        return SoundClaims(affirmed=list(attributed_mentions(text, labels)))
    if question.form != "pick_track" or _THE_OTHER.search(text):
        return SoundClaims()
    # With Track A as the answer, what is read of Track B is true of each track but the real answer.
    two = _read_choice(_OF_ALL.sub(" ", text), SIDES[0])
    sides = {SIDES[0]: [question.answer], SIDES[1]: [side for side in labels if side != question.answer]}
    affirmed = [(side, mention) for own, mention in two.affirmed for side in sides[own] if two.is_whole]
    return SoundClaims(affirmed=affirmed, is_whole=bool(affirmed))


def attributed_mentions(text: str, labels: Labels = SIDES) -> Iterator[SoundClaim]:
    """Yield each statement that a text makes about one of the tracks, or about both."""
    last: list[Mention] = []  # the previous clause's statement, if that was all that it said
    for sides, clause in clauses_by_track(text, labels):
        mentions = [] if _UNCLEAR.search(clause) or _AMOUNT.search(clause) else _plain_mentions(clause)
        if _ELLIPSIS.fullmatch(clause):
            mentions = list(map(negated, last))
        yield from ((side, mention) for mention in mentions for side in sides)
        last = mentions if len(mentions) == 1 and _has_only_words_of(clause, mentions) else []


def clauses_by_track(text: str, labels: Labels = SIDES) -> Iterator[tuple[tuple[Side, ...], str]]:
    """Yield the clauses that are about one track, or say the same of both, with those tracks."""
    for clause in _CLAUSES.split(_BOTH.sub("both tracks", text) if labels == SIDES else text):
        sides, is_of_both = tuple(set(_SIDE.findall(clause))), bool(_BOTH_TRACKS.search(clause))
        # In a larger group, "both tracks" does not say which two.
        if len(sides) + is_of_both == 1 and set(sides) <= set(labels) and (sides or labels == SIDES):
            yield sides or SIDES, clause


def _plain_mentions(clause: str) -> list[Mention]:
    """Return a clause's statements. A track that is "more instrumental" may still have a voice."""
    is_comparing = re.search(r"\bmore\b", clause, re.IGNORECASE)
    return [mention for mention in read_mentions(clause) if mention.is_present or not is_comparing]


def _read_sentence(answer: str) -> SoundClaims:
    claims, rest = SoundClaims(), answer
    for sides, clause in clauses_by_track(answer):
        if len(sides) == 1:
            if amount := _AMOUNT.search(clause):
                claims.more_singing = _with_more(amount, sides[0])
            rest = rest.replace(clause, _without_comparisons(sides[0], clause))
    claims.affirmed = list(attributed_mentions(rest))
    claims.is_whole = _is_understood(rest, claims.affirmed)
    return claims


def _without_comparisons(side: Side, clause: str) -> str:
    """Remove the parts of a clause that are checked elsewhere, such as "a faster tempo" or "more singing"."""
    before, _, said = _VALUE.sub("", clause.replace("soft and loud", "soft loud")).partition(f"{side} ")
    parts = [part.strip() for part in re.split(r",| and ", said) if part.strip()]
    kept = [
        part
        for part in parts
        if not (read_clause(f"{side} has {part}") or _LEFT_OF_A_VALUE.fullmatch(part))
        and not (_AMOUNT.search(part) and _has_only_words_of(_AMOUNT.sub(" ", part), []))
    ]
    if kept == parts and not _VALUE.search(clause):
        return clause
    return f"{before}{side} {' and '.join(kept)} " if kept else before


def _read_choice(text: str, answer: str) -> SoundClaims:
    """Read a question that asks for one track. If it names just one sound, the other track must lack that sound."""
    if answer not in SIDES or _SIDE.search(text) or _OPEN_QUESTION.search(text):
        return SoundClaims()
    if amount := _AMOUNT.search(text):
        is_whole = _has_only_words_of(_AMOUNT.sub(" ", text), []) and not _NEGATION.search(text)
        return SoundClaims(more_singing=_with_more(amount, answer) if is_whole else None, is_whole=is_whole)
    asked, *rest = _THE_OTHER.split(text, maxsplit=1)
    if _UNCLEAR.search(asked):
        return SoundClaims()
    affirmed = [(answer, mention) for mention in _plain_mentions(asked)]
    affirmed += [(other(answer), mention) for part in rest for mention in _plain_mentions(part)]
    is_whole = _is_understood(text, affirmed)
    if is_whole and len(affirmed) == 1 and (mention := affirmed[0][1]).measure not in ("style", "lyrics"):
        affirmed.append((other(answer), negated(mention)))
    return SoundClaims(affirmed=affirmed, is_whole=is_whole and {side for side, _ in affirmed} == set(SIDES))


def _read_yes_no(text: str, answer: str) -> SoundClaims:
    if answer not in ("yes", "no") or _OPEN_QUESTION.search(text):
        return SoundClaims()
    is_yes, sides = answer == "yes", _SIDE.findall(text)
    if same := _SAME_LANGUAGE.search(text):
        is_whole = _has_only_words_of(_SAME_LANGUAGE.sub(" ", text), []) and not _NEGATION.search(text)
        is_whole = is_whole and (len(set(sides)) == 2 or bool(re.search(r"\b(?:tracks|songs|pieces)\b", text)))
        return SoundClaims(is_same_language=bool(same[1]) == is_yes if is_whole else None, is_whole=is_whole)
    if amount := _AMOUNT.search(text):
        is_whole = _has_only_words_of(_AMOUNT.sub(" ", text), []) and not _NEGATION.search(text)
        if set(sides) != set(SIDES) or " than " not in text or not is_whole:
            return SoundClaims()
        return SoundClaims(more_singing=_with_more(amount, sides[0] if is_yes else sides[1]), is_whole=True)
    asked = list(attributed_mentions(text))
    is_whole = _is_understood(text, asked) and {side for side, _ in asked} >= set(sides)
    if is_yes:
        return SoundClaims(affirmed=asked, is_whole=is_whole)
    return SoundClaims(denied=asked * is_whole, is_whole=is_whole)  # A "no" may be due to any word that was not read.


def negated(mention: Mention) -> Mention:
    """Return the opposite statement, such as "no drums" for "drums"."""
    return replace(mention, is_present=not mention.is_present)


def _with_more(amount: re.Match[str], subject: Side) -> Side:
    return subject if amount[1].lower() == "more" else other(subject)


def _is_understood(text: str, claims: Iterable[SoundClaim]) -> bool:
    """Return whether the claims account for all of a text. "A raspy male voice" says more than "male vocals"."""
    mentions = [mention for _, mention in claims]
    read = {(mention.value, mention.is_present) for mention in mentions}
    for clause in _CLAUSES.split(_BOTH.sub("both tracks", text)):
        found = {(mention.value, mention.is_present) for mention in read_mentions(clause)}
        is_answered = _ELLIPSIS.fullmatch(clause) and len(mentions) > 1
        if _words(clause) and not is_answered and not (found and found <= read):
            return False
    return _has_only_words_of(text, mentions)


def _has_only_words_of(text: str, mentions: Iterable[Mention]) -> bool:
    """Return whether a text has no words but plain ones and the names of what these statements are about."""
    known = set(_PLAIN_WORDS)
    for mention in mentions:
        names = [name for name, code in codes_by_name().items() if code == mention.value] or [mention.value]
        if (
            mention.value in SOUNDS
        ):  # A spelling of several words, such as "grand piano", may be narrower than the name.
            names = [mention.value, *(own for own in SOUNDS[mention.value].spellings if " " not in own)]
        known |= _words(" ".join(names))
    return _words(_HARMLESS.sub(" ", text)) <= known | {f"{word}s" for word in known}


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))
