"""The settings of a run of `algorithm="dqn"`."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from solitaire_agents.networks.shape import MOST_LAYERS, MOST_WIDTH, PILES, POLICIES, SHARED_MLP, stored_name
from solitaire_agents.training.own_parts import OwnParts, is_object
from solitaire_agents.training.ppo.settings import suited_policy
from solitaire_agents.training.settings import RunSettings, setting
from solitaire_env.env.options import ENV_OPTIONS, EnvOptions
from solitaire_env.utils.checks import whole_number

#: With this many transitions, a checkpoint stays under the size limit of our files.
_LARGEST_BUFFER = 1_000_000


@dataclass(frozen=True)
class DQNSettings(RunSettings):
    """The settings of a DQN run. `train` takes each as a keyword argument, and `solitaire train` as a flag.

    The defaults are for speed: many games, and one large gradient step after each move of them all. For a run much
    shorter than the default, lower `n_envs`, or there will be too few gradient steps.

    Args:
        steps: Steps to train for, rounded up to a multiple of `n_envs`. Default 1,000,000.
        seed: Seeds the network, exploration and the deals. Default 0.
        policy: The dueling network: "shared_mlp" (the default; "mlp" means the same), "piles" for that of
            `CardPolicy`, which is slower and learns more from a step, or "tokens" for that of `TokenPolicy`.
        width: Units in a layer. Default 64.
        layers: Hidden layers. Default 2.
        n_envs: Games played side by side. Default 1,000.
        batch_size: Transitions in a gradient step. Default 500.
        gradient_steps: Gradient steps after each step of all the games. Default 1.
        buffer_size: Transitions in the replay buffer, which the checkpoint holds too. Default 50,000.
        learning_starts: Random steps before the first gradient step. Default 5,000, or a tenth of a short run.
        return_steps: Rewards that a target sums before it uses the target network. Default 16.
        target_update_interval: Steps between copies to the target network. Default 5,000.
        learning_rate: At the start; it falls in a line to zero. Default 0.004.
        gamma: The discount. Default 0.997.
        exploration_fraction: The share of the run over which the rate of random moves falls from 1. Default 0.2.
        exploration_final_eps: The rate that it falls to. Default 0.02.
        reward_scale: Multiplies the environment's reward. Default 0.1.
        win_bonus: Added to the scaled reward of a win. Default 1.
        max_episode_steps: The step limit of a training game. Default 500.
        skip_forced: Play a move that leaves no choice without using a step. Default True.
        threads: Threads for torch. Default 1.
        evaluations: Evaluations during the run, on random deals that it never trains on. Default 10.
        eval_games: Games in each evaluation. Default 200.
        checkpoint_seconds: Time between checkpoints. Default 30.

    Raises:
        TypeError: If a setting has the wrong type.
        ValueError: If a setting is out of range.
    """

    ENV_OPTIONS: ClassVar[tuple[str, ...]] = ENV_OPTIONS
    LEARNS: ClassVar[str] = "values of actions"
    NETWORK: ClassVar[tuple[str, ...]] = ("policy", "width", "layers")

    policy: str = setting(SHARED_MLP, (SHARED_MLP, PILES, *POLICIES), None, "shared_mlp (or mlp), piles or tokens")
    width: int = setting(64, 1, MOST_WIDTH, "units in a layer")
    layers: int = setting(2, 1, MOST_LAYERS, "hidden layers")
    n_envs: int = setting(1000, 1, 8192, "games played side by side")
    batch_size: int = setting(500, 2, 65_536, "steps in one gradient step")
    gradient_steps: int = setting(1, 1, 1000, "gradient steps after each step of all the games")
    buffer_size: int = setting(50_000, 1, _LARGEST_BUFFER, "steps in the replay buffer")
    learning_starts: int = setting(5000, 0, 10**12, "random steps before the first gradient step")
    return_steps: int = setting(16, 1, 1000, "rewards that a target sums: the n of n-step returns")
    target_update_interval: int = setting(5000, 1, 10**12, "steps between copies to the target network")
    learning_rate: float = setting(4e-3, 0, 1, "at the start; it falls in a line to zero")
    gamma: float = setting(0.997, 0, 1, "the discount")
    exploration_fraction: float = setting(0.2, 1e-9, 1, "the share of the run over which random moves become rare")
    exploration_final_eps: float = setting(0.02, 0, 1, "the rate of random moves after that")
    reward_scale: float = setting(0.1, 0, 100, "multiplies the environment's reward")
    win_bonus: float = setting(1.0, 0, 100, "added to the scaled reward of a win")
    max_episode_steps: int = setting(500, 1, 10**6, "the step limit while training")
    skip_forced: bool = setting(True, None, None, "play a move that leaves no choice without using a step")
    threads: int = setting(1, 1, 256, "threads for torch")

    @classmethod
    def settle(cls, given: dict[str, Any], own: OwnParts, start_from: Any) -> tuple[dict[str, Any], OwnParts]:
        """`given` and `own`, with the network of an agent or a model as `start_from`."""
        if not is_object(start_from):
            return given, own
        from solitaire_agents.sb3.policy_files import settings_of
        from solitaire_agents.sb3.q_policy import policy_of

        return settings_of(policy_of(start_from)) | given, own

    @classmethod
    def chosen(cls, env: EnvOptions, given: dict[str, Any]) -> Self:
        """The settings in `given`, and for the rest the defaults that suit `env` and the run's length."""
        policy = suited_policy(env, given if env.observation == "tokens" else {"policy": SHARED_MLP} | given)
        steps = whole_number("steps", given.get("steps", cls.steps), 1)
        suited: dict[str, Any] = {"policy": policy, "learning_starts": min(cls.learning_starts, steps // 10)}
        return cls(**suited | given)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "policy", SHARED_MLP if self.policy == "mlp" else stored_name(self.policy))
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
