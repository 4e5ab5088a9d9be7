"""This module assigns each track to a split, such as train or test. Tracks are later paired within their split."""

from collections import Counter
from collections.abc import Iterable

from mtqa.engine.keys import digest
from mtqa.errors import InputError


def assign(
    ids: Iterable[str], shares: dict[str, float], stored: dict[str, str], paid: Iterable[tuple[str, str]], seed: int
) -> dict[str, str]:
    """Return each track's split, such as train or test. Raise InputError if a split would fall far below its share.

    A track keeps its `stored` split from an earlier build, and both tracks of a pair whose model calls are already
    `paid` for get the same one. The other tracks go to the split that is furthest below its share.
    """
    groups = connected_groups(ids, paid)
    wanted = {name: share * sum(map(len, groups)) for name, share in shares.items()}
    fixed = [{stored[track_id] for track_id in group if track_id in stored} for group in groups]
    if any(len(names) > 1 or not names <= shares.keys() for names in fixed):
        raise _impossible_splits_error(seed)
    splits: dict[str, str] = {}
    sizes: Counter[str] = Counter()
    ordered = sorted(zip(groups, fixed, strict=True), key=lambda g: (not g[1], -len(g[0]), digest([seed, min(g[0])])))
    for group, names in ordered:
        name = next(iter(names), None) or max(shares, key=lambda name: wanted[name] - sizes[name])
        splits |= dict.fromkeys(group, name)
        sizes[name] += len(group)
    if any(sizes[name] < int(count / 2) for name, count in wanted.items()):
        raise _impossible_splits_error(seed)
    return splits


def connected_groups(ids: Iterable[str], pairs: Iterable[tuple[str, str]]) -> list[list[str]]:
    """Return the groups of tracks that the pairs connect, directly or through other tracks."""
    groups = {track_id: [track_id] for track_id in ids}
    for one, another in pairs:
        small, large = sorted((groups[one], groups[another]), key=len)
        if small is not large:
            large += small
            groups |= dict.fromkeys(small, large)
    return [group for track_id, group in groups.items() if group[0] == track_id]


def _impossible_splits_error(seed: int) -> InputError:
    return InputError(
        "These splits cannot be made without losing pairs that are paid for, or moving tracks out of their splits. "
        f"Add --seed {seed + 1} for new splits and pairs: that pays for stages 3 and 4 again, and keeps stages 1 and 2."
    )
