"""The results of the benchmark's reference methods, which `training/reference_runs.py` writes."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from solitaire_agents.evaluation.benchmark_tasks import TASKS, mean_score, task_named
from solitaire_agents.evaluation.intervals import Interval
from solitaire_agents.evaluation.tables import Table
from solitaire_agents.evaluation.verdicts import BENCHMARK_DEALS
from solitaire_agents.shipped import REFERENCE
from solitaire_env.utils.files import check_format, read_json

FILE = REFERENCE / "benchmark.json"
FORMAT = 1
#: A point of a stored curve.
POINT = ("steps", "win_rate", "mean_cards")


class Result(NamedTuple):
    """A method's row in the benchmark's table."""

    name: str
    track: str
    #: For each task that was played, the result of each seed.
    results: dict[str, list[float]]
    #: Half the width of the score's interval, or None if that is not known.
    margin: float | None
    deals: int = len(BENCHMARK_DEALS)

    @property
    def score(self) -> float | None:
        """The mean of the tasks' scores, or None if a task is missing."""
        return mean_score(self.results)

    @property
    def interval(self) -> Interval | None:
        """The 95% interval of `score`."""
        score = self.score
        return None if score is None or self.margin is None else (score - self.margin, score + self.margin)

    def cells(self) -> list[str]:
        """The row as text."""
        seeds = sorted({len(each) for each in self.results.values()})
        score = "-" if self.score is None else f"{self.score:z.3f}"
        if self.interval:
            score += f" ({self.interval[0]:z.3f} to {self.interval[1]:z.3f})"
        means = {task: TASKS[task].shown(sum(each) / len(each)) for task, each in self.results.items()}
        return [
            self.name + f" (deals 1 to {self.deals:,})" * (self.deals < len(BENCHMARK_DEALS)),
            self.track,
            str(seeds[0]) if len(seeds) == 1 else f"{seeds[0]} to {seeds[-1]}",
            score,
            *(means.get(task, "-") for task in TASKS),
        ]


def results_table(results: Sequence[Result]) -> Table:
    """A table with a row for each result."""
    tasks = [task.title + " (cards)" * (task.measure == "cards") for task in TASKS.values()]
    caption = "The score with its 95% interval, and the games won on each task"
    return Table(["Method", "Track", "Seeds", "Score", *tasks], [result.cells() for result in results], caption)


@cache
def reference_methods() -> dict[str, dict[str, Any]]:
    """What is stored of each reference method, by its name. It is shared: don't write to it."""
    stored = read_json(FILE)
    check_format(FILE.name, stored["format"], FORMAT)
    methods: dict[str, dict[str, Any]] = stored["methods"]
    return methods


def reference_results() -> list[Result]:
    """The reference methods' rows."""
    return [
        Result(name, method["track"], method["results"], method["margin"])
        for name, method in reference_methods().items()
    ]


def reference_curves(task: str) -> list[dict[str, Any]]:
    """Get the learning curves of the million track's reference methods, which come with the package.

    Each point is an evaluation during training, on random deals that are neither trained on nor the benchmark's.

    Args:
        task: One of the benchmark's six tasks, such as `"ShadyLanesHard-v0"` or `"shady-lanes-hard"`.

    Returns:
        A dict for each point, with its `method`, `seed`, `steps`, `win_rate` and `mean_cards`. `pandas.DataFrame`
        takes the list as it is.

    Raises:
        ValueError: If the benchmark has no such task.
    """
    task = task_named(task)
    return [
        {"method": name, "seed": seed, **dict(zip(POINT, point, strict=True))}
        for name, method in reference_methods().items()
        for seed, curve in enumerate(method.get("curves", {}).get(task, []))
        for point in curve
    ]
