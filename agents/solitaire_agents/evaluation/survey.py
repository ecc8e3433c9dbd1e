"""The solver with the value network's beam, and the solver over many deals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import NamedTuple, Self, Unpack, get_args

from solitaire_agents.common.parallel import VARIANT_COLUMNS, distinct_deals, run_job, variant_cells
from solitaire_agents.common.rows import Columns, Row
from solitaire_agents.evaluation.intervals import average, bounded_mean, percent, share_interval
from solitaire_agents.evaluation.records import cards_at_start, check_result
from solitaire_agents.legacy import was_optimal
from solitaire_agents.players.value.beam import widening_beam
from solitaire_agents.players.value.files import shipped_weights
from solitaire_env import Game, RuleOptions, Solution, solve
from solitaire_env.engine.variant import Variant
from solitaire_env.solver import Status, node_budget
from solitaire_env.utils.files import PathLike

COLUMNS: Columns = {
    "deal": int,
    "status": Status,
    "cards": int,
    "optimal": bool,
    "nodes": int,
    "moves": list,
    **VARIANT_COLUMNS,
    "max_nodes": int,
}
#: Deals to a chunk in a game whose deals are solved in about a tenth of a millisecond.
_QUICK_DEALS = 500
#: The value network's beam gets one in this many of the budget's positions.
_VALUED_SHARE = 3


class _VerdictFields(NamedTuple):
    deal: int
    status: str
    cards: int


class Verdict(_VerdictFields):
    """What the solver found for one deal.

    Attributes:
        deal: The deal number.
        status: "winnable", "unwinnable" (which is proved), or "unknown" if the budget ran out.
        cards: The cards on the foundations at the end of the best line found.
    """

    @cached_property
    def optimal(self) -> bool:
        """Whether it is proved that no line brings more cards home. It is not one of the tuple's three items."""
        return was_optimal(self.status)

    @classmethod
    def from_row(cls, row: Row) -> Self:
        """Return the verdict in a `row` of the file that `solve_deals` writes."""
        verdict = cls(row["deal"], row["status"], row["cards"])
        # Only the exceptions are stored, which keeps millions of verdicts small.
        if row["optimal"] != was_optimal(verdict.status):
            verdict.optimal = row["optimal"]
        return verdict


@dataclass(frozen=True, repr=False)
class Survey:
    """The solver's verdicts on some deals, as `solve_deals` returns them. The lines of play are in its `out` file.

    Attributes:
        variant: The game and its rule options.
        verdicts: A `Verdict` for each deal.
    """

    variant: Variant
    verdicts: list[Verdict]

    def count(self, status: str) -> int:
        """Return how many deals have this `status`: "winnable", "unwinnable" or "unknown"."""
        return sum(verdict.status == status for verdict in self.verdicts)

    @property
    def share_winnable(self) -> float:
        """The share of the deals that are known to be winnable, from 0 to 1."""
        return self.count("winnable") / len(self.verdicts)

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% interval of the share that can be won. Unknown deals count as lost at one end, and won at the other."""
        won = self.count("winnable")
        total = len(self.verdicts)
        return share_interval(won, total)[0], share_interval(won + self.count("unknown"), total)[1]

    @property
    def mean_cards(self) -> float:
        """The mean number of cards that the best lines bring home."""
        return fmean(verdict.cards for verdict in self.verdicts)

    @property
    def cards_interval(self) -> tuple[float, float]:
        """The 95% interval of `mean_cards`, made as that of a `Report`."""
        cards = [verdict.cards for verdict in self.verdicts]
        possible = min(cards_at_start(self.variant), *cards), self.variant.engine.definition.CARDS
        return bounded_mean(cards, possible, self.share_winnable).interval

    def __repr__(self) -> str:
        counts = ", ".join(f"{self.count(status):,} {status}" for status in get_args(Status))
        return (
            f"{self.variant}: {len(self.verdicts):,} deals, {counts}\n"
            f"share winnable {percent(self.share_winnable, self.interval, 2)}, "
            f"cards on the best lines {average(self.mean_cards, self.cards_interval)}"
        )


def solve_with_values(game: Game, max_nodes: int | None = None) -> Solution:
    """Call `solve`. If that leaves the game undecided, the shipped value network's beam gets the rest of the budget."""
    budget = node_budget(game.variant, max_nodes)
    weights = shipped_weights(game.variant)
    if weights is None:
        return solve(game, budget)
    beam_budget = budget // _VALUED_SHARE
    found = solve(game, budget - beam_budget)
    if found.status != "unknown":
        return found
    tried = widening_beam(game, weights, beam_budget)
    better = tried if tried.cards > found.cards else found
    return replace(better, nodes=found.nodes + tried.nodes)


class SolveJob:
    """The `Job` that solves numbered deals, each within `max_nodes` positions."""

    label = "solving"
    columns = COLUMNS

    def __init__(self, variant: Variant, max_nodes: int | None) -> None:
        self.variant = variant
        self.max_nodes = node_budget(variant, max_nodes)
        self.settings = variant_cells(variant) | {"max_nodes": self.max_nodes}
        self.chunk_size = _QUICK_DEALS if variant.engine.definition.SOLVES_QUICKLY else 1

    def run(self, deals: list[int]) -> list[Row]:
        """Return a row for each of `deals`, without the settings."""
        rows = []
        for deal in deals:
            solution = self.solve(Game(self.variant.game_id, deal, **self.variant.options))
            rows.append({"deal": deal} | {name: value for name, value in vars(solution).items() if name in COLUMNS})
        return rows

    def solve(self, game: Game) -> Solution:
        """Search one game."""
        return solve_with_values(game, self.max_nodes)


def solve_deals(
    game_id: str,
    deals: Sequence[int] = range(1, 1001),
    *,
    max_nodes: int | None = None,
    out: PathLike | None = None,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = True,
    **options: Unpack[RuleOptions],
) -> Survey:
    """Run the solver, which sees every card, on numbered deals.

    A deal of Shady Lanes that `solve` leaves undecided then gets a beam that the shipped value network ranks.

    Args:
        game_id: The game or task, such as `"Indefatigable-v0"` or `"shady-lanes-hard"`.
        deals: Up to 10 million different deal numbers. The default is 1 to 1,000.
        max_nodes: The budget, in positions a deal. The default is that of `solve`.
        out: A `.csv`, `.jsonl` or `.json` file that gets a row for each deal, with its line of play, as results come
            in. Deals that it already holds are not solved again. By default nothing is written.
        workers: How many local processes to use, from 1 (the default) to 256.
        ray: The address of a Ray cluster to use in their place, such as `"head:6379"` or `"auto"`.
        progress: False hides the progress bar.
        **options: `rules`, `redeals`, `when_stuck` and `head_start`, as for `Game`.

    Returns:
        The verdicts, in the order of `deals`.

    Raises:
        ValueError: If a deal is listed twice, or `out` holds other results or is in use by another run.
    """
    job = SolveJob(Variant.of(game_id, dict(options)), max_nodes)
    numbers = distinct_deals(deals)
    verdicts = run_job(
        job, numbers, Verdict.from_row, out=out, workers=workers, ray=ray, progress=progress, check=_checked_row
    )
    return Survey(job.variant, verdicts)


def _checked_row(row: Row) -> Row:
    check_result(row, row["status"] == "winnable")
    return row
