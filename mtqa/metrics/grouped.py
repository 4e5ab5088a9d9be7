"""This module computes 95% intervals and a paired test for scores that come in groups.

The questions on one pair are such a group: they share their tracks, and so are not independent.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from mtqa.metrics.agreement import wilson_interval
from mtqa.metrics.student import t_for_95_percent
from mtqa.schemas.scores import Figure

RESAMPLES, FLIPS = 1_000, 9_999
MAX_GROUPS_TO_FLIP = 500  # if more groups differ, the test uses the normal distribution that flips approach
Scores = Iterable[tuple[str, float]]  # each score, after the name of its group


def mean(scores: Scores, minimum: float = -math.inf, maximum: float = math.inf) -> Figure | None:
    """Return the mean, with an interval from the cluster-robust standard error, or None without scores.

    The interval is cut off at `minimum` and `maximum`. With a single group it spans that whole range, since one group
    tells nothing of the spread.
    """
    sums, sizes = _sums_and_sizes(scores)
    if not len(sums):
        return None
    value = float(sums.sum() / sizes.sum())
    half = t_for_95_percent(len(sums) - 1) * math.sqrt(_variance(sums, sizes)) if len(sums) > 1 else math.inf
    low, high = max(value - half, minimum), min(value + half, maximum)
    return Figure(value=value, low=low, high=high, questions=int(sizes.sum()))


def accuracy(scores: Scores) -> Figure | None:
    """Return the share of right answers with Wilson's interval, or None without scores.

    Questions in one group, such as a pair, are correlated. So the interval uses the effective sample size: the number
    of independent questions that would vary as much.
    """
    sums, sizes = _sums_and_sizes(scores)
    if not len(sums):
        return None
    value, variance = float(sums.sum() / sizes.sum()), _variance(sums, sizes)
    effective_size = float(np.clip(value * (1 - value) / variance if variance else 0, len(sums), sizes.sum()))
    low, high = wilson_interval(value * effective_size, effective_size)
    return Figure(value=value, low=low, high=high, questions=int(sizes.sum()))


def pooled(counts: Iterable[tuple[str, list[int]]], score: Callable[[list[int]], float]) -> Figure | None:
    """Return a score that is computed from summed counts, such as corpus BLEU, with a 95% interval.

    The interval comes from a seeded bootstrap that resamples whole groups of questions.
    """
    groups: dict[str, list[list[int]]] = defaultdict(list)
    for group, own in counts:
        groups[group].append(own)
    if not groups:
        return None
    sums, random = np.array([np.sum(groups[name], axis=0) for name in sorted(groups)]), np.random.default_rng(0)
    draws = (np.bincount(random.integers(len(sums), size=len(sums)), minlength=len(sums)) for _ in range(RESAMPLES))
    low, high = np.percentile([score((draw @ sums).tolist()) for draw in draws], [2.5, 97.5])
    return Figure(value=score(sums.sum(axis=0).tolist()), low=low, high=high, questions=sum(map(len, groups.values())))


def p_value(differences: Scores) -> float:
    """Return the two-sided p-value of a sign-flip test on paired differences, such as between two models' scores.

    It is how often their sum would be as far from 0 if each group's difference were as likely to have the other sign.
    """
    sums = _sums_and_sizes(differences)[0]
    sums = sums[np.abs(sums) > 1e-12]
    if len(sums) > MAX_GROUPS_TO_FLIP:
        return math.erfc(abs(sums.sum()) / math.sqrt(2 * np.sum(sums**2)))
    flipped = np.random.default_rng(0).choice([-1.0, 1.0], (FLIPS, len(sums))) @ sums
    return float(1 + np.sum(np.abs(flipped) >= abs(sums.sum()) - 1e-9)) / (1 + FLIPS)


def _sums_and_sizes(scores: Scores) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    groups: dict[str, list[float]] = defaultdict(list)
    for group, score in scores:
        groups[group].append(score)
    ordered = [groups[name] for name in sorted(groups)]
    return np.array([sum(own) for own in ordered], dtype=float), np.array([len(own) for own in ordered], dtype=float)


def _variance(sums: NDArray[np.float64], sizes: NDArray[np.float64]) -> float:
    """Return the cluster-robust variance of the mean."""
    residuals = sums - sizes * sums.sum() / sizes.sum()
    return float(np.sum(residuals**2) / sizes.sum() ** 2 * len(sums) / max(len(sums) - 1, 1))
