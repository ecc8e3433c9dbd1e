"""The points of learning curves: read from runs and from CSV files, and averaged over seeds."""

import reprlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np

from solitaire_agents.common.run_info import CHECKPOINT, FORMAT, LOG, RunRecord, read_method, read_run, seed_folders
from solitaire_agents.common.spreadsheets import CsvTable, open_table, parse_float, parse_int
from solitaire_agents.legacy import run_file
from solitaire_agents.networks.files import read_notes
from solitaire_env.jit import Array
from solitaire_env.utils.files import check_format

_RESULTS = ("win_rate", "mean_cards", "eval_win_rate", "eval_mean_cards")
_SB3_STEPS = "time/total_timesteps"
#: For each kind of file: the columns that are read, and our names for them.
_OUR_COLUMNS = {name: name for name in ("steps", "moves", "format", *_RESULTS)}
_SB3_PROGRESS_COLUMNS = {
    _SB3_STEPS: "steps",
    "rollout/success_rate": "win_rate",
    "rollout/mean_cards": "mean_cards",
    "eval/success_rate": "eval_win_rate",
    "eval/mean_cards": "eval_mean_cards",
}
_SB3_MONITOR_COLUMNS = {"l": "steps", "is_success": "win_rate", "cards": "mean_cards"}
#: What programs and spreadsheets write for no figure, such as a win rate before the first game has ended.
_EMPTY_CELLS = ("", "nan", "none", "null", "na", "n/a", "#n/a")
_MAX_VALUE = 1e15
#: The games of a monitor.csv are averaged in at most so many groups, each of at least so many games.
_MAX_GROUPS = 100
_MIN_GROUP_SIZE = 20


@dataclass(frozen=True)
class SeedLog:
    """What one seed logged.

    Attributes:
        source: Where it comes from: a path, and for a file of several seeds the seed.
        rows: In the order of their `steps`. Each also has `moves`, and any of the results, such as `eval_win_rate`.
        run: The contents of its `run.json`, if it has one.
        method: The name that its file gives its method, if any.
        counts_all_moves: False if its `moves` are only its steps, which leave out forced moves.
        has_training_games: Whether its `win_rate` and `mean_cards` are known to be those of training games.
    """

    source: str
    rows: Sequence[Mapping[str, float]]
    run: RunRecord | None = None
    method: str = ""
    counts_all_moves: bool = True
    has_training_games: bool = False

    @classmethod
    def of_run(cls, source: str, run: RunRecord, rows: Sequence[Mapping[str, float | None]]) -> Self:
        """Return the log of one of our runs, from the rows of its history."""
        known = [{column: value for column, value in row.items() if value is not None} for row in rows]
        is_counted = run.get("moves") is not None or any("moves" in row for row in known)
        return cls(source, _with_moves(known), run, counts_all_moves=is_counted, has_training_games=True)

    def points(self, column: str) -> "Points":
        """Return the points of one result."""
        rows = [(row["steps"], row["moves"], row[column]) for row in self.rows if column in row]
        return Points(*np.array(rows, float).reshape(-1, 3).T)

    def has(self, column: str) -> bool:
        """Return whether it has any point of this result."""
        return any(column in row for row in self.rows)


class Points(NamedTuple):
    """One result of one seed, as three arrays of the same length."""

    steps: Array
    moves: Array
    values: Array


class Average(NamedTuple):
    """One result of several seeds, at the steps that all of them cover.

    Attributes:
        steps: Those steps.
        moves: The seeds' mean number of moves at each.
        values: A row for each seed.
    """

    steps: Array
    moves: Array
    values: Array


def average(seeds: Sequence[Points], interpolate: bool) -> Average:
    """Line up seeds, each of which has a point or more. None is extended beyond its first or its last point.

    Args:
        seeds: Their points.
        interpolate: Whether a seed's value may be read off between two of its points. If not, only the steps at which
            every seed has a point are taken.
    """
    steps = reduce(np.union1d if interpolate else np.intersect1d, [seed.steps for seed in seeds])
    first = max(seed.steps[0] for seed in seeds)
    last = min(seed.steps[-1] for seed in seeds)
    steps = steps[(first <= steps) & (steps <= last)]
    moves = np.mean([np.interp(steps, seed.steps, seed.moves) for seed in seeds], axis=0)
    return Average(steps, moves, np.array([np.interp(steps, seed.steps, seed.values) for seed in seeds]))


def read_logs(path: Path) -> list[SeedLog]:
    """Return the seeds in a run's folder, in a folder of seeds, or in a CSV file.

    Raises:
        ValueError: If there is no run, or the file has no wins and no cards, or has a bad row.
    """
    if path.suffix.lower() == ".csv" and not path.is_dir():
        return _read_csv(path)
    return [_read_folder(folder) for folder in seed_folders(path) or [path]]


def _read_folder(folder: Path) -> SeedLog:
    run = read_run(folder)
    checkpoint = run_file(folder, CHECKPOINT)
    rows = read_notes(checkpoint).get("history", []) if checkpoint.exists() else []
    return SeedLog.of_run(str(folder), run, rows)


def _read_csv(path: Path) -> list[SeedLog]:
    table = open_table(path, ["steps", _SB3_STEPS, "l"])
    if table is None:
        raise ValueError(f"{path} is empty")
    if "steps" in table.names:
        return _read_steps(table)
    rows = _read_sb3_progress(table) if _SB3_STEPS in table.names else _read_sb3_monitor(table)
    return [SeedLog(str(path), _with_moves(rows), has_training_games=True)]


