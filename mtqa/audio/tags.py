"""This module reads a file's genre, artist, title and licence from its tags.

FFmpeg's reading comes first, because it knows every container. tinytag and the APEv2 reader add what FFmpeg misses, and
correct what it gets wrong. Text whose encoding the file does not state keeps its bytes, as surrogate escapes.
"""

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from tinytag import TinyTag, TinyTagException

from mtqa.audio.apev2 import read_apev2
from mtqa.charsets import TAG_PAGES, code_page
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
MAX_CHUNKS, MAX_TAG_BYTES = 50, 50_000_000

Values = dict[str, list[str]]  # by field


def read_tags(path: Path, metadata: dict[str, str]) -> tuple[Tags, LegacyTags | None, tuple[str, ...]]:
    """Return a file's tags, those of them that are not Unicode, and the fields that FFmpeg alone reads otherwise.

    `metadata` is what FFmpeg found in the file.
    """
    plain = _by_field({name: [text] for name, text in metadata.items()})
    has_credit = any(name.lower().endswith("artists") for name in metadata)
    values = _with_tinytag(_with_apev2(plain, path), path, has_credit)
    texts = {field: ", ".join(own) for field, own in values.items()}
    data = {field: text.encode(errors="surrogateescape") for field, text in texts.items()}
    tags = Tags(**{field: without_controls(own.decode(errors="ignore")) or None for field, own in data.items()})
    unstated = {field: own for field, own in data.items() if own != texts[field].encode(errors="ignore")}
    legacy = None
    if not all(map(_is_utf8, unstated.values())):  # A short text can be UTF-8 by chance, so one decides for all.
        page = code_page(b"\n".join(unstated.values()), TAG_PAGES)
        legacy = LegacyTags(encoding=page, texts={field: own.decode("latin-1") for field, own in unstated.items()})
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


def _with_tinytag(values: Values, path: Path, has_credit: bool) -> Values:
    """Add what tinytag reads and FFmpeg does not: lists, genres such as "80s", and ID3's frame for the licence.

    `has_credit` says that the artist is one credit, such as "A feat. B", whose names another tag lists again.
    """
    found, values = _tinytag_values(path), dict(values)
    if "genre" not in values and values.keys() & {"artist", "title"}:
        found.pop("genre", None)  # It is ID3v1's, which is Blues or Other if it was never set.
    for field, texts in found.items():
        own, *others = values.get(field, texts)
        if _is_better(field, texts[0], own):
            own = texts[0]
        if field in LISTS and len(parts := own.split(";")) > 1 and set(map(str.strip, parts)) <= set(texts):
            own, *others = _distinct(parts)  # FFmpeg has joined a list of Vorbis comments.
        elif own in texts and not (others or (has_credit and field == "artist")):
            others = [text for text in texts if text != own]
        values[field] = [own, *others]
    return values


def _is_better(field: str, text: str, own: str) -> bool:
    """Return whether tinytag's `text` is right where FFmpeg's reading, `own`, is not, or keeps bytes that it loses."""
    data = text.encode(errors="surrogateescape")
    return (
        (field == "genre" and text[0].isdigit() and not text.isdecimal())  # FFmpeg takes "80s" for genre number 80.
        or (field == "licence" and text not in own and bool(normalised(text)) and not normalised(own))
        or own in (data.decode("latin-1"), data.decode(errors="surrogateescape"))
    )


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
            tag = TinyTag.get(file_obj=_one_tag(file), duration=False, encoding=encoding)
    except TinyTagException:  # FFmpeg has opened the file, so its reading stands alone.
        return {}
    named = {name: texts for name, texts in tag.as_dict().items() if isinstance(texts, list)}
    found = _by_field(named | {"album_artist": named.get("albumartist", [])})
    return {field: texts for field, texts in found.items() if not any("\ufffd" in text for text in texts)}


def _one_tag(file: BinaryIO) -> BinaryIO:
    """Return the file, or only the ID3 chunk of a WAV or AIFF file, whose two tags tinytag would join into lists."""
    if (form := file.read(12)[:4]) not in (b"RIFF", b"FORM"):
        file.seek(0)
        return file
    for _ in range(MAX_CHUNKS):
        name, size = file.read(4), int.from_bytes(file.read(4), "little" if form == b"RIFF" else "big")
        if name.lower() == b"id3 ":
            return io.BytesIO(file.read(min(size, MAX_TAG_BYTES)))
        file.seek(size + size % 2, os.SEEK_CUR)
    return io.BytesIO()


def _escaped(text: str) -> str:
    return text.encode("latin-1", "replace").decode("ascii", "surrogateescape")


def _is_utf8(data: bytes) -> bool:
    """Return whether the bytes are UTF-8, perhaps cut off in their last character, as ID3v1 does to a long title."""
    text = data.decode(errors="replace")
    return "\ufffd" not in text or (not text[:-1].isascii() and "\ufffd" not in text[:-1]) or text.encode() == data
