"""Each algorithm's settings, and the table of algorithms. It needs no torch, so `--help` is quick."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from solitaire_agents.networks.shape import SHARED_MLP, stored_name
from solitaire_agents.players.value.files import MAX_WIN_BONUS, has_value_inputs
from solitaire_agents.players.value.network import MAX_WIDTH, WIDTH_STEP
from solitaire_agents.training.base_settings import (
    MAX_STEPS,
    PolicySettings,
    RunSettings,
    default_policy,
    documented,
    setting,
)
from solitaire_env.cards import KING
from solitaire_env.env.options import EnvOptions

#: With this many transitions, a checkpoint stays under the size limit of our files.
_MAX_BUFFER_SIZE = 1_000_000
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

    LEARNER: ClassVar[str] = "solitaire_agents.training.ppo.learner:PPOLearner"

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


@documented
@dataclass(frozen=True, kw_only=True)
class DQNSettings(PolicySettings):
    """The settings of a DQN run. `train` takes each as a keyword argument, and `solitaire train` as a flag.

    The defaults are for speed: many games, and one large gradient step after each move of them all. For a run much
    shorter than the default, lower `n_envs`, or there will be too few gradient steps.
    """

    LEARNER: ClassVar[str] = "solitaire_agents.training.dqn.learner:DQNLearner"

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


@documented
@dataclass(frozen=True, kw_only=True)
class ImitationSettings(RolloutSettings):
    """The settings of `train(..., algorithm="imitation")`.

    The pupil plays, the teacher labels every position that it reaches, and the policy learns those labels (DAgger).
    Its value head learns the pupil's own returns, as in PPO, so that PPO can start from the result. As in PPO,
    `win_bonus` is 3 in Shady Lanes with a head start.
    """

    LEARNER: ClassVar[str] = "solitaire_agents.training.imitation.learner:ImitationLearner"

    teacher: object = setting("value", "The agent to imitate: any that evaluate takes. With no stock it is search.")
    temperature: float = setting(
        0.2,
        "For a teacher with action_values: an action that is this many cards worse than the best gets 1/e of its "
        "weight in the label.",
        1e-6,
        100,
    )
    patience: int = setting(
        0, "For a value player as teacher: less labels faster and a little worse. 0 keeps its own.", 0, 65_536
    )

    steps: int = 200_000
    width: int = 32
    layers: int = 1
    n_envs: int = 250
    n_steps: int = 8
    batch_size: int = 250
    learning_rate: float = 0.003
    optimizer: str = "soap"
    gamma: float = 0.999

    @classmethod
    def preset(cls, env: EnvOptions, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the defaults that suit `env`, whatever is `given`."""
        preset: dict[str, Any] = {"policy": default_policy(env)}
        if not env.variant.engine.definition.HAS_STOCK:
            preset["teacher"] = "search"
        elif env.head_starts[1]:
            preset["win_bonus"] = HEAD_START_PRESET["win_bonus"]
        return preset


@documented
@dataclass(frozen=True, kw_only=True)
class TDSettings(RunSettings):
    """The settings of a run that learns a value network by TD(λ). `train` takes each as a keyword argument."""

    LEARNER: ClassVar[str] = "solitaire_agents.training.td.learner:TDLearner"
    ENV_OPTIONS: ClassVar[tuple[str, ...]] = ("deals", "deal_order")
    NETWORK: ClassVar[tuple[str, ...]] = ("width",)

    steps: int = setting(3_000_000, "Turns to learn from: one for each card turned up, about 95 a game.", 1, MAX_STEPS)
    width: int = setting(128, f"Units in the first layer, a multiple of {WIDTH_STEP}.", WIDTH_STEP, MAX_WIDTH)
    update_steps: int = setting(32_768, "Turns that are played, shuffled and then learned from once.", 1, 2**20)
    batch_size: int = setting(512, "Turns in one gradient step.", 1, 65_536)
    learning_rate: float = setting(1.2e-3, "Adam's rate after a short warm-up. It falls in a line to zero.")
    td_lambda: float = setting(0.7, "0 learns from the next turn's value, and 1 from the game's result.")
    win_bonus: float = setting(20.0, "The cards that a win is worth to the player, besides its own.", 0, MAX_WIN_BONUS)
    patience: int = setting(
        400,
        "A turn's search ends some positions after its last improvement. Their number grows from 10 to this over "
        "the run, so that early games are quick.",
        1,
        8192,
    )

    def check(self, env: EnvOptions) -> None:
        """Raise a ValueError if the game of `env` has no inputs for a value network."""
        if not has_value_inputs(env.variant.game_id):
            raise ValueError(
                f"td learns the value of a position before a hidden card is turned up, and "
                f"{env.variant.engine.definition.NAME} has no inputs for that: use the algorithm ppo"
            )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % WIDTH_STEP:
            raise ValueError(f"td needs a width that is a multiple of {WIDTH_STEP}, not {self.width}")


ALGORITHMS: dict[str, type[RunSettings]] = {
    "ppo": Settings,
    "dqn": DQNSettings,
    "imitation": ImitationSettings,
    "td": TDSettings,
}
DEFAULT_ALGORITHM = "ppo"
