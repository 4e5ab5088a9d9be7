"""This module reads which option a model's reply chooses, such as "yes" or "Track A", as a fair human grader would.

A reply is read without the gold answer, so no reply can count as right for every possible gold answer.
"""

import re
import unicodedata

from mtqa.replies.refusals import refuses_to_hear
from mtqa.replies.text import answer_line, final_answer, visible_text
from mtqa.schemas.benchmark import Item
from mtqa.schemas.predictions import FAILED

_MARKUP = re.compile(r"</?\w+>|\\(boxed|text\w*)|[*`#\"“”{}\[\]()$_\\]")
_DOUBT = re.compile(
    r"\b(not (sure|certain)|unsure|no idea|unable to|n/a"
    r"|(do not|don't|cannot|can't|can not|could not|couldn't) (\w+ )?(know|tell|say|determine|decide|listen|answer))\b"
)
_DOUBT_BEFORE = re.compile(r"\b(not (clear|possible)|uncertain|unclear|unknown|impossible|no way|can(no|')t hear)\b")
_LEAD_IN = r"\b(?:answer|choice|verdict|statement|claim)(?: is| would be)?\W*"
# "No" before a noun, as in "no vocals", is no answer.
_VERDICT = re.compile(
    r"\b(yes)\b|\b(no)\b(?! *[-/]?\w)|\b(no)(?=/)"
    r"|\b(no) (?=(?:because|since|track [ab]|they|the|there|this|that|it|both|neither|and|or|i|yes)\b)"
    rf"|(?:\A|{_LEAD_IN})(true|false)\b(?! *\w)"
)
_IT_IS = re.compile(r"\A(?:it|that|this)(?: is|'s) (not )?(true|false)(?=[.,!]|\Z| that\b)")
_ARTICLE = re.compile(r"\b((?i:the|this) (?:track|piece|song|clip|recording)) a(?= [a-z])")
_LETTER = re.compile(
    r"(?<!in )(?<!of )(?<!(?i:track) )(?<![\w&'-])"
    r"(B(?![\w♭♯#-]| m(aj|in)or| flat)|A(?=[.,!]|\s*\Z|\W+B\b| is | has | or | and ))"
)
_LABELLED_TRACK = re.compile(r"\banswer(?: is|\s*:)\s*(track [ab])\s*(?=\n|\.\s|because)")
_NOUN = r"(?:track|audio|clip|song|piece|recording|option|sample)"
_SIDES = {
    side: re.compile(
        rf"\b{_NOUN}s? ?#?(?:{letter}|{number}|{word})\b(?!\.\d)"
        rf"|(?<!\d[ -])\b{ordinal} (?:{_NOUN}|one)\b|\bthe {position}\b"
        rf"|\b{_NOUN}s? ?\w+ ?(?:and|or|&|/) ?(?:{letter}|{number})(?! *\w)"
        rf"|(?:\A|{_LEAD_IN})(?:the )?(?:{letter}|{number}|{ordinal})(?=\s*(?:[.,:;!\n]\s|[.!]?\Z|because))"
    )
    for side, letter, number, word, ordinal, position in (
        ("Track A", "a", 1, "one", "(?:first|1st)", "former"),
        ("Track B", "b", 2, "two", "(?:second|2nd)", "latter"),
    )
}
_DENIAL_BEFORE = re.compile(r"(\b(not|neither|nor|than|except)|n't)( be| say| the| think the answer is)?\W*\Z")
_DENIAL_AFTER = re.compile(r" (is|does|has)( not|n't)\b")
# "The first is slower, so it is the other one" does not choose the track that it names.
_THE_OTHER = re.compile(
    r"\b(it(?: is|'s| must be| has to be)|answer(?: is|:)|so|choose|pick|hence|therefore),? the other\b"
)
_BOTH_OR_NEITHER = re.compile(r"(?<!to )(?<!of )(?<!ing )\b(both|neither|either)\b")
MAX_BARE_WORDS = 2  # an answer without any explanation is no longer than this
# In a reply with more words than this, an answer line may come with an explanation that names the other track.
MIN_EXPLAINED_WORDS = 7
_BARE_BOTH = re.compile(r"\W*([ab12]|first|second)\W+((and|or)\W+)?([ab12]|first|second)\W*")
_NO_NOTE = r"\b(?![♭♯#'-]|\.\w| (?:m(?:aj|in)or|flat|sharp))"
_CANDIDATE = re.compile(
    rf"(?i:\b(?:candidate|audio|option|clip)s? ?([a-e])\b)|(?<!in )(?<!key of )\b([A-E]){_NO_NOTE}"
    r"|(?:\A|[,/:]|\bis|\bor|\band)\s*([a-e])(?=\s*(?:[,/.]|or\b|and\b|\Z))"
)
_LABELLED_LETTER = re.compile(
    rf"(?i:\banswer(?: is|\s*:)\s*(?:candidate |option )?)([A-E]){_NO_NOTE}"
    r"(?=\s*(?:\.\s|\.?\Z|\n|because))(?![\s.]*[A-E]\b)"
)


