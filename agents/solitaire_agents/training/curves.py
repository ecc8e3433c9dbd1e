"""Learning curves: of one run, of several seeds, and of several methods."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any, TypeAlias

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from solitaire_agents.common.run_info import RunRecord, differences, identity
from solitaire_agents.evaluation.benchmark_tasks import BENCHMARK_TASKS, task_named, task_with
from solitaire_agents.evaluation.plots import NotebookFigure
from solitaire_agents.evaluation.reference import reference_curves
from solitaire_agents.evaluation.verdicts import shipped_verdicts
from solitaire_agents.players.baselines import GreedyAgent, RandomAgent
from solitaire_agents.training.curve_data import SeedLog, average, read_logs
from solitaire_agents.training.held_out import held_out_games, play_out
from solitaire_env import solve
from solitaire_env.engine.variant import RULE_OPTIONS
from solitaire_env.env.options import EnvOptions
from solitaire_env.utils.checks import flag
from solitaire_env.utils.files import PathLike

#: A path or a list of paths; or a dict of those, or of such dicts, by method or by task.
Sources: TypeAlias = PathLike | Iterable[PathLike] | Mapping[str, "Sources"]
#: The seeds of each method, by its name. A lone method's name may be empty.
Methods: TypeAlias = Mapping[str, Sequence[SeedLog]]

_TITLES = {"win_rate": "Games won", "mean_cards": "Cards home"}
_BASELINE_STYLES = {"random": ":", "greedy": "--", "solver, at least": "-."}
#: The baselines play the run's own evaluation games, up to this many.
_MAX_BASELINE_GAMES = 200
#: Where no verdicts are shipped the solver gets this much, which takes a second or two.
_SOLVER_GAMES = 50
_SOLVER_NODES = 20_000
_MAX_TASKS_ACROSS = 3


def learning_curve(
    folder: Sources, figure: Figure | None = None, *, baselines: bool = True, reference: bool = False
) -> Figure:
    """Plot the games won and the cards home against the moves of training, for runs that are finished or not.

    A line shows the training games, in which moves are drawn at random. Dots show the evaluations, which play the
    likeliest move. With several seeds both are means, and a band runs from the worst seed to the best. Where not all
    seeds have results, each is drawn faintly by itself. Runs that differ in more than their seeds get a line each,
    and a run that is given twice counts once. The panel of wins is left out if no run won a game.

    In place of a run's folder, these CSV files will do:

    - Your own, with the column `steps` (count forced moves too), and any of `win_rate`, `mean_cards`, `eval_win_rate`
      and `eval_mean_cards`. Columns `seed` and `method` tell several runs in one file apart.
    - The `progress.csv` of SB3's logger, which has the wins.
    - The `monitor.csv` of SB3's `Monitor`, made with `info_keywords=("is_success", "cards")`.

    Args:
        folder: A run's folder or a CSV file; or the seeds of one method, as a list of those or as the folder that
            `train_seeds` filled; or a dict from the names of methods to any of these; or a dict from their names to
            dicts by task, which gives a panel for each task.
        figure: The Matplotlib figure to draw on. By default a new one, which is not known to pyplot.
        baselines: Draw level lines for `random` and `greedy`, on the evaluations' deals, and for the solver, which
            sees every card. Default True. They are left out for a bare CSV file, and for runs of different rules.
        reference: Draw the evaluations of the benchmark's reference methods as dashed lines, and beside them only your
            evaluations, where you have any. Runs of several tasks then get a panel for each task, and a dict may have
            the tasks as its keys, as for `benchmark`. That also tells the task of a CSV file. Default False.

    Returns:
        The figure.

    Raises:
        ValueError: If a folder holds no run, a file has a bad row, or `reference` is true and a run is not of one of
            the benchmark's tasks.

    Example:
        `learning_curve({"cards": "runs/cards", "mlp": ["runs/a", "runs/b"]}).savefig("curves.png")`
    """
    baselines = flag("baselines", baselines)
    reference = flag("reference", reference)
    is_nested = isinstance(folder, Mapping) and any(isinstance(value, Mapping) for value in folder.values())
    by_task = _read_sources(folder, has_tasks=reference or is_nested)
    if len(by_task) > 1:
        return _draw_tasks(by_task, figure, baselines, reference)
    task, methods = by_task.popitem()
    return draw_methods(methods, figure, baselines, task if reference else "")


def reference_figure() -> Figure:
    """Return the curves of the reference methods alone, with a panel for each of the benchmark's tasks."""
    return _draw_tasks({task: {} for task in BENCHMARK_TASKS}, None, baselines=False, reference=True)


