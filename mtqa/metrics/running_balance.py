"""This module keeps answers balanced while pairs are taken one after another, as a build with --keep takes them.

Whether a pair is taken depends only on the pairs before it. So the first 500 of 600 kept pairs are those that a build
of 500 keeps, which the fewest drops over the whole set would not ensure.
"""

from collections import Counter
from collections.abc import Sequence

from mtqa.metrics.agreement import Z_95
from mtqa.metrics.balance import TOLERANCE, Group, Key, counted_in
from mtqa.metrics.blind import z_distance
from mtqa.metrics.closed import ClosedQuestion

MIN_SURPLUS = 3  # questions; an answer may always be this far from its even count, which is the tolerance at 100
MIN_LINK_SURPLUS = 1
# This is how many standard deviations each kind of group may lean, which is a little below what the report calls a
# lean. A link may lean less, because the links of many pairs of measurements add up.
MAX_STRENGTH = {"all": Z_95, "split": Z_95, "shortcut": Z_95, "attribute": 3, "words": 3.5, "link": 0.5}


class RunningBalance:
    """This class counts the answers of the pairs that were taken so far."""

    def __init__(self) -> None:
        self._counts, self._sizes = Counter[Key](), Counter[Key]()

    def take(self, questions: Sequence[ClosedQuestion]) -> Group | None:
        """Count a pair's questions, unless they would tilt a group too far. Then return that group as it stands."""
        found = [own for question in questions for own in counted_in(question)]
        if tilted := [key for key, is_counted in found if self._would_tilt(key, is_counted)]:
            key = min(tilted, key=lambda key: (list(MAX_STRENGTH).index(key.kind), key))
            count, size = self._counts[key], self._sizes[key]
            return Group(key, count, size, z_distance(count, size, key.chance), leans=True)
        self._sizes.update(key for key, _ in found)
        self._counts.update(key for key, is_counted in found if is_counted)
        return None

    def _would_tilt(self, key: Key, is_counted: bool) -> bool:
        size = self._sizes[key] + 1
        before = self._counts[key] - key.chance * (size - 1)
        after = abs(before + is_counted - key.chance)
        allowed = MAX_STRENGTH[key.kind] * key.deviation(size)
        if key.kind in ("all", "split"):
            allowed = min(allowed, TOLERANCE * size)
        return after > max(MIN_LINK_SURPLUS if key.kind == "link" else MIN_SURPLUS, allowed, abs(before))
