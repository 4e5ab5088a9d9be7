"""This module draws the groups of a build with --keep, a round at a time, from a pool that grows as needed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from mtqa.context.grouping import Grouping
from mtqa.engine.run import Run
from mtqa.pairing.partners import Partners
from mtqa.pairing.rounds import draw_order, shuffled
from mtqa.schemas.questions import Pair
from mtqa.store import cache, reviews, runs


class Draw:
    """This class hands out groups in an order that does not depend on how many are asked for.

    `drawn` holds all that it has handed out, and `places` has each one's place in that order. A group that a person has
    kept is handed out in the first round, wherever its place is.
    """

    def __init__(self, run: Run, grouping: Grouping, size: int) -> None:
        self.drawn: list[Pair] = []
        self.places: dict[str, int] = {}  # by the group's id
        self._grouping, self._settings = grouping, run.stored.settings
        self._partners: dict[str | None, Partners] = {}
        seed = self._settings.seed
        if run.stored.is_trial or self._settings.pairs:  # A trial takes no more groups than it would without --keep.
            pool = shuffled(grouping.fixed_groups() if run.stored.is_trial else grouping.listed_groups(), seed)
            lists: dict[str | None, list[Pair]] = defaultdict(list)
            for group in pool:
                lists[grouping.splits.get(group.track_a)].append(group)
            shares: dict[str | None, float] = {name: len(own) for name, own in lists.items()}
            queues: dict[str | None, Iterator[Pair]] = {name: iter(own) for name, own in lists.items()}
        else:
            self._partners = grouping.partners()
            pool = shuffled((group for own in self._partners.values() for group in own.so_far()), seed)
            shares = {None: 1} | {name: share for name, share in self._settings.splits.items()}  # noqa: C416
            queues = {name: self._queue(own) for name, own in self._partners.items()}
        first = cache.first_written(run.connection)
        written = sorted((group for group in pool if group.pair_id in first), key=lambda group: first[group.pair_id])
        self.written_left = len(written)  # how many of the next groups an earlier build has written
        self._order = enumerate(draw_order(written, queues, shares, grouping.splits))
        self._next = self._take(size)
        current = runs.current_run(run.connection)
        overridden = reviews.overrides_in_force(current) if current else {}
        self._next += self._place(
            (place, own) for place, own in enumerate(written) if overridden.get(own.pair_id) == "kept"
        )

    def prepare(self, size: int, may_pass_written: bool = False) -> bool:
        """Choose the next round's groups, and return whether there is any.

        The round ends where the groups that earlier builds have written do, since those may be enough. A dry run
        cannot find that out, and passes `may_pass_written` to get all `size` groups at once.
        """
        self._next = self._take(size if may_pass_written else min(size, self.written_left) or size)
        return bool(self._next)

    def hand_out(self) -> list[Pair]:
        """Count the groups that were chosen for this round as drawn, and return all that are drawn so far."""
        self.drawn, self._next = self.drawn + self._next, []
        return self.drawn

    def _take(self, size: int) -> list[Pair]:
        groups: list[Pair] = []
        while more := list(islice(self._order, size - len(groups))):
            self.written_left = max(self.written_left - len(more), 0)
            groups += self._place(more)
        if self._settings.pairs:
            self._grouping.store_listed(groups)
        for partners in self._partners.values():
            self._grouping.store(partners.choices)
            partners.choices.clear()
        return groups

    def _place(self, placed: Iterable[tuple[int, Pair]]) -> list[Pair]:
        """Note the places of the groups that were not taken before, and return those that hold no copies."""
        new = {place: group for place, group in placed if group.pair_id not in self.places}
        self.places |= {group.pair_id: place for place, group in new.items()}
        return self._grouping.without_copies(list(new.values()))

    def _queue(self, partners: Partners) -> Iterator[Pair]:
        for groups in partners.by_turn():
            yield from shuffled(groups, self._settings.seed)