def draw_methods(methods: Methods, figure: Figure | None = None, baselines: bool = True, task: str = "") -> Figure:
    """Draw a panel of wins and one of cards, with the reference curves of `task` if it is given."""
    references = _reference_methods(task) if task else {}
    own_logs = [log for logs in methods.values() for log in logs]
    all_logs = own_logs + [log for logs in references.values() for log in logs]
    columns = [column for column in _TITLES if any(log.has(column) or log.has(f"eval_{column}") for log in own_logs)]
    any_won = any(row.get("win_rate") or row.get("eval_win_rate") for log in all_logs for row in log.rows)
    if not columns or (len(columns) > 1 and not any_won):
        columns = ["mean_cards"]

    figure = figure or NotebookFigure(figsize=(4.2 * len(columns) + 2.2, 3.2), layout="constrained")
    all_axes = figure.subplots(1, len(columns), squeeze=False)[0]
    panels = [_Panel(axes, column, methods, references) for axes, column in zip(all_axes, columns, strict=True)]
    for panel in panels:
        panel.axes.set_title(_TITLES[panel.column])
    _draw_panels(panels, baselines, legend_beside=panels[-1].axes)
    return figure


def _draw_tasks(by_task: Mapping[str, Methods], figure: Figure | None, baselines: bool, reference: bool) -> Figure:
    """Draw a panel for each of these tasks of the benchmark, with the result that it is scored by."""
    tasks = [task for task in BENCHMARK_TASKS if task in by_task]
    across = min(len(tasks), _MAX_TASKS_ACROSS)
    down = math.ceil(len(tasks) / across)
    figure = figure or NotebookFigure(figsize=(3.2 * across + 2.4, 2.6 * down + 0.2), layout="constrained")
    panels = []
    for number, task in enumerate(tasks, 1):
        column = "win_rate" if BENCHMARK_TASKS[task].measure == "won" else "mean_cards"
        axes = figure.add_subplot(down, across, number, title=task, ylabel=_TITLES[column])
        panels.append(_Panel(axes, column, by_task[task], _reference_methods(task) if reference else {}))
    _draw_panels(panels, baselines, legend_beside=panels[across - 1].axes)
    return figure


def _read_sources(sources: Sources, has_tasks: bool) -> dict[str, Methods]:
    """The methods of each task. Without `has_tasks`, all are under the task ""."""
    found: dict[str, dict[str, dict[str, SeedLog]]] = defaultdict(lambda: defaultdict(dict))
    seen = set()
    for name, keyed_task, path in _paths(sources, has_tasks):
        if (name, keyed_task, path.resolve()) in seen:
            continue
        seen.add((name, keyed_task, path.resolve()))
        for log in read_logs(path):
            task = _task_of(log, keyed_task) if has_tasks else ""
            found[task][f"{name} {log.method}".strip()][log.source] = log

    by_task: dict[str, Methods] = {}
    for task, by_name in found.items():
        methods = {}
        for name, logs in by_name.items():
            groups = _seeds_by_method(logs.values())
            if len(groups) == 1:
                methods[name or ("yours" if has_tasks else "")] = groups[0]
            else:
                methods |= {f"{name} {group[0].source}".strip(): group for group in groups}
        by_task[task] = methods
    return by_task


