"""Choosing PPO's network from the settings, a user's policy class, and the weights that a run starts from."""

from dataclasses import replace
from typing import Any

from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy

from solitaire_agents.networks.shape import POLICIES
from solitaire_agents.players.base import Agent
from solitaire_agents.players.learned import PolicyAgent
from solitaire_agents.sb3.policies import CardPolicy, MaskedPolicy, TokenPolicy
from solitaire_agents.sb3.policy_files import POLICY_CLASSES
from solitaire_agents.sb3.q_policy import policy_of
from solitaire_agents.training.policy_learner import shape_settings
from solitaire_agents.training.user_objects import UserObjects

_SIZE = ("width", "layers")
_BUILT_IN = {POLICY_CLASSES[name]: name for name in POLICIES}


def resolve_network(given: dict[str, Any], objects: UserObjects) -> tuple[dict[str, Any], UserObjects]:
    """Return the settings and the objects with the network described once. What would be ignored is refused."""
    given = dict(given)
    policy = objects.policy
    kwargs = dict(objects.policy_kwargs)
    if given.get("policy") == "own":
        raise ValueError("for a policy of your own, pass its class to train, as policy=MyPolicy")
    if policy is not None:
        given["policy"] = _setting_for(policy)
        policy = None if policy in _BUILT_IN else policy

    names_optimizer = any(name.startswith("optimizer_") for name in kwargs)
    if names_optimizer and given.get("optimizer", "adam") != "adam":
        raise ValueError("the optimizer is given twice, as a setting and in policy_kwargs")
    if policy or names_optimizer:
        given.setdefault("optimizer", "adam")

    if given.get("policy") not in ("mlp", "own"):
        for name in kwargs.keys() & _SIZE:
            size = kwargs.pop(name)
            if given.setdefault(name, size) != size:
                raise ValueError(f"{name} is given twice, as a setting and in policy_kwargs")
    elif given.keys() & _SIZE and (policy or "net_arch" in kwargs):
        raise ValueError("width and layers would be ignored: this network gets its size from policy_kwargs")
    return given, replace(objects, policy=policy, policy_kwargs=kwargs)


def network_of(source: object, given: dict[str, Any], objects: UserObjects) -> tuple[dict[str, Any], UserObjects]:
    """Return the default settings, and the objects, of a network that the weights of `source` fit."""
    if isinstance(source, PolicyAgent):
        stored = source.network
        if stored.shape.policy in POLICIES and not (stored.own_class or stored.own_kwargs):
            return shape_settings(source), objects
    elif isinstance(source, Agent):
        return {}, objects  # It is no policy, which `start_from` will say.
    if objects.policy or objects.policy_kwargs or given.keys() & {"policy", *_SIZE}:
        return {}, objects
    policy, kwargs = _class_and_kwargs(source)
    return resolve_network({}, replace(objects, policy=policy, policy_kwargs=kwargs))


def _setting_for(policy: type) -> str:
    """Return the value of the setting `policy` for a class. A subclass of a card policy keeps `width` and `layers`."""
    if not issubclass(policy, MaskableActorCriticPolicy):
        raise TypeError(
            f"train uses MaskablePPO, so a policy is a subclass of sb3-contrib's MaskableActorCriticPolicy, "
            f"which {policy.__name__} is not"
        )
    for card_policy in (TokenPolicy, CardPolicy):
        if issubclass(policy, card_policy):
            return _BUILT_IN[card_policy]
    return _BUILT_IN.get(policy, "own")


def _class_and_kwargs(source: object) -> tuple[type, dict[str, Any]]:
    """Return a policy class for MaskablePPO, and its keyword arguments, that the weights of `source` fit."""
    policy: Any = policy_of(source)
    kwargs = {}
    if isinstance(source, PolicyAgent):
        kwargs = source.network.policy_kwargs
    elif isinstance(source, BaseAlgorithm):
        kwargs = source.policy_kwargs
    kwargs = {name: value for name, value in kwargs.items() if not name.startswith("optimizer_")}
    if kwargs.get("network") is type(policy):  # The source is a MaskedDQN.
        del kwargs["network"]
    if type(policy) not in (*_BUILT_IN, ActorCriticPolicy, MaskedPolicy):
        return type(policy), kwargs
    kwargs = {name: value for name, value in kwargs.items() if name not in ("network", "use_sde", *_SIZE)}
    policy_class = POLICY_CLASSES[policy.network] if isinstance(policy, MaskedPolicy) else type(policy)
    if issubclass(policy_class, CardPolicy):
        return policy_class, kwargs | {"width": policy.width, "layers": policy.layers}
    return MaskableActorCriticPolicy, kwargs | {"net_arch": policy.net_arch}
