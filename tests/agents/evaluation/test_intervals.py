"""The intervals and tests. benchmarks/intervals.py measures them on real games."""

import itertools

import numpy as np
import pytest
from scipy import stats

from solitaire_agents.evaluation.intervals import (
    average,
    bounded_mean,
    joint_estimate,
    mcnemar,
    paired_shares,
    share_interval,
    standard_error,
    widened_for_seeds,
)


@pytest.mark.parametrize(("wins", "deals"), [(0, 1), (1, 1000), (3, 7), (20, 20), (4900, 10_000)])
def test_they_agree_with_scipys_own_tests(wins, deals):
    reference = stats.binomtest(wins, deals)
    assert share_interval(wins, deals) == pytest.approx(tuple(reference.proportion_ci(method="exact")))
    assert mcnemar(wins, deals - wins) == pytest.approx(reference.pvalue)


@pytest.mark.parametrize("chance", [0.055, 0.36, 0.9, 0.98])
@pytest.mark.parametrize("deals", [20, 30, 100])
def test_the_mean_cards_are_covered_though_losses_or_wins_are_rare(chance, deals):
    generator, truth, covered = np.random.default_rng(0), 52 * chance + 8 * (1 - chance), 0
    for _ in range(200):
        cards = np.where(generator.random(deals) < chance, 52, generator.integers(4, 13, deals))
        low, high = bounded_mean(cards, (4, 52), np.mean(cards == 52)).interval
        covered += low <= truth <= high
    assert covered >= 180


def test_an_interval_leaves_out_zero_just_when_p_is_small():
    generator = np.random.default_rng(0)
    shares = [paired_shares(a, b, 12) for a, b in itertools.product(range(13), repeat=2) if a + b <= 12]
    means = [bounded_mean(generator.integers(-20, 45, 10), (-48, 48), generator.random()) for _ in range(100)]
    for estimates, most in ((shares, 1), (means, 48)):
        assert 10 < sum(estimate.p_value < 0.05 for estimate in estimates) < 80
        for value, (low, high), p_value in estimates:
            assert -most <= low <= value <= high <= most
            assert (low < high, low > 0 or high < 0) == (True, p_value < 0.05)


def test_ends_that_would_look_equal_get_more_decimals():
    assert average(51.99, (51.96, 52)) == "51.99 (51.96 to 52.00)"


@pytest.mark.parametrize("deals", [20, 100, 1000])
def test_a_share_is_covered_at_least_95_times_in_100_whatever_it_is(deals):
    ends = np.array([share_interval(wins, deals) for wins in range(deals + 1)])
    shares = np.geomspace(1e-5, 0.5, 200)
    shares = np.concatenate([shares, 1 - shares])[:, None]
    covers = (ends[:, 0] <= shares) & (shares <= ends[:, 1])
    assert (stats.binom.pmf(range(deals + 1), deals, shares) * covers).sum(1).min() >= 0.95


def test_one_source_of_error_gives_students_test_and_a_second_widens_it():
    sample = [1, 2, 3, 4]
    expected = stats.ttest_1samp(sample, 0)
    alone = joint_estimate(2.5, [standard_error(sample)])
    assert (*alone.interval, alone.p_value) == pytest.approx((*expected.confidence_interval(), expected.pvalue))
    both = joint_estimate(2.5, [standard_error(sample)] * 2)
    assert both.interval[1] - 2.5 == pytest.approx(2**0.5 * (alone.interval[1] - 2.5))
    assert both.interval[0] < 0
    assert both.p_value > 0.05
    assert widened_for_seeds(alone.interval, sample) == pytest.approx(both.interval)
