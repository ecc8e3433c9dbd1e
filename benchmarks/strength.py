"""The agents' tables in docs/results.md: every shipped agent on deals 1 to 1,000, under every rule set.

    python benchmarks/strength.py

The games are kept in --out, so an interrupted run goes on where it stopped.
"""

import argparse
from itertools import pairwise
from pathlib import Path
from typing import Any

from solitaire_agents import Report, compare, evaluate, shipped
from solitaire_agents.common.processes import all_cores
from solitaire_env import Game
from timing import print_header, print_row

LANES = "ShadyLanes-v0"
INDEFATIGABLE = "Indefatigable-v0"
#: For each game: a row's label, the end of its files' names, and its options.
ROWS: dict[str, list[tuple[str, str, dict[str, Any]]]] = {
    LANES: [
        ("`standard`", "standard-0", {}),
        ("`standard`, head start 6", "standard-6", {"head_start": 6}),
        ("`pysol`", "pysol-0", {"rules": "pysol"}),
    ],
    INDEFATIGABLE: [
        (f"`{rules}`", f"indefatigable-{rules}", {"rules": rules}) for rules in ("standard", "pysol", "rows")
    ],
}


def agents_for(game_id: str, options: dict[str, Any]) -> list[str]:
    """List the agents that play a game, weakest first. `distilled` is left out where it has the weights of `ppo`."""
    variant = Game(game_id, **options).variant
    names = ["random", "greedy", "ppo"]
    if shipped.find("distilled", variant) != shipped.find("ppo", variant):
        names.append("distilled")
    if shipped.find("value", variant):
        names.append("value")
    return [*names, "search"]


def play(name: str, game_id: str, out: Path, workers: int, options: dict[str, Any]) -> Report:
    """Play one agent's games. Only `search` in Shady Lanes is slow enough to gain by workers."""
    is_slow = name == "search" and game_id == LANES
    return evaluate(f"shipped:{name}", game_id, out=out, workers=workers if is_slow else 1, progress=False, **options)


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
            reports: list[Report] = []
            for name in agents_for(game_id, options):
                report = play(name, game_id, args.out / f"{name}-{stem}.csv", args.workers, options)
                cells = report.summary()
                print_row("" if reports else label, name, cells["won"], cells["mean cards"], cells["of winnable"])
                reports.append(report)
            comparisons += [f"- {game_id} {label}, {compare(after, before)}" for before, after in pairwise(reports[1:])]
    print("", *comparisons, sep="\n")


if __name__ == "__main__":
    main()
