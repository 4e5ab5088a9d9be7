"""This module chooses the files of a trial, which is a build with `--limit`."""

from collections import defaultdict, deque

from mtqa.context.grouping import method_of
from mtqa.engine.keys import digest
from mtqa.formats.stem_folders import find_songs
from mtqa.schemas.profile import Profile
from mtqa.schemas.questions import Pair
from mtqa.schemas.tracks import Entry, Track
from mtqa.store.runs import StoredRun

SPARE_TRACKS = 3  # A genre needs this many tracks beyond those of one group to give each of them two groups.


def sample(
    entries: list[Entry], limit: int, seed: int, earlier: StoredRun | None, profile: Profile | None = None
) -> list[Entry]:
    """Choose up to `limit` files by a hash of their names, which spreads them over the library.

    If an earlier run has paired a chosen file, the other files of one of its groups are added, since the full build
    will use those groups and no others. If the profile prefers alike tracks and no run has paired them so, files of
    the same genre are added, since the full build will keep the trial's groups.
    """
    ranked = sorted(entries, key=lambda entry: (digest([seed, entry.path.name]), entry.path))
    by_name = {entry.path.name: entry for entry in ranked}
    if earlier and profile and method_of(earlier.profile) != method_of(profile):
        earlier = None
    partners = _partners(earlier) if earlier else {}
    if earlier and earlier.settings.keep:  # It has paired only some of the files.
        ranked.sort(key=lambda entry: entry.path.name not in partners)
    elif not earlier and profile and profile.pairing.prefer != "different_genre":
        ranked = _in_runs_of_one_genre(ranked, profile.question_spec.tracks + SPARE_TRACKS)
    chosen: dict[Entry, None] = {}
    for entry in ranked:
        if len(chosen) >= limit:
            break
        if entry not in chosen:
            chosen[entry] = None
            chosen.update((by_name[name], None) for name in partners.get(entry.path.name, []) if name in by_name)
    return list(chosen)[:limit]


def _in_runs_of_one_genre(entries: list[Entry], length: int) -> list[Entry]:
    """Reorder the files so that each is followed by the next ones of its genre, until there are `length` of them."""
    waiting: dict[str | None, deque[Entry]] = defaultdict(deque)
    for entry in entries:
        waiting[entry.genre].append(entry)
    ordered: list[Entry] = []
    for entry in entries:
        if (own := waiting[entry.genre]) and own[0] is entry:
            ordered += [own.popleft() for _ in range(min(length, len(own)))]
    return ordered


def _partners(run: StoredRun) -> dict[str, list[str]]:
    """Return, for each file, the others of its first group in a run. They go by name, as the library may move."""
    names = {track_id: track.path.name for track_id, track in run.artifacts("scan", Track)}
    partners: dict[str, list[str]] = {}
    for _, pair in run.artifacts("pair", Pair):
        for track_id in pair.track_ids:
            partners.setdefault(names[track_id], [names[other] for other in pair.track_ids if other != track_id])
    return partners


def with_whole_songs(chosen: list[Entry], entries: list[Entry]) -> list[Entry]:
    """Return the chosen files, together with all other files of any song to which one of them belongs."""
    paths = {entry.path for entry in chosen}
    for song in find_songs(entry.path for entry in entries)[0]:
        if paths & (files := {*song.parts, song.mix or song.folder}):
            paths |= files
    return [entry for entry in entries if entry.path in paths]
