"""A replay buffer with n-step returns for dict observations. SB3's own takes only plain ones."""

from typing import Any

import numpy as np
from stable_baselines3.common.buffers import DictReplayBuffer
from stable_baselines3.common.type_aliases import DictReplayBufferSamples
from stable_baselines3.common.vec_env import VecNormalize

from solitaire_env.jit import Array


class NStepDictReplayBuffer(DictReplayBuffer):
    """Each sample spans `n_steps` transitions, or fewer where its episode or the stored data ends."""

    def __init__(self, *args: Any, n_steps: int, gamma: float, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.n_steps = n_steps
        self.gamma = gamma

    def truncate_unless_at(self, observations: Any) -> None:
        """Truncate the stored episodes that did not lead to `observations`, so that no return spans a reset."""
        if self.size():
            newest = self.pos - 1
            changes = [stored[newest] != observations[key] for key, stored in self.next_observations.items()]
            changed = np.hstack([change.reshape(self.n_envs, -1) for change in changes]).any(1)
            cut = changed & (self.dones[newest] == 0)
            self.dones[newest, cut] = self.timeouts[newest, cut] = 1

    def _get_samples(  # type: ignore[override]
        self, batch_inds: Array, env: VecNormalize | None = None
    ) -> DictReplayBufferSamples:
        games = np.random.randint(self.n_envs, size=len(batch_inds))
        offsets = np.arange(self.n_steps)
        rows = (batch_inds[:, None] + offsets) % self.buffer_size
        stops = (self.dones[rows, games[:, None]] > 0) | (rows == (self.pos - 1) % self.buffer_size)
        stops[:, -1] = True
        lengths = stops.argmax(1) + 1
        rewards = self._normalize_reward(self.rewards[rows, games[:, None]], env)
        returns = (rewards * (offsets < lengths[:, None])) @ self.gamma**offsets
        first = (batch_inds, games)
        last = ((batch_inds + lengths - 1) % self.buffer_size, games)

        def column(values: Array) -> Any:
            return self.to_torch(values.astype(np.float32)[:, None], copy=False)

        def observed(stored: dict[str, Array], index: tuple[Array, Array]) -> Any:
            chosen: Any = self._normalize_obs({key: values[index] for key, values in stored.items()}, env)
            return {key: self.to_torch(values, copy=False) for key, values in chosen.items()}

        return DictReplayBufferSamples(
            observations=observed(self.observations, first),
            actions=self.to_torch(self.actions[first], copy=False),
            next_observations=observed(self.next_observations, last),
            dones=column(self.dones[last] * (1 - self.timeouts[last])),
            rewards=column(returns),
            discounts=column(self.gamma**lengths),
        )
