"""This module has each track choose its partners: one for a pair, and up to four for a larger group."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, islice

from mtqa.engine.keys import digest, short_id
from mtqa.pairing.preferences import DifferentGenre, Preference
from mtqa.schemas.questions import Pair
from mtqa.schemas.tracks import Track

MAX_STARTS = 256  # incomplete groups that one choice tries, which bounds the time once few new groups are left

Taken = dict[str, list[str]]  # the `partner_id` of each of a track's earlier choices, in order


@dataclass(frozen=True, slots=True)
class Choice:
    """This class records that one track chose others to be compared with. `position` numbers its choices from 0."""

    track_id: str
    position: int
    partner_id: str  # for a group of more than two tracks, the ids of all its partners with spaces between them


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


def holds_any(members: Iterable[str], pairs: Collection[frozenset[str]]) -> bool:
    """Return whether any two of a group's tracks are one of these pairs."""
    return bool(pairs) and any(frozenset(two) in pairs for two in combinations(members, 2))


class Partners:
    """This class makes the groups of some tracks, such as those of one split. Each track chooses one at a time.

    All tracks make their first choice before any makes its second, so that building with 2 groups for each track and
    then with 3 gives the same groups as building with 3. `choices` holds the new ones, for the store.
    """

    def __init__(
        self,
        tracks: dict[str, Track],
        taken: Taken,
        seed: int,
        keeps_absent_partners: bool = False,
        barred: Collection[frozenset[str]] = (),
        elsewhere: Collection[str] = (),
        size: int = 2,
        preference: Preference | None = None,
    ) -> None:
        """Start from those choices of earlier builds (`taken`) whose tracks are all still in the library.

        With `keeps_absent_partners`, an absent partner is not replaced, because a trial on part of a library must not
        pay for groups that a full build would not make. No group holds a `barred` pair, and a partner that is
        `elsewhere`, in another split, counts as gone.
        """
        self._tracks, self._seed, self._barred, self._size = tracks, seed, barred, size
        self._preference = preference or DifferentGenre(tracks)
        self._positions = {track_id: len(taken.get(track_id, ())) for track_id in sorted(tracks)}
        self._groups: dict[str, list[tuple[str, ...]]] = {track_id: [] for track_id in self._positions}
        self._made: set[tuple[str, ...]] = set()  # each group's sorted ids
        self.choices: list[Choice] = []
        for track_id in self._groups:
            for members in ((track_id, *partners.split()) for partners in taken.get(track_id, ())):
                is_here = all(i in tracks or (keeps_absent_partners and i not in elsewhere) for i in members)
                if is_here and not holds_any(members, barred) and tuple(sorted(members)) not in self._made:
                    self._add(members)

    def by_turn(self) -> Iterator[list[Pair]]:
        """Yield every track's first group, then every track's second, and so on until no track can choose another."""
        turn = 0
        while True:
            for track_id, groups in self._groups.items():
                if len(groups) == turn:
                    self._choose(track_id)
            if not (made := [groups[turn] for groups in self._groups.values() if len(groups) > turn]):
                return
            yield self._complete(made)
            turn += 1

    def first(self, per_track: int) -> list[Pair]:
        """Return the first `per_track` groups of each track."""
        return [group for groups in islice(self.by_turn(), per_track) for group in groups]

    def so_far(self) -> list[Pair]:
        """Return all groups that are chosen so far, including those of earlier builds."""
        return self._complete([members for groups in self._groups.values() for members in groups])

    def _complete(self, groups: list[tuple[str, ...]]) -> list[Pair]:
        return [group_of(members) for members in groups if all(i in self._tracks for i in members)]

    def _add(self, members: tuple[str, ...]) -> None:
        self._groups[members[0]].append(members)
        self._made.add(tuple(sorted(members)))
        self._preference.note(members)

    def _choose(self, track_id: str) -> None:
        position, members = self._positions[track_id], None
        for preference in filter(None, [self._preference, self._preference.fallback]):
            members = members or self._fill(preference, (track_id,), [self._seed, track_id, position], set())
        if members:
            self.choices.append(Choice(track_id, position, " ".join(members[1:])))
            self._positions[track_id] += 1
            self._add(members)

    def _fill(
        self, preference: Preference, members: tuple[str, ...], seed: list[object], tried: set[frozenset[str]]
    ) -> tuple[str, ...] | None:
        """Return the best new group that starts with these members, or None if none is found."""
        is_last = len(members) == self._size - 1

        def is_free(other: str) -> bool:
            if other in members or (self._barred and any(frozenset((i, other)) in self._barred for i in members)):
                return False
            if is_last:
                return tuple(sorted((*members, other))) not in self._made
            return frozenset((*members, other)) not in tried

        for other in preference.ranked(members, seed, is_free):
            if is_last:
                return *members, other
            if len(tried) >= MAX_STARTS:
                break
            tried.add(frozenset((*members, other)))
            if group := self._fill(preference, (*members, other), [*seed, other], tried):
                return group
        return None
