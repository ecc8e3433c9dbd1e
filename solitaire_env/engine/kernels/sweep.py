"""The exhaustive search of a game with a stock. Running out of positions is a proof.

Positions that have turned different numbers of cards are hard to compare, so each size of the stock is a stage with
a queue of its own. A sweep expands the best few positions of each stage in turn, and each sweep is wider than the
last. That finds a win as a beam does, but no position is thrown away or made twice.

The game's `SOLVER_GUIDE` packs the positions and rates them: see `plain_guide.py`.
"""

from typing import TYPE_CHECKING

import numpy as np

from solitaire_env.engine.kernels.hashing import hash_words, same_words
from solitaire_env.games.protocol import HOPELESS, NO_MOVE, PRIORITIES, Definition, State
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, Record, clone, cold_routine, copy_bytes, kernel, rule, stack, wide

definition: Definition = globals()["definition"]
if TYPE_CHECKING:
    from solitaire_env.engine.kernels import plain_guide as guide
    from solitaire_env.engine.kernels import play
else:
    guide = instantiate(definition.SOLVER_GUIDE, definition)
    play = instantiate("solitaire_env.engine.kernels.play", definition)

CARDS = definition.CARDS
MOVE_ROOM = play.MOVE_ROOM
KEY_WORDS = guide.KEY_WORDS
KEY_BYTES = 8 * KEY_WORDS

NONE = -1
#: How `explore` ends: at its pause, with a win, with no position left to try, or out of budget.
PAUSED, WON, DRY, SPENT = range(4)
#: The positions that the first sweep expands at each stage. Each sweep is half as wide again as the one before.
FIRST_WIDTH = 4

NODE = np.dtype([("key", "u8", (KEY_WORDS,)), ("parent", "i4"), ("next", "i4")])
#: The nodes that wait at one stage form a list for each priority. `heads` holds a node's index + 1.
STAGE = np.dtype([("waiting", "i8"), ("lowest", "i8"), ("heads", "i4", (PRIORITIES,))])
PROGRESS = np.dtype(
    [
        ("for_win", "i8"),  # whether hopeless positions are dropped
        ("count", "i8"),  # the nodes made
        ("waiting", "i8"),  # those of them that are not yet expanded
        ("best", "i8"),  # the node with the most cards at home
        ("cards", "i8"),  # how many it has
        ("stock", "i8"),  # the stage that the sweep is at
        ("width", "i8"),
        ("quota", "i8"),  # how many more nodes the sweep may expand at this stage
        ("least_stock", "i8"),  # the furthest stage that has had a node
        ("dropped_stock", "i8"),  # the furthest stage at which a position was dropped
        ("dropped", "u8", (KEY_WORDS,)),  # the first position that was dropped there
    ]
)


@kernel
def explore(
    progresses: Array, stages: Array, nodes: Array, slots: Array, memories: Array, start: Array, pause: int, budget: int
) -> int:
    """Search until the verdict, or until there are `pause` nodes. `nodes` needs room for MOVE_ROOM more."""
    progress = progresses[0]
    memory = memories[0]
    moves = stack(MOVE_ROOM, np.uint8)
    safe_moves = stack(CARDS, np.uint8)
    state = clone(start[0])
    if progress.count == 0:
        _play_safe_moves(state, safe_moves)
        _add(progress, stages, nodes, slots, memory, state, wide(NONE))
    while progress.cards < CARDS:
        if progress.waiting == 0:
            return DRY
        if progress.count >= pause:
            return PAUSED
        parent = _take(progress, stages, nodes)
        guide.unpack(memory, nodes[parent].key, state)
        for i in range(play.useful_moves(state, moves)):
            if progress.count >= budget:
                return WON if progress.cards == CARDS else SPENT
            child = clone(state)
            play.apply(child, wide(moves[i]))
            _play_safe_moves(child, safe_moves)
            _add(progress, stages, nodes, slots, memory, child, parent)
    return WON


@cold_routine
def _play_safe_moves(state: State, played: Array) -> int:
    """Make the moves that cannot do harm, and list them in `played`. Return how many there were."""
    count = 0
    while True:
        action = guide.safe_move(state)
        if action == NO_MOVE:
            return count
        play.apply(state, action)
        played[count] = action
        count += 1