def _paths(sources: Sources, has_tasks: bool, name: str = "", task: str = "") -> Iterator[tuple[str, str, Path]]:
    """Yield each path in `sources`, after the method's name and the task that it is filed under. Both may be empty."""
    if isinstance(sources, str | os.PathLike):
        yield name, task, Path(sources)
        return
    if not isinstance(sources, Iterable):
        raise TypeError(f"a learning curve is drawn from runs' folders or CSV files, not from {type(sources).__name__}")
    items = list(sources.items()) if isinstance(sources, Mapping) else [("", source) for source in sources]
    if not items:
        raise ValueError("a learning curve needs at least one run's folder or CSV file for each method")
    for key, source in items:
        if has_tasks and (keyed_task := _task_or_empty(str(key))):
            yield from _paths(source, has_tasks, name, keyed_task)
        else:
            yield from _paths(source, has_tasks, f"{name} {key}".strip(), task)


def _task_or_empty(key: str) -> str:
    try:
        return task_named(key)
    except ValueError:
        return ""


def _task_of(log: SeedLog, keyed_task: str) -> str:
    """The benchmark's task that a seed trained on. `keyed_task` is the one that the caller has filed it under."""
    if log.run is None:
        if not keyed_task:
            raise ValueError(
                f"{log.source} does not say its task, so pass a dict such as {{'ShadyLanesHard-v0': file}}"
            )
        return keyed_task
    game_id, options = _games_of(log.run)
    env = EnvOptions.of(game_id, dict(options))
    task = task_with(env.variant) if len(set(env.head_starts)) == 1 and env.deals != "winnable" else None
    if task is None:
        raise ValueError(f"{log.source} did not train on a task of the benchmark: {', '.join(BENCHMARK_TASKS)}")
    if keyed_task not in ("", task):
        raise ValueError(f"{log.source} trained on {task}, not on {keyed_task}")
    return task


def _seeds_by_method(logs: Iterable[SeedLog]) -> list[list[SeedLog]]:
    """The logs in groups that differ only in their seeds. Of the copies of a run, the one that came furthest stays."""
    groups: list[dict[str, SeedLog]] = []
    for log in logs:
        group = next((group for group in groups if all(_is_same_method(log, other) for other in group.values())), None)
        if group is None:
            groups.append(group := {})
        key = identity(log.run) if log.run else log.source
        if key not in group or len(log.rows) > len(group[key].rows):
            group[key] = log
    return [list(group.values()) for group in groups]


def _is_same_method(first: SeedLog, second: SeedLog) -> bool:
    return first.run is None or second.run is None or not differences({"first": first.run, "second": second.run})


def _reference_methods(task: str) -> Methods:
    rows: dict[str, dict[int, list[dict[str, float]]]] = defaultdict(lambda: defaultdict(list))
    for point in reference_curves(task):
        results = {f"eval_{column}": point[column] for column in _TITLES}
        rows[point["method"]][point["seed"]].append({"steps": point["steps"], "moves": point["steps"], **results})
    return {name: [SeedLog(f"seed {seed}", points) for seed, points in seeds.items()] for name, seeds in rows.items()}


@dataclass(frozen=True)
class _Panel:
    """What one pair of axes shows: a column of the user's methods, and of the reference methods."""

    axes: Axes
    column: str
    methods: Methods
    references: Methods


