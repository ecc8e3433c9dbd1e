"""`as_agent`, which makes an agent of whatever a user has."""

import copy
import os
import reprlib
import sys
from collections.abc import Mapping
from typing import Any

from solitaire_agents.players.base import Agent
from solitaire_agents.players.loading import (
    check_observation,
    game_of,
    given_keywords,
    load_agent,
    shipped_name,
    with_given_options,
)
from solitaire_agents.players.tree.agent import TreeSearchAgent
from solitaire_agents.players.user import UserAgent, import_agent, is_import_path
from solitaire_env.env.options import EnvOptions
from solitaire_env.utils.checks import flag


def as_agent(
    agent: Any,
    game_id: str,
    seed: int = 0,
    normalizer: Any = None,
    *,
    fair: bool = True,
    temperature: float | None = None,
    simulations: int | None = None,
    policy: type | None = None,
    policy_kwargs: Mapping[str, Any] | None = None,
    **options: Any,
) -> Agent:
    """Make an `Agent` of anything that `evaluate` takes, and tell it the game. `evaluate` explains the arguments.

    A user's own code is wrapped in a `UserAgent`, so that whatever it is asked later, it is handed fair copies.
    """
    checked = EnvOptions.of(game_id, options)
    no_repeat = flag("no_repeat", options.get("no_repeat", True))
    fair = flag("fair", fair)
    own_class = given_keywords(policy=policy, policy_kwargs=policy_kwargs)
    name = None
    if is_import_path(agent) and not shipped_name(agent):
        name = agent.strip().rpartition(":")[2]
        agent = import_agent(agent)
    elif isinstance(agent, UserAgent):
        name = agent.name
        agent = agent.inner

    if normalizer is not None and not _is_sb3(agent):
        raise TypeError("normalizer is for a Stable-Baselines3 model, and this agent is none")
    if isinstance(agent, str | os.PathLike):
        player = load_agent(agent, game_id, **own_class, **options)
    elif own_class:
        raise TypeError(f"only the folder of a run takes {' and '.join(own_class)}, and this agent is none")
    elif _is_sb3(agent):
        from solitaire_agents.players.learned import ModelAgent

        player = ModelAgent(agent, game_id, options.get("observation"), normalizer=normalizer)
        player.name = name or player.name
    elif isinstance(agent, Agent) and type(agent).__module__.startswith("solitaire_agents."):
        player = agent
        if name and agent.name == "network":
            player = copy.copy(agent)
            player.name = name
    else:
        name = getattr(_checked_user_agent(agent), "name", None) or name
        if isinstance(agent, Agent) and not no_repeat and "no_repeat" in agent.OPTIONS:
            agent = agent.with_options(no_repeat=False)
        player = UserAgent(agent, name, fair=fair, no_repeat=no_repeat, observation=checked.observation)

    check_observation(player, options.get("observation"))
    if not no_repeat and "no_repeat" in player.OPTIONS:
        player = player.with_options(no_repeat=False)
    player = player.for_game(*game_of(checked))
    if simulations is not None:
        player = TreeSearchAgent(player, simulations=simulations).for_game(*game_of(checked))
    return with_given_options(player, seed, temperature)


def _is_sb3(agent: object) -> bool:
    return "stable_baselines3" in sys.modules and hasattr(agent, "predict") and hasattr(agent, "observation_space")


def _checked_user_agent(agent: Any) -> Any:
    if isinstance(agent, type) or not (hasattr(agent, "act") or callable(agent)):
        raise TypeError(
            f"an agent is a name, a run's folder, an SB3 model, an object with act(game) or a function, "
            f"not {reprlib.repr(agent)}"
        )
    if hasattr(agent, "state_dict") and not hasattr(agent, "act"):
        raise TypeError("a torch module is not a function of the game: evaluate NetworkAgent(module)")
    return agent