def _read_steps(table: CsvTable) -> list[SeedLog]:
    """Our `progress.csv`, or a user's file like it, whose columns `method` and `seed` may tell several seeds apart."""
    _require_results(table, _OUR_COLUMNS, f"add one of the columns {', '.join(_RESULTS)}")
    seeds: dict[tuple[str, str], dict[float, dict[str, float]]] = defaultdict(dict)
    for where, cells, row in _numeric_rows(table, _OUR_COLUMNS):
        check_format(where, int(row.pop("format", FORMAT)), FORMAT)
        seed = cells.get("seed", "").strip()
        if "seed" in table.names and not seed:
            raise ValueError(f"{where} has no seed")
        number = parse_int(seed)
        by_steps = seeds[cells.get("method", "").strip(), seed if number is None else str(number)]
        merged = by_steps.setdefault(row["steps"], {})
        for column, value in row.items():
            if merged.setdefault(column, value) != value:
                raise ValueError(
                    f"{where} has a second {column} for step {row['steps']:,.0f}: tell runs apart by a column 'seed'"
                )

    path = Path(table.path)
    logs = []
    for (method, seed), by_steps in (seeds or {("", ""): {}}).items():
        rows = [by_steps[steps] for steps in sorted(by_steps)]
        if path.name == LOG and len(seeds) <= 1 and (run := read_method(path)):
            logs.append(SeedLog.of_run(str(path), run, rows))
            continue
        lacks_moves = "moves" in table.names and not any("moves" in row for row in rows)
        logs.append(
            SeedLog(
                source=" ".join(filter(None, [str(path), method, seed and f"seed {seed}"])),
                rows=_with_moves(rows),
                method=method,
                counts_all_moves=not lacks_moves,
                has_training_games=any(name.startswith("eval_") for name in table.names),
            )
        )
    return logs


def _read_sb3_progress(table: CsvTable) -> list[dict[str, float]]:
    """The `progress.csv` of SB3's logger, which may have several rows for one step."""
    cure = "wrap the env in a Monitor, which gives rollout/success_rate, or add an EvalCallback"
    _require_results(table, _SB3_PROGRESS_COLUMNS, cure)
    by_steps: dict[float, dict[str, float]] = defaultdict(dict)
    for _, _, row in _numeric_rows(table, _SB3_PROGRESS_COLUMNS):
        by_steps[row["steps"]].update(row)
    return [by_steps[steps] for steps in sorted(by_steps)]


def _read_sb3_monitor(table: CsvTable) -> list[dict[str, float]]:
    """The `monitor.csv` of SB3's `Monitor`, which has a row for each game. Each group of games gives one point."""
    _require_results(table, _SB3_MONITOR_COLUMNS, 'give Monitor or VecMonitor info_keywords=("is_success", "cards")')
    games = [row for _, _, row in _numeric_rows(table, _SB3_MONITOR_COLUMNS)]
    count = min(max(len(games) // _MIN_GROUP_SIZE, 1), _MAX_GROUPS, len(games))
    rows = []
    steps = 0.0
    for index in range(count):
        group = games[index * len(games) // count : (index + 1) * len(games) // count]
        steps += sum(game["steps"] for game in group)
        row = {"steps": steps}
        for column in _RESULTS:
            if values := [game[column] for game in group if column in game]:
                row[column] = fmean(values)
        rows.append(row)
    return rows


def _require_results(table: CsvTable, columns: Mapping[str, str], cure: str) -> None:
    if not any(columns.get(name) in _RESULTS for name in table.names):
        raise ValueError(f"{table.path} has neither wins nor cards to draw: {cure}")


def _numeric_rows(
    table: CsvTable, columns: Mapping[str, str]
) -> Iterator[tuple[str, dict[str, str], dict[str, float]]]:
    """Yield for each row its place, its cells, and the numbers in `columns` under our names. Each has its steps."""
    for line, cells in table.rows():
        where = f"{table.path}, line {line}"
        row = {}
        for name, ours in columns.items():
            cell = cells.get(name, "").strip()
            if cell.lower() not in _EMPTY_CELLS:
                row[ours] = _number(cell, ours, f"{where}: {name}")
        if "steps" in row:
            yield where, cells, row
        elif row:
            raise ValueError(f"{where} has no steps")


def _number(cell: str, column: str, where: str) -> float:
    value: float | None
    if column not in _RESULTS:
        # These columns hold whole numbers, so a mark before three digits parts thousands.
        value = parse_int(cell, thousands_marks=",.")
    elif column.endswith("rate") and cell.lower() in ("true", "false"):
        value = float(cell.lower() == "true")
    else:
        value = parse_float(cell)
    if value is None or value > _MAX_VALUE:
        raise ValueError(f"{where} cannot be {reprlib.repr(cell)}")
    if column.endswith("rate") and value > 1:
        raise ValueError(f"{where} cannot be {reprlib.repr(cell)}: write a rate from 0 to 1, or with a % sign")
    return value


def _with_moves(rows: Iterable[Mapping[str, float]]) -> list[dict[str, float]]:
    """The rows, with their steps as their moves where they have none."""
    return [{"moves": row["steps"], **row} for row in rows]
