"""95% intervals and two-sided tests.

The distributions come from `scipy.special`, which each function imports when it is called. `scipy.stats` would add
most of a second to every command, so only the tests use it, as the reference.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Interval: TypeAlias = tuple[float, float]

#: The chance that an interval misses the truth on one side.
_TAIL = 0.025
#: Up to this many successes or failures, Wilson's interval lies too far from the nearer end.
_FEW = 2
#: The least weight of the imagined deal in `bounded_mean`. benchmarks/intervals.py shows that it is enough.
_LEAST_WEIGHT = 0.5
_INTEGRATION_POINTS = 500


class Estimate(NamedTuple):
    """A figure, its 95% interval, and the p-value of its being 0. That is under 0.05 just when the interval omits 0."""

    value: float
    interval: Interval
    p_value: float


def wilson(successes: int, trials: int) -> Interval:
    """The Wilson score interval of a share."""
    from scipy.special import ndtri

    z = float(ndtri(1 - _TAIL))
    centre = (successes + z**2 / 2) / (trials + z**2)
    half = z * math.sqrt(successes * (trials - successes) / trials + z**2 / 4) / (trials + z**2)
    return 0.0 if successes == 0 else centre - half, 1.0 if successes == trials else centre + half


def share_interval(successes: int, trials: int) -> Interval:
    """Wilson's interval, with an exact one-sided bound beside one or two successes or failures.

    Without that bound it covers a share of 99.2% only 85% of the time in 20 trials.
    """
    from scipy.special import betaincinv

    low, high = wilson(successes, trials)
    failures = trials - successes
    if failures and 0 < successes <= _FEW:
        low = min(low, float(betaincinv(successes, failures + 1, 2 * _TAIL)))
    if successes and 0 < failures <= _FEW:
        high = max(high, float(betaincinv(successes + 1, failures, 1 - 2 * _TAIL)))
    return low, high


def mean_interval(values: Sequence[float]) -> Interval:
    """Student's t interval of a mean, as over training seeds. One value bounds nothing."""
    return difference_of_means(values, [0.0]).interval


def mean_is_zero(values: Sequence[float]) -> float:
    """The p-value of the t-test that matches `mean_interval`."""
    return difference_of_means(values, [0.0]).p_value


def difference_of_means(first: Sequence[float], second: Sequence[float]) -> Estimate:
    """Welch's t-test of two independent samples. A sample of one value counts as exact, if the other has more."""
    from scipy.special import stdtr, stdtrit

    difference = float(np.mean(first) - np.mean(second))
    samples = [sample for sample in (first, second) if len(sample) > 1]
    if not samples:
        return Estimate(difference, (-math.inf, math.inf), 1.0)
    variances = [float(np.var(sample, ddof=1)) / len(sample) for sample in samples]
    error = math.sqrt(sum(variances))
    if error == 0:
        return Estimate(difference, (difference, difference), float(difference == 0))
    freedom = error**4 / sum(each**2 / (len(sample) - 1) for each, sample in zip(variances, samples, strict=True))
    half = float(stdtrit(freedom, 1 - _TAIL)) * error
    return Estimate(
        difference, (difference - half, difference + half), 2 * float(stdtr(freedom, -abs(difference) / error))
    )


