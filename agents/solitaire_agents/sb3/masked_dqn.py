"""DQN that plays only legal moves."""

from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, Schedule, TrainFreq, TrainFrequencyUnit
from stable_baselines3.common.vec_env import VecNormalize, unwrap_vec_normalize

from solitaire_agents.sb3.dict_observations import DictNormalizer, dict_keys
from solitaire_agents.sb3.n_step_buffer import NStepDictReplayBuffer
from solitaire_agents.sb3.q_policy import MaskedQPolicy
from solitaire_env.jit import Array
from solitaire_env.utils.checks import whole_number

# The default schedules follow the model's total of transitions, not the share of one call of `learn` that is done.
# So ten short calls train as one long one does.
_FIRST_LEARNING_RATE = 3e-3
_STEPS_TO_HALF_RATE = 30_000
_EXPLORATION_STEPS = 15_000
#: By default there is one gradient step for this many transitions, however many envs collect them.
_TRANSITIONS_PER_UPDATE = 128


class MaskedDQN(DQN):
    """Stable-Baselines3's `DQN` with action masks, a dueling network, n-step returns and defaults for solitaire.

    It reads the mask from the observation. The warm-up, exploration, `predict` and the maximum in the target all keep
    to legal moves, so `evaluate_policy` and `EvalCallback` need no mask argument::

        env = DictObservation(gym.make("ShadyLanesEasy-v0"))
        model = MaskedDQN("MultiInputPolicy", env).learn(100_000)

    Args:
        policy: "MultiInputPolicy".
        env: An env or a `VecEnv` in a `DictObservation`.
        learning_rate: A number or a schedule. By default it is `0.003 / (1 + steps / 30_000)`, where `steps` counts
            the transitions of all calls of `learn`.
        buffer_size: The transitions that the replay buffer holds. Default 50,000, which take about 200 MB.
        learning_starts: The random moves before the first gradient step. Default 1,000.
        batch_size: The transitions in a gradient step. Default 256.
        gamma: The discount. Default 0.997.
        train_freq: The steps of all envs between updates. By default an update follows about 128 transitions.
        gradient_steps: The gradient steps in an update. By default 1, or one for every 128 envs.
        n_steps: The rewards that a target sums before it uses the target network. Default 16.
        target_update_interval: The transitions between copies to the target network. Default 1,000.
        exploration_fraction: The share of each `learn` over which the rate of random moves falls. By default it
            falls over the model's first 15,000 transitions.
        exploration_final_eps: The rate that it falls to. Default 0.02.
        **kwargs: `DQN`'s other arguments, such as `seed`, `verbose` and `policy_kwargs`. The network is an MLP with
            `net_arch=[128, 128]`. `policy_kwargs={"network": CardPolicy}` uses that policy's network instead, and the
            other items, such as `width`, then go to it. The optimiser is SOAP, unless an `optimizer_class` is among
            them.

    Raises:
        ValueError: If the observation has no mask, or `replay_buffer_kwargs` has `n_steps` or `gamma`.
        TypeError: If `policy` is a class that ignores the mask.
    """

    # "MlpPolicy" is known so that an env with no mask gets the error that says how to add one.
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = dict.fromkeys(
        ("MultiInputPolicy", "MlpPolicy"), MaskedQPolicy
    )
    policy: MaskedQPolicy

    def __init__(
        self,
        policy: str | type[MaskedQPolicy],
        env: GymEnv | str,
        learning_rate: float | Schedule | None = None,
        buffer_size: int = 50_000,
        learning_starts: int = 1000,
        batch_size: int = 256,
        *,
        gamma: float = 0.997,
        train_freq: int | tuple[int, str] | None = None,
        gradient_steps: int | None = None,
        n_steps: int = 16,
        target_update_interval: int = 1000,
        exploration_fraction: float | None = None,
        exploration_final_eps: float = 0.02,
        **kwargs: Any,
    ) -> None:
        for name in ("n_steps", "gamma"):
            if name in (kwargs.get("replay_buffer_kwargs") or {}) and kwargs.get("replay_buffer_class") is None:
                raise ValueError(f"give {name} to MaskedDQN itself, not in replay_buffer_kwargs")
        #: The values of `train_freq` and `gradient_steps` that were derived from the number of envs, not given.
        self._default_pace: dict[str, Any] = {}
        super().__init__(
            policy,
            env,
            learning_rate,  # type: ignore[arg-type]
            buffer_size,
            learning_starts,
            batch_size,
            gamma=gamma,
            train_freq=train_freq,  # type: ignore[arg-type]
            gradient_steps=gradient_steps,  # type: ignore[arg-type]
            n_steps=whole_number("n_steps", n_steps, 1),
            target_update_interval=target_update_interval,
            exploration_fraction=exploration_fraction,  # type: ignore[arg-type]
            exploration_final_eps=exploration_final_eps,
            **kwargs,
        )

    def predict(
        self, observation: Any, state: Any = None, episode_start: Array | None = None, deterministic: bool = False
    ) -> tuple[Array, Any]:
        """Choose legal actions.

        Args:
            observation: A dict from `DictObservation`, for one game or a batch.
            state: Returned as it is. It is for SB3's recurrent policies.
            episode_start: Unused, and also for recurrent policies.
            deterministic: Always take the best action. By default a share `exploration_rate` are random, as in `DQN`.

        Returns:
            The action, or one for each game, and `state`.
        """
        actions, state = self.policy.predict(observation, state, episode_start, True)
        if not deterministic:
            explores = np.random.random(actions.shape) < self.exploration_rate
            actions = np.where(explores, _random_legal(observation[self.policy.q_net.mask_key]), actions)
        return actions, state

    def get_vec_normalize_env(self) -> VecNormalize | None:
        """Return the `VecNormalize` of the training env, on either side of its `DictObservation`, or None."""
        return None if self.env is None else unwrap_vec_normalize(self.env)

    def _sample_action(self, learning_starts: int, action_noise: Any = None, n_envs: int = 1) -> tuple[Array, Array]:
        """Choose as `predict` does, without running the network for random or forced moves."""
        observations: Any = self._last_obs
        q_net = self.policy.q_net
        allowed = observations[q_net.mask_key] > 0
        rate = 1.0 if self.num_timesteps < learning_starts else self.exploration_rate
        explores = np.random.random(n_envs) < rate
        actions = allowed.argmax(1)
        if explores.any():
            actions[explores] = _random_legal(allowed[explores])
        if (asked := ~explores & (allowed.sum(1) > 1)).any():
            advantages = q_net.advantages(
                torch.as_tensor(observations[q_net.observation_key][asked], device=self.device)
            )
            actions[asked] = np.where(allowed[asked], advantages.numpy(force=True), -np.inf).argmax(1)
        return actions, actions

    def _setup_model(self) -> None:
        dict_keys(self.observation_space, self.action_space, "MaskedDQN")
        if not issubclass(self.policy_class, MaskedQPolicy):
            raise TypeError(
                f"{self.policy_class.__name__} ignores the mask: give MaskedDQN the name 'MultiInputPolicy'"
            )
        self._set_default_pace()
        n_steps = self.n_steps
        if self.replay_buffer_class in (None, NStepDictReplayBuffer):
            self.replay_buffer_class = NStepDictReplayBuffer
            self.replay_buffer_kwargs = self.replay_buffer_kwargs | {"n_steps": n_steps, "gamma": self.gamma}
            self.n_steps = 1  # SB3 would warn that it cannot pass n_steps to a buffer that is not its own.
        super()._setup_model()
        self.n_steps = n_steps
        if self.exploration_fraction is None:
            self.exploration_schedule = self._default_exploration_rate

    def _set_default_pace(self) -> None:
        """Derive the pace of updates from the number of envs, which a loaded model may have changed."""
        defaults = {
            "train_freq": TrainFreq(max(1, _TRANSITIONS_PER_UPDATE // self.n_envs), TrainFrequencyUnit.STEP),
            "gradient_steps": max(1, self.n_envs // _TRANSITIONS_PER_UPDATE),
        }
        for name, default in defaults.items():
            if getattr(self, name) in (None, self._default_pace.get(name)):
                setattr(self, name, default)
                self._default_pace[name] = default

    def _setup_lr_schedule(self) -> None:
        if self.learning_rate is None:
            self.lr_schedule = self._default_learning_rate
        else:
            super()._setup_lr_schedule()

    def _default_learning_rate(self, _progress_remaining: float) -> float:
        return _FIRST_LEARNING_RATE / (1 + self.num_timesteps / _STEPS_TO_HALF_RATE)

    def _default_exploration_rate(self, _progress_remaining: float) -> float:
        rates = self.exploration_initial_eps, self.exploration_final_eps
        return float(np.interp(self.num_timesteps, (0, _EXPLORATION_STEPS), rates))

    def _setup_learn(self, *args: Any, **kwargs: Any) -> tuple[int, BaseCallback]:
        normalizer = self.get_vec_normalize_env()
        if normalizer is not None and not isinstance(normalizer.observation_space, spaces.Dict):
            q_net = self.policy.q_net
            self._vec_normalize_env = DictNormalizer(normalizer, q_net.observation_key, q_net.mask_key)  # type: ignore[assignment]
        setup = super()._setup_learn(*args, **kwargs)
        if isinstance(self.replay_buffer, NStepDictReplayBuffer):
            observations = self._last_obs if self._vec_normalize_env is None else self._last_original_obs
            self.replay_buffer.truncate_unless_at(observations)
        return setup

    def _excluded_save_params(self) -> list[str]:
        # `load` builds the schedules again. The default ones would drag the whole model into the file.
        excluded = [*super()._excluded_save_params(), "lr_schedule", "exploration_schedule"]
        if self.env is not None and self._vec_normalize_env is None:
            # DQN always sets this, but `evaluate` takes it as the sign of a VecNormalize.
            excluded.append("_last_original_obs")
        return excluded


def _random_legal(masks: Array) -> Any:
    """An allowed action for each mask, each as likely as the others."""
    counts = np.cumsum(np.asarray(masks) > 0, -1, dtype=np.int16)
    return (counts > np.random.random((*counts.shape[:-1], 1)) * counts[..., -1:]).argmax(-1)
