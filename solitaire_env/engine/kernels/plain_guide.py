"""The default `SOLVER_GUIDE` of a game with a stock: it keeps whole states, and knows no bound.

A game's own guide is a module with the same names. `sweep.py` calls them.
"""

import numpy as np

from solitaire_env.games.protocol import NO_MOVE, Definition, State
from solitaire_env.jit import Array, Record, copy_bytes, rule

definition: Definition = globals()["definition"]

_STATE_BYTES = definition.STATE.itemsize
#: The length of a packed position, in 64-bit words.
KEY_WORDS = _STATE_BYTES // 8
#: Whether `win_priority` ever gives HOPELESS. If not, one search looks for the win and for the most cards.
HAS_BOUND = False


def new_memory(start: Array, budget: int) -> Array:
    """Return an array of one record, in which the guide keeps what it needs for one search from the state `start`."""
    return np.zeros(1, [("unused", "u1")])


@rule
def pack(memory: Record, state: State, key: Array) -> None:
    """Write the position's key. Positions with one key must play alike, but for the order of their piles."""
    copy_bytes(key, state, _STATE_BYTES)


@rule
def unpack(memory: Record, key: Array, state: State) -> None:
    """Write a position that has this key."""
    copy_bytes(state, key, _STATE_BYTES)


@rule
def safe_move(state: State) -> int:
    """A legal move to a foundation that cannot lower the most cards that can go home, or NO_MOVE."""
    return NO_MOVE


@rule
def win_priority(memory: Record, state: State, key: Array) -> int:
    """HOPELESS if the position is proved to have no win. Otherwise a rough distance from the win, below PRIORITIES."""
    return definition.priority(state)


def why_hopeless(memory: Array, key: Array) -> str:
    """Say, as a clause, why `win_priority` gave HOPELESS for this key."""
    return ""