def bounded_mean(values: Any, bounds: Interval, win_rate: float, rare: Interval | None = None) -> Estimate:
    """The mean of a result over deals, with a t interval that allows for rare results which the deals may lack.

    Twenty wins in twenty deals do not vary at all, yet a loss would cost most of the cards. So each end of the
    interval comes from the values together with one imagined deal, with a rare result on that side. That deal
    weighs `win_rate` of a real one, as wins all look alike and hide the spread, and never less than a half.

    Args:
        values: A result for each deal.
        bounds: The least and the most that a result can be.
        win_rate: The share of the games behind the values that were won.
        rare: The results of the two imagined deals. By default they are the bounds.
    """
    from scipy.special import stdtr, stdtrit

    values = np.asarray(values, np.float64)
    mean, count = float(values.mean()), len(values)
    if count < 2:
        return Estimate(mean, (float(bounds[0]), float(bounds[1])), 1.0)
    weight = max(win_rate, _LEAST_WEIGHT)
    total, squares = count + weight, float(values.var()) * count
    ends, chances = [], []
    for imagined, side in zip(rare or bounds, (-1, 1), strict=True):
        centre = mean + (imagined - mean) * weight / total
        error = math.sqrt((squares + (imagined - mean) ** 2 * weight * count / total) / (total - 1) / total)
        ends.append(float(np.clip(centre + side * stdtrit(count - 1, 1 - _TAIL) * error, *bounds)))
        chances.append(float(stdtr(count - 1, side * centre / error)) if error else float(side * centre >= 0))
    return Estimate(mean, (ends[0], ends[1]), min(1.0, 2 * min(chances)))


def mcnemar(only_first: int, only_second: int) -> float:
    """McNemar's exact p-value for paired wins, from the numbers of deals that just one of two agents won."""
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(only_first, only_second), only_first + only_second, 0.5)))


def paired_shares(only_first: int, only_second: int, deals: int) -> Estimate:
    """The difference of two agents' win rates on the same deals, with an exact interval that agrees with `mcnemar`."""
    interval = _least_lead(only_first, only_second, deals), -_least_lead(only_second, only_first, deals)
    return Estimate((only_first - only_second) / deals, interval, mcnemar(only_first, only_second))


def _least_lead(ahead: int, behind: int, deals: int) -> float:
    """The lower end of a melded interval.

    The lead is `split * (2 * share - 1)`, where `split` is the chance that just one agent wins a deal, and `share` the
    chance that it is then the first. Each is given the beta distribution whose quantiles are its exact
    (Clopper-Pearson) bounds on the cautious side, and the result is a quantile of the lead.
    """
    from scipy.optimize import brentq
    from scipy.special import betainc, betaincinv

    decided = ahead + behind
    if ahead == 0:
        return -1.0 if decided == deals else -float(betaincinv(decided + 1, deals - decided, 1 - _TAIL))
    levels = (np.arange(_INTEGRATION_POINTS) + 0.5) / _INTEGRATION_POINTS
    leads = betainc(ahead, behind + 1, 0.5) < _TAIL
    if leads:
        splits = betaincinv(decided, deals - decided + 1, levels)
    else:
        splits = np.ones(1) if decided == deals else betaincinv(decided + 1, deals - decided, levels)

    def excess(lead: float) -> float:
        return float(betainc(ahead, behind + 1, np.clip((lead / splits + 1) / 2, 0, 1)).mean()) - _TAIL

    return float(brentq(excess, 0, 1) if leads else brentq(excess, -1, 0))


def percent(share: float, interval: Interval, digits: int = 1) -> str:
    """Write a share as `36.3% (33.4 to 39.3)`, with `digits` decimals, or more if the ends would look equal."""
    digits = _digits_to_tell_apart(100 * interval[0], 100 * interval[1], digits)
    return f"{share:.{digits}%} ({100 * interval[0]:.{digits}f} to {100 * interval[1]:.{digits}f})"


def average(mean: float, interval: Interval) -> str:
    """Write a mean as `24.9 (23.7 to 26.2)`, with more decimals if the ends would look equal."""
    if not math.isfinite(interval[0]):
        return f"{mean:z.1f}"
    digits = _digits_to_tell_apart(*interval, 1)
    return f"{mean:z.{digits}f} ({interval[0]:.{digits}f} to {interval[1]:.{digits}f})"


def _digits_to_tell_apart(low: float, high: float, least: int) -> int:
    return next((digits for digits in range(least, 9) if round(low, digits) != round(high, digits)), least)
