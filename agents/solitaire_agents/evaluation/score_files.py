"""The JSON file of a `Scores`. It holds the moves of every game, so each figure in it can be checked."""

import json
import os
import reprlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import UnionType
from typing import Any

from solitaire_agents._legacy_evaluation import upgrade_benchmark_settings
from solitaire_agents.common.parallel import variant_cells
from solitaire_agents.common.rows import Row
from solitaire_agents.evaluation.benchmark_tasks import VERSION, TaskReports, task_named
from solitaire_agents.evaluation.records import CONDITION_COLUMNS, Played, checked_row, replayed
from solitaire_agents.evaluation.report import Report
from solitaire_env.engine.variant import Variant
from solitaire_env.games import STEP_LIMIT
from solitaire_env.utils.checks import whole_number
from solitaire_env.utils.files import PathLike, check_format, check_writable, write_text

FORMAT = 2
MAX_BYTES = 1_000_000_000
#: A program that writes the file anew may round its figures by this much.
_ROUNDING = 1e-6


def check_path(path: PathLike) -> None:
    """Refuse a path that scores cannot be saved to."""
    if Path(path).suffix.lower() != ".json":
        raise ValueError(f"{os.fspath(path)} must end in .json")
    check_writable(path)


def write_scores(path: PathLike, summary: Mapping[str, object], reports: TaskReports) -> None:
    """Write the summary, and then each report, with a line for each game."""
    check_path(path)
    tasks = {task_id: [_stored_report(report) for report in seeds] for task_id, seeds in reports.items()}
    text = json.dumps({"format": FORMAT, "benchmark": VERSION, **summary, "tasks": tasks})
    # Within a string every quote is escaped, so these patterns match only the file's structure.
    for opening in ('{"agent": ', '{"deal": '):
        text = text.replace(opening, "\n" + opening)
    write_text(path, text + "\n")


def _stored_report(report: Report) -> Row:
    settings = {column: report.settings[column] for column in ("agent", "version", *CONDITION_COLUMNS)}
    games = [vars(game) | {"moves": " ".join(game.moves)} for game in report.games]
    return settings | _figures(report) | {"games": games}


def _figures(report: Report) -> Row:
    return {"win_rate": report.win_rate, "mean_cards": report.mean_cards}


def replayed_reports(stored: Any, file_name: str) -> dict[str, list[Report]]:
    """Return the reports in a file's parsed JSON. Every game is replayed, and must give what the file states."""
    if not (isinstance(stored, dict) and "benchmark" in stored):
        raise ValueError(f"{file_name} is not a file of scores, as Scores.save writes them")
    check_format(file_name, stored.get("format"), FORMAT)
    if stored["benchmark"] != VERSION:
        found = reprlib.repr(stored["benchmark"])
        raise ValueError(f"{file_name} is of benchmark version {found}, and this release scores version {VERSION}")

    with errors_in(file_name):
        tasks = _field(stored, "tasks", dict)
    reports: dict[str, list[Report]] = {}
    for name, seeds in tasks.items():
        with errors_in(f"{file_name}, {name}"):
            task_id = task_named(name)
            if task_id in reports or not isinstance(seeds, list):
                raise ValueError("a task must come once, with a list of reports")
        reports[task_id] = [
            _replayed_report(task_id, seed, stored["format"], f"{file_name}, {task_id}, report {number}")
            for number, seed in enumerate(seeds, 1)
        ]
    return reports


def _replayed_report(task_id: str, stored: Any, file_format: int, place: str) -> Report:
    with errors_in(place):
        settings = _settings(task_id, stored, file_format)
        stored_games = _field(stored, "games", list)
        if not stored_games:
            raise ValueError("it has no games")
    games = []
    for game in stored_games:
        deal = game.get("deal") if isinstance(game, dict) else None
        with errors_in(f"{place}, deal {reprlib.repr(deal)}"):
            games.append(_replayed_game(settings, game))
    report = Report(settings, games)
    with errors_in(place):
        check_figures(stored, _figures(report))
    return report


def _settings(task_id: str, stored: Any, file_format: int) -> Row:
    """Return the settings of a report that follows the benchmark's protocol."""
    settings = variant_cells(Variant.of(task_id, {})) | {"deals": "numbered", "max_steps": STEP_LIMIT}
    settings["agent"] = _field(stored, "agent", str)
    settings["version"] = _field(stored, "version", str)
    if file_format == 1:
        return upgrade_benchmark_settings(settings)
    settings["fair"] = _field(stored, "fair", bool)
    settings["no_repeat"] = _field(stored, "no_repeat", bool | None)
    settings["temperature"] = float(_field(stored, "temperature", int | float))
    settings["simulations"] = _count(stored, "simulations")
    return settings


def _replayed_game(settings: Row, stored: Any) -> Played:
    row: Row = {key: _count(stored, key) for key in ("deal", "cards", "illegal")}
    row |= {key: _field(stored, key, bool) for key in ("won", "truncated")}
    row["winnable"] = _field(stored, "winnable", bool | None) if "winnable" in stored else None
    game = replayed(settings, row["deal"], _field(stored, "moves", str).split())
    check_figures(row, {"cards": game.cards, "won": game.won, "truncated": not (game.won or game.lost)})
    row["moves"] = game.moves
    return Played.of(checked_row(settings | row))


def _field(stored: Any, key: str, kind: type | UnionType) -> Any:
    if not (isinstance(stored, dict) and key in stored):
        raise ValueError(f"it has no {key!r}")
    if not isinstance(stored[key], kind):
        raise ValueError(f"{key} cannot be {reprlib.repr(stored[key])}")
    return stored[key]


def _count(stored: Any, key: str) -> int:
    return whole_number(key, _field(stored, key, object), 0)


@contextmanager
def errors_in(place: str) -> Iterator[None]:
    """Turn an error in the block into a ValueError that names a place in the file."""
    try:
        yield
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{place}: {error}") from None


def check_figures(stated: Mapping[str, object], found: Mapping[str, object]) -> None:
    """Raise a ValueError for the first figure in `found` that is `stated` otherwise."""
    for key, figure in found.items():
        if not _agree(stated.get(key), figure):
            raise ValueError(f"{key} cannot be {reprlib.repr(stated.get(key))}: the moves give {figure}")


def _agree(stated: object, found: object) -> bool:
    if isinstance(found, dict):
        if not isinstance(stated, dict) or stated.keys() != found.keys():
            return False
        return all(_agree(stated[key], found[key]) for key in found)
    if isinstance(found, tuple):
        return isinstance(stated, list) and len(stated) == len(found) and all(map(_agree, stated, found))
    if isinstance(found, float):
        return isinstance(stated, int | float) and found - _ROUNDING <= stated <= found + _ROUNDING
    return stated == found
