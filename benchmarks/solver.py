"""The solver on the benchmark deals: its verdicts, its time and its memory, against the marks that it must meet.

    python benchmarks/solver.py
    python benchmarks/solver.py shady-lanes --deals 30

Indefatigable's verdicts are checked against a separate solver's. Times are of the processor, and are compared with
those of the last release, which runs beside this checkout. It exits with an error if a mark is missed.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from solitaire_agents import benchmark_verdicts
from solitaire_env import Game
from timing import ROOT, checkout, importing_from, machine, one_core, print_header, print_row

LANES, INDEFATIGABLE = "ShadyLanes-v0", "Indefatigable-v0"
RELEASE = "3b7c9f6"
REFERENCE = ROOT / "tests" / "data" / "indefatigable-unwinnable.jsonl"
#: The share of the shipped verdicts that must be decided, by rules and head start.
SHIPPED_MARKS = {("standard", 0): 0.80, ("standard", 4): 0.65, ("standard", 5): 0.88, ("pysol", 0): 0.85}
#: Two timings of the same code differ by up to this factor.
NOISE = 1.1

#: Solves the deals of each line that it reads, and replays their lines off the clock. It runs under any release.
WORKER = """
import json, sys, time
from solitaire_env import Game, solve

for request in sys.stdin:
    game_id, deals, options = json.loads(request)
    results = []
    for deal in deals:
        began = time.process_time()
        game = Game(game_id, deal, **options)
        solution = solve(game)
        seconds = time.process_time() - began
        for move in solution.moves:
            game.play(move)
        assert (game.cards, game.won) == (solution.cards, solution.status == "winnable"), f"deal {deal} does not replay"
        results.append([solution.status, solution.cards, seconds])
    print(json.dumps(results), flush=True)
"""


class Result(NamedTuple):
    """What `solve` gave for one deal, and how long it took."""

    status: str
    cards: int
    seconds: float


class Mark(NamedTuple):
    """A figure, and the limit that it must keep to."""

    name: str
    measured: str
    limit: str
    met: bool


def start_worker(folder: Path) -> subprocess.Popen[str]:
    """Run WORKER on the checkout in `folder`."""
    command = [sys.executable, "-c", WORKER]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=importing_from(folder)
    )


def ask(worker: subprocess.Popen[str], game_id: str, deals: range, options: dict[str, Any]) -> list[Result]:
    """Have a worker solve some deals."""
    assert worker.stdin and worker.stdout
    print(json.dumps([game_id, list(deals), options]), file=worker.stdin, flush=True)
    return [Result(*result) for result in json.loads(worker.stdout.readline())]


def in_turn(
    workers: list[subprocess.Popen[str]], game_id: str, count: int, step: int, options: dict[str, Any]
) -> list[list[Result]]:
    """Each worker's results on deals 1 to `count`. They take turns of `step` deals, so both meet the same load."""
    results: list[list[Result]] = [[] for _ in workers]
    for worker in workers:
        ask(worker, game_id, range(20_000, 20_001), options)
    for first in range(1, count + 1, step):
        for worker, its_results in zip(workers, results, strict=True):
            its_results += ask(worker, game_id, range(first, min(first + step, count + 1)), options)
    return results


def mean_seconds(results: list[Result]) -> float:
    """The mean time for a deal."""
    return fmean(result.seconds for result in results)


