"""This module prefers tracks that are near in caption and measurements, yet have a clear difference to ask about."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from mtqa.pairing.preferences import IsFree, Preference, artists_of, normalised_tags, telling_tags
from mtqa.rules.scales import SCALES, mode
from mtqa.schemas.measurements import Measures
from mtqa.schemas.tracks import Track

if TYPE_CHECKING:  # scikit-learn takes a second to import, and a build whose groups are all stored does not need it.
    from mtqa.pairing.neighbours import Neighbours, Rows, Vectors

MEASURED = (*SCALES, "key")  # the attributes in which the measurements can show a clear difference
MEASURED_SHARE = 0.2  # of the mean squared distance between two tracks; the captions have the rest
MAX_DEVIATIONS = 3  # A measurement that is further from the mean, in standard deviations, counts as this far.
COPY_COSINE = 0.995  # Captions whose vectors agree this well are the same text, but for a few words.
MAX_USE = 2  # A track is avoided as a partner once it has been chosen this many times as often as the average track.
GRID = 1 / 1024  # Vectors are rounded to this, so that sums are exact and the order of adding decides no tie.
BLOCK = 500  # tracks whose neighbours' faults are computed at a time
# These are the faults of a possible partner, as weights that put the worst kind first.
COPY, NO_DIFFERENCE, SAME_ARTIST, OVERUSED, REPEATED, NO_ORDER = 32, 16, 8, 4, 2, 1

_VERSION = re.compile(r"\s*(?:[(\[]| - ).*")  # as in "Song (Live)" or "Song - Radio Edit"


def asked_measures(attributes: Collection[str]) -> tuple[str, ...]:
    """Return the measurable attributes among those that the questions may compare, or all if there is none."""
    return tuple(name for name in MEASURED if name in attributes) or MEASURED


def positions(measures: Measures) -> list[float]:
    """Return a track's place on the axis of each of `MEASURED`, on which 1 is a clear difference. NaN means unsure."""
    places = [
        math.nan if (value := scale.heard(measures)) is None else scale.axis(value) / scale.clear
        for scale in SCALES.values()
    ]
    return [*places, float(own == "major") if (own := mode(measures)) else math.nan]


