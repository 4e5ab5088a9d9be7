"""This module chooses which tracks to pair each track with, by a seeded hash, preferring another genre and artist."""

import math
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from mtqa.engine.keys import digest, short_id
from mtqa.schemas.questions import Pair
from mtqa.schemas.tracks import Track

MAX_CANDIDATES = 256  # considered for one choice, which keeps pairing linear in the library's size


@dataclass(frozen=True)
class Choice:
    """This class records that one track chose another to be paired with. `position` numbers its choices from 0."""

    track_id: str
    position: int
    partner_id: str


def pair_of(one: str, another: str) -> Pair:
    """Return the pair of two tracks. The same two tracks always give the same pair id, and the same order."""
    first, second = sorted((one, another))
    pair_id = short_id([first, second])
    if int(pair_id, 16) % 2:
        first, second = second, first
    return Pair(pair_id=pair_id, track_a=first, track_b=second)


def group_of(track_ids: Iterable[str]) -> Pair:
    """Return the group of two or more tracks. The same tracks always give the same id, and the same order."""
    ids = sorted(track_ids)
    if len(ids) == 2:
        return pair_of(*ids)
    group_id = short_id(ids)
    first, second, *more = sorted(ids, key=lambda track_id: digest([group_id, track_id]))
    return Pair(pair_id=group_id, track_a=first, track_b=second, more_tracks=tuple(more))


def choose_pairs(
    tracks: dict[str, Track],
    taken: dict[str, list[str]],
    per_track: int,
    seed: int,
    keeps_absent_partners: bool = False,
    barred: Collection[frozenset[str]] = (),
    elsewhere: Collection[str] = (),
) -> tuple[list[Pair], list[Choice]]:
    """Pair each track with `per_track` partner tracks, and return all the pairs and the newly made choices.

    Each track keeps those of its partners from earlier builds (`taken`) that are still in the library. With
    `keeps_absent_partners`, an absent partner is not replaced, because a trial on part of a library must not pay for
    pairs that a full build would not make. A `barred` pair is never made, and a partner that is `elsewhere`, in another
    split, counts as gone.
    """
    ids = sorted(tracks)
    overlap = _TagOverlap(tracks)
    partners = {
        track_id: [
            partner
            for partner in taken.get(track_id, ())
            if (partner in tracks or (keeps_absent_partners and partner not in elsewhere))
            and frozenset((track_id, partner)) not in barred
        ]
        for track_id in ids
    }
    positions = {track_id: len(taken.get(track_id, ())) for track_id in ids}
    unavailable = {frozenset((track_id, partner)) for track_id in ids for partner in partners[track_id]} | set(barred)
    choices = []
    # Partners are taken in rounds, so that building with 2 and then 3 gives the same pairs as building with 3.
    for round_number in range(min(per_track, len(ids))):
        for track_id in ids:
            if len(partners[track_id]) != round_number:
                continue
            order = _seeded_order(ids, [seed, track_id, positions[track_id]])
            free = (other for other in order if other != track_id and frozenset((track_id, other)) not in unavailable)
            if partner := overlap.least_alike(track_id, free):
                choices.append(Choice(track_id, positions[track_id], partner))
                positions[track_id] += 1
                partners[track_id].append(partner)
                unavailable.add(frozenset((track_id, partner)))
    pairs = [
        pair_of(track_id, partner)
        for track_id in ids
        for partner in partners[track_id][:per_track]
        if partner in tracks
    ]
    return pairs, choices


def _seeded_order(ids: list[str], seed: object) -> Iterator[str]:
    """Yield every id once, in an order that the seed decides, without shuffling the whole list."""
    number = int(digest(seed), 16)
    start, stride = number % len(ids), (number >> 128) % len(ids)
    while math.gcd(stride, len(ids)) != 1:
        stride += 1
    return (ids[(start + step * stride) % len(ids)] for step in range(len(ids)))


class _TagOverlap:
    """This class tells which tracks share a genre or an artist."""

    def __init__(self, tracks: dict[str, Track]) -> None:
        genres = {i: _normalise_tags(*re.split("[,;]", track.genre or "")) for i, track in tracks.items()}
        artists = {i: _normalise_tags(track.artist or track.artist_id or "") for i, track in tracks.items()}
        # A tag that the whole library shares cannot be avoided, and looking would only waste time.
        self._tags = [
            {i: own - common if common else own for i, own in values.items()}
            for values in (genres, artists)
            if len(distinct := set(values.values())) > 1
            for common in [frozenset.intersection(*distinct)]
        ]

    def least_alike(self, track_id: str, candidates: Iterator[str]) -> str | None:
        """Return the first candidate track that shares neither a genre nor an artist with the given track.

        Failing that, return the first with another genre, then the first with another artist, and then the first of
        all.
        """
        best, least_shared = None, None
        for _, other in zip(range(MAX_CANDIDATES), candidates, strict=False):
            shared = [not values[track_id].isdisjoint(values[other]) for values in self._tags]
            if not any(shared):
                return other
            if least_shared is None or shared < least_shared:
                best, least_shared = other, shared
        return best


@lru_cache(maxsize=4096)
def _normalise_tags(*tags: str) -> frozenset[str]:
    """Reduce tags to lower-case letters and digits, so that "Hip-Hop" and "hip hop" are one genre."""
    return frozenset(filter(None, ("".join(filter(str.isalnum, tag.casefold())) for tag in tags)))
