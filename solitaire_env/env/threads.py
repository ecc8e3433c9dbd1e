"""Running one kernel on several threads. Numba's own parallel loops would kill a forked child."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from functools import cache
from queue import SimpleQueue
from typing import Any, TypeAlias

MAX_THREADS = 256

Call: TypeAlias = tuple[Callable[..., None], tuple[Any, ...]]


def run_all(kernel: Callable[..., None], calls: Sequence[tuple[Any, ...]], is_finished: Callable[[], bool]) -> None:
    """Call the kernel with each tuple of arguments at once, and return when the work `is_finished`.

    The calls share the work, and any one of them can do all that is left. So an interruption need not leave it half
    done, and nobody waits for a thread that starts late. The caller's thread takes the first call.
    """

    def finish() -> None:
        kernel(*calls[0])
        while not is_finished():
            time.sleep(0)

    try:
        for index, arguments in enumerate(calls[1:]):
            _inbox(os.getpid(), index).put((kernel, arguments))
        finish()
    except BaseException:
        finish()
        raise


@cache
def _inbox(process: int, index: int) -> "SimpleQueue[Call]":
    """Start a worker, and return its queue. Threads don't survive a fork, so each process has its own."""
    inbox: SimpleQueue[Call] = SimpleQueue()
    threading.Thread(target=_serve, args=(inbox,), name=f"solitaire-{index}", daemon=True).start()
    return inbox


def _serve(inbox: "SimpleQueue[Call]") -> None:
    while True:
        kernel, arguments = inbox.get()
        kernel(*arguments)
        del arguments  # An idle worker must not keep a batch's arrays alive.
