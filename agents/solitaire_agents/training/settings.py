"""The settings that every training algorithm has."""

from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self, TypedDict

from solitaire_env._shared.checks import choice, flag, real_number, whole_number
from solitaire_env._shared.old_paths import old_names
from solitaire_env.env.options import EnvOptions

#: The most seeds that one command trains.
MOST_SEEDS = 1000


def setting(default: Any, low: Any, high: Any, meaning: str, *, kw_only: bool = False) -> Any:
    """A field of a settings class. For a string, `low` holds the choices. `meaning` is shown by `--help`."""
    return field(default=default, kw_only=kw_only, metadata={"low": low, "high": high, "help": meaning})


@dataclass(frozen=True)
class RunSettings:
    """The settings that every algorithm has. A subclass adds its own with `setting`, and all are checked."""

    #: The options of the environment, besides the rules, that the algorithm honours. It is refused the others.
    ENV_OPTIONS: ClassVar[tuple[str, ...]] = ()

    steps: int = setting(1_000_000, 1, 10**12, "steps to train for, rounded up to whole updates")
    seed: int = setting(0, 0, 2**32 - 1, "seeds the network and the deals")
    evaluations: int = setting(10, 0, 1000, "evaluations during the run, on deals that it never meets", kw_only=True)
    eval_games: int = setting(200, 1, 100_000, "games in each evaluation", kw_only=True)
    checkpoint_seconds: float = setting(30.0, 0, 86_400, "time between checkpoints", kw_only=True)

    @classmethod
    def chosen(cls, env: EnvOptions, given: dict[str, Any]) -> Self:
        """The settings for training on `env`: those in `given`, and for the rest the defaults that suit it."""
        return cls(**given)

    def __post_init__(self) -> None:
        for each in fields(self):
            name, value = each.name, getattr(self, each.name)
            low, high = each.metadata["low"], each.metadata["high"]
            if each.type is bool:
                value = flag(name, value)
            elif each.type is str:
                value = choice(name, value, low)
            elif each.type is int:
                value = whole_number(name, value, low, high)
            else:
                value = real_number(name, value, low, high)
            object.__setattr__(self, name, value)


class SettingKeywords(TypedDict, total=False):
    """The settings that `train` takes beyond its named parameters. `Settings` and `TDSettings` explain them."""

    width: int
    layers: int
    n_envs: int
    n_steps: int
    batch_size: int
    epochs: int
    learning_rate: float
    gamma: float
    gae_lambda: float
    clip_range: float
    entropy: float
    reward_scale: float
    win_bonus: float
    step_cost: float
    sure_cards: int
    max_episode_steps: int
    skip_forced: bool
    bfloat16: bool
    threads: int
    update_steps: int
    td_lambda: float
    patience: int
    evaluations: int
    eval_games: int
    checkpoint_seconds: float


__getattr__ = old_names(__name__)
