"""Learning curves: of one run, of several seeds, and of several methods."""

import math
import os
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from solitaire_agents.common.run_info import read_method, warn_if_mixed
from solitaire_agents.evaluation.benchmark_tasks import TASKS, task_named, task_with
from solitaire_agents.evaluation.plots import NotebookFigure
from solitaire_agents.evaluation.reference import reference_curves
from solitaire_agents.evaluation.verdicts import shipped_verdicts
from solitaire_agents.players.baselines import GreedyAgent, RandomAgent
from solitaire_agents.training.held_out import held_out_games, play_out
from solitaire_agents.training.log_files import read_log
from solitaire_agents.training.plans import Plan
from solitaire_agents.training.runs import read_history, read_plan, seed_folders
from solitaire_env import solve
from solitaire_env.env.options import EnvOptions
from solitaire_env.utils.checks import flag
from solitaire_env.utils.files import PathLike

_PANELS = {"win_rate": "Games won", "mean_cards": "Cards home"}
_BASELINE_STYLES = {"random": ":", "greedy": "--", "solver, at least": "-."}
#: The baselines play the run's own evaluation games, up to this many.
_MOST_BASELINE_GAMES = 200
#: Where no verdicts are shipped the solver gets this much, which takes a second or two.
_SOLVER_GAMES, _SOLVER_NODES = 50, 20_000
_TASKS_ACROSS = 3


class Run(NamedTuple):
    """A run's plan, and the rows of its log. A log that is read without its run has no plan."""

    plan: Plan | None
    rows: list[dict[str, float]]


#: The seeds of each method, by its name. A lone method's name may be empty.
Methods: TypeAlias = dict[str, list[Run]]


def learning_curve(
    folder: PathLike | Iterable[PathLike] | Mapping[str, PathLike | Iterable[PathLike]],
    figure: Figure | None = None,
    *,
    baselines: bool = True,
    reference: bool = False,
) -> Figure:
    """Plot the games won and the cards home against the steps of training, for runs that are finished or not.

    A line shows the training games, in which moves are drawn at random. Dots show the evaluations, which play the
    likeliest move. With several seeds both are means, and a band runs from the worst seed to the best. Runs that
    differ in more than their seeds get a warning, and a line each. The panel of wins is left out if no run won a game.

    Example:
        `learning_curve({"cards": "runs/cards", "mlp": ["runs/a", "runs/b"]}).savefig("curves.png")`

    Args:
        folder: A run's folder, or a CSV file like its `progress.csv`; or the seeds of one method, as a list of those
            or as the folder that `train_seeds` filled; or a dict from the names of methods to any of these.
        figure: The Matplotlib figure to draw on. By default a new one, which is not known to pyplot.
        baselines: Draw level lines for `random` and `greedy`, on the evaluations' deals, and for the solver, which
            sees every card. Default True. They are left out if the runs differ in their rules or deals.
        reference: Also draw the evaluations of the benchmark's reference methods, as dashed lines. Runs of several
            tasks then get a panel for each task, and a dict may have the tasks as its keys, as for `benchmark`. That
            also tells the task of a CSV file. Default False.

    Returns:
        The figure.

    Raises:
        ValueError: If a folder holds no run, or `reference` is true and a run is not of one of the benchmark's tasks.
    """
    flag("baselines", baselines)
    flag("reference", reference)
    by_task: dict[str, Methods] = defaultdict(dict)
    for key, given in (folder if isinstance(folder, Mapping) else {"": folder}).items():
        listed = [given] if isinstance(given, str | os.PathLike) else given
        paths = [path for each in listed for path in seed_folders(Path(each)) or [Path(each)]]
        if not paths:
            raise ValueError("a learning curve needs at least one run's folder for each method")
        keyed_task = _task_or_none(str(key)) if reference else None
        name = "" if keyed_task else str(key)
        seeds: dict[str, dict[Path, Run]] = defaultdict(dict)
        for path in paths:
            run = _read_run(path)
            seeds[_task_of(run, path, keyed_task) if reference else ""][path] = run
        for task, runs in seeds.items():
            if warn_if_mixed(runs):
                by_task[task] |= {f"{name} {path}".strip(): [run] for path, run in runs.items()}
            else:
                by_task[task].setdefault(name, []).extend(runs.values())
    if not by_task:
        raise ValueError("a learning curve needs at least one run's folder")
    if len(by_task) > 1:
        return draw_tasks(by_task, figure, baselines)
    task, methods = by_task.popitem()
    return draw_curves(methods, figure, baselines, task or None)


