"""This module defines a track, the library's listing of its file, and its tags, licence and caption."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from mtqa.schemas.audio_formats import CONVERTED_SUFFIXES
from mtqa.schemas.base import Record, without_controls
from mtqa.schemas.licences import RESERVED, allows_sharing, family, normalised

GENERATED_MARK = ".mtqa"  # a file in each folder that mtqa wrote; such a folder is not scanned for music
ID_LENGTH = 16  # hex digits of the audio's hash that make a track's id
NO_SUCH_FILE = "no such file"
SYNTHETIC_ARTIST = "mtqa demo (synthetic)"
# These are the same formats, under the suffixes that `datasets` knows as audio.
_SAME_FORMAT = {
    **dict.fromkeys((".m4a", ".m4b", ".m4r"), ".mp4"),
    **dict.fromkeys((".aif", ".aifc"), ".aiff"),
    **{".oga": ".ogg", ".wave": ".wav", ".weba": ".webm"},
}


class Tags(Record):
    """These are the tags that mtqa reads from a file or a library."""

    genre: str | None = None
    artist: str | None = None
    title: str | None = None
    licence: str | None = None


class Labels(Record):
    """These are a library's own labels of a track's music. They are used as evidence, and never sent to a model.

    Labels of instruments and styles are in the track's `tags` and `genre`.
    """

    has_vocals: bool | None = None
    voices: tuple[str, ...] = ()  # kinds of voice, by their names in `schemas.sounds`, such as "female vocals"
    languages: tuple[str, ...] = ()  # ISO 639-1 codes
    bpm: float | None = None
    key: str | None = None  # such as "F# minor"
    lyrics: str | None = None


class LegacyTags(Record):
    """These are those of a file's tags that are not Unicode, and the code page that they are most likely in."""

    encoding: str
    texts: dict[str, str]  # each field's bytes, as Latin-1

    def applied_to(self, tags: Tags, encoding: str | None = None) -> Tags:
        """Return a file's tags with these ones read in `encoding`, or else in their likeliest code page."""
        data = {field: text.encode("latin-1") for field, text in self.texts.items()}
        texts = {field: own.decode(encoding or self.encoding, "replace") for field, own in data.items()}
        return tags.model_copy(update={field: without_controls(text) or None for field, text in texts.items()})


class Identity(Record):
    """This holds the hash of a file's audio, and the tags embedded in the file."""

    audio_hash: str
    tags: Tags
    legacy: LegacyTags | None = None
    corrected: tuple[str, ...] = ()  # the fields that FFmpeg alone reads otherwise, as older releases did

    def tags_in(self, encoding: str | None) -> Tags:
        """Return the tags, with those that are not Unicode read in `encoding`, or else in their likeliest code page."""
        return self.legacy.applied_to(self.tags, encoding) if self.legacy and encoding else self.tags


class Described(Tags):
    """These are the fields, such as path and caption, that `Entry` (a file that a library lists) and `Track` share."""

    path: Path
    caption: str | None = None
    url: str | None = None
    source_id: str | None = None  # the library's own id, as text
    artist_id: str | None = None
    tags: tuple[str, ...] = ()  # all of the library's tags, such as "instrument---piano"
    library: str | None = None  # the library's name, if it is a known dataset
    labels: Labels | None = Field(default=None, exclude_if=lambda labels: labels is None)


class Entry(Described):
    """An entry is a file as a library lists it. Its values take priority over the file's embedded tags."""

    licence_source: str | None = None
    # This names the fields that an older release may have read otherwise. "path" means that it did not find the file.
    inferred: tuple[str, ...] = ()
    inferred_since: tuple[tuple[str, int], ...] = ()  # the READER that first inferred a field in this way, if not 1
    span: tuple[float, float | None] | None = None  # a clip's start and end in seconds, if only that is meant
    cut_from: Path | None = None  # the listed file, once `path` is that of its clip
    is_genre_from_folder: bool = False  # Such a genre counts only if the file's own tags have none.
    is_from_folder_table: bool = False  # Its values give way to those of a table that the user named.

    def inferred_by(self, reader: int, *fields: str) -> "Entry":
        """Return a copy which records that releases before `reader` did not read these fields in this way."""
        since = dict(self.inferred_since)
        since |= {field: max(reader, since.get(field, 1)) for field in fields}
        inferred = tuple(dict.fromkeys((*self.inferred, *fields)))
        return self.model_copy(update={"inferred": inferred, "inferred_since": tuple(since.items())})


class Skipped(Record):
    """This is a file or row that a library lists but that cannot be used."""

    subject: str
    message: str

    @property
    def is_missing(self) -> bool:
        """Return whether the reason for skipping is that the audio file is not on the disk."""
        return NO_SUCH_FILE in self.message


class Preview(Record):
    """A preview lists the files that a build would read from its libraries, and those that it would skip."""

    entries: list[Entry]
    skipped: list[Skipped]


class Statement(Record):
    """This is a track's licence as one source, such as a manifest or the file's tags, words it."""

    licence: str
    source: str


class Split(Record):
    """This names the part of the dataset, such as "train" or "test", that a track belongs to."""

    name: str


class Track(Described):
    """A track is one distinct piece of audio, with the merged details of all files that hold it."""

    track_id: str
    name: str
    licence_statements: tuple[Statement, ...] = ()  # the first gave `licence`

    @property
    def licence_status(self) -> Literal["known", "unknown", "conflicting"]:
        """Return whether the licence is recognised, and whether its sources agree on it."""
        if not normalised(self.licence):
            return "unknown"
        stated = {family(name) for statement in self.licence_statements if (name := normalised(statement.licence))}
        return "conflicting" if len(stated) > 1 else "known"

    @property
    def reason_to_hold_back(self) -> str | None:
        """Return why the track's audio should not be published, or None if its licence allows that."""
        if reserved := next((own for own in self.licence_statements if normalised(own.licence) == RESERVED), None):
            return f"all rights are reserved ({reserved.source})"
        if allows_sharing(self.licence):
            return None
        return f"the licence is not recognised: {self.licence}" if self.licence else "no licence is stated"

    @property
    def opaque_name(self) -> str:
        """Return an exported copy's file name, made from the id, as the original name often gives the genre away."""
        suffix = ".flac" if self.is_published_decoded else self.path.suffix.lower()
        return self.track_id + _SAME_FORMAT.get(suffix, suffix)

    @property
    def is_published_decoded(self) -> bool:
        """Return whether the track is in a format so rare that its published copy is a FLAC file."""
        return self.path.suffix.lower() in CONVERTED_SUFFIXES


class Caption(Record):
    """A caption describes a track in words."""

    caption: str
    heard_seconds: float | None = None  # set where a model heard only the start of the track
    is_cut_off: bool = False  # a local model reached its token limit

    @property
    def is_partial(self) -> bool:
        return self.heard_seconds is not None or self.is_cut_off

    def as_data(self) -> dict[str, str | bool]:
        """Return the caption as data for a request, with `"partial": True` if it may cover only part of the track."""
        return {"caption": self.caption, "partial": True} if self.is_partial else {"caption": self.caption}
