"""A user's `VecEnv` wrapper: what it does to observations, and the state that a run must keep for it."""

import copy
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.running_mean_std import RunningMeanStd
from stable_baselines3.common.vec_env import VecEnv, VecNormalize, unwrap_vec_normalize

from solitaire_agents.sb3.policy_files import NORMALIZER
from solitaire_agents.training.shaping import TrainingEnv
from solitaire_env.jit import Array

_MOMENTS = ("mean", "var", "count")
#: Deals the games that show whether a wrapper changes observations. They are never played.
_PROBE_SEED = 2**63


class WrappedEnv:
    """The training games inside the user's wrapper, if there is one."""

    def __init__(self, games: TrainingEnv, wrapper: Callable[[VecEnv], VecEnv] | None) -> None:
        self._wrapper = wrapper
        #: What the model steps.
        self.env = games if wrapper is None else wrapper(games)
        if not isinstance(self.env, VecEnv):
            raise TypeError(f"wrapper must return an SB3 VecEnv, not {type(self.env).__name__}")
        self._normalizer = unwrap_vec_normalize(self.env)
        #: The space that the policy sees, if the wrapper changes observations other than by a `VecNormalize`.
        self.changed_space: spaces.Space[Any] | None = None
        if wrapper is not None and self._changes_observations(games):
            self.changed_space = self.env.observation_space
        #: The discounted returns of the games in play, if the `VecNormalize` was restored from a checkpoint.
        self._returns: Array | int | None = None

    @property
    def stored_space(self) -> spaces.Space[Any]:
        """The rollout buffer's space, to whose type it casts. `VecNormalize` gives floats in a space of bytes."""
        space = self.env.observation_space
        return _of_floats(space) if self._normalizer and self._normalizer.norm_obs else space

    def reset(self) -> Any:
        """Return the first observations. After `restore` they are those of the checkpoint, normalised as they were."""
        ours = self._normalizer
        if ours is None or self._returns is None:
            return self.env.reset()
        # The statistics have counted these observations already.
        training, ours.training = ours.training, False
        observations = self.env.reset()
        ours.training, ours.returns[:] = training, self._returns
        return observations

    def like_this(self, games: VecEnv) -> VecEnv:
        """Wrap an evaluation env like the training env, so the policy gets the same kind of input."""
        if self._wrapper is not None and self.changed_space is not None:
            games = self._wrapper(games)
        elif self._normalizer is not None:
            ours = self._normalizer
            games = VecNormalize(games, norm_obs=ours.norm_obs, clip_obs=ours.clip_obs, epsilon=ours.epsilon)
        if (theirs := unwrap_vec_normalize(games)) and self._normalizer and self._normalizer.norm_obs:
            theirs.training, theirs.obs_rms = False, self._normalizer.obs_rms
        return games

    def take_statistics(self, source: Any) -> None:
        """Normalise observations as the SB3 model or the agent `source` did, whose weights the run starts from."""
        theirs = source.get_vec_normalize_env() if hasattr(source, "get_vec_normalize_env") else None
        if theirs and theirs.norm_obs and self._normalizer and self._normalizer.norm_obs:
            self._normalizer.obs_rms = copy.deepcopy(theirs.obs_rms)
        elif (theirs and theirs.norm_obs) or NORMALIZER[0] in getattr(getattr(source, "network", None), "weights", ()):
            warnings.warn(
                "start_from was trained under VecNormalize, and this run does not have its statistics, "
                "so it will play worse at first",
                stacklevel=2,
            )

    def normalizer_weights(self) -> dict[str, Array]:
        """What the weights' file keeps so that the agent normalises observations."""
        ours = self._normalizer
        if ours is None or not ours.norm_obs or isinstance(ours.obs_rms, dict):
            return {}
        values = ours.obs_rms.mean, np.sqrt(ours.obs_rms.var + ours.epsilon), np.array(float(ours.clip_obs))
        return dict(zip(NORMALIZER, values, strict=True))

    def state(self) -> dict[str, Array]:
        """The running statistics, for a checkpoint."""
        running = self._running()
        arrays = {f"{key}/{name}": np.array(getattr(running[key], name)) for key in running for name in _MOMENTS}
        return arrays | ({"returns/in play": self._normalizer.returns.copy()} if self._normalizer else {})

    def restore(self, arrays: dict[str, Array]) -> None:
        """Take the running statistics from a checkpoint."""
        for key, running in self._running().items():
            for name in _MOMENTS:
                setattr(running, name, arrays[f"{key}/{name}"])
        if self._normalizer is not None:
            self._returns = arrays.get("returns/in play", 0)

    def _running(self) -> dict[str, RunningMeanStd]:
        if self._normalizer is None:
            return {}
        seen = self._normalizer.obs_rms if self._normalizer.norm_obs else {}
        by_key = seen if isinstance(seen, dict) else {"": seen}
        return {"returns": self._normalizer.ret_rms} | {f"observations {key}": each for key, each in by_key.items()}

    def _changes_observations(self, games: TrainingEnv) -> bool:
        if self.env.observation_space != games.observation_space:
            return True
        self.env.seed(_PROBE_SEED)
        shown = np.array(self.env.reset())
        games.seed(_PROBE_SEED)
        plain = games.reset()
        expected: Any = self._normalizer.normalize_obs(plain) if self._normalizer else plain
        return not np.array_equal(shown, expected)


def _of_floats(space: spaces.Space[Any]) -> spaces.Space[Any]:
    if isinstance(space, spaces.Dict):
        return spaces.Dict({key: _of_floats(each) for key, each in space.items()})
    return spaces.Box(-np.inf, np.inf, space.shape, np.float32) if isinstance(space, spaces.Box) else space