def indefatigable(workers: list[subprocess.Popen[str]], count: int) -> list[Mark]:
    """Print a row for each setting of the reference."""
    print_header(f"Indefatigable, deals 1 to {count:,}", "Unlike the reference", "Time a deal", "Of the release's")
    ratios = []
    unlike = 0
    for line in REFERENCE.read_text().splitlines():
        reference = json.loads(line)
        options = reference["options"]
        ours, released = in_turn(workers, INDEFATIGABLE, count, 250, options)
        lost = set(reference["unwinnable"])
        expected = ["unwinnable" if deal in lost else "winnable" for deal in range(1, count + 1)]
        wrong = sum(result.status != status for result, status in zip(ours, expected, strict=True))
        unlike += wrong
        ratios.append(mean_seconds(ours) / mean_seconds(released))
        setting = f"`{options['rules']}`, `redeals={options['redeals']}`"
        print_row(setting, wrong, f"{1000 * mean_seconds(ours):.2f} ms", f"{ratios[-1]:.2f}")
    return [
        Mark("Indefatigable: verdicts unlike the reference", str(unlike), "0", unlike == 0),
        Mark("Indefatigable: time, of the release's", f"{fmean(ratios):.2f}", f"{NOISE}", fmean(ratios) <= NOISE),
    ]


def shady_lanes(workers: list[subprocess.Popen[str]], count: int) -> list[Mark]:
    """Print how this checkout and the release do on whole standard deals."""
    print_header(f"Shady Lanes, deals 1 to {count:,}", "Won", "Lost", "Mean cards", "Time a deal", "Longest")
    ours, released = in_turn(workers, LANES, count, 1, {})
    for name, results in (("This checkout", ours), (RELEASE, released)):
        statuses = [result.status for result in results]
        print_row(
            name,
            statuses.count("winnable"),
            statuses.count("unwinnable"),
            f"{fmean(result.cards for result in results):.1f}",
            f"{mean_seconds(results):.2f} s",
            f"{max(result.seconds for result in results):.2f} s",
        )
    decided = fmean(result.status != "unknown" for result in ours)
    ratio = mean_seconds(ours) / mean_seconds(released)
    cards = fmean(result.cards for result in ours)
    released_cards = fmean(result.cards for result in released)
    return [
        Mark("Whole standard deals that `solve` decides", f"{decided:.1%}", "70%", decided >= 0.7),
        Mark("Its time, of the release's", f"{ratio:.2f}", "2", ratio <= 2),
        Mark("Its mean cards", f"{cards:.1f}", f"{released_cards:.1f}", cards >= released_cards),
    ]


def shipped() -> list[Mark]:
    """The marks that need no search: the shipped verdicts, and the memory of a position."""
    marks = []
    for (rules, head_start), mark in SHIPPED_MARKS.items():
        survey = benchmark_verdicts(LANES, rules=rules, head_start=head_start)
        decided = 1 - survey.count("unknown") / len(survey.verdicts)
        name = f"Shipped verdicts decided: `{rules}`, head start {head_start}"
        marks.append(Mark(name, f"{decided:.1%}", f"{mark:.0%}", round(decided, 3) >= mark))
    # The hash table has two to four slots of four bytes for each position.
    size = Game(LANES).variant.engine.sweep.NODE.itemsize + 4 * 4
    marks.append(Mark("Bytes a position of Shady Lanes, at most", str(size), "128", size <= 128))
    return marks


def main() -> None:
    """Print the tables, and then the marks."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("game", nargs="?", choices=["indefatigable", "shady-lanes"], help="default: both")
    parser.add_argument("--deals", type=int, help="how many (default: 10,000 of Indefatigable, 100 of Shady Lanes)")
    args = parser.parse_args()
    print(machine())
    marks = []
    with checkout(RELEASE) as release, start_worker(ROOT) as ours, start_worker(release) as released:
        if args.game != "shady-lanes":
            marks += indefatigable([ours, released], min(args.deals or 10_000, 10_000))
        if args.game != "indefatigable":
            marks += shady_lanes([ours, released], args.deals or 100) + shipped()
    print_header("Figure", "Measured", "Mark", "Met")
    for mark in marks:
        print_row(mark.name, mark.measured, mark.limit, "yes" if mark.met else "NO")
    if not all(mark.met for mark in marks):
        raise SystemExit("a mark is missed")


if __name__ == "__main__":
    with one_core():
        main()
