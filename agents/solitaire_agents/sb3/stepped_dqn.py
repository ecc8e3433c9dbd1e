"""`MaskedDQN`'s loop as a generator, so that the trainer can log, save and stop between updates."""

from collections.abc import Generator
from typing import Any

import numpy as np

from solitaire_agents.sb3.masked_dqn import MaskedDQN
from solitaire_agents.sb3.n_step_buffer import NStepDictReplayBuffer


class SteppedDQN(MaskedDQN):
    """`MaskedDQN` that hands control back after each update."""

    replay_buffer: NStepDictReplayBuffer

    def updates(self, steps: int, total_steps: int) -> Generator[None, None, None]:
        """Do what `learn` does, from `steps` up to `total_steps`."""
        self.num_timesteps = steps
        self._n_calls = steps // self.n_envs
        self.exploration_rate = self.exploration_schedule(1.0 - steps / total_steps)
        self._setup_learn(total_steps - steps, reset_num_timesteps=False)
        while self.num_timesteps < total_steps:
            self._collect_step()
            self._update_current_progress_remaining(self.num_timesteps, total_steps)
            self._on_step()
            if self.num_timesteps > self.learning_starts:
                self.train(self.gradient_steps, self.batch_size)
            yield

    def _collect_step(self) -> None:
        """Make and store a move in every game. SB3's `collect_rollouts` loops over the games in Python three times."""
        env: Any = self.env
        before: Any = self._last_obs
        buffer = self.replay_buffer
        row = buffer.pos
        self.policy.set_training_mode(False)
        actions, _ = self._sample_action(self.learning_starts, None, self.n_envs)
        observations, rewards, dones, infos = env.step(actions)
        buffer.add(before, observations, actions, rewards, dones, infos)
        for game in np.flatnonzero(dones).tolist():
            for key, last in infos[game]["terminal_observation"].items():
                buffer.next_observations[key][row, game] = last
        self._last_obs = observations
        self.num_timesteps += self.n_envs
