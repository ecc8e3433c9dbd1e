"""Getting an agent from a name, a folder, or whatever a user has."""

import os
import reprlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from solitaire_agents._extras import explained
from solitaire_agents.players.base import Agent
from solitaire_agents.players.baselines import GreedyAgent, RandomAgent
from solitaire_agents.players.search import SearchAgent
from solitaire_agents.policy.shape import WEIGHTS
from solitaire_env import Game, games
from solitaire_env._shared.files import PathLike
from solitaire_env.env.options import EnvOptions
from solitaire_env.games.protocol import Definition

NAMES = ("random", "greedy", "ppo", "search")
_UNTRAINED: dict[str, type[Agent]] = {"random": RandomAgent, "greedy": GreedyAgent, "search": SearchAgent}


def load_agent(name: PathLike, game_id: str, seed: int = 0, **options: Any) -> Agent:
    """The agent "random", "greedy", "ppo" or "search", or that of a run's folder or a safetensors file.

    The environment's options choose among the shipped `ppo` weights.
    """
    checked = EnvOptions.of(game_id, options)
    if not isinstance(name, str | os.PathLike):
        raise TypeError(f"an agent is loaded by a name or a path, not {reprlib.repr(name)}")
    known = name.strip().lower() if isinstance(name, str) and (name in NAMES or not os.path.exists(name)) else ""
    if known in _UNTRAINED:
        return _UNTRAINED[known](seed)
    path = shipped_weights(checked) if known == "ppo" else find_weights(name)
    with explained():
        from solitaire_agents.players.learned import PolicyAgent
        from solitaire_agents.policy.weight_files import load_weights
    network = load_weights(path, checked.variant.game_id, options.get("observation"))
    return PolicyAgent(network, "ppo" if known == "ppo" else Path(name).resolve().name, seed)


def shipped_weights(options: EnvOptions) -> Path:
    stem = f"ppo-{games.plain_name(options.variant.game_id)}-{options.variant.rules}"
    for each in [f"{stem}-winnable"] * (options.deals == "winnable") + [stem]:
        path = Path(__file__).parent.with_name("weights") / f"{each}.safetensors"
        if path.exists():
            return path
    raise ValueError(f"no ppo weights are shipped for {options.variant}: train some, and load the run's folder")


def find_weights(name: PathLike) -> Path:
    path = Path(name)
    if path.is_dir():
        if not (path / WEIGHTS).is_file():
            raise ValueError(f"{path} is not a trained run: it has no {WEIGHTS}")
        return path / WEIGHTS
    if not path.is_file():
        raise ValueError(f"there is no agent or run folder {os.fspath(name)!r}: the agents are {', '.join(NAMES)}")
    return path


def as_agent(agent: Any, game_id: str, seed: int = 0, **options: Any) -> Agent:
    if isinstance(agent, str | os.PathLike):
        return load_agent(agent, game_id, seed, **options)
    if isinstance(agent, Agent) and type(agent).__module__.startswith("solitaire_agents."):
        return agent
    if "stable_baselines3" in sys.modules and hasattr(agent, "predict") and hasattr(agent, "observation_space"):
        from solitaire_agents.players.learned import ModelAgent

        return ModelAgent(agent, games.full_id(game_id), options.get("observation"))
    if isinstance(agent, type) or not (hasattr(agent, "act") or callable(agent)):
        raise TypeError(
            f"an agent is a name, a run's folder, an SB3 model, an object with act(game) or a function, "
            f"not {reprlib.repr(agent)}"
        )
    return UserAgent(agent)


class UserAgent(Agent):
    """A user's object or function. It is handed copies, so it may try moves on them."""

    def __init__(self, inner: Any) -> None:
        super().__init__(inner.seed if isinstance(inner, Agent) else 0)
        self._inner = inner
        self.name = str(getattr(inner, "name", "") or getattr(inner, "__name__", type(inner).__name__))

    def act(self, game: Game) -> Any:
        return getattr(self._inner, "act", self._inner)(game.copy())

    def act_batch(self, games: Sequence[Game]) -> list[Any]:
        if hasattr(self._inner, "act_batch"):
            return list(self._inner.act_batch([game.copy() for game in games]))
        return super().act_batch(games)

    def batch_size(self, game: Definition) -> int:
        # An agent that remembers things between moves expects one game after another.
        own = getattr(type(self._inner), "act_batch", Agent.act_batch) is not Agent.act_batch
        return super().batch_size(game) if own else 1
