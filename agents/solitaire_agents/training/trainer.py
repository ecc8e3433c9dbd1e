"""The loop that every algorithm shares: evaluations, logs, checkpoints, the time limit and interrupts."""

import math
import multiprocessing
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from solitaire_agents import legacy
from solitaire_agents._extras import explained
from solitaire_agents.common.processes import all_cores
from solitaire_agents.common.progress import Progress, say
from solitaire_agents.common.run_info import CHECKPOINT, RUN, TENSORBOARD
from solitaire_agents.common.signals import deferred
from solitaire_agents.networks.files import write_arrays
from solitaire_agents.networks.shape import WEIGHTS
from solitaire_agents.players.base import Agent
from solitaire_agents.players.loading import run_name
from solitaire_agents.training import run_folder
from solitaire_agents.training.arguments import new_config
from solitaire_agents.training.commands import resume_hint
from solitaire_agents.training.config import RunConfig
from solitaire_agents.training.evaluations import Evaluator
from solitaire_agents.training.learner import learner_class
from solitaire_agents.training.logs import Logs, progress_note
from solitaire_agents.training.process import PrivateGenerators
from solitaire_agents.training.sources import load_start
from solitaire_env.utils.checks import flag, real_number

#: The most rows that a run logs, besides those of its evaluations.
_MAX_LOG_ROWS = 200
_MAX_MINUTES = 10**6
SAVING_NOTE = "Saving after the update under way. Interrupt again to stop at once."


@dataclass(frozen=True, kw_only=True)
class Execution:
    """How one call trains a run. Unlike a `RunConfig` it is not stored, and may change from call to call."""

    device: str = "auto"
    minutes: float | None = None
    progress: bool = True
    #: Set by `train_seeds`, which has its own use for the other cores. It is told the steps after each update, and
    #: acts as Ctrl-C does by raising KeyboardInterrupt.
    report: Callable[[int], None] | None = None

    def __post_init__(self) -> None:
        flag("progress", self.progress)
        if self.minutes is not None:
            real_number("minutes", self.minutes, 0, _MAX_MINUTES)


@contextmanager
def starting_up() -> Iterator[None]:
    """Hold back Ctrl-C in a block that builds networks, as torch then goes on importing parts of itself."""
    with deferred("Stopping as soon as torch and the game are loaded."), explained():
        yield


def new_trainer(game_id: str, arguments: Mapping[str, Any], execution: Execution) -> "Trainer":
    """Return the trainer of a new run with no folder. So bad `arguments` are refused before any folder is touched."""
    with starting_up():
        trainer = Trainer(new_config(game_id, execution.progress, arguments), execution)
        trainer.load()
    return trainer


def resume_run(folder: Path, config: RunConfig[Any], execution: Execution) -> Agent:
    """Train the run in `folder` from its checkpoint, or from its start, and return its agent.

    `config` is the stored one, with the user's objects and perhaps more steps.
    """
    with starting_up():
        trainer = Trainer(config, execution, folder)
    if run_folder.steps_done(folder) >= config.settings.steps and not legacy.is_half_replaced(folder):
        # A finished run is only read, so it needs no lock, and its folder may be read-only.
        trainer.load()
        Logs(folder, config.to_json()).catch_up(trainer.rows)
        return trainer.agent()
    with run_folder.lock(folder):
        if run_folder.read_config(folder).differences(config):
            raise ValueError(f"{folder} is in use by another run, which has just replaced this one")
        trainer.load()
        run_folder.write_record(folder, config, trainer.learner.steps, trainer.learner.moves)
        trainer.train()
    return trainer.agent()


