"""Getting an agent from a name, a folder, or whatever a user has."""

import os
import re
import reprlib
import sys
import warnings
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack, cast

from solitaire_agents import shipped
from solitaire_agents._extras import explained
from solitaire_agents.common.run_info import read_method
from solitaire_agents.networks.shape import WEIGHTS
from solitaire_agents.players.base import Agent
from solitaire_agents.players.baselines import GreedyAgent, RandomAgent
from solitaire_agents.players.network import NetworkAgent
from solitaire_agents.players.search import SearchAgent
from solitaire_agents.players.user import UserAgent, import_agent, is_import_path
from solitaire_agents.players.value.agent import ValueAgent
from solitaire_agents.players.value.files import ValueWeights, is_value_file, load_shipped
from solitaire_agents.shipped import Selection
from solitaire_env import EnvKeywords
from solitaire_env.engine.variant import Variant
from solitaire_env.env.options import EnvOptions
from solitaire_env.utils.files import PathLike

NAMES = ("random", "greedy", *shipped.NETWORKS, "search")
_UNTRAINED: dict[str, type[Agent]] = {"random": RandomAgent, "greedy": GreedyAgent, "search": SearchAgent}
#: Text in the description in an SB3 zip, and the class that it points to. The first match counts.
_SB3_CLASSES = {
    b"sb3.masked_dqn": "MaskedDQN",
    b"sb3_contrib.qrdqn": "QRDQN",
    b"stable_baselines3.dqn": "DQN",
    b"common.recurrent": "RecurrentPPO",
    b"common.maskable": "MaskablePPO",
}
_MOST_ZIP_BYTES = 10_000_000


def load_agent(
    name: PathLike,
    game_id: str,
    seed: int = 0,
    *,
    policy: type | None = None,
    policy_kwargs: Mapping[str, Any] | None = None,
    **options: Unpack[EnvKeywords],
) -> Agent:
    """Get a shipped agent, or one that you have trained. Loading never runs code from a file.

    Args:
        name: `"random"`, `"greedy"`, `"ppo"`, `"distilled"`, `"value"` or `"search"`; or a run's folder, or its
            safetensors file. Write `"./ppo"` for a folder that has a shipped agent's name.
        game_id: The game or task to be played, such as `"Indefatigable-v0"` or `"shady-lanes-easy"`.
        seed: Seeds the agent's random choices, from 0 (the default). A network makes none.
        policy: For a run that was trained with your own policy class, that class.
        policy_kwargs: For such a run, the `policy_kwargs` that its folder could not store.
        **options: The options of the environment to be played, as in `EnvKeywords`. A shipped agent plays
            any game with the weights for its rules and head start. A `Game` does not show that its deal was built
            to be won, so give `deals="winnable"` for those. Weights for another `observation` are refused.

    Returns:
        The agent. `act(game)` gives its move.

    Raises:
        ValueError: If there is no such agent, no weights are shipped for these rules, or the file is damaged or is
            for another game.
    """
    checked = EnvOptions.of(game_id, options)
    if not isinstance(name, str | os.PathLike):
        raise TypeError(f"an agent is loaded by a name or a path, not {reprlib.repr(name)}")
    known = _shipped_name(name)
    own_class = [key for key, value in (("policy", policy), ("policy_kwargs", policy_kwargs)) if value]
    if known and own_class:
        raise ValueError(f"{' and '.join(own_class)} are for a run of your own, not for the shipped {known!r}")
    if known in _UNTRAINED:
        return _UNTRAINED[known](seed)
    selection = Selection(known, *_game_of(checked)) if known else None
    path, game_id = selection.file if selection else find_weights(name), checked.variant.game_id
    agent: Any
    if is_value_file(path):
        if own_class:
            raise ValueError(f"{' and '.join(own_class)} are for a PPO run, and {path} holds a value network")
        agent = ValueAgent((load_shipped if known else ValueWeights.load)(path, game_id), seed=seed)
        # Unless the rules are given, the network plays the rule set that it has learned.
        if "rules" in options or checked.task:
            agent.weights.check_rules(checked.variant, os.fspath(path))
    else:
        with explained():
            from solitaire_agents.players.learned import PolicyAgent
            from solitaire_agents.sb3.policy_files import load_weights
        agent = PolicyAgent(load_weights(path, game_id, options.get("observation"), policy, policy_kwargs), seed=seed)
    agent.name, agent.shipped = known or run_name(name), selection
    with suppress(ValueError):  # The weights play without their description.
        agent.trained_with = read_method(path)
    return cast("Agent", agent)


def _game_of(options: EnvOptions) -> tuple[Variant, str]:
    """The arguments of `Agent.for_game`. A range of head starts counts as its highest."""
    return options.variant.at(options.head_starts[1]), "winnable" if options.deals == "winnable" else "random"


def run_name(folder: PathLike) -> str:
    """What reports call a run: its folder's name, or for one seed of a method a name such as `mlp/seed0`."""
    path = Path(folder).resolve()
    return f"{path.parent.name}/{path.name}" if re.fullmatch(r"seed[-_]?\d+", path.name) else path.name


