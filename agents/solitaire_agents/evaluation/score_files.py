"""The JSON file of a `Scores`. It holds the moves of every game, so each figure in it can be checked."""

import json
import os
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from solitaire_agents.common.parallel import variant_cells
from solitaire_agents.common.rows import Row
from solitaire_agents.evaluation.benchmark_tasks import VERSION, task_named
from solitaire_agents.evaluation.records import replayed
from solitaire_agents.evaluation.report import Played, Report, checked_row
from solitaire_env.engine.variant import Variant
from solitaire_env.games import STEP_LIMIT
from solitaire_env.utils.checks import flag, whole_number
from solitaire_env.utils.files import PathLike, check_format, check_writable, read_json, write_text

FORMAT = 1
MAX_BYTES = 1_000_000_000
#: A program that writes the file anew may round its figures by this much.
_ROUNDING = 1e-6


def check_path(path: PathLike) -> None:
    """Refuse a path that scores cannot be saved to."""
    if Path(path).suffix.lower() != ".json":
        raise ValueError(f"{os.fspath(path)} must end in .json")
    check_writable(path)


def write_scores(path: PathLike, summary: Mapping[str, Any], reports: Mapping[str, list[Report]]) -> None:
    """Write the summary, and then each report, with a line for each game."""
    check_path(path)
    tasks = {task: [_stored(report) for report in seeds] for task, seeds in reports.items()}
    text = json.dumps({"format": FORMAT, "benchmark": VERSION, **summary, "tasks": tasks})
    # Within a string every quote is escaped, so these patterns match only the file's structure.
    write_text(path, text.replace('{"agent": ', '\n{"agent": ').replace('{"deal": ', '\n{"deal": ') + "\n")


def _stored(report: Report) -> Row:
    games = [vars(game) | {"moves": " ".join(game.moves)} for game in report.games]
    return {"agent": report.agent, "version": report.settings["version"], **_figures(report), "games": games}


def _figures(report: Report) -> Row:
    return {"win_rate": report.win_rate, "mean_cards": report.mean_cards}


def read_scores(path: PathLike) -> tuple[Any, dict[str, list[Report]]]:
    """The file's contents, and the reports in it. Every game is replayed, and must give what the file states."""
    stored = read_json(path, MAX_BYTES)
    where = os.fspath(path)
    if not (isinstance(stored, dict) and "benchmark" in stored):
        raise ValueError(f"{where} is not a file of scores, as Scores.save writes them")
    check_format(where, stored.get("format"), FORMAT)
    if stored["benchmark"] != VERSION:
        found = reprlib.repr(stored["benchmark"])
        raise ValueError(f"{where} is of benchmark version {found}, and this release scores version {VERSION}")
    reports: dict[str, list[Report]] = {}
    try:
        for name, seeds in _field(stored, "tasks", dict).items():
            where = f"{os.fspath(path)}, {name}"
            task = task_named(name)
            if task in reports or not isinstance(seeds, list):
                raise ValueError("a task must come once, with a list of reports")
            reports[task] = []
            for number, each in enumerate(seeds, 1):
                where = place = f"{os.fspath(path)}, {task}, report {number}"
                settings, games = _settings(task, each), []
                for game in _field(each, "games", list):
                    where = f"{place}, deal {reprlib.repr(game.get('deal') if isinstance(game, dict) else None)}"
                    games.append(_replayed_game(settings, game))
                where = place
                if not games:
                    raise ValueError("it has no games")
                reports[task].append(Report(settings, games))
                check_figures(each, _figures(reports[task][-1]))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{where}: {error}") from None
    return stored, reports


def _field(stored: Any, key: str, kind: type) -> Any:
    if not (isinstance(stored, dict) and key in stored):
        raise ValueError(f"it has no {key!r}")
    if not isinstance(stored[key], kind):
        raise ValueError(f"{key} cannot be {reprlib.repr(stored[key])}")
    return stored[key]


def _settings(task: str, stored: Any) -> Row:
    """The settings of a report that follows the benchmark's protocol."""
    names = {key: _field(stored, key, str) for key in ("agent", "version")}
    return variant_cells(Variant.of(task, {})) | names | {"deals": "numbered", "max_steps": STEP_LIMIT}


def _replayed_game(settings: Row, stored: Any) -> Played:
    row = {key: whole_number(key, _field(stored, key, object), 0) for key in ("deal", "cards", "illegal")}
    row |= {key: flag(key, _field(stored, key, object)) for key in ("won", "truncated")}
    game = replayed(settings, row["deal"], _field(stored, "moves", str).split())
    check_figures(row, {"cards": game.cards, "won": game.won, "truncated": not (game.won or game.lost)})
    winnable = None if stored.get("winnable") is None else flag("winnable", stored["winnable"])
    return Played.of(checked_row(settings | row | {"moves": game.moves, "winnable": winnable}))


def check_figures(stated: Mapping[str, Any], found: Mapping[str, Any]) -> None:
    """Raise a ValueError for the first figure in `found` that is `stated` otherwise."""
    for key, figure in found.items():
        if not _agree(stated.get(key), figure):
            raise ValueError(f"{key} cannot be {reprlib.repr(stated.get(key))}: the moves give {figure}")


def _agree(stated: Any, found: Any) -> bool:
    if isinstance(found, dict):
        same_keys = isinstance(stated, dict) and stated.keys() == found.keys()
        return same_keys and all(_agree(stated[key], found[key]) for key in found)
    if isinstance(found, tuple):
        return isinstance(stated, list) and len(stated) == len(found) and all(map(_agree, stated, found))
    if isinstance(found, float):
        return isinstance(stated, int | float) and found - _ROUNDING <= stated <= found + _ROUNDING
    return bool(stated == found)
