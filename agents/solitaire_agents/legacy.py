"""What opens the files that earlier releases stored. No other module of this package knows of those releases."""

import importlib
import sys
from collections.abc import Mapping
from functools import cache
from typing import Any

from solitaire_agents import _legacy_evaluation, _legacy_players, _legacy_training
from solitaire_env.legacy import register_stored_names

#: Modules that are gone, and that pickles and SB3 zips name.
_OLD_MODULES = (
    "networks.pile_network",
    "networks.token_network",
    "pile_network",
    "policy",
    "policy.card_policy",
    "policy.distribution",
    "policy.masked_policy",
    "policy.pile_network",
    "policy.weight_files",
    "sb3.card_policy",
    "sb3.masked_policy",
)
#: Each name that is stored under one of those, and the module that has it today.
_HOMES = {
    "CardPolicy": "legacy",
    "MaskedDistribution": "sb3.distribution",
    "MaskedPolicy": "legacy",
    "PileNetwork": "networks.piles",
    "TokenNetwork": "networks.tokens",
    "TokenPolicy": "legacy",
    "_OneKey": "sb3.policies",
    "Shape": "sb3.policy_files",
    "_from_arrays": "sb3.policy_files",
}


def without_ignored_keywords(policy_kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the keywords of an MLP, which stored card networks may have. They were ignored, and are now refused."""
    ignored = ("net_arch", "activation_fn", "ortho_init")
    return {name: value for name, value in policy_kwargs.items() if name not in ignored}


@cache
def __getattr__(name: str) -> type:
    """Make the class that an older SB3 zip gets for one of our policies. It builds today's policy."""
    if name not in ("CardPolicy", "MaskedPolicy", "TokenPolicy"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    policy_class = getattr(importlib.import_module("solitaire_agents.sb3.policies"), name)

    def build(policy: Any, *args: Any, **kwargs: Any) -> None:
        if type(policy) is stored_class:
            policy.__class__ = policy_class
        if name != "MaskedPolicy" or kwargs.get("network") not in (None, "mlp"):
            kwargs = without_ignored_keywords(kwargs)
        policy_class.__init__(policy, *args, **kwargs)

    stored_class = type(name, (policy_class,), {"__init__": build, "__module__": __name__})
    return stored_class


for _part in (_legacy_evaluation, _legacy_players, _legacy_training):
    _OLD_MODULES += _part.OLD_MODULES
    _HOMES |= _part.HOMES
register_stored_names("solitaire_agents", _OLD_MODULES, _HOMES)

# These modules still exist, but files name classes that they no longer have.
for _name in ("networks", "players.value"):
    _module = importlib.import_module(f"solitaire_agents.{_name}")
    vars(_module)["__getattr__"] = sys.modules["solitaire_agents.policy"].__getattr__
