"""The JSON file of a `Scores`. It holds the moves of every game, so each figure in it can be checked."""

import json
import os
import reprlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from solitaire_agents.common.parallel import variant_cells
from solitaire_agents.common.rows import Row
from solitaire_agents.evaluation.benchmark_tasks import VERSION, TaskReports, task_named
from solitaire_agents.evaluation.records import CONDITION_COLUMNS, Played, checked_row, replayed
from solitaire_agents.evaluation.report import Report
from solitaire_agents.legacy import upgrade_benchmark_settings
from solitaire_env.engine.variant import Variant
from solitaire_env.games import STEP_LIMIT
from solitaire_env.utils.checks import flag, whole_number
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

    reports: dict[str, list[Report]] = {}
    with errors_in(file_name):
        for name, seeds in stored["tasks"].items():
            task_id = task_named(name)
            if task_id in reports:
                raise ValueError(f"{task_id} comes twice")
            reports[task_id] = [
                _replayed_report(task_id, seed, number, stored["format"]) for number, seed in enumerate(seeds, 1)
            ]
    return reports


def _replayed_report(task_id: str, stored: Row, number: int, file_format: int) -> Report:
    with errors_in(f"{task_id}, report {number}"):
        settings = variant_cells(Variant.of(task_id, {})) | {"deals": "numbered", "max_steps": STEP_LIMIT}
        settings |= {"agent": str(stored["agent"]), "version": str(stored["version"])}
        if file_format == 1:
            settings = upgrade_benchmark_settings(settings)
        else:
            settings |= {key: _optional_flag(stored, key) for key in ("fair", "no_repeat")}
            settings["temperature"] = float(stored["temperature"])
            settings["simulations"] = whole_number("simulations", stored["simulations"], 0)
        report = Report(settings, [_replayed_game(settings, game) for game in stored["games"]])
        check_figures(stored, _figures(report))
    return report


def _replayed_game(settings: Row, stored: Row) -> Played:
    deal = whole_number("deal", stored["deal"], 1)
    with errors_in(f"deal {deal}"):
        game = replayed(settings, deal, str(stored["moves"]).split())
        found = {"cards": game.cards, "won": game.won, "truncated": not (game.won or game.lost)}
        check_figures(stored, found)
        illegal = whole_number("illegal", stored["illegal"], 0)
        winnable = _optional_flag(stored, "winnable")
        row = settings | found | {"deal": deal, "illegal": illegal, "winnable": winnable, "moves": game.moves}
        return Played.of(checked_row(row))


def _optional_flag(stored: Row, key: str) -> bool | None:
    return None if stored.get(key) is None else flag(key, stored[key])


@contextmanager
def errors_in(place: str) -> Iterator[None]:
    """Turn an error in the block, which reads JSON of any shape, into a ValueError that names a place in the file."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{place}: it has no {error}") from None
    except (TypeError, ValueError, AttributeError, ArithmeticError) as error:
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
