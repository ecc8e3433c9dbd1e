"""The benchmark's tasks and its score. Results are comparable only within one `VERSION`, so nothing here changes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from solitaire_agents.evaluation.intervals import (
    Estimate,
    Sample,
    StandardError,
    joint_estimate,
    joint_margin,
    standard_error,
)
from solitaire_agents.evaluation.report import Report
from solitaire_env import games
from solitaire_env.engine.variant import Variant
from solitaire_env.jit import Array

VERSION = 1
TRACKS = ("million", "open")
#: The moves of training that the million track allows for one task and seed.
MILLION = 1_000_000

#: For the id of each task, a report for each seed.
TaskReports: TypeAlias = Mapping[str, Sequence[Report]]


class BenchmarkTask(NamedTuple):
    """How the benchmark scores a task."""

    title: str
    #: The title in a table that has little room.
    short_title: str
    #: The field of `Played` whose mean is the task's result.
    measure: Literal["won", "cards"]
    #: The results that score 0 and 1: those of `random` and of `search` on deals 1 to 1,000, with seed 0.
    random: float
    search: float

    def results(self, reports: Sequence[Report]) -> Array:
        """Return the result of each game, with a row for each report."""
        if self.measure == "won":
            return np.array([[game.won for game in report.games] for report in reports], np.float64)
        return np.array([[game.cards for game in report.games] for report in reports], np.float64)

    def score(self, results: Sample) -> Array:
        """Scale results so that `random` has 0 and `search` has 1."""
        scores: Array = (np.asarray(results) - self.random) / (self.search - self.random)
        return scores


BENCHMARK_TASKS = {
    "ShadyLanesEasy-v0": BenchmarkTask("Easy", "Easy", "won", 0.191, 0.998),
    "ShadyLanesMedium-v0": BenchmarkTask("Medium", "Medium", "won", 0.021, 0.961),
    "ShadyLanesHard-v0": BenchmarkTask("Hard", "Hard", "won", 0.002, 0.706),
    "ShadyLanesPySol-v0": BenchmarkTask("PySol", "PySol", "won", 0.0, 0.526),
    "ShadyLanes-v0": BenchmarkTask("Shady Lanes", "Lanes", "cards", 8.624, 23.7),
    "Indefatigable-v0": BenchmarkTask("Indefatigable", "Indef.", "won", 0.041, 0.992),
}


def task_named(name: str) -> str:
    """Return the id of the benchmark's task with this id or plain name."""
    task_id = games.registered_id(name)
    if task_id not in BENCHMARK_TASKS:
        raise ValueError(f"{task_id} is not in the benchmark, whose tasks are {', '.join(BENCHMARK_TASKS)}")
    return task_id


def task_with(variant: Variant) -> str | None:
    """Return the id of the benchmark's task that has these rules, if there is one."""
    return next((task_id for task_id in BENCHMARK_TASKS if Variant.of(task_id, {}) == variant), None)


def game_scores(reports: TaskReports) -> dict[str, Array]:
    """Return the score of every game: for each task, a row for each seed and a column for each deal."""
    scores = {}
    for task_id, seeds in reports.items():
        task = BENCHMARK_TASKS[task_id]
        scores[task_id] = task.score(task.results(seeds))
    return scores


def score_margin(scores: Mapping[str, Array]) -> float:
    """Return half the 95% interval of the mean over tasks of `game_scores`.

    The deals and the seeds each give a t interval, and the half-widths are added in quadrature.
    """
    return joint_margin([standard_error(_by_deal(scores)), *_seed_errors(scores)])


def score_difference(first: TaskReports, second: TaskReports) -> Estimate:
    """Estimate the first method's score minus the second's. The deals are paired, and the seeds are independent."""
    first_scores = game_scores(first)
    second_scores = game_scores(second)
    leads = _by_deal(first_scores) - _by_deal(second_scores)
    errors = [standard_error(leads), *_seed_errors(first_scores), *_seed_errors(second_scores)]
    return joint_estimate(float(leads.mean()), errors)


def _by_deal(scores: Mapping[str, Array]) -> Array:
    """Return each deal's score. Tasks share their deal numbers, so they are averaged before a spread is taken."""
    by_deal: Array = np.mean([task_scores.mean(0) for task_scores in scores.values()], axis=0)
    return by_deal


def _seed_errors(scores: Mapping[str, Array]) -> list[StandardError]:
    """Return the errors that the seeds cause.

    Tasks with equally many seeds may share them, so their parts of the score are summed before a spread is taken. A
    task with one seed adds nothing.
    """
    parts: dict[int, list[Array]] = defaultdict(list)
    for task_scores in scores.values():
        if len(task_scores) > 1:
            parts[len(task_scores)].append(task_scores.mean(1) / len(scores))
    return [standard_error(np.sum(by_seed, axis=0)) for by_seed in parts.values()]
