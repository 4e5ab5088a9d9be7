"""This module gives a build its splits and its pairs or larger groups, from the stored choices and new ones."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from mtqa.engine.run import Run
from mtqa.pairing.duplicates import DuplicateFinder
from mtqa.pairing.given_pairs import PairList
from mtqa.pairing.partners import Choice, Partners, group_of, holds_any
from mtqa.pairing.preferences import DifferentGenre, Preference, SameGenre, genres_of, share_a_genre
from mtqa.pairing.similar import MEASURED, Similar, asked_measures
from mtqa.pairing.splits import assign
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.profile import Profile
from mtqa.schemas.questions import Pair
from mtqa.schemas.tracks import Caption, Track
from mtqa.store import cache

SHARE_TOLERANCE = 0.03  # how far a split's share of the tracks may be off before the build warns


def method_of(profile: Profile) -> str | None:
    """Return the name under which a profile's choices of partners are stored. None is for pairs of different genres."""
    size, prefer = profile.question_spec.tracks, profile.pairing.prefer
    if (size, prefer) == (2, "different_genre"):
        return None
    asked = asked_measures(profile.question_spec.attributes)
    return " ".join([str(size), prefer, *asked * (prefer == "similar" and asked != MEASURED)])


class Grouping:
    """This class makes one build's groups of tracks. It stores the choices, so that a growing library keeps them."""

    def __init__(self, run: Run, tracks: dict[str, Track], listed: PairList | None) -> None:
        self._run, self._tracks, self._listed = run, tracks, listed
        self._settings, self._profile = run.stored.settings, run.stored.profile
        self._spec, self._method = self._profile.question_spec, method_of(self._profile)
        self._taken = cache.partners(run.connection, self._settings.seed, self._method)
        self.duplicates = DuplicateFinder(run, tracks)
        self.splits = listed.splits if listed else self._assign_splits()  # by track id
        self._similar: dict[str | None, Similar] = {}  # by split

    def fixed_groups(self) -> list[Pair]:
        """Return the groups of the user's list, or else `pairs_per_track` groups for each track.

        The choice is made again until no group holds two copies of one recording.
        """
        if self._listed:
            groups = self.without_copies(self.listed_groups())
            self.store_listed(groups)
            return groups
        while True:
            for holds_places in dict.fromkeys([self._run.stored.is_trial, False]):
                partners = self.partners(holds_places).values()
                # A trial's tracks may form none of the stored groups.
                if groups := [group for own in partners for group in own.first(self._settings.pairs_per_track)]:
                    break
            if not self.duplicates.find_new(groups):
                self.store(choice for own in partners for choice in own.choices)
                for similar in self._similar.values():
                    similar.free_memory()
                return groups

    def partners(self, holds_places: bool = False) -> dict[str | None, Partners]:
        """Return the object that chooses the partners in each split. Without splits, its name is None."""
        found = {}
        for name in self._settings.splits or [None]:
            tracks = {i: track for i, track in self._tracks.items() if self.splits.get(i) == name}
            elsewhere = {track_id for track_id, split in self.splits.items() if split != name}
            how = holds_places, self.duplicates.found, elsewhere, self._spec.tracks, self._preference(name, tracks)
            found[name] = Partners(tracks, self._taken, self._settings.seed, *how)
        return found

    def listed_groups(self) -> list[Pair]:
        """Return the groups of the user's --pairs list whose tracks are all usable."""
        assert self._listed
        return [group_of(ids) for ids in self._listed.pairs if all(track_id in self._tracks for track_id in ids)]

    def without_copies(self, groups: list[Pair]) -> list[Pair]:
        """Return the groups that do not hold two copies of one recording."""
        self.duplicates.find_new(groups)
        return [group for group in groups if not holds_any(group.track_ids, self.duplicates.found)]

    def store(self, choices: Iterable[Choice]) -> None:
        """Store new choices of partners. A dry run stores none, as the real build will make its own."""
        for choice in () if self._run.is_dry else choices:
            row = {"track_id": choice.track_id, "position": choice.position, "partner_id": choice.partner_id}
            self._run.writer.add("partners", seed=self._settings.seed, method=self._method, **row)
            self._run.writer.keep_up()

    def store_listed(self, groups: Iterable[Pair]) -> None:
        """Store each of the user's groups as one track's choice, so that a build without the list uses them first."""
        known = set(map(frozenset, self._stored_groups()))
        for group in groups:
            if frozenset(group.track_ids) not in known:
                chooser, *partners = sorted(group.track_ids, key=lambda i: len(self._taken.get(i, ())))
                own = self._taken.setdefault(chooser, [])
                self.store([Choice(chooser, len(own), " ".join(partners))])
                own.append(" ".join(partners))

    def missed_preferences(self, groups: Sequence[Pair]) -> Iterator[str]:
        """Yield a warning for each way in which the library could not give the groups that the profile prefers."""
        units = f"{self._spec.unit}s"
        if self._listed and self._profile.pairing.prefer != "different_genre":
            yield f"The {units} are those of --pairs, so the profile's [pairing] prefer has no effect."
        elif self._profile.pairing.prefer == "same_genre":
            genres = {i: [(self.splits.get(i), g) for g in genres_of(track)] for i, track in self._tracks.items()}
            sizes = Counter(genre for own in genres.values() for genre in own)
            untagged = sum(not own for own in genres.values())
            rare = sum(max(map(sizes.__getitem__, own)) < self._spec.tracks for own in genres.values() if own)
            if mixed := sum(not share_a_genre(map(self._tracks.__getitem__, own.track_ids)) for own in groups):
                yield (
                    f"{units.capitalize()} whose tracks share no genre, as too few tracks have theirs: {mixed:,} of "
                    f"{len(groups):,}. Tracks without a genre: {untagged:,}. Tracks whose genre has too few others for "
                    f"one {self._spec.unit}: {rare:,}."
                )
        elif self._similar and not self._run.backlogs["caption"].subjects:
            similar = ((self._similar[self.splits.get(own.track_a)], own.track_ids) for own in groups)
            if unclear := sum(not own.has_clear_differences(ids) for own, ids in similar):
                asked = asked_measures(self._spec.attributes)
                what = "any measurement" if asked == MEASURED else " or ".join(asked).replace("_", " ")
                yield (
                    f"{units.capitalize()} with two tracks that do not clearly differ in {what}, as no similar track "
                    f"does or the measurement is unsure: {unclear:,} of {len(groups):,}."
                )

    def _preference(self, split: str | None, tracks: dict[str, Track]) -> Preference:
        if self._profile.pairing.prefer != "similar":
            return SameGenre(tracks) if self._profile.pairing.prefer == "same_genre" else DifferentGenre(tracks)
        if split not in self._similar:
            described = {i: track for i, track in tracks.items() if i in self._described}
            measures = self._run.stored.artifacts("measure", Measurement)
            how = self._captions, self._spec.attributes, self._settings.seed
            self._similar[split] = Similar(described, measures, *how)
        self._similar[split].forget_groups()
        return self._similar[split]

    @cached_property
    def _described(self) -> set[str]:
        """These are the tracks that have a caption or, in a dry run, will get one."""
        return self._run.stored.makers("caption").keys() | self._run.backlogs["caption"].subjects

    def _captions(self, ids: Sequence[str]) -> list[str]:
        found = self._run.stored.some("caption", Caption, ids)
        return [found[track_id].caption if track_id in found else "" for track_id in ids]

    def _stored_groups(self) -> Iterator[tuple[str, ...]]:
        return ((track_id, *own.split()) for track_id, partners in self._taken.items() for own in partners)

    def _assign_splits(self) -> dict[str, str]:
        """Return each track's split, and store the new ones. A track keeps the split that it had before."""
        run, seed = self._run, self._settings.seed
        if not (shares := self._settings.splits):
            return {}
        stored, paid = cache.splits(run.connection, seed), cache.paid_pairs(run.connection)
        # A trial sees only part of the library, but must assign the splits that a full build would.
        ids = self._tracks.keys() | (stored.keys() | self._taken.keys() if run.stored.is_trial else set())
        joined = (own for own in self._stored_groups() if ids.issuperset(own) and group_of(own).pair_id in paid)
        splits = assign(ids, shares, stored, [(first, i) for first, *others in joined for i in others], seed)
        sizes, tolerance = Counter(splits.values()), 1 + SHARE_TOLERANCE * len(ids)
        if stored and any(abs(sizes[name] - share * len(ids)) > tolerance for name, share in shares.items()):
            found = ", ".join(f"{name} {sizes[name] / len(ids):.0%}" for name in shares)
            run.silent_stage("pair", 0).warn(
                f"Tracks keep their splits, so the shares are {found}. "
                f"Another --seed gives new splits and {self._spec.unit}s."
            )
        for track_id in () if run.is_dry else splits.keys() - stored.keys():
            run.writer.add("track_splits", seed=seed, track_id=track_id, split=splits[track_id])
        return splits
