"""This module reads the few words that carry a reply's answer in a language other than English."""

import re
import tomllib
import unicodedata
from functools import cache
from pathlib import Path
from typing import Any

from mtqa.schemas.languages import code_in
from mtqa.schemas.question_spec import LABELS
from mtqa.schemas.track_names import SCRIPT_CHANGE, UNSPACED

_NEVER = "(?!)"
_CLAUSE_END = r"(?= *(?:[.,;:!\n/、。،।\u2013\u2014]|- |\Z))"
_CLAUSE_START = re.compile(r"(?:\A|[.,;:!?\n/、。،।¡「«„\u2013\u2014-])[\s'»]*\Z")


class ReplyWords:
    """These are one language's words for yes, no, a track and the like, as `reply_words.toml` lists them."""

    def __init__(self, words: dict[str, Any]) -> None:
        def any_of(name: str) -> str:
            return f"(?i:{unicodedata.normalize('NFKC', words.get(name, _NEVER))})"

        is_unspaced = bool(re.search(rf"[{UNSPACED}]", words["yes"]))
        start, end = ("", "(?![0-9A-Za-z])") if is_unspaced else (r"(?<!\w)", r"(?!\w)")

        def word(pattern: str) -> str:
            """Match a pattern as a whole word, in a script that has spaces between words."""
            return f"(?:{pattern})" if is_unspaced else rf"(?<!\w)(?:{pattern})(?!\w)"

        track, label = any_of("track"), r"(?=\(?(?:Track|option) |\(?[A-F]\b)"
        places = zip(words.get("places", ()), LABELS, strict=False)
        self.then = word(any_of("then"))
        self._verdict = re.compile(word(f"(?P<no>{any_of('no')})|{any_of('yes')}") + _CLAUSE_END)
        self._translations = [
            (re.compile(pattern), english)
            for pattern, english in (
                (rf"{word(any_of('answer'))} ?(?:{word(any_of('is'))} ?:?|:)", " answer: "),
                (rf"{start}{track} ?([A-E1-5]){end}", r" Track \1 "),
                (rf"{start}{any_of('option')} ?(?=\(?[A-F]{end})", " option "),
                *(
                    (rf"{word(f'(?i:{place})')} ?(?:{track}|[Tt]rack|(?=[.!。]?\Z|です))", f" {side} ")
                    for place, side in places
                ),
                (rf"(?<=[A-F)]) *{word(any_of('is_not'))}", " is not "),
                (rf"{word(any_of('not'))} *{label}", " not "),
                (rf"(?<=[A-F),]) *{word(any_of('or'))}", " or "),
                (r"(?<=[A-F)]) *(?:です|입니다)", "."),
                ("。", ". "),
                ("[、،]", ", "),
                (SCRIPT_CHANGE.pattern, " "),
                (r" +(?=[ .,])", ""),
            )
        ]

    def in_english(self, text: str) -> str:
        """Translate the words that point at a track or an option, so that "nicht Titel B" becomes "not Track B"."""
        for pattern, english in self._translations:
            text = pattern.sub(english, text)
        return text.strip()

    def verdicts(self, text: str) -> set[str]:
        """Return which of "yes" and "no" a reply says, if it gives one of them a clause of its own.

        Within a clause these words often mean something else, such as "not" or "if".
        """
        found = list(self._verdict.finditer(text))
        stands_alone = any(_CLAUSE_START.search(text[max(own.start() - 10, 0) : own.start()]) for own in found)
        return {"no" if own["no"] else "yes" for own in found} if stands_alone else set()


@cache
def reply_words(language: str | None) -> ReplyWords | None:
    """Return the words of a language that is given by name, or None for English and for one that is not listed."""
    words = language and _listed().get(code_in(language) or "")
    return ReplyWords(words) if words else None


@cache
def _listed() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
