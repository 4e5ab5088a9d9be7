"""This module finds the lyrics that a text quotes, and hides all quotations from the other readers."""

import re
from collections.abc import Iterator

from mtqa.rules.mentions.mention import Mention

FEWEST_WORDS = 4  # A shorter quotation is often a title or a borrowed term, and matches a transcript by chance.
# A quotation may run over several lines. A straight mark opens one only before a word, so that 12" is not taken for it.
_QUOTATION = re.compile(
    r"“[^“”]{1,2000}”|«[^«»]{1,2000}»|„[^„“”]{1,2000}[“”]"
    r'|(?<!\w)"[^"]{1,2000}"(?!\w)'
    r"|(?<![\w'])'(?!n'|(?:em|til|cause|\d0s)\b)\w(?:[^'\n]|'(?=\w)){0,300}'(?!\w)"
)
# An ellipsis marks words that were left out, so it ends a line too.
_LINE = re.compile(r"(?:[^/\n….]|(?<!\.)\.(?!\.))+")
_WORDS = re.compile(r"\w.*\w", re.DOTALL)
_WORD = re.compile(r"\w[\w'-]*")
_TITLE = re.compile(r"\b(?:titled|entitled|called|named|title|title is|album|cover of)\W{1,4}\Z")
_SECTIONS = re.compile(r"(?:(?:intro|verse|pre|chorus|bridge|outro|solo)\W*+)++")


def without_quotations(plain: str) -> str:
    """Return a normalised text with each quotation replaced by one quotation mark and blanks, at the same length."""

    def blank(quotation: re.Match[str]) -> str:
        ends_sentence = quotation[0][:-1].rstrip().endswith((".", "!", "?"))
        return '"'.ljust(len(quotation[0]) - 1) + ("." if ends_sentence else " ")

    return _QUOTATION.sub(blank, plain)


def read_lyrics(text: str, plain: str) -> Iterator[Mention]:
    """Yield each quoted line, as it is spelt in `text`. `plain` is the same text, normalised."""
    for quotation in _QUOTATION.finditer(plain):
        start, end = quotation.span()
        if _TITLE.search(plain, max(0, start - 16), start):
            continue
        for line in _LINE.finditer(plain, start + 1, end - 1):
            words = _WORDS.search(plain, *line.span())
            if words and len(_WORD.findall(words[0])) >= FEWEST_WORDS and not _SECTIONS.fullmatch(words[0]):
                yield Mention("lyrics", text[words.start() : words.end()], True, *words.span())