def _draw_panels(panels: Sequence[_Panel], baselines: bool, legend_beside: Axes) -> None:
    """Draw the panels. A method has the same colour on all of them, and one entry in their legend."""
    names = list(dict.fromkeys(name for panel in panels for name in panel.methods))
    reference_names = list(dict.fromkeys(name for panel in panels for name in panel.references))
    logs = [log for panel in panels for seeds in panel.methods.values() for log in seeds]
    has_moves = bool(reference_names) or any(log.counts_all_moves for log in logs)

    for index, name in enumerate(names):
        shown = [panel for panel in panels if name in panel.methods]
        notes = _seed_counts(panel.methods[name] for panel in shown)
        if has_moves and not all(log.counts_all_moves for panel in shown for log in panel.methods[name]):
            notes.append("not all moves counted")
        for panel in shown:
            _draw_method(panel, name, notes, f"C{index}")
    for index, name in enumerate(reference_names):
        shown = [panel for panel in panels if name in panel.references]
        notes = _seed_counts(panel.references[name] for panel in shown)
        label = _label(name, ["reference", *notes] if names else notes)
        color = f"C{len(names) + index}"
        for panel in shown:
            seeds = panel.references[name]
            _plot(panel.axes, seeds, f"eval_{panel.column}", color, label=label, dashes=(4, 2), linewidth=1.1)

    for panel in panels:
        if baselines:
            _draw_baselines(panel)
        _name_missing_seeds(panel)
        panel.axes.set_xlabel("moves of training" if has_moves else "steps of training")
        panel.axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        if panel.column == "win_rate":
            panel.axes.yaxis.set_major_formatter(lambda rate, _: f"{100 * rate:zg}%")
        panel.axes.grid(alpha=0.3)
    _add_legend(legend_beside, panels)


def _draw_method(panel: _Panel, name: str, notes: list[str], color: str) -> None:
    seeds = panel.methods[name]
    column, *dotted = _columns_drawn(panel, seeds)
    is_evaluation = column.startswith("eval_")
    if panel.references and not is_evaluation and any(log.has_training_games for log in seeds):
        notes = [*notes, "training games"]
    label = _label(name or ("evaluation" if is_evaluation else "training"), notes)
    _plot(panel.axes, seeds, column, color=color, label=label, linewidth=2.0 if panel.references else 1.2)
    for column in dotted:
        if name:
            _plot(panel.axes, seeds, column, color, dots=True)
        else:
            _plot(panel.axes, seeds, column, "C1", dots=True, label="evaluation")


def _columns_drawn(panel: _Panel, seeds: Sequence[SeedLog]) -> list[str]:
    """The column of a method's line, and that of its dots if it has any. Beside references, only evaluations count."""
    evaluation = f"eval_{panel.column}"
    if not any(log.has(evaluation) for log in seeds):
        return [panel.column]
    if panel.references or not any(log.has(panel.column) for log in seeds):
        return [evaluation]
    return [panel.column, evaluation]


def _plot(axes: Axes, logs: Sequence[SeedLog], column: str, color: str, dots: bool = False, **style: Any) -> None:
    """Draw the seeds' mean as a line in a band, or as dots. A seed's points that are not in it are drawn faintly."""
    seeds = [log.points(column) for log in logs if log.has(column)]
    if not seeds:
        return
    mean = average(seeds, interpolate=not dots)
    form = "o" if dots or len(mean.steps) == 1 else "-"  # A line of one point would not show.
    axes.plot(mean.moves, mean.values.mean(axis=0), form, color=color, markersize=4, **style)
    if len(seeds) > 1 and not dots:
        axes.fill_between(mean.moves, mean.values.min(axis=0), mean.values.max(axis=0), color=color, alpha=0.2, lw=0)
    for seed in seeds:
        if not (is_in_mean := np.isin(seed.steps, mean.steps)).all():
            values = np.where(is_in_mean, np.nan, seed.values)
            axes.plot(seed.moves, values, "o" if dots else ".-", color=color, alpha=0.5, linewidth=0.7, markersize=3)


def _name_missing_seeds(panel: _Panel) -> None:
    """Write on the panel which seeds are not in a line or its dots, as they have no such results."""
    missing = [
        log.source
        for seeds in panel.methods.values()
        for log in seeds
        if not all(map(log.has, _columns_drawn(panel, seeds)))
    ]
    if missing:
        text = "\n".join(["No results from:", *map(_as_plain_text, missing)])
        note = panel.axes.text(0.98, 0.03, text, transform=panel.axes.transAxes, ha="right", fontsize="x-small")
        note.set_bbox({"facecolor": "white", "edgecolor": "none", "alpha": 0.9, "pad": 1})
        note.set_in_layout(False)


