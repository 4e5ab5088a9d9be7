"""This module ranks the tracks that could join a pair or group, by their genres and artists and a seeded hash."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Protocol

from mtqa.engine.keys import digest
from mtqa.schemas.tracks import Track

MAX_CANDIDATES = 256  # considered for one choice, which keeps pairing linear in the library's size

IsFree = Callable[[str], bool]  # says whether a track may join the group


class Preference(Protocol):
    """A preference says which tracks go well together in a question. A profile chooses one under [pairing]."""

    fallback: "Preference | None"  # for a track to which this one can give no whole group

    def ranked(self, members: Sequence[str], seed: object, is_free: IsFree) -> Iterator[str]:
        """Yield the free tracks, the best to join these members first. The first member is the one that chooses."""

    def note(self, members: Sequence[str]) -> None:
        """Take note of a group that this build or an earlier one has made."""


class DifferentGenre:
    """This preference is for tracks that share neither a genre nor an artist.

    Failing that, it takes one of another genre, then one by another artist, and then any.
    """

    def __init__(self, tracks: dict[str, Track]) -> None:
        self.fallback: Preference | None = None
        self._ids = sorted(tracks)
        self._tags = [tags for of in (genres_of, artists_of) if (tags := telling_tags(tracks, of))]

    def ranked(self, members: Sequence[str], seed: object, is_free: IsFree) -> Iterator[str]:
        taken = [(tags, frozenset[str]().union(*map(tags.__getitem__, members))) for tags in self._tags]
        free = filter(is_free, _seeded_order(self._ids, seed))
        return _best_first(free, lambda other: [not own.isdisjoint(tags[other]) for tags, own in taken])

    def note(self, members: Sequence[str]) -> None:
        """Do nothing, because a seeded hash spreads the choices evenly."""


class SameGenre:
    """This preference is for tracks that share a genre, and among those for tracks by another artist.

    Only if no new group can be made within a track's genres is its group filled with tracks of any genre.
    """

    def __init__(self, tracks: dict[str, Track], may_mix: bool = False) -> None:
        self.fallback: Preference | None = None if may_mix else SameGenre(tracks, may_mix=True)
        self._ids, self._artists = sorted(tracks), telling_tags(tracks, artists_of)
        self._genres = {i: genres_of(track) for i, track in tracks.items()}
        self._by_genre: dict[str, list[str]] = defaultdict(list)
        for track_id in self._ids:
            for genre in self._genres[track_id]:
                self._by_genre[genre].append(track_id)

    def ranked(self, members: Sequence[str], seed: object, is_free: IsFree) -> Iterator[str]:
        artists = frozenset[str]().union(*(self._artists.get(i, ()) for i in members))
        shared = frozenset.intersection(*map(self._genres.__getitem__, members))
        # The rarest genre comes first, as it says the most about a track.
        genres = sorted(shared, key=lambda genre: (len(self._by_genre[genre]), genre))
        mates = chain.from_iterable(_seeded_order(self._by_genre[genre], seed) for genre in genres)
        for ids in [mates] if self.fallback else [mates, _seeded_order(self._ids, seed)]:
            yield from _best_first(filter(is_free, ids), lambda i: [not artists.isdisjoint(self._artists.get(i, ()))])

    def note(self, members: Sequence[str]) -> None:
        """Do nothing, because a seeded hash spreads the choices evenly."""


def _best_first(candidates: Iterator[str], faults_of: Callable[[str], list[bool]]) -> Iterator[str]:
    """Yield the candidates without a fault, and then those with the least, looking only so far ahead.

    A candidate's faults are listed with the worst kind first.
    """
    faulty = []
    for other in islice(candidates, MAX_CANDIDATES):
        if any(faults := faults_of(other)):
            faulty.append((faults, other))
        else:
            yield other
    yield from (other for _, other in sorted(faulty, key=lambda own: own[0]))
    yield from candidates


def _seeded_order(ids: list[str], seed: object) -> Iterator[str]:
    """Yield every id once, in an order that the seed decides, without shuffling the whole list."""
    number = int(digest(seed), 16)
    start, stride = number % len(ids), (number >> 128) % len(ids)
    while math.gcd(stride, len(ids)) != 1:
        stride += 1
    for step in range(len(ids)):
        yield ids[(start + step * stride) % len(ids)]


def genres_of(track: Track) -> frozenset[str]:
    """Return a track's genres, in a spelling that can be compared."""
    return normalised_tags(*re.split("[,;]", track.genre or ""))


def artists_of(track: Track) -> frozenset[str]:
    """Return a set that holds the track's artist, if it is known, in a spelling that can be compared."""
    return normalised_tags(track.artist or track.artist_id or "")


def share_a_genre(tracks: Iterable[Track]) -> bool:
    """Return whether there is a genre that all of these tracks have."""
    return bool(frozenset.intersection(*map(genres_of, tracks)))


def telling_tags(tracks: dict[str, Track], tags_of: Callable[[Track], frozenset[str]]) -> dict[str, frozenset[str]]:
    """Return each track's tags without those that all tracks have, or nothing if all tracks have the same.

    A tag that the whole library shares cannot be avoided, and looking would only waste time.
    """
    tags = {i: tags_of(track) for i, track in tracks.items()}
    if len(distinct := set(tags.values())) < 2:
        return {}
    common = frozenset.intersection(*distinct)
    return {i: own - common for i, own in tags.items()} if common else tags


@lru_cache(maxsize=4096)
def normalised_tags(*tags: str) -> frozenset[str]:
    """Reduce tags to lower-case letters and digits, so that "Hip-Hop" and "hip hop" are one genre."""
    return frozenset(filter(None, ("".join(filter(str.isalnum, tag.casefold())) for tag in tags)))
