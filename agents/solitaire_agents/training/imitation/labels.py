"""What a teacher says of the positions of a rollout."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from solitaire_agents.players.value.agent import ValueAgent
from solitaire_env import States
from solitaire_env.jit import Array

#: The logit that any action loses for being worse than the best, however slightly. A move that can be taken back costs
#: no cards, so without this a pupil would learn to shuffle cards about instead of making progress.
_DETOUR = 2.0
#: The positions that a thread labels at once.
_PORTION = 64


def labels(teacher: Any, states: States, masks: Array, temperature: float, threads: int) -> Array:
    """For each position, the probabilities that the pupil should give its actions, as float32.

    Only the actions in `masks` get any. The row is all zeros if there is no choice, or the teacher's is not among them.
    """
    choosing = np.flatnonzero(masks.sum(1) > 1)
    weights = np.zeros(masks.shape, np.float32)
    if not len(choosing):
        return weights
    if hasattr(teacher, "action_values"):
        portions = [states[choosing[first : first + _PORTION]] for first in range(0, len(choosing), _PORTION)]
        rate = (
            partial(teacher.action_values, count_wins=True)
            if isinstance(teacher, ValueAgent)
            else teacher.action_values
        )
        with ThreadPoolExecutor(threads) as pool:
            values = np.concatenate(list(pool.map(rate, portions)))
        values = np.where(masks[choosing], values, -np.inf)
        regret = values.max(1, keepdims=True) - values
        weights[choosing] = np.exp(-regret / temperature - _DETOUR * (regret > 0))
    else:
        weights[choosing, teacher.actions(states[choosing])] = 1
    weights *= masks
    shares: Array = weights / weights.sum(1, keepdims=True).clip(1e-30)
    return shares