class Trainer:
    """Drives a `Learner` through one run, and saves it in `folder` if there is one. The caller holds its lock."""

    def __init__(self, config: RunConfig[Any], execution: Execution, folder: Path | None = None) -> None:
        self.config = config
        self.execution = execution
        self.folder = folder
        #: The rows of the log. The checkpoint holds them, so the logs of a resumed run have no gap and no overlap.
        self.rows: list[dict[str, float]] = []
        self._logs = None if folder is None else Logs(folder, config.to_json())
        self._generators = PrivateGenerators()
        with self._generators.active():
            self.learner = learner_class(config.algorithm)(config, execution.device)

    def load(self) -> None:
        """Take up the folder's checkpoint, or else the weights of `start_from`, if there are any."""
        checkpoint = None if self.folder is None else run_folder.read_checkpoint(self.folder)
        with starting_up(), self._generators.active():
            if checkpoint is not None:
                self._restore(*checkpoint)
            elif (source := load_start(self.config)) is not None:
                self.learner.start_from(source)

    def train(self) -> None:
        """Learn until the run is finished or is told to stop, and save it. Then raise any KeyboardInterrupt."""
        learner = self.learner
        note = SAVING_NOTE if self.folder else "Stopping after the update under way."
        try:
            with deferred(note) as interrupts, Evaluator(self._has_spare_core()) as evaluator:
                with Progress("training", learner.total_steps, learner.steps, self.execution.progress) as bar:
                    self._learn(evaluator, bar, interrupts)
                self._save(evaluator)
                if learner.steps < learner.total_steps and self.execution.progress:
                    say(self._stop_note())
        finally:
            if self._logs:
                self._logs.close()

    def agent(self) -> Agent:
        """Return an agent with the present weights, and the record of their training."""
        config = self.config
        name = run_name(self.folder) if self.folder else f"trained {config.algorithm} {config.settings.seed}"
        with self._generators.active():
            agent = self.learner.agent(name)
        agent.trained_with = run_folder.make_record(config, self.learner.steps, self.learner.moves)
        return agent

    def _learn(self, evaluator: Evaluator, bar: Progress, interrupts: list[KeyboardInterrupt]) -> None:
        learner = self.learner
        began = last_save = time.monotonic()
        deadline = math.inf if self.execution.minutes is None else began + 60 * self.execution.minutes
        earlier_seconds = self.rows[-1]["seconds"] if self.rows else 0.0
        steps_before = learner.steps
        with closing(self._updates()) as updates:
            for _ in updates:
                may_go_on = self._log_if_due(steps_before, earlier_seconds + time.monotonic() - began, evaluator)
                steps_before = learner.steps
                bar.update(learner.steps, progress_note(self.rows))
                self._report(interrupts)
                if interrupts or not may_go_on or time.monotonic() >= deadline:
                    return
                is_save_due = time.monotonic() - last_save >= self.config.settings.checkpoint_seconds
                if is_save_due and learner.steps < learner.total_steps:
                    self._save(evaluator)
                    last_save = time.monotonic()

    def _updates(self) -> Generator[None, None, None]:
        """Yield after each of the learner's updates, with the run's generators in place only during them."""
        with closing(self.learner.updates()) as updates:
            while True:
                with self._generators.active():
                    try:
                        next(updates)
                    except StopIteration:
                        return
                yield

    def _log_if_due(self, steps_before: int, seconds: float, evaluator: Evaluator) -> bool:
        """Add a row to the log if one is due, and return whether the user's callbacks let the run go on."""
        learner = self.learner
        evaluations = self.config.settings.evaluations
        evaluations_due = self._parts_done(learner.steps, evaluations)
        must_evaluate = evaluations_due > self._parts_done(steps_before, evaluations)
        is_row_due = self._parts_done(learner.steps, _MAX_LOG_ROWS) > self._parts_done(steps_before, _MAX_LOG_ROWS)
        if not (must_evaluate or is_row_due):
            return True

        row: dict[str, float] = {"steps": learner.steps, "seconds": seconds}
        if learner.moves is not None:
            row["moves"] = learner.moves
        row |= {name: float(value) for name, value in learner.take_log().items()}
        if must_evaluate:
            with self._generators.active():
                evaluator.add(row, learner.evaluation(), evaluations - evaluations_due)
        self.rows.append(row)
        if evaluator.collect(wait=False) and self._logs:
            self._logs.write(self.rows, (TENSORBOARD,))
        answers = [callback(dict(row)) for callback in self.config.objects.row_callbacks]
        return all(answer is None or answer for answer in answers)

    def _parts_done(self, steps: int, parts: int) -> int:
        """Return how many of the run's equal `parts` are complete after `steps`."""
        total = self.learner.total_steps
        return min(steps, total) * parts // total

    def _report(self, interrupts: list[KeyboardInterrupt]) -> None:
        if self.execution.report:
            try:
                self.execution.report(self.learner.steps)
            except KeyboardInterrupt as interrupt:
                interrupts.append(interrupt)

    def _has_spare_core(self) -> bool:
        """Return whether evaluations may go to a second process. A user's objects stay in this one."""
        is_one_of_many = self.execution.report is not None or multiprocessing.parent_process() is not None
        if is_one_of_many or self.config.objects.names():
            return False
        return all_cores() > self.config.threads

    def _restore(self, arrays: dict[str, Any], notes: dict[str, Any]) -> None:
        try:
            self.rows = list(notes["history"])
            self.learner.steps = int(notes["steps"])
            self.learner.moves = notes["moves"]
            self.learner.restore(arrays)
        except (KeyError, RuntimeError, TypeError, ValueError):
            raise ValueError(f"{self.folder}'s {CHECKPOINT} is not of the run that its {RUN} describes") from None

    def _save(self, evaluator: Evaluator) -> None:
        evaluator.collect(wait=True)
        if self.folder is None or self._logs is None:
            return
        learner = self.learner
        # Each file is written atomically. In this order, a run that the later ones show as finished has all its files.
        self._logs.write(self.rows)
        try:
            with self._generators.active():
                learner.save_weights(self.folder / WEIGHTS)
                notes = {"steps": learner.steps, "moves": learner.moves, "history": self.rows}
                write_arrays(self.folder / CHECKPOINT, learner.state(), notes)
            run_folder.write_record(self.folder, self.config, learner.steps, learner.moves)
        except OSError as error:
            raise OSError(
                f"cannot write {WEIGHTS} and {CHECKPOINT} in {self.folder}: {error.strerror or error}. "
                "The last checkpoint is unharmed"
            ) from error

    def _stop_note(self) -> str:
        note = f"Stopped after {self.learner.steps:,} of {self.learner.total_steps:,} steps."
        if self.folder is None:
            return note
        return f"{note} It is saved, and this finishes it: {resume_hint(self.folder, self.config.own)}"
