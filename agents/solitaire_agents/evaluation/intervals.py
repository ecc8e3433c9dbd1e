"""95% intervals and two-sided tests.

The distributions come from `scipy.special`, which each function imports when it is called. `scipy.stats` would add
most of a second to every command, so only the tests use it, as the reference.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from solitaire_env.jit import Array

Interval: TypeAlias = tuple[float, float]
Sample: TypeAlias = Sequence[float] | Array

#: The chance that an interval misses the truth on one side.
_TAIL = 0.025
#: The least weight of the imagined deal in `bounded_mean`. benchmarks/intervals.py shows that it is enough.
_MIN_WEIGHT = 0.5
#: `joint_estimate` does not resolve p-values below this.
_MIN_P_VALUE = 1e-12
_INTEGRATION_POINTS = 500
_MAX_DIGITS = 8


class Estimate(NamedTuple):
    """A figure, its 95% interval, and the p-value of its being 0. That is under 0.05 just when the interval omits 0."""

    value: float
    interval: Interval
    p_value: float


class StandardError(NamedTuple):
    """The standard error of a mean, with its degrees of freedom."""

    size: float
    freedom: int


def standard_error(sample: Sample) -> StandardError:
    """Return the standard error of the mean of two or more values."""
    return StandardError(math.sqrt(float(np.var(sample, ddof=1)) / len(sample)), len(sample) - 1)


def share_interval(successes: float, trials: int) -> Interval:
    """Return the exact binomial (Clopper-Pearson) interval, as `scipy.stats.binomtest` gives it."""
    from scipy.special import betaincinv

    failures = trials - successes
    low = float(betaincinv(successes, failures + 1, _TAIL)) if successes else 0.0
    high = float(betaincinv(successes + 1, failures, 1 - _TAIL)) if failures else 1.0
    return low, high


def joint_margin(errors: Sequence[StandardError], tail: float = _TAIL) -> float:
    """Return half the interval of a figure with independent errors: their t intervals, added in quadrature."""
    from scipy.special import stdtrit

    return math.hypot(*(error.size * float(stdtrit(error.freedom, tail)) for error in errors))


def joint_estimate(value: float, errors: Sequence[StandardError]) -> Estimate:
    """Return `value` with the interval of `joint_margin`. The p-value is the level at which that just reaches 0."""
    from scipy.optimize import brentq

    def excess(p_value: float) -> float:
        return joint_margin(errors, p_value / 2) - abs(value)

    if excess(1.0) >= 0:
        p_value = 1.0
    elif excess(_MIN_P_VALUE) <= 0:
        p_value = 0.0
    else:
        p_value = float(brentq(excess, _MIN_P_VALUE, 1.0))
    margin = joint_margin(errors)
    return Estimate(value, (value - margin, value + margin), p_value)


def widened_for_seeds(over_deals: Interval, seeds: Sample) -> Interval:
    """Widen the interval over deals of the mean of `seeds` by their t interval, in quadrature on each side."""
    if len(seeds) == 1:
        return over_deals
    mean = float(np.mean(seeds))
    margin = joint_margin([standard_error(seeds)])
    low, high = over_deals
    return mean - math.hypot(mean - low, margin), mean + math.hypot(high - mean, margin)


def clipped(interval: Interval, bounds: Interval) -> Interval:
    """Return the part of `interval` that lies within `bounds`."""
    return float(max(interval[0], bounds[0])), float(min(interval[1], bounds[1]))


def difference_of_means(first: Sample, second: Sample) -> Estimate:
    """Run Welch's t-test on two independent samples. One of them may be a single value, which counts as exact."""
    from scipy.special import stdtr, stdtrit

    difference = float(np.mean(first) - np.mean(second))
    errors = [standard_error(sample) for sample in (first, second) if len(sample) > 1]
    size = math.hypot(*(error.size for error in errors))
    if size == 0:
        return Estimate(difference, (difference, difference), 0.0 if difference else 1.0)
    freedom = size**4 / sum(error.size**4 / error.freedom for error in errors)
    margin = float(stdtrit(freedom, 1 - _TAIL)) * size
    p_value = 2 * float(stdtr(freedom, -abs(difference) / size))
    return Estimate(difference, (difference - margin, difference + margin), p_value)


