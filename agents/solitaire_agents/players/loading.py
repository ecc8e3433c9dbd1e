"""Getting an agent from a name, a folder, or whatever a user has."""

import os
import reprlib
import sys
import warnings
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack

from solitaire_agents._extras import explained
from solitaire_agents.networks.shape import WEIGHTS
from solitaire_agents.players.base import Agent
from solitaire_agents.players.baselines import GreedyAgent, RandomAgent
from solitaire_agents.players.network import NetworkAgent
from solitaire_agents.players.search import SearchAgent
from solitaire_agents.players.user import UserAgent, import_agent, is_import_path
from solitaire_agents.players.value.agent import load_value_agent
from solitaire_agents.players.value.files import is_value_file
from solitaire_env import EnvKeywords, RuleOptions, games
from solitaire_env._shared.files import PathLike
from solitaire_env.env.options import EnvOptions

NAMES = ("random", "greedy", "ppo", "value", "search")
_UNTRAINED: dict[str, type[Agent]] = {"random": RandomAgent, "greedy": GreedyAgent, "search": SearchAgent}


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
        name: `"random"`, `"greedy"`, `"ppo"`, `"value"` or `"search"`; or a run's folder, or its safetensors file.
            Write `"./ppo"` for a folder that has a shipped agent's name.
        game_id: The game to be played, such as `"Indefatigable-v0"` or `"shady-lanes"`.
        seed: Seeds the agent's random choices, from 0 (the default). A network makes none.
        policy: For a run that was trained with your own policy class, that class.
        policy_kwargs: For such a run, the `policy_kwargs` that its folder could not store.
        **options: The options of the environment to be played, as in `EnvKeywords`. `rules`, `head_start` and
            `deals="winnable"` choose among the shipped weights, and weights for another `observation` are refused.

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
    game_id = checked.variant.game_id
    if known == "value":
        # A range of head starts gets the weights for its highest, as it does for `ppo`.
        highest: dict[str, Any] = checked.variant.options | {"head_start": checked.head_starts[1]}
        return load_value_agent(game_id, seed, **highest)
    path = shipped_weights(checked) if known == "ppo" else find_weights(name)
    label = known or Path(name).resolve().name
    if is_value_file(path):
        if own_class:
            raise ValueError(f"{' and '.join(own_class)} are for a PPO run, and {path} holds a value network")
        # Without `rules`, the network plays the rule set that it has learned.
        rules: RuleOptions = {"rules": checked.variant.rules} if "rules" in options else {}
        agent = load_value_agent(game_id, seed, path, **rules)
        agent.name = label
        return agent
    with explained():
        from solitaire_agents.players.learned import PolicyAgent
        from solitaire_agents.sb3.policy_files import load_weights
    network = load_weights(path, game_id, options.get("observation"), policy, policy_kwargs)
    return PolicyAgent(network, label, seed)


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


def shipped_weights(options: EnvOptions) -> Path:
    """The `ppo` weights for these rules: those for head starts or winnable deals if there are any, else the plain."""
    stem = f"ppo-{games.plain_name(options.variant.game_id)}-{options.variant.rules}"
    special = [f"{stem}-ladder"] * (options.head_starts[1] > 0) + [f"{stem}-winnable"] * (options.deals == "winnable")
    for each in [*special, stem]:
        path = Path(__file__).parent.with_name("weights") / f"{each}.safetensors"
        if path.exists():
            return path
    raise ValueError(f"no ppo weights are shipped for {options.variant}: train some, and load the run's folder")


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
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        inside = archive.namelist()
    if "policy.pth" in inside:
        raise ValueError(
            f"{path} is a Stable-Baselines3 model, and loading one can run code, so load it yourself in Python: "
            f"evaluate(MaskablePPO.load({str(path)!r}), game_id), with the class that trained it; "
            "or load it in a module, and give --agent module:name"
        )
    if any(each.endswith("data.pkl") for each in inside):
        raise ValueError(
            f"{path} is a file of torch.save: load it yourself in Python, and evaluate a NetworkAgent that calls it"
        )


def as_agent(agent: Any, game_id: str, seed: int = 0, normalizer: Any = None, **options: Any) -> Agent:
    """Make an `Agent` of anything that `evaluate` takes. The arguments are those of `evaluate`."""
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
    if isinstance(agent, NetworkAgent) and observation not in (None, agent.observation):
        raise ValueError(f"{agent.name} reads observation={agent.observation!r}, not {observation!r}")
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
        raise TypeError("a torch module is not a function of the game: call it from a function given to NetworkAgent")
    return UserAgent(agent, no_repeat, observation or "features", getattr(agent, "name", None) or name)
