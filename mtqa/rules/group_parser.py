"""This module reads what an answer claims about measurements, in a multiple-choice question or on more than two tracks.

As in `question_parser`, a text is read only if every word in it is accounted for.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import cast

from mtqa.rules.question_parser import ParsedQuestion, content_words, parse_comparative, read_question
from mtqa.rules.wording import WORDING
from mtqa.schemas.questions import Claim, Draft, Measure, Side

Labels = tuple[Side, ...]

_COMPARATIVES = {"most": "more", "least": "less", "widest": "wider", "largest": "larger"} | {
    f"{stem}est": f"{stem}er"
    for stem in (
        "fast", "slow", "quick", "long", "short", "loud", "quiet", "narrow", "small", "bright", "dark", "heavi",
        "light", "busi", "dens", "spars", "few", "high", "low", "great",
    )
}  # fmt: skip
# "From darkest to brightest" leaves out its noun. The checks trust that reading only if the attribute agrees with it.
_IMPLIED_NOUNS = {"brighter": "tone", "darker": "tone", "busier": "rhythmic", "sparser": "rhythmic"}
_OF_ALL = frozenset({"three", "four", "five", "all", "among"})
_ORDER_WORDS = _OF_ALL | {"put", "order", "rank", "arrange", "sort", "list", "by", "what"}
_ODD_WORDS = _OF_ALL | {"stands", "apart", "out", "odd", "from", "others", "rest", "differs", "unlike", "most", "by"}
_CHOICE_WORDS = _OF_ALL | {"statement", "statements", "following", "about", "on", "and", "true", "correct", "right"}
_TOPICS = {content_words(topic): measure for measure, own in WORDING.items() for topic in own.topics}
_VERB = r"(?:is|has|features|moves|plays|sounds|lasts|runs)"
_LABEL = re.compile(r"\bTrack [A-E]\b")
_BETWEEN_CLAUSES = re.compile(rf"[.,;]?\s+(?:(?:and|while|whereas|but)\s+)?(?=Track [A-E] {_VERB} )")
_CLAUSE = re.compile(rf"\s*(Track [A-E]) ({_VERB} .*?)\.?\s*")
_THAN = re.compile(r" than (?:both )?(Track [A-E](?:(?:,|,? and) Track [A-E])*)\W*\Z")
_THAN_THE_REST = re.compile(r" than (?:(?:all|both|each)(?: of)? )?the other(?:s| two| three| four| tracks)\W*\Z")
_FROM_TO = re.compile(r"(.*)\bfrom (.*?) to (.*)", re.IGNORECASE)
_NOT_AN_END = re.compile(r"\bthan\b|(?<!per )(?<!each )\bsecond\b", re.IGNORECASE)  # as in "the second fastest"
NEGATED = re.compile(r"\b(?:not|false|untrue|incorrect|inaccurate|wrong|except|least)\b|n['’]t\b", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    """This is what one answer says: that some comparisons all hold, that they do not, or that a track stands apart."""

    claims: tuple[Claim, ...] = ()  # each compares two named tracks
    is_affirmed: bool = True
    odd_one: tuple[Measure, Side] | None = None
    is_whole: bool = True  # whether this is all that the answer says


def is_paper_form(question: Draft, labels: Sequence[Side]) -> bool:
    """Return whether a question has two tracks and one of the paper's forms, which `question_parser` reads."""
    return len(labels) == 2 and question.form != "multiple_choice"


def between_two(claims: Iterable[Claim], labels: Sequence[Side]) -> list[Claim]:
    """Return a writer's claims, with each comparison in a group split into those of two named tracks."""
    found = []
    for claim in (claim for claim in claims if claim.track in labels):
        if claim.relation == "is" or len(labels) == 2:
            found.append(claim)
        else:
            rivals = (side for side in labels if side != claim.track and claim.other_track in (None, side))
            found += [claim.model_copy(update={"other_track": side}) for side in rivals]
    return found


def reading_of(question: Draft, labels: Labels) -> Reading | None:
    """Return what a question's gold answer claims, unless it has one of the paper's forms or is not in English."""
    if question.language or is_paper_form(question, labels):
        return None
    return read_answer_claims(question.form, question.question, question.answer, labels)


def attributes_asked(question: Draft, labels: Labels) -> list[str]:
    """Return the measurable attributes that a question's words compare, or nothing if not all are understood."""
    if is_paper_form(question, labels):
        asked = None if question.language else read_question(question.form, question.question)
        return ["key" if asked.measure == "mode" else asked.measure] if asked else []
    if not (reading := reading_of(question, labels)) or not reading.is_whole:
        return []
    return [reading.odd_one[0]] if reading.odd_one else list(dict.fromkeys(own.measure for own in reading.claims))