def bounded_mean(values: Sample, bounds: Interval, win_rate: float, rare: Interval | None = None) -> Estimate:
    """Estimate the mean of a result over deals, with a t interval that allows for rare results which they may lack.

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

    mean = float(np.mean(values))
    count = len(values)
    if count < 2:
        return Estimate(mean, (float(bounds[0]), float(bounds[1])), 1.0)
    weight = max(win_rate, _MIN_WEIGHT)
    total = count + weight
    squares = float(np.var(values)) * count
    quantile = float(stdtrit(count - 1, 1 - _TAIL))

    ends = []
    tails = []
    for imagined, side in zip(rare or bounds, (-1, 1), strict=True):
        centre = mean + (imagined - mean) * weight / total
        variance = (squares + (imagined - mean) ** 2 * weight * count / total) / (total - 1)
        error = math.sqrt(variance / total)
        ends.append(centre + side * quantile * error)
        if error:
            tails.append(float(stdtr(count - 1, side * centre / error)))
        else:
            tails.append(1.0 if side * centre >= 0 else 0.0)
    return Estimate(mean, clipped((ends[0], ends[1]), bounds), min(1.0, 2 * min(tails)))


def mcnemar(only_first: int, only_second: int) -> float:
    """Return McNemar's exact p-value for paired wins, from the numbers of deals that just one of two agents won."""
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(only_first, only_second), only_first + only_second, 0.5)))


def paired_shares(only_first: int, only_second: int, deals: int) -> Estimate:
    """Estimate the difference of two win rates on the same deals, with an exact interval that agrees with `mcnemar`."""
    low = _least_lead(only_first, only_second, deals)
    high = -_least_lead(only_second, only_first, deals)
    return Estimate((only_first - only_second) / deals, (low, high), mcnemar(only_first, only_second))


def _least_lead(ahead: int, behind: int, deals: int) -> float:
    """Return the lower end of a melded interval.

    The lead is `split * (2 * share - 1)`, where `split` is the chance that just one agent wins a deal, and `share` the
    chance that it is then the first. Each is given the beta distribution whose quantiles are its exact
    (Clopper-Pearson) bounds on the cautious side, and the result is a quantile of the lead.
    """
    from scipy.optimize import brentq
    from scipy.special import betainc, betaincinv

    decided = ahead + behind
    if ahead == 0:
        return -share_interval(decided, deals)[1]
    levels = (np.arange(_INTEGRATION_POINTS) + 0.5) / _INTEGRATION_POINTS
    is_surely_ahead = betainc(ahead, behind + 1, 0.5) < _TAIL
    if is_surely_ahead:
        splits = betaincinv(decided, deals - decided + 1, levels)
    elif decided == deals:
        splits = np.ones(1)
    else:
        splits = betaincinv(decided + 1, deals - decided, levels)

    def excess(lead: float) -> float:
        shares = np.clip((lead / splits + 1) / 2, 0, 1)
        return float(betainc(ahead, behind + 1, shares).mean()) - _TAIL

    return float(brentq(excess, 0, 1) if is_surely_ahead else brentq(excess, -1, 0))


def percent(share: float, interval: Interval, digits: int = 1) -> str:
    """Write a share as `36.3% (33.4 to 39.3)`, with `digits` decimals, or more if the ends would look equal."""
    low, high = (100 * end for end in interval)
    digits = _digits_to_tell_apart(low, high, digits)
    return f"{share:.{digits}%} ({low:.{digits}f} to {high:.{digits}f})"


def average(mean: float, interval: Interval, digits: int = 1) -> str:
    """Write a mean as `24.9 (23.7 to 26.2)`, with `digits` decimals, or more if the ends would look equal."""
    low, high = interval
    digits = _digits_to_tell_apart(low, high, digits)
    return f"{mean:z.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def _digits_to_tell_apart(low: float, high: float, min_digits: int) -> int:
    for digits in range(min_digits, _MAX_DIGITS + 1):
        if round(low, digits) != round(high, digits):
            return digits
    return min_digits
