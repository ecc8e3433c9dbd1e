"""Getting at the action mask."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray


def action_mask(env: Any) -> NDArray[np.bool_]:
    """The mask of an env, through any wrappers. For a Gymnasium or SB3 vector env it has one row a game."""
    if hasattr(env, "env_method"):
        return np.stack(env.env_method("action_masks"))
    base = getattr(env, "unwrapped", None)
    if hasattr(base, "action_masks"):
        return np.asarray(base.action_masks())  # type: ignore[union-attr]
    if isinstance(base, gym.vector.SyncVectorEnv | gym.vector.AsyncVectorEnv):
        return np.stack(base.call("action_masks"))
    raise TypeError(f"action_mask needs a solitaire environment, not {type(base or env).__name__}")
