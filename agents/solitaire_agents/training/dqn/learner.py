"""DQN as a `Learner`: `MaskedDQN` on the batched engine."""

import math
import os
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import LinearSchedule

from solitaire_agents.players.learned import PolicyAgent
from solitaire_agents.players.loading import load_agent
from solitaire_agents.sb3.masked_dqn import MaskedDQN
from solitaire_agents.sb3.n_step_buffer import NStepDictReplayBuffer
from solitaire_agents.sb3.policy_files import Network, Shape, as_arrays, as_tensors, save_weights
from solitaire_agents.training import hardware
from solitaire_agents.training.dqn.networks import network_of
from solitaire_agents.training.dqn.replay import replay_state, restore_replay
from solitaire_agents.training.dqn.settings import DQNSettings
from solitaire_agents.training.generators import generator_state, restore_generators
from solitaire_agents.training.learner import Learner
from solitaire_agents.training.own_parts import OwnParts
from solitaire_agents.training.plans import Plan
from solitaire_agents.training.policies import evaluate_policy, policy_state, restore_policy
from solitaire_agents.training.shaping import TrainingEnv
from solitaire_env import DictObservation
from solitaire_env.jit import Array

#: The log's name for each of SB3's figures that it keeps.
_LOGGED = {
    "train/loss": "loss",
    "train/learning_rate": "learning_rate",
    "rollout/exploration_rate": "exploration_rate",
}


class DQNLearner(Learner):
    """Trains a dueling Q-network. It is stored as a policy whose logits are the advantages, which plays the same."""

    def __init__(self, plan: Plan, device: str, own: OwnParts) -> None:
        super().__init__(plan, device, own)
        settings: DQNSettings = plan.settings
        self.total_steps = math.ceil(settings.steps / settings.n_envs) * settings.n_envs
        self._games = TrainingEnv(plan)
        if own.starts is not None:
            self._games.set_starts(deals=own.starts, deal_order=own.deal_order)
        shape = Shape(plan.game_id, plan.options["observation"], settings.policy, settings.width, settings.layers)
        self._blank = Network(shape, {})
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
                policy_kwargs={"network": shape.policy_class, **shape.policy_kwargs},
                seed=settings.seed,
                device=hardware.torch_device(device),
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
        """Take the weights of a run's folder, a trained agent, a `MaskedDQN`, or a policy with the same network."""
        if isinstance(source, str | os.PathLike):
            source = load_agent(source, self.plan.game_id, **self.plan.env_options)
        weights = network_of(source).state_dict()
        try:
            for q_net in (self.model.policy.q_net, self.model.policy.q_net_target):
                q_net.network.load_state_dict(weights)
        except RuntimeError:
            raise ValueError(f"{self.plan.start_from} is not a trained policy of this kind, width and layers") from None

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

    def agent(self, name: str) -> PolicyAgent:
        """An agent that plays the move of the highest Q-value."""
        return PolicyAgent(self._network(), name, self.plan.settings.seed)

    def evaluate(self) -> tuple[float, float]:
        """Play the best move among those that lead somewhere new, on a batch of held-out deals."""
        return evaluate_policy(self.model.policy.q_net.network, self.plan)

    def state(self) -> dict[str, Array]:
        """Both networks, the optimiser, the replay buffer, the games in play and the random generators."""
        model = self.model
        learned = policy_state(model.policy) | replay_state(model.replay_buffer)
        return learned | self._games.state() | generator_state(model.device)

    def restore(self, arrays: dict[str, Array]) -> None:
        """Go on from a `state`."""
        restore_policy(self.model.policy, arrays)
        restore_replay(self.model.replay_buffer, arrays)
        self._games.restore(arrays)
        restore_generators(arrays, self.model.device)

    def save_weights(self, path: Path) -> None:
        """Write the online network."""
        save_weights(path, self._network(), self.steps)

    def _network(self) -> Network:
        return replace(self._blank, weights=as_tensors(as_arrays(self.model.policy.q_net.network.state_dict())))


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
