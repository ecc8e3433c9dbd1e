"""95% intervals and paired tests."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, stdev

_Z = NormalDist().inv_cdf(0.975)


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """The Wilson score interval of a share."""
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    half = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return 0.0 if successes == 0 else centre - half, 1.0 if successes == trials else centre + half


def mean_interval(values: Sequence[float]) -> tuple[float, float]:
    """The normal approximation, which wants some 30 values or more. One value bounds nothing."""
    half = _Z * stdev(values) / math.sqrt(len(values)) if len(values) > 1 else math.inf
    return fmean(values) - half, fmean(values) + half


def mean_is_zero(values: Sequence[float]) -> float:
    """The two-sided p-value that matches `mean_interval`."""
    if len(values) < 2 or not any(values):
        return 1.0
    error = stdev(values) / math.sqrt(len(values))
    return math.erfc(abs(fmean(values)) / error / math.sqrt(2)) if error else 0.0


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value for paired wins, from the deals that just one of the agents won."""
    n = only_first + only_second
    logs = (
        math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1) - n * math.log(2)
        for k in range(min(only_first, only_second) + 1)
    )
    return min(1.0, 2 * sum(map(math.exp, logs)))


def percent(share: float, interval: tuple[float, float], digits: int = 1) -> str:
    return f"{share:.{digits}%} ({100 * interval[0]:.{digits}f} to {100 * interval[1]:.{digits}f})"


def average(mean: float, interval: tuple[float, float]) -> str:
    return f"{mean:.1f}" + (f" ({interval[0]:.1f} to {interval[1]:.1f})" if math.isfinite(interval[0]) else "")
