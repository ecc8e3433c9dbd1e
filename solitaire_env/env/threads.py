"""Running one kernel on several threads. Numba's own parallel loops would kill a forked child."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, TypeAlias

MAX_THREADS = 256

Inbox: TypeAlias = SimpleQueue[Callable[[], None]]


def run_all(kernel: Callable[..., None], calls: Sequence[tuple[Any, ...]], is_finished: Callable[[], bool]) -> None:
    """Call the kernel with each tuple of arguments at once, and return when the work `is_finished`.

    The calls share the work, and any one of them can do all that is left. So an interruption need not leave it half
    done, and nobody waits for a thread that starts late. The caller's thread takes the first call.
    """
    errors: list[Exception] = []

    def run(arguments: tuple[Any, ...]) -> None:
        try:
            kernel(*arguments)
        except MemoryError:  # Kernels allocate nothing, so this one has not begun.
            raise
        except Exception as error:  # A game's rule has failed, so the work will never be finished.
            errors.append(error)

    def finish() -> None:
        run(calls[0])
        while not (is_finished() or errors):
            time.sleep(0)

    try:
        for index, arguments in enumerate(calls[1:]):
            _inbox(os.getpid(), index).put(partial(run, arguments))
        finish()
    except BaseException:
        finish()
        raise
    if errors:
        raise errors[0]


@cache
def _inbox(process: int, index: int) -> Inbox:
    """Start a worker, and return its queue. Threads don't survive a fork, so each process has its own."""
    inbox: Inbox = SimpleQueue()
    threading.Thread(target=_serve, args=(inbox,), name=f"solitaire-{index}", daemon=True).start()
    return inbox


def _serve(inbox: Inbox) -> None:
    while True:
        inbox.get()()
