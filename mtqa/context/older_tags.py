"""This module keeps what an older release read from a library, where reading it anew would cost money.

A genre and a caption are part of requests. A file that was not found, or a licence that was not known, decides which
tracks are paid for at all.
"""

from collections.abc import Mapping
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
KEPT = (
    "Tracks that keep the genre or caption that an older mtqa read, to keep their calls cached: {:,}. "
    "--take-new-tags uses the library's, and pays again for those tracks and their pairs."
)
LEFT_OUT = (
    "Tracks that an older mtqa did not read, which are left out so that they cost nothing unasked: {:,}. "
    "--take-new-tags adds them."
)
ADMITTED = (
    "Tracks whose licence, as it is read now, the profile does not admit: {:,}. They stay, because their partners "
    "would need new pairs. --take-new-tags takes them out, and pays for those pairs."
)

Values = dict[str, str | None]  # a track's genre, caption and licence


class OlderTags:
    """This class holds what older releases read in a workspace that has paid, unless the user asked for new values."""

    def __init__(self, build: Build) -> None:
        self._build, self._licences = build, build.profile.licences
        self.read_before = remembered(self._read_before)

    def _read_before(self, reader: int) -> dict[str, Values]:
        is_taken = self._build.settings.has_taken_new_tags(reader)
        return {} if is_taken else cache.read_before(self._build.run.connection, reader)

    def keep(
        self, stage: Stage, tracks: dict[str, Track], copies: dict[str, list[Entry]], files: Mapping[Path, Identity]
    ) -> set[str]:
        """Put the older values back into `tracks`, and take out the tracks that only this release would use.

        Return the ids of the tracks that are to stay although the profile refuses the licence that is read now.
        """
        if not (older := self.read_before(LIBRARIES_READER)):
            return set()
        paid = {entry.cut_from or entry.path for i in older.keys() & copies.keys() for entry in copies[i]}
        added = set().union(*(listed for listed in self._build.listings if listed.isdisjoint(paid)))
        kept, left_out, admitted = [], [], set()
        for track_id, entries in copies.items():
            track, readers = tracks[track_id], _readers(tracks[track_id], entries, files)
            is_licence_new = bool(self._licences) and "licence" in readers
            if track_id not in older:
                is_usable_now = all(map(_is_newly_read, entries)) or (is_licence_new and self._admits(track.licence))
                if is_usable_now and added.isdisjoint(entry.cut_from or entry.path for entry in entries):
                    left_out.append(str(tracks.pop(track_id).path))
                continue
            if changed := self._older_values(track, readers, older[track_id]):
                tracks[track_id], field = track.model_copy(update=changed), max(changed)
                old, new = (repr(text[:60]) if text else "none" for text in (changed[field], getattr(track, field)))
                kept.append(f"{track.path}, whose {field} was {old} and is now read as {new}")
            licence = older[track_id]["licence"]
            if (
                is_licence_new
                and not self._admits(track.licence)
                and self._admits(None if _is_new_port(licence) else licence)
            ):
                admitted.add(track_id)
        _warn(stage, KEPT, kept)
        _warn(stage, LEFT_OUT, left_out)
        _warn(stage, ADMITTED, [f"{tracks[i].path}, under {tracks[i].licence}" for i in sorted(admitted)])
        return admitted

    def _admits(self, licence: str | None) -> bool:
        return licences.is_among(licence, self._licences or [])

    def _older_values(self, track: Track, readers: dict[str, int], last: Values) -> Values:
        """Return the older value of each field that is read otherwise now, and not because the user has edited it."""
        changed: Values = {}
        for field in ("genre", "caption"):
            new = getattr(track, field)
            is_misread = _was_misread(last[field], new, self._build.settings.encoding)
            reader = LIBRARIES_READER if is_misread else readers.get(field)
            if reader and (old := self.read_before(reader).get(track.track_id)) and old[field] != new:
                changed[field] = old[field]
        return changed


def _warn(stage: Stage, message: str, examples: list[str]) -> None:
    """Warn of some tracks. The example is only shown, because a stored warning is published in the dataset card."""
    if examples:
        stage.warn(message.format(len(examples)))
        stage.run.progress.say(f"  One of them is {examples[0]}.")


def _is_newly_read(entry: Entry) -> bool:
    return "path" in entry.inferred or entry.path.suffix.lower() not in COMMON_SUFFIXES


def _is_new_port(licence: str | None) -> bool:
    port = (licences.normalised(licence) or "").split()[3:]
    return bool(port) and port[0] not in OLDER_PORTS


def _readers(track: Track, entries: list[Entry], files: Mapping[Path, Identity]) -> dict[str, int]:
    """Return, for each of a track's fields that an older release may have read otherwise, the first that does not."""
    readers: dict[str, int] = {}
    for entry in entries:
        for field in entry.inferred:
            readers[field] = max(readers.get(field, 1), dict(entry.inferred_since).get(field, 1))
    given = {field for field in ("genre", "licence") for entry in entries if getattr(entry, field)}
    new = {field for entry in entries for field in files[entry.path].corrected} - given
    if len(entries) > 1 and any(map(_is_newly_read, entries)):  # Any value may come from the copy that is read now.
        new |= {"genre", "caption", "licence"}
    if _is_new_port(track.licence):
        new.add("licence")
    return readers | dict.fromkeys(new, LIBRARIES_READER)


def _was_misread(old: str | None, new: str | None, encoding: str | None) -> bool:
    """Return whether the text `old` is just `new` decoded in the wrong code page, and so the user did not edit it."""
    if not old or not new or old == new or new.isascii():
        return False
    written = (new.encode(page, "replace") for page in (*CODE_PAGES, *filter(None, [encoding])))
    return old.strip() in (data.decode(page, "replace").strip() for data in written for page in CODE_PAGES)