def draw_curves(
    methods: Methods, figure: Figure | None = None, baselines: bool = True, task: str | None = None
) -> Figure:
    """Draw a panel of wins and one of cards, with the reference curves of `task` if it is given."""
    rows = [row for seeds in [*methods.values(), *_reference_runs(task).values()] for run in seeds for row in run.rows]
    any_won = any(row.get("win_rate") or row.get("eval_win_rate") for row in rows)
    columns = [column for column in _PANELS if any_won or column != "win_rate"]
    figure = figure or NotebookFigure(figsize=(4.2 * len(columns) + 1.6, 3.2), layout="constrained")
    panels = figure.subplots(1, len(columns), squeeze=False)[0]
    for axes, column in zip(panels, columns, strict=True):
        _draw_panel(axes, column, methods, list(methods), baselines, task)
        axes.set(title=_PANELS[column], xlabel="steps")
    _add_legend(panels[-1], panels[-1:])
    return figure


def draw_tasks(by_task: Mapping[str, Methods], figure: Figure | None = None, baselines: bool = True) -> Figure:
    """Draw a panel for each of these tasks of the benchmark: what it is scored by, with its reference curves."""
    tasks = [task for task in TASKS if task in by_task]
    names = list(dict.fromkeys(name for methods in by_task.values() for name in methods))
    across = min(len(tasks), _TASKS_ACROSS)
    down = math.ceil(len(tasks) / across)
    figure = figure or NotebookFigure(figsize=(3.2 * across + 1.8, 2.6 * down), layout="constrained")
    panels = [figure.add_subplot(down, across, index + 1) for index in range(len(tasks))]
    for axes, task in zip(panels, tasks, strict=True):
        column = "win_rate" if TASKS[task].measure == "won" else "mean_cards"
        _draw_panel(axes, column, by_task[task], names, baselines, task)
        axes.set(title=task, xlabel="steps", ylabel=_PANELS[column])
    _add_legend(panels[across - 1], panels)
    return figure


def _draw_panel(axes: Axes, column: str, methods: Methods, names: list[str], baselines: bool, task: str | None) -> None:
    """Draw one column of the logs. A method's place in `names` chooses its colour."""
    for name, seeds in methods.items():
        colour = f"C{names.index(name)}"
        # Matplotlib would read text between dollar signs as mathematics.
        label = (name.replace("$", r"\$") or "training") + _seed_count(seeds)
        _plot(axes, seeds, column, band=True, color=colour, label=label, lw=1.2)
        dots = {"color": colour, "label": None} if name else {"color": "C1", "label": "evaluation"}
        _plot(axes, seeds, f"eval_{column}", band=False, marker="o", ms=4, ls="", **dots)
    for index, (name, seeds) in enumerate(_reference_runs(task).items(), max(len(names), 2) if names else 0):
        _plot(axes, seeds, column, band=True, color=f"C{index}", label=name + _seed_count(seeds), lw=1.2, ls="--")
    plans = [run.plan for seeds in methods.values() for run in seeds]
    for name, level in (_baselines(plans) if baselines else {}).items():
        axes.axhline(level[column], color="0.4", ls=_BASELINE_STYLES[name], lw=1, label=name)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if column == "win_rate":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)


def _seed_count(seeds: list[Run]) -> str:
    return f" ({len(seeds)} seeds)" if len(seeds) > 1 else ""


