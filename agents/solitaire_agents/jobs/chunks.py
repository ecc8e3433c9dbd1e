"""Work over many deals: chunks, merging and resume, the same for one process, many, or a Ray cluster."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Protocol, TypeVar

from solitaire_agents._extras import explained
from solitaire_agents.jobs.progress import Progress
from solitaire_agents.jobs.rows import Columns, Row, RowFile
from solitaire_agents.jobs.tasks import Runner
from solitaire_env import games
from solitaire_env._shared.checks import whole_number
from solitaire_env._shared.files import PathLike
from solitaire_env.engine.variant import Variant
from solitaire_env.games.shuffles import deal_numbers

MOST_DEALS = 10_000_000
MOST_WORKERS = 256
#: The columns that say which rules a row is for. `redeals` is empty when unlimited, and 0 where a game has none.
VARIANT_COLUMNS: Columns = {"game": str, "rules": str, "redeals": int, "when_stuck": bool}

Kept = TypeVar("Kept")


class Job(Protocol):
    label: str
    columns: Columns
    #: The cells that all rows share.
    settings: Row
    chunk_size: int

    def run(self, deals: list[int]) -> list[Row]: ...


def variant_cells(variant: Variant) -> Row:
    return {"game": variant.game_id, "redeals": 0} | variant.options


def distinct_deals(deals: Sequence[int]) -> Sequence[int]:
    numbers = deal_numbers(deals)
    if numbers[MOST_DEALS:]:
        raise ValueError(f"one run takes at most {MOST_DEALS:,} deals")
    if not isinstance(numbers, range):
        seen: set[int] = set()
        for number in numbers:
            if number in seen:
                raise ValueError(f"deal {number} is listed twice")
            seen.add(number)
    return numbers


def run_job(
    job: Job,
    deals: Sequence[int],
    keep: Callable[[Row], Kept],
    *,
    out: PathLike | None,
    workers: int,
    ray: str | None,
    progress: bool,
) -> list[Kept]:
    """Get a row for each deal, from `out` if it is there, and return what `keep` makes of each."""
    workers = whole_number("workers", workers, 1, MOST_WORKERS)
    file = None if out is None else RowFile(out, job.columns, job.settings)
    with _runner(workers, ray) as run:
        wanted = deals if isinstance(deals, range) else set(deals)
        done = {row["deal"]: keep(row) for row in (file.recover() if file else ()) if row["deal"] in wanted}
        waiting = [deal for deal in deals if deal not in done]
        chunks = [waiting[first : first + job.chunk_size] for first in range(0, len(waiting), job.chunk_size)]
        with Progress(job.label, len(deals), len(done), progress) as bar:
            for rows in run(partial(_run_chunk, job, dict(games.REGISTRY)), chunks):
                if file:
                    file.append(rows)
                done.update((row["deal"], keep(row)) for row in rows)
                bar.update(len(done))
    if file:
        file.finish()
    return [done[deal] for deal in deals]


def _run_chunk(job: Job, registry: dict[str, str], deals: list[int]) -> list[Row]:
    for game_id, module in registry.items():
        games.register_game(game_id, module)
    return [row | job.settings for row in job.run(deals)]


def _runner(workers: int, ray: str | None) -> AbstractContextManager[Runner]:
    if ray is not None:
        with explained():
            from solitaire_agents.jobs.cluster import connected
        return connected(ray)
    from solitaire_agents.jobs.processes import run_locally

    return nullcontext(partial(run_locally, workers))
