"""The statistics, against scikit-learn, the krippendorff package and SciPy."""

import random

import krippendorff
import numpy as np
import pytest
from scipy.special import stdtrit
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, cohen_kappa_score

from mtqa.metrics.agreement import exact_agreement, ordinal_alpha, weighted_kappa, wilson_interval
from mtqa.metrics.student import t_for_95_percent

SCALE = [1, 2, 3, 4, 5]
SHAPES = {"even": [1, 1, 1, 1, 1], "mostly fives": [1, 1, 2, 6, 60], "no twos or threes": [2, 0, 0, 1, 4]}


def scores(shape, raters, items=120):
    """Synthetic: each rater gives the item's own score, or one at random."""
    chance = random.Random(f"{shape} {raters}")
    truths = chance.choices(SCALE, SHAPES[shape], k=items)
    return [
        [t if chance.random() < 0.6 else chance.choices(SCALE, SHAPES[shape])[0] for t in truths] for _ in range(raters)
    ]


@pytest.mark.parametrize("shape", SHAPES)
def test_kappa_and_exact_agreement_are_scikit_learns(shape):
    one, another = scores(shape, 2)
    pairs = list(zip(one, another, strict=True))
    assert weighted_kappa(pairs) == pytest.approx(cohen_kappa_score(one, another, labels=SCALE, weights="quadratic"))
    assert exact_agreement(pairs) == pytest.approx(accuracy_score(one, another))


@pytest.mark.parametrize("raters", [2, 5])
@pytest.mark.parametrize("shape", SHAPES)
def test_alpha_is_the_krippendorff_packages_with_gaps(shape, raters):
    table = np.array(scores(shape, raters), dtype=float)
    table[np.random.default_rng(0).random(table.shape) < 0.3] = np.nan
    units = [[int(score) for score in unit if not np.isnan(score)] for unit in table.T]
    expected = krippendorff.alpha(table, level_of_measurement="ordinal", value_domain=SCALE)
    assert ordinal_alpha(units) == pytest.approx(expected)


@pytest.mark.parametrize(("count", "of"), [(0, 1), (0, 20), (7, 10), (93, 100), (70, 70)])
def test_the_interval_is_wilsons(count, of):
    assert wilson_interval(count, of) == pytest.approx(tuple(binomtest(count, of).proportion_ci(method="wilson")))


def test_a_statistic_is_undefined_and_not_perfect_where_all_scores_are_five():
    fives = [(5, 5)] * 9
    assert (exact_agreement(fives), weighted_kappa(fives), ordinal_alpha(fives)) == (1, None, None)
    assert (exact_agreement([]), weighted_kappa([]), ordinal_alpha([[3], [4]])) == (None, None, None)


def test_students_t_is_that_of_scipy():
    degrees = [*range(1, 40), 299, 14_000, 146_001]
    assert [t_for_95_percent(own) for own in degrees] == pytest.approx(stdtrit(degrees, 0.975), rel=1e-9)
