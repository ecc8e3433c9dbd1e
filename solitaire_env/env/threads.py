"""Running one kernel on several threads. Numba's own parallel loops would kill a forked child."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any

MAX_THREADS = 256


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Threads don't survive a fork, so each process has its own."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="solitaire")


def run_all(kernel: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> list[Any]:
    """Call the kernel with each tuple of arguments at once. The caller's thread takes the first."""
    if len(calls) == 1:
        return [kernel(*calls[0])]
    others = [_pool(os.getpid()).submit(kernel, *arguments) for arguments in calls[1:]]
    try:
        return [kernel(*calls[0]), *(other.result() for other in others)]
    except BaseException:
        wait(others)
        raise
