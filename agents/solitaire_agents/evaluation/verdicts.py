"""The solver's verdicts on benchmark deals 1 to 1,000, which come with the package.

In a checkout, this searches again for the verdicts that are missing or unknown, and keeps the better line of each:

    python -m solitaire_agents.evaluation.verdicts
    python -m solitaire_agents.evaluation.verdicts shady-lanes-pysol --width 10000
"""

import argparse
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Unpack

from solitaire_agents import shipped
from solitaire_agents.common.parallel import run_job
from solitaire_agents.common.processes import all_cores
from solitaire_agents.common.rows import read_rows, write_rows
from solitaire_agents.evaluation.survey import COLUMNS, SolveJob, Survey, Verdict
from solitaire_agents.players.value.beam import MOST_WIDTH, beam_pass
from solitaire_agents.players.value.files import shipped_weights
from solitaire_env import Game, RuleOptions, Solution, games
from solitaire_env.engine.variant import Variant
from solitaire_env.utils.checks import whole_number

BENCHMARK_DEALS = range(1, 1001)
FOLDER = shipped.VERDICTS


def verdict_file(variant: Variant) -> Path:
    """The file of shipped verdicts for this rule set and head start, or else the name that a new one would get."""
    head_start = f"-head-start-{variant.head_start}" if variant.head_start else ""
    name = f"{games.plain_name(variant.game_id)}-{variant.rules}{head_start}.csv"
    return shipped.find("verdicts", variant) or FOLDER / name


@cache
def shipped_verdicts(variant: Variant) -> dict[int, Verdict]:
    """The shipped verdicts by deal. There are none unless `redeals` and `when_stuck` have their defaults."""
    plain = Variant.of(variant.game_id, {"rules": variant.rules, "head_start": variant.head_start})
    if variant != plain or not verdict_file(variant).exists():
        return {}
    rows = read_rows(verdict_file(variant), COLUMNS)
    return {row["deal"]: Verdict(row["deal"], row["status"], row["cards"]) for row in rows}


def benchmark_verdicts(game_id: str, **options: Unpack[RuleOptions]) -> Survey:
    """Get the solver's verdicts on deals 1 to 1,000, which come with the package, without solving anything.

    Args:
        game_id: The game or task, such as `"Indefatigable-v0"` or `"shady-lanes-hard"`.
        **options: `rules` and `head_start`, as for `Game`. Each rule set has verdicts, and so has each task.

    Returns:
        A verdict for each deal.

    Raises:
        ValueError: If none are shipped for these options. `solve_deals` finds them.
    """
    variant = Variant.of(game_id, dict(options))
    if not shipped_verdicts(variant):
        raise ValueError(f"no verdicts are shipped for {variant}: use solve_deals")
    return Survey(variant, list(shipped_verdicts(variant).values()))


class _BeamJob(SolveJob):
    """Gives each deal one pass of the value network's beam."""

    def __init__(self, variant: Variant, max_nodes: int | None, width: int) -> None:
        super().__init__(variant, max_nodes)
        self.width = whole_number("width", width, 1, MOST_WIDTH)
        if (weights := shipped_weights(variant)) is None:
            raise ValueError(f"a width is for the value network's beam, and {variant} has no value weights")
        self.weights = weights

    def solve(self, game: Game) -> Solution:
        return beam_pass(game, self.weights, self.width)


def improve(path: Path, job: SolveJob, deals: Sequence[int], workers: int = 1) -> None:
    """Run `job` on those of `deals` that the file of verdicts lacks or leaves unknown, and keep each better result."""
    rows = {row["deal"]: row for row in (read_rows(path, COLUMNS) if path.exists() else ())}
    waiting = [deal for deal in deals if deal not in rows or rows[deal]["status"] == "unknown"]
    unfinished = path.with_suffix(".part.csv")
    for row in run_job(job, waiting, dict, out=unfinished, workers=workers, ray=None, progress=True):
        old = rows.get(row["deal"])
        if old is None or row["cards"] > old["cards"] or row["status"] != "unknown":
            rows[row["deal"]] = row | {"max_nodes": max(row["max_nodes"], row["nodes"])}
    write_rows(path, COLUMNS, (rows[deal] for deal in sorted(rows)))
    unfinished.unlink()


def main() -> None:
    """Improve the shipped verdicts of some tasks, or of every rule set and task."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help="games or tasks (default: every rule set and task)")
    parser.add_argument("--max-nodes", type=int, help="the budget, in positions a deal")
    parser.add_argument("--width", type=int, help="make only one pass of the value network's beam, of this width")
    parser.add_argument("--workers", type=int, default=all_cores(), help="processes (default: all cores)")
    args = parser.parse_args()
    every = (
        Variant.of(entry.game_id, {"rules": entry.rules, "head_start": head_start})
        for entry in shipped.TABLE
        if entry.kind == "verdicts"
        for head_start in entry.head_starts or ()
    )
    for variant in [Variant.of(task, {}) for task in args.tasks] or every:
        job = SolveJob(variant, args.max_nodes) if args.width is None else _BeamJob(variant, args.max_nodes, args.width)
        improve(verdict_file(variant), job, BENCHMARK_DEALS, args.workers)
        print(Survey(variant, list(shipped_verdicts(variant).values())), flush=True)


if __name__ == "__main__":
    main()
