"""This module reads the order in which a reply puts a question's tracks.

The tracks count in the order in which they are written, and only where nothing but commas, arrows, numbers and words
such as "then" stands between them. So "Track A is slower than Track B but faster than Track C" is not read as a list.
"""

import re
from collections.abc import Iterator, Sequence

from mtqa.questions.hedges import is_affirmed
from mtqa.schemas.benchmark import ORDINALS
from mtqa.schemas.track_names import LETTERS

_NOUN = r"(?:track|audio|clip|song|piece|recording)"
_SIGNS = r"[\s,;:.<>≤≥→⇒➔➜⟶=/|•'\u2013\u2014-]"
_ONLY_SYMBOLS = re.compile(rf"(?:(?:answer|order|{_NOUN}s)(?: is)?:?)?[(\s]*((?:[a-e1-5]{_SIGNS}*){{2,5}})\)?\.?", re.I)
_NUMBERED_TRACK = re.compile(rf"\b{_NOUN} ?#?([1-5])\b|\b({'|'.join(ORDINALS)}) (?:{_NOUN}|one)\b", re.IGNORECASE)
_TRACK = (
    rf"(?:(?i:\b{_NOUN}s? ?)((?i:[b-e])|A|a(?! [a-z]))\b"
    r"|(?<!in )(?<!of )(?<![\w&'])([B-E]|A(?! (?!then|and|followed|before)[a-z]{2}))"
    r"(?![\w♭♯#&']| m(?:aj|in)or| flat| sharp|-[A-Za-z]{2}))"
)
_MENTION = re.compile(_TRACK)
_NUMBERED_LINE = re.compile(rf"^ *([1-5])(?:st|nd|rd|th)?[.):] *(?:\w+: *)?{_TRACK}.*$", re.MULTILINE)
_REMARK = re.compile(
    r"\((?![A-E]\b[^a-z]|(?:[1-5](?:st|nd|rd|th)?|first|second|third)\)|[Tt]rack [A-E][,)])[^()\n]{1,60}\)"
)
_STEP = r"\b(?:and|then|next|finally|lastly|last|first|second|third|fourth|fifth|followed by|before|the)\b"
_DESCRIBED = re.compile(r" (?:are|have|all|sound|is not)\b")
_RANK = re.compile(rf"\b(?:([1-5])(?:st|nd|rd|th)?|({'|'.join(ORDINALS)}))\b")
_OR = re.compile(r"\bor\b")
_NO_ORDER_BEFORE = re.compile(
    r"\b(?:(?:listen(?:ed|ing)? to|hear(?:d|ing)?|compar(?:e|ed|ing)|between|among)|(?:hard|difficult) to \w+) \Z"
)
_END = r"(?<!second )(?<!third )(?<!next )\b(\w{3,}est|most|least)\b"  # as in "the fastest"
_DIRECTION = re.compile(rf"{_END}[^.:\n]{{0,40}}? to (?:the )?{_END}", re.IGNORECASE)
_REMARK_ON_AN_END = re.compile(rf"\b([A-E]) ?\((?:the )?{_END}", re.IGNORECASE)
MAX_GAP = 60  # characters between two tracks of one list


def read_ordering(text: str, labels: Sequence[str], then: str = "(?!)", question: str = "") -> str | None:
    """Return the order that a reply gives, as in "Track B, Track A, Track C", or None if it gives none or several.

    `then` is a regular expression for the words that join the steps of an order in the reply's language. A reply that
    says that it lists the tracks from the other end than the `question` does is read backwards.
    """
    letters, ends = LETTERS[: len(labels)], _REMARK_ON_AN_END.findall(text)
    if only := _ONLY_SYMBOLS.fullmatch(text):
        text = ", ".join(LETTERS[int(own) - 1] if own.isdigit() else own.upper() for own in re.findall(r"\w", only[1]))
        text = "" if re.search(r"=(?!>)", only[1]) else text
    text = _NUMBERED_TRACK.sub(_as_label, text)
    text = re.sub(r"[()]", " ", _REMARK.sub("", _in_numbered_order(text, len(labels))))
    gap = re.compile(rf"(?:=>|(?!=){_SIGNS}|\b\w+:|[1-5](?:st|nd|rd|th|\.| (?= ))|(?i:{_STEP})|{then})*+")
    orders = {
        order: start
        for start, end, run in reversed(list(_lists(text, gap, len(letters))))
        if len(run) % len(letters) == 0 and _is_an_order(text, start, end)
        for order in (run[at : at + len(letters)] for at in range(0, len(run), len(letters)))
        if sorted(order) == list(letters)
    }
    if len(orders) == 2 and orders.get(letters, len(text)) < max(orders.values()) and not _OR.search(text):
        del orders[letters]  # the reply first repeats which tracks there are
    if len(orders) != 1:
        return None
    [(order, start)] = orders.items()
    asked = _direction(question)
    if asked and _direction(text[:start]) == asked[::-1] != asked:
        order = order[::-1]
    for letter, end in ends:  # A remark such as "Track B (slowest)" must fit the track's place.
        places = [place for place, own in zip((0, -1), asked, strict=False) if own == end.lower()] or [0, -1]
        if letter.upper() not in (order[place] for place in places):
            return None
    return ", ".join(labels[letters.index(letter)] for letter in order) if is_affirmed(text, start) else None


def _direction(text: str) -> tuple[str, ...]:
    """Return the two ends of a text's last "from the slowest to the fastest", or nothing."""
    return tuple(map(str.lower, (_DIRECTION.findall(text) or [()])[-1]))


def _as_label(found: re.Match[str]) -> str:
    return f"Track {LETTERS[int(found[1]) - 1 if found[1] else ORDINALS.index(found[2].lower())]}"


def _in_numbered_order(text: str, tracks: int) -> str:
    """Replace a list of numbered lines by the tracks that the lines begin with, in the order of their numbers."""
    lines = list(_NUMBERED_LINE.finditer(text))
    if sorted(int(line[1]) for line in lines) != list(range(1, tracks + 1)):
        return text
    listed = ", ".join(f"Track {(line[2] or line[3]).upper()}" for line in sorted(lines, key=lambda line: line[1]))
    return f"{text[: lines[0].start()]}{listed}{text[lines[-1].end() :]}"


def _lists(text: str, gap: re.Pattern[str], tracks: int) -> Iterator[tuple[int, int, str]]:
    """Yield where each list of tracks begins and ends, and its tracks' letters. A full list ends with its sentence."""
    run, start, end = "", 0, 0
    for found in _MENTION.finditer(text):
        between = text[end : found.start()]
        is_finished = len(run) >= tracks and between.startswith(".")
        if run and (is_finished or len(between) > MAX_GAP or not gap.fullmatch(between)):
            yield start, end, run
            run = ""
        start, end = start if run else found.start(), found.end()
        run += (found[1] or found[2]).upper()
    if run:
        yield start, end, run


def _is_an_order(text: str, start: int, end: int) -> bool:
    """Return whether a list is no subject or object of a sentence, and has no ranks that go against its order."""
    ranks = [int(own[1]) if own[1] else ORDINALS.index(own[2]) + 1 for own in _RANK.finditer(text, start, end)]
    is_in_prose = _DESCRIBED.match(text, end) or _NO_ORDER_BEFORE.search(text[max(start - 30, 0) : start].lower())
    return ranks == sorted(ranks) and not is_in_prose
