"""A method's games on the benchmark, with their score and tables."""

from dataclasses import dataclass

from solitaire_agents.evaluation.benchmark_tasks import TASKS, TRACKS, score_margin, task_named
from solitaire_agents.evaluation.records import variant_of
from solitaire_agents.evaluation.reference import Result, reference_results, results_table
from solitaire_agents.evaluation.report import Report, report_list
from solitaire_agents.evaluation.score_files import check_figures, read_scores, write_scores
from solitaire_agents.evaluation.tables import Table
from solitaire_agents.evaluation.verdicts import BENCHMARK_DEALS
from solitaire_env.engine.variant import Variant
from solitaire_env.games import STEP_LIMIT
from solitaire_env.jit import Array
from solitaire_env.utils.checks import choice, flag
from solitaire_env.utils.files import PathLike


@dataclass(frozen=True, repr=False)
class Scores:
    """One method's games on the benchmark, as `benchmark` returns them. It prints as a table, in a notebook too.

    Attributes:
        name: What tables call the method.
        track: "million" or "open".
        reports: For the id of each task that was played, a `Report` for each training seed.
    """

    name: str
    track: str
    reports: dict[str, list[Report]]

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise TypeError(f"name must be a string, not {type(self.name).__name__}")
        choice("track", self.track, TRACKS)
        if not self.reports:
            raise ValueError("scores need the reports of at least one task")
        reports = {task_named(task): report_list(seeds) for task, seeds in self.reports.items()}
        object.__setattr__(self, "reports", {task: reports[task] for task in TASKS if task in reports})
        for task, seeds in reports.items():
            for report in seeds:
                _check_protocol(report, task, self.games)

    @property
    def games(self) -> int:
        """How many deals each agent played. A result to report has 1,000."""
        return len(next(iter(self.reports.values()))[0].games)

    @property
    def task_scores(self) -> dict[str, float]:
        """Each task's score, as a mean over the seeds. It is 0 at the result of `random`, and 1 at that of `search`."""
        return {task: float(scores.mean()) for task, scores in _by_game(self).items()}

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
            A string with a line for each method, which a notebook shows as an HTML table. It has `to_markdown()`,
            `to_latex()` and `to_html()`.
        """
        for other in others:
            if not isinstance(other, Scores):
                raise TypeError(f"Scores are needed, as from benchmark or Scores.load, not {type(other).__name__}")
        ours = [result_of(scores) for scores in (self, *others)]
        return results_table(ours + reference_results() if flag("reference", reference) else ours)

    def to_markdown(self, *others: "Scores", reference: bool = True) -> str:
        """Return `table` in Markdown.

        Args:
            *others: The scores of more methods.
            reference: False leaves out the reference methods.
        """
        return self.table(*others, reference=reference).to_markdown()

    def to_latex(self, *others: "Scores", reference: bool = True) -> str:
        """Return `table` as a LaTeX `tabular`, which needs no package.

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
        write_scores(path, {"name": self.name, "track": self.track, **_figures(self)}, self.reports)

    @classmethod
    def load(cls, path: PathLike) -> "Scores":
        """Read a file from `save`, and replay every game in it.

        Args:
            path: The file, of at most 1 GB.

        Raises:
            ValueError: If the file is damaged, is of another version of the benchmark, or states a figure that its
                moves do not give. The message names the game.
        """
        stated, reports = read_scores(path)
        try:
            scores = cls(stated.get("name"), stated.get("track"), reports)
            check_figures(stated, _figures(scores))
        except (TypeError, ValueError) as error:
            raise ValueError(f"{path}: {error}") from None
        return scores

    def __repr__(self) -> str:
        return str(self.table())

    def _repr_html_(self) -> str:
        return self.table().to_html()


def result_of(scores: Scores) -> Result:
    """The row that a table shows of these scores."""
    results = {task: TASKS[task].results(seeds).mean(1).tolist() for task, seeds in scores.reports.items()}
    return Result(scores.name, scores.track, results, score_margin(_by_game(scores)), scores.games)


def _by_game(scores: Scores) -> dict[str, Array]:
    return {task: TASKS[task].score(TASKS[task].results(seeds)) for task, seeds in scores.reports.items()}


def _figures(scores: Scores) -> dict[str, object]:
    return {"score": scores.score, "interval": scores.interval, "task_scores": scores.task_scores}


def _check_protocol(report: Report, task: str, games: int) -> None:
    """Raise a ValueError unless the report is of the task's rules, its first `games` deals and its step limit."""
    settings, where = report.settings, f"{report.agent}'s report for {task}"
    if variant_of(settings) != Variant.of(task, {}):
        raise ValueError(f"{where} is of other rules: {variant_of(settings)}")
    if settings["max_steps"] != STEP_LIMIT:
        raise ValueError(f"{where} has a step limit of {settings['max_steps']:,}, not {STEP_LIMIT:,}")
    wanted = BENCHMARK_DEALS[: max(games, 2)]
    if settings["deals"] != "numbered" or [game.deal for game in report.games] != list(wanted):
        raise ValueError(f"{where} must hold deals 1 to {len(wanted):,}, once each and in order")
