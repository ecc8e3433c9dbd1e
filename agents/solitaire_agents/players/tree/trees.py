"""The arrays that hold a batch of search trees, and the plan by which a root's simulations are shared out."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from solitaire_env.jit import Array

#: A root's simulations go to this many of its actions at most.
MAX_CONSIDERED = 16
#: New trees get memory for nodes with this many edges.
_USUAL_EDGES = 8
#: The `child` of an edge that has not been tried, or that turns a card and so has many.
#: The node at this offset is a root, which is no edge's child.
NO_NODE = 0

#: An action, together with the forced moves after it. `value` is the mean result of its `visits`. An edge with a
#: `child` `is_plain` if it has no forced move.
EDGE = np.dtype(
    [("logit", "f4"), ("value", "f4"), ("child", "u4"), ("visits", "u2"), ("action", "u1"), ("is_plain", "?")]
)
#: A position with a choice. Only `edge_count` of its edges take up memory, and the busiest has had `most_visits`.
#: `value` is the mean of the network's estimate and the results of the `visits` simulations that went through it.
_FIELDS = [("key", "u8"), ("value", "f4"), ("visits", "u2"), ("most_visits", "u2"), ("edge_count", "u4")]
NODE = np.dtype([*_FIELDS, ("edges", EDGE, (256,))])
BARE_NODE_BYTES = np.dtype(_FIELDS).itemsize
#: One step of a simulation's way down: a node, and which of its edges.
STEP = np.dtype([("node", "u4"), ("choice", "u4")])
#: `newest` is the node that waits for the network, and `depth` counts the steps to it.
HEADER = np.dtype([("seed", "u8"), ("value_weight", "f8"), ("root", "u4"), ("newest", "u4"), ("depth", "i8")])


class Tree(NamedTuple):
    """A search tree. In a batch of trees, the first three arrays have a row for each, and `path` a column."""

    header: Array
    #: A hash table of the nodes. A slot's tag is a byte of its node's key, or 0 if it is free.
    tags: Array
    table: Array
    path: Array
    #: The bytes of all nodes and edges, which the trees of a batch share. A node is known by its offset here.
    memory: Array
    used: Array


def _table_slots(nodes: int) -> int:
    return 1 << (3 * nodes // 2).bit_length()


def _node_bytes(edges: int) -> int:
    return BARE_NODE_BYTES + edges * EDGE.itemsize


def tree_bytes(simulations: int, actions: int) -> int:
    """Return the most memory that one tree can take, in a game with this many actions."""
    nodes = simulations + 1
    return nodes * (_node_bytes(actions) + STEP.itemsize) + 5 * _table_slots(nodes)


def new_trees(count: int, simulations: int, actions: int) -> Tree:
    """Return a batch of empty trees. They have room for their roots, and most likely for all that follows."""
    nodes = simulations + 1
    return Tree(
        header=np.zeros((count, 1), HEADER),
        tags=np.zeros((count, _table_slots(nodes)), np.uint8),
        table=np.empty((count, _table_slots(nodes)), np.uint32),
        path=np.empty((nodes, count), STEP),
        memory=np.empty(count * (nodes * _node_bytes(_USUAL_EDGES) + _node_bytes(actions)), np.uint8),
        used=np.zeros(1, np.int64),
    )


def with_room(trees: Tree, actions: int) -> Tree:
    """Return `trees`, or a copy with more memory, so that each can take one more node with this many actions."""
    used = int(trees.used[0])
    needed = used + len(trees.header) * _node_bytes(actions)
    if needed <= len(trees.memory):
        return trees
    memory = np.empty(3 * needed // 2, np.uint8)
    memory[:used] = trees.memory[:used]
    return trees._replace(memory=memory)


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
