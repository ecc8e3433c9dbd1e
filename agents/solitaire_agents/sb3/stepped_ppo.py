"""MaskablePPO's loop as a generator, so that the trainer can log, save and stop between updates."""

from collections.abc import Generator
from contextlib import suppress
from typing import Any

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback


class SteppedPPO(MaskablePPO):
    """MaskablePPO that hands control back after each update."""

    def updates(
        self, observations: Any, steps: int, total_steps: int, callback: BaseCallback
    ) -> Generator[None, None, None]:
        """Do what `learn` does, from `steps` up to `total_steps`, in an env that is showing these `observations`."""
        assert self.env is not None
        self.num_timesteps = steps
        self._last_obs = observations
        self._last_episode_starts = np.ones(self.n_envs, np.bool_)
        # Callbacks, such as SB3's progress bar, read `total_timesteps` from the locals.
        total_timesteps, callback = self._setup_learn(total_steps - steps, callback, reset_num_timesteps=False)
        callback.on_training_start(locals(), globals())
        with suppress(GeneratorExit):
            while self.num_timesteps < total_timesteps:
                # The rate is set by the steps before the rollout, so that the last update still learns.
                self._update_current_progress_remaining(self.num_timesteps, total_timesteps)
                if not self.collect_rollouts(self.env, callback, self.rollout_buffer, self.n_steps):
                    break
                self.train()
                yield
        callback.on_training_end()
