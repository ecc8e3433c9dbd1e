"""A run's own evaluations. Where a core is idle they are played in a second process, while training goes on.

The weights are copied first, and an agent plays the same in any process. So this changes nothing but the time.
"""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack
from functools import cached_property
from typing import NamedTuple, Self

from solitaire_agents.common.processes import background_worker
from solitaire_agents.training.learner import Evaluation

#: About what a second process costs to start. It is used only if it would take over more work than this.
_START_SECONDS = 5.0


class _Pending(NamedTuple):
    row: dict[str, float]
    evaluation: Evaluation
    future: Future[tuple[float, float]]


class Evaluator:
    """Adds the results of evaluations to the rows of the log. Use it in a `with` block."""

    def __init__(self, may_use_process: bool) -> None:
        self._may_use_process = may_use_process
        self._is_worthwhile = False
        self._pending: deque[_Pending] = deque()
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def add(self, row: dict[str, float], evaluation: Evaluation, more_to_come: int) -> None:
        """Give `row` the result of `evaluation`, at once or by a later `collect`."""
        # The first one shows how long they take, and during the last one this process has nothing else to do.
        if self._may_use_process and self._is_worthwhile and more_to_come:
            try:
                self._pending.append(_Pending(row, evaluation, self._submit(evaluation)))
                return
            except (BrokenExecutor, OSError):
                self._may_use_process = False
        began = time.monotonic()
        _record(row, evaluation())
        self._is_worthwhile = (time.monotonic() - began) * (more_to_come - 1) > _START_SECONDS

    def collect(self, wait: bool) -> bool:
        """Record the results that are ready, or with `wait` all of them. Return whether every row is now complete."""
        while self._pending and (wait or self._pending[0].future.done()):
            row, evaluation, future = self._pending.popleft()
            try:
                _record(row, future.result())
            except BrokenExecutor:  # The process was killed, perhaps for lack of memory.
                _record(row, evaluation())
        return not self._pending

    @cached_property
    def _submit(self) -> Callable[[Evaluation], Future[tuple[float, float]]]:
        return self._stack.enter_context(background_worker())


def _record(row: dict[str, float], result: tuple[float, float]) -> None:
    row["eval_win_rate"], row["eval_mean_cards"] = result