def spelt_out(question: Draft, labels: Labels, support: Callable[[Claim], float]) -> list[tuple[Claim, bool]]:
    """Return the comparisons that a question's answer affirms (True) or denies (False).

    A "no", like a wrong option, denies that several comparisons all hold. It stands or falls with the one that has the
    least `support`, so that one is returned.
    """
    reading, found = reading_of(question, labels), list[tuple[Claim, bool]]()
    denied = [reading.claims] if reading and not reading.is_affirmed else []
    if reading and reading.is_affirmed:
        found += [(claim, True) for claim in reading.claims]
    for option in (option for option in question.options or () if option != question.answer):
        wrong = reading_of(question.model_copy(update={"answer": option}), labels)
        denied += [wrong.claims] if wrong and wrong.claims and wrong.is_whole else []
    return found + [(min(claims, key=support), False) for claims in denied]


@lru_cache(maxsize=4096)
def read_answer_claims(form: str, question: str, answer: str, labels: Labels) -> Reading | None:
    """Return what an answer to a question claims about the measurements, or None if that is not understood."""
    if form == "multiple_choice":
        return _read_option(question, answer, labels)
    if form == "sentence":
        return _read_statement(answer, labels)
    if form == "ordering":
        return _read_ordering(question, answer, labels)
    if form == "pick_track":
        return _read_pick(question, answer, labels) if answer in labels else None
    found = re.fullmatch(r"(?:Is|Does) (Track [A-E]) (.*)", question)
    claims = _read_comparison(found[1], found[2], labels) if found else ()
    return Reading(claims, is_affirmed=answer == "yes") if claims else None


def _read_option(question: str, option: str, labels: Labels) -> Reading | None:
    """Read an option that is a track, an order of the tracks, or a statement."""
    if (plain := option.rstrip(".")) in labels:
        return _read_pick(question, plain, labels)
    if sorted(plain.split(", ")) == list(labels):
        return _read_ordering(question, plain, labels)
    if NEGATED.search(question) or not (reading := _read_statement(option, labels)):
        return None
    # Any other word may narrow the statement, as in "Which is true of the choruses?"
    is_plain = content_words(question) <= _CHOICE_WORDS.union(*_TOPICS)
    return Reading(reading.claims, is_whole=reading.is_whole and is_plain)


def _read_pick(question: str, track: Side, labels: Labels) -> Reading | None:
    if _LABEL.search(question):
        return None
    words = content_words(question)
    if words & {"apart", "odd", "differs", "unlike"} and (measure := _TOPICS.get(words - _ODD_WORDS)):
        return Reading(odd_one=(cast(Measure, measure), track))
    claims = _read_comparison(track, question, labels)
    return Reading(claims) if claims else None


def _read_ordering(question: str, answer: str, labels: Labels) -> Reading | None:
    if not (found := _FROM_TO.fullmatch(question)) or sorted(order := answer.split(", ")) != list(labels):
        return None
    # Either end may name the property for both, as in "from the slowest to the fastest tempo".
    nouns = " ".join(word for word in re.findall(r"\w+", question.lower()) if word not in {*_COMPARATIVES, "from"})
    first, last = (_parse_end(f"{nouns} {end}", _ORDER_WORDS) for end in found.groups()[1:])
    if not (first and last) or first.measure != last.measure or first.relation == last.relation:
        return None
    return Reading(tuple(_claim(first, one, another) for one, another in pairwise(order)))


def _read_statement(text: str, labels: Labels) -> Reading | None:
    clauses = [_CLAUSE.fullmatch(clause) for clause in _BETWEEN_CLAUSES.split(text)]
    read = [_read_comparison(found[1], found[2], labels) if found else () for found in clauses]
    return Reading(sum(read, ()), is_whole=all(read)) if any(read) else None


def _read_comparison(subject: Side, text: str, labels: Labels) -> tuple[Claim, ...]:
    """Read what follows a track's name, such as "has the fastest tempo" or "is louder than Track C"."""
    rivals = [side for side in labels if side != subject]
    if than := _THAN.search(text):
        text, rivals = text[: than.start()], _LABEL.findall(than[1])
    elif than := _THAN_THE_REST.search(text):
        text = text[: than.start()]
    elif len(labels) > 2 and _COMPARATIVES.keys().isdisjoint(content_words(text)):
        return ()  # "Track A is faster" does not say than which.
    is_named = subject not in rivals and {subject, *rivals} <= set(labels) and not _LABEL.search(text)
    if not is_named or _NOT_AN_END.search(text) or not (parsed := _parse_end(text, _OF_ALL)):
        return ()
    return tuple(_claim(parsed, subject, rival) for rival in rivals)


def _parse_end(text: str, ignored: frozenset[str]) -> ParsedQuestion | None:
    """Parse words such as "the fastest tempo" or "a faster tempo" into their property and direction."""
    words = frozenset(_COMPARATIVES.get(word, word) for word in content_words(text) - ignored)
    return parse_comparative(words | {_IMPLIED_NOUNS[word] for word in words if word in _IMPLIED_NOUNS}, ())


def _claim(parsed: ParsedQuestion, track: Side, rival: Side) -> Claim:
    return Claim(measure=parsed.measure, track=track, relation=parsed.relation, other_track=rival, value=None)
