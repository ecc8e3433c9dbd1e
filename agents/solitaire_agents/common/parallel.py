"""Work over many deals: chunks, merging and resuming, the same for one process, many, or a Ray cluster."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from functools import partial
from typing import Protocol, TypeVar

from solitaire_agents._extras import explained
from solitaire_agents.common.processes import run_locally
from solitaire_agents.common.progress import Progress, say
from solitaire_agents.common.rows import Check, Columns, Row, RowFile, set_aside
from solitaire_agents.common.signals import interruptible
from solitaire_agents.common.tasks import Runner
from solitaire_env.engine.variant import Variant
from solitaire_env.games.shuffles import deal_numbers
from solitaire_env.utils.checks import whole_number
from solitaire_env.utils.files import PathLike, locked

MAX_DEALS = 10_000_000
MAX_WORKERS = 256
#: The columns that say which rules a row is for. `redeals` is empty when unlimited, and 0 where a game has none.
VARIANT_COLUMNS: Columns = {"game": str, "rules": str, "redeals": int | None, "when_stuck": bool, "head_start": int}

Result = TypeVar("Result")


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
    """Return the cells of `VARIANT_COLUMNS` for these rules."""
    return {"game": variant.game_id, "redeals": 0, "head_start": 0} | variant.options


def distinct_deals(deals: Sequence[int]) -> Sequence[int]:
    """Return the deal numbers of one job, or raise ValueError if there are too many, or one comes twice."""
    numbers = deal_numbers(deals)
    if numbers[MAX_DEALS:]:
        raise ValueError(f"one run takes at most {MAX_DEALS:,} deals")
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
    keep: Callable[[Row], Result],
    *,
    out: PathLike | None,
    workers: int,
    ray: str | None,
    progress: bool,
    check: Check | None = None,
    reusable: Callable[[Row], bool] | None = None,
) -> list[Result]:
    """Get a row for each deal: from `out` if it is there, and otherwise by running the job.

    Args:
        job: The work.
        deals: Deal numbers, as `distinct_deals` returns them.
        keep: Turns a row into what is kept of it in memory.
        out: The result file, or None. It is locked against other runs, and gets each chunk's rows as they come,
            so Ctrl-C, a kill or a dead worker loses only the chunks under way.
        workers: How many local processes to use.
        ray: The address of a Ray cluster to use in their place, or None.
        progress: Whether to show a progress bar.
        check: Checks, and may complete, each row that is read from `out`.
        reusable: Is given the first row of `out`. If it returns False, the file is set aside and the job starts anew.

    Returns:
        What `keep` made of each row, in the order of `deals`.

    Raises:
        ValueError: If `out` holds other results, or another run is writing to it.
        RuntimeError: If a worker dies.
    """
    runner = _runner(workers, ray)
    file = None if out is None else RowFile(out, job.columns, job.settings, check)
    done: dict[int, Result] = {}
    with interruptible(), ExitStack() as stack:
        if file:
            stack.enter_context(locked(file.path))
        run = stack.enter_context(runner)
        if file:
            if reusable and (first := file.first_row()) and not reusable(first):
                backup = set_aside(file.path)
                say(f"{job.label}: {file.path} may hold another agent's results, so it was renamed to {backup}")
            wanted = deals if isinstance(deals, range) else set(deals)
            done = {row["deal"]: keep(row) for row in file.recover() if row["deal"] in wanted}
            if done:
                say(f"{job.label}: took {len(done):,} of {len(deals):,} rows from {file.path}")

        waiting = [deal for deal in deals if deal not in done]
        chunks = [waiting[start : start + job.chunk_size] for start in range(0, len(waiting), job.chunk_size)]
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
    workers = whole_number("workers", workers, 1, MAX_WORKERS)
    if ray is None:
        return nullcontext(partial(run_locally, workers))
    if workers > 1:
        raise ValueError(f"workers={workers} is for local processes, and ray uses the whole cluster: give one of them")
    with explained():
        from solitaire_agents.common.ray import connected
    return connected(ray)
