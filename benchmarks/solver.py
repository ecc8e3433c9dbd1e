"""The solver on the benchmark deals: its verdicts against an independent solver's, and its time against CartPole's.

python benchmarks/solver.py
"""

import json
import time
from pathlib import Path
from statistics import fmean
from typing import Any

from solitaire_env import Game, Solution, solve
from timing import cartpole, machine, one_core, print_header, print_row

REFERENCE = Path(__file__).parents[1] / "tests" / "data" / "indefatigable-unwinnable.jsonl"


def timed(game_id: str, deal: int, options: dict[str, Any]) -> tuple[Solution, float]:
    """Deal and solve. The line is then replayed, off the clock."""
    began = time.perf_counter()
    game = Game(game_id, deal, **options)
    solution = solve(game)
    seconds = time.perf_counter() - began
    for move in solution.moves:
        game.play(move)
    if game.cards != solution.cards or game.won != (solution.status == "winnable"):
        raise SystemExit(f"the line for deal {deal} does not replay")
    return solution, seconds


def main() -> None:
    print(machine())
    peer = cartpole()
    print_header(
        "Indefatigable, deals 1 to 10,000",
        "Unknown",
        "Unlike the reference",
        "Time a deal",
        "In CartPole steps",
        "Moves a win",
    )
    for line in REFERENCE.read_text().splitlines():
        reference = json.loads(line)
        options, lost = reference["options"], set(reference["unwinnable"])
        timed("Indefatigable-v0", 20_000, options)
        results, peers = {}, []
        for deal in range(1, 10_001):
            results[deal] = timed("Indefatigable-v0", deal, options)
            if deal % 2000 == 0:
                peers.append(peer())
        seconds = fmean(seconds for _, seconds in results.values())
        solutions = [solution for solution, _ in results.values()]
        print_row(
            f"`{options['rules']}`, `redeals={options['redeals']}`",
            sum(solution.status == "unknown" for solution in solutions),
            len(lost ^ {deal for deal, (solution, _) in results.items() if solution.status == "unwinnable"}),
            f"{1000 * seconds:.2f} ms",
            f"{seconds / fmean(peers):.0f}",
            f"{fmean(len(solution.moves) for solution in solutions if solution.status == 'winnable'):.0f}",
        )

    print_header("Shady Lanes, deals 1 to 100", "Won", "Mean cards", "Most cards", "Time a deal", "Longest")
    for rules in ("standard", "pysol"):
        timed("ShadyLanes-v0", 20_000, {"rules": rules})
        lines, times = zip(*(timed("ShadyLanes-v0", deal, {"rules": rules}) for deal in range(1, 101)), strict=True)
        cards = [solution.cards for solution in lines]
        print_row(
            f"`{rules}`",
            cards.count(104),
            f"{fmean(cards):.1f}",
            max(cards),
            f"{fmean(times):.2f} s",
            f"{max(times):.2f} s",
        )


if __name__ == "__main__":
    with one_core():
        main()
