"""PPO's rollouts with another loss: the policy learns a teacher's labels, and the value head the rollout's returns."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from stable_baselines3.common.utils import obs_as_tensor
from torch import Tensor

from solitaire_agents.sb3.stepped_ppo import SteppedPPO
from solitaire_env.jit import Array

#: The figures that each update records, under "train/".
LOSSES = ("imitation_loss", "agreement", "value_loss")


class SteppedImitation(SteppedPPO):
    """Collects rollouts as PPO does. `label_rollout` turns the masks of the last one into labels, a row a step."""

    def __init__(self, label_rollout: Callable[[Array], Array], **keywords: Any) -> None:
        super().__init__(**keywords)
        self._label_rollout = label_rollout

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_label_rollout"]

    def train(self) -> None:
        """Learn the labels of the last rollout by cross-entropy, and its returns by squared error."""
        buffer = self.rollout_buffer
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        allowed = by_game(buffer.action_masks) > 0
        masks = torch.as_tensor(allowed, device=self.device)
        labels = torch.as_tensor(self._label_rollout(allowed), device=self.device)
        returns = torch.as_tensor(by_game(buffer.returns), device=self.device)
        observations = obs_as_tensor(by_game(buffer.observations), self.device)
        for epoch in range(self.n_epochs):
            batches = torch.split(torch.randperm(len(masks)).to(self.device), self.batch_size or len(masks))
            figures = [
                self._fit(rows_of(observations, rows), masks[rows], labels[rows], returns[rows]) for rows in batches
            ]
            if epoch == 0:  # Only the first pass meets the positions before it has learned them.
                for name, value in zip(LOSSES, torch.stack(figures).mean(0).tolist(), strict=True):
                    self.logger.record(f"train/{name}", value)

    def _fit(self, observations: Any, masks: Tensor, labels: Tensor, returns: Tensor) -> Tensor:
        """Take one gradient step, and return its `LOSSES`."""
        policy = self.policy
        values = policy.evaluate_actions(observations, labels.argmax(1), masks)[0].flatten()
        log_probs = policy.action_dist.distribution.logits  # type: ignore[union-attr]
        labelled = labels.sum().clamp(min=1)
        imitation_loss = -(labels * log_probs).sum() / labelled
        value_loss = (values - returns).square().mean()
        policy.optimizer.zero_grad()
        (imitation_loss + self.vf_coef * value_loss).backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), self.max_grad_norm)
        policy.optimizer.step()
        label_of_choice = labels.gather(1, log_probs.argmax(1, keepdim=True))[:, 0]
        agreement = ((label_of_choice == labels.amax(1)) & (label_of_choice > 0)).sum() / labelled
        return torch.stack([imitation_loss, agreement, value_loss]).detach()


def by_game(column: Any) -> Any:
    """Return a column of the rollout buffer, (time, game, ...), with those two axes joined game by game."""
    if isinstance(column, Mapping):
        return {key: by_game(part) for key, part in column.items()}
    return column.swapaxes(0, 1).reshape(-1, *column.shape[2:])


def rows_of(observations: Any, rows: Any) -> Any:
    """Return the chosen `rows` of a batch of observations, which may be a dict of batches."""
    if isinstance(observations, Mapping):
        return {key: part[rows] for key, part in observations.items()}
    return observations[rows]
