"""What the search of a turn needs: a network, its budgets, and memory. `turns.py` has the search itself."""

import threading
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from solitaire_agents.players.value.network import ValueNetwork, aligned_zeros
from solitaire_env import games
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array

#: The most positions that one search can hold. A node's depth, which is 16 bits, is less.
ROOM = 1 << 16
_memory = threading.local()


class Searcher(NamedTuple):
    """The argument of the kernels in `turns.py`."""

    network: ValueNetwork
    #: The cards that a win is worth, besides its own.
    win_bonus: float
    #: A search ends this many positions after its last improvement: while the stock lasts, and once it is gone.
    patience: int
    final_patience: int
    #: The positions, a hash table of their indices, and those that wait to be expanded.
    nodes: Array
    slots: Array
    heap: Array
    #: The actions of a turn.
    line: Array
    activations: Array


@cache
def turns_of(game_id: str) -> Any:
    """The module `turns.py`, made for a game."""
    return instantiate("solitaire_agents.players.value.turns", games.find(game_id))


def new_searcher(game_id: str, network: ValueNetwork, win_bonus: float, patience: int, final_patience: int) -> Searcher:
    """A searcher in this thread's memory, so what it found lasts only until the thread's next search."""
    by_game = vars(_memory)
    if game_id not in by_game:
        turns = turns_of(game_id)
        by_game[game_id] = (
            aligned_zeros((ROOM,), turns.NODE),
            np.zeros(2 * ROOM, np.uint32),
            np.zeros(ROOM, np.int64),
            np.zeros(ROOM, np.uint8),
            aligned_zeros((1,), turns.ACTIVATIONS),
        )
    return Searcher(network, win_bonus, patience, final_patience, *by_game[game_id])