def _add_legend(beside: Axes, panels: Iterable[Axes]) -> None:
    lines = {str(line.get_label()): line for axes in panels for line in axes.lines}
    # Matplotlib gives a line with no label one that starts so.
    named = {label: line for label, line in lines.items() if not label.startswith("_child")}
    beside.legend(named.values(), named, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize="small")


def _read_run(path: Path) -> Run:
    if path.suffix.lower() != ".csv" or path.is_dir():
        return Run(read_plan(path), read_history(path))
    return Run(read_plan(path.parent) if read_method(path) else None, read_log(path))


def _task_or_none(name: str) -> str | None:
    with suppress(ValueError):
        return task_named(name)
    return None


def _task_of(run: Run, path: Path, keyed: str | None) -> str:
    """The benchmark's task that a run trained on. `keyed` is the task that the caller has filed it under, if any."""
    if run.plan is None:
        if keyed is None:
            raise ValueError(f"{path} does not say its task, so pass a dict such as {{'ShadyLanesHard-v0': file}}")
        return keyed
    env = run.plan.env
    task = task_with(env.variant) if len(set(env.head_starts)) == 1 and env.deals != "winnable" else None
    if task is None:
        raise ValueError(f"{path} did not train on a task that has reference curves. Those are {', '.join(TASKS)}")
    if keyed not in (None, task):
        raise ValueError(f"{path} trained on {task}, not on {keyed}")
    if getattr(run.plan.settings, "skip_forced", False):
        warnings.warn(
            "the reference curves count forced moves as steps, and a run here does not, so it seems to learn sooner: "
            "train with skip_forced=False",
            stacklevel=3,
        )
    return task


def _reference_runs(task: str | None) -> Methods:
    seeds: dict[str, dict[int, Run]] = defaultdict(dict)
    for point in reference_curves(task) if task else ():
        seeds[point["method"]].setdefault(point["seed"], Run(None, [])).rows.append(point)
    return {name: list(runs.values()) for name, runs in seeds.items()}


def _plot(axes: Axes, seeds: list[Run], column: str, band: bool, **style: Any) -> None:
    """Plot the mean of a column over the seeds, at the steps that all of them have reached."""
    series = [np.array([(row["steps"], row[column]) for row in run.rows if column in row]) for run in seeds]
    steps, values = np.empty(0), np.empty((1, 0))
    if all(len(points) for points in series):
        steps = min(series, key=lambda points: points[-1, 0])[:, 0]
        values = np.array([np.interp(steps, *points.T) for points in series])
    axes.plot(steps, values.mean(0), **style)
    if band and len(seeds) > 1:
        axes.fill_between(steps, values.min(0), values.max(0), color=style["color"], alpha=0.2, lw=0)


def _baselines(plans: list[Plan | None]) -> dict[str, dict[str, float]]:
    known = [plan for plan in plans if plan]
    games = {(plan.game_id, tuple(plan.rule_options.items()), plan.env.deals == "winnable") for plan in known}
    if len(games) != 1 or len(known) < len(plans):
        return {}
    return _play_baselines(*games.pop(), min(max(plan.settings.eval_games for plan in known), _MOST_BASELINE_GAMES))


@cache
def _play_baselines(
    game_id: str, rules: tuple[tuple[str, Any], ...], winnable: bool, count: int
) -> dict[str, dict[str, float]]:
    env = EnvOptions.of(game_id, dict(rules) | {"deals": "winnable" if winnable else "random"})
    results = [play_out(agent, held_out_games(env, count)) for agent in (RandomAgent(), GreedyAgent())]
    verdicts: list[Any] = list(shipped_verdicts(env.variant).values()) if len(set(env.head_starts)) == 1 else []
    if winnable:
        results.append((1.0, env.variant.engine.definition.CARDS))
    else:
        verdicts = verdicts or [solve(game, _SOLVER_NODES) for game in held_out_games(env, min(count, _SOLVER_GAMES))]
        results.append((fmean(each.status == "winnable" for each in verdicts), fmean(each.cards for each in verdicts)))
    return {
        name: dict(zip(_PANELS, result, strict=True)) for name, result in zip(_BASELINE_STYLES, results, strict=True)
    }
