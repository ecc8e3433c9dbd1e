"""A method's games on the benchmark, with their score and tables."""

import json
import lzma
import os
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from solitaire_agents.evaluation import score_files
from solitaire_agents.evaluation.benchmark_tasks import (
    BENCHMARK_TASKS,
    TRACKS,
    game_scores,
    score_margin,
    task_named,
)
from solitaire_agents.evaluation.intervals import bounded_mean, clipped, widened_for_seeds
from solitaire_agents.evaluation.records import variant_of
from solitaire_agents.evaluation.reference import Result, reference_results, results_table
from solitaire_agents.evaluation.report import Report, conditions, report_list
from solitaire_agents.evaluation.seeds import without_copies
from solitaire_agents.evaluation.tables import Table
from solitaire_agents.evaluation.verdicts import BENCHMARK_DEALS
from solitaire_agents.legacy import upgrade_benchmark_settings
from solitaire_agents.shipped import REFERENCE
from solitaire_env.engine.variant import Variant
from solitaire_env.games import STEP_LIMIT
from solitaire_env.utils.checks import choice, flag
from solitaire_env.utils.files import PathLike, read_json

#: What `Scores.save` wrote of `benchmark("search")`, compressed by xz.
SEARCH_FILE = REFERENCE / "search.json.xz"
#: An interval over deals needs so many.
MIN_GAMES = 2