def _shipped_name(name: PathLike) -> str:
    """The shipped agent that `name` means, or "" if it is a path."""
    if not isinstance(name, str) or name.strip().lower() not in NAMES:
        return ""
    if name not in NAMES:
        return "" if os.path.exists(name) else name.strip().lower()
    if os.path.isdir(name) and any(Path(name).glob("*.safetensors")):
        warnings.warn(
            f"{name!r} is the shipped agent, not the run in the folder of that name: for the run, write ./{name}",
            stacklevel=3,
        )
    return name


def find_weights(name: PathLike) -> Path:
    """The file of weights that a path means: the file itself, or the one in a run's folder."""
    path = Path(name)
    if path.is_dir():
        if (path / WEIGHTS).is_file():
            return path / WEIGHTS
        inner = sorted(each.parent for each in path.glob(f"*/{WEIGHTS}"))
        advice = f"; name the runs inside it, such as {inner[0]}" if inner else ""
        raise ValueError(f"{path} is not a trained run: it has no {WEIGHTS}{advice}")
    # SB3 adds .zip to the name that it is given.
    _refuse_pickles(path if path.is_file() else Path(f"{path}.zip"))
    if not path.is_file():
        raise ValueError(
            f"there is no agent or run folder {os.fspath(name)!r}: the agents are {', '.join(NAMES)}, "
            "and your own is package.module:name"
        )
    return path


def _refuse_pickles(path: Path) -> None:
    """Say what a file of SB3 or of torch is. Either would have to be unpickled, which can run any code."""
    inside: list[str] = []
    saved = b""
    with suppress(OSError, KeyError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        inside = archive.namelist()
        with archive.open("data") as file:
            saved = file.read(_MOST_ZIP_BYTES)
    if "policy.pth" in inside:
        kind = next((kind for mark, kind in _SB3_CLASSES.items() if mark in saved), "PPO")
        raise ValueError(
            f"{path} is a Stable-Baselines3 model, and loading one can run code, so load it yourself in Python: "
            f"evaluate({kind}.load({str(path)!r}), game_id), with the class that trained it; "
            "or load it in a module, and give --agent module:name"
        )
    if any(each.endswith("data.pkl") for each in inside):
        raise ValueError(
            f"{path} is a file of torch.save: load it yourself in Python, and evaluate NetworkAgent(module)"
        )


def as_agent(agent: Any, game_id: str, seed: int = 0, normalizer: Any = None, **options: Any) -> Agent:
    """Make an `Agent` of anything that `evaluate` takes, and tell it the game. `evaluate` explains the arguments."""
    own_class = {key: value for key in ("policy", "policy_kwargs") if (value := options.pop(key, None)) is not None}
    checked = EnvOptions.of(game_id, options)
    if own_class and (is_import_path(agent) or not isinstance(agent, str | os.PathLike)):
        raise TypeError(f"only the folder of a run takes {' and '.join(own_class)}, and this agent is none")
    player = make_agent(agent, game_id, seed, normalizer, options | own_class).for_game(*_game_of(checked))
    if isinstance(player, NetworkAgent) and options.get("observation") not in (None, player.observation):
        raise ValueError(f"{player.name} reads observation={player.observation!r}, not {checked.observation!r}")
    return player


def make_agent(agent: Any, game_id: str, seed: int, normalizer: Any, options: dict[str, Any]) -> Agent:
    """The first half of `as_agent`: it loads or wraps the agent, and does not call its `for_game`."""
    name = None
    if is_import_path(agent):
        name, agent = agent.strip().rpartition(":")[2], import_agent(agent)
    elif isinstance(agent, UserAgent):
        name, agent = agent.name, agent.inner
    observation, no_repeat = options.get("observation"), bool(options.get("no_repeat"))

    if "stable_baselines3" in sys.modules and hasattr(agent, "predict") and hasattr(agent, "observation_space"):
        from solitaire_agents.players.learned import ModelAgent

        model = ModelAgent(agent, game_id, observation, normalizer=normalizer, masked=no_repeat or None)
        model.name = name or model.name
        return model
    if normalizer is not None:
        raise TypeError("normalizer is for a Stable-Baselines3 model, and this agent is none")
    if isinstance(agent, str | os.PathLike):
        return load_agent(agent, game_id, seed, **options)
    if isinstance(agent, Agent) and type(agent).__module__.startswith("solitaire_agents."):
        if name and agent.name == "network":
            agent.name = name
        return agent
    if isinstance(agent, type) or not (hasattr(agent, "act") or callable(agent)):
        raise TypeError(
            f"an agent is a name, a run's folder, an SB3 model, an object with act(game) or a function, "
            f"not {reprlib.repr(agent)}"
        )
    if hasattr(agent, "state_dict") and not hasattr(agent, "act"):
        raise TypeError("a torch module is not a function of the game: evaluate NetworkAgent(module)")
    return UserAgent(agent, no_repeat, observation or "features", getattr(agent, "name", None) or name)
