"""Imitation as a `Learner`: PPO's rollouts, with the policy's loss taken from a teacher's labels."""

from functools import cached_property
from typing import Any

import numpy as np

from solitaire_agents.players.base import Agent
from solitaire_agents.sb3 import stepped_imitation
from solitaire_agents.sb3.stepped_imitation import SteppedImitation, by_game
from solitaire_agents.training.algorithms import ImitationSettings
from solitaire_agents.training.imitation.labels import labels
from solitaire_agents.training.ppo.learner import RolloutLearner
from solitaire_agents.training.sources import load_teacher
from solitaire_env import States
from solitaire_env.jit import Array


class ImitationLearner(RolloutLearner[ImitationSettings]):
    """Trains a policy to choose as a teacher does, in the pupil's own games."""

    LOSSES = stepped_imitation.LOSSES

    def _model_with_loss(self, **keywords: Any) -> SteppedImitation:
        #: The games at each step of the rollout under way.
        self._positions: list[States] = []
        self._games.before_step = lambda: self._positions.append(self._games.get_states())
        return SteppedImitation(self._label_rollout, **keywords)

    @cached_property
    def _teacher(self) -> Agent:
        """Loaded on first use, as a finished run needs none."""
        teacher = load_teacher(self.config)
        is_seeded_by_run = teacher.uses_seed and self.config.objects.teacher is None
        return teacher.with_options(seed=self.settings.seed) if is_seeded_by_run else teacher

    def _label_rollout(self, masks: Array) -> Array:
        # A game's positions come together, as the value player then finds most of their successors in its cache.
        order = by_game(np.arange(len(masks)).reshape(len(self._positions), -1))
        states = States.concatenate(self._positions)[order]
        self._positions.clear()
        self._count_moves(int(np.count_nonzero(masks.sum(1) > 1)))
        return labels(self._teacher, states, masks, self.settings.temperature, self.settings.threads)
