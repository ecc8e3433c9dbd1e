"""Working out what an SB3 model saw in training, so that it is shown the same when it is scored."""

import gc
import reprlib
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy

from solitaire_env import DictObservation, games
from solitaire_env.engine.compiler import OBSERVATIONS
from solitaire_env.env.common import make_spaces
from solitaire_env.env.options import EnvOptions
from solitaire_env.jit import Array

_CURE = "Pass normalizer=, a function from a batch of observations to the model's, or use NetworkAgent"


@dataclass(frozen=True)
class ModelInput:
    """How to turn the environment's observations and masks into a model's input."""

    #: One of `OBSERVATIONS`.
    observation: str
    #: The keys under which `DictObservation` gave the model its observation and its mask, if it did.
    observation_key: str | None
    mask_key: str | None
    mask_dtype: Any
    normalize: Callable[[Any], Any] | None

    @classmethod
    def of(cls, model: Any, game_id: str, observation: str | None, normalizer: Any) -> Self:
        """Match the model's spaces with the game's. The arguments are those of `ModelAgent`."""
        own, actions = _observation_spaces(game_id), spaces.Discrete(games.find(game_id).ACTIONS)
        if model.action_space != actions:
            raise ValueError(
                f"this model was made for another game or observation, or its actions were changed by a wrapper: "
                f"it has {model.action_space}, and {game_id} has {actions}"
            )
        space: Any = model.observation_space
        observation_key = mask_key = mask_dtype = None
        if isinstance(space, spaces.Dict):
            observation_key, mask_key = _keys(space, int(actions.n))
            mask_dtype = space[mask_key].dtype
            space = space[observation_key]
        kind = next((kind for kind in own if own[kind] == space and observation in (None, kind)), None)

        if normalizer is None and hasattr(model, "get_vec_normalize_env"):
            normalizer = model.get_vec_normalize_env()
        elif normalizer is None:
            normalizer = getattr(model, "solitaire_normalizer", None)
        normalize = getattr(normalizer, "normalize_obs", normalizer)
        if normalize is not None and not callable(normalize):
            raise TypeError(
                f"normalizer must be a function or a VecNormalize, as from VecNormalize.load(path, env), "
                f"not {reprlib.repr(normalizer)}"
            )
        # A user's own function may lead to any space. VecNormalize keeps the space that it is given.
        if normalize is None or normalize is not normalizer:
            if kind is None:
                raise ValueError(_why_another_space(space, game_id, observation))
            _warn_of_wrappers(model)
        if normalize is None:
            _check_last_observation(model, space, observation_key)
        return cls(kind or observation or OBSERVATIONS[0], observation_key, mask_key, mask_dtype, normalize)

    def prepare(self, observations: Array, masks: Array) -> Any:
        """The model's input for a batch."""
        seen: Any = observations
        if self.mask_key is not None:
            seen = {self.observation_key: observations, self.mask_key: masks.astype(self.mask_dtype)}
        return seen if self.normalize is None else self.normalize(seen)


def model_of(policy: Any) -> Any:
    """The model that a policy belongs to, since only the model knows its wrappers. Failing that, the policy."""
    if hasattr(policy, "solitaire_normalizer") or not isinstance(policy, BasePolicy):
        return policy
    # A policy has no reference to its model.
    for each in gc.get_objects():
        if BaseAlgorithm in type(each).__mro__ and vars(each).get("policy") is policy:
            return each
    warnings.warn(
        "a policy alone does not show whether it was trained under VecNormalize. If it was, it is scored on the wrong "
        "input: pass the model, or normalizer=",
        stacklevel=5,
    )
    return policy


def _observation_spaces(game_id: str) -> dict[str, spaces.Box]:
    """The space of each kind of observation that the game has."""
    found = {}
    for kind in OBSERVATIONS:
        with suppress(ValueError):
            found[kind] = make_spaces(EnvOptions.of(game_id, {"observation": kind}))[0]
    return found


def _keys(space: spaces.Dict, actions: int) -> tuple[str, str]:
    masks = [key for key, part in space.items() if part.shape == (actions,)]
    others = [key for key in space if key not in masks]
    if (len(others), len(masks)) != (1, 1):
        raise ValueError(
            f"this model reads a dict of {', '.join(space)}, which is not DictObservation's observation and mask: "
            "use NetworkAgent, with a function that builds the model's input"
        )
    return others[0], masks[0]


def _why_another_space(space: Any, game_id: str, observation: str | None) -> str:
    for kind, own in _observation_spaces(game_id).items():
        if own == space:
            return f"this model was made for another game or observation: it reads {kind!r}, not {observation!r}"
    for own in _observation_spaces(game_id).values():
        frames, rest = divmod(int(np.prod(space.shape or 0)), int(np.prod(own.shape)))
        if frames > 1 and not rest:
            return (
                f"this model reads a stack of {frames} frames, and an agent is shown one: "
                "use NetworkAgent, with the earlier frames as its memory"
            )
        if frames == 1 and not rest:
            return (
                f"this model was trained through a wrapper that changes observations: it reads {_brief(space)}, "
                f"and {games.find(game_id).NAME} gives {_brief(own)}. {_CURE}"
            )
    return f"this model reads {_brief(space)}, which {game_id} does not give: a wrapper changed it. {_CURE}"


def _brief(space: Any) -> str:
    if not isinstance(space, spaces.Box):
        return f"a {type(space).__name__} space"
    return f"{space.dtype} of shape {space.shape} from {space.low.min():g} to {space.high.max():g}"


def _check_last_observation(model: Any, space: Any, key: str | None) -> None:
    """Refuse a loaded model that was trained under a wrapper. Its last observations, which SB3 saves, show that."""
    last = getattr(model, "_last_obs", None)
    last = last[key] if key is not None and last is not None else last
    in_bounds = last is not None and bool(np.all((space.low <= last) & (last <= space.high)))
    # A VecNormalize that scales only the rewards leaves the observations in their bounds, and is not needed here.
    if getattr(model, "_last_original_obs", None) is not None and not in_bounds:
        raise ValueError(
            "this model was trained under VecNormalize, which is not saved with it, so it would be scored on the "
            "wrong input: pass normalizer=VecNormalize.load(path, env)"
        )
    if last is not None and not in_bounds:
        raise ValueError(
            f"this model was trained through a wrapper that changes observations: the last that it saw lies outside "
            f"the environment's space. {_CURE}"
        )


def _warn_of_wrappers(model: Any) -> None:
    """A wrapper may change observations or actions and keep their space. It shows only while the env is attached."""
    envs = getattr(getattr(getattr(model, "env", None), "unwrapped", None), "envs", None)
    env = envs[0] if envs else None
    harmless = (DictObservation, gym.wrappers.FlattenObservation)
    while isinstance(env, gym.Wrapper):
        if isinstance(env, gym.ObservationWrapper | gym.ActionWrapper) and not isinstance(env, harmless):
            warnings.warn(
                f"this model's env is wrapped in {type(env).__name__}, and it is scored without that wrapper, "
                f"so its figures may be wrong. {_CURE}",
                stacklevel=2,
            )
        env = env.env
