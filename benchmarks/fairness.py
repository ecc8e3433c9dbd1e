"""What `fair=True` costs: `benchmark("ppo")` against plain `evaluate` on the same six tasks. The limit is 1.10.

python benchmarks/fairness.py
"""

import argparse
import time
from collections.abc import Callable
from statistics import median

from solitaire_agents import benchmark, evaluate
from solitaire_agents.evaluation.benchmark_tasks import TASKS
from timing import machine, one_core, print_header, print_row

LIMIT = 1.10


def seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--games", type=int, default=1000, help="deals of each task (default 1000)")
    parser.add_argument("--rounds", type=int, default=3, help="pairs of timings (default 3)")
    args = parser.parse_args()
    print(machine())

    def pair(games: int) -> tuple[float, float]:
        plain = seconds(lambda: [evaluate("ppo", task, games=games, progress=False) for task in TASKS])
        return plain, seconds(lambda: benchmark("ppo", games=games, progress=False))

    pair(2)
    pairs = [pair(args.games) for _ in range(args.rounds)]
    ratio = median(fair / plain for plain, fair in pairs)
    print_header(f"`ppo`, {args.games:,} deals a task", "`evaluate`", "`benchmark`", "Ratio", f"At most {LIMIT:.2f}")
    times = (f"{median(each):.1f} s" for each in zip(*pairs, strict=True))
    print_row("Processor time", *times, f"{ratio:.2f}", "met" if ratio <= LIMIT else "MISSED")


if __name__ == "__main__":
    with one_core():
        main()
