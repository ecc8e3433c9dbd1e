"""`RunConfig`: all that decides the result of a run. `run.json` holds it."""

import os
import platform
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from importlib import metadata
from typing import Any, Generic, Self, TypeVar

import solitaire_env
from solitaire_agents.common.run_info import FORMAT
from solitaire_agents.training.algorithms import ALGORITHMS, DEFAULT_ALGORITHM
from solitaire_agents.training.base_settings import RunSettings
from solitaire_agents.training.commands import as_flags, shell_line
from solitaire_agents.training.digests import has_changed
from solitaire_agents.training.held_out import refuse_benchmark_deals
from solitaire_agents.training.user_objects import UserObjects
from solitaire_env import games
from solitaire_env.engine.variant import RULE_OPTIONS, refuse_unknown
from solitaire_env.env.options import EnvOptions
from solitaire_env.utils.checks import choice
from solitaire_env.utils.files import PathLike

_MAX_LISTED_DEALS = 20_000
_LIBRARIES = ("gymnasium", "numba", "numpy", "torch", "stable-baselines3", "sb3-contrib")

SettingsT = TypeVar("SettingsT", bound=RunSettings, covariant=True)


@dataclass(frozen=True, kw_only=True)
class RunConfig(Generic[SettingsT]):
    """What a run trains on, and how. `RunConfig.of` makes one from given values, and `new_config` from `train`'s."""

    game_id: str
    algorithm: str
    #: The keyword arguments of the environment. Start positions are in `objects`, and leave `deals` at "random".
    options: dict[str, Any]
    settings: SettingsT
    #: Where the first weights come from, as `as_text` gives it.
    start_from: str | None = None
    objects: UserObjects = field(default_factory=UserObjects, compare=False)
    #: The names of the `objects`. A config that was read from a file has only these, until the user passes them again.
    own: dict[str, Any] = field(default_factory=dict)
    #: Hashes of the objects' code, and of the weights of `start_from` and the teacher.
    digests: dict[str, str] = field(default_factory=dict)
    #: The moves of training behind `start_from` and the teacher, or None if they are not known.
    prior_moves: int | None = 0
    #: Each time that `steps` was raised: the steps done by then ("at"), and the total until then ("from").
    extended: tuple[dict[str, int], ...] = ()

    @staticmethod
    def of(game_id: str, algorithm: str, given: Mapping[str, Any]) -> "RunConfig[Any]":
        """Check the options and the settings in `given`, and take the others from the algorithm's preset."""
        settings_class = ALGORITHMS[choice("algorithm", algorithm, ALGORITHMS)]
        _refuse_unused(given, algorithm)
        chosen = {name: value for name, value in given.items() if name in settings_class.specs()}
        options = {name: value for name, value in given.items() if name not in chosen}
        if chosen.get("policy") == "tokens":
            options.setdefault("observation", "tokens")
        env = EnvOptions.of(game_id, options)
        settings = settings_class(**settings_class.preset(env, chosen) | chosen)
        settings.check(env)
        options = _all_options(env, settings_class.ENV_OPTIONS)
        return RunConfig(game_id=env.variant.game_id, algorithm=algorithm, options=options, settings=settings)

    @property
    def env(self) -> EnvOptions:
        """The checked options of the environment."""
        return EnvOptions.of(self.game_id, self.options)

    @property
    def rule_options(self) -> dict[str, Any]:
        """The options that choose the rules. `head_start` may be a pair."""
        return {name: value for name, value in self.options.items() if name in RULE_OPTIONS}

    @property
    def play_options(self) -> dict[str, Any]:
        """The options with which to load or score an agent for this run's games."""
        return self.rule_options | ({"deals": "winnable"} if self.options.get("deals") == "winnable" else {})

    @property
    def threads(self) -> int:
        """The cores that the run keeps busy."""
        return int(self.arguments.get("threads", 1))

    @property
    def arguments(self) -> dict[str, Any]:
        """All the options and settings, as `train` takes them."""
        return self.options | asdict(self.settings)

    def with_settings(self, **changes: Any) -> Self:
        """Return this config with some settings changed."""
        return replace(self, settings=replace(self.settings, **changes))

    def with_steps(self, steps: int, steps_done: int) -> Self:
        """Return this config with a new total of `steps`, for a run that has `steps_done`."""
        longer = self.with_settings(steps=steps)
        total = self.settings.steps
        wanted = longer.settings.steps
        if wanted < total:
            raise ValueError(
                f"steps is the total, and the run has {total:,}: for {wanted:,} more, ask for {total + wanted:,}"
            )
        if wanted == total:
            return self
        return replace(longer, extended=(*self.extended, {"at": steps_done, "from": total}))

    def differences(self, stored: "RunConfig[Any]") -> list[str]:
        """Return how a `stored` run differs from this one, in words. Having been trained further is no difference."""
        ours = _identity(self)
        theirs = _identity(stored)
        if any(extension["from"] == self.settings.steps for extension in stored.extended):
            theirs["steps"] = self.settings.steps
        differing = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
        if "algorithm" in differing:
            differing = ["algorithm"]
        found = [f"its {name} is {theirs.get(name)!r:.60}, not {ours.get(name)!r:.60}" for name in differing]
        return found or [f"its {name} has changed since" for name in stored.changed(self.digests)]

    def changed(self, digests: Mapping[str, str]) -> list[str]:
        """Return the names of those of the run's objects and agents that no longer have these `digests`."""
        recorded = digests.keys() & self.digests.keys()
        return sorted(name for name in recorded if has_changed(self.digests[name], digests[name]))

    @property
    def non_defaults(self) -> dict[str, Any]:
        """Those of the `arguments` that `train` would choose otherwise if they were left out."""
        settings_class = type(self.settings)
        default_env = EnvOptions.of(self.game_id, {})
        defaults = _all_options(default_env, settings_class.ENV_OPTIONS)
        defaults |= asdict(settings_class()) | settings_class.preset(self.env, asdict(self.settings))
        return {name: value for name, value in self.arguments.items() if value != defaults.get(name)}

    @property
    def command(self) -> str | None:
        """The command that trains this run again, or None if no single command does."""
        starts_from_object = (self.start_from or "").startswith("<")
        if self.own or starts_from_object or any(extension["at"] for extension in self.extended):
            return None
        words = ["solitaire", "train", games.plain_name(self.game_id)]
        if self.algorithm != DEFAULT_ALGORITHM:
            words += ["--algorithm", self.algorithm]
        if self.start_from is None:
            words += as_flags({"steps": self.settings.steps, "seed": self.settings.seed} | self.non_defaults)
        else:  # What is left out would come from `start_from`.
            words += [*as_flags({"head_start": 0} | self.arguments), "--start-from", self.start_from]
        return shell_line(words)

    def to_json(self) -> dict[str, Any]:
        """Return the contents of `run.json`, without the run's progress."""
        return {
            "format": FORMAT,
            "command": self.command,
            "game": self.game_id,
            "algorithm": self.algorithm,
            "options": {name: _option_to_json(value) for name, value in self.options.items()},
            "settings": asdict(self.settings),
            "start_from": self.start_from,
            "own": self.own,
            "digests": self.digests,
            "extended": list(self.extended),
            "versions": _versions(),
            "prior_moves": self.prior_moves,
        }

    @staticmethod
    def from_json(stored: Mapping[str, Any], source: PathLike) -> "RunConfig[Any]":
        """Return the config that `to_json` wrote to the file `source`. A damaged one raises a ValueError."""
        try:
            return replace(
                RunConfig.of(stored["game"], stored["algorithm"], stored["options"] | stored["settings"]),
                start_from=stored["start_from"],
                own=dict(stored["own"]),
                digests=dict(stored["digests"]),
                prior_moves=stored["prior_moves"],
                extended=tuple({"at": int(item["at"]), "from": int(item["from"])} for item in stored["extended"]),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{os.fspath(source)} is damaged: {error}") from None


def accepted_names(algorithm: str) -> tuple[str, ...]:
    """Return the names of all the options and settings that an algorithm uses."""
    settings_class = ALGORITHMS[algorithm]
    return (*RULE_OPTIONS, *settings_class.ENV_OPTIONS, *settings_class.specs())


def _identity(config: RunConfig[Any]) -> dict[str, Any]:
    """Return all that two equal runs share, bar their digests, in one flat dict."""
    identity: dict[str, Any] = {"game": config.game_id, "algorithm": config.algorithm, "start_from": config.start_from}
    identity |= config.arguments | {f"own {name}": value for name, value in config.own.items()}
    if isinstance(identity.get("deals"), str):
        del identity["deal_order"]  # Only a list of deals has an order.
    return identity


def _refuse_unused(given: Mapping[str, Any], algorithm: str) -> None:
    for name in given.keys() - set(accepted_names(algorithm)):
        if users := [other for other in ALGORITHMS if name in accepted_names(other)]:
            raise TypeError(f"the algorithm {algorithm} does not take {name}: that is for {' and '.join(users)}")
    refuse_unknown(given, accepted_names(algorithm))


def _all_options(env: EnvOptions, used: tuple[str, ...]) -> dict[str, Any]:
    """Return the rules and the `used` options of `env`, defaults included, so that a later default changes no run."""
    options = env.variant.options | {name: vars(env)[name] for name in used}
    low, high = env.head_starts
    if high:
        options["head_start"] = low if low == high else (low, high)
    deals = options.get("deals", "random")
    if isinstance(deals, str):
        return options
    refuse_benchmark_deals(deals)
    if not isinstance(deals, range):
        if len(deals) > _MAX_LISTED_DEALS:
            raise ValueError(f"a run takes a list of at most {_MAX_LISTED_DEALS:,} deals: give a range instead")
        options["deals"] = list(deals)
    return options


def _option_to_json(value: object) -> object:
    if isinstance(value, range):
        return {"range": [value.start, value.stop, value.step]}
    return list(value) if isinstance(value, tuple) else value


def _versions() -> dict[str, str]:
    versions = {"solitaire-env": solitaire_env.__version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions
