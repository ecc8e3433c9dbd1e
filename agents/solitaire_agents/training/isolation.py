"""Keeping a run's use of the global random generators from its caller."""

import random
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

_LOCK = threading.Lock()
#: An item for each run under way in this process. The first saves the generators, and the last restores them.
_RUNS: list[None] = []
_RESTORE = ExitStack()


@contextmanager
def generators_kept() -> Iterator[None]:
    """Restore the generators of `random`, NumPy and torch after the block. Warn if another run is using them."""
    with _LOCK:
        if _RUNS:
            warnings.warn(
                "another run is training in this process, and both draw from the global random generators, so their "
                "seeds do not reproduce them: train in processes, not threads, as train_seeds does",
                stacklevel=6,
            )
        else:
            _save()
        _RUNS.append(None)
    try:
        yield
    finally:
        with _LOCK:
            _RUNS.pop()
            if not _RUNS:
                _RESTORE.close()


def _save() -> None:
    _RESTORE.callback(random.setstate, random.getstate())
    _RESTORE.callback(np.random.set_state, np.random.get_state())
    if torch := sys.modules.get("torch"):
        _RESTORE.callback(torch.set_rng_state, torch.get_rng_state())
        if torch.cuda.is_initialized():
            _RESTORE.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
        else:
            # Reading its state would start CUDA. It has drawn nothing yet, so its seed is all of its state.
            _RESTORE.callback(torch.cuda.manual_seed_all, torch.initial_seed())