@dataclass(frozen=True, repr=False)
class Scores:
    """One method's games on the benchmark, as `benchmark` returns them. It prints as a table, in a notebook too.

    Attributes:
        name: What tables call the method.
        track: "million" or "open".
        reports: For the id of each task that was played, a `Report` for each training seed. Copies count once.
        claimed: Whether the track is "million" by the author's word, and not by the records of the runs.
    """

    name: str
    track: str
    reports: dict[str, list[Report]]
    claimed: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise TypeError(f"name must be a string, not {type(self.name).__name__}")
        choice("track", self.track, TRACKS)
        if not self.reports:
            raise ValueError("scores need the reports of at least one task")
        given = {task_named(task): report_list(seeds) for task, seeds in self.reports.items()}
        reports = {task_id: without_copies(given[task_id]) for task_id in BENCHMARK_TASKS if task_id in given}
        object.__setattr__(self, "reports", reports)
        object.__setattr__(self, "claimed", flag("claimed", self.claimed) and self.track == "million")
        for task_id, seeds in given.items():
            for report in seeds:
                _check_protocol(report, task_id, self.games)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for report in chain.from_iterable(self.reports.values()):
            report.settings.update(upgrade_benchmark_settings(report.settings))
        self.__post_init__()

    @property
    def games(self) -> int:
        """How many deals each agent played. A result to report has 1,000."""
        return len(next(iter(self.reports.values()))[0].games)

    @property
    def task_scores(self) -> dict[str, float]:
        """Each task's score, as a mean over the seeds. It is 0 at the result of `random`, and 1 at that of `search`."""
        return {task_id: float(scores.mean()) for task_id, scores in game_scores(self.reports).items()}

    @property
    def task_intervals(self) -> dict[str, tuple[float, float]]:
        """The 95% interval of each of `task_scores`. Tables show the same intervals in games won, or in cards."""
        result = result_of(self)
        intervals = {}
        for task_id in self.reports:
            low, high = BENCHMARK_TASKS[task_id].score(result.task_interval(task_id) or ()).tolist()
            intervals[task_id] = low, high
        return intervals

    @property
    def score(self) -> float | None:
        """The mean of the six tasks' scores, or None if a task is missing."""
        return result_of(self).score

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% interval of `score`, over the deals and, where a task has several, over the seeds."""
        return result_of(self).interval

    def table(self, *others: "Scores", reference: bool = True) -> Table:
        """Set this method beside others.

        Args:
            *others: The scores of more methods.
            reference: False leaves out the reference methods.

        Returns:
            A string with each method's figures and their intervals, which a notebook shows as an HTML table. It has
            `to_markdown()`, `to_latex()` and `to_html()`.
        """
        for other in others:
            if not isinstance(other, Scores):
                raise TypeError(f"Scores are needed, as from benchmark or Scores.load, not {type(other).__name__}")
        results = [result_of(scores) for scores in (self, *others)]
        if flag("reference", reference):
            results += reference_results()
        return results_table(results)

    def to_markdown(self, *others: "Scores", reference: bool = True) -> str:
        """Return `table` in Markdown.

        Args:
            *others: The scores of more methods.
            reference: False leaves out the reference methods.
        """
        return self.table(*others, reference=reference).to_markdown()

    def to_latex(self, *others: "Scores", reference: bool = True) -> str:
        """Return `table` as a LaTeX `tabular`, which needs no package and fits an article's 345 pt.

        Args:
            *others: The scores of more methods.
            reference: False leaves out the reference methods.
        """
        return self.table(*others, reference=reference).to_latex()

    def save(self, path: PathLike) -> None:
        """Write the figures and the moves of every game, as JSON.

        Args:
            path: A file that ends in `.json`. It is replaced whole, or not at all.

        Raises:
            ValueError: If the file cannot be written.
        """
        summary = {"name": self.name, "track": self.track, "claimed": self.claimed}
        score_files.write_scores(path, summary | _figures(self), self.reports)

    @classmethod
    def load(cls, path: PathLike) -> "Scores":
        """Read a file from `save`, and replay every game in it.

        Args:
            path: The file, of at most 1 GB.

        Raises:
            ValueError: If the file is damaged, is of another version of the benchmark, or states a figure that its
                moves do not give. The message names the game.
        """
        return _checked_scores(read_json(path, score_files.MAX_BYTES), os.fspath(path))

    def __repr__(self) -> str:
        return str(self.table())

    def _repr_html_(self) -> str:
        return self.table().to_html()


def search_scores() -> Scores:
    """Get the 6,000 games of `search` that define a score of 1. They come with the package.

    Every game is replayed and checked, as by `Scores.load`, which takes some seconds.

    Returns:
        What `benchmark("search")` gives, after more than an hour of play.

    Example:
        >>> search = search_scores()
        >>> game = search.reports["ShadyLanesHard-v0"][0].replay(23)
        >>> compare(benchmark("distilled"), search)
    """
    return _checked_scores(json.loads(lzma.decompress(SEARCH_FILE.read_bytes())), SEARCH_FILE.name)


def result_of(scores: Scores) -> Result:
    """Return the row that a table shows of these scores."""
    results = {}
    cards_interval = None
    for task_id, seeds in scores.reports.items():
        task = BENCHMARK_TASKS[task_id]
        by_game = task.results(seeds)
        results[task_id] = by_game.mean(1).tolist()
        if task.measure == "cards":
            bounds = seeds[0].cards_range
            over_deals = bounded_mean(by_game.mean(0), bounds, max(seed.win_rate for seed in seeds)).interval
            cards_interval = clipped(widened_for_seeds(over_deals, results[task_id]), bounds)
    margin = score_margin(game_scores(scores.reports))
    notes = conditions(*chain.from_iterable(scores.reports.values()))
    return Result(scores.name, scores.track, results, margin, cards_interval, scores.games, scores.claimed, notes)


def _figures(scores: Scores) -> dict[str, object]:
    """Return the figures that a file states."""
    return {"score": scores.score, "interval": scores.interval, "task_scores": scores.task_scores}


def _checked_scores(stored: Any, file_name: str) -> Scores:
    reports = score_files.replayed_reports(stored, file_name)
    with score_files.errors_in(file_name):
        scores = Scores(stored.get("name"), stored.get("track"), reports, claimed=stored.get("claimed", True))
        # A file that holds a copy of a seed states figures that count it, and the scores do not.
        if scores.reports == reports:
            score_files.check_figures(stored, _figures(scores))
    return scores


def _check_protocol(report: Report, task_id: str, games: int) -> None:
    """Raise a ValueError unless the report is of fair play on the task's first `games` deals, within the step limit."""
    settings = report.settings
    where = f"{report.agent}'s report for {task_id}"
    if variant_of(settings) != Variant.of(task_id, {}):
        raise ValueError(f"{where} is of other rules: {variant_of(settings)}")
    if settings["max_steps"] != STEP_LIMIT:
        raise ValueError(f"{where} has a step limit of {settings['max_steps']:,}, not {STEP_LIMIT:,}")
    if not report.fair:
        raise ValueError(f"{where} is not of fair play, which the benchmark needs. Evaluate it with fair=True.")
    wanted = BENCHMARK_DEALS[: max(games, MIN_GAMES)]
    if settings["deals"] != "numbered" or [game.deal for game in report.games] != list(wanted):
        raise ValueError(f"{where} must hold deals 1 to {len(wanted):,}, once each and in order")
