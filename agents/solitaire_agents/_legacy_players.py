"""The part of legacy.py that is about agents."""

import re
from importlib import import_module
from typing import Any

import numpy as np

OLD_MODULES = ("baselines", "learned", "policy.value_files", "policy.value_network", "search")
HOMES = {
    "GreedyAgent": "players.baselines",
    "ModelAgent": "players.learned",
    "RandomAgent": "players.baselines",
    "SearchAgent": "players.search",
    "ValueAgent": "players.value.agent",
    "ValueNetwork": "players.value.network",
    "ValueWeights": "players.value.files",
    "_unpack": f"{__name__.rpartition('.')[2]}:unpack_policy_agent",
}

#: A version that an agent gave itself. Today it is worked out when it is asked for, and only a user's own is stored.
_DEFAULT_VERSION = re.compile(
    r"seed \d+(, \w+ rollouts|, weights \w{12}, patience \d+)?|weights \w{12}(, masked=(True|False))?"
)


def restore_agent(agent: Any, state: dict[str, Any]) -> None:
    """Give an agent the attributes that a pickle of any release holds. It is each agent's `__setstate__`."""
    state = dict(state)
    if "_call" not in state and _DEFAULT_VERSION.fullmatch(str(state.get("version"))):
        del state["version"]
    if selection := state.pop("shipped", None):
        _become_shipped_agent(agent, selection, vars(agent) | state)
    elif "_normalize" in state:
        _restore_first_model_agent(agent, state)
    else:
        if "_policy" in state and "_masked_option" not in state:
            state |= {"_masked_option": state["masked"], "_units": None}
        vars(agent).update(state)
        agent._configure()  # noqa: SLF001


def _become_shipped_agent(agent: Any, selection: Any, state: dict[str, Any]) -> None:
    """A `PolicyAgent` or a `ValueAgent` used to choose among the shipped weights itself."""
    agent.__class__ = import_module("solitaire_agents.players.shipped_agent").ShippedAgent
    vars(agent).clear()
    agent.__init__(selection)
    vars(agent).update({name: state[name] for name in ("name", "seed", "patience") if name in state})


def _restore_first_model_agent(agent: Any, state: dict[str, Any]) -> None:
    """The first release kept a policy, and the method of its `VecNormalize` or else `np.asarray`."""
    owner = getattr(state["_normalize"], "__self__", None)
    normalizer = owner if hasattr(owner, "normalize_obs") else np.asarray
    agent.__init__(
        state["_policy"], state["_game_id"], state["_observation"], normalizer=normalizer, masked=state["_masked"]
    )
    agent.name = state["name"]


def unpack_policy_agent(shape: Any, arrays: dict[str, Any], name: str, seed: int) -> Any:
    """Make the `PolicyAgent` that the first release pickled as its weights."""
    files = import_module("solitaire_agents.sb3.policy_files")
    network = files.Network(shape, files.as_tensors(arrays))
    return import_module("solitaire_agents.players.learned").PolicyAgent(network, name, seed)
