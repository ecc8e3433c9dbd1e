"""The table of docs/evaluation.md: every agent and the solver, under every rule set.

    python benchmarks/strength.py

The games are kept in --out, so an interrupted run goes on where it stopped.
"""

import argparse
from pathlib import Path
from typing import Any

from timing import print_header, print_row

from solitaire_agents import Report, compare, evaluate
from solitaire_agents.evaluation.intervals import average, percent, wilson
from solitaire_agents.evaluation.verdicts import benchmark_verdicts
from solitaire_agents.jobs.processes import all_cores
from solitaire_agents.players.loading import NAMES
from solitaire_env import games

ROWS: list[tuple[str, dict[str, Any]]] = [
    *(("Indefatigable-v0", {"rules": rules}) for rules in ("standard", "pysol", "rows")),
    *(("ShadyLanes-v0", {"rules": rules}) for rules in ("standard", "pysol")),
    ("ShadyLanes-v0", {"rules": "standard", "deals": "winnable"}),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path("runs/table"), help="a folder (default runs/table)")
    parser.add_argument("--workers", type=int, default=all_cores(), help="for search on Shady Lanes")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    comparisons = []
    print_header("Definition", "Agent", "Deals", "Won", "Mean cards", "Of the deals known to be winnable")
    for game_id, options in ROWS:
        game = games.find(game_id)
        label = f"{game.NAME} " + ", ".join(f"`{value}`" for value in options.values())
        reports: dict[str, Report] = {}
        for name in NAMES:
            slow = name == "search" and game.HAS_STOCK
            out = args.out / ("-".join([games.plain_name(game_id), *options.values(), name]) + ".csv")
            # A built deal takes the search several times as long as a random one.
            count = 1000 if not slow else 100 if "deals" in options else 200
            reports[name] = evaluate(
                name, game_id, games=count, out=out, workers=args.workers if slow else 1, **options
            )
            cells = reports[name].summary()
            print_row(
                label * (name == NAMES[0]), name, *(cells[k] for k in ("games", "won", "mean cards", "of winnable"))
            )
        if "deals" in options:
            print_row("", "as built", "1,000", "100%", game.CARDS, "")
        else:
            survey = benchmark_verdicts(game_id, **options)
            won = percent(survey.share_winnable, wilson(survey.count("winnable"), len(survey.verdicts)))
            print_row("", "solver", "1,000", won, average(survey.mean_cards, survey.cards_interval), "")
        shared = Report(reports["ppo"].settings, reports["ppo"].games[: len(reports["search"].games)])
        comparisons += [
            (label, compare(reports["ppo"], reports["greedy"])),
            (label, compare(reports["search"], shared)),
        ]
    print()
    for label, comparison in comparisons:
        print(f"- {label}, {comparison}")


if __name__ == "__main__":
    main()
