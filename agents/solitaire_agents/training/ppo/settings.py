"""The settings of a run of `algorithm="ppo"`."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

from solitaire_agents._extras import explained
from solitaire_agents.networks.shape import LAYERS, MOST_LAYERS, MOST_WIDTH, PILES, POLICIES, WIDTH, stored_name
from solitaire_agents.training.commands import as_flags
from solitaire_agents.training.own_parts import OwnParts, is_object
from solitaire_agents.training.settings import BaseSettings, RunSettings, setting, setting_of
from solitaire_env.cards import KING
from solitaire_env.env.options import ENV_OPTIONS, EnvOptions

MOST_STEPS_PER_UPDATE = 2**20
#: The observation that each policy for cards reads.
_OBSERVATION_OF = {"cards": "features", "tokens": "tokens"}
#: What `train` changes for `CardPolicy` and `TokenPolicy`. With SOAP, a small network that sees each step once reaches
#: a given win rate soonest.
CARD_DEFAULTS = {"width": 32, "layers": 1, "n_steps": 32, "epochs": 1, "learning_rate": 0.003, "optimizer": "soap"}
#: What it changes further for them in a game with no stock. At a lower rate, the likeliest move of a short run often
#: shifts cards between piles until the step limit.
_NO_STOCK_DEFAULTS = {"steps": 1_500_000, "learning_rate": 0.006}
#: What it changes for a game with a stock and a head start. The stock makes returns noisy, so new games teach more than
#: a second pass over old ones; and with few cards left to earn, a win needs a bonus to stand out from a near miss.
LADDER_DEFAULTS = {"steps": 800_000, "n_envs": 250, "n_steps": 16, "epochs": 1, "gamma": 0.999, "win_bonus": 3.0}


class RolloutSettings(BaseSettings):
    """What the settings of PPO share with those of other algorithms that learn from its rollouts."""

    ENV_OPTIONS: ClassVar[tuple[str, ...]] = ENV_OPTIONS
    NETWORK: ClassVar[tuple[str, ...]] = ("policy", "width", "layers")
    policy: str
    n_envs: int
    n_steps: int

    @classmethod
    def settle(cls, given: dict[str, Any], own: OwnParts, start_from: Any) -> tuple[dict[str, Any], OwnParts]:
        """`given` and `own`, with the network that a policy class, or a model as `start_from`, implies."""
        if given.get("policy") == "own":
            raise ValueError("for a policy of your own, pass its class to train, as policy=MyPolicy")
        if not (own.policy or own.policy_kwargs or is_object(start_from)):
            return given, own
        with explained():
            from solitaire_agents.training.ppo.networks import settle_network
        return settle_network(given, own, start_from)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "policy", stored_name(self.policy))
        if self.n_envs * self.n_steps > MOST_STEPS_PER_UPDATE:
            raise ValueError(f"n_envs times n_steps must be at most {MOST_STEPS_PER_UPDATE:,}")


@dataclass(frozen=True)
class Settings(RolloutSettings):
    """The settings of a PPO run. `train` takes each as a keyword argument, and `solitaire train` as a flag.

    `train` changes some of the defaults below. For `CardPolicy` and `TokenPolicy` it uses `width=32`, `layers=1`,
    `n_steps=32`, `epochs=1`, `learning_rate=0.003` and `optimizer="soap"`, and in a game with no stock
    `steps=1_500_000` and `learning_rate=0.006`. For Shady Lanes with a head start it uses `steps=800_000`,
    `n_envs=250`, `n_steps=16`, `epochs=1`, `gamma=0.999` and `win_bonus=3`.

    Args:
        steps: Steps to train for, rounded up to whole updates of `n_envs * n_steps`. Default 1,000,000.
        seed: Seeds the network and the deals. Default 0.
        policy: "piles" for `CardPolicy`, which reads `features`; "tokens" for `TokenPolicy`; or "mlp" for SB3's
            `MlpPolicy`. By default the observation decides. "piles" is stored as "cards", which is also accepted.
            A run of your own policy class has "own".
        width: Units in a layer, up to 1,024. Default 64.
        layers: Hidden layers, up to 8. Default 2.
        n_envs: Games played side by side. Default 125.
        n_steps: Steps of each game between updates. Default 64.
        batch_size: Steps in one gradient step. Default 500.
        epochs: Passes over the steps of an update. Default 2.
        learning_rate: The rate at the start. It falls in a line to zero. Default 0.0015.
        gamma: The discount. Default 0.995.
        gae_lambda: Lower values trust the value head more. Default 0.8.
        clip_range: PPO's limit on the relative change of a probability. Default 0.2.
        entropy: The weight of the entropy bonus. Default 0.01.
        reward_scale: Multiplies the environment's reward. Default 0.1.
        win_bonus: Added to the scaled reward of a win. Default 0.
        step_cost: Taken from the scaled reward of each step. Default 0.
        sure_cards: Seven games in eight stop, and are paid as won, at this many cards home. Default 0, which is off.
        max_episode_steps: The step limit of a training game. Default 500.
        skip_forced: Play a move that leaves no choice without using a step. Default True.
        bfloat16: Compute `CardPolicy` or `TokenPolicy` in 16 bits where the hardware has them. Default True.
        threads: Threads for torch. Default 1.
        evaluations: Evaluations during the run, on random deals that it never trains on. Default 10.
        eval_games: Games in each evaluation. Default 200.
        checkpoint_seconds: Time between checkpoints. Default 30.
        optimizer: "adam" (the default), or "soap": Adam on gradients whose rows and columns are decorrelated. A step
            of SOAP costs more, and far fewer are needed.

    Raises:
        TypeError: If a setting has the wrong type.
        ValueError: If a setting is out of range.
    """

    OLD_VALUES: ClassVar[dict[str, Any]] = {"optimizer": "adam"}
    HELP: ClassVar[str] = (
        f"For the policies piles and tokens, the defaults of ppo are {' '.join(as_flags(CARD_DEFAULTS))}, "
        f"with {' '.join(as_flags(_NO_STOCK_DEFAULTS))} in a game with no stock; "
        f"and for Shady Lanes with a head start, {' '.join(as_flags(LADDER_DEFAULTS))}"
    )

    # Released programs pass these by position, so a new setting goes at the end.
    policy: str = setting(
        "cards", (PILES, *POLICIES, "own"), None, "piles (CardPolicy; cards is the same), tokens (TokenPolicy) or mlp"
    )
    width: int = setting(WIDTH, 1, MOST_WIDTH, "units in a layer")
    layers: int = setting(LAYERS, 1, MOST_LAYERS, "hidden layers")
    n_envs: int = setting(125, 1, 8192, "games played side by side")
    n_steps: int = setting(64, 2, 2048, "steps of each game between updates")
    batch_size: int = setting(500, 2, 65_536, "steps in one gradient step")
    epochs: int = setting(2, 1, 100, "passes over the steps of an update")
    learning_rate: float = setting(1.5e-3, 0, 1, "at the start; it falls in a line to zero")
    gamma: float = setting(0.995, 0, 1, "the discount")
    gae_lambda: float = setting(0.8, 0, 1, "lower trusts the value head more")
    clip_range: float = setting(0.2, 0, 1, "PPO's limit on the change of a probability")
    entropy: float = setting(0.01, 0, 10, "the weight of the entropy bonus")
    reward_scale: float = setting(0.1, 0, 100, "multiplies the environment's reward")
    win_bonus: float = setting(0.0, 0, 100, "added to the scaled reward of a win")
    step_cost: float = setting(0.0, 0, 100, "taken from the scaled reward of each step, so that dawdling does not pay")
    sure_cards: int = setting(0, 0, 255, "seven games in eight stop as won at this many cards home; 0 is off")
    max_episode_steps: int = setting(500, 1, 10**6, "the step limit while training")
    skip_forced: bool = setting(True, None, None, "play a move that leaves no choice without using a step")
    bfloat16: bool = setting(True, None, None, "train in 16 bits where the hardware has them")
    threads: int = setting(1, 1, 256, "threads for torch")
    evaluations: int = setting_of(RunSettings, "evaluations")
    eval_games: int = setting_of(RunSettings, "eval_games")
    checkpoint_seconds: float = setting_of(RunSettings, "checkpoint_seconds")
    optimizer: str = setting("adam", ("adam", "soap"), None, "adam, or soap, which needs far fewer steps")

    @classmethod
    def chosen(cls, env: EnvOptions, given: dict[str, Any]) -> Self:
        """The settings in `given`, and for the rest the defaults that suit the policy and `env`."""
        definition = env.variant.engine.definition
        suited: dict[str, Any] = {"policy": suited_policy(env, given)}
        if suited["policy"] in _OBSERVATION_OF:
            suited |= CARD_DEFAULTS | ({} if definition.HAS_STOCK else _NO_STOCK_DEFAULTS)
        if env.head_starts[1] and definition.HAS_STOCK:
            suited |= LADDER_DEFAULTS
        settings = cls(**suited | given)
        at_home = env.head_starts[1] * definition.CARDS // KING
        if 0 < settings.sure_cards <= at_home:
            raise ValueError(f"sure_cards must be more than the {at_home} cards that the head start puts at home")
        return settings

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_envs * self.n_steps % self.batch_size == 1:
            raise ValueError("batch_size would leave a last batch of one step: choose a divisor of n_envs * n_steps")


def suited_policy(env: EnvOptions, given: dict[str, Any]) -> str:
    """The stored name of the policy in `given`, if it can read the observation, or else of the one that suits it."""
    fitting = [policy for policy, observation in _OBSERVATION_OF.items() if observation == env.observation]
    if env.observation == "features" and not env.variant.engine.definition.FEATURE_SHAPE[0]:
        fitting = []
    policy = stored_name(given.get("policy", [*fitting, "mlp"][0]))
    if isinstance(policy, str) and policy in _OBSERVATION_OF and policy not in fitting:
        raise ValueError(
            "the policy piles (or cards) reads the features of each pile, and tokens reads tokens: "
            f"use observation={_OBSERVATION_OF[policy]!r} in a game that has it, or policy='mlp'"
        )
    return str(policy)


SETTING_NAMES = tuple(each.name for each in fields(Settings))
