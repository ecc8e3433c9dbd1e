"""Finding the action mask of an env inside wrappers."""

import warnings
from collections.abc import Iterator
from contextvars import ContextVar
from itertools import pairwise
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

#: The wrappers whose `action_masks` is running. One of them may call `action_mask` on itself, for the mask beneath it.
_ASKING: ContextVar[tuple[int, ...]] = ContextVar("asking", default=())


def action_mask(env: Any) -> NDArray[np.bool_]:
    """The actions that an env allows now, as bool, with a row a game for a vector env.

    It is the mask of the outermost layer that has an `action_masks` method. If a wrapper outside that changes the
    actions, the right mask cannot be known, and there is a warning.

    Args:
        env: A solitaire env, a Gymnasium vector env or an SB3 `VecEnv`, in any wrappers.

    Raises:
        TypeError: If there is no solitaire env inside.
    """
    layer = mask_source(env)
    if _has_own_mask(layer):
        token = _ASKING.set((*_ASKING.get(), id(layer)))
        try:
            return np.asarray(layer.action_masks(), np.bool_)
        finally:
            _ASKING.reset(token)
    if hasattr(layer, "envs"):
        return np.stack([action_mask(inner) for inner in layer.envs])
    if hasattr(layer, "env_method"):
        return np.array(layer.env_method("action_masks"), np.bool_)
    if isinstance(layer, gym.vector.AsyncVectorEnv):
        return np.array(layer.call("action_masks"), np.bool_)
    raise TypeError(f"action_mask needs a solitaire environment, not {type(layer).__name__}")


def mask_source(env: Any) -> Any:
    """The outermost layer of `env` with a mask of its own, or else the innermost."""
    layers = list(_layers(env))
    for layer, inner in pairwise(layers):
        if id(layer) in _ASKING.get():
            continue
        if _has_own_mask(layer):
            return layer
        changes_actions = isinstance(layer, gym.ActionWrapper | gym.vector.VectorActionWrapper)
        if changes_actions or (
            layer.action_space is not inner.action_space and layer.action_space != inner.action_space
        ):
            warnings.warn(
                f"{type(layer).__name__} changes the actions but has no action_masks method, "
                "so the mask is that of the env inside it, and may be wrong: give the wrapper that method",
                stacklevel=3,
            )
    return layers[-1]


def _layers(env: Any) -> Iterator[Any]:
    """From the outside in. Gymnasium's wrappers hold an `env`, and SB3's a `venv`."""
    yield env
    attributes = getattr(env, "__dict__", {})
    if (inner := attributes.get("env", attributes.get("venv"))) is not None:
        yield from _layers(inner)


def _has_own_mask(layer: Any) -> bool:
    """SB3's wrappers forward unknown attributes to the inner env, so `hasattr` cannot tell."""
    return hasattr(type(layer), "action_masks") or "action_masks" in getattr(layer, "__dict__", ())
