"""The arrays that hold a batch of search trees, and the plan by which a root's simulations are shared out."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from solitaire_env.jit import Array

#: A root's simulations go to this many of its actions at most.
MAX_CONSIDERED = 16
#: The `child` of an edge that has not been tried, or that turns a card and so has many.
NO_NODE = -1

#: A position with a choice. Its edges are `edges[first_edge:end_edge]`, and the busiest has had `most_visits`. `value`
#: is the mean of the network's estimate and the results of the `visits` simulations that went through it.
NODE = np.dtype(
    [("key", "u8"), ("value", "f4"), ("visits", "i4"), ("most_visits", "i4"), ("first_edge", "u4"), ("end_edge", "u4")],
    align=True,
)
#: An action, together with the forced moves after it. `value` is the mean result of its `visits`. An edge with a
#: `child` `is_plain` if it has no forced move.
EDGE = np.dtype(
    [("logit", "f4"), ("value", "f4"), ("visits", "i4"), ("child", "i4"), ("action", "u1"), ("is_plain", "?")],
    align=True,
)
#: One step of a simulation's way down.
STEP = np.dtype([("node", "u4"), ("edge", "u4")])
#: `depth` counts the steps of the simulation under way.
HEADER = np.dtype([("seed", "u8"), ("value_weight", "f8"), ("node_count", "i8"), ("depth", "i8")])


class Tree(NamedTuple):
    """A search tree, whose node 0 is the root. In a batch of trees, the first four arrays have a row for each."""

    header: Array
    nodes: Array
    #: A hash table of the nodes' indices, by their keys. The root is not in it, so 0 marks a free slot.
    table: Array
    path: Array
    #: The trees of a batch share their edges. There is room for every action, but the part in use stays compact.
    edges: Array
    edge_count: Array


def _table_slots(nodes: int) -> int:
    return 1 << (3 * nodes // 2).bit_length()


def tree_bytes(simulations: int, actions: int) -> int:
    """Return the most memory that one tree can take, in a game with this many actions."""
    nodes = simulations + 1
    return nodes * (NODE.itemsize + STEP.itemsize + actions * EDGE.itemsize) + 4 * _table_slots(nodes)


def new_trees(count: int, simulations: int, actions: int) -> Tree:
    """Return a batch of empty trees. Each has room for its root, and for one node a simulation."""
    nodes = simulations + 1
    return Tree(
        header=np.zeros((count, 1), HEADER),
        nodes=np.empty((count, nodes), NODE),
        table=np.zeros((count, _table_slots(nodes)), np.uint32),
        path=np.empty((count, nodes), STEP),
        edges=np.empty(count * nodes * actions, EDGE),
        edge_count=np.zeros(1, np.int64),
    )


@lru_cache(maxsize=8)
def halving_schedule(simulations: int) -> Array:
    """Plan sequential halving, for a root with each number of actions up to `MAX_CONSIDERED`.

    The simulations are split evenly into rounds. A round visits its actions equally often, and the better half of
    them go on to the next round.

    Returns:
        An array whose item `[actions, simulation]` says which actions that simulation chooses among: those that have
        had exactly so many visits. An action that drops out falls behind, and so is never chosen again.
    """
    schedule = np.zeros((MAX_CONSIDERED + 1, simulations), np.int32)
    for actions in range(2, MAX_CONSIDERED + 1):
        rounds = math.ceil(math.log2(actions))
        planned: list[int] = []
        remaining = actions
        while len(planned) < simulations:
            visits_so_far = planned[-1] + 1 if planned else 0
            for visit in range(max(1, simulations // (rounds * remaining))):
                planned += [visits_so_far + visit] * remaining
            remaining = max(2, remaining // 2)
        schedule[actions] = planned[:simulations]
    return schedule
