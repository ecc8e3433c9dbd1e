"""Comparing two agents over deals, or two methods over training seeds or on the whole benchmark."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import overload

import numpy as np

from solitaire_agents.common.parallel import VARIANT_COLUMNS
from solitaire_agents.evaluation.benchmark_tasks import BENCHMARK_TASKS, score_difference
from solitaire_agents.evaluation.intervals import (
    Estimate,
    average,
    bounded_mean,
    clipped,
    difference_of_means,
    paired_shares,
)
from solitaire_agents.evaluation.report import (
    Report,
    check_same,
    conditions,
    distinct_names,
    report_list,
    with_notes,
)
from solitaire_agents.evaluation.scores import Scores
from solitaire_agents.evaluation.seeds import seeds_of_one_method
from solitaire_agents.evaluation.tables import Table, printable
from solitaire_env.jit import Array

_MIN_P_SHOWN = 0.001
_HEADER = ("figure", "difference (95% interval)", "test")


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

    def __repr__(self) -> str:
        figures = "; ".join(f"{difference} {unit}, {test}" for unit, difference, test in _rows(self).values())
        return f"{printable(self._heading())}: {figures}"

    def _repr_html_(self) -> str:
        return Table(_HEADER, list(_rows(self).values()), self._heading()).to_html()


@dataclass(frozen=True, repr=False)
class SeedComparison(Comparison):
    """The first method minus the second, with the training seed as the unit.

    It has the fields of `Comparison`: `first`, `second`, `win_difference`, `win_interval`, `win_p_value`,
    `cards_difference`, `cards_interval` and `cards_p_value`.

    The test is Welch's, on each seed's win rate and mean cards. A difference must also hold over the deals, so where
    the seeds agree more closely than so few deals can show, the interval and the p-value are those over deals.

    Attributes:
        first_seeds: How many different seeds the first method had. It is 1 for a fixed agent.
        second_seeds: The same for the second.
    """

    first_seeds: int
    second_seeds: int

    def _heading(self) -> str:
        sides = [(self.first, self.first_seeds), (self.second, self.second_seeds)]
        return " minus ".join(name if seeds == 1 else f"{name} ({seeds} seeds)" for name, seeds in sides)


@dataclass(frozen=True, repr=False)
class ScoreComparison:
    """The first method minus the second, on the benchmark. It prints as a table, in a notebook too.

    Attributes:
        first: The name of the first method.
        second: The name of the second.
        difference: The difference of their scores, or None if either lacks a task.
        interval: Its 95% interval, over the deals, which are paired, and over the seeds of a side that has several.
        p_value: The chance of a difference as large if the methods are equally good. It is under 0.05 just when the
            interval leaves out 0.
        tasks: For the id of each task that both played, the comparison of their reports. The p-values are not
            corrected for the number of tasks.
    """

    first: str
    second: str
    difference: float | None
    interval: tuple[float, float] | None
    p_value: float | None
    tasks: dict[str, Comparison]

    def table(self) -> Table:
        """Return the table that is printed, which has `to_markdown()`, `to_latex()` and `to_html()`."""
        rows = []
        if self.difference is not None and self.interval is not None and self.p_value is not None:
            rows.append(["score", average(self.difference, self.interval, 3), _test(self.p_value)])
        for task_id, comparison in self.tasks.items():
            task = BENCHMARK_TASKS[task_id]
            unit, *figures = _rows(comparison)[task.measure]
            rows.append([f"{task.title}, {unit}", *figures])
        return Table(_HEADER, rows, f"{self.first} minus {self.second}")

    def __repr__(self) -> str:
        return f"{printable(self.first)} minus {printable(self.second)}\n{self.table()}"

    def _repr_html_(self) -> str:
        return self.table().to_html()


def _rows(comparison: Comparison) -> dict[str, list[str]]:
    """Return the unit, the difference and the test as text, for the measures "won" and "cards"."""
    low, high = comparison.win_interval
    wins = average(100 * comparison.win_difference, (100 * low, 100 * high))
    cards = average(comparison.cards_difference, comparison.cards_interval)
    return {
        "won": ["points of win rate", wins, _test(comparison.win_p_value)],
        "cards": ["cards", cards, _test(comparison.cards_p_value)],
    }


def _test(p_value: float) -> str:
    return f"p < {_MIN_P_SHOWN}" if p_value < _MIN_P_SHOWN else f"p = {p_value:.3f}"


@overload
def compare(first: Scores, second: Scores, *, names: tuple[str, str] | None = None) -> ScoreComparison: ...


@overload
def compare(
    first: Report | Sequence[Report], second: Report | Sequence[Report], *, names: tuple[str, str] | None = None
) -> Comparison: ...


def compare(
    first: Report | Sequence[Report] | Scores,
    second: Report | Sequence[Report] | Scores,
    *,
    names: tuple[str, str] | None = None,
) -> Comparison | ScoreComparison:
    """Find how far the first agent, or method, is ahead of the second on the same deals.

    Two reports answer "is this agent better than that one?". They are paired deal by deal, so the luck of the deals
    cancels. That says nothing of the methods that trained them, since two seeds of one method often differ.

    Two lists, with a report for each training seed, answer "is this method better than that one?". A list may also be
    set against the single report of a fixed agent, such as `greedy`. A run that is in a list twice counts once.

    Two `Scores` are compared in their score, and on each task that both played.

    Args:
        first: A report, a list of two or more, or the `Scores` of `benchmark`.
        second: The same, for what is subtracted.
        names: What to call the two sides. By default a list is named by what its agents' names share.

    Returns:
        A `Comparison` for two reports, a `ScoreComparison` for two `Scores`, and otherwise a `SeedComparison`.

    Raises:
        ValueError: If the reports differ in their rules or deals, or a list is not of two or more finished seeds of
            one method.
        TypeError: If just one side is a `Scores`.
    """
    if names is not None and (isinstance(names, str) or len(names) != 2):
        raise ValueError("names must be a pair, such as ('cards', 'mlp')")
    if isinstance(first, Scores) and isinstance(second, Scores):
        return _compare_scores(first, second, names or (first.name, second.name))
    if isinstance(first, Scores) or isinstance(second, Scores):
        raise TypeError("Scores are compared only with Scores. For one task, pass scores.reports[task].")
    return _compare_reports(_side(first), _side(second), names)


def _side(reports: Report | Sequence[Report]) -> list[Report]:
    if isinstance(reports, Report):
        return [reports]
    given = report_list(reports)
    seeds = seeds_of_one_method(given)
    if len(seeds) < 2:
        found = "1" if len(given) == 1 else f"{len(given)} of the same run"
        raise ValueError(
            f"compare() needs the reports of at least 2 seeds in a list, got {found}. "
            "Pass a single Report without the list."
        )
    return seeds


def _compare_scores(first: Scores, second: Scores, names: tuple[str, str]) -> ScoreComparison:
    task_ids = [task_id for task_id in first.reports if task_id in second.reports]
    if not task_ids:
        raise ValueError(f"{names[0]} and {names[1]} played no task in common")
    tasks = {task_id: _compare_reports(first.reports[task_id], second.reports[task_id], names) for task_id in task_ids}
    labels = _labels([*chain(*first.reports.values())], [*chain(*second.reports.values())], names)
    if len(tasks) < len(BENCHMARK_TASKS):
        return ScoreComparison(labels[0], labels[1], None, None, None, tasks)
    return ScoreComparison(labels[0], labels[1], *score_difference(first.reports, second.reports), tasks)


def _compare_reports(first: list[Report], second: list[Report], names: tuple[str, str] | None) -> Comparison:
    check_same(first + second, ("deals", *VARIANT_COLUMNS))
    if len({frozenset(game.deal for game in report.games) for report in first + second}) > 1:
        raise ValueError("a paired comparison needs reports on the same deals")
    first_name, second_name = _labels(first, second, names)
    first_wins, first_cards = _results(first)
    second_wins, second_cards = _results(second)

    fewest, most = first[0].cards_range
    span = most - fewest
    # A rare deal is one on which either agent does its worst or its best, and the other as usual.
    rare_low = min(fewest - second_cards.mean(), first_cards.mean() - most)
    rare_high = max(most - second_cards.mean(), first_cards.mean() - fewest)
    win_rate = max(first_wins.mean(), second_wins.mean())
    card_leads = first_cards.mean(0) - second_cards.mean(0)
    cards = bounded_mean(card_leads, (-span, span), win_rate, (rare_low, rare_high))

    win_leads = first_wins.mean(0) - second_wins.mean(0)
    if len(first) == len(second) == 1:
        wins = paired_shares(int((win_leads > 0).sum()), int((win_leads < 0).sum()), len(win_leads))
        return Comparison(first_name, second_name, *wins, *cards)
    wins = _over_seeds(first_wins, second_wins, bounded_mean(win_leads, (-1, 1), 1.0), 1)
    cards = _over_seeds(first_cards, second_cards, cards, span)
    return SeedComparison(first_name, second_name, *wins, *cards, len(first), len(second))


def _labels(first: list[Report], second: list[Report], names: tuple[str, str] | None) -> list[str]:
    """Return what the two sides are called, each with the conditions under which it played."""
    if names is None:
        if len(first) == len(second) == 1:
            return distinct_names(first + second)
        names = _shared_name(first) or "first", _shared_name(second) or "second"
        if names[0] == names[1]:
            names = "first", "second"
    return [with_notes(str(names[0]), conditions(*first)), with_notes(str(names[1]), conditions(*second))]


def _shared_name(reports: list[Report]) -> str:
    """Return `mlp` for `mlp-1` and `mlp-2`, or for `mlp/seed0` and `mlp/seed1`."""
    names = [report.agent for report in reports]
    if len(set(names)) == 1:
        return names[0]
    prefix = os.path.commonprefix(names)  # noqa: RUF071  (These are names, not paths.)
    return prefix.rstrip("0123456789-_ ").removesuffix("seed").rstrip("-_ ,/\\")


def _results(reports: list[Report]) -> tuple[Array, Array]:
    """Return the wins and the cards, with a row for each report and a column for each deal."""
    ordered = [sorted(report.games, key=lambda game: game.deal) for report in reports]
    wins = np.array([[game.won for game in games] for games in ordered], np.float64)
    cards = np.array([[game.cards for game in games] for games in ordered], np.float64)
    return wins, cards


def _over_seeds(first: Array, second: Array, over_deals: Estimate, span: float) -> Estimate:
    """Run Welch's test on the seeds' means. Its interval is widened to that over deals, and clipped to `span`."""
    over_seeds = difference_of_means(first.mean(1), second.mean(1))
    low = min(over_seeds.interval[0], over_deals.interval[0])
    high = max(over_seeds.interval[1], over_deals.interval[1])
    return Estimate(over_seeds.value, clipped((low, high), (-span, span)), max(over_seeds.p_value, over_deals.p_value))