class Similar:
    """This preference is for the nearest tracks that clearly differ from each member of the group in a measurement.

    It avoids other versions of a piece, the same artist, and tracks that many others have chosen. Among more than two
    tracks, it prefers those that can all be put in order by one measurement.
    """

    def __init__(
        self,
        tracks: dict[str, Track],
        measures: Iterable[tuple[str, Measures]],
        captions: Callable[[Sequence[str]], Iterable[str]],
        attributes: Collection[str],
        seed: int,
    ) -> None:
        """Prepare to rank the tracks. `captions` gives the captions of some of their ids, in order."""
        self._tracks, self._ids, self._captions, self._seed = tracks, sorted(tracks), captions, seed
        self._rows = {track_id: row for row, track_id in enumerate(self._ids)}
        self._places = np.full((len(tracks), len(MEASURED)), np.nan)
        for track_id, own in measures:
            if track_id in self._rows:
                self._places[self._rows[track_id]] = positions(own)
        self._is_asked = np.isin(MEASURED, asked_measures(attributes))
        self._asked = self._places[:, self._is_asked].T.copy()  # one row for each attribute
        self.fallback: Preference | None = None
        self._is_mate = np.zeros(len(tracks), bool)
        self.forget_groups()

    def forget_groups(self) -> None:
        """Forget the groups that were noted, so that the choice can start again."""
        self._uses, self._total_uses, self._partners = np.zeros(len(self._ids), int), 0, 1
        self._mates: list[list[int]] = [[] for _ in self._ids]  # the rows that each track has been in a group with

    def note(self, members: Sequence[str]) -> None:
        rows = [self._rows[i] for i in members if i in self._rows]
        self._total_uses, self._partners = self._total_uses + len(members) - 1, len(members) - 1
        for place, row in enumerate(rows):
            self._uses[row] += place > 0
            self._mates[row] += rows

    def ranked(self, members: Sequence[str], seed: object, is_free: IsFree) -> Iterator[str]:
        if members[0] not in self._rows:
            return
        rows = [self._rows[i] for i in members]
        for (others, lasting), limit in zip(self._searches(rows), (OVERUSED, math.inf, math.inf), strict=True):
            faults = lasting + self._faults_of_use(rows, others)
            for place in faults.argsort(kind="stable"):
                if faults[place] >= limit:
                    break
                if is_free(other := self._ids[others[place]]):
                    yield other

    def has_clear_differences(self, members: Sequence[str]) -> bool:
        """Return whether every two tracks of a group clearly differ in a measurement that questions may ask about."""
        places = [self._asked[:, self._rows[i]].tolist() for i in members if i in self._rows]
        return len(places) == len(members) and all(
            any(abs(a - b) >= 1 for a, b in zip(*two, strict=True)) for two in combinations(places, 2)
        )

    def free_memory(self) -> None:
        """Forget the groups that were noted, and the vectors. A later search would compute those again."""
        self.forget_groups()
        for name in ("_texts", "_neighbours", "_faults_of_nearest"):
            vars(self).pop(name, None)

    def _searches(self, rows: list[int]) -> Iterator[tuple["Rows", "Rows"]]:
        """Yield ever more tracks around the group's first, with their lasting faults: the nearest, and at last all."""

        def with_faults(others: "Rows") -> tuple["Rows", "Rows"]:
            return others, self._lasting_faults(np.array([rows]), others[None])[0]

        nearest = self._neighbours.nearest[rows[0]]
        yield (nearest, self._faults_of_nearest[rows[0]]) if len(rows) == 1 else with_faults(nearest)
        yield with_faults(self._neighbours.around(rows[0]))
        yield with_faults(self._neighbours.all(rows[0]))

    def _lasting_faults(self, members: "Rows", others: "Rows") -> "Rows":
        """Return the sum of the faults that each other track would have in a group, whatever other groups there are.

        The arguments and the result have one row for each group.
        """

        def is_shared(tags: NDArray[np.int_]) -> NDArray[np.bool_]:
            return np.asarray((tags[members][:, :, None] == tags[others][:, None]).any(axis=1))

        own = self._asked[:, members]
        # The axes are the attribute, the group, the member and the other track.
        is_clear = np.abs(own[..., None] - self._asked[:, others][:, :, None]) >= 1
        faults = NO_DIFFERENCE * ~(is_clear.any(axis=0) | self._is_hopeless[members][..., None]).all(axis=1)
        if members.shape[1] > 1:
            is_ordered = (np.diff(np.sort(own)) >= 1).all(axis=2, keepdims=True)
            faults += NO_ORDER * ~(is_clear.all(axis=2) & is_ordered).any(axis=0)
        cosines = self._texts[members] @ self._texts[others].transpose(0, 2, 1)
        is_copy = is_shared(self._titles) | (cosines >= self._copy_cosine).any(axis=1)
        return np.asarray(faults + COPY * is_copy + SAME_ARTIST * is_shared(self._artists), np.int8)

    def _faults_of_use(self, rows: list[int], others: "Rows") -> NDArray[np.int_]:
        """Return the sum of the faults that each other track would have because of the groups that it is in."""
        turn = self._total_uses // (self._partners * len(self._ids))
        mates = [mate for row in rows for mate in self._mates[row]]
        self._is_mate[mates] = True
        is_overused, is_repeated = self._uses[others] >= MAX_USE * self._partners * (turn + 1), self._is_mate[others]
        self._is_mate[mates] = False
        return np.asarray(OVERUSED * is_overused + REPEATED * is_repeated)

    @cached_property
    def _faults_of_nearest(self) -> "Rows":
        """These are the lasting faults of each track's nearest tracks. Many at once take far less time than each."""
        blocks = np.array_split(np.arange(len(self._ids)), len(self._ids) // BLOCK + 1)
        return np.vstack([self._lasting_faults(rows[:, None], self._neighbours.nearest[rows]) for rows in blocks])

    @cached_property
    def _is_hopeless(self) -> NDArray[np.bool_]:
        """This marks the tracks from which no track clearly differs, so that no time is spent on looking for one."""
        lowest, highest = np.fmin.reduce(self._asked, axis=1), np.fmax.reduce(self._asked, axis=1)
        return np.asarray(~((self._asked.T - lowest >= 1) | (highest - self._asked.T >= 1)).any(axis=1))

    @cached_property
    def _artists(self) -> NDArray[np.int_]:
        return self._numbered(telling_tags(self._tracks, artists_of))

    @cached_property
    def _titles(self) -> NDArray[np.int_]:
        return self._numbered(
            telling_tags(self._tracks, lambda own: normalised_tags(_VERSION.sub("", own.title or "")))
        )

    def _numbered(self, tags: dict[str, frozenset[str]]) -> NDArray[np.int_]:
        """Return a number for each track that is the same for equal tags. A track without a tag has its own."""
        numbers: dict[object, int] = {}
        return np.array([numbers.setdefault(tags.get(i) or i, len(numbers)) for i in self._ids])

    @cached_property
    def _texts(self) -> "Vectors":
        from mtqa.pairing.neighbours import caption_vectors

        return caption_vectors(self._ids, self._captions, self._seed)

    @cached_property
    def _copy_cosine(self) -> float:
        """This is the likeness of captions that marks a copy. Where most tracks have such a twin, none does."""
        sample = range(0, len(self._ids), len(self._ids) // 200 + 1)
        twins = [(self._texts[self._neighbours.nearest[row]] @ self._texts[row] >= COPY_COSINE).sum() for row in sample]
        return COPY_COSINE if np.median(twins) <= 2 else math.inf

    @cached_property
    def _neighbours(self) -> "Neighbours":
        from mtqa.pairing.neighbours import Neighbours

        # If the questions ask about only some measurements, the tracks are to be near in the others.
        places = np.ma.masked_invalid(self._places[:, self._is_asked == self._is_asked.all()])
        scores = ((places - places.mean(axis=0)) / places.std(axis=0)).filled(0).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        parts = [
            part * math.sqrt(share / max(float(part.var(axis=0).sum()), 1e-6))
            for part, share in ((self._texts, 1 - MEASURED_SHARE), (scores.astype(np.float32), MEASURED_SHARE))
        ]
        vectors = np.hstack(parts)
        return Neighbours(np.round((vectors - vectors.mean(axis=0)) / GRID) * np.float32(GRID), self._seed)
