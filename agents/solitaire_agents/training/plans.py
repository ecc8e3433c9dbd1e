"""The plan of a run: what it trains on, and how. `run.json` holds it."""

import os
import platform
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from importlib import metadata
from typing import Any

import solitaire_env
from solitaire_agents.training.algorithms import ALGORITHMS, DEFAULT_ALGORITHM
from solitaire_agents.training.commands import as_flags, is_interactive, plain_path, program, shell_line
from solitaire_env import games
from solitaire_env.engine.variant import RULE_OPTIONS, refuse_unknown
from solitaire_env.env.options import EnvOptions
from solitaire_env.utils.checks import choice
from solitaire_env.utils.files import PathLike, check_format

#: Of `run.json` and `progress.csv`. Format 1 lacks the algorithm, which was PPO, the user's parts and the versions.
FORMAT = 2
BENCHMARK = range(1, 10_001)
_MOST_LISTED_DEALS = 20_000
_LIBRARIES = ("gymnasium", "numba", "numpy", "torch", "stable-baselines3", "sb3-contrib")


@dataclass(frozen=True)
class Plan:
    """What a run trains on, and how. Make one with `Plan.of`, which checks it."""

    game_id: str
    #: The environment's options, as JSON can hold them.
    options: dict[str, Any]
    #: An instance of the algorithm's subclass of `RunSettings`.
    settings: Any
    #: The weights that it starts from, if not from scratch. An object is named in angle brackets.
    start_from: str | None = None
    algorithm: str = DEFAULT_ALGORITHM
    #: The `record` of the user's `OwnParts`.
    own: dict[str, Any] = field(default_factory=dict)
    #: Each time that `steps` was raised: the steps done by then ("at"), and the steps planned until then ("from").
    extended: list[dict[str, int]] = field(default_factory=list, compare=False)

    @classmethod
    def of(
        cls,
        game_id: str,
        given: dict[str, Any],
        start_from: str | None = None,
        algorithm: str = DEFAULT_ALGORITHM,
        own: dict[str, Any] | None = None,
    ) -> "Plan":
        """The plan for the settings and the environment's options in `given`, with defaults for the rest."""
        chosen = ALGORITHMS[choice("algorithm", algorithm, ALGORITHMS)]
        honoured = chosen.settings.ENV_OPTIONS
        _refuse_foreign(given, algorithm, chosen.setting_names + RULE_OPTIONS + honoured)
        options = chosen.settings.default_options(given)
        options |= {name: value for name, value in given.items() if name not in chosen.setting_names}
        env = EnvOptions.of(game_id, _as_given(options))
        settings = chosen.settings.chosen(env, {name: given[name] for name in chosen.setting_names if name in given})

        stored = env.variant.options | {name: getattr(env, name) for name in honoured}
        low, high = env.head_starts
        if high:
            stored["head_start"] = low if low == high else [low, high]
        if "deals" in honoured:
            stored["deals"] = _storable(env.deals)
        return cls(env.variant.game_id, stored, settings, start_from, algorithm, own or {})

    @property
    def env_options(self) -> dict[str, Any]:
        """The keyword arguments that make the environment."""
        return _as_given(self.options)

    @property
    def rule_options(self) -> dict[str, Any]:
        """Those of them that choose the rules. `head_start` may be a pair."""
        return {name: value for name, value in self.env_options.items() if name in RULE_OPTIONS}

    @property
    def env(self) -> EnvOptions:
        """The checked options of the environment."""
        return EnvOptions.of(self.game_id, self.env_options)

    def first_seed(self, steps: int) -> int:
        """The first of 2**20 seeds for the deals of a run that has done `steps`.

        They are far above the seeds that a user or an evaluation takes, and no two runs share one.
        """
        return int(((self.settings.seed + 1) << 64) + (steps << 20))

    @property
    def starts_from_object(self) -> bool:
        """Whether the first weights came from a model in memory, which cannot be loaded again."""
        return self.start_from is not None and self.start_from.startswith("<") and self.start_from.endswith(">")

    @property
    def has_objects(self) -> bool:
        """Whether it involves a user's objects, which a plan only names, so that equal plans may train differently."""
        return bool(self.own) or self.starts_from_object

    def resume_hint(self, folder: PathLike) -> str:
        """The line that finishes this run in `folder`: a command, or in a notebook or with a user's objects a call."""
        if self.own or is_interactive():
            arguments = ", ".join([repr(os.fspath(folder)), *(f"{name}=..." for name in self.own)])
            return f"from solitaire_agents import resume; resume({arguments})"
        return shell_line([*program(), "train", "--resume", plain_path(folder)])

    @property
    def arguments(self) -> dict[str, Any]:
        """All the options and settings, as `train` takes them."""
        return self.env_options | {"head_start": self.env_options.get("head_start", 0)} | asdict(self.settings)

    @property
    def choices(self) -> dict[str, Any]:
        """Those of the `arguments` that must be passed to get this plan, as they differ from their defaults."""
        arguments = self.arguments
        passed: dict[str, Any] = {}
        # A default may depend on other arguments, so the options are settled first, and the settings in rounds.
        with suppress(ValueError):
            while True:
                usual = Plan.of(self.game_id, passed, algorithm=self.algorithm).arguments
                unlike = [name for name in arguments if name not in passed and arguments[name] != usual.get(name)]
                if not unlike:
                    return passed
                first = [name for name in unlike if name in self.options] or unlike
                passed |= {name: arguments[name] for name in first}
        return arguments

    @property
    def command(self) -> str | None:
        """The command that trains this again, or None if no one command does."""
        if self.has_objects or self.extended:
            return None
        shown = {"steps", "seed", *self.choices}
        words = ["solitaire", "train", games.plain_name(self.game_id)]
        words += ["--algorithm", self.algorithm] * (self.algorithm != DEFAULT_ALGORITHM)
        words += as_flags({name: value for name, value in self.arguments.items() if name in shown})
        return shell_line(words + (["--start-from", self.start_from] if self.start_from else []))

    def with_settings(self, **changes: Any) -> "Plan":
        """This plan with some settings changed."""
        return replace(self, settings=replace(self.settings, **changes))

    @classmethod
    def from_description(cls, saved: Any, source: PathLike) -> "Plan":
        """The plan that `describe` wrote to the file `source`. A damaged one raises ValueError."""
        check_format(os.fspath(source), saved.get("format") if isinstance(saved, dict) else None, FORMAT)
        try:
            algorithm = choice("algorithm", saved.get("algorithm", DEFAULT_ALGORITHM), ALGORITHMS)
            given = ALGORITHMS[algorithm].settings.OLD_VALUES | saved["options"] | saved["settings"]
            plan = cls.of(saved["game"], given, saved["start_from"], algorithm, dict(saved.get("own", {})))
            return replace(plan, extended=list(saved.get("extended", ())))
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{os.fspath(source)} is damaged: {error}") from None

    def describe(self) -> dict[str, Any]:
        """The contents of `run.json`."""
        return {
            "format": FORMAT,
            "command": self.command,
            "game": self.game_id,
            "algorithm": self.algorithm,
            "options": self.options,
            "settings": asdict(self.settings),
            "start_from": self.start_from,
            "own": self.own,
            "extended": self.extended,
            "versions": _versions(),
        }


