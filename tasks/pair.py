"""Give each track its partners. Choices are stored, so a growing library keeps the pairs that were paid for."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from mtqa.engine.keys import digest, short_id
from mtqa.schemas.questions import Pair
from mtqa.schemas.tracks import Tags, Track
from mtqa.store import cache
from mtqa.tasks.build import Build
from mtqa.tasks.stage import stage_task

MOST_PROBES = 256  # candidates weighed for one choice, which keeps pairing linear in the library's size


@stage_task
def pair(build: Build) -> None:
    run, seed = build.run, build.settings.seed
    taken = cache.partners(run.connection, seed)
    tracks, per_track = build.tracks, build.settings.pairs_per_track
    pairs, choices = choose_pairs(tracks, taken, per_track, seed, holds_places=run.stored.is_trial)
    if not pairs:  # a trial that holds none of the stored pairs
        pairs, choices = choose_pairs(tracks, taken, per_track, seed)
    for choice in () if run.is_dry else choices:  # the build will choose the same
        run.writer.add("partners", seed=seed, **vars(choice))
    with run.stage("pair", "Pair", len(pairs)) as stage:
        for chosen in pairs:
            stage.succeed(chosen.pair_id, chosen)


@dataclass(frozen=True)
class Choice:
    track_id: str
    position: int
    partner_id: str


def pair_of(one: str, another: str) -> Pair:
    """The same two tracks always give the same id, and the same order."""
    first, second = sorted((one, another))
    pair_id = short_id([first, second])
    if int(pair_id, 16) % 2:
        first, second = second, first
    return Pair(pair_id=pair_id, track_a=first, track_b=second)


def choose_pairs(
    tracks: dict[str, Track], taken: dict[str, list[str]], per_track: int, seed: int, holds_places: bool = False
) -> tuple[list[Pair], list[Choice]]:
    """Each track keeps its first partners that are still in the library, and takes new ones up to `per_track`.

    With `holds_places`, an absent partner is not replaced: a trial must not pay for pairs that the library lacks.
    """
    ids = sorted(tracks)
    kinship = _Kinship(tracks)
    partners = {track_id: [p for p in taken.get(track_id, ()) if holds_places or p in tracks] for track_id in ids}
    positions = {track_id: len(taken.get(track_id, ())) for track_id in ids}
    joined = {frozenset((track_id, partner)) for track_id in ids for partner in partners[track_id]}
    choices = []
    # Round by round, so that building with 2 and then 3 gives the same pairs as building with 3.
    for round_number in range(min(per_track, len(ids))):
        for track_id in ids:
            if len(partners[track_id]) != round_number:
                continue
            walk = _walk(ids, [seed, track_id, positions[track_id]])
            free = (other for other in walk if other != track_id and frozenset((track_id, other)) not in joined)
            if partner := kinship.least_alike(track_id, free):
                choices.append(Choice(track_id, positions[track_id], partner))
                positions[track_id] += 1
                partners[track_id].append(partner)
                joined.add(frozenset((track_id, partner)))
    pairs = [
        pair_of(track_id, partner)
        for track_id in ids
        for partner in partners[track_id][:per_track]
        if partner in tracks
    ]
    return pairs, choices


def _walk(ids: list[str], seed: object) -> Iterator[str]:
    """Every id once, in an order that the seed gives, without shuffling the whole list."""
    number = int(digest(seed), 16)
    start, stride = number % len(ids), (number >> 128) % len(ids)
    while math.gcd(stride, len(ids)) != 1:
        stride += 1
    return (ids[(start + step * stride) % len(ids)] for step in range(len(ids)))


class _Kinship:
    def __init__(self, tracks: dict[str, Track]) -> None:
        # A tag that the whole library shares cannot be avoided, and looking would only waste time.
        self._tags = [
            values
            for name in ("genre", "artist")
            if len(set((values := {i: _folded(track, name) for i, track in tracks.items()}).values())) > 1
        ]

    def least_alike(self, track_id: str, candidates: Iterator[str]) -> str | None:
        """The first of another genre and artist; failing that, of another genre; then of another artist; then any."""
        best, least = None, None
        for _, other in zip(range(MOST_PROBES), candidates, strict=False):
            shared = [bool(values[track_id]) and values[track_id] == values[other] for values in self._tags]
            if not any(shared):
                return other
            if least is None or shared < least:
                best, least = other, shared
        return best


def _folded(tags: Tags, name: str) -> str:
    """So that "Hip-Hop" and "hip hop" are one genre."""
    return "".join(filter(str.isalnum, (getattr(tags, name) or "").casefold()))
