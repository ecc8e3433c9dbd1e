"""A beam that sees the stock. It compares only positions that have drawn equally far."""

from typing import TYPE_CHECKING

import numpy as np

from solitaire_env.games.protocol import Definition
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, clone, kernel, stack, wide

if TYPE_CHECKING:
    from solitaire_env.engine.kernels import best_first, play

definition: Definition = globals()["definition"]
if not TYPE_CHECKING:
    best_first = instantiate("solitaire_env.engine.kernels.best_first", definition)
    play = instantiate("solitaire_env.engine.kernels.play", definition)
MOVE_ROOM, NONE, NO_ACTION = play.MOVE_ROOM, best_first.NONE, best_first.NO_ACTION

# Pools are used again at every stage, so the nodes that were expanded leave a trail to trace lines by.
STEP = np.dtype([("parent", "i4"), ("action", "i4")])
#: The items of `tally`: steps in the trail, the best of them, its cards, and all nodes made.
STEPS, BEST, BEST_CARDS, NODES = range(4)


@kernel
def run_stage(
    queues: Array, nodes: Array, slots: Array, here: int, start: Array, trail: Array, tally: Array, stop: int
) -> None:
    """Expand the best of pool `here` until `stop` nodes are made in all, or none waits in it.

    A move that takes from the stock leads to the other pool, where the next stage starts.
    """
    moves = stack(MOVE_ROOM, np.uint8)
    if tally[NODES] == 0:
        tally[NODES] += best_first.add(queues[here], nodes[here], slots[here], start[0], wide(NONE), wide(NO_ACTION))
    while tally[NODES] < stop and tally[BEST_CARDS] < definition.CARDS:
        index = best_first.take(queues[here], nodes[here])
        if index == NONE:
            return
        node, step = nodes[here, index], tally[STEPS]
        trail[step].parent, trail[step].action = node.parent, node.action
        tally[STEPS] += 1
        if node.state.cards > tally[BEST_CARDS]:
            tally[BEST], tally[BEST_CARDS] = step, node.state.cards
        for i in range(play.useful_moves(node.state, moves)):
            child = clone(node.state)
            play.apply(child, wide(moves[i]))
            pool = here if child.stock_size[0] == node.state.stock_size[0] else 1 - here
            if queues[pool].count < nodes.shape[1]:
                tally[NODES] += best_first.add(queues[pool], nodes[pool], slots[pool], child, step, wide(moves[i]))
