"""Getting an agent from a shipped name or a run's folder."""

import os
import re
import reprlib
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack

from solitaire_agents import shipped
from solitaire_agents.common.run_info import RUN, read_method, seed_folders
from solitaire_agents.legacy import run_file
from solitaire_agents.networks.shape import WEIGHTS
from solitaire_agents.players.base import Agent
from solitaire_agents.players.baselines import GreedyAgent, RandomAgent
from solitaire_agents.players.search import SearchAgent
from solitaire_agents.players.shipped_agent import ShippedAgent, read_agent
from solitaire_agents.players.value.agent import ValueAgent
from solitaire_agents.shipped import Selection
from solitaire_env import EnvKeywords
from solitaire_env.engine.variant import Variant
from solitaire_env.env.options import EnvOptions
from solitaire_env.utils.checks import whole_number
from solitaire_env.utils.files import PathLike

NAMES = ("random", "greedy", *shipped.NETWORKS, "search")
_UNTRAINED: dict[str, type[Agent]] = {"random": RandomAgent, "greedy": GreedyAgent, "search": SearchAgent}


def load_agent(
    name: PathLike,
    game_id: str,
    seed: int = 0,
    *,
    temperature: float | None = None,
    policy: type | None = None,
    policy_kwargs: Mapping[str, Any] | None = None,
    **options: Unpack[EnvKeywords],
) -> Agent:
    """Get a shipped agent, or one that you have trained. Loading never runs code from a file.

    Args:
        name: `"random"`, `"greedy"`, `"ppo"`, `"distilled"`, `"value"` or `"search"`; or a run's folder, or its
            safetensors file. Where a run has a shipped agent's name, write `"./ppo"` for it, or `"shipped:ppo"`.
        game_id: The game or task to be played, such as `"Indefatigable-v0"` or `"shady-lanes-easy"`.
        seed: Seeds the agent's random choices, from 0 (the default). An agent that makes none refuses any other.
        temperature: For a policy network: above 0, each move is drawn from the softmax of `logits / temperature`. By
            default it takes the highest logit.
        policy: For a run that was trained with your own policy class, that class.
        policy_kwargs: For such a run, the `policy_kwargs` that its folder could not store.
        **options: The options of the environment to be played, as in `EnvKeywords`. A shipped agent plays
            any game with the weights for its rules and head start. A `Game` does not show that its deal was built
            to be won, so give `deals="winnable"` for those. Weights for another `observation` are refused.

    Returns:
        The agent. `act(game)` gives its move, and `actions(states)` its actions in many games. A policy network also
        has the methods of `PolicyAgent`, and a value player those of `ValueAgent`.

    Raises:
        ValueError: If there is no such agent, no weights are shipped for these rules, the file is damaged or is
            for another game, or the agent has no use for the `seed` or the `temperature`.
    """
    checked = EnvOptions.of(game_id, options)
    if not isinstance(name, str | os.PathLike):
        raise TypeError(f"an agent is loaded by a name or a path, not {reprlib.repr(name)}")
    own_class = given_keywords(policy=policy, policy_kwargs=policy_kwargs)
    if known := shipped_name(name):
        if own_class:
            raise ValueError(f"{' and '.join(own_class)} are for a run of your own, not for the shipped {known!r}")
        selection = Selection(known, *game_of(checked))
        agent = _UNTRAINED[known]().for_game(selection.variant) if known in _UNTRAINED else ShippedAgent(selection)
    else:
        path = find_weights(name)
        agent = read_agent(path, checked.variant.game_id, **own_class)
        agent.name = run_name(name)
        with suppress(ValueError):  # The weights play without their description.
            agent.trained_with = read_method(path)
        # Unless the rules are given, a value network plays the rule set that it has learned.
        if isinstance(agent, ValueAgent) and ("rules" in options or checked.task):
            agent.weights.check_rules(checked.variant, os.fspath(path))
    if hasattr(agent, "observation"):
        check_observation(agent, options.get("observation"))
    return with_given_options(agent, seed, temperature)


def given_keywords(**keywords: Any) -> dict[str, Any]:
    """Return the keywords that are not None."""
    return {name: value for name, value in keywords.items() if value is not None}


def with_given_options(agent: Agent, seed: int, temperature: float | None) -> Agent:
    """Apply the options that were given. A seed of 0 is the default, and leaves an agent's own seed as it is."""
    options = given_keywords(seed=whole_number("seed", seed, 0) or None, temperature=temperature)
    return agent.with_options(**options) if options else agent


def game_of(options: EnvOptions) -> tuple[Variant, str]:
    """Return the arguments of `Agent.for_game`. A range of head starts counts as its highest."""
    deals = "winnable" if options.deals == "winnable" else "random"
    return options.variant.at(options.head_starts[1]), deals


def check_observation(agent: Agent, observation: str | None) -> None:
    """Refuse an `observation` that the agent would not read."""
    own = getattr(agent, "observation", None)
    if own is None and observation not in (None, "features"):
        raise ValueError(f"{agent.name} reads no observation, so observation={observation!r} would have no effect")
    if own is not None and observation not in (None, own):
        raise ValueError(f"{agent.name} has weights for observation={own!r}, not {observation!r}")


def run_name(folder: PathLike) -> str:
    """Return what reports call a run: its folder's name, or for one seed of a method a name such as `mlp/seed0`."""
    path = Path(folder).resolve()
    return f"{path.parent.name}/{path.name}" if re.fullmatch(r"seed[-_]?\d+", path.name) else path.name


def shipped_name(name: object) -> str:
    """Return the shipped agent that `name` means, or "" if it is a path or no text at all.

    Raises:
        ValueError: If it is also the name of a run, or of a folder of seeds, in the current folder.
    """
    if not isinstance(name, str):
        return ""
    typed = name.strip().lower()
    known = typed.removeprefix("shipped:")
    if known not in NAMES:
        return ""
    if known == typed and _holds_runs(Path(name)):
        raise ValueError(
            f"{name!r} is both a shipped agent and a folder of yours: "
            f"write ./{name} for the folder, or shipped:{known} for the shipped agent"
        )
    return known


def _holds_runs(folder: Path) -> bool:
    return folder.is_dir() and any([run_file(folder, RUN).exists(), (folder / WEIGHTS).exists(), seed_folders(folder)])


def find_weights(name: PathLike) -> Path:
    """Return the file of weights that a path means: the file itself, or the one in a run's folder."""
    path = Path(name)
    if path.is_dir():
        if (weights := run_file(path, WEIGHTS)).is_file():
            return weights
        inner = sorted(file.parent for file in path.glob(f"*/{WEIGHTS}"))
        advice = f"; name the runs inside it, such as {inner[0]}" if inner else ""
        raise ValueError(f"{path} is not a trained run: it has no {WEIGHTS}{advice}")
    # SB3 and torch both write zip files of pickles, and SB3 adds .zip to the name that it is given.
    if zipfile.is_zipfile(path if path.is_file() else f"{path}.zip"):
        raise ValueError(
            f"{path} is a Stable-Baselines3 model or a file of torch.save, and loading one can run code. Load it "
            "yourself in Python, as by MaskablePPO.load, and evaluate the model or NetworkAgent(module); or load it "
            "in a module, and give --agent module:name"
        )
    if not path.is_file():
        raise ValueError(
            f"there is no agent or run folder {os.fspath(name)!r}: the agents are {', '.join(NAMES)}, "
            "and your own is package.module:name"
        )
    return path
