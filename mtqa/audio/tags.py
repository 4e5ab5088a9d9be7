"""This module reads a file's genre, artist, title and licence from its tags.

FFmpeg's reading comes first, because it knows every container. tinytag and the APEv2 reader add what FFmpeg misses, and
correct what it gets wrong. Text whose encoding the file does not state keeps its bytes, as surrogate escapes.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from tinytag import TinyTag, TinyTagException

from mtqa.audio.apev2 import read_apev2
from mtqa.charsets import OTHER_PAGES, code_page
from mtqa.schemas.base import without_controls
from mtqa.schemas.licences import normalised
from mtqa.schemas.tracks import LegacyTags, Tags

NAMES = {
    "genre": ("genre",),
    "artist": ("artist", "album_artist", "album artist"),
    "title": ("title",),
    "licence": ("license", "licence", "copyright"),  # Jamendo puts the licence's URL under copyright
}
LISTS = ("genre", "artist")  # These fields may have several values.
BLANK_ID3V1_GENRE = "Blues"  # This is number 0, which a tag has if its genre was never set.

Values = dict[str, list[str]]  # by field


def read_tags(path: Path, metadata: dict[str, str]) -> tuple[Tags, LegacyTags | None, tuple[str, ...]]:
    """Return a file's tags, those of them that are not Unicode, and the fields that FFmpeg alone reads otherwise.

    `metadata` is what FFmpeg found in the file.
    """
    plain = _by_field({name: [text] for name, text in metadata.items()})
    values = _with_tinytag(_with_apev2(plain, path), path)
    data = {field: ", ".join(texts).encode(errors="surrogateescape") for field, texts in values.items()}
    unknown = {field: own for field, own in data.items() if not _is_utf8(own)}
    tags = Tags(**{field: without_controls(own.decode(errors="ignore")) or None for field, own in data.items()})
    legacy = None
    if unknown:
        # A few accents cannot tell one Latin code page from another.
        page = code_page(b"\n".join(unknown.values()), OTHER_PAGES)
        legacy = LegacyTags(encoding=page, texts={field: own.decode("latin-1") for field, own in unknown.items()})
        tags = legacy.applied_to(tags)
    changed = tuple(field for field in NAMES if [getattr(tags, field)] != plain.get(field, [None]))
    return tags, legacy, changed


def _by_field(named: Values) -> Values:
    """Return the values of the tags that mtqa reads, given all of a file's tags under their own names."""
    found = {name.lower(): own for name, texts in named.items() if (own := _distinct(texts))}
    firsts = {field: next((found[name] for name in names if name in found), None) for field, names in NAMES.items()}
    return {field: texts if field in LISTS else texts[:1] for field, texts in firsts.items() if texts}


def _distinct(texts: Iterable[str]) -> list[str]:
    parts = (part.strip().removeprefix("\ufeff") for text in texts for part in text.split("\0"))
    return list(dict.fromkeys(filter(None, parts)))


def _with_apev2(values: Values, path: Path) -> Values:
    """Add the values of an APEv2 tag. They give way to those of ID3v2, and replace ID3v1's, which are cut short."""
    items = read_apev2(path).items()
    ape = _by_field({key: [own.decode(errors="surrogateescape") for own in listed] for key, listed in items})
    if not ape:
        return values
    with path.open("rb") as file:
        return ape | values if file.read(3) == b"ID3" else values | ape


def _with_tinytag(values: Values, path: Path) -> Values:
    """Add what tinytag reads and FFmpeg does not: lists, genres such as "80s", and ID3's frame for the licence."""
    found, values = _tinytag_values(path), dict(values)
    if values.keys() & {"artist", "title"} and found.get("genre") == [BLANK_ID3V1_GENRE]:
        del found["genre"]
    for field, texts in found.items():
        own, *others = values.get(field, texts)
        if _is_better(field, texts, own):
            own = texts[0]
        if texts[1:] and not others:
            others = [text for text in texts if not _repeats(field, text, own)]
        values[field] = [own, *others]
    return values


def _is_better(field: str, texts: list[str], own: str) -> bool:
    """Return whether the first of tinytag's `texts` is right where FFmpeg's reading, `own`, is not."""
    first = texts[0]
    return (
        (field == "genre" and first[0].isdigit())  # FFmpeg takes "80s" for ID3's genre number 80.
        or (field == "licence" and bool(normalised(first)) and not normalised(own))
        or (len(texts) > 1 and own.startswith(f"{first};"))  # FFmpeg joins a list of Vorbis comments.
        or own == first.encode(errors="surrogateescape").decode("latin-1")
    )


def _repeats(field: str, text: str, first: str) -> bool:
    """Return whether a list's value says nothing new. A list of artists often repeats those in "A feat. B"."""
    return text == first or (field == "artist" and bool(re.search(rf"(?<!\w){re.escape(text)}(?!\w)", first, re.I)))


def _tinytag_values(path: Path) -> Values:
    """Return tinytag's values. A frame that claims to be Latin-1 keeps its bytes, as it often is not."""
    latin = _read_with_tinytag(path, "latin-1")
    if all(text.isascii() for texts in latin.values() for text in texts):
        return latin
    stated = _read_with_tinytag(path, "ascii")
    return {
        field: [text if text in stated.get(field, ()) else _escaped(text) for text in texts]
        for field, texts in latin.items()
    }


def _read_with_tinytag(path: Path, encoding: str) -> Values:
    try:
        with path.open("rb") as file:
            tag = TinyTag.get(file_obj=file, duration=False, encoding=encoding)
    except TinyTagException:  # FFmpeg has opened the file, so its reading stands alone.
        return {}
    named = {name: texts for name, texts in tag.as_dict().items() if isinstance(texts, list)}
    return {
        field: texts
        for field, texts in _by_field(named | {"album_artist": named.get("albumartist", [])}).items()
        if not any("\ufffd" in text for text in texts)  # It loses the bytes of a WAV file's tags.
    }


def _escaped(text: str) -> str:
    return text.encode("latin-1", "replace").decode("ascii", "surrogateescape")


def _is_utf8(data: bytes) -> bool:
    """Return whether the bytes are UTF-8, perhaps cut off in their last character, as ID3v1 does to a long title."""
    text = data.decode(errors="replace")
    return "\ufffd" not in text or (not text[:-1].isascii() and "\ufffd" not in text[:-1]) or text.encode() == data
