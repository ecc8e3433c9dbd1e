"""sb3-contrib's MaskablePPO, run one update at a time."""

from collections.abc import Generator
from contextlib import suppress
from typing import Any

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback


class SteppedPPO(MaskablePPO):
    """MaskablePPO that hands control back after each update."""

    def updates(self, observations: Any, total_steps: int, callback: BaseCallback) -> Generator[None, None, None]:
        """Do what `learn` does, up to `total_steps` in all, from the `observations` of an env that has been reset."""
        self._last_obs, self._last_episode_starts = observations, np.ones(self.n_envs, np.bool_)
        total_timesteps, callback = self._setup_learn(total_steps - self.num_timesteps, callback, False)
        callback.on_training_start(locals(), globals())
        assert self.env is not None
        with suppress(GeneratorExit):
            while self.num_timesteps < total_timesteps:
                # The rate is set by the steps before the rollout, so that the last update still learns.
                self._update_current_progress_remaining(self.num_timesteps, total_timesteps)
                if not self.collect_rollouts(self.env, callback, self.rollout_buffer, self.n_steps):
                    break
                self.train()
                yield
        callback.on_training_end()
