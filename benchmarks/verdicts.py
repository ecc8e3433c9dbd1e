"""Add to the shipped verdicts: search the deals that are missing or unknown, and keep the better line of each.

    python benchmarks/verdicts.py shady-lanes --head-start 4
    python benchmarks/verdicts.py shady-lanes --max-nodes 20000000
    python benchmarks/verdicts.py shady-lanes-pysol --width 10000

A run that is interrupted goes on where it stopped.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from solitaire_agents.cli import arguments
from solitaire_agents.common.parallel import run_job
from solitaire_agents.common.processes import all_cores
from solitaire_agents.common.rows import Row, read_rows, write_rows
from solitaire_agents.evaluation.survey import COLUMNS, SolveJob, Survey, Verdict
from solitaire_agents.evaluation.verdicts import BENCHMARK_DEALS, verdict_file
from solitaire_agents.players.value.beam import MAX_WIDTH, beam_pass
from solitaire_agents.players.value.files import shipped_weights
from solitaire_env import Game, Solution, solve
from solitaire_env.engine.variant import Variant
from solitaire_env.utils.checks import whole_number


class SweepJob(SolveJob):
    """Gives each deal `solve`. A deal that has a line already gets all of the budget for its verdict."""

    def __init__(self, variant: Variant, max_nodes: int | None, with_lines: set[int]) -> None:
        super().__init__(variant, max_nodes)
        self.with_lines = with_lines

    def solve(self, game: Game) -> Solution:
        return solve(game, self.max_nodes, most_cards=game.deal not in self.with_lines)


class BeamJob(SolveJob):
    """Gives each deal one pass of the value network's beam."""

    def __init__(self, variant: Variant, width: int) -> None:
        super().__init__(variant, None)
        self.width = whole_number("width", width, 1, MAX_WIDTH)
        weights = shipped_weights(variant)
        if weights is None:
            raise ValueError(f"a width is for the value network's beam, and {variant} has no value weights")
        self.weights = weights

    def solve(self, game: Game) -> Solution:
        return beam_pass(game, self.weights, self.width)


def stored_rows(path: Path) -> dict[int, Row]:
    """The rows of a file of verdicts by deal. There are none if it does not exist yet."""
    if not path.exists():
        return {}
    return {row["deal"]: row for row in read_rows(path, COLUMNS)}


def merged(old: Row | None, new: Row) -> Row:
    """The new verdict on a deal that was missing or unknown, with the better of the two lines."""
    new = new | {"max_nodes": max(new["max_nodes"], new["nodes"])}
    if old is None or new["cards"] > old["cards"]:
        return new
    if new["status"] == "unknown":
        return old
    return new | {"cards": old["cards"], "moves": old["moves"]}


def improve(path: Path, job: SolveJob, deals: Sequence[int], workers: int = 1) -> None:
    """Run `job` on those of `deals` that the file of verdicts lacks or leaves unknown."""
    rows = stored_rows(path)
    waiting = [deal for deal in deals if deal not in rows or rows[deal]["status"] == "unknown"]
    unfinished = path.with_suffix(".part.csv")
    for row in run_job(job, waiting, dict, out=unfinished, workers=workers, ray=None, progress=True):
        rows[row["deal"]] = merged(rows.get(row["deal"]), row)
    write_rows(path, COLUMNS, (rows[deal] for deal in sorted(rows)))
    unfinished.unlink(missing_ok=True)


def main() -> None:
    """Improve the shipped verdicts of one game or task."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("game", help="a game or task")
    parser.add_argument("--rules", default=argparse.SUPPRESS)
    parser.add_argument("--head-start", type=int, default=argparse.SUPPRESS)
    parser.add_argument("--deals", type=arguments.deals, default=BENCHMARK_DEALS, help="a part of 1-1000")
    search = parser.add_mutually_exclusive_group()
    search.add_argument("--max-nodes", type=int, help="the budget of `solve`, in positions a deal")
    search.add_argument("--width", type=int, help="make one pass of the value network's beam, of this width")
    parser.add_argument("--workers", type=int, default=all_cores(), help="processes (default: all cores)")
    args = parser.parse_args()
    options = {name: value for name, value in vars(args).items() if name in ("rules", "head_start")}
    variant = Variant.of(args.game, options)
    path = verdict_file(variant)
    if args.width is None:
        job: SolveJob = SweepJob(variant, args.max_nodes, set(stored_rows(path)))
    else:
        job = BeamJob(variant, args.width)
    improve(path, job, args.deals, args.workers)
    print(Survey(variant, [Verdict.from_row(row) for row in stored_rows(path).values()]))


if __name__ == "__main__":
    main()
