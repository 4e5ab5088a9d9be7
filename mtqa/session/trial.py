"""This module chooses the files of a trial, which is a build with `--limit`."""

from mtqa.engine.keys import digest
from mtqa.formats.stem_folders import find_songs
from mtqa.schemas.questions import Pair
from mtqa.schemas.tracks import Entry, Track
from mtqa.store.runs import StoredRun


def sample(entries: list[Entry], limit: int, seed: int, earlier: StoredRun | None) -> list[Entry]:
    """Choose up to `limit` files by a hash of their names, which spreads them over the library.

    If an earlier run has paired a chosen file, the other file of one of its pairs is added, since the full build will
    use those pairs and no others.
    """
    ranked = sorted(entries, key=lambda entry: (digest([seed, entry.path.name]), entry.path))
    by_name = {entry.path.name: entry for entry in ranked}
    partners = _partners(earlier) if earlier else {}
    chosen: dict[Entry, None] = {}
    for entry in ranked:
        if len(chosen) >= limit:
            break
        if entry not in chosen:
            chosen[entry] = None
            chosen.update((by_name[name], None) for name in partners.get(entry.path.name, [])[:1] if name in by_name)
    return list(chosen)[:limit]


def _partners(run: StoredRun) -> dict[str, list[str]]:
    """Return, for each file, the files that a run paired it with. They go by name, as the library may have moved."""
    names = {track_id: track.path.name for track_id, track in run.artifacts("scan", Track)}
    partners: dict[str, list[str]] = {}
    for _, pair in run.artifacts("pair", Pair):
        partners.setdefault(names[pair.track_a], []).append(names[pair.track_b])
        partners.setdefault(names[pair.track_b], []).append(names[pair.track_a])
    return partners


def with_whole_songs(chosen: list[Entry], entries: list[Entry]) -> list[Entry]:
    """Return the chosen files, together with all other files of any song to which one of them belongs."""
    paths = {entry.path for entry in chosen}
    for song in find_songs(entry.path for entry in entries)[0]:
        if paths & (files := {file for own in song.stems.values() for file in own} | {song.mix or song.folder}):
            paths |= files
    return [entry for entry in entries if entry.path in paths]
