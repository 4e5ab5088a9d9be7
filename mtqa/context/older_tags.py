"""This module keeps what an older release read from a library, where reading it anew would cost money.

A genre and a caption are part of requests. A file that was not found, or a licence that was not known, decides which
tracks are paid for at all.
"""

from collections.abc import Iterable, Mapping
from functools import cache as remembered
from pathlib import Path

from mtqa.charsets import CODE_PAGES
from mtqa.context.build import Build
from mtqa.engine.run import Stage
from mtqa.schemas import licences
from mtqa.schemas.audio_formats import COMMON_SUFFIXES
from mtqa.schemas.options import LIBRARIES_READER
from mtqa.schemas.tracks import Entry, Identity, Track
from mtqa.store import cache

# Releases before LIBRARIES_READER knew the names of these countries' licences, and of no others.
OLDER_PORTS = ("US", "DE", "FR", "NL", "ES", "IT", "CA", "AU", "JP", "BR")

Values = dict[str, str | None]  # a track's genre and caption


class OlderTags:
    """This class holds what older releases read in a workspace that has paid, unless the user asked for new values."""

    def __init__(self, build: Build) -> None:
        self._build, self._admitted = build, build.profile.licences
        self.read_before = remembered(self._read_before)

    def _read_before(self, reader: int) -> dict[str, Values]:
        is_taken = self._build.settings.has_taken_new_tags(reader)
        return {} if is_taken else cache.read_before(self._build.run.connection, reader)

    def keep(
        self, stage: Stage, tracks: dict[str, Track], copies: dict[str, list[Entry]], files: Mapping[Path, Identity]
    ) -> None:
        """Put the older values back into `tracks`, and take out the tracks that only this release would use."""
        older = self.read_before(LIBRARIES_READER)
        kept = left_out = 0
        for track_id, entries in copies.items() if older else ():
            track = tracks[track_id]
            readers = _readers(track, entries, (files[entry.path] for entry in entries))
            if track_id not in older:
                if self._is_newly_usable(track, entries, readers):
                    left_out += bool(tracks.pop(track_id))
            elif changed := self._older_values(track, readers, older[track_id]):
                tracks[track_id] = track.model_copy(update=changed)
                kept += 1
        if kept:
            stage.warn(
                f"Tracks that keep the genre, caption or licence that an older mtqa read, to keep their calls cached: "
                f"{kept:,}. --take-new-tags uses the library's, and pays again for those tracks and their pairs."
            )
        if left_out:
            stage.warn(
                f"Tracks that an older mtqa did not read, which are left out so that they cost nothing unasked: "
                f"{left_out:,}. --take-new-tags adds them."
            )

    def _is_newly_usable(self, track: Track, entries: list[Entry], readers: dict[str, int]) -> bool:
        """Return whether a track is in a library that an older release read, which could not use the track."""
        is_unread = all("path" in own.inferred or own.path.suffix.lower() not in COMMON_SUFFIXES for own in entries)
        is_admitted_now = "licence" in readers and self._is_admitted(track.licence) and not self._is_admitted(None)
        return all(entry.is_from_older_library for entry in entries) and (is_unread or is_admitted_now)

    def _is_admitted(self, licence: str | None) -> bool:
        return not self._admitted or licences.is_among(licence, self._admitted)

    def _older_values(self, track: Track, readers: dict[str, int], last: Values) -> Values:
        """Return the older value of each field that is read otherwise now, and not because the user has edited it."""
        changed: Values = {}
        for field in ("genre", "caption"):
            new = getattr(track, field)
            is_misread = _was_misread(last[field], new, self._build.settings.encoding)
            reader = LIBRARIES_READER if is_misread else readers.get(field)
            if reader and (old := self.read_before(reader).get(track.track_id)) and old[field] != new:
                changed[field] = old[field]
        if "licence" in readers and not self._is_admitted(track.licence) and self._is_admitted(None):
            changed["licence"] = None  # It was admitted as unknown, and without it its partners would need new pairs.
        return changed


def _readers(track: Track, entries: list[Entry], identities: Iterable[Identity]) -> dict[str, int]:
    """Return, for each of a track's fields that an older release may have read otherwise, the first that does not."""
    readers: dict[str, int] = {}
    for entry in entries:
        for field in entry.inferred:
            readers[field] = max(readers.get(field, 1), dict(entry.inferred_since).get(field, 1))
    given = {field for field in ("genre", "licence") for entry in entries if getattr(entry, field)}
    readers |= {field: LIBRARIES_READER for own in identities for field in own.corrected if field not in given}
    port = (licences.normalised(track.licence) or "").split()[3:]
    if port and port[0] not in OLDER_PORTS:
        readers["licence"] = LIBRARIES_READER
    return readers


def _was_misread(old: str | None, new: str | None, encoding: str | None) -> bool:
    """Return whether the text `old` is just `new` decoded in the wrong code page, and so the user did not edit it."""
    if not old or not new or old == new or new.isascii():
        return False
    written = (new.encode(page, "replace") for page in (*CODE_PAGES, *filter(None, [encoding])))
    return old.strip() in (data.decode(page, "replace").strip() for data in written for page in CODE_PAGES)
