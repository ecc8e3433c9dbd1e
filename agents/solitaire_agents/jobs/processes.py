"""Running chunks on this machine's cores."""

import contextlib
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import Any

from solitaire_agents.jobs.rows import Row
from solitaire_agents.jobs.tasks import Task

_RESTARTS = 3
#: Windows can wait for no more processes than this, so Python refuses a larger pool there.
_MOST_ON_WINDOWS = 61
#: In a worker, the task that it runs on each chunk.
_task: Task


def all_cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_locally(workers: int, task: Task, chunks: list[list[int]]) -> Iterator[list[Row]]:
    """Run the task on every chunk, and yield each chunk's rows once, in any order.

    One worker is this process itself. If a worker dies, a new pool takes over the chunks that are left.
    """
    if sys.platform == "win32":
        workers = min(workers, _MOST_ON_WINDOWS)
    if min(workers, len(chunks)) <= 1:
        yield from map(task, chunks)
        return
    try:
        packed = pickle.dumps(task)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise ValueError(f"this agent cannot be sent to other processes, so use workers=1: {error}") from None
    waiting = dict(enumerate(chunks))
    for _ in range(_RESTARTS):
        with contextlib.suppress(BrokenProcessPool):
            yield from _run_pool(min(workers, len(waiting)), packed, waiting)
            return
    raise RuntimeError(
        f"worker processes died {_RESTARTS} times. They may lack memory; "
        "and a script that uses workers needs an `if __name__ == '__main__':` guard"
    )


def _run_pool(workers: int, packed: bytes, waiting: dict[int, list[int]]) -> Iterator[list[Row]]:
    """Yield the rows of the waiting chunks, and remove each finished chunk from `waiting`."""
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, _start_worker, (packed, lifeline))
    queue = iter(list(waiting))
    running: dict[Future[list[Row]], int] = {}
    try:
        while waiting:
            for index in islice(queue, 2 * workers - len(running)):
                running[pool.submit(_work, waiting[index])] = index
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                rows = future.result()
                del waiting[running.pop(future)]
                yield rows
    finally:
        held.close()
        pool.shutdown(cancel_futures=True)
        lifeline.close()


def _start_worker(packed: bytes, lifeline: Any) -> None:
    global _task
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_leave_with_parent, args=(lifeline,), daemon=True).start()
    _task = pickle.loads(packed)
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)


def _leave_with_parent(lifeline: Any) -> None:
    """End this worker when the pipe closes, which it does when the parent is done, interrupted or killed."""
    with contextlib.suppress(EOFError, OSError):
        lifeline.recv()
    os._exit(0)


def _work(deals: list[int]) -> list[Row]:
    return _task(deals)
