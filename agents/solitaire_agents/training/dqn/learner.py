"""DQN as a `Learner`: `MaskedDQN` on the batched engine."""

from collections.abc import Iterator
from typing import Any

from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import LinearSchedule

from solitaire_agents.players.base import Agent
from solitaire_agents.players.learned import PolicyAgent
from solitaire_agents.sb3.policy_files import settings_of
from solitaire_agents.sb3.q_policy import policy_of
from solitaire_agents.sb3.stepped_dqn import SteppedDQN
from solitaire_agents.training.algorithms import DQNSettings
from solitaire_agents.training.dqn.replay import replay_state, restore_replay
from solitaire_agents.training.policy_learner import PolicyLearner, shape_settings
from solitaire_agents.training.user_objects import UserObjects
from solitaire_env import DictObservation
from solitaire_env.jit import Array

#: The log's name for each of SB3's figures that it keeps.
_LOGGED = {
    "train/loss": "loss",
    "train/learning_rate": "learning_rate",
    "rollout/exploration_rate": "exploration_rate",
}


class DQNLearner(PolicyLearner[DQNSettings]):
    """Trains a dueling Q-network. It is stored as a policy whose logits are the advantages, which plays the same."""

    model: SteppedDQN

    @staticmethod
    def network_of(source: object, given: dict[str, Any], objects: UserObjects) -> tuple[dict[str, Any], UserObjects]:
        """Return the settings of the network of an agent or a model, and the `objects` as they are."""
        if isinstance(source, PolicyAgent):
            return shape_settings(source), objects
        if isinstance(source, Agent):
            return {}, objects  # It is no policy, which `start_from` will say.
        return settings_of(policy_of(source)), objects

    def refuse_unused(self, device: str) -> None:
        """Take any torch device, start positions, and callbacks that are functions of the log's row."""
        self._refuse_sb3_objects("use MaskedDQN itself for those")

    def _new_model(self) -> SteppedDQN:
        settings = self.settings
        games: Any = self._games
        model = SteppedDQN(
            "MultiInputPolicy",
            DictObservation(games, mask_dtype=bool),
            learning_rate=LinearSchedule(settings.learning_rate, 0.0, 1.0),
            buffer_size=settings.buffer_size,
            learning_starts=settings.learning_starts,
            batch_size=settings.batch_size,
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
        model.set_logger(Logger(None, []))
        return model

    def _model_updates(self) -> Iterator[None]:
        return self.model.updates(self.steps, self.total_steps)

    def start_from(self, source: object) -> None:
        """Give the weights of `source` to the target network too."""
        super().start_from(source)
        self.model.q_net_target.load_state_dict(self.model.q_net.state_dict())

    def take_log(self) -> dict[str, float]:
        """Return the results of the games that ended, and the latest loss and rates."""
        values = self.model.logger.name_to_value
        return self._games.take_results() | {ours: values[name] for name, ours in _LOGGED.items() if name in values}

    def state(self) -> dict[str, Array]:
        """Return the base checkpoint plus the replay buffer."""
        return super().state() | replay_state(self.model.replay_buffer)

    def restore(self, arrays: dict[str, Array]) -> None:
        """Load a `state`."""
        super().restore(arrays)
        restore_replay(self.model.replay_buffer, arrays)
