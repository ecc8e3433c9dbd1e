"""DQN as a `Learner`: `MaskedDQN` on the batched engine."""

from collections.abc import Generator
from typing import Any

import numpy as np
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import LinearSchedule

from solitaire_agents.sb3.masked_dqn import MaskedDQN
from solitaire_agents.sb3.n_step_buffer import NStepDictReplayBuffer
from solitaire_agents.training import hardware
from solitaire_agents.training.dqn.replay import replay_state, restore_replay
from solitaire_agents.training.dqn.settings import DQNSettings
from solitaire_agents.training.own_parts import OwnParts
from solitaire_agents.training.plans import Plan
from solitaire_agents.training.policy_learner import PolicyLearner
from solitaire_env import DictObservation
from solitaire_env.jit import Array

#: The log's name for each of SB3's figures that it keeps.
_LOGGED = {
    "train/loss": "loss",
    "train/learning_rate": "learning_rate",
    "rollout/exploration_rate": "exploration_rate",
}


class DQNLearner(PolicyLearner):
    """Trains a dueling Q-network. It is stored as a policy whose logits are the advantages, which plays the same."""

    model: "_SteppedDQN"

    def __init__(self, plan: Plan, device: str, own: OwnParts) -> None:
        super().__init__(plan, device, own)
        settings: DQNSettings = plan.settings
        env: Any = self._games
        # The last bits of the first weights depend on the number of threads.
        with hardware.training_with(settings):
            self.model = _SteppedDQN(
                "MultiInputPolicy",
                DictObservation(env, mask_dtype=bool),
                LinearSchedule(settings.learning_rate, 0.0, 1.0),
                settings.buffer_size,
                settings.learning_starts,
                settings.batch_size,
                gamma=settings.gamma,
                gradient_steps=settings.gradient_steps,
                n_steps=settings.return_steps,
                target_update_interval=max(settings.target_update_interval, settings.n_envs),
                exploration_fraction=settings.exploration_fraction,
                exploration_final_eps=settings.exploration_final_eps,
                policy_kwargs={"network": self._blank.policy_class, **self._blank.policy_kwargs},
                seed=settings.seed,
                device=self._device,
            )
        self.model.set_logger(Logger(None, []))

    def accept(self, device: str, own: OwnParts) -> None:
        """DQN takes any torch device, start positions, and callbacks that are functions of the log's row."""
        if own.policy or own.policy_kwargs or own.wrapper or own.step_callbacks:
            raise ValueError(
                "a dqn run takes no policy class, policy_kwargs, wrapper or SB3 callback: use MaskedDQN itself for "
                "those. A callback that is a function of the log's row works"
            )

    def start_from(self, source: Any) -> None:
        """Give the weights of `source` to the target network too."""
        super().start_from(source)
        self.model.q_net_target.load_state_dict(self.model.q_net.state_dict())

    def updates(self) -> Generator[None, None, None]:
        """Make a move in every game and learn from the replay buffer, again and again."""
        self._games.seed(self.plan.first_seed(self.steps))
        with hardware.training_with(self.plan.settings):
            for _ in self.model.updates(self.steps, self.total_steps):
                self.steps = self.model.num_timesteps
                yield

    def take_log(self) -> dict[str, float]:
        """The results of the games that ended, and the latest loss and rates."""
        values = self.model.logger.name_to_value
        return self._games.take_results() | {ours: values[name] for name, ours in _LOGGED.items() if name in values}

    def state(self) -> dict[str, Array]:
        """That of any policy's learner, and the replay buffer."""
        return super().state() | replay_state(self.model.replay_buffer)

    def restore(self, arrays: dict[str, Array]) -> None:
        """Go on from a `state`."""
        super().restore(arrays)
        restore_replay(self.model.replay_buffer, arrays)


class _SteppedDQN(MaskedDQN):
    """`MaskedDQN` that hands control back after each update."""

    replay_buffer: NStepDictReplayBuffer

    def updates(self, steps: int, total_steps: int) -> Generator[None, None, None]:
        """What `learn` does, from `steps` up to `total_steps`."""
        self.num_timesteps, self._n_calls = steps, steps // self.n_envs
        self.exploration_rate = self.exploration_schedule(1.0 - steps / total_steps)
        self._setup_learn(total_steps - steps, None, False)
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
        buffer, row = self.replay_buffer, self.replay_buffer.pos
        self.policy.set_training_mode(False)
        actions, _ = self._sample_action(self.learning_starts, None, self.n_envs)
        observations, rewards, dones, infos = env.step(actions)
        buffer.add(before, observations, actions, rewards, dones, infos)
        for game in np.flatnonzero(dones).tolist():
            for key, last in infos[game]["terminal_observation"].items():
                buffer.next_observations[key][row, game] = last
        self._last_obs = observations
        self.num_timesteps += self.n_envs
