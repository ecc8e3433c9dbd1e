"""The benchmark's table, and its reference methods' results, which `benchmarks/reference_runs.py` writes."""

from collections.abc import Sequence
from functools import cache
from statistics import fmean
from typing import Any, NamedTuple

from solitaire_agents.evaluation.benchmark_tasks import BENCHMARK_TASKS, task_named
from solitaire_agents.evaluation.intervals import Interval, average, clipped, percent, share_interval, widened_for_seeds
from solitaire_agents.evaluation.report import with_notes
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
    #: Half the width of the score's interval, if it is known.
    margin: float | None
    #: The interval of the task that is scored in cards, if it is known. Those of wins follow from `results`.
    cards_interval: Interval | None
    deals: int = len(BENCHMARK_DEALS)
    #: Whether the track is only the author's claim.
    claimed: bool = False
    #: How the games were played, as far as that is not the default.
    conditions: Sequence[str] = ()

    @property
    def score(self) -> float | None:
        """The mean of the tasks' scores, or None if a task is missing."""
        if self.results.keys() != BENCHMARK_TASKS.keys():
            return None
        return fmean(BENCHMARK_TASKS[task_id].score(seeds).mean() for task_id, seeds in self.results.items())

    @property
    def interval(self) -> Interval | None:
        """The 95% interval of `score`."""
        score = self.score
        if score is None or self.margin is None:
            return None
        return score - self.margin, score + self.margin

    def task_interval(self, task_id: str) -> Interval | None:
        """Return the 95% interval of a task's result, over the deals and any seeds."""
        if BENCHMARK_TASKS[task_id].measure == "cards":
            return self.cards_interval
        seeds = self.results[task_id]
        # The mean of several seeds varies no more from deal to deal than one agent with the same win rate would.
        over_deals = share_interval(fmean(seeds) * self.deals, self.deals)
        return clipped(widened_for_seeds(over_deals, seeds), (0, 1))

    def stored(self) -> dict[str, Any]:
        """Return the figures as the file of reference results holds them."""
        return {key: self._asdict()[key] for key in ("track", "margin", "cards_interval", "results")}

    def cells(self) -> list[str]:
        """Return the row as text."""
        return [with_notes(self.name, self._notes()), self._score_cell(), *map(self._task_cell, BENCHMARK_TASKS)]

    def _notes(self) -> list[str]:
        notes = [f"{self.track} as claimed" if self.claimed else self.track]
        counts = sorted({len(seeds) for seeds in self.results.values()})
        if len(counts) > 1:
            notes.append(f"{counts[0]} to {counts[-1]} seeds")
        else:
            notes.append("1 seed" if counts == [1] else f"{counts[0]} seeds")
        if self.deals < len(BENCHMARK_DEALS):
            notes.append(f"deals 1 to {self.deals:,}")
        return [*notes, *self.conditions]

    def _score_cell(self) -> str:
        if self.score is None:
            return "-"
        if self.interval is None:
            return f"{self.score:.3f}"
        return average(self.score, self.interval, 3)

    def _task_cell(self, task_id: str) -> str:
        if task_id not in self.results:
            return "-"
        mean = fmean(self.results[task_id])
        interval = self.task_interval(task_id)
        if interval is None:
            return f"{mean:.1f}"
        return percent(mean, interval) if BENCHMARK_TASKS[task_id].measure == "won" else average(mean, interval)


def results_table(results: Sequence[Result]) -> Table:
    """Return a table with a row for each result."""
    header = ["Method (track, seeds)", "Score"]
    short_header = header.copy()
    for task in BENCHMARK_TASKS.values():
        header.append(f"{task.title} ({task.measure})")
        short_header.append(f"{task.short_title} ({task.measure})")
    caption = "The score, and the result of each task, with 95% intervals"
    return Table(header, [result.cells() for result in results], caption, short_header)


@cache
def reference_methods() -> dict[str, dict[str, Any]]:
    """Return what is stored of each reference method, by its name. It is shared: don't write to it."""
    stored = read_json(FILE)
    check_format(FILE.name, stored["format"], FORMAT)
    methods: dict[str, dict[str, Any]] = stored["methods"]
    return methods


def reference_results() -> list[Result]:
    """Return the reference methods' rows."""
    return [
        Result(name, method["track"], method["results"], method["margin"], method.get("cards_interval"))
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
    task_id = task_named(task)
    return [
        {"method": name, "seed": seed, **dict(zip(POINT, point, strict=True))}
        for name, method in reference_methods().items()
        for seed, curve in enumerate(method.get("curves", {}).get(task_id, []))
        for point in curve
    ]
