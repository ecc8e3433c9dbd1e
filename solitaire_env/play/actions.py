"""Checks of a batch's actions, made before any of them reaches compiled code."""

import reprlib
from typing import Any

import numpy as np

from solitaire_env.engine.episode import Episode
from solitaire_env.engine.variant import Variant
from solitaire_env.jit import Array
from solitaire_env.play.notation import refusal


def checked_actions(given: Any, games: int, count: int) -> Array:
    """One action a game, each below `count`, as int64. It is a copy, which no other thread can change."""
    try:
        actions = np.asarray(given)
    except ValueError:
        raise ValueError(f"actions must have shape ({games},), not {reprlib.repr(given)}") from None
    if actions.dtype.kind not in "iu" and actions.size:
        raise TypeError(f"actions must be integers, not {actions.dtype}: {reprlib.repr(given)}")
    if actions.shape != (games,):
        raise ValueError(f"actions must have shape ({games},), not {actions.shape}")
    checked = actions.astype(np.int64)
    # As unsigned, a negative action is huge.
    unsigned = checked.view(np.uint64)
    if games and unsigned[unsigned.argmax()] >= count:  # `max` takes three times as long.
        index = int(np.argmax(unsigned >= count))
        raise ValueError(f"the action of game {index} must be from 0 to {count - 1}, not {actions[index]}")
    return checked


def refuse_illegal(variant: Variant, records: Array, actions: Array, excused: Array | bool = False) -> None:
    """Raise a ValueError for the first action that is illegal, unless its game is `excused`."""
    allowed = records["legal"][np.arange(len(records)), actions].astype(np.bool_) | excused
    allowed |= (records["choices"] == 0) & (actions == variant.engine.definition.ACTIONS - 1)
    if not allowed.all():
        index = int(np.argmin(allowed))
        episode = Episode(variant, records["state"][index].tobytes())
        raise ValueError(f"game {index}: {refusal(episode, int(actions[index]))}")
