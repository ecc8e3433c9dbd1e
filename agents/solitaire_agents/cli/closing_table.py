"""The table that ends `solitaire train`."""

from pathlib import Path
from statistics import fmean
from typing import Any

from solitaire_agents.cli.evaluate import print_reports
from solitaire_agents.evaluation.evaluate import evaluate
from solitaire_agents.evaluation.report import Report, table
from solitaire_agents.training.plans import Plan

#: The lowest head start at which the default run wins most games of standard Shady Lanes.
_WINNABLE_HEAD_START = 7


def print_closing_tables(plan: Plan, folders: list[Path], games: int) -> None:
    """Score the runs, which share `plan` but for their seeds, beside random and greedy play at each head start."""
    low, high = plan.env.head_starts
    won = False
    for head_start in range(high, low - 1, -1):
        options: dict[str, Any] = plan.rule_options | {"head_start": head_start}
        options |= {"deals": "winnable"} if plan.env.deals == "winnable" else {}
        reports = [evaluate(each, plan.game_id, games=games, **options) for each in ("random", "greedy", *folders)]
        trained = reports[2:]
        if len(trained) == 1:
            print_reports(reports)
        else:
            print(f"\n{reports[0].title}, with 95% intervals\n{table(reports)}")
            print(_over_seeds(trained))
        won |= any(report.win_rate for report in trained)
    if not won and plan.game_id == "ShadyLanes-v0" and high < _WINNABLE_HEAD_START:
        print(
            "\nNo game was won. A head start puts the low ranks at home, which makes the game easier. Try the task "
            f"shady-lanes-medium, which is: solitaire train shady-lanes --head-start {_WINNABLE_HEAD_START}"
        )


def _over_seeds(reports: list[Report]) -> str:
    wins, cards = [report.win_rate for report in reports], [report.mean_cards for report in reports]
    return (
        f"Mean of {len(reports)} seeds, with the worst and the best: {fmean(wins):.1%} won ({min(wins):.1%} to "
        f"{max(wins):.1%}), {fmean(cards):.1f} cards ({min(cards):.1f} to {max(cards):.1f})"
    )
