"""This module groups a library's tracks into songs. A song is one track, or a folder of stems."""

from dataclasses import dataclass
from pathlib import Path

from mtqa.context.build import Build
from mtqa.engine.keys import short_id
from mtqa.formats.stem_folders import SongFiles, find_songs


@dataclass(frozen=True)
class Source:
    """This is one song, with the tracks of its mix and of its stems."""

    song: str
    corpus: str
    place: Path
    mix: list[str]  # track ids
    stems: dict[str, list[str]]
    title: str | None
    artist: str | None
    genre: str | None
    instruments: list[str]
    opposed: frozenset[str]  # the ids of its tracks whose channels are opposed
    blended: int = 0  # the number of its files that are no stems, because other instruments sound in them

    @property
    def name(self) -> str:
        return self.title or (self.place.name if self.stems else self.place.stem)


def songs(build: Build) -> dict[str, Source]:
    """Return the build's songs by id."""
    ids = {path: track_id for path, track_id in build.track_ids.items() if track_id in build.tracks}
    with_stems, plain = find_songs(build.track_ids)
    found = [source for song in with_stems if (source := _song_with_stems(build, song, ids))]
    taken = {
        track_id for source in found for track_ids in (source.mix, *source.stems.values()) for track_id in track_ids
    }
    for path in plain:
        if (track_id := ids.get(path)) and track_id not in taken:
            track = build.tracks[track_id]
            instruments = sorted(tag.partition("---")[2] for tag in track.tags if tag.startswith("instrument---"))
            tags = track.title, track.artist, track.genre
            opposed = frozenset(build.opposed_tracks & {track_id})
            found.append(Source(track_id, "tracks", track.path, [track_id], {}, *tags, instruments, opposed))
    return {source.song: source for source in found}


def _song_with_stems(build: Build, song: SongFiles, ids: dict[Path, str]) -> Source | None:
    """Return a song with only its usable files, or None if it has none.

    The measuring stage has already reported the silent or damaged stems that are left out.
    """
    usable = {name: sorted({ids[file] for file in files if file in ids}) for name, files in song.stems.items()}
    stems = {name: track_ids for name, track_ids in sorted(usable.items()) if track_ids}
    parts = {ids[file] for file in song.parts if file in ids}
    mix = [ids[song.mix]] if song.mix in ids else sorted(parts)
    if not mix:
        return None
    first = build.tracks[mix[0]]
    title = song.tags.get("title")
    artist, genre = song.tags.get("artist") or first.artist, song.tags.get("genre") or first.genre
    stems = stems if len(stems) > 1 else {}  # A single stem is just the mix.
    tags, opposed = (title, artist, genre), frozenset(build.opposed_tracks & {*mix, *parts})
    return Source(short_id([mix, stems]), song.corpus, song.folder, mix, stems, *tags, [], opposed, len(song.blended))
