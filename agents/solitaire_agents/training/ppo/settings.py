"""The settings of a run of `algorithm="ppo"`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from solitaire_agents.networks.shape import stored_name
from solitaire_agents.training.base_settings import PolicySettings, default_policy, documented, setting
from solitaire_env.cards import KING
from solitaire_env.env.options import EnvOptions

MAX_ROLLOUT_STEPS = 2**20
#: For `CardPolicy` and `TokenPolicy`. With SOAP, a small network that sees each step once learns soonest.
CARD_PRESET = {"width": 32, "layers": 1, "n_steps": 32, "epochs": 1, "learning_rate": 0.003, "optimizer": "soap"}
#: For those two in a game with no stock. At a lower rate, a short run often shifts cards about until the step limit.
NO_STOCK_PRESET = {"steps": 1_500_000, "learning_rate": 0.006}
#: For a game with a stock and a head start. The stock makes returns noisy, so new games teach more than a second pass
#: over old ones. With few cards left to earn, a win needs a bonus to stand out from a near miss.
HEAD_START_PRESET = {"steps": 800_000, "n_envs": 250, "n_steps": 16, "epochs": 1, "gamma": 0.999, "win_bonus": 3.0}


@dataclass(frozen=True, kw_only=True)
class RolloutSettings(PolicySettings):
    """The settings of the algorithms that learn from PPO's rollouts."""

    n_steps: int = setting(64, "Steps of each game between updates.", 2, 2048)
    epochs: int = setting(2, "Passes over the steps of an update.", 1, 100)
    gae_lambda: float = setting(0.8, "Lower values trust the value head more.")
    optimizer: str = setting(
        "adam",
        "adam, or soap: Adam on decorrelated gradients, whose steps cost more and are needed far less often.",
        choices=("adam", "soap"),
    )
    bfloat16: bool = setting(True, "Train the networks piles and tokens in 16 bits where the hardware has them.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_envs * self.n_steps > MAX_ROLLOUT_STEPS:
            raise ValueError(f"n_envs times n_steps must be at most {MAX_ROLLOUT_STEPS:,}")


@documented
@dataclass(frozen=True, kw_only=True)
class Settings(RolloutSettings):
    """The settings of a PPO run. `train` takes each as a keyword argument, and `solitaire train` as a flag.

    `train` changes some of the defaults below to suit the network and the game: `solitaire train --help` lists those
    presets, and a run's `run.json` has the values that it used.
    """

    clip_range: float = setting(0.2, "PPO's limit on the relative change of a probability.")
    entropy: float = setting(0.01, "The weight of the entropy bonus.", 0, 10)
    step_cost: float = setting(0.0, "Taken from the scaled reward of each step.", 0, 100)
    sure_cards: int = setting(0, "Seven games in eight stop, paid as won, at this many cards home. 0 is off.", 0, 255)

    @classmethod
    def preset(cls, env: EnvOptions, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the defaults that suit `env`, and the policy if one is `given`."""
        has_stock = env.variant.engine.definition.HAS_STOCK
        preset: dict[str, Any] = {"policy": default_policy(env)}
        if stored_name(given.get("policy", preset["policy"])) in ("cards", "tokens"):
            preset |= CARD_PRESET
            if not has_stock:
                preset |= NO_STOCK_PRESET
        if has_stock and env.head_starts[1]:
            preset |= HEAD_START_PRESET
        return preset

    def check(self, env: EnvOptions) -> None:
        """Raise a ValueError if the network or `sure_cards` does not suit `env`."""
        super().check(env)
        cards = env.variant.engine.definition.CARDS
        cards_at_start = env.head_starts[1] * cards // KING
        if self.sure_cards and not cards_at_start < self.sure_cards <= cards:
            raise ValueError(
                f"sure_cards must be more than the {cards_at_start} cards that the head start puts at home, "
                f"and at most {cards}"
            )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_envs * self.n_steps % self.batch_size == 1:
            raise ValueError("batch_size would leave a last batch of one step: choose a divisor of n_envs * n_steps")
