"""The settings of a run of `algorithm="dqn"`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from solitaire_agents.networks.shape import SHARED_MLP
from solitaire_agents.training.base_settings import MAX_STEPS, PolicySettings, documented, setting
from solitaire_env.env.options import EnvOptions

#: With this many transitions, a checkpoint stays under the size limit of our files.
_MAX_BUFFER_SIZE = 1_000_000


@documented
@dataclass(frozen=True, kw_only=True)
class DQNSettings(PolicySettings):
    """The settings of a DQN run. `train` takes each as a keyword argument, and `solitaire train` as a flag.

    The defaults are for speed: many games, and one large gradient step after each move of them all. For a run much
    shorter than the default, lower `n_envs`, or there will be too few gradient steps.
    """

    policy: str = setting(
        SHARED_MLP,
        "The dueling network: shared_mlp (or mlp); piles, which is slower and learns more from a step; or tokens.",
        choices=(SHARED_MLP, "piles", "cards", "mlp", "tokens"),
    )
    gradient_steps: int = setting(1, "Gradient steps after each step of all the games.", 1, 1000)
    buffer_size: int = setting(50_000, "Steps in the replay buffer, which checkpoints hold too.", 1, _MAX_BUFFER_SIZE)
    learning_starts: int = setting(
        5000, "Random steps before the first gradient step; by default at most a tenth of the run.", 0, MAX_STEPS
    )
    return_steps: int = setting(16, "Rewards that a target sums before it uses the target network.", 1, 1000)
    target_update_interval: int = setting(5000, "Steps between copies to the target network.", 1, MAX_STEPS)
    exploration_fraction: float = setting(0.2, "The share of the run over which the rate of random moves falls.", 1e-9)
    exploration_final_eps: float = setting(0.02, "The rate of random moves after that.")

    n_envs: int = 1000
    learning_rate: float = 4e-3
    gamma: float = 0.997
    win_bonus: float = 1.0

    @classmethod
    def preset(cls, env: EnvOptions, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the defaults that suit `env`, and the steps if they are `given`."""
        steps = cls(steps=given.get("steps", cls.steps), learning_starts=0).steps
        return {
            "policy": "tokens" if env.observation == "tokens" else SHARED_MLP,
            "learning_starts": min(cls.learning_starts, steps // 10),
        }

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.policy == "mlp":
            object.__setattr__(self, "policy", SHARED_MLP)
        if self.buffer_size < self.n_envs * self.return_steps:
            raise ValueError(
                f"buffer_size must be at least n_envs times return_steps, {self.n_envs * self.return_steps:,}, "
                "to hold a whole return of each game"
            )
        if self.learning_starts >= self.steps:
            raise ValueError(
                f"a run of {self.steps:,} steps would learn nothing: "
                f"raise steps, or lower learning_starts, which is {self.learning_starts:,}"
            )
