"""What the search of a turn needs: a network, its budgets, and memory. `turns.py` has the search itself."""

import threading
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from solitaire_agents.players.value.network import ValueNetwork, aligned_zeros
from solitaire_env import States, games
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array

#: The most positions that one search can hold. A node's depth, which is 16 bits, is less.
ROOM = 1 << 16
#: What an action's value loses for each move to the end of its turn, in cards. A power of two keeps float32 exact.
MOVE_COST = 2.0**-12
#: The room for moves between positions, in a search for the values of actions.
_EDGES = 8 * ROOM
_CACHE_ENTRY = np.dtype([("key", "i8"), ("cards", "f4"), ("win", "f4")])
_CACHE_SIZE = 1 << 20
#: Ctrl-C is noticed only between calls of a kernel.
_GAMES_PER_CALL = 256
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


class Graph(NamedTuple):
    """The memory that the kernel in `action_values.py` needs besides a `Searcher`."""

    #: The positions that reversible moves reach.
    positions: Array
    #: A row for each move: the indices of the nodes before and after it.
    edges: Array
    #: The value of each node.
    values: Array
    #: The network's outputs for recent positions, and a number that tells this network's entries from others.
    cache: Array
    network_key: int


@cache
def turns_of(game_id: str) -> Any:
    """Return the module `turns.py`, made for a game."""
    return instantiate("solitaire_agents.players.value.turns", games.find(game_id))


def new_searcher(game_id: str, network: ValueNetwork, win_bonus: float, patience: int, final_patience: int) -> Searcher:
    """Make a searcher in this thread's memory, so what it found lasts only until the thread's next search."""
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


def rate_actions(states: States, searcher: Searcher, network_key: int) -> Array:
    """Return the value of each action of `states`, with the searcher's win bonus. An illegal action has -inf."""
    kernels = instantiate("solitaire_agents.players.value.action_values", states.definition)
    positions = np.empty(kernels.MAX_POSITIONS, kernels.reversible.POSITION)
    if not hasattr(_memory, "cache"):
        _memory.cache = np.zeros(_CACHE_SIZE, _CACHE_ENTRY)
    graph = Graph(positions, np.empty((_EDGES, 2), np.uint16), np.empty(ROOM, np.float32), _memory.cache, network_key)
    values = np.full((len(states), states.definition.ACTIONS), -np.inf, np.float32)
    records = states.to_records()
    for first in range(0, len(states), _GAMES_PER_CALL):
        part = slice(first, first + _GAMES_PER_CALL)
        kernels.rate_actions(records[part], searcher, graph, values[part])
    return values
