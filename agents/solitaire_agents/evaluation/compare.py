"""Comparing two agents over deals, or two methods over training seeds."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from solitaire_agents.common.run_info import differences
from solitaire_agents.evaluation.intervals import Estimate, average, bounded_mean, difference_of_means, paired_shares
from solitaire_agents.evaluation.report import Report, check_same_rules, distinct_names, report_list
from solitaire_agents.evaluation.tables import html_table, printable
from solitaire_env.jit import Array

_SMALLEST_P_SHOWN = 0.001


@dataclass(frozen=True, repr=False)
class Comparison:
    """The first agent minus the second, deal by deal. It prints as a line, and shows as a table in a notebook.

    The intervals are 95%, and each leaves out 0 just when its p-value is under 0.05.

    Attributes:
        first: The name of the first agent.
        second: The name of the second.
        win_difference: The difference of the win rates, from -1 to 1.
        win_interval: Its interval.
        win_p_value: The chance of a difference as large if the agents win equally often, by McNemar's exact test.
        cards_difference: The difference of the mean cards.
        cards_interval: Its interval.
        cards_p_value: The same chance for the cards, by a paired t-test that allows for rare large differences.
    """

    first: str
    second: str
    win_difference: float
    win_interval: tuple[float, float]
    win_p_value: float
    cards_difference: float
    cards_interval: tuple[float, float]
    cards_p_value: float

    def _heading(self) -> str:
        return f"{self.first} minus {self.second}"

    def _lines(self) -> list[list[str]]:
        wins = average(100 * self.win_difference, (100 * self.win_interval[0], 100 * self.win_interval[1]))
        return [
            ["points of win rate", wins, _p(self.win_p_value)],
            ["cards", average(self.cards_difference, self.cards_interval), _p(self.cards_p_value)],
        ]

    def __repr__(self) -> str:
        figures = "; ".join(f"{difference} {unit}, {p}" for unit, difference, p in self._lines())
        return f"{printable(self._heading())}: {figures}"

    def _repr_html_(self) -> str:
        return html_table(["", "difference (95% interval)", "test"], self._lines(), self._heading())


@dataclass(frozen=True, repr=False)
class SeedComparison(Comparison):
    """The first method minus the second, with the training seed as the unit.

    It has the fields of `Comparison`: `first`, `second`, `win_difference`, `win_interval`, `win_p_value`,
    `cards_difference`, `cards_interval` and `cards_p_value`.

    The test is Welch's, on each seed's win rate and mean cards. A difference must also hold over the deals, so where
    the seeds agree more closely than so few deals can show, the interval and the p-value are those over deals.

    Attributes:
        first_seeds: How many reports the first method had. It is 1 for a fixed agent.
        second_seeds: The same for the second.
    """

    first_seeds: int
    second_seeds: int

    def _heading(self) -> str:
        sides = (self.first, self.first_seeds), (self.second, self.second_seeds)
        return " minus ".join(name if seeds == 1 else f"{name} ({seeds} seeds)" for name, seeds in sides)


def _p(value: float) -> str:
    return f"p < {_SMALLEST_P_SHOWN}" if value < _SMALLEST_P_SHOWN else f"p = {value:.3f}"


def compare(
    first: Report | Sequence[Report], second: Report | Sequence[Report], *, names: tuple[str, str] | None = None
) -> Comparison:
    """Find how far the first agent, or method, is ahead of the second on the same deals.

    Two reports answer "is this agent better than that one?". They are paired deal by deal, so the luck of the deals
    cancels. That says nothing of the methods that trained them, since two seeds of one method often differ.

    Two lists, with a report for each training seed, answer "is this method better than that one?". A list may also be
    set against the single report of a fixed agent, such as `greedy`.

    Args:
        first: A report, or a list of two or more.
        second: The same, for what is subtracted.
        names: What to call the two sides. By default a list is named by what its agents' names share.

    Returns:
        A `Comparison` for two reports, and otherwise a `SeedComparison`.

    Raises:
        ValueError: If the reports differ in their rules or deals, or a list has fewer than two. Different step limits
            get a warning, and so does a list of runs that differ in more than their seeds.
    """
    ours, theirs = _side(first), _side(second)
    _check_comparable(ours + theirs)
    if names is None:
        names = _names(ours, theirs)
    elif isinstance(names, str) or len(names) != 2:
        raise ValueError("names must be a pair, such as ('cards', 'mlp')")
    wins, cards = ([_by_seed_and_deal(side, field) for side in (ours, theirs)] for field in ("won", "cards"))
    least, most = ours[0].cards_range
    span, win_rate = most - least, max(float(side.mean()) for side in wins)
    # A rare deal is one on which either agent does its worst or its best, and the other as usual.
    usual = float(cards[0].mean()), float(cards[1].mean())
    rare = min(least - usual[1], usual[0] - most), max(most - usual[1], usual[0] - least)
    cards_over_deals = bounded_mean(cards[0].mean(0) - cards[1].mean(0), (-span, span), win_rate, rare)
    leads = wins[0].mean(0) - wins[1].mean(0)
    if len(ours) == len(theirs) == 1:
        won = paired_shares(int((leads > 0).sum()), int((leads < 0).sum()), len(leads))
        return Comparison(str(names[0]), str(names[1]), *won, *cards_over_deals)
    return SeedComparison(
        str(names[0]),
        str(names[1]),
        *_over_seeds(wins, bounded_mean(leads, (-1, 1), 1.0), 1),
        *_over_seeds(cards, cards_over_deals, span),
        len(ours),
        len(theirs),
    )


def _side(reports: Report | Sequence[Report]) -> list[Report]:
    if isinstance(reports, Report):
        return [reports]
    seeds = report_list(reports)
    if len(seeds) < 2:
        raise ValueError("one seed shows nothing of a method: give two or more, or a fixed agent's report with no list")
    if any(one.games == other.games for index, one in enumerate(seeds) for other in seeds[:index]):
        warnings.warn("two reports in a list hold the very same games, so they may not be of two seeds", stacklevel=3)
    runs = {
        name: each.trained_with for name, each in zip(distinct_names(seeds), seeds, strict=True) if each.trained_with
    }
    if found := differences(runs):
        warnings.warn(f"the reports in a list are not of seeds of one method: {found}", stacklevel=3)
    return seeds


def _check_comparable(reports: list[Report]) -> None:
    kind, *other_kinds = dict.fromkeys(report.settings["deals"] for report in reports)
    if other_kinds:
        raise ValueError(f"the reports differ in deals: {kind!r} and {other_kinds[0]!r}")
    check_same_rules(reports)
    if len({frozenset(game.deal for game in report.games) for report in reports}) > 1:
        raise ValueError("a paired comparison needs reports on the same deals")
    if len(limits := sorted({report.settings["max_steps"] for report in reports})) > 1:
        warnings.warn(
            f"the reports have different step limits (max_episode_steps of {limits[0]:,} and {limits[-1]:,}), "
            "which may account for their difference",
            stacklevel=3,
        )


def _names(ours: list[Report], theirs: list[Report]) -> tuple[str, str]:
    if len(ours) == len(theirs) == 1:
        first, second = distinct_names(ours + theirs)
        return first, second
    first, second = _shared_name(ours), _shared_name(theirs)
    return ("first", "second") if first == second else (first or "first", second or "second")


def _shared_name(reports: list[Report]) -> str:
    """`mlp` for `mlp-1` and `mlp-2`, or for `mlp/seed0` and `mlp/seed1`."""
    names = [report.agent for report in reports]
    if len(set(names)) == 1:
        return names[0]
    shared = "".join(letters[0] for letters in takewhile(lambda each: len(set(each)) == 1, zip(*names, strict=False)))
    return shared.rstrip("0123456789-_ ").removesuffix("seed").rstrip("-_ ,/\\")


def _by_seed_and_deal(reports: list[Report], field: str) -> Array:
    games = (sorted(report.games, key=lambda game: game.deal) for report in reports)
    return np.array([[getattr(game, field) for game in each] for each in games], np.float64)


def _over_seeds(results: list[Array], over_deals: Estimate, span: float) -> Estimate:
    """Welch's test on the seeds' means. Its interval is widened to that over deals, and clipped to `span`."""
    value, (low, high), p_value = difference_of_means(*(side.mean(1).tolist() for side in results))
    interval = max(min(low, over_deals.interval[0]), -span), min(max(high, over_deals.interval[1]), span)
    return Estimate(value, (float(interval[0]), float(interval[1])), max(p_value, over_deals.p_value))