@cold_routine
def _add(
    progress: Record, stages: Array, nodes: Array, slots: Array, memory: Record, state: State, parent: int
) -> None:
    """Queue the position, unless its whole key is known or it is dropped."""
    node = nodes[progress.count]
    guide.pack(memory, state, node.key)
    slot, tag = _slot_and_tag(node.key, slots)
    index_bits = len(slots) - 1
    while slots[slot]:
        entry = wide(slots[slot])
        if entry & ~index_bits == tag and same_words(nodes[(entry & index_bits) - 1].key, node.key, KEY_WORDS):
            return
        slot = (slot + 1) & index_bits

    # In a game that turns its waste over, the stock can grow beyond its size at the start.
    stock = min(wide(state.stock_size[0]), len(stages) - 1)
    priority = guide.win_priority(memory, state, node.key) if progress.for_win else definition.priority(state)
    if progress.for_win and priority == HOPELESS:
        if stock < progress.dropped_stock:
            progress.dropped_stock = stock
            copy_bytes(progress.dropped, node.key, KEY_BYTES)
        return

    priority = min(max(priority, 0), PRIORITIES - 1)
    stage = stages[stock]
    node.parent = parent
    node.next = stage.heads[priority]
    if state.cards > progress.cards:
        progress.best = progress.count
        progress.cards = state.cards
    progress.count += 1
    progress.waiting += 1
    progress.least_stock = min(progress.least_stock, stock)
    slots[slot] = tag | progress.count
    stage.heads[priority] = progress.count
    stage.lowest = min(stage.lowest, priority) if stage.waiting else priority
    stage.waiting += 1


@rule
def _slot_and_tag(key: Array, slots: Array) -> tuple[int, int]:
    """A slot holds a node's index + 1, and in the bits that this leaves over, a tag from the node's hash."""
    bits = wide(hash_words(key, KEY_WORDS)) & 0xFFFFFFFF
    slot = bits & (len(slots) - 1)
    return slot, bits - slot


@rule
def _take(progress: Record, stages: Array, nodes: Array) -> int:
    """The next node of the sweep: the most promising of its stage, and the newest among equals. One must be waiting."""
    while progress.quota == 0 or stages[progress.stock].waiting == 0:
        if progress.stock == 0:
            progress.stock = len(stages)
            progress.width = min(max(progress.width * 3 // 2, FIRST_WIDTH), progress.count + FIRST_WIDTH)
        progress.stock -= 1
        progress.quota = progress.width
    stage = stages[progress.stock]
    while stage.heads[stage.lowest] == 0:
        stage.lowest += 1
    index = wide(stage.heads[stage.lowest]) - 1
    stage.heads[stage.lowest] = nodes[index].next
    stage.waiting -= 1
    progress.waiting -= 1
    progress.quota -= 1
    return index


@kernel
def rehash(nodes: Array, count: int, slots: Array) -> None:
    """Enter the first `count` nodes in a new, larger hash table."""
    for index in range(count):
        slot, tag = _slot_and_tag(nodes[index].key, slots)
        while slots[slot]:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = tag | (index + 1)


@kernel
def trace(nodes: Array, path: Array, memories: Array, start: Array, line: Array) -> int:
    """Write the actions that lead from `start` through the nodes of `path`, and return how many they are.

    A key forgets which pile is which, so the actions are found again by trying each from the true position.
    `line` needs room for an action a node, and twice CARDS more.
    """
    moves = stack(MOVE_ROOM, np.uint8)
    key = stack(KEY_WORDS, np.uint64)
    state = clone(start[0])
    length = _play_safe_moves(state, line)
    for index in path[1:]:
        for i in range(play.useful_moves(state, moves)):
            child = clone(state)
            play.apply(child, wide(moves[i]))
            safe_count = _play_safe_moves(child, line[length + 1 :])
            guide.pack(memories[0], child, key)
            if same_words(key, nodes[index].key, KEY_WORDS):
                line[length] = moves[i]
                length += 1 + safe_count
                copy_bytes(state, child, play.STATE_BYTES)
                break
    return length
