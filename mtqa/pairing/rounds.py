"""This module says in which order a build with --keep draws its groups, and how many it draws in each round."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from mtqa.engine.keys import digest
from mtqa.schemas.questions import Pair

DEVIATIONS = 2.5  # While much is missing, the pass rate is taken to be this many standard errors above the one seen.
FINAL_DEVIATIONS = 1.5  # A last round has this margin, and so is large enough about nine times in ten.
MAX_SURPLUS = 0.08  # the share of all groups needed that a last round may risk writing in vain
FEW = 5  # A small build may risk this many groups, whatever their share.
MIN_RATE, MIN_RATE_WINDOW = 0.01, 200  # A build gives up if less than this share of its latest groups pass.


def next_round_size(keep: int, kept: int, drawn: int) -> int:
    """Return how many more groups to write, when `kept` of the `drawn` ones are kept and `keep` are wanted.

    A round can take a day, so it tries to be the last one as soon as that risks little. Until then it errs low.
    """
    missing, rate, z = keep - kept, kept / drawn, DEVIATIONS
    spread = z * math.sqrt(kept * (1 - rate) + z * z / 4)
    low = math.ceil(missing * (drawn + z * z) / (kept + z * z / 2 + spread))  # from the top of Wilson's interval
    if rate < MIN_RATE and drawn < MIN_RATE_WINDOW:
        return min(low, MIN_RATE_WINDOW - drawn)
    if not kept:
        return low
    # The variance has one part from the chance in the next round, and one from the error in the rate.
    deviation = math.sqrt(missing * (1 - rate) * (1 + missing / kept))
    enough, with_luck = math.ceil((missing + FINAL_DEVIATIONS * deviation) / rate), (missing - z * deviation) / rate
    return enough if enough - max(with_luck, missing) <= max(MAX_SURPLUS * keep / rate, FEW) else low


def is_stalled(passed: Sequence[bool]) -> bool:
    """Return whether so few of the latest groups passed that writing more would only waste money."""
    return len(passed) >= MIN_RATE_WINDOW and sum(passed) < MIN_RATE * len(passed)


def shuffled(groups: Iterable[Pair], seed: int) -> list[Pair]:
    """Return the groups in the order of a seeded hash, in which further groups change no other's order."""
    return sorted(groups, key=lambda group: digest([seed, "rank", group.pair_id]))


def draw_order(
    written: Sequence[Pair],
    queues: Mapping[str | None, Iterator[Pair]],
    shares: Mapping[str | None, float],
    splits: Mapping[str, str],
) -> Iterator[Pair]:
    """Yield each group once: first those that earlier builds have written, and then those of each split's queue.

    The next is always from the split that is furthest below its share. `splits` has each track's split, if any.
    """
    yield from written
    seen, waiting = {group.pair_id for group in written}, dict(queues)
    sizes = Counter(splits.get(group.track_a) for group in written)
    while waiting:
        name = min(waiting, key=lambda name: (sizes[name] + 0.5) / shares[name])
        if group := next((group for group in waiting[name] if group.pair_id not in seen), None):
            sizes[name] += 1
            yield group
        else:
            del waiting[name]
