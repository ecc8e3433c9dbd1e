"""The table that ends `solitaire train`."""

from pathlib import Path
from statistics import fmean
from typing import Any

from solitaire_agents.cli.evaluate import print_reports
from solitaire_agents.evaluation.evaluate import evaluate
from solitaire_agents.evaluation.report import Report, table
from solitaire_agents.training.config import RunConfig

#: The lowest head start at which the default run wins most games of standard Shady Lanes.
_WINNABLE_HEAD_START = 7
#: By these names they are the shipped agents even beside a run's folder that is called "random".
_BASELINES = ("shipped:random", "shipped:greedy")


def print_closing_tables(config: RunConfig[Any], runs: list[Path], games: int) -> None:
    """Score the runs, which share `config` but for their seeds, beside random and greedy play at each head start."""
    low, high = config.env.head_starts
    any_won = False
    for head_start in range(high, low - 1, -1):
        options: dict[str, Any] = config.play_options | {"head_start": head_start}
        baselines = [evaluate(name, config.game_id, games=games, **options) for name in _BASELINES]
        trained = [evaluate(run, config.game_id, games=games, **options) for run in runs]
        if len(trained) == 1:
            print_reports(baselines + trained)
        else:
            print(f"\n{baselines[0].title}, with 95% intervals\n{table(baselines + trained)}")
            print(_mean_of_seeds(trained))
        any_won |= any(report.win_rate for report in trained)
    if not any_won and config.game_id == "ShadyLanes-v0" and high < _WINNABLE_HEAD_START:
        print(
            "\nNo game was won. A head start puts the low ranks at home, which makes the game easier. Try the task "
            f"shady-lanes-medium, which is: solitaire train shady-lanes --head-start {_WINNABLE_HEAD_START}"
        )


def _mean_of_seeds(reports: list[Report]) -> str:
    wins = [report.win_rate for report in reports]
    cards = [report.mean_cards for report in reports]
    return (
        f"Mean of {len(reports)} seeds, with the worst and the best: {fmean(wins):.1%} won ({min(wins):.1%} to "
        f"{max(wins):.1%}), {fmean(cards):.1f} cards ({min(cards):.1f} to {max(cards):.1f})"
    )
