"""Wrappers that put the mask into the observation."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space
from numpy.typing import DTypeLike

from solitaire_env.env.masks import action_mask, mask_source


class DictLayout(NamedTuple):
    """The keys of a dict observation, and the name of its mask's type."""

    observation_key: str = "observations"
    mask_key: str = "action_mask"
    mask_dtype: str = "float32"

    @classmethod
    def of(cls, observation_key: str, mask_key: str, mask_dtype: DTypeLike) -> "DictLayout":
        """Check the arguments of `DictObservation`."""
        if not isinstance(observation_key, str) or not isinstance(mask_key, str) or observation_key == mask_key:
            raise ValueError(f"the keys must be two different strings, not {observation_key!r} and {mask_key!r}")
        if np.dtype(mask_dtype).kind not in "biuf":
            raise TypeError(f"mask_dtype must be bool or a type of number, not {mask_dtype!r}")
        return cls(observation_key, mask_key, np.dtype(mask_dtype).name)

    def space(self, observations: gym.Space[Any], actions: gym.Space[Any]) -> gym.spaces.Dict:
        """One game's observation space."""
        if not isinstance(actions, gym.spaces.Discrete):
            raise TypeError("DictObservation needs a solitaire environment")
        mask = gym.spaces.Box(0, 1, (int(actions.n),), np.dtype(self.mask_dtype).type)
        return gym.spaces.Dict({self.mask_key: mask, self.observation_key: observations})

    def join(self, observation: Any, mask: Any) -> dict[str, Any]:
        """The dict observation."""
        return {self.mask_key: mask.astype(self.mask_dtype), self.observation_key: observation}


class DictObservation(gym.Wrapper[dict[str, Any], Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Makes each observation a dict that holds the action mask too, as many libraries want it.

    The defaults suit RLlib and `solitaire_agents.MaskedPolicy`. Tianshou wants `observation_key="obs"`,
    `mask_key="mask"` and `mask_dtype=bool`, and TorchRL a bool mask.

    Args:
        env: A solitaire env, in any wrappers. A Gymnasium vector env or an SB3 `VecEnv` gives a wrapper of that kind.
        observation_key: The key of the env's own observation.
        mask_key: The key of the mask.
        mask_dtype: The mask's type: bool, or a NumPy type of number.
    """

    _layout = DictLayout()
    #: Whether a wrapper inside this one has a mask of its own, so that the mask in `info` will not do.
    _mask_is_wrapped = False

    def __new__(cls, env: Any = None, *layout: Any, **named: Any) -> Any:
        if isinstance(env, gym.vector.VectorEnv):
            return _DictVectorObservation(env, *layout, **named)
        if hasattr(env, "step_wait"):
            # Imported here, so that only a program that has loaded SB3 already needs it.
            from solitaire_env.env.dict_vec_env import DictVecEnv

            return DictVecEnv(env, *DictLayout.of(*DictLayout(*layout, **named)))
        return super().__new__(cls)

    def __init__(
        self,
        env: gym.Env[Any, Any],
        observation_key: str = "observations",
        mask_key: str = "action_mask",
        mask_dtype: DTypeLike = np.float32,
    ) -> None:
        self._layout = DictLayout.of(observation_key, mask_key, mask_dtype)
        gym.utils.RecordConstructorArgs.__init__(self, **self._layout._asdict())
        gym.Wrapper.__init__(self, env)
        self.observation_space = self._layout.space(env.observation_space, env.action_space)
        self._mask_is_wrapped = mask_source(env) is not env.unwrapped

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Reset the env with this `seed` and these `options`. Return the dict observation and `info`."""
        observation, info = self.env.reset(seed=seed, options=options)
        return self._join(observation, info), info

    def step(self, action: Any) -> tuple[dict[str, Any], Any, bool, bool, dict[str, Any]]:
        """Play `action`. Return the env's results, with the dict observation."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self._join(observation, info), reward, terminated, truncated, info

    def _join(self, observation: Any, info: dict[str, Any]) -> dict[str, Any]:
        return self._layout.join(observation, action_mask(self.env) if self._mask_is_wrapped else info["action_mask"])


class _DictVectorObservation(gym.vector.VectorWrapper):
    """`DictObservation` for a Gymnasium vector env."""

    def __init__(self, env: gym.vector.VectorEnv[Any, Any, Any], *layout: Any, **named: Any) -> None:
        super().__init__(env)
        self._layout = DictLayout.of(*DictLayout(*layout, **named))
        self.single_observation_space = self._layout.space(env.single_observation_space, env.single_action_space)
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observations, info = self.env.reset(seed=seed, options=options)
        return self._layout.join(observations, action_mask(self.env)), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        if isinstance(info, list):  # As `DictInfoToList` gives it.
            for own in info:
                if "final_obs" in own:
                    own["final_obs"] = self._layout.join(own["final_obs"], own["final_info"]["action_mask"])
        elif "final_obs" in info:
            final = info["final_obs"]
            for index in np.flatnonzero(info["_final_obs"]):
                final[index] = self._layout.join(final[index], info["final_info"]["action_mask"][index])
        return self._layout.join(observations, action_mask(self.env)), rewards, terminated, truncated, info
