"""What a teacher says of the positions of a rollout."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from solitaire_agents.players.base import Agent, teacher_values
from solitaire_env import States
from solitaire_env.jit import Array

#: The logit that any action loses for being worse than the best, however slightly. A move that can be taken back costs
#: no cards, so without this a pupil would learn to shuffle cards about instead of making progress.
_DETOUR_PENALTY = 2.0
#: The positions that a thread labels at once.
_PORTION = 64


def labels(teacher: Agent, states: States, masks: Array, temperature: float, threads: int) -> Array:
    """Return for each position the probabilities that the pupil should give its actions, as float32.

    Only the actions in `masks` get any. The row is all zeros if there is no choice, or if the teacher wants a legal
    move that the loop rule hides from the pupil.

    Raises:
        ValueError: If the teacher wants an illegal move.
    """
    weights = np.zeros(masks.shape, np.float32)
    choosing = np.flatnonzero(masks.sum(1) > 1)
    if not len(choosing):
        return weights
    asked = states[choosing]
    if action_values := teacher_values(teacher):
        values = _checked_values(teacher, asked, _in_portions(action_values, asked, threads))
        weights[choosing] = _soft_labels(np.where(masks[choosing], values, -np.inf), temperature)
    else:
        weights[choosing, _checked_actions(teacher, asked, np.asarray(teacher.actions(asked)))] = 1
    weights *= masks
    probabilities: Array = weights / weights.sum(1, keepdims=True).clip(1e-30)
    return probabilities


def _in_portions(action_values: Callable[[States], Array], states: States, threads: int) -> Array:
    portions = [states[first : first + _PORTION] for first in range(0, len(states), _PORTION)]
    if threads == 1:
        return np.concatenate([action_values(portion) for portion in portions])
    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(action_values, portions)))


def _soft_labels(values: Array, temperature: float) -> Array:
    best = values.max(1, keepdims=True)
    regret = np.where(np.isfinite(best), best, 0) - values
    logits = -regret / temperature - np.where(regret > 0, _DETOUR_PENALTY, 0)
    weights: Array = np.exp(logits)
    return weights


def _checked_values(teacher: Agent, states: States, values: Array) -> Array:
    legal = states.action_masks(no_repeat=False).astype(np.bool_)
    if values.shape != legal.shape:
        raise ValueError(
            f"the action_values of the teacher {teacher.name} have shape {values.shape}, not {legal.shape}"
        )
    if not np.isfinite(np.where(legal, values, -np.inf).max(1)).all():
        raise ValueError(
            f"the action_values of the teacher {teacher.name} must be finite for a legal action of each position, "
            "and never NaN for one"
        )
    return values


def _checked_actions(teacher: Agent, states: States, actions: Array) -> Array:
    if actions.shape != (len(states),) or actions.dtype.kind not in "iu":
        raise ValueError(f"the teacher {teacher.name} must give one whole action for each of {len(states)} positions")
    legal = states.action_masks(no_repeat=False).astype(np.bool_)
    is_chosen = np.arange(legal.shape[1]) == actions[:, None]
    illegal = np.flatnonzero(~(legal & is_chosen).any(1))
    if len(illegal):
        action = int(actions[illegal[0]])
        move = dict(enumerate(states.definition.MOVES)).get(action, f"action {action}")
        raise ValueError(
            f"the teacher {teacher.name} chose {move}, which is illegal: "
            f"the legal moves were {', '.join(states.game(int(illegal[0])).legal_moves())}"
        )
    return actions
