"""Tracks, from a line in a library to a caption and single-track questions."""

from pathlib import Path
from typing import Literal

from mtqa.schemas.base import Record
from mtqa.schemas.licences import family, normalised

GENERATED_MARK = ".mtqa"  # a file in each folder that mtqa wrote; such a folder is not scanned for music
ID_LENGTH = 16  # of the hash of a track's audio
NO_SUCH_FILE = "no such file"
SYNTHETIC_ARTIST = "mtqa demo (synthetic)"


class Tags(Record):
    genre: str | None = None
    artist: str | None = None
    title: str | None = None
    licence: str | None = None


class Identity(Record):
    """What a file says of itself."""

    audio_hash: str
    tags: Tags


class Described(Tags):
    path: Path
    caption: str | None = None
    url: str | None = None
    source_id: str | None = None  # the library's own, as text
    artist_id: str | None = None
    tags: tuple[str, ...] = ()  # all of the library's, such as "instrument---piano"
    library: str | None = None  # the name of a known one


class Entry(Described):
    """A file as a library lists it. What is set here wins over the file's embedded tags."""

    licence_source: str | None = None
    inferred: tuple[str, ...] = ()  # of genre and caption: what did not stand in a manifest under that very name
    inferred_since: tuple[tuple[str, int], ...] = ()  # the READER that first inferred a field in this way, if not 1


class Skipped(Record):
    """A file or row that a library lists and that cannot be used."""

    subject: str
    message: str

    @property
    def is_missing(self) -> bool:
        """Whether the library lists audio that is not on the disk."""
        return NO_SUCH_FILE in self.message


class Preview(Record):
    entries: list[Entry]
    skipped: list[Skipped]


class Statement(Record):
    """What one source says that a track's licence is, in its own words."""

    licence: str
    source: str


class Split(Record):
    name: str


class Track(Described):
    track_id: str
    name: str
    licence_statements: tuple[Statement, ...] = ()  # the first gave `licence`

    @property
    def licence_status(self) -> Literal["known", "unknown", "conflicting"]:
        if not normalised(self.licence):
            return "unknown"
        stated = {family(name) for statement in self.licence_statements if (name := normalised(statement.licence))}
        return "conflicting" if len(stated) > 1 else "known"

    @property
    def opaque_name(self) -> str:
        """For a copy of the file, whose own name often gives its genre away."""
        suffix = self.path.suffix.lower()
        # The same formats, under the names that `datasets` knows as audio.
        return self.track_id + {".m4a": ".mp4", ".oga": ".ogg"}.get(suffix, suffix)


class Caption(Record):
    caption: str
    heard_seconds: float | None = None  # set where a model heard only the start of the track
    is_cut_off: bool = False  # a local model reached its token limit

    @property
    def is_partial(self) -> bool:
        return self.heard_seconds is not None or self.is_cut_off

    def as_data(self) -> dict[str, str | bool]:
        """For a model, which must not take the description of a part for that of the whole."""
        return {"caption": self.caption, "partial": True} if self.is_partial else {"caption": self.caption}
