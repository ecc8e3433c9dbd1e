"""`DictObservation` for a Stable-Baselines3 `VecEnv`. It is imported only when such an env is wrapped."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from solitaire_env.env.masks import action_mask
from solitaire_env.jit import Array


class DictVecEnv(VecEnvWrapper):
    """Puts each game's mask into its observation. `solitaire_env.DictObservation` returns one for an SB3 `VecEnv`.

    Args:
        venv: Games from `make_vec_env`, or any `VecEnv` of single solitaire envs.
        observation_key: The key of the observation. Default "observations".
        mask_key: The key of the mask. Default "action_mask".
        mask_dtype: The mask's NumPy type. Default float32.

    Raises:
        TypeError: If `venv` has no action masks.
    """

    def __init__(
        self,
        venv: VecEnv,
        observation_key: str = "observations",
        mask_key: str = "action_mask",
        mask_dtype: DTypeLike = np.float32,
    ) -> None:
        if not (isinstance(venv.action_space, spaces.Discrete) and venv.has_attr("action_masks")):
            raise TypeError("DictObservation needs a solitaire environment")
        self.observation_key = observation_key
        self.mask_key = mask_key
        self.mask_dtype = np.dtype(mask_dtype)
        dtype: Any = self.mask_dtype.type
        mask = spaces.Box(0, 1, (int(venv.action_space.n),), dtype)
        super().__init__(venv, spaces.Dict({observation_key: venv.observation_space, mask_key: mask}))

    def reset(self) -> dict[str, Array]:
        """Deal all the games, and return their observations and masks."""
        return self._joined(self.venv.reset(), action_mask(self.venv))

    def step_wait(self) -> VecEnvStepReturn:
        """Step all the games. The `terminal_observation` of one that ends has its mask too."""
        observations, rewards, dones, infos = self.venv.step_wait()
        for index in np.flatnonzero(dones).tolist():
            info = infos[index]
            info["terminal_observation"] = self._joined(info["terminal_observation"], info["action_mask"])
        return self._joined(observations, action_mask(self.venv)), rewards, dones, infos

    def _joined(self, observations: Any, masks: Array) -> dict[str, Array]:
        return {self.observation_key: observations, self.mask_key: masks.astype(self.mask_dtype)}
