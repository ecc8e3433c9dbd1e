"""The benchmark's tasks and its score. Results are comparable only within one `VERSION`, so nothing here changes."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from solitaire_agents.evaluation.intervals import mean_interval
from solitaire_agents.evaluation.report import Report
from solitaire_env import games
from solitaire_env.engine.variant import Variant
from solitaire_env.jit import Array

VERSION = 1
TRACKS = ("million", "open")
#: The moves of training that the million track allows for one task and seed.
MILLION = 1_000_000


class Task(NamedTuple):
    """How a task is scored."""

    title: str
    #: The field of `Played` whose mean is the task's result: "won" or "cards".
    measure: str
    #: The results that score 0 and 1: those of `random` and of `search` on deals 1 to 1,000, with seed 0.
    random: float
    search: float

    def results(self, reports: Sequence[Report]) -> Array:
        """The result of each game, with a row for each report."""
        return np.array([[getattr(game, self.measure) for game in report.games] for report in reports], np.float64)

    def score(self, results: Array) -> Array:
        """Scale results so that `random` has 0 and `search` has 1."""
        return (results - self.random) / (self.search - self.random)

    def shown(self, result: float) -> str:
        """A result as a table shows it."""
        return f"{result:.1%}" if self.measure == "won" else f"{result:.1f}"


TASKS = {
    "ShadyLanesEasy-v0": Task("Easy", "won", 0.191, 0.998),
    "ShadyLanesMedium-v0": Task("Medium", "won", 0.021, 0.961),
    "ShadyLanesHard-v0": Task("Hard", "won", 0.002, 0.706),
    "ShadyLanesPySol-v0": Task("PySol", "won", 0.0, 0.526),
    "ShadyLanes-v0": Task("Shady Lanes", "cards", 8.624, 23.7),
    "Indefatigable-v0": Task("Indefatigable", "won", 0.041, 0.992),
}


def task_named(name: str) -> str:
    """The id of the benchmark's task with this id or plain name."""
    task = games.registered_id(name)
    if task not in TASKS:
        raise ValueError(f"{task} is not in the benchmark, whose tasks are {', '.join(TASKS)}")
    return task


def task_with(variant: Variant) -> str | None:
    """The id of the benchmark's task that has these rules, if there is one."""
    return next((task for task in TASKS if Variant.of(task, {}) == variant), None)


def mean_score(results: Mapping[str, Sequence[float]]) -> float | None:
    """The benchmark's score, from each task's result for each seed. None if a task is missing."""
    if results.keys() != TASKS.keys():
        return None
    return fmean(float(TASKS[task].score(np.array(each)).mean()) for task, each in results.items())


def score_margin(scores: Mapping[str, Array]) -> float:
    """Half the 95% interval of the mean over tasks, from each task's scores with a row a seed and a column a deal.

    The deals and the seeds each give a t interval, and the half-widths are added in quadrature. Tasks share their
    deal numbers and may share their seeds, so the scores are summed over tasks before their spread is taken. A task
    with one seed adds nothing to the spread over seeds.
    """
    by_deal = np.mean([each.mean(0) for each in scores.values()], 0)
    by_seed: dict[int, Array] = defaultdict(lambda: np.zeros(1))
    for each in scores.values():
        if len(each) > 1:
            by_seed[len(each)] = by_seed[len(each)] + each.mean(1) / len(scores)
    intervals = [mean_interval(sample.tolist()) for sample in (by_deal, *by_seed.values())]
    return math.hypot(*((high - low) / 2 for low, high in intervals))
