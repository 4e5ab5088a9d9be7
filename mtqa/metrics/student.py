"""This module gives the critical value of Student's t. SciPy has it too, but would double a leaderboard's time."""

import math
from functools import cache
from statistics import NormalDist

import numpy as np

MAX_STEPS = 50


@cache
def t_for_95_percent(degrees: int) -> float:
    """Return the t within which, to either side, lie 95% of the distribution with these degrees of freedom.

    Newton's method rises to it from the normal distribution's value, which is always lower.
    """
    t = NormalDist().inv_cdf(0.975)
    peak = math.exp(math.lgamma((degrees + 1) / 2) - math.lgamma(degrees / 2)) / math.sqrt(degrees * math.pi)
    for _ in range(MAX_STEPS):
        step = (0.95 - _share_within(t, degrees)) / (2 * peak * (1 + t * t / degrees) ** (-(degrees + 1) / 2))
        t += step
        if abs(step) < 1e-9:
            break
    return t


def _share_within(t: float, degrees: int) -> float:
    """Return the probability of a value between -t and t, by the finite series for whole degrees of freedom."""
    angle, is_odd = math.atan(t / math.sqrt(degrees)), degrees % 2
    divisors = np.arange(2 + is_odd, degrees - 1, 2)
    series = 1 + float(np.cumprod((divisors - 1) / divisors * math.cos(angle) ** 2).sum())
    if not is_odd:
        return math.sin(angle) * series
    return 2 / math.pi * (angle + math.sin(angle) * math.cos(angle) * series * (degrees > 1))
