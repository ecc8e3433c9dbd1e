"""What a run shares with the rest of its process: the global random generators, and the allocator."""

import ctypes
import platform
import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

#: The numbers of two parameters of glibc's `mallopt`.
_TRIM_THRESHOLD = -1
_MMAP_THRESHOLD = -3
_GENERATORS_LOCK = threading.RLock()


class PrivateGenerators:
    """A run's own states for the global generators of `random`, NumPy and torch, which SB3 seeds and draws from.

    The states are in place only inside `active`. So the caller's generators stay as they were, and runs in several
    threads take turns, and each gets the result of its seed.
    """

    def __init__(self) -> None:
        self._restorers: list[Callable[[], object]] = []

    @contextmanager
    def active(self) -> Iterator[None]:
        """Put the run's states in place for the block, and the caller's back after it."""
        with _GENERATORS_LOCK:
            callers_restorers = _snapshot()
            try:
                for restore in self._restorers:
                    restore()
                yield
            finally:
                self._restorers = _snapshot()
                for restore in callers_restorers:
                    restore()


def _snapshot() -> list[Callable[[], object]]:
    """Return the calls that bring the generators back to their present states."""
    restorers: list[Callable[[], object]] = [
        partial(random.setstate, random.getstate()),
        partial(np.random.set_state, np.random.get_state()),
    ]
    if torch := sys.modules.get("torch"):
        restorers.append(partial(torch.set_rng_state, torch.get_rng_state()))
        if torch.cuda.is_initialized():
            restorers.append(partial(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all()))
        elif torch.cuda.is_available():
            # Reading its state would start CUDA. It has drawn nothing yet, so its seed is all of its state.
            restorers.append(partial(torch.cuda.manual_seed_all, torch.initial_seed()))
    return restorers


def keep_freed_memory() -> None:
    """In a process that only trains: have glibc keep large freed blocks. Mapping them for each update is slow."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 1 << 30)
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 1 << 25)
