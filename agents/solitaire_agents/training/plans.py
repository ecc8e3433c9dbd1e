"""The plan of a run: what it trains on, and how. `run.json` holds it."""

import os
import platform
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from importlib import metadata
from typing import Any

import solitaire_env
from solitaire_agents.training.algorithms import ALGORITHMS, DEFAULT_ALGORITHM
from solitaire_env import games
from solitaire_env._shared.checks import choice
from solitaire_env._shared.files import PathLike
from solitaire_env.engine.dealer import Pool
from solitaire_env.engine.variant import RULE_OPTIONS, refuse_unknown
from solitaire_env.env.options import EnvOptions

#: Of `run.json` and `progress.csv`. Format 1 lacks the algorithm, which was PPO, the user's parts and the versions.
FORMAT = 2
_BENCHMARK = range(1, 10_001)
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

        They are far above a user's or an evaluation's. No two runs share one, and a resumed run meets new deals.
        """
        return int(((self.settings.seed + 1) << 64) + (steps << 20))

    @property
    def starts_from_object(self) -> bool:
        """Whether the first weights came from a model in memory, which cannot be loaded again."""
        return self.start_from is not None and self.start_from.startswith("<") and self.start_from.endswith(">")

    def resume_hint(self, folder: PathLike) -> str:
        """The command, or with a user's objects the call, that finishes this run in `folder`."""
        if self.own:
            return f"resume({os.fspath(folder)!r}, {', '.join(f'{name}=...' for name in self.own)})"
        return f"solitaire train --resume {shlex.quote(os.fspath(folder))}"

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
        """The command that trains this again, or None if that takes Python objects."""
        if self.own or self.starts_from_object:
            return None
        words = ["solitaire", "train", games.plain_name(self.game_id)]
        words += ["--algorithm", self.algorithm] * (self.algorithm != DEFAULT_ALGORITHM)
        shown = {"steps", "seed", *self.choices} - {"render_mode"}
        for name, value in self.arguments.items():
            if name in shown and (value is not None or name == "redeals"):
                words += _flag(name, value)
        return shlex.join(words + (["--start-from", self.start_from] if self.start_from else []))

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
    if any(deal in deals for deal in _BENCHMARK) if isinstance(deals, range) else not set(deals).isdisjoint(_BENCHMARK):
        raise ValueError("deals 1 to 10,000 are the benchmark, so they are not trained on: choose higher numbers")


def _storable(deals: Any) -> Any:
    if isinstance(deals, str):
        return deals
    if isinstance(deals, Pool):
        raise TypeError("a run cannot store start positions as its deals: give them to train, for each seed")
    refuse_benchmark(deals)
    if isinstance(deals, range):
        return {"range": [deals.start, deals.stop, deals.step]}
    if len(deals) > _MOST_LISTED_DEALS:
        raise ValueError(f"a run takes a list of at most {_MOST_LISTED_DEALS:,} deals: give a range instead")
    return list(deals)


def _flag(name: str, value: Any) -> list[str]:
    word = name.replace("_", "-")
    if name == "no_repeat":
        return ["--no-repeat" if value else "--allow-repeats"]
    if isinstance(value, bool):
        return [f"--{word}" if value else f"--no-{word}"]
    if isinstance(value, range):
        value = f"{value[0]}-{value[-1]}" + ("" if value.step == 1 else f"/{value.step}")
    elif isinstance(value, tuple | list):
        value = ("-" if name == "head_start" else ",").join(map(str, value))
    return [f"--{word}", "unlimited" if value is None else str(value)]


def _versions() -> dict[str, str]:
    versions = {"solitaire-env": solitaire_env.__version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions
