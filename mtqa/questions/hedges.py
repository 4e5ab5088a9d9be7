"""This module decides whether a reply stands by an answer that it mentions, or denies or doubts it."""

import re

LEAD_IN = r"\b(?:answer|choice|verdict|statement|claim)(?: is| would be)?\W*"
DENIAL_BEFORE = re.compile(
    r"(\b(not|neither|nor|than|except|doubt( that)?)|n't)( be| say| the| think the answer is)?\W*\Z"
)
DENIAL_AFTER = re.compile(r" (is|does|has)( not|n't)\b")
_DOUBT = re.compile(
    r"\b(not (sure|certain)|unsure|no idea|unable to|n/a"
    r"|(do not|don't|cannot|can't|can not|could not|couldn't) (\w+ )?(know|tell|say|determine|decide|listen|answer))\b"
)
_DOUBT_BEFORE = re.compile(r"\b(not (clear|possible)|uncertain|unclear|unknown|impossible|no way|can(no|')t hear)\b")


def is_affirmed(text: str, start: int) -> bool:
    """Return whether a reply asserts the answer that begins at `start`, and neither denies nor doubts it.

    The text after an answer explains it, and so may call something unclear. An answer after a label such as "Answer:"
    stands despite any doubt.
    """
    before = text[:start].lower()
    is_doubted = _DOUBT.search(text.lower()) or _DOUBT_BEFORE.search(before)
    is_labelled = bool(re.search(rf"{LEAD_IN}\Z", before[-30:]))
    return not DENIAL_BEFORE.search(before[-30:]) and (is_labelled or not is_doubted)
