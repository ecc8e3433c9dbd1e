"""Reading the observations of `DictObservation`, which carry the action mask."""

from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecNormalize
from torch import Tensor

from solitaire_env import action_mask
from solitaire_env.jit import Array


def allowed_actions(masks: Tensor, observation_key: str) -> Tensor:
    """The masks of a dict observation as bool. Masks that a wrapper has normalised raise ValueError."""
    allowed = masks.bool()
    if not torch.compiler.is_compiling() and not torch.equal(allowed.to(masks.dtype), masks):
        raise ValueError(
            "a wrapper has changed the mask, which must hold 0 and 1: "
            f"give VecNormalize norm_obs_keys=[{observation_key!r}]"
        )
    return allowed


def dict_keys(observations: spaces.Space[Any], actions: spaces.Space[Any], reader: str) -> tuple[str, str]:
    """The keys of the observation and of the mask, which is the item that has a number for each action."""
    if isinstance(observations, spaces.Dict) and len(observations) == 2 and isinstance(actions, spaces.Discrete):
        masks = [key for key, space in observations.items() if space.shape == (actions.n,)]
        if len(masks) == 2:
            masks = [key for key in masks if "mask" in key.lower()]
        if len(masks) == 1:
            return next(key for key in observations if key not in masks), masks[0]
    raise ValueError(
        f"{reader} reads the mask from the observation: add it with env = solitaire_env.DictObservation(env), "
        "outside any wrapper that stacks observations"
    )


class DictNormalizer:
    """Presents a `VecNormalize` that lies inside a `DictObservation` as one of dicts, for SB3's replay buffers.

    Args:
        normalizer: The wrapper, which sees the observations without their masks.
        observation_key: The key of the observation.
        mask_key: The key of the mask.
    """

    def __init__(self, normalizer: VecNormalize, observation_key: str, mask_key: str) -> None:
        self._normalizer = normalizer
        self._observation_key = observation_key
        self._mask_key = mask_key
        self.get_original_reward = normalizer.get_original_reward
        self.normalize_reward = normalizer.normalize_reward

    def get_original_obs(self) -> dict[str, Any]:
        """Return the latest observations before scaling, with their masks."""
        observations = self._normalizer.get_original_obs()
        return {self._observation_key: observations, self._mask_key: action_mask(self._normalizer)}

    def normalize_obs(self, obs: dict[str, Array]) -> dict[str, Any]:
        """Scale the observations, and leave the masks as they are."""
        return obs | {self._observation_key: self._normalizer.normalize_obs(obs[self._observation_key])}

    def unnormalize_obs(self, obs: dict[str, Array]) -> dict[str, Any]:
        """Undo `normalize_obs`."""
        return obs | {self._observation_key: self._normalizer.unnormalize_obs(obs[self._observation_key])}
