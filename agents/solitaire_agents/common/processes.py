"""The pool of local processes that evaluation, solving and training share."""

import atexit
import gc
import itertools
import multiprocessing
import os
import pickle
import sys
import threading
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import cloudpickle

from solitaire_agents.common.signals import ignore_interrupts
from solitaire_agents.common.tasks import pack, unpack

#: How often the workers' reports are passed on.
_POLL_SECONDS = 0.1
#: The longest wait for the thread that sends a pool its tasks to end.
_FEEDER_SECONDS = 2

Result = TypeVar("Result")


def all_cores() -> int:
    """Return how many cores this process may use, within a container's limit too."""
    import loky

    return int(loky.cpu_count())


def in_worker() -> bool:
    """Return whether this process is a worker of `run_locally`."""
    return _worker is not None


def collect_garbage_seldom() -> None:
    """For a process of our own. Scanning torch's and Numba's objects takes a third of the time to start and to exit."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def run_locally(
    workers: int, task: Callable[..., Result], chunks: Sequence[object], watch: Callable[[Any], None] | None = None
) -> Generator[Result, None, None]:
    """Yield `task(chunk)` for every chunk, in any order. Closing the generator ends the workers.

    Args:
        workers: How many processes to use. With 1 the work is done in this process.
        task: The work. It may be defined in a notebook, or in a script with no `__main__` guard.
        chunks: Its arguments.
        watch: With this, the call is `task(chunk, report)`, and each `report(value)` leads to `watch(value)` in this
            process. The value must be small. Workers are then not killed when this process stops or dies: their next
            `report` raises KeyboardInterrupt, so that they can save their work.

    Raises:
        RuntimeError: If a worker dies.
    """
    workers = min(workers, len(chunks))
    if workers > 1:
        yield from _run_pool(workers, pack(task), chunks, watch)
    elif watch:
        yield from (task(chunk, watch) for chunk in chunks)
    else:
        yield from map(task, chunks)


@contextmanager
def background_worker() -> Iterator[Callable[[Callable[[], Result]], Future[Result]]]:
    """Yield `submit(task)`, which runs `task()` in one other process and returns a future of its result.

    The process starts with the first task, and is killed when the block ends. If it dies sooner, `submit` or the
    future raises BrokenExecutor.
    """
    with _pool(1, pack(_run_packed), reports=None) as pool:
        yield lambda task: pool.submit(_work_on, pack(task))


def _run_pool(
    workers: int, packed_task: bytes, chunks: Sequence[object], watch: Callable[[Any], None] | None
) -> Iterator[Any]:
    reports, reports_end = multiprocessing.Pipe(duplex=False)
    waiting = iter(chunks)
    running: set[Future[object]] = set()
    # `reports` is closed first, which tells the workers that report to save their work.
    with reports_end, _pool(workers, packed_task, reports_end if watch else None) as pool, reports:
        try:
            while True:
                running |= {pool.submit(_work_on, chunk) for chunk in itertools.islice(waiting, workers - len(running))}
                if not running:
                    pool.shutdown()
                    return
                done, running = wait(running, _POLL_SECONDS, FIRST_COMPLETED)
                while watch and reports.poll():
                    watch(reports.recv())
                yield from (future.result() for future in done)
        except BrokenExecutor as error:
            raise RuntimeError(
                "a worker process died, perhaps for lack of memory. What was saved is kept: go on with fewer workers"
            ) from error


@contextmanager
def _pool(workers: int, packed_task: bytes, reports: Connection | None) -> Iterator[Executor]:
    """A pool whose workers hold this task. At the end they are waited for if they report, and otherwise killed."""
    import loky

    # Nothing is sent down the lifeline. It closes when this process dies, which loky's workers would not notice.
    lifeline_end, lifeline = multiprocessing.Pipe(duplex=False)
    # A worker reads a wrapped initializer whole before it imports anything, so the next one can start meanwhile.
    initializer = loky.wrap_non_picklable_objects(partial(_start_worker, packed_task))
    pool = loky.ProcessPoolExecutor(workers, initializer=initializer, initargs=(lifeline_end, reports))
    earlier_threads = set(threading.enumerate())
    with lifeline, lifeline_end:
        try:
            yield pool
        finally:
            pool.shutdown(kill_workers=reports is None)
            # loky does not wait for this thread. If Python exits while it frees a semaphore, loky warns of a leak.
            for thread in set(threading.enumerate()) - earlier_threads:
                if thread.name == "QueueFeederThread":
                    thread.join(_FEEDER_SECONDS)


class _Worker:
    """What a worker process holds. With `reports`, its task can report, and is left to save its work at the end."""

    def __init__(self, packed_task: bytes, reports: Connection | None) -> None:
        self._packed_task = packed_task
        self._reports = reports
        self._must_save = threading.Lock()

    def run(self, chunk: object) -> object:
        if self._reports is None:
            return self._task(chunk)
        with self._must_save:
            return self._task(chunk, partial(_report, self._reports))

    def exit_with_parent(self, lifeline: Connection) -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        with self._must_save:
            os._exit(1)

    @cached_property
    def _task(self) -> Callable[..., object]:
        task = _load(self._packed_task)
        gc.freeze()  # loky collects garbage between chunks, and need not scan all that was just imported.
        return task


_worker: _Worker | None = None


def _start_worker(packed_task: bytes, lifeline: Connection, reports: Connection | None) -> None:
    global _worker
    ignore_interrupts()
    collect_garbage_seldom()
    _worker = _Worker(packed_task, reports)
    threading.Thread(target=_worker.exit_with_parent, args=(lifeline,), daemon=True).start()


def _work_on(chunk: object) -> Any:
    assert _worker is not None
    try:
        return _worker.run(chunk)
    except Exception as error:
        try:
            pickle.loads(cloudpickle.dumps(error))
        except Exception:
            # An error that cannot be sent back would look like a dead worker.
            raise RuntimeError("".join(traceback.format_exception_only(error)).strip()) from error
        raise


def _load(packed_task: bytes) -> Callable[..., object]:
    task = unpack(packed_task)
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)
    return task


def _run_packed(packed_task: bytes) -> object:
    return _load(packed_task)()


def _report(reports: Connection, value: object) -> None:
    try:
        reports.send(value)
    except OSError:
        raise KeyboardInterrupt from None
