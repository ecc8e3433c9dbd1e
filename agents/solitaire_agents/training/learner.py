"""The interface of a training algorithm. The trainer adds the run's folder, logs, the time limit and resuming."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path
from typing import Any, Generic

from solitaire_agents._extras import explained
from solitaire_agents.players.base import Agent
from solitaire_agents.training.algorithms import ALGORITHMS
from solitaire_agents.training.config import RunConfig, SettingsT
from solitaire_agents.training.held_out import score_held_out
from solitaire_agents.training.user_objects import UserObjects
from solitaire_env.jit import Array

#: Plays a run's held-out games, and returns the win rate and the mean cards.
Evaluation = Callable[[], tuple[float, float]]


class Learner(ABC, Generic[SettingsT]):
    """One training algorithm. `algorithms.py` lists them, each with its settings.

    Attributes:
        steps: The steps done so far, in the unit of the `steps` setting.
        total_steps: The steps at which the run is finished. A learner may round them up.
        moves: All the moves played so far, forced ones and a teacher's included, or None if they are not counted.
    """

    def __init__(self, config: RunConfig[SettingsT], device: str) -> None:
        self.config = config
        self.settings = config.settings
        self.steps = 0
        self.total_steps = config.settings.steps
        self.moves: int | None = None
        self.refuse_unused(device)

    @staticmethod
    def resolve_network(given: dict[str, Any], objects: UserObjects) -> tuple[dict[str, Any], UserObjects]:
        """Return the `given` settings and the user's `objects`, with the settings that a policy class implies."""
        return given, objects

    @staticmethod
    def network_of(source: object, given: dict[str, Any], objects: UserObjects) -> tuple[dict[str, Any], UserObjects]:
        """Return the default settings, and the `objects`, of a network that the weights of `source` fit."""
        return {}, objects

    def refuse_unused(self, device: str) -> None:
        """Raise a ValueError for a device or an object of the user's that the algorithm would ignore."""
        algorithm = self.config.algorithm
        if device not in ("auto", "cpu"):
            raise ValueError(f"the device {device!r} cannot be used: {algorithm} runs on the processor")
        if self.config.objects.start_positions is not None:
            raise ValueError(f"{algorithm} does not take start positions as deals")
        self._refuse_sb3_objects("it does not use Stable-Baselines3")

    def start_from(self, source: object) -> None:
        """Take the first weights from an agent or a model."""
        raise ValueError(f"{self.config.algorithm} cannot start from other weights")

    @abstractmethod
    def updates(self) -> Generator[None, None, None]:
        """Learn from `steps` up to `total_steps`, and yield about once a second, where `state` can be saved."""

    @abstractmethod
    def take_log(self) -> dict[str, float]:
        """Return the figures for a row of the log: losses, and the means of the games that ended since the last call.

        The means are named "win_rate", "mean_cards" and "episode_steps", and are left out if no game ended.
        """

    @abstractmethod
    def agent(self, name: str) -> Agent:
        """Return an agent with a copy of the present weights."""

    def evaluation(self) -> Evaluation:
        """Return the evaluation of the present weights. Without objects of the user's, it may be sent to a process."""
        return partial(score_held_out, self.agent(self.config.algorithm), self.config.env, self.settings.eval_games)

    @abstractmethod
    def state(self) -> dict[str, Array]:
        """Return all that it takes to go on exactly as if the run had not stopped.

        Besides the weights and the optimiser, that is the games in play, the generators and the sums for `take_log`.
        """

    @abstractmethod
    def restore(self, arrays: dict[str, Array]) -> None:
        """Load a `state`. `steps` is already set. Arrays that do not fit raise a KeyError or a ValueError."""

    @abstractmethod
    def save_weights(self, path: Path) -> None:
        """Write the file that `load_agent` plays, atomically."""

    def _count_moves(self, count: int) -> None:
        if self.moves is not None:
            self.moves += count

    def _refuse_sb3_objects(self, advice: str) -> None:
        objects = self.config.objects
        if objects.policy or objects.policy_kwargs or objects.wrapper or objects.step_callbacks:
            raise ValueError(
                f"a {self.config.algorithm} run takes no policy class, policy_kwargs, wrapper or SB3 callback: "
                f"{advice}. A callback that is a function of the log's row works"
            )


def learner_class(algorithm: str) -> type[Learner[Any]]:
    """Import and return an algorithm's learner."""
    with explained():
        found: type[Learner[Any]] = pkgutil.resolve_name(ALGORITHMS[algorithm].LEARNER)
    return found
