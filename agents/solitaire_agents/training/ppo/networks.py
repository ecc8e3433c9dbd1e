"""Choosing PPO's network from the settings, a user's policy class, and the model that a run starts from."""

from dataclasses import replace
from typing import Any

from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy

from solitaire_agents.networks.shape import POLICIES
from solitaire_agents.sb3.card_policy import CardPolicy, TokenPolicy
from solitaire_agents.sb3.masked_policy import MaskedPolicy
from solitaire_agents.sb3.policy_files import POLICY_CLASSES
from solitaire_agents.sb3.q_policy import policy_of
from solitaire_agents.training.own_parts import OwnParts, is_object

_SIZE = ("width", "layers")
_BUILT_IN = {POLICY_CLASSES[name]: name for name in POLICIES}


def settle_network(given: dict[str, Any], own: OwnParts, start_from: Any) -> tuple[dict[str, Any], OwnParts]:
    """The settings and the user's parts, with the network described once. What would be ignored is refused."""
    given, policy, kwargs = dict(given), own.policy, dict(own.policy_kwargs or {})
    described = policy or kwargs or given.keys() & {"policy", *_SIZE}
    if is_object(start_from) and not described:
        policy, kwargs = _network_of(start_from)
    if policy is not None and not issubclass(policy, MaskableActorCriticPolicy):
        raise TypeError(
            f"train uses MaskablePPO, so a policy is a subclass of sb3-contrib's MaskableActorCriticPolicy, "
            f"which {policy.__name__} is not"
        )
    if policy is not None:
        sized = [kind for kind in (TokenPolicy, CardPolicy) if issubclass(policy, kind)]
        given["policy"] = _BUILT_IN.get(sized[0] if sized else policy, "own")
        policy = None if policy in _BUILT_IN else policy
    names_optimizer = any(name.startswith("optimizer_") for name in kwargs)
    if (policy or names_optimizer) and given.setdefault("optimizer", "adam") != "adam" and names_optimizer:
        raise ValueError("the optimizer is given twice, as a setting and in policy_kwargs")
    if given.get("policy") not in ("mlp", "own"):
        for name in kwargs.keys() & _SIZE:
            if given.setdefault(name, kwargs[name]) != kwargs.pop(name):
                raise ValueError(f"{name} is given twice, as a setting and in policy_kwargs")
    elif given.keys() & _SIZE and (policy or "net_arch" in kwargs):
        raise ValueError("width and layers would be ignored: this network gets its size from policy_kwargs")
    return given, replace(own, policy=policy, policy_kwargs=kwargs or None)


def _network_of(source: Any) -> tuple[type, dict[str, Any]]:
    """A policy class for MaskablePPO, and its keyword arguments, that the weights of `source` fit."""
    policy: Any = policy_of(source)
    kwargs = dict(getattr(getattr(source, "network", source), "policy_kwargs", {}))
    kwargs = {name: value for name, value in kwargs.items() if not name.startswith("optimizer_")}
    if kwargs.get("network") is type(policy):  # The source is a MaskedDQN.
        del kwargs["network"]
    if type(policy) not in (*_BUILT_IN, ActorCriticPolicy, MaskedPolicy):
        return type(policy), kwargs
    kwargs = {name: value for name, value in kwargs.items() if name not in ("network", "use_sde", *_SIZE)}
    kind = POLICY_CLASSES[policy.network] if isinstance(policy, MaskedPolicy) else type(policy)
    if issubclass(kind, CardPolicy):
        return kind, kwargs | {"width": policy.width, "layers": policy.layers}
    return MaskableActorCriticPolicy, kwargs | {"net_arch": policy.net_arch}
