"""The settings that every training algorithm has, and what an algorithm's own settings tell the harness."""

import re
import reprlib
from dataclasses import Field, dataclass, field, fields
from typing import Any, ClassVar, Self, TypedDict

from solitaire_agents.training.own_parts import OwnParts, as_text
from solitaire_env.env.options import EnvOptions
from solitaire_env.utils.checks import choice, flag, real_number, whole_number

#: The most seeds that one command trains.
MOST_SEEDS = 1000


def setting(default: Any, low: Any, high: Any, meaning: str, *, kw_only: bool = False) -> Any:
    """A field of a settings class. `meaning` is shown by `--help`, and the field's type decides how it is checked.

    An `int` or a `float` lies from `low` to `high`. A `str` is one of those in `low`, or any text if `low` is None.
    A field of type `Any` takes a name, a path or an object: see `OwnParts.objects`.
    """
    return field(default=default, kw_only=kw_only, metadata={"low": low, "high": high, "help": meaning})


@dataclass(frozen=True)
class BaseSettings:
    """Checks every `setting` of a subclass. An algorithm subclasses `RunSettings`, and overrides what it needs here."""

    #: The options of the environment, besides the rules, that the algorithm honours. The others are refused.
    ENV_OPTIONS: ClassVar[tuple[str, ...]] = ()
    #: What its network computes. With `start_from`, the default algorithm goes on from a run that learns the same.
    LEARNS: ClassVar[str] = "a policy"
    #: The settings that give the network its shape. `start_from` copies them, even from a run of another algorithm.
    NETWORK: ClassVar[tuple[str, ...]] = ()
    #: For each setting that the `run.json` of an earlier release lacks, the value that trains as that release did.
    OLD_VALUES: ClassVar[dict[str, Any]] = {}
    #: A sentence for `--help` on the defaults that `chosen` changes.
    HELP: ClassVar[str] = ""

    steps: int = setting(1_000_000, 1, 10**12, "steps to train for, rounded up to whole updates")
    seed: int = setting(0, 0, 2**32 - 1, "seeds the network and the deals")

    @classmethod
    def settle(cls, given: dict[str, Any], own: OwnParts, start_from: Any) -> tuple[dict[str, Any], OwnParts]:
        """The arguments of a new run, with the settings and options added that the user's objects imply.

        Args:
            given: The settings and the environment's options that were passed, by name.
            own: The user's objects, such as a policy class.
            start_from: The argument of that name: None, a name, a path or a model.
        """
        return given, own

    @classmethod
    def default_options(cls, given: dict[str, Any]) -> dict[str, Any]:
        """The environment's defaults in training: `no_repeat`, and the observation that the policy reads.

        Args:
            given: The settings and the options that were passed, by name.
        """
        options = {"no_repeat": True} | ({"observation": "tokens"} if given.get("policy") == "tokens" else {})
        return {name: value for name, value in options.items() if name in cls.ENV_OPTIONS}

    @classmethod
    def chosen(cls, env: EnvOptions, given: dict[str, Any]) -> Self:
        """The settings in `given`, and for the rest the defaults that suit those and `env`."""
        return cls(**given)

    def __post_init__(self) -> None:
        for each in fields(self):
            object.__setattr__(self, each.name, _checked(each, getattr(self, each.name)))


@dataclass(frozen=True)
class RunSettings(BaseSettings):
    """The settings that every algorithm has. A subclass adds its own with `setting`."""

    evaluations: int = setting(10, 0, 1000, "evaluations during the run, on held-out deals", kw_only=True)
    eval_games: int = setting(200, 1, 100_000, "games in each evaluation", kw_only=True)
    checkpoint_seconds: float = setting(30.0, 0, 86_400, "time between checkpoints", kw_only=True)


def setting_of(settings: type[BaseSettings], name: str, default: Any = None) -> Any:
    """A field with the limits and help of another class's setting, and with its default unless one is given."""
    (theirs,) = (each for each in fields(settings) if each.name == name)
    return field(default=theirs.default if default is None else default, metadata=theirs.metadata)


def _checked(each: "Field[Any]", value: Any) -> Any:
    name, low, high = each.name, each.metadata["low"], each.metadata["high"]
    if each.type is bool:
        return flag(name, value)
    # PyYAML reads a number such as 1e-3 as text.
    if each.type in (int, float) and isinstance(value, str) and re.fullmatch(r"[\d.]+[eE][-+]?\d+", value):
        value = float(value)
    if each.type is int:
        return whole_number(name, value, low, high)
    if each.type is float:
        return real_number(name, value, low, high)
    if each.type is Any:
        return as_text(value)
    if low is not None:
        return choice(name, value, low)
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {reprlib.repr(value)}")
    return value


class SettingKeywords(TypedDict, total=False):
    """The settings of all algorithms, for editors and type checkers. Each algorithm's class explains its own."""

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
    gradient_steps: int
    buffer_size: int
    learning_starts: int
    return_steps: int
    target_update_interval: int
    exploration_fraction: float
    exploration_final_eps: float
    optimizer: str
    teacher: Any
    temperature: float
    update_steps: int
    td_lambda: float
    patience: int
    evaluations: int
    eval_games: int
    checkpoint_seconds: float
