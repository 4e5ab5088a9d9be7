"""This check flags titles, artists and file names in a question. Ordinary words count only when used as a name."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from mtqa.checks.check import Check, PairCase
from mtqa.schemas.checks import Flag, FlagRule
from mtqa.schemas.tracks import Track

ORDINARY_WORDS = frozenset(Path(__file__).with_name("ordinary.txt").read_text(encoding="utf-8").split())
MIN_LENGTH = 3  # characters, in a script that has spaces between its words
_WORD = re.compile(r"[^\W_]+")
_OPAQUE = re.compile(r"[0-9a-f]{16}|\d{1,3}")  # an id of ours, or a number that could be a tempo
_SIDE = re.compile(r"\btracks? [a-e1-5]\b", re.IGNORECASE)
_PARTS = re.compile(r"[ _]+-[ _]+| ?[(\[]| (?:feat|ft)\b\.? |, ", re.IGNORECASE)
_CAPITALISED = re.compile(r"[a-g](b| flat| sharp)? m(aj|in)or|latin|celtic|english|french|spanish|african|edm|bpm")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u9fff]")  # Thai, Japanese and Chinese

Names = dict[str, str]  # each name, keyed by its words in lower case and without accents


def names_of(track: Track) -> Names:
    """Return the names that would give a track away: its title, artist, file name and library id."""
    ids = [track.source_id] if track.source_id and not track.source_id.isdecimal() else []
    return names([track.title, track.artist, track.name, track.path.name, *ids])


def names(spellings: Iterable[str | None]) -> Names:
    """Return the titles, artists or file names to look for in a question, keyed by their lower-case words.

    Each counts as a whole, and one like "Artist - Title (Remix)" also counts in its parts.
    """
    found: Names = {}
    for spelling in filter(None, spellings):
        for name in (spelling, *_PARTS.split(re.sub(r"\A(\d+[ _.-]+|[a-z]+_(?=[A-Z\d]))", "", spelling))):
            words = " ".join(_WORD.findall(_strip_accents(name).lower()))
            is_long = len(words) >= MIN_LENGTH or (len(words) > 1 and _UNSPACED.search(words))
            if is_long and not _OPAQUE.fullmatch(words):
                found.setdefault(words, name.strip(")] "))
    return found


def mentioned(text: str, known: Names) -> str | None:
    """Return the first of the `known` titles, artists and file names that a text mentions, or None."""
    text = _SIDE.sub("§", _strip_accents(text))
    lowered = text.lower()
    for words, name in known.items():
        if words.partition(" ")[0] not in lowered:
            continue
        pattern = r"[^\w§]{0,3}_?".join(map(re.escape, words.split()))
        pattern = pattern if _UNSPACED.search(words) else rf"(?<![^\W_]){pattern}(?![^\W_])"
        if any(_is_a_name(found, words, name) for found in re.finditer(pattern, text, re.IGNORECASE)):
            return name
    return None


def _is_a_name(found: re.Match[str], words: str, name: str) -> bool:
    """Return whether matched words stand for a title or artist, and are not just ordinary words of the sentence.

    Quotation marks, capitals and uncommon words are the signs of a name.
    """
    before, after = found.string[: found.start()], found.string[found.end() :]
    is_quoted = re.search(r"[\"'“‘«*]\Z", before) and re.match(r"[,.?]?[\"'”’»*]", after)  # noqa: RUF001
    is_first = not re.search(r"[^\s.!?:]\s*\Z", before)
    if not is_quoted and _CAPITALISED.fullmatch(words):
        return False
    if is_quoted or "_" in found[0] or any(letter.isupper() for letter in found[0][is_first:]):
        return True
    if set(words.split()) <= ORDINARY_WORDS:
        return False
    # A single lower-case word is just a word, unless the name is spelt that way.
    return " " in words or found[0] == _strip_accents(name) or not words.isalpha()


def _strip_accents(text: str) -> str:
    if text.isascii():
        return text
    return "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))


def _check(case: PairCase) -> Iterator[tuple[int, Flag]]:
    for index, text in enumerate(case.texts):
        if name := mentioned(text, case.names):
            yield index, Flag(rule=RULE.name, reason=f'it names "{name}"')


RULE = FlagRule("name_in_question", "Names a title, an artist or a file", "that name a title, an artist or a file")
CHECK = Check("names v1", (RULE,), _check)
