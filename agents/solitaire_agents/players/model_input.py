"""Working out what an SB3 model saw in training, so that it is shown the same when it is scored."""

import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

from solitaire_agents.sb3.traces import last_observations
from solitaire_env import DictObservation, games
from solitaire_env.engine.compiler import OBSERVATIONS
from solitaire_env.env.common import make_spaces
from solitaire_env.env.options import EnvOptions
from solitaire_env.jit import Array

_CURE = "Pass normalizer=, a function from a batch of observations to the model's, or use NetworkAgent"
#: Wrappers whose change to the observations shows in the model's space, and is made for it.
_KNOWN_WRAPPERS = (DictObservation, gym.wrappers.FlattenObservation)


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
    def of(cls, model: BaseAlgorithm | BasePolicy, game_id: str, observation: str | None, normalizer: Any) -> Self:
        """Match the model's spaces with the game's. The arguments are those of `ModelAgent`."""
        actions = spaces.Discrete(games.find(game_id).ACTIONS)
        if model.action_space != actions:
            raise ValueError(
                f"this model was made for another game or observation, or its actions were changed by a wrapper: "
                f"it has {model.action_space}, and {game_id} has {actions}"
            )
        space = model.observation_space
        observation_key = mask_key = mask_dtype = None
        if isinstance(space, spaces.Dict):
            observation_key, mask_key = _keys(space, int(actions.n))
            mask_dtype = space[mask_key].dtype
            space = space[observation_key]
        kind = next((kind for kind in OBSERVATIONS if _space_of(game_id, kind) == space), None)

        normalizer = _checked_normalizer(model, normalizer)
        # A user's own function may lead to any space, and stands in for any wrapper.
        if normalizer is None or isinstance(normalizer, VecNormalize):
            if kind is None:
                raise ValueError(
                    f"this model reads {space}, which {game_id} does not give: a wrapper changed the observations. "
                    f"{_CURE}, whose memory can hold stacked frames"
                )
            if observation not in (None, kind):
                raise ValueError(f"this model was made for another observation: it reads {kind!r}, not {observation!r}")
            if isinstance(model, BaseAlgorithm):
                _check_wrappers(model)
                if normalizer is None:
                    _check_last_observations(model, space, observation_key)
        normalize = normalizer.normalize_obs if isinstance(normalizer, VecNormalize) else normalizer
        return cls(observation or kind or OBSERVATIONS[0], observation_key, mask_key, mask_dtype, normalize)

    @property
    def vec_normalize(self) -> VecNormalize | None:
        """The `VecNormalize` whose method `normalize` is, if it is one."""
        owner = getattr(self.normalize, "__self__", None)
        return owner if isinstance(owner, VecNormalize) else None

    def statistics(self) -> list[Array]:
        """Return the means and variances by which a `VecNormalize` scales the observations."""
        normalizer = self.vec_normalize
        if normalizer is None or not normalizer.norm_obs:
            return []
        moments = normalizer.obs_rms.values() if isinstance(normalizer.obs_rms, dict) else [normalizer.obs_rms]
        return [array for moment in moments for array in (moment.mean, moment.var)]

    def prepare(self, observations: Array, masks: Array) -> Any:
        """Return the model's input for a batch."""
        seen: Any = observations
        if self.mask_key is not None:
            seen = {self.observation_key: observations, self.mask_key: masks.astype(self.mask_dtype)}
        return seen if self.normalize is None else self.normalize(seen)


def _checked_normalizer(model: BaseAlgorithm | BasePolicy, normalizer: Any) -> Any:
    """Return the given normalizer, or else the model's own `VecNormalize`, or None."""
    if normalizer is not None:
        if not (isinstance(normalizer, VecNormalize) or callable(normalizer)):
            raise TypeError(
                f"normalizer must be a function or a VecNormalize, as from VecNormalize.load(path, env), "
                f"not {reprlib.repr(normalizer)}"
            )
        return normalizer
    if not isinstance(model, BaseAlgorithm):
        raise TypeError(
            "a policy alone does not show what changed its observations in training: pass the model or the agent that "
            "it belongs to. Without one, pass normalizer=, which is `lambda seen: seen` if nothing changed them"
        )
    return model.get_vec_normalize_env()


def _space_of(game_id: str, observation: str) -> spaces.Box | None:
    """Return the space of a kind of observation, or None if the game has no such kind."""
    try:
        return make_spaces(EnvOptions.of(game_id, {"observation": observation}))[0]
    except ValueError:
        return None


def _keys(space: spaces.Dict, actions: int) -> tuple[str, str]:
    """Return the keys of the observation and of the mask."""
    masks = [key for key, part in space.items() if part.shape == (actions,)]
    others = [key for key in space if key not in masks]
    if len(others) != 1 or len(masks) != 1:
        raise ValueError(
            f"this model reads a dict of {', '.join(space)}, which is not DictObservation's observation and mask: "
            "use NetworkAgent, with a function that builds the model's input"
        )
    return others[0], masks[0]


def _check_last_observations(model: BaseAlgorithm, space: Any, key: str | None) -> None:
    """Refuse a loaded model that was trained under a wrapper, if its last observations show that."""
    last = last_observations(model)
    if last is None:
        return
    if key is not None:
        last = last[key]
    # A VecNormalize that scales only the rewards leaves the observations in their bounds, and is not needed here.
    if np.all((space.low <= last) & (last <= space.high)):
        return
    raise ValueError(
        "this model was trained under VecNormalize or another wrapper that changes observations, which is not saved "
        "with it. Pass normalizer=VecNormalize.load(path, env) for the first, and a function for another"
    )


def _check_wrappers(model: BaseAlgorithm) -> None:
    """Refuse a model whose env has a wrapper that changes observations or actions, and keeps their space."""
    envs = None if model.env is None else model.env.unwrapped
    changing: list[type] = []
    if isinstance(envs, DummyVecEnv):
        env = envs.envs[0]
        while isinstance(env, gym.Wrapper):
            if isinstance(env, gym.ObservationWrapper | gym.ActionWrapper) and not isinstance(env, _KNOWN_WRAPPERS):
                changing.append(type(env))
            env = env.env
    elif isinstance(envs, SubprocVecEnv) and not envs.closed:
        # A worker says only whether its env has a wrapper of a class.
        kinds: list[type[gym.Wrapper[Any, Any, Any, Any]]] = [gym.ActionWrapper]
        if not any(envs.env_is_wrapped(known, 0)[0] for known in _KNOWN_WRAPPERS):
            kinds.append(gym.ObservationWrapper)
        changing = [kind for kind in kinds if envs.env_is_wrapped(kind, 0)[0]]
    if changing:
        raise ValueError(
            f"this model's env is wrapped in {changing[0].__name__}, and would be scored without that wrapper. {_CURE}"
        )
