"""The ladder of standard Shady Lanes: two tables, and docs/ladder.png.

    python benchmarks/ladder.py

At each head start they show the share that each agent wins, and the shipped verdicts: won, lost and open.
The agents' games are kept in --out, so an interrupted run goes on where it stopped.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from solitaire_agents import Survey, benchmark_verdicts, evaluate
from solitaire_agents.evaluation.intervals import percent, share_interval
from timing import print_header, print_row

GAME = "ShadyLanes-v0"
HEAD_STARTS = range(9, -1, -1)
AGENTS = {"random": "#6b6b6b", "greedy": "#c48a00", "ppo": "#1f6fd0", "value": "#14683a"}
#: For each status, from the bottom of a bar to its top: its label and colour.
VERDICTS = {
    "winnable": ("won with sight of the stock", "#bfe3c8"),
    "unknown": ("open", "#e8e8e8"),
    "unwinnable": ("proved lost", "#f2c4bd"),
}


def wins_at(agent: str, head_start: int, folder: Path) -> tuple[int, int]:
    """The games that an agent wins, and how many it plays."""
    out = folder / f"{agent}-standard-{head_start}.csv"
    report = evaluate(agent, GAME, head_start=head_start, out=out, progress=False)
    return report.wins, len(report.games)


def print_verdicts(surveys: list[Survey]) -> None:
    """A row for each survey. The interval takes the open deals as lost at its lower end, and as won at its upper."""
    print_header("Rules", "Head start", "Won", "Lost", "Open", "Winnable, with 95% confidence", "Mean cards")
    for survey in surveys:
        shares = [survey.count(status) / len(survey.verdicts) for status in ("winnable", "unwinnable", "unknown")]
        low, high = survey.interval
        print_row(
            f"`{survey.variant.rules}`",
            survey.variant.head_start,
            *(f"{share:.1%}" for share in shares),
            f"{low:.1%} to {high:.1%}",
            f"{survey.mean_cards:.1f}",
        )


def plot(surveys: list[Survey], win_rates: dict[str, list[float]]) -> Figure:
    """A bar of verdicts for each head start, and over them a line for each agent."""
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    axes = figure.subplots()
    bottoms = np.zeros(len(surveys))
    for status, (label, colour) in VERDICTS.items():
        shares = np.array([survey.count(status) / len(survey.verdicts) for survey in surveys])
        axes.bar(HEAD_STARTS, shares, bottom=bottoms, width=0.92, color=colour, label=label)
        bottoms += shares
    for agent, rates in reversed(win_rates.items()):
        axes.plot(HEAD_STARTS, rates, "o-", color=AGENTS[agent], label=f"won by {agent}", ms=4, clip_on=False)
    axes.set(xticks=HEAD_STARTS, ylim=(0, 1), xlabel="head start: ranks that begin at home", ylabel="deals 1 to 1,000")
    axes.invert_xaxis()
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside right center")
    return figure


def main() -> None:
    """Print the tables, and write the picture."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path("runs/table"), help="a folder (default runs/table)")
    folder = parser.parse_args().out
    folder.mkdir(parents=True, exist_ok=True)

    surveys = [benchmark_verdicts(GAME, head_start=head_start) for head_start in HEAD_STARTS]
    print_verdicts([*surveys, benchmark_verdicts(GAME, rules="pysol")])

    results = {agent: [wins_at(agent, head_start, folder) for head_start in HEAD_STARTS] for agent in AGENTS}
    print_header("Head start", *(f"`{agent}`" for agent in AGENTS))
    for head_start, row in zip(HEAD_STARTS, zip(*results.values(), strict=True), strict=True):
        print_row(head_start, *(percent(wins / games, share_interval(wins, games)) for wins, games in row))
    win_rates = {agent: [wins / games for wins, games in rungs] for agent, rungs in results.items()}
    plot(surveys, win_rates).savefig(Path(__file__).parents[1] / "docs" / "ladder.png", dpi=120)


if __name__ == "__main__":
    main()
