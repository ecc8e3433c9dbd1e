"""Put the games of `search`, which define a score of 1, into the package, with its row of the reference results.

    solitaire benchmark search --workers 2 --out search-games
    python benchmarks/ship_search.py search-games

Only finished tasks are shipped, and the reference row is replaced once all six are.
"""

import argparse
import lzma
import tempfile
from dataclasses import replace
from pathlib import Path

from solitaire_agents import Report, Scores
from solitaire_agents.evaluation.benchmark_tasks import BENCHMARK_TASKS
from solitaire_agents.evaluation.scores import SEARCH_FILE, result_of
from solitaire_agents.evaluation.verdicts import BENCHMARK_DEALS
from solitaire_agents.evaluation.winnability import is_winnable
from solitaire_env.games import plain_name
from solitaire_env.utils.files import replacing


def finished_reports(folder: Path) -> dict[str, list[Report]]:
    """Return the report of each task that is finished, with the shipped verdicts of its deals."""
    reports = {}
    for task_id in BENCHMARK_TASKS:
        path = folder / f"{plain_name(task_id)}-0.csv"
        report = Report.load(path) if path.exists() else None
        if report is None or len(report.games) < len(BENCHMARK_DEALS):
            print(f"{task_id} is not finished")
            continue
        games = [replace(game, winnable=game.won or is_winnable(report.settings, game.deal)) for game in report.games]
        reports[task_id] = [Report(report.settings, games)]
    return reports


def main() -> None:
    """Check that the games give the benchmark's anchors, and ship them."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="the folder that `solitaire benchmark search --out` filled")
    scores = Scores("search", "open", finished_reports(parser.parse_args().folder))
    row = result_of(scores)
    for task_id, (result,) in row.results.items():
        anchor = BENCHMARK_TASKS[task_id].search
        print(f"{task_id}: the games give {result}, and the anchor is {anchor}")
        # An anchor has three significant digits.
        if float(f"{result:.3g}") != anchor:
            parser.exit(1, "They differ, so nothing is shipped.\n")

    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "search.json")
        scores.save(plain)
        with replacing(SEARCH_FILE) as temporary:
            temporary.write_bytes(lzma.compress(plain.read_bytes(), preset=9 | lzma.PRESET_EXTREME))
    if scores.score is not None:
        from reference_runs import ship

        ship({"search": row.stored()})


if __name__ == "__main__":
    main()
