"""The share of Indefatigable deals that can be won, under every rule set.

python benchmarks/winnability.py
"""

import argparse

from solitaire_agents import solve_deals
from solitaire_agents.common.processes import all_cores
from solitaire_agents.evaluation.intervals import percent
from timing import print_header, print_row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--deals", type=int, default=100_000, help="how many, from deal 1")
    parser.add_argument("--workers", type=int, default=all_cores())
    args = parser.parse_args()
    print_header("Rules", "Redeals", "Winnable", "Unknown", "Winnable with `when_stuck`", "Unknown")
    for rules in ("standard", "pysol", "rows"):
        for redeals in range(3):
            cells = []
            for when_stuck in (False, True):
                survey = solve_deals(
                    "Indefatigable-v0",
                    range(1, args.deals + 1),
                    rules=rules,
                    redeals=redeals,
                    when_stuck=when_stuck,
                    workers=args.workers,
                    progress=False,
                )
                cells += [percent(survey.share_winnable, survey.interval, 3), str(survey.count("unknown"))]
            print_row(f"`{rules}`", redeals, *cells)


if __name__ == "__main__":
    main()
