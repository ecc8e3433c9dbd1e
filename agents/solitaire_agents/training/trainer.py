"""The loop that every algorithm shares: evaluations, logs, checkpoints, the time limit and interrupts."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from solitaire_agents.common.progress import Progress
from solitaire_agents.common.signals import deferred, interruptible
from solitaire_agents.networks.files import read_arrays, write_arrays
from solitaire_agents.networks.shape import WEIGHTS
from solitaire_agents.players.loading import run_name
from solitaire_agents.training.algorithms import ALGORITHMS
from solitaire_agents.training.isolation import generators_kept
from solitaire_agents.training.learner import Learner
from solitaire_agents.training.logs import History, Logs
from solitaire_agents.training.own_parts import OwnParts
from solitaire_agents.training.plans import Plan
from solitaire_agents.training.runs import CHECKPOINT, RUN, TENSORBOARD, accept_run, create_run, is_finished, read_plan
from solitaire_env.utils.checks import real_number

#: The most rows that a run logs, besides those of its evaluations.
_LOG_ROWS = 200
_MOST_MINUTES = 10**6


@contextmanager
def training(plan: Plan) -> Iterator[None]:
    """The block in which to use a `Trainer`: SIGTERM acts as Ctrl-C, and the caller's generators are restored after."""
    learner = ALGORITHMS[plan.algorithm].learner_class
    with interruptible(), generators_kept() if learner.USES_GLOBAL_GENERATORS else nullcontext():
        yield


