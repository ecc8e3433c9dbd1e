"""The settings of a run of `algorithm="imitation"`."""

from dataclasses import dataclass
from typing import Any, Self

from solitaire_agents.training.ppo.settings import LADDER_DEFAULTS, RolloutSettings, Settings, suited_policy
from solitaire_agents.training.settings import RunSettings, setting, setting_of
from solitaire_env.env.options import EnvOptions


@dataclass(frozen=True, kw_only=True)
class ImitationSettings(RolloutSettings, RunSettings):
    """The settings of `train(..., algorithm="imitation")`.

    The pupil plays, the teacher labels every position that it reaches, and the policy learns those labels (DAgger).
    Its value head learns the pupil's own returns, as in PPO, so that PPO can start from the result.

    Args:
        steps: Positions to label, rounded up to whole updates of `n_envs * n_steps`. Default 200,000.
        seed: Seeds the network, the deals and the teacher. Default 0.
        teacher: Anything that `evaluate` takes. By default it is "value" in a game with a stock, and else "search".
        temperature: For a teacher with `action_values`: an action that is this many cards worse than the best gets
            1/e of its weight in the label. Any other teacher's label is its one action. Default 0.2.
        patience: For a value player as teacher: the `patience` of its search, where less labels faster and a little
            worse. Default 0, which keeps the teacher's own.
        policy: "piles", "tokens" or "mlp", as in `Settings`. By default the observation decides.
        width: Units in a layer, up to 1,024. Default 32.
        layers: Hidden layers, up to 8. Default 1.
        n_envs: Games played side by side. Default 250.
        n_steps: Steps of each game between updates. Default 8.
        batch_size: Positions in one gradient step. Default 250.
        epochs: Passes over the positions of an update. Default 2.
        learning_rate: The rate at the start. It falls in a line to zero. Default 0.003.
        optimizer: "soap" (the default) or "adam".
        gamma: The discount of the value head's returns. Default 0.999.
        gae_lambda: Lower values make those returns trust the value head more. Default 0.8.
        reward_scale: Multiplies the environment's reward in those returns. Default 0.1.
        win_bonus: Added to the scaled reward of a win. Default 0, or 3 for Shady Lanes with a head start, as in PPO.
        max_episode_steps: The step limit of a training game. Default 500.
        skip_forced: Play a move that leaves no choice without using a step. Default True.
        bfloat16: Compute `CardPolicy` or `TokenPolicy` in 16 bits where the hardware has them. Default True.
        threads: Threads for torch, and for a teacher's `action_values`. Default 1.
        evaluations: Evaluations during the run, on random deals that it never trains on. Default 10.
        eval_games: Games in each evaluation. Default 200.
        checkpoint_seconds: Time between checkpoints. Default 30.

    Raises:
        TypeError: If a setting has the wrong type.
        ValueError: If a setting is out of range.
    """

    steps: int = setting_of(Settings, "steps", 200_000)
    teacher: Any = setting("value", None, None, "the agent to imitate; search in a game with no stock")
    temperature: float = setting(0.2, 1e-6, 100, "the loss, in cards, at which an action has 1/e of the best's weight")
    patience: int = setting(0, 0, 65_536, "of a value teacher's search; 0 keeps its own")
    policy: str = setting_of(Settings, "policy")
    width: int = setting_of(Settings, "width", 32)
    layers: int = setting_of(Settings, "layers", 1)
    n_envs: int = setting_of(Settings, "n_envs", 250)
    n_steps: int = setting_of(Settings, "n_steps", 8)
    batch_size: int = setting_of(Settings, "batch_size", 250)
    epochs: int = setting_of(Settings, "epochs")
    learning_rate: float = setting_of(Settings, "learning_rate", 0.003)
    optimizer: str = setting_of(Settings, "optimizer", "soap")
    gamma: float = setting_of(Settings, "gamma", 0.999)
    gae_lambda: float = setting_of(Settings, "gae_lambda")
    reward_scale: float = setting_of(Settings, "reward_scale")
    win_bonus: float = setting_of(Settings, "win_bonus")
    max_episode_steps: int = setting_of(Settings, "max_episode_steps")
    skip_forced: bool = setting_of(Settings, "skip_forced")
    bfloat16: bool = setting_of(Settings, "bfloat16")
    threads: int = setting_of(Settings, "threads")

    @classmethod
    def chosen(cls, env: EnvOptions, given: dict[str, Any]) -> Self:
        """The settings in `given`, and for the rest the defaults that suit `env`."""
        suited: dict[str, Any] = {"policy": suited_policy(env, given)}
        if not env.variant.engine.definition.HAS_STOCK:
            suited["teacher"] = "search"
        elif env.head_starts[1]:
            suited["win_bonus"] = LADDER_DEFAULTS["win_bonus"]
        return cls(**suited | given)
