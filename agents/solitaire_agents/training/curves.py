"""Learning curves: of one run, of several seeds, and of several methods."""

import os
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from solitaire_agents.evaluation.plots import NotebookFigure
from solitaire_agents.evaluation.verdicts import shipped_verdicts
from solitaire_agents.players.baselines import GreedyAgent, RandomAgent
from solitaire_agents.training.held_out import held_out_games, play_out
from solitaire_agents.training.plans import Plan
from solitaire_agents.training.runs import read_history, read_plan, seed_folders
from solitaire_env import solve
from solitaire_env._shared.checks import flag
from solitaire_env._shared.files import PathLike
from solitaire_env.env.options import EnvOptions

_PANELS = {"win_rate": "Games won", "mean_cards": "Cards home"}
_BASELINE_STYLES = {"random": ":", "greedy": "--", "solver, at least": "-."}
#: The baselines play the run's own evaluation games, up to this many.
_MOST_BASELINE_GAMES = 200
#: Where no verdicts are shipped the solver gets this much, which takes a second or two.
_SOLVER_GAMES, _SOLVER_NODES = 50, 20_000


class Run(NamedTuple):
    """A run's plan, and the rows of its log."""

    plan: Plan
    rows: list[dict[str, float]]


def learning_curve(
    folder: PathLike | Iterable[PathLike] | Mapping[str, PathLike | Iterable[PathLike]],
    figure: Figure | None = None,
    *,
    baselines: bool = True,
) -> Figure:
    """Plot the games won and the cards home against the steps of training, for runs that are finished or not.

    A line shows the training games, in which moves are drawn at random. Dots show the evaluations, which play the
    likeliest move. With several seeds both are means, and a band runs from the worst seed to the best. The panel of
    wins is left out if no run won a game.

    Example:
        `learning_curve({"cards": "runs/cards", "mlp": ["runs/a", "runs/b"]}).savefig("curves.png")`

    Args:
        folder: A run's folder; or the seeds of one method, as a list of folders or as the folder that
            `train_seeds` filled; or a dict from the names of methods to any of those.
        figure: The Matplotlib figure to draw on. By default a new one, which is not known to pyplot.
        baselines: Draw level lines for `random` and `greedy`, on the evaluations' deals, and for the solver, which
            sees every card. Default True. They are left out if the runs differ in their rules or deals.

    Returns:
        The figure.

    Raises:
        ValueError: If a folder holds no run.
    """
    methods = folder if isinstance(folder, Mapping) else {"": folder}
    runs = {str(name): _read_runs(folders) for name, folders in methods.items()}
    if not (runs and all(runs.values())):
        raise ValueError("a learning curve needs at least one run's folder for each method")
    return draw_curves(runs, figure, flag("baselines", baselines))


def draw_curves(methods: dict[str, list[Run]], figure: Figure | None = None, baselines: bool = True) -> Figure:
    """Draw `learning_curve` from runs in memory, by the names of their methods. A lone method's name may be empty."""
    runs = [run for seeds in methods.values() for run in seeds]
    any_won = any(row.get("win_rate") or row.get("eval_win_rate") for run in runs for row in run.rows)
    columns = [column for column in _PANELS if any_won or column != "win_rate"]
    levels = _baselines(runs) if baselines else {}
    figure = figure or NotebookFigure(figsize=(4.2 * len(columns) + 1.6, 3.2), layout="constrained")
    for axes, column in zip(figure.subplots(1, len(columns), squeeze=False)[0], columns, strict=True):
        for index, (name, seeds) in enumerate(methods.items()):
            colour = f"C{index}"
            # Matplotlib would read text between dollar signs as mathematics.
            label = name.replace("$", r"\$") or "training"
            label += f" ({len(seeds)} seeds)" if len(seeds) > 1 else ""
            _plot(axes, seeds, column, band=True, color=colour, label=label, lw=1.2)
            dots = {"color": colour, "label": None} if name else {"color": "C1", "label": "evaluation"}
            _plot(axes, seeds, f"eval_{column}", band=False, marker="o", ms=4, ls="", **dots)
        for name, level in levels.items():
            axes.axhline(level[column], color="0.4", ls=_BASELINE_STYLES[name], lw=1, label=name)
        axes.set(title=_PANELS[column], xlabel="steps")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        if column == "win_rate":
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
    named = [line for line in axes.lines if not str(line.get_label()).startswith("_child")]
    labels = [str(line.get_label()) for line in named]
    axes.legend(named, labels, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize="small")
    return figure


def _read_runs(folders: PathLike | Iterable[PathLike]) -> list[Run]:
    if isinstance(folders, str | os.PathLike):
        folders = seed_folders(Path(folders)) or [folders]
    return [Run(read_plan(folder), read_history(Path(folder))) for folder in folders]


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


def _baselines(runs: list[Run]) -> dict[str, dict[str, float]]:
    games = {(run.plan.game_id, tuple(run.plan.rule_options.items()), run.plan.env.deals == "winnable") for run in runs}
    if len(games) > 1:
        return {}
    return _play_baselines(*games.pop(), min(max(run.plan.settings.eval_games for run in runs), _MOST_BASELINE_GAMES))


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