def _seed_counts(seeds_by_panel: Iterable[Sequence[SeedLog]]) -> list[str]:
    """How many seeds a method has results from, as a note for its label. One seed needs none."""
    counts = [len([log for log in seeds if log.rows]) for seeds in seeds_by_panel]
    if max(counts) <= 1:
        return []
    return [f"{max(counts)} seeds" if min(counts) == max(counts) else f"{min(counts)} to {max(counts)} seeds"]


def _label(name: str, notes: list[str]) -> str:
    return _as_plain_text(f"{name} ({', '.join(notes)})" if notes else name)


def _as_plain_text(text: str) -> str:
    # Matplotlib would read text between dollar signs as mathematics.
    return text.replace("$", r"\$")


def _add_legend(beside: Axes, panels: Sequence[_Panel]) -> None:
    lines = {str(line.get_label()): line for panel in panels for line in panel.axes.lines}
    # Matplotlib gives a line with no label one that starts so.
    entries: dict[str, Artist] = {label: line for label, line in lines.items() if not label.startswith("_child")}
    has_dots = any(len(_columns_drawn(panel, seeds)) > 1 for panel in panels for seeds in panel.methods.values())
    if has_dots and "evaluation" not in entries:
        entries["evaluations"] = Line2D([], [], color="0.4", marker="o", markersize=4, linestyle="")
    if entries:
        labels = sorted(entries, key=lambda label: (label in _BASELINE_STYLES, "(reference" in label))
        handles = [entries[label] for label in labels]
        beside.legend(handles, labels, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize="small")


def _draw_baselines(panel: _Panel) -> None:
    """Draw the level lines, if all the panel's seeds are runs that played the same games."""
    logs = [log for seeds in panel.methods.values() for log in seeds]
    runs = [log.run for log in logs if log.run]
    games = set(map(_games_of, runs))
    if len(games) == 1 and len(runs) == len(logs):
        count = min(max(run["settings"]["eval_games"] for run in runs), _MAX_BASELINE_GAMES)
        for name, levels in _baseline_results(*games.pop(), count).items():
            panel.axes.axhline(levels[panel.column], color="0.4", linestyle=_BASELINE_STYLES[name], lw=1, label=name)


#: The options that decide which games a run plays, as sorted pairs of a name and a value.
_GameOptions: TypeAlias = tuple[tuple[str, object], ...]


def _games_of(run: RunRecord) -> tuple[str, _GameOptions]:
    """A run's game and the options of its games, in a form that can be hashed."""
    options = {name: value for name, value in run["options"].items() if name in RULE_OPTIONS}
    if isinstance(options.get("head_start"), list):
        options["head_start"] = tuple(options["head_start"])
    options["deals"] = "winnable" if run["options"].get("deals") == "winnable" else "random"
    return run["game"], tuple(sorted(options.items()))


@cache
def _baseline_results(game_id: str, options: _GameOptions, count: int) -> dict[str, dict[str, float]]:
    env = EnvOptions.of(game_id, dict(options))
    results = [play_out(agent, held_out_games(env, count)) for agent in (RandomAgent(), GreedyAgent())]
    results.append(_solver_result(env, count))
    return {
        name: dict(zip(_TITLES, result, strict=True)) for name, result in zip(_BASELINE_STYLES, results, strict=True)
    }


def _solver_result(env: EnvOptions, count: int) -> tuple[float, float]:
    """The solver's win rate and mean cards: from the shipped verdicts if there are any, else from a short search."""
    if env.deals == "winnable":
        return 1.0, env.variant.engine.definition.CARDS
    shipped = shipped_verdicts(env.variant) if len(set(env.head_starts)) == 1 else {}
    results = [(verdict.status, verdict.cards) for verdict in shipped.values()]
    if not results:
        solutions = [solve(game, _SOLVER_NODES) for game in held_out_games(env, min(count, _SOLVER_GAMES))]
        results = [(solution.status, solution.cards) for solution in solutions]
    return fmean(status == "winnable" for status, _ in results), fmean(cards for _, cards in results)
