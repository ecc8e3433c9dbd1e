"""The interface of a training algorithm. The trainer adds the run's folder, logs, the time limit and resuming."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from pathlib import Path
from typing import Any, ClassVar

from solitaire_agents.players.base import Agent
from solitaire_agents.training.held_out import held_out_games, play_out
from solitaire_agents.training.own_parts import OwnParts
from solitaire_agents.training.plans import Plan
from solitaire_env.jit import Array


class Learner(ABC):
    """One training algorithm. `algorithms.py` lists them, each with its settings."""

    #: Whether it seeds or draws from the global generators of `random`, NumPy and torch, as SB3 does.
    USES_GLOBAL_GENERATORS: ClassVar[bool] = True

    def __init__(self, plan: Plan, device: str, own: OwnParts) -> None:
        self.plan = plan
        #: The steps done so far, in the unit of the `steps` setting.
        self.steps = 0
        #: The steps at which the run is finished. A learner may round them up.
        self.total_steps: int = plan.settings.steps
        self.accept(device, own)

    def accept(self, device: str, own: OwnParts) -> None:
        """Refuse a device or a user's part that the algorithm would ignore. By default it takes none."""
        if device not in ("auto", "cpu"):
            raise ValueError(f"the device {device!r} cannot be used: {self.plan.algorithm} runs on the processor")
        if own.starts is not None:
            raise ValueError(f"{self.plan.algorithm} does not take start positions as deals")
        if own.policy or own.policy_kwargs or own.wrapper or own.step_callbacks:
            raise ValueError(
                f"{self.plan.algorithm} does not use Stable-Baselines3, so it takes no policy, policy_kwargs, wrapper "
                "or SB3 callback. A callback that is a function of the log's row works"
            )

    def start_from(self, source: Any) -> None:
        """Take the first weights from `source`: what the user gave as `start_from`."""
        raise ValueError(f"{self.plan.algorithm} cannot start from other weights")

    @abstractmethod
    def updates(self) -> Generator[None, None, None]:
        """Learn from `steps` up to `total_steps`, and yield about once a second, where `state` can be saved."""

    @abstractmethod
    def take_log(self) -> dict[str, float]:
        """Figures for a row of the log: losses, and the means of the games that ended since the last call.

        The means are named "win_rate", "mean_cards" and "episode_steps", and are left out if no game ended.
        """

    @abstractmethod
    def agent(self, name: str) -> Agent:
        """An agent with a copy of the present weights."""

    def evaluate(self) -> tuple[float, float]:
        """The win rate and the mean cards on `eval_games` held-out deals."""
        return play_out(self.agent(self.plan.algorithm), held_out_games(self.plan.env, self.plan.settings.eval_games))

    @abstractmethod
    def state(self) -> dict[str, Array]:
        """A checkpoint: all that it takes to go on exactly as if the run had not stopped.

        Besides the weights and the optimiser, that is the games in play, the generators and the sums for `take_log`.
        """

    @abstractmethod
    def restore(self, arrays: dict[str, Array]) -> None:
        """Load a `state`. `steps` is already set. Arrays that do not fit raise KeyError or ValueError."""

    @abstractmethod
    def save_weights(self, path: Path) -> None:
        """Write the file that `load_agent` plays, atomically."""
