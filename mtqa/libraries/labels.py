"""This module reads the cells in which a library labels a track's voice, language, tempo, key and lyrics."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from mtqa.audio.key import TONICS
from mtqa.schemas.languages import language_code
from mtqa.schemas.sounds import SOUNDS, VOCALS, sound_named
from mtqa.schemas.tracks import Labels

# If a table has several headings for one label, the first that is filled counts.
HEADINGS = {
    "vocals": ("vocals", "vocal", "voice", "has_vocals", "has_voice", "voice_instrumental"),
    "instrumental": ("instrumental", "is_instrumental"),
    "language": ("language", "languages", "language_code", "lang", "lyrics_language"),
    "bpm": ("bpm", "tempo", "tempo_bpm"),
    "key": ("key", "musical_key", "key_signature"),
    "lyrics": ("lyrics",),
}
LABEL_HEADINGS = tuple(heading for headings in HEADINGS.values() for heading in headings)
EXAMPLES = {
    "vocals": "yes, no, male or female",
    "instrumental": "yes or no",
    "language": "French or fr",
    "bpm": "120",
    "key": "F# minor or Bbm",
    "lyrics": "the words as text, up to 100,000 characters",
}
MAX_CHARACTERS = 100_000
MIN_BPM, MAX_BPM = 20, 400
MIN_LYRICS_WORDS = 5  # fewer are more likely a note or a file's name, such as "see booklet"
MAX_NOTE_WORDS = 25
_NOTE = re.compile(r"\b(?:lyrics?|instrumental|vocals|(?:un)?available|https?)\b|\.(?:txt|lrc|pdf|json|docx?)\Z", re.I)
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")  # Thai, Japanese and Chinese letters
_BLANKS = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "unknown", "und"}
_YES, _NO = {"yes", "y", "true", "1", "x", "sung"}, {"no", "n", "false", "0", "none"}
_INSTRUMENTAL = {"instrumental", "no vocals", "no voice", "zxx"}
_GENDERS = {"male": "male", "m": "male", "man": "male", "female": "female", "f": "female", "woman": "female"}
_SEPARATOR = re.compile(r"\s*(?:[,;/|&+]|\band\b)\s*")
_KEY = re.compile(r"([A-Ga-g])[ -]?(#|b|(?i:sharp|flat))?[ :_-]*((?i:major|minor|maj|min)|m|M)?")
_DEGREES = dict(zip("CDEFGAB", (0, 2, 4, 5, 7, 9, 11), strict=True))

Fields = dict[str, Any]


class LabelReader:
    """This class reads the labels in a table's rows, and counts the cells that it cannot understand."""

    def __init__(self) -> None:
        self._unread: dict[tuple[str, str], list[str]] = defaultdict(list)  # by label and heading

    def read(self, place: str, row: Mapping[str, Any]) -> Labels | None:
        """Return a row's labels, or None if it has none. A cell that cannot be understood is left out."""
        fields: Fields = {}
        for label, headings in HEADINGS.items():
            cells = ((heading, _cell_text(row[heading])) for heading in headings if heading in row)
            heading, text = next(((h, text) for h, text in cells if text.casefold() not in _BLANKS), ("", ""))
            found = _READERS[label](text) if 0 < len(text) <= MAX_CHARACTERS else None
            if found is not None:
                fields = found | fields
            elif text:
                self._unread[label, heading].append(f"{text[:40]!r} in {place}")
        return Labels(**fields) if fields else None

    def warnings(self, table: str) -> Iterator[str]:
        """Yield a sentence on each column that had cells which were not understood."""
        for (label, heading), cells in self._unread.items():
            yield (
                f"Warning: {table}: cells of the column {heading} that are not used as evidence, because they cannot "
                f"be understood: {len(cells):,}, such as {cells[0]}. Write, for example, {EXAMPLES[label]}."
            )


def _cell_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell_text, value))
    text = "" if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return unicodedata.normalize("NFKC", text.encode(errors="replace").decode()).strip()


def _read_vocals(text: str) -> Fields | None:
    text = text.casefold().removesuffix(".0")
    if text in _YES | _NO | _INSTRUMENTAL:
        return {"has_vocals": text in _YES}
    parts = ["male", "female"] if text in ("mixed", "both") else _SEPARATOR.split(text)
    names = [f"{_GENDERS[part]} vocals" if part in _GENDERS else _voice_named(part) for part in parts]
    if not all(names):
        return None
    return {"has_vocals": True, "voices": tuple(dict.fromkeys(name for name in names if name != VOCALS))}


def _voice_named(text: str) -> str | None:
    name = {"rap": "rapping", "duet": VOCALS}.get(text) or sound_named(text)
    return name if name and SOUNDS[name].kind == "voice" else None


def _read_instrumental(text: str) -> Fields | None:
    text = text.casefold().removesuffix(".0")
    return {"has_vocals": text in _NO} if text in _YES | _NO | _INSTRUMENTAL else None


def _read_languages(text: str) -> Fields | None:
    if text.casefold() in _INSTRUMENTAL:
        return {"has_vocals": False}
    if text.casefold() == "none":
        return {}
    codes = [language_code(part) for part in _SEPARATOR.split(text) if part]
    return {"languages": tuple(dict.fromkeys(codes))} if all(codes) else None


def _read_bpm(text: str) -> Fields | None:
    if not (number := re.fullmatch(r"[~≈]?\s*(\d{1,3}(?:[.,]\d+)?)\s*(?:bpm)?", text, re.IGNORECASE)):
        return None
    bpm = float(number[1].replace(",", "."))
    return {"bpm": bpm} if MIN_BPM <= bpm <= MAX_BPM else None if bpm else {}  # Players write 0 for no tempo.


def _read_key(text: str) -> Fields | None:
    """Read a key. A bare tonic is not understood, because it may mean a major key, or leave the mode open."""
    found = _KEY.fullmatch(text.replace("♯", "#").replace("♭", "b"))
    if not found or not found[3]:
        return None
    sign, is_minor = (found[2] or "").lower(), found[3] == "m" or found[3].lower().startswith("min")
    degree = _DEGREES[found[1].upper()] + (sign in ("#", "sharp")) - (sign in ("b", "flat"))
    return {"key": f"{TONICS[degree % 12]} {'minor' if is_minor else 'major'}"}


def _read_lyrics(text: str) -> Fields | None:
    if text.casefold().strip("[]()") in _INSTRUMENTAL:
        return {"has_vocals": False}
    if text.casefold() in _YES | _NO:
        return {}
    words = len(text.split()) + len(_UNSPACED.findall(text)) // 2
    is_words = words >= MIN_LYRICS_WORDS and not (words <= MAX_NOTE_WORDS and _NOTE.search(text))
    return {"has_vocals": True, "lyrics": text} if is_words else None


_READERS: dict[str, Callable[[str], Fields | None]] = {
    "vocals": _read_vocals,
    "instrumental": _read_instrumental,
    "language": _read_languages,
    "bpm": _read_bpm,
    "key": _read_key,
    "lyrics": _read_lyrics,
}
