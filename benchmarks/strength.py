"""The tables of docs/results.md: every agent and the solver, under every rule set.

    python benchmarks/strength.py

The games are kept in --out, so an interrupted run goes on where it stopped.
"""

import argparse
from itertools import pairwise
from pathlib import Path
from typing import Any

from solitaire_agents import Report, benchmark_verdicts, compare, evaluate, shipped
from solitaire_agents.common.processes import all_cores
from solitaire_agents.evaluation.intervals import average, percent, share_interval
from solitaire_env import Game
from timing import print_header, print_row

LANES, INDEFATIGABLE = "ShadyLanes-v0", "Indefatigable-v0"
AGENTS = {
    LANES: ("random", "greedy", "ppo", "distilled", "value", "search"),
    INDEFATIGABLE: ("random", "greedy", "ppo", "search"),
}
#: For each game: a row's label, the end of its files' names, and its options.
ROWS: dict[str, list[tuple[str, str, dict[str, Any]]]] = {
    LANES: [
        ("`standard`", "standard-0", {}),
        ("`standard`, head start 6", "standard-6", {"head_start": 6}),
        ("`pysol`", "pysol-0", {"rules": "pysol"}),
        ("`standard`, `winnable`", "standard-winnable", {"deals": "winnable"}),
    ],
    INDEFATIGABLE: [
        (f"`{rules}`", f"indefatigable-{rules}", {"rules": rules}) for rules in ("standard", "pysol", "rows")
    ],
}


def has_own_distilled(game_id: str, deals: str = "random", **rules: Any) -> bool:
    """Whether `distilled` has other weights than `ppo` for this game."""
    variant = Game(game_id, **rules).variant
    return shipped.find("distilled", variant, deals) != shipped.find("ppo", variant, deals)


def play(name: str, game_id: str, out: Path, workers: int, options: dict[str, Any]) -> Report:
    """One agent's games. `search` takes long over a built deal, so it gets fewer of those."""
    slow = name == "search" and game_id == LANES
    games = 100 if slow and "deals" in options else 1000
    return evaluate(name, game_id, games=games, out=out, workers=workers if slow else 1, progress=False, **options)


def main() -> None:
    """Print a table for each game, and then each agent against the one before it."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path("runs/table"), help="a folder (default runs/table)")
    parser.add_argument("--workers", type=int, default=all_cores(), help="for search on Shady Lanes")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    comparisons = []
    for game_id, rows in ROWS.items():
        print_header(game_id, "Agent", "Won", "Mean cards", "Of the deals known to be winnable")
        for label, stem, options in rows:
            names = [name for name in AGENTS[game_id] if name != "distilled" or has_own_distilled(game_id, **options)]
            reports = [play(name, game_id, args.out / f"{name}-{stem}.csv", args.workers, options) for name in names]
            for report in reports:
                cells = report.summary()
                print_row(
                    label * (report is reports[0]),
                    report.agent,
                    cells["won"],
                    cells["mean cards"],
                    cells["of winnable"],
                )
            if options.keys() <= {"rules"}:
                survey = benchmark_verdicts(game_id, **options)
                won = percent(survey.share_winnable, share_interval(survey.count("winnable"), len(survey.verdicts)))
                print_row("", "solver", won, average(survey.mean_cards, survey.cards_interval), "")
            for before, after in pairwise(reports[1:]):
                shared = Report(before.settings, before.games[: len(after.games)])
                comparisons.append(f"- {game_id} {label}, {compare(after, shared)}")
    print("", *comparisons, sep="\n")


if __name__ == "__main__":
    main()
