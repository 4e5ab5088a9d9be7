"""What a reply says, read as a fair marker would. None means that it gives no one answer.

A reply is read without the gold answer, so none can be right whichever that is.
"""

import re
import unicodedata

from mtqa.schemas.benchmark import Item
from mtqa.schemas.predictions import FAILED

_THOUGHT = re.compile(r"<think>.*?(</think>|\Z)", re.DOTALL)
_MARKUP = re.compile(r"</?\w+>|\\(boxed|text\w*)|[*`#\"“”{}\[\]()$_\\]")
_DOUBT = re.compile(
    r"\b(not (sure|certain|clear|possible)|unsure|uncertain|unclear|unknown|unable|impossible|no (idea|way)|n/a"
    r"|(do not|don't|cannot|can't|can not|could not|couldn't) (\w+ )?"
    r"(know|tell|say|determine|decide|hear|listen|answer))\b"
)
_LEAD = r"\b(?:answer|choice|verdict|statement|claim)(?: is| would be)?\W*"
# "No" before a noun, as in "no vocals", is no answer.
_VERDICT = re.compile(
    r"\b(yes)\b|\b(no)\b(?! *[-/]?\w)|\b(no) (?=because|since|track [ab]|they|the\b|it\b|both|neither|(?:and|or|i|yes)\b)"
    rf"|\b(no)(?=/)|(?:\A|{_LEAD})(true|false)\b(?! *\w)"
)
_THING = r"(?:track|audio|clip|song|piece|recording|option|sample)"
_SIDES = {
    side: re.compile(
        rf"\b{_THING}s? ?#?(?:{letter}|{number}|{word})\b(?!\.\d)|\b{ordinal} (?:{_THING}|one)\b|\bthe {position}\b"
        rf"|\b{_THING}s? ?\w+ ?(?:and|or|&|/) ?(?:{letter}|{number})(?! *\w)"
        rf"|(?:\A|{_LEAD})(?:the )?(?:{letter}|{number}|{ordinal})(?=\s*(?:[.,:;!\n]\s|[.!]?\Z|because))"
    )
    for side, letter, number, word, ordinal, position in (
        ("Track A", "a", 1, "one", "(?:first|1st)", "former"),
        ("Track B", "b", 2, "two", "(?:second|2nd)", "latter"),
    )
}
_DENIAL = re.compile(r"(\b(not|neither|nor|than|except)|n't)( be| say| the)?\W*\Z")
_ALL = re.compile(r"\b(both|neither|either)\b")
_BARE_BOTH = re.compile(r"\W*([ab12]|first|second)\W+((and|or)\W+)?([ab12]|first|second)\W*")


def read_answer(item: Item, reply: str) -> str | None:
    """To a yes/no or a short-answer question."""
    if reply.lstrip().startswith(FAILED):
        return None
    text = item.sided(_THOUGHT.sub("", reply))
    text = re.sub(r" +", " ", _MARKUP.sub(" ", unicodedata.normalize("NFKC", text).replace("’", "'"))).strip().lower()
    return _yes_or_no(text) if item.type == "yes_no" else _side(text)


def _yes_or_no(text: str) -> str | None:
    found = list(_VERDICT.finditer(text))
    verdicts = {"yes" if verdict[verdict.lastindex or 0] in ("yes", "true") else "no" for verdict in found}
    return verdicts.pop() if len(verdicts) == 1 and _is_meant(text, found[0]) else None


def _side(text: str) -> str | None:
    found = {side: mention for side, pattern in _SIDES.items() if (mention := pattern.search(text))}
    if len(found) != 1 or _BARE_BOTH.fullmatch(text):
        return None
    [(side, mention)] = found.items()
    is_of_both = _ALL.search(re.split(r"[.;\n]", text[: mention.start()])[-1])
    return side if _is_meant(text, mention) and not is_of_both else None


def _is_meant(text: str, answer: re.Match[str]) -> bool:
    """What follows a plain answer explains it, and may well say what cannot be heard."""
    before = text[: answer.start()]
    return not (_DENIAL.search(before[-30:]) or _DOUBT.search(before))