def _refuse_foreign(given: dict[str, Any], algorithm: str, known: tuple[str, ...]) -> None:
    for name in given:
        owners = [other for other, each in ALGORITHMS.items() if name in each.setting_names + each.settings.ENV_OPTIONS]
        if owners and name not in known:
            raise TypeError(f"the algorithm {algorithm} does not take {name}: that is for {' and '.join(owners)}")
    refuse_unknown(given, known)


def _as_given(options: dict[str, Any]) -> dict[str, Any]:
    """Turn the forms that JSON can hold back into a range of deals and a pair of head starts."""
    options = dict(options)
    if isinstance(options.get("deals"), dict):
        options["deals"] = range(*options["deals"].get("range", ()))
    if isinstance(options.get("head_start"), list):
        options["head_start"] = tuple(options["head_start"])
    return options


def refuse_benchmark(deals: Sequence[int | None]) -> None:
    """Raise ValueError if one of these deal numbers belongs to the benchmark."""
    numbers = deals if isinstance(deals, range) else set(deals)
    if any(deal in numbers for deal in BENCHMARK):
        raise ValueError("deals 1 to 10,000 are the benchmark, so they are not trained on: choose higher numbers")


def _storable(deals: Any) -> Any:
    if isinstance(deals, str):
        return deals
    refuse_benchmark(deals)
    if isinstance(deals, range):
        return {"range": [deals.start, deals.stop, deals.step]}
    if len(deals) > _MOST_LISTED_DEALS:
        raise ValueError(f"a run takes a list of at most {_MOST_LISTED_DEALS:,} deals: give a range instead")
    return list(deals)


def _versions() -> dict[str, str]:
    versions = {"solitaire-env": solitaire_env.__version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions
