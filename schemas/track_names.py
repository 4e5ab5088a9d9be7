"""This module rewrites how a text refers to its tracks: by labels such as "Track A", or by their names."""

import re
from collections.abc import Sequence
from functools import lru_cache

from mtqa.schemas.question_spec import LABELS

LETTERS = "".join(label[-1] for label in LABELS)
MIN_NAME_LENGTH = 4  # characters; a shorter one could be a word, and counts only in its own case
# These scripts, such as Thai, Chinese, Japanese and Korean, put no space after a Latin word, as in "Track Aは".
UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ud7af\uf900-\ufaff"
START, END = rf"(?<![^\W{UNSPACED}])", rf"(?![^\W{UNSPACED}])"  # of a word in Latin letters
# Those two are slow to compile, so a regex that is made for each question reads a text that is split at these places.
SCRIPT_CHANGE = re.compile(rf"(?<=[0-9A-Za-z])(?=[{UNSPACED}])|(?<=[{UNSPACED}])(?=[0-9A-Za-z])")

_BOTH = re.compile(r"\b(?i:tracks) ([AB]) (and|or) ([AB])\b")
_SEVERAL = re.compile(rf"\b(?i:tracks) ([A-E](?:, [A-E])*,? (?:and|or) [A-E]|[A-E](?:, [A-E])+){END}")
_SIDE = re.compile(rf"{START}((?i:track)\s+)([A-E]){END}")  # not the article in "is this track a waltz"
_NO_NOTE = r"(?![♭♯#]|[ -](?:major|minor|flat|sharp|[Dd]ur|[Mm]oll|m[ai]yor|menor|majeur|mineur))"
_INFLECTED = re.compile(r"Track [A-E][a-zà-ÿ]")  # such as the German "Track As"


def named(text: str, *names: str) -> str:
    """Replace Track A, Track B and any later labels in a text by the given names."""
    by_letter = dict(zip(LETTERS, names, strict=False))
    text = _BOTH.sub(r"Track \1 \2 Track \3", text) if len(names) == 2 else _in_full(text)
    return _SIDE.sub(lambda side: by_letter.get(side[2], side[0]), text)


def labelled(text: str, names: Sequence[str]) -> str:
    """Replace the tracks' names in a text by Track A, Track B and any later labels."""
    pattern, sides = _names(tuple(names))
    if not text.isascii() and all(map(str.isascii, names)):
        text = SCRIPT_CHANGE.sub("\0", text)
    return pattern.sub(lambda name: sides[(name.lastindex or 1) - 1], text).replace("\0", "")


def swapped(text: str, tracks: int = 2) -> str:
    """Exchange Track A and Track B in a text. Among more tracks, each takes the next label, and the last becomes A."""
    later = dict(zip(LETTERS[:tracks], LETTERS[1:tracks] + LETTERS[0], strict=True))
    return _SIDE.sub(lambda side: side[1] + later.get(side[2], side[2]), text if tracks == 2 else _in_full(text))


def can_swap(text: str, tracks: int = 2) -> bool:
    """Return whether `swapped` is safe on a text. It would miss a bare "B", and so make a true text false."""
    return not _INFLECTED.search(text) and not _bare_letter(tracks).search(text if tracks == 2 else _in_full(text))


def has_letter(text: str, tracks: int) -> bool:
    """Return whether a text has a track's letter that is not the name of a key."""
    return bool(re.search(rf"{START}[{LETTERS[:tracks]}]{END}{_NO_NOTE}", text))


def _in_full(text: str) -> str:
    """Write "Tracks A, B and C" as "Track A, Track B and Track C"."""
    return _SEVERAL.sub(lambda found: re.sub(r"[A-E]", r"Track \g<0>", found[1]), text)


@lru_cache
def _bare_letter(tracks: int) -> re.Pattern[str]:
    return re.compile(
        rf"(?<![Tt]rack )(?<![Tt]racks )(?<![Tt]racks A and ){START}"
        rf"([{LETTERS[1:tracks]}]|(?<=[a-z,] )A|A(?=['’]s|[{UNSPACED}])){END}{_NO_NOTE}"
    )


@lru_cache(maxsize=64)
def _names(given: tuple[str, ...]) -> tuple[re.Pattern[str], list[str]]:
    """Return a regex with a group for each track's name, and each group's label, such as "Track A".

    The longer name comes first, since one may begin with another. Case counts only for a short name, or if it alone
    tells two apart.
    """
    names = sorted(zip(given, LABELS, strict=False), key=lambda named: -len(named[0]))
    blank = r"(?:\\?_| )"  # Markdown escapes an underscore, and a model may write a space for it
    are_distinct = len({name.casefold() for name in given}) == len(given)
    flags = ["i" * (len(name) >= MIN_NAME_LENGTH and are_distinct) for name, _ in names]
    groups = (f"((?{flag}:{re.escape(n).replace('_', blank)}))" for flag, (n, _) in zip(flags, names, strict=True))
    suffix = r"(?:\.(?:wav|mp3|flac|ogg))?"
    pattern = rf"(?<![^\W_])(?:[Tt]rack )?(?:{'|'.join(groups)}){suffix}(?![^\W_]|_[^\W_])"
    return re.compile(pattern), [side for _, side in names]
