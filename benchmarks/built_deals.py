"""The built Shady Lanes deals: what they cost, and how often random and greedy play win them.

python benchmarks/built_deals.py
"""

import time

from solitaire_agents import evaluate
from solitaire_agents.evaluation.intervals import percent
from solitaire_env import winnable_deal
from timing import print_header, print_row


def main() -> None:
    print_header("Rules", "Time to make a deal", "Deals", "`random` wins", "`greedy` wins", "Its mean cards")
    for rules in ("standard", "pysol"):
        for when_stuck in (False, True):
            winnable_deal("ShadyLanes-v0", 0, rules=rules, when_stuck=when_stuck)
            began = time.perf_counter()
            for seed in range(1, 51):
                winnable_deal("ShadyLanes-v0", seed, rules=rules, when_stuck=when_stuck)
            seconds = (time.perf_counter() - began) / 50
            games = 200 if when_stuck else 2000
            random, greedy = (
                evaluate(name, "ShadyLanes-v0", "winnable", games, rules=rules, when_stuck=when_stuck, progress=False)
                for name in ("random", "greedy")
            )
            print_row(
                f"`{rules}`, `when_stuck`" if when_stuck else f"`{rules}`",
                f"{1000 * seconds:.1f} ms",
                f"{games:,}",
                *(percent(report.win_rate, report.win_interval) for report in (random, greedy)),
                f"{greedy.mean_cards:.1f}",
            )


if __name__ == "__main__":
    main()
