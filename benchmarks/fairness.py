"""What fair play costs a user's own function. A network gets no copy of the game, and pays nothing.

    python benchmarks/fairness.py

The function does next to nothing, so this is the most that fair play can cost.
"""

import argparse
import time
from statistics import median

from solitaire_agents import evaluate
from solitaire_env import Game
from timing import machine, one_core, print_header, print_row

TASK = "ShadyLanesMedium-v0"


def first_action(game: Game) -> int:
    """Play the first move that is offered."""
    return game.legal_actions()[0]


def seconds_a_move(games: int, fair: bool) -> float:
    """Return the processor time of a move in `evaluate`."""
    began = time.process_time()
    report = evaluate(first_action, TASK, games=games, fair=fair, progress=False)
    return (time.process_time() - began) / sum(len(game.moves) for game in report.games)


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--games", type=int, default=200, help="deals in each timing (default 200)")
    parser.add_argument("--rounds", type=int, default=5, help="pairs of timings (default 5)")
    args = parser.parse_args()
    print(machine())

    seconds_a_move(2, fair=True)
    pairs = [(seconds_a_move(args.games, False), seconds_a_move(args.games, True)) for _ in range(args.rounds)]
    times = [f"{median(column) * 1e6:.0f} µs" for column in zip(*pairs, strict=True)]
    print_header("A trivial function on Medium", "`fair=False`", "Fair", "Ratio")
    print_row("Processor time a move", *times, f"{median(fair / unfair for unfair, fair in pairs):.2f}")


if __name__ == "__main__":
    with one_core():
        main()