def read_answer(item: Item, reply: str) -> str | None:
    """Return the answer that a model's reply gives: "yes", "no", a track, or a multiple-choice letter.

    The result is None if the reply gives no answer, or more than one.
    """
    if reply.lstrip().startswith(FAILED):
        return None
    whole = visible_text(reply)
    reply = final_answer(whole)
    if refuses_to_hear(reply) and not re.search(_LEAD_IN, reply, re.IGNORECASE):
        return None
    line = answer_line(reply) if len(reply.split()) > MIN_EXPLAINED_WORDS else None
    # In "Yes. Answer: both have vocals", the label stands before the explanation.
    is_answer_first = whole != reply and len(whole.removesuffix(reply).split()) <= MAX_BARE_WORDS
    return (line and _parse(item, line)) or _parse(item, reply) or (_parse(item, whole) if is_answer_first else None)


def _parse(item: Item, reply: str) -> str | None:
    if item.type == "choice":
        return _read_candidate(_MARKUP.sub(" ", unicodedata.normalize("NFKC", reply).replace("’", "'")).strip())
    text = _LETTER.sub(r"Track \1", _ARTICLE.sub(r"\1", item.sided(reply)))
    text = re.sub(r" +", " ", _MARKUP.sub(" ", unicodedata.normalize("NFKC", text).replace("’", "'"))).strip().lower()
    return _read_yes_or_no(text) if item.type == "yes_no" else _read_track(text)


def _read_candidate(text: str) -> str | None:
    """Return the letter that a reply to a multiple-choice question picks, or None.

    That is the letter that it labels as the answer, or else the only one that it names. "A" is the reference clip that
    the options are compared with: naming it beside an option does no harm, but a bare "A" is no answer.
    """
    labels = _LABELLED_LETTER.finditer(text)
    labelled = {label[1] for label in labels if not _DENIAL_BEFORE.search(text[: label.start()][-30:].lower())}
    found = list(_CANDIDATE.finditer(text))
    candidates = {own[own.lastindex or 0].upper() for own in found}
    if len(labelled) == 1:
        return labelled.pop()
    if (
        candidates == {"A"}
        or len(candidates - {"A"}) != 1
        or re.search(r"\bA(\s*[,/&]|\s+or|\s+and)?\s*(Candidate )?[B-E]\W*\Z", text)
    ):
        return None
    answer = next(own for own in found if own[own.lastindex or 0].upper() != "A")
    is_affirmed = _is_affirmed(text.lower(), answer) and not _DENIAL_AFTER.match(text, answer.end())
    return (candidates - {"A"}).pop() if is_affirmed else None


def _read_yes_or_no(text: str) -> str | None:
    text = _IT_IS.sub(lambda said: "false." if bool(said[1]) == (said[2] == "true") else "true.", text)
    found = list(_VERDICT.finditer(text))
    verdicts = {"yes" if verdict[verdict.lastindex or 0] in ("yes", "true") else "no" for verdict in found}
    return verdicts.pop() if len(verdicts) == 1 and _is_affirmed(text, found[0]) else None


def _read_track(text: str) -> str | None:
    labelled = list(_LABELLED_TRACK.finditer(text))
    if len({own[1] for own in labelled}) == 1 and "\n" in text and len(text.split()) > MIN_EXPLAINED_WORDS:
        text = text[: labelled[0].end()].rpartition("\n")[2]
    found = {side: mention for side, pattern in _SIDES.items() if (mention := pattern.search(text))}
    if len(found) != 1 or _BARE_BOTH.fullmatch(text):
        return None
    [(side, mention)] = found.items()
    is_of_both = _BOTH_OR_NEITHER.search(re.split(r"[.;\n]", text[: mention.start()])[-1])
    is_rejected = _DENIAL_AFTER.match(text, mention.end()) or _THE_OTHER.search(text, mention.end())
    return side if _is_affirmed(text, mention) and not is_of_both and not is_rejected else None


def _is_affirmed(text: str, answer: re.Match[str]) -> bool:
    """Return whether a reply asserts the answer that was found in it, and neither denies nor doubts it.

    The text after an answer explains it, and so may call something unclear. An answer after a label such as "Answer:"
    stands despite any doubt.
    """
    before = text[: answer.start()]
    is_doubted = _DOUBT.search(text) or _DOUBT_BEFORE.search(before)
    is_labelled = bool(re.search(rf"{_LEAD_IN}\Z", before[-30:]))
    return not _DENIAL_BEFORE.search(before[-30:]) and (is_labelled or not is_doubted)
