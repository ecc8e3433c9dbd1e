"""The exhaustive search of a game without a stock, best position first. Running out of positions is a proof."""

from typing import TYPE_CHECKING

import numpy as np

from solitaire_env.engine.kernels.hashing import hash_words, same_words
from solitaire_env.games.protocol import PRIORITIES, Definition, State
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, Record, clone, copy_bytes, kernel, routine, rule, stack, wide

if TYPE_CHECKING:
    from solitaire_env.engine.kernels import play

definition: Definition = globals()["definition"]
if not TYPE_CHECKING:
    play = instantiate("solitaire_env.engine.kernels.play", definition)
KEY_WORDS = definition.KEY_WORDS
MOVE_ROOM = play.MOVE_ROOM
STATE_BYTES = play.STATE_BYTES

NONE = -1
#: The action of a node that no move led to.
NO_ACTION = 255
#: How `explore` ends: at its pause, with a win, with no position left to try, or out of budget.
PAUSED, WON, DRY, SPENT = range(4)

NODE = np.dtype([("state", definition.STATE), ("hash", "i4"), ("parent", "i4"), ("next", "i4"), ("action", "i4")])
# Nodes that wait form one list for each priority. `heads` and the hash table's slots hold index + 1.
QUEUE = np.dtype([("count", "i8"), ("lowest", "i8"), ("best", "i8"), ("heads", "i4", (PRIORITIES,))])


@routine
def _add(queue: Record, nodes: Array, slots: Array, state: State, parent: int, action: int) -> None:
    """Queue the position unless its whole key is in the pool. The pool must have room."""
    key = stack(KEY_WORDS, np.uint64)
    other = stack(KEY_WORDS, np.uint64)
    definition.write_key(state, key)
    mark = wide(hash_words(key, KEY_WORDS)) & 0x7FFFFFFF
    slot = mark & (len(slots) - 1)
    while slots[slot]:
        known = nodes[slots[slot] - 1]
        if known.hash == mark:
            definition.write_key(known.state, other)
            if same_words(key, other, KEY_WORDS):
                return
        slot = (slot + 1) & (len(slots) - 1)

    node = nodes[queue.count]
    copy_bytes(node.state, state, STATE_BYTES)
    priority = min(max(definition.priority(state), 0), PRIORITIES - 1)
    node.hash = mark
    node.parent = parent
    node.action = action
    node.next = queue.heads[priority]
    if state.cards > nodes[queue.best].state.cards:
        queue.best = queue.count
    queue.count += 1
    slots[slot] = queue.heads[priority] = queue.count
    queue.lowest = min(queue.lowest, priority)


@rule
def _take(queue: Record, nodes: Array) -> int:
    """The most promising node that waits, the newest among equals; or NONE."""
    while queue.lowest < PRIORITIES:
        index = wide(queue.heads[queue.lowest]) - 1
        if index != NONE:
            queue.heads[queue.lowest] = nodes[index].next
            return index
        queue.lowest += 1
    return NONE


@kernel
def explore(queues: Array, nodes: Array, slots: Array, start: Array, pause: int, budget: int) -> int:
    """Search until the verdict, or until the pool holds `pause` nodes. It needs room for MOVE_ROOM more."""
    queue = queues[0]
    moves = stack(MOVE_ROOM, np.uint8)
    if queue.count == 0:
        _add(queue, nodes, slots, start[0], wide(NONE), wide(NO_ACTION))
    while nodes[queue.best].state.cards < definition.CARDS:
        if queue.count >= pause:
            return PAUSED
        index = _take(queue, nodes)
        if index == NONE:
            return DRY
        node = nodes[index]
        # After other moves, the narrowed position is in reach of the narrowed parent already.
        if node.parent == NONE or node.action == play.TURN:
            narrowed = clone(node.state)
            if queue.count < budget and definition.narrow(narrowed):
                _add(queue, nodes, slots, narrowed, index, wide(NO_ACTION))
        for i in range(play.useful_moves(node.state, moves)):
            if queue.count >= budget:
                return WON if nodes[queue.best].state.cards == definition.CARDS else SPENT
            child = clone(node.state)
            play.apply(child, wide(moves[i]))
            _add(queue, nodes, slots, child, index, wide(moves[i]))
    return WON


@kernel
def rehash(nodes: Array, count: int, slots: Array) -> None:
    """Enter the first `count` nodes in a new, larger hash table."""
    for index in range(count):
        slot = nodes[index].hash & (len(slots) - 1)
        while slots[slot]:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = index + 1


@kernel
def trace(nodes: Array, index: int, line: Array) -> int:
    """Write the actions that lead to a node at the end of `line`. Return where they start."""
    first = len(line)
    while index != NONE:
        if nodes[index].action != NO_ACTION:
            first -= 1
            line[first] = nodes[index].action
        index = wide(nodes[index].parent)
    return first
