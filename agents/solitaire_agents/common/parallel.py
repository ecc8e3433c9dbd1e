"""Work over many deals: chunks, merging and resume, the same for one process, many, or a Ray cluster."""

import os
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from typing import Protocol, TypeVar

from solitaire_agents._extras import explained
from solitaire_agents.common.processes import run_locally
from solitaire_agents.common.progress import Progress
from solitaire_agents.common.rows import Check, Columns, Row, RowFile
from solitaire_agents.common.signals import interruptible
from solitaire_agents.common.tasks import Runner
from solitaire_env.engine.variant import Variant
from solitaire_env.games.shuffles import deal_numbers
from solitaire_env.utils.checks import whole_number
from solitaire_env.utils.files import PathLike, locked

MOST_DEALS = 10_000_000
MOST_WORKERS = 256
#: The columns that say which rules a row is for. `redeals` is empty when unlimited, and 0 where a game has none.
VARIANT_COLUMNS: Columns = {"game": str, "rules": str, "redeals": int, "when_stuck": bool, "head_start": int}

Kept = TypeVar("Kept")


class Job(Protocol):
    """Work that makes a row of results for each deal. It is pickled, to be sent to workers.

    Attributes:
        label: The text before the progress bar.
        columns: The columns of a row, with their types.
        settings: The cells that all rows share.
        chunk_size: How many deals `run` should get at once.
    """

    label: str
    columns: Columns
    settings: Row
    chunk_size: int

    def run(self, deals: list[int]) -> list[Row]:
        """Return a row for each of `deals`, without the settings."""


def variant_cells(variant: Variant) -> Row:
    """The cells of `VARIANT_COLUMNS` for these rules."""
    return {"game": variant.game_id, "redeals": 0, "head_start": 0} | variant.options


def distinct_deals(deals: Sequence[int]) -> Sequence[int]:
    """Check the deal numbers of one run: not too many, and none twice."""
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
    check: Check | None = None,
) -> list[Kept]:
    """Get a row for each deal: from `out` if it is there, and otherwise by running the job.

    Args:
        job: The work.
        deals: Deal numbers, as `distinct_deals` returns them.
        keep: Makes of a row what is to be kept in memory.
        out: The result file, or None. It is locked against other runs, and gets each chunk's rows as they come,
            so Ctrl-C and SIGTERM lose only the chunks under way.
        workers: How many local processes to use.
        ray: The address of a Ray cluster to use in their place, or None.
        progress: Whether to show a progress bar.
        check: Checks, and may complete, each row that is read from `out`.

    Returns:
        What `keep` made of each row, in the order of `deals`.
    """
    workers = whole_number("workers", workers, 1, MOST_WORKERS)
    if ray is not None and workers > 1:
        warnings.warn("workers has no effect together with ray: the cluster's size decides", stacklevel=3)
    file = None if out is None else RowFile(out, job.columns, job.settings, check)
    with interruptible(), nullcontext() if out is None else locked(out), _runner(workers, ray) as run:
        wanted = deals if isinstance(deals, range) else set(deals)
        done = {row["deal"]: keep(row) for row in (file.recover() if file else ()) if row["deal"] in wanted}
        if out is not None and done:
            print(f"{job.label}: took {len(done):,} of {len(deals):,} rows from {os.fspath(out)}", file=sys.stderr)
        waiting = [deal for deal in deals if deal not in done]
        chunks = [waiting[first : first + job.chunk_size] for first in range(0, len(waiting), job.chunk_size)]
        results = run(partial(_run_chunk, job), chunks)
        with Progress(job.label, len(deals), len(done), progress) as bar, closing(results):
            for rows in results:
                if file:
                    file.append(rows)
                done.update((row["deal"], keep(row)) for row in rows)
                bar.update(len(done))
        if file:
            file.finish()
    return [done[deal] for deal in deals]


def _run_chunk(job: Job, deals: list[int]) -> list[Row]:
    return [row | job.settings for row in job.run(deals)]


def _runner(workers: int, ray: str | None) -> AbstractContextManager[Runner]:
    if ray is not None:
        with explained():
            from solitaire_agents.common.ray import connected
        return connected(ray)
    return nullcontext(partial(run_locally, workers))
