"""Imitation as a `Learner`: PPO's rollouts, with the policy's loss taken from a teacher's labels."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.utils import obs_as_tensor

from solitaire_agents.players.loading import as_agent
from solitaire_agents.players.value.agent import ValueAgent
from solitaire_agents.training.imitation.labels import labels
from solitaire_agents.training.imitation.settings import ImitationSettings
from solitaire_agents.training.policy_learner import rows_of
from solitaire_agents.training.ppo.learner import PPOLearner, SteppedPPO
from solitaire_env import States
from solitaire_env.jit import Array


class ImitationLearner(PPOLearner):
    """Trains a policy to choose as a teacher does, in the pupil's own games."""

    LOSSES = ("imitation_loss", "agreement", "value_loss")

    def _new_model(self, **keywords: Any) -> SteppedPPO:
        plan = self.plan
        settings: ImitationSettings = plan.settings
        source = self._own.objects.get("teacher", settings.teacher)
        teacher = as_agent(source, plan.game_id, settings.seed, **plan.rule_options)
        if settings.temperature != ImitationSettings.temperature and not hasattr(teacher, "action_values"):
            raise ValueError(f"temperature would be ignored, as the teacher {teacher.name} has no action_values")
        if settings.patience:
            if not isinstance(teacher, ValueAgent):
                raise ValueError(f"patience would be ignored, as the teacher {teacher.name} is no value player")
            teacher = copy.copy(teacher)
            teacher.patience = settings.patience
        positions: list[States] = []
        self._games.before_step = lambda: positions.append(self._games.get_states())

        def label_rollout(masks: Array) -> Array:
            # A game's positions come together, as the value player then finds most of their successors in its cache.
            states = States.concatenate(positions)[_by_step(np.arange(len(masks)).reshape(len(positions), -1))]
            positions.clear()
            return labels(teacher, states, masks, settings.temperature, settings.threads)

        return _Pupil(label_rollout, **keywords)


class _Pupil(SteppedPPO):
    """Collects rollouts as PPO does. `label_rollout` turns the masks of the last one into labels, a row a step."""

    def __init__(self, label_rollout: Callable[[Array], Array], **keywords: Any) -> None:
        super().__init__(**keywords)
        self._label_rollout = label_rollout

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_label_rollout"]

    def train(self) -> None:
        """Learn the labels of the last rollout by cross-entropy, and its returns by squared error."""
        policy, buffer = self.policy, self.rollout_buffer
        policy.set_training_mode(True)
        self._update_learning_rate(policy.optimizer)
        allowed = _by_step(buffer.action_masks) > 0
        columns = buffer.observations, buffer.returns
        observations, returns = (obs_as_tensor(_by_step(each), self.device) for each in columns)
        masks, targets = (torch.as_tensor(each, device=self.device) for each in (allowed, self._label_rollout(allowed)))
        figures = []
        for _ in range(self.n_epochs):
            for batch in torch.split(torch.randperm(len(masks)).to(self.device), self.batch_size or len(masks)):
                wanted, best = targets[batch], targets[batch].argmax(1)
                values = policy.evaluate_actions(rows_of(observations, batch), best, masks[batch])[0].flatten()
                log_chances = policy.action_dist.distribution.logits  # type: ignore[union-attr]
                labelled = wanted.sum().clamp(min=1)
                imitation_loss = -(wanted * log_chances).sum() / labelled
                value_loss = (values - rows_of(returns, batch)).square().mean()
                policy.optimizer.zero_grad()
                (imitation_loss + self.vf_coef * value_loss).backward()
                torch.nn.utils.clip_grad_norm_(policy.parameters(), self.max_grad_norm)
                policy.optimizer.step()
                chosen = wanted.gather(1, log_chances.argmax(1, keepdim=True))[:, 0]
                agreement = ((chosen == wanted.amax(1)) & (chosen > 0)).sum() / labelled
                figures.append(torch.stack([imitation_loss, agreement, value_loss]).detach())
        # The first pass meets the positions before it has learned them, so its figures are those of new data.
        first_pass = torch.stack(figures[: len(figures) // self.n_epochs]).mean(0)
        for name, value in zip(ImitationLearner.LOSSES, first_pass.tolist(), strict=True):
            self.logger.record(f"train/{name}", value)


def _by_step(column: Any) -> Any:
    """A column of the rollout buffer, (time, game, ...), with those two axes joined game by game."""
    if isinstance(column, dict):
        return {key: _by_step(each) for key, each in column.items()}
    return column.swapaxes(0, 1).reshape(-1, *column.shape[2:])
