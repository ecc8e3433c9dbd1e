"""The ladder of standard Shady Lanes: the share won at each head start, as a table and as docs/ladder.png.

    python benchmarks/ladder.py

The games are kept in --out, so an interrupted run goes on where it stopped.
"""

import argparse
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from solitaire_agents import evaluate, solve_deals
from solitaire_agents.evaluation.intervals import percent, share_interval
from timing import print_header, print_row

GAME = "ShadyLanes-v0"
HEAD_STARTS = range(9, -1, -1)
AGENTS = {"random": "#8c8c8c", "greedy": "#c48a00", "ppo": "#1f6fd0", "value": "#1e8a4c"}
#: On the hard rungs the solver uses all of its budget, so it gets fewer deals, and less than its default.
SOLVER_DEALS, SOLVER_NODES = 200, 400_000


def wins_at(player: str, head_start: int, folder: Path) -> tuple[int, int]:
    """The games that an agent or the solver wins, and how many it plays."""
    out = folder / f"{player}-standard-{head_start}.csv"
    if player == "solver":
        deals = range(1, SOLVER_DEALS + 1)
        survey = solve_deals(GAME, deals, head_start=head_start, max_nodes=SOLVER_NODES, out=out, progress=False)
        return survey.count("winnable"), SOLVER_DEALS
    report = evaluate(player, GAME, head_start=head_start, out=out, progress=False)
    return report.wins, len(report.games)


def plot(results: dict[str, list[tuple[int, int]]]) -> Figure:
    """A line for each player, with its 95% interval as a band."""
    figure = Figure(figsize=(7, 3.2), layout="constrained")
    axes = figure.subplots()
    for player, rungs in reversed(results.items()):
        colour, style = AGENTS.get(player, "black"), "o-" if player in AGENTS else "--"
        label = player if player in AGENTS else "solver, seeing the stock (at least)"
        axes.plot(HEAD_STARTS, [wins / games for wins, games in rungs], style, color=colour, label=label, ms=4)
        low, high = zip(*(share_interval(*rung) for rung in rungs), strict=True)
        axes.fill_between(HEAD_STARTS, low, high, color=colour, alpha=0.12, linewidth=0)
    axes.set(xticks=HEAD_STARTS, xlabel="head start: ranks that begin at home", ylabel="Shady Lanes deals won")
    axes.invert_xaxis()
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    return figure


def main() -> None:
    """Print the table, and write the picture."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path("runs/table"), help="a folder (default runs/table)")
    folder = parser.parse_args().out
    folder.mkdir(parents=True, exist_ok=True)
    results = {player: [wins_at(player, rung, folder) for rung in HEAD_STARTS] for player in (*AGENTS, "solver")}
    print_header("Head start", *(f"`{agent}`" for agent in AGENTS), "Solver")
    for head_start, row in zip(HEAD_STARTS, zip(*results.values(), strict=True), strict=True):
        print_row(head_start, *(percent(wins / games, share_interval(wins, games)) for wins, games in row))
    plot(results).savefig(Path(__file__).parents[1] / "docs" / "ladder.png", dpi=120)


if __name__ == "__main__":
    main()