class Trainer:
    """Drives a `Learner` through one run. The caller locks its `folder`, with `runs.occupied`."""

    def __init__(
        self, plan: Plan, folder: Path | None, device: str, minutes: float | None, own: OwnParts | None = None
    ) -> None:
        self.plan, self.folder, self.history = plan, folder, History()
        self._own = own or OwnParts()
        self._seconds = math.inf if minutes is None else 60 * real_number("minutes", minutes, 0, _MOST_MINUTES)
        self.learner: Learner = ALGORITHMS[plan.algorithm].learner_class(plan, device, self._own)
        #: Where checkpoints go: `folder`, or a subfolder until this run has taken the place of an older one.
        self._destination = folder
        self._logs = None if folder is None else Logs(folder, plan)

    def begin(self, source: Any, overwrite: bool) -> None:
        """Start a new run from the weights of `source`, or go on if the folder holds this very run unfinished."""
        if not overwrite and self._is_unfinished_here():
            print(f"{self.folder} holds this run, unfinished, so it goes on from there.", file=sys.stderr)
            self.go_on()
            return
        self.warm_start(source)
        if self.folder:
            self._destination = create_run(self.folder, self.plan, overwrite)

    def go_on(self, source: Any = None) -> None:
        """Resume the run in the folder from its checkpoint. If it has none, start again, as `warm_start` does."""
        assert self.folder is not None
        if (self.folder / CHECKPOINT).exists():
            self.restore(self.folder / CHECKPOINT)
        elif self.plan.starts_from_object and source is None:
            raise ValueError(f"{self.folder} started from {self.plan.start_from} and has no checkpoint: train it again")
        else:
            self.warm_start(source)

    def warm_start(self, source: Any = None) -> None:
        """Take the first weights from `source`, or else from the name or path in the plan, if it has one."""
        source = self.plan.start_from if source is None else source
        if source is not None:
            self.learner.start_from(source)

    def restore(self, path: Path) -> None:
        """Load a checkpoint."""
        arrays, notes = read_arrays(path)
        try:
            self.learner.steps, self.history = int(notes["steps"]), History(notes["history"])
            self.learner.restore(arrays)
        except (KeyError, RuntimeError, TypeError, ValueError):
            raise ValueError(f"{path} is not a checkpoint of the run that {RUN} describes") from None

    def run(self, show_progress: bool, watch: Callable[[int], None] = lambda steps: None) -> Any:
        """Train, save, and return the agent. A run that is already finished writes nothing.

        `watch` is told the steps after each update. By raising KeyboardInterrupt it acts as Ctrl-C does.
        """
        if self.learner.steps < self.learner.total_steps:
            self._train(show_progress, watch)
        elif self._logs:
            self._logs.catch_up(self.history)
        name = run_name(self.folder) if self.folder else f"trained {self.plan.algorithm} {self.plan.settings.seed}"
        agent = self.learner.agent(name)
        agent.trained_with = self.plan.describe()
        return agent

    def _train(self, show_progress: bool, watch: Callable[[int], None]) -> None:
        learner = self.learner
        with deferred() as interrupts:
            with Progress("training", learner.total_steps, learner.steps, show_progress) as bar:

                def go_on() -> bool:
                    bar.update(learner.steps, self.history.note())
                    try:
                        watch(learner.steps)
                    except KeyboardInterrupt as interrupt:
                        interrupts.append(interrupt)
                    return not interrupts

                self._learn(go_on)
            finished = learner.steps >= learner.total_steps
            if interrupts and not finished and self._destination != self.folder:
                print(f"Interrupted before its first checkpoint, so {self.folder} keeps the old run.", file=sys.stderr)
            else:
                self._save()
                if not finished and show_progress:
                    print(self._stop_note(), file=sys.stderr)

    def _learn(self, go_on: Callable[[], bool]) -> None:
        learner, settings = self.learner, self.plan.settings
        began = saved = time.monotonic()
        spent, before = self.history.seconds, learner.steps
        with closing(learner.updates()) as updates:
            for _ in updates:
                row: dict[str, float] = {}
                if self._due(before, settings.evaluations):
                    row["eval_win_rate"], row["eval_mean_cards"] = learner.evaluate()
                wanted = True
                if row or self._due(before, _LOG_ROWS):
                    clock = {"steps": learner.steps, "seconds": spent + time.monotonic() - began}
                    wanted = self._log(clock | {name: float(each) for name, each in (learner.take_log() | row).items()})
                before = learner.steps
                if not (go_on() and wanted) or time.monotonic() - began >= self._seconds:
                    return
                if time.monotonic() - saved >= settings.checkpoint_seconds and learner.steps < learner.total_steps:
                    self._save()
                    saved = time.monotonic()

    def _due(self, before: int, times: int) -> bool:
        """Whether the steps since `before` crossed a multiple of `total_steps / times`."""
        total = self.learner.total_steps
        return min(self.learner.steps, total) * times // total > before * times // total

    def _log(self, row: dict[str, float]) -> bool:
        """Add a row to the history, and return whether the user's callbacks let the run go on."""
        self.history.rows.append(row)
        if self._logs and self._destination == self.folder:
            self._logs.write(self.history, (TENSORBOARD,))
        answers = [callback(dict(row)) for callback in self._own.row_callbacks]
        return all(answer is None or answer for answer in answers)

    def _save(self) -> None:
        if self.folder is None or self._destination is None or self._logs is None:
            return
        replaces = self._destination != self.folder
        # The checkpoint comes last, so a run that it shows as finished has all its files.
        if not replaces:
            self._logs.write(self.history)
        try:
            self.learner.save_weights(self._destination / WEIGHTS)
            notes = {"steps": self.learner.steps, "history": self.history.rows}
            write_arrays(self._destination / CHECKPOINT, self.learner.state(), notes)
        except OSError as error:
            raise OSError(
                f"cannot write {WEIGHTS} and {CHECKPOINT} in {self.folder}: {error.strerror or error}. "
                "The last checkpoint is unharmed"
            ) from error
        if replaces:
            accept_run(self.folder)
            self._destination = self.folder
            self._logs.write(self.history)

    def _is_unfinished_here(self) -> bool:
        if self.folder is None or not (self.folder / RUN).is_file() or self.plan.has_objects:
            return False
        try:
            return read_plan(self.folder) == self.plan and not is_finished(self.folder)
        except ValueError:
            return False

    def _stop_note(self) -> str:
        note = f"Stopped after {self.learner.steps:,} of {self.learner.total_steps:,} steps."
        if self.folder is None:
            return note
        return f"{note} It is saved, and this finishes it: {self.plan.resume_hint(self.folder)}"
