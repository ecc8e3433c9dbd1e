"""The pool of local processes that evaluation, solving and training share."""

import atexit
import gc
import multiprocessing
import os
import pickle
import sys
import threading
import traceback
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from typing import Any

import cloudpickle

from solitaire_agents.common.signals import ignore_interrupts
from solitaire_agents.common.tasks import pack, unpack

#: A chunk is given up when this many workers have died on it.
_MOST_DEATHS = 3
#: Windows can wait for no more pipes than this.
_MOST_ON_WINDOWS = 61


def all_cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def collect_garbage_seldom() -> None:
    """For a process of our own. Scanning torch's and Numba's objects takes a third of the time to start and to exit."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def run_locally(
    workers: int, task: Callable[..., Any], chunks: Sequence[Any], watch: Callable[[Any], None] | None = None
) -> Generator[Any, None, None]:
    """Yield `task(chunk)` for every chunk, in any order. Closing the generator ends the workers.

    Args:
        workers: How many processes to use. One worker is this process itself. One that dies is replaced.
        task: The work. It may be defined in a notebook.
        chunks: Its arguments.
        watch: With this, the call is `task(chunk, report)`, and each `report(value)` leads to `watch(value)` in this
            process. Workers are then not killed when this process stops: their next `report` raises
            KeyboardInterrupt, so that they can save their work.
    """
    workers = min(workers, len(chunks), _MOST_ON_WINDOWS if sys.platform == "win32" else workers)
    if workers > 1:
        yield from _run_pool(workers, pack(task), chunks, watch)
    else:
        yield from (task(chunk) if watch is None else task(chunk, watch) for chunk in chunks)


def _run_pool(workers: int, packed: bytes, chunks: Sequence[Any], watch: Callable[[Any], None] | None) -> Iterator[Any]:
    waiting, deaths = deque(range(len(chunks))), Counter[int]()
    # By this end of a worker's pipe: its process, and the index of the chunk that it is working on.
    processes: dict[Any, Any] = {}
    busy: dict[Any, int] = {}

    def assign(pipe: Any, *first: bytes) -> None:
        busy[pipe] = waiting.popleft()
        with suppress(OSError):  # A dead worker is noticed when its pipe is read.
            for message in (*first, pickle.dumps(chunks[busy[pipe]])):
                pipe.send_bytes(message)

    try:
        while waiting or busy:
            # All are started before any is written to, so that they import their modules side by side.
            for pipe in [_start(processes, bool(watch)) for _ in range(min(len(waiting), workers - len(busy)))]:
                assign(pipe, packed)
            ready: list[Any] = wait(list(busy))
            for pipe in ready:
                try:
                    kind, value = pipe.recv()
                except (EOFError, ConnectionError):
                    waiting.appendleft(busy.pop(pipe))
                    deaths[waiting[0]] += 1
                    if deaths[waiting[0]] == _MOST_DEATHS:
                        raise RuntimeError(
                            f"worker processes died {_MOST_DEATHS} times. They may lack memory, so use fewer; "
                            "and a script that uses workers needs an `if __name__ == '__main__':` guard"
                        ) from None
                    continue
                if kind == "error":
                    raise value
                if kind == "report" and watch:
                    watch(value)
                    continue
                del busy[pipe]
                if waiting:
                    assign(pipe)
                else:
                    pipe.close()
                yield value
    finally:
        for pipe, process in processes.items():
            pipe.close()
            if watch is None:
                process.kill()
        for process in processes.values():
            process.join()


def _start(processes: dict[Any, Any], reports: bool) -> Any:
    """Start a worker, add it to `processes`, and return this end of its pipe."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, reports))
    with theirs, _without_missing_main():
        process.start()
    processes[ours] = process
    return ours


@contextmanager
def _without_missing_main() -> Iterator[None]:
    """A new process runs the main script's file. Hide its name if there is no such file, as for `python - < script`."""
    main = vars(sys.modules["__main__"])
    hidden = {"__file__": main.pop("__file__")} if not os.path.exists(main.get("__file__") or os.curdir) else {}
    try:
        yield
    finally:
        main.update(hidden)


def _serve(pipe: Any, reports: bool) -> None:
    """In a worker: run the task on each chunk that arrives, until the pipe closes."""
    ignore_interrupts()
    collect_garbage_seldom()
    if not reports:
        threading.Thread(target=_exit_with_parent, daemon=True).start()

    def report(value: Any) -> None:
        try:
            pipe.send(("report", value))
        except OSError:
            raise KeyboardInterrupt from None

    with suppress(EOFError, OSError, KeyboardInterrupt):
        packed, task = pipe.recv_bytes(), None
        while True:
            chunk = pipe.recv_bytes()
            try:
                task = task or _load(packed)
                message = cloudpickle.dumps(("result", task(pickle.loads(chunk), *[report] * reports)))
            except Exception as error:
                message = _error_message(error)
            pipe.send_bytes(message)


def _load(packed: bytes) -> Any:
    task = unpack(packed)
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)
    return task


def _error_message(error: Exception) -> bytes:
    """The error with the worker's traceback as a note, or a RuntimeError of that text if it cannot be pickled."""
    text = "".join(traceback.format_exception(error))
    error.add_note(f"In a worker process:\n{text}")
    with suppress(Exception):
        pickle.loads(message := cloudpickle.dumps(("error", error)))
        return bytes(message)
    return pickle.dumps(("error", RuntimeError(text)))


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)
