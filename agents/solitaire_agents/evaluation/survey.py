"""The solver over many deals."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

from solitaire_agents.evaluation.intervals import average, mean_interval, percent, wilson
from solitaire_agents.jobs.chunks import VARIANT_COLUMNS, distinct_deals, run_job, variant_cells
from solitaire_agents.jobs.rows import Columns, Row
from solitaire_env import Game, solve
from solitaire_env._shared.files import PathLike
from solitaire_env.engine.variant import Variant
from solitaire_env.solver.solutions import node_budget

COLUMNS: Columns = {
    "deal": int,
    "status": str,
    "cards": int,
    "nodes": int,
    "moves": list,
    **VARIANT_COLUMNS,
    "max_nodes": int,
}


class Verdict(NamedTuple):
    deal: int
    status: str
    cards: int


@dataclass(frozen=True, repr=False)
class Survey:
    """The verdicts of some deals. The lines of play are in the run's file."""

    variant: Variant
    verdicts: list[Verdict]

    def count(self, status: str) -> int:
        return sum(verdict.status == status for verdict in self.verdicts)

    @property
    def share_winnable(self) -> float:
        """The share that is known to be winnable."""
        return self.count("winnable") / len(self.verdicts)

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% Wilson interval that takes the unknown deals as lost at one end, and as won at the other."""
        won, total = self.count("winnable"), len(self.verdicts)
        return wilson(won, total)[0], wilson(won + self.count("unknown"), total)[1]

    @property
    def mean_cards(self) -> float:
        return fmean(verdict.cards for verdict in self.verdicts)

    @property
    def cards_interval(self) -> tuple[float, float]:
        return mean_interval([verdict.cards for verdict in self.verdicts])

    def __repr__(self) -> str:
        counts = ", ".join(f"{self.count(status):,} {status}" for status in ("winnable", "unwinnable", "unknown"))
        return (
            f"{self.variant}: {len(self.verdicts):,} deals, {counts}\n"
            f"share winnable {percent(self.share_winnable, self.interval, 2)}, "
            f"cards on the best lines {average(self.mean_cards, self.cards_interval)}"
        )


class SolveJob:
    label, columns = "solving", COLUMNS

    def __init__(self, variant: Variant, max_nodes: int | None) -> None:
        self.variant, self.max_nodes = variant, node_budget(variant, max_nodes)
        self.settings = variant_cells(variant) | {"max_nodes": self.max_nodes}
        self.chunk_size = 1 if variant.engine.definition.HAS_STOCK else 500

    def run(self, deals: list[int]) -> list[Row]:
        games = (Game(self.variant.game_id, deal, **self.variant.options) for deal in deals)
        return [{"deal": game.deal, **vars(solve(game, self.max_nodes))} for game in games]


def solve_deals(
    game_id: str,
    deals: Sequence[int] = range(1, 1001),
    *,
    max_nodes: int | None = None,
    out: PathLike | None = None,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = True,
    **options: Any,
) -> Survey:
    """Solve numbered deals on `workers` processes, or on the Ray cluster at the address `ray`.

    `out` gets a row a deal as results come in. Deals that it already holds are not solved again.
    """
    job = SolveJob(Variant.of(game_id, options), max_nodes)
    verdicts = run_job(job, distinct_deals(deals), _verdict, out=out, workers=workers, ray=ray, progress=progress)
    return Survey(job.variant, verdicts)


def _verdict(row: Row) -> Verdict:
    if row["status"] not in ("winnable", "unwinnable", "unknown"):
        raise ValueError(f"deal {row['deal']} has the status {row['status']!r}, which the solver never gives")
    return Verdict(row["deal"], row["status"], row["cards"])
