"""This module measures the agreement between raters who score from 1 to 5.

A "unit" is the list of scores that the raters gave one question. A statistic is None where it is undefined: with
nothing to compare, or where all scores are the same, so that chance alone explains the agreement.

The formulas are written out here because the krippendorff package is under the GPL and scikit-learn is large. The tests
compare the results with both.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import permutations
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from mtqa.schemas.alignment import Share

LEVELS = 5
Z_95 = NormalDist().inv_cdf(0.975)


def exact_agreement(pairs: Sequence[tuple[int, int]]) -> float | None:
    """Return the share of questions on which two raters gave the same score, or None without any questions."""
    return sum(one == another for one, another in pairs) / len(pairs) if pairs else None


def weighted_kappa(pairs: Iterable[tuple[int, int]]) -> float | None:
    """Return Cohen's κ with quadratic weights, over the whole scale whether or not each score occurs."""
    observed = np.zeros((LEVELS, LEVELS))
    for one, another in pairs:
        observed[one - 1, another - 1] += 1
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / max(observed.sum(), 1)
    return _chance_corrected_agreement(observed, expected, np.arange(LEVELS, dtype=float))


def ordinal_alpha(units: Iterable[Sequence[int]]) -> float | None:
    """Return Krippendorff's α for ordinal scores, given the list of scores that each question got.

    The lists may differ in length, and one with a single score is ignored.
    """
    observed = np.zeros((LEVELS, LEVELS))
    for unit in units:
        for one, another in permutations(unit, 2):
            observed[one - 1, another - 1] += 1 / (len(unit) - 1)
    totals = observed.sum(axis=0)
    expected = np.outer(totals, totals) / max(totals.sum() - 1, 1)
    mid_ranks = totals.cumsum() - totals / 2  # the ordinal distance is measured between these
    return _chance_corrected_agreement(observed, expected, mid_ranks)


def wilson_interval(count: float, of: float) -> tuple[float, float]:
    """Return Wilson's 95% interval for a share. Unlike the normal approximation, it has some width even at 100%."""
    middle = (count + Z_95**2 / 2) / (of + Z_95**2)
    half = Z_95 * math.sqrt(count * (of - count) / of + Z_95**2 / 4) / (of + Z_95**2)
    return max(middle - half, 0), min(middle + half, 1)


def share_of(count: int, of: int) -> Share | None:
    """Return `count` out of `of` as a share with its 95% interval, or None if `of` is 0."""
    if not of:
        return None
    low, high = wilson_interval(count, of)
    return Share(count=count, of=of, share=count / of, low=low, high=high)


def share_among(outcomes: Sequence[bool]) -> Share | None:
    """Return the share of true outcomes with its 95% interval, or None if there are no outcomes."""
    return share_of(sum(outcomes), len(outcomes))


def _chance_corrected_agreement(
    observed: NDArray[np.float64], expected: NDArray[np.float64], positions: NDArray[np.float64]
) -> float | None:
    distances = np.subtract.outer(positions, positions) ** 2
    by_chance = (expected * distances).sum()
    return float(1 - (observed * distances).sum() / by_chance) if by_chance else None
