"""The settings that algorithms share, and how a setting is declared.

A setting is a field that `setting` made. Its one description goes into the class's docstring and into `--help`. A
subclass gives it another default by declaring the field again with a plain value.
"""

import inspect
import re
import reprlib
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, TypeVar

from solitaire_agents.networks.shape import LAYERS, MAX_LAYERS, MAX_WIDTH, WIDTH, stored_name
from solitaire_agents.training.user_objects import as_text
from solitaire_env.env.options import ENV_OPTIONS, EnvOptions
from solitaire_env.utils.checks import choice, flag, real_number, whole_number

MAX_STEPS = 10**12
#: The observation that each network made for cards reads, by its stored name.
CARD_POLICIES = {"cards": "features", "tokens": "tokens"}


@dataclass(frozen=True)
class Spec:
    """What a setting means, and the values that it takes: a number from `low` to `high`, or one of the `choices`."""

    text: str
    low: float = 0
    high: float = 1
    choices: tuple[str, ...] = ()


def setting(default: Any, text: str, low: float = 0, high: float = 1, *, choices: tuple[str, ...] = ()) -> Any:
    """Declare a field of a settings class. Its type is `bool`, `int`, `float`, `str`, or `object` for an agent."""
    return field(default=default, metadata={"spec": Spec(text, low, high, choices)})


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """The settings that every algorithm has."""

    #: The algorithm's `Learner`, as "module:class". It is imported on use, as it may need torch.
    LEARNER: ClassVar[str]
    #: The environment's options, besides the rules, that the algorithm uses. Any other is refused.
    ENV_OPTIONS: ClassVar[tuple[str, ...]] = ()
    #: The settings that shape the network. `start_from` supplies them even from a run of another algorithm.
    NETWORK: ClassVar[tuple[str, ...]] = ()

    steps: int = setting(1_000_000, "Steps to train for, rounded up to whole updates.", 1, MAX_STEPS)
    seed: int = setting(0, "Seeds the network and the deals. Two seeds share no random deal.", 0, 2**32 - 1)
    evaluations: int = setting(10, "Evaluations during the run, on random deals that it never trains on.", 0, 1000)
    eval_games: int = setting(200, "Games in each evaluation.", 1, 100_000)
    checkpoint_seconds: float = setting(30.0, "Time between checkpoints.", 0, 86_400)

    @classmethod
    def specs(cls) -> dict[str, Spec]:
        """Return each setting's description and limits, by its name."""
        specs: dict[str, Spec] = {}
        for base in reversed(cls.__mro__[:-1]):
            specs |= {item.name: item.metadata["spec"] for item in fields(base) if item.metadata}
        return specs

    @classmethod
    def preset(cls, env: EnvOptions, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the defaults that `train` uses in place of the class's own.

        Args:
            env: The game and its options.
            given: The settings that the user chose, on which other defaults may depend.
        """
        return {}

    def check(self, env: EnvOptions) -> None:
        """Raise a ValueError if these settings do not suit the game and the options in `env`."""

    def __post_init__(self) -> None:
        specs = self.specs()
        for item in fields(self):
            object.__setattr__(self, item.name, _checked(item.name, item.type, specs[item.name], vars(self)[item.name]))


@dataclass(frozen=True, kw_only=True)
class PolicySettings(RunSettings):
    """The settings of the algorithms that train a torch network on a batch of games."""

    ENV_OPTIONS: ClassVar[tuple[str, ...]] = ENV_OPTIONS
    NETWORK: ClassVar[tuple[str, ...]] = ("policy", "width", "layers")

    policy: str = setting(
        "cards",
        "The network: piles (CardPolicy, stored as cards), tokens (TokenPolicy) or mlp. The observation decides "
        "unless it is given. A run of your own class has own.",
        choices=("piles", "cards", "mlp", "tokens", "own"),
    )
    width: int = setting(WIDTH, "Units in a layer.", 1, MAX_WIDTH)
    layers: int = setting(LAYERS, "Hidden layers.", 1, MAX_LAYERS)
    n_envs: int = setting(125, "Games played side by side.", 1, 8192)
    batch_size: int = setting(500, "Steps in one gradient step.", 2, 65_536)
    learning_rate: float = setting(1.5e-3, "The rate at the start. It falls in a line to zero.")
    gamma: float = setting(0.995, "The discount.")
    reward_scale: float = setting(0.1, "Multiplies the environment's reward.", 0, 100)
    win_bonus: float = setting(0.0, "Added to the scaled reward of a win.", 0, 100)
    max_episode_steps: int = setting(500, "The step limit of a training game.", 1, 10**6)
    skip_forced: bool = setting(True, "Play a move that leaves no choice without using a step.")
    threads: int = setting(1, "Threads for torch. The last bits of the weights depend on their number.", 1, 256)

    def check(self, env: EnvOptions) -> None:
        """Raise a ValueError if the network cannot read the observation of `env`."""
        if self.policy in CARD_POLICIES and self.policy != default_policy(env):
            raise ValueError(
                f"this policy reads observation={CARD_POLICIES[self.policy]!r}: "
                "use that observation in a game that has it, or policy='mlp'"
            )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "policy", stored_name(self.policy))


def default_policy(env: EnvOptions) -> str:
    """Return the stored name of the strongest network that can read the observation."""
    if env.observation == "tokens":
        return "tokens"
    has_pile_features = env.variant.engine.definition.FEATURE_SHAPE[0] > 0
    return "cards" if env.observation == "features" and has_pile_features else "mlp"


SettingsClass = TypeVar("SettingsClass", bound=type[RunSettings])


def documented(cls: SettingsClass) -> SettingsClass:
    """Complete the docstring of a settings class with each setting's description and default."""
    specs = cls.specs()
    entries = [f"{item.name}: {specs[item.name].text} Default {item.default!r}." for item in fields(cls)]
    lines = [textwrap.fill(entry, 116, initial_indent=" " * 4, subsequent_indent=" " * 8) for entry in entries]
    errors = ["    TypeError: If a setting has the wrong type.", "    ValueError: If a setting is out of range."]
    cls.__doc__ = "\n".join([inspect.cleandoc(cls.__doc__ or ""), "", "Args:", *lines, "", "Raises:", *errors])
    return cls


def _checked(name: str, kind: object, spec: Spec, value: Any) -> object:
    if kind is bool:
        return flag(name, value)
    if kind in (int, float) and isinstance(value, str) and re.fullmatch(r"[\d.]+[eE][-+]?\d+", value):
        value = float(value)  # PyYAML reads a number such as 1e-3 as text.
    if kind is int:
        return whole_number(name, value, int(spec.low), int(spec.high))
    if kind is float:
        return real_number(name, value, spec.low, spec.high)
    if kind is object:
        return as_text(value)
    if spec.choices:
        return choice(name, value, spec.choices)
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {reprlib.repr(value)}")
    return value
