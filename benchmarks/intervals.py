"""How often the 95% intervals hold the truth, and how often seeds of one method seem to differ.

    python benchmarks/intervals.py

Real games on deals above the benchmark's stand for all deals. Each trial draws some of them, with replacement.
"""

import argparse
import itertools
import runpy

import numpy as np
import torch

from solitaire_agents import NetworkAgent, Report, compare, evaluate
from solitaire_agents.evaluation.intervals import Interval
from timing import ROOT, print_header, print_row

SIZES = (20, 50, 100, 1000)
FIRST_DEAL = 20_001
INDEFATIGABLE = "Indefatigable-v0"
LANES = "ShadyLanes-v0"
#: The game, its rules, the agents, and the pairs of them that are compared.
CASES = [
    (INDEFATIGABLE, "standard", ["search", "ppo", "greedy", "random"], [(0, 1), (1, 2), (1, 3), (2, 3)]),
    (LANES, "pysol", ["greedy", "random"], [(0, 1)]),
]


def drawn(report: Report, indices: list[int]) -> Report:
    """The report of the games at these places."""
    return Report(report.settings, [report.games[index] for index in indices])


def figures(reports: list[Report]) -> tuple[tuple[float, float], tuple[Interval, Interval]]:
    """One report's wins and cards, or the differences of two; and their intervals."""
    if len(reports) == 1:
        return (reports[0].win_rate, reports[0].mean_cards), (reports[0].win_interval, reports[0].cards_interval)
    result = compare(reports[0], reports[1])
    return (result.win_difference, result.cards_difference), (result.win_interval, result.cards_interval)


def coverage(reports: list[Report], size: int, trials: int) -> str:
    """The shares of the trials in which the intervals of wins and of cards hold the figures of all games."""
    generator = np.random.default_rng(size)
    truths = figures(reports)[0]
    held = np.zeros(2)
    for indices in generator.integers(len(reports[0].games), size=(trials, size)).tolist():
        intervals = figures([drawn(report, indices) for report in reports])[1]
        held += [low <= truth <= high for truth, (low, high) in zip(truths, intervals, strict=True)]
    return " / ".join(f"{count / trials:.1%}" for count in held)


def intervals(deals: range, trials: int) -> None:
    """Print the coverage of each agent's intervals, and of each comparison's."""
    print_header("Wins / cards covered", "Won", *(f"{size:,} deals" for size in SIZES))
    for game_id, rules, names, pairs in CASES:
        reports = [evaluate(name, game_id, deals, rules=rules, progress=False) for name in names]
        for chosen in [[report] for report in reports] + [[reports[a], reports[b]] for a, b in pairs]:
            label = f"{game_id} `{rules}`, " + " minus ".join(report.agent for report in chosen)
            print_row(label, f"{figures(chosen)[0][0]:.1%}", *(coverage(chosen, size, trials) for size in SIZES))


def seeds(count: int, steps: int, deals: range) -> None:
    """Train one method with several seeds, and print how often two sets of them differ at p < 0.05."""
    train = runpy.run_path(str(ROOT / "agents" / "examples" / "ppo.py"))["train"]
    reports = []
    for seed in range(count):
        network = train(INDEFATIGABLE, steps, seed)
        agent = NetworkAgent(lambda observations, _, network=network: network(torch.from_numpy(observations))[0])
        reports.append(evaluate(agent, INDEFATIGABLE, deals, progress=False))
    print("\nThe seeds won", ", ".join(f"{report.win_rate:.1%}" for report in reports))
    print_header("Compared", "Trials", "Wins differ", "Cards differ")
    orders = [np.random.default_rng(trial).permutation(count).tolist() for trial in range(1000)]
    threes = [compare([reports[i] for i in order[:3]], [reports[i] for i in order[3:6]]) for order in orders]
    ones = [compare(first, second) for first, second in itertools.combinations(reports, 2)]
    for label, results in (("Three seeds with three, as lists", threes), ("One seed with one", ones)):
        shares = np.mean([(result.win_p_value < 0.05, result.cards_p_value < 0.05) for result in results], axis=0)
        print_row(label, f"{len(results):,}", *(f"{share:.1%}" for share in shares))


def main() -> None:
    """Print both tables."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--games", type=int, default=3000, help="the real games of each agent (default 3000)")
    parser.add_argument("--trials", type=int, default=1000, help="for each cell; 0 for no table (default 1000)")
    parser.add_argument("--seeds", type=int, default=12, help="6 or more; 0 for no table (default 12)")
    parser.add_argument("--steps", type=int, default=36_000, help="of examples/ppo.py, for each seed (default 36000)")
    args = parser.parse_args()
    torch.set_num_threads(1)
    if args.trials:
        intervals(range(FIRST_DEAL, FIRST_DEAL + args.games), args.trials)
    if args.seeds:
        seeds(args.seeds, args.steps, range(FIRST_DEAL, FIRST_DEAL + 1000))


if __name__ == "__main__":
    main()
