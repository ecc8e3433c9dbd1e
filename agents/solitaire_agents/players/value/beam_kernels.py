"""One stage of the beam in `beam.py`: a best-first search over the turns of many positions at once. A template."""

from typing import Any

import numpy as np

from solitaire_env.games.protocol import HOPELESS, Definition, State
from solitaire_env.games.shuffles import mix
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, copy_bytes, kernel, routine, rule, stack, wide

definition: Definition = globals()["definition"]
play = instantiate("solitaire_env.engine.kernels.play", definition)
turns = instantiate("solitaire_agents.players.value.turns", definition)
guide = instantiate(definition.SOLVER_GUIDE, definition)
CARDS = definition.CARDS
TURN = play.TURN
MOVE_ROOM = play.MOVE_ROOM
STATE_BYTES = play.STATE_BYTES
KEY_WORDS = guide.KEY_WORDS
BY_DRAWING = turns.BY_DRAWING
#: An odd number above every kind of card.
_KEY_BASE = 67


@rule
def _waste_key(state: State) -> Any:
    """A hash that is equal for wastes that play alike."""
    key = np.uint64(1)
    for i in range(state.waste_size[0]):
        key = key * np.uint64(_KEY_BASE) + np.uint64(definition.card_kind(state, state.waste[0, i]))
    return mix(key)


@routine
def _is_new(nodes: Array, slots: Array, wastes: Array, index: int) -> bool:
    """Enter `nodes[index]` in the hash table, unless a node with its key is there."""
    wastes[index] = _waste_key(nodes[index].state)
    return bool(turns.find_or_add(nodes, slots, len(slots) - 1, index, wastes[index]) == index)


@kernel
def search_stage(starts: Array, searcher: Any, wastes: Array, width: int) -> int:
    """Search on from `starts`, whose stocks are blind and of one size, until there are `width` nodes or a win.

    The node of `starts[i]` has the parent `-1 - i`. `wastes` gets a hash of each node's waste.
    Return the number of nodes.
    """
    nodes = searcher.nodes
    heap = searcher.heap
    work = searcher.activations[0]
    moves = stack(MOVE_ROOM, np.uint8)
    stock = wide(starts[0].stock_size[0])
    count = wide(0)
    for start in range(len(starts)):
        root = nodes[count]
        copy_bytes(root.state, starts[start], STATE_BYTES)
        if _is_new(nodes, searcher.slots, wastes, count):
            root.parent = -1 - start
            turns.push(heap, count, turns.appraise(root, stock, searcher.network, work, searcher.win_bonus), count)
            count += 1
    waiting = count
    while waiting and count < width:
        waiting -= 1
        parent = turns.pop(heap, waiting)
        for i in range(play.useful_moves(nodes[parent].state, moves)):
            if moves[i] == TURN:
                continue
            child = turns.make_child(nodes, count, parent, wide(moves[i]))
            if not _is_new(nodes, searcher.slots, wastes, count):
                continue
            urgency = turns.appraise(child, stock, searcher.network, work, searcher.win_bonus)
            if child.state.cards == CARDS:
                return count + 1
            if child.state.stock_size[0] == stock:
                turns.push(heap, waiting, urgency, count)
                waiting += 1
            count += 1
    return count


@kernel
def turn_up(nodes: Array, ends: Array, card: int, memories: Array, starts: Array) -> int:
    """Fill `starts` with the positions after the turns that end at `ends`, with `card` as the next card.

    Those that the solver's bound proves lost are passed over. The ends that were used move to the front of `ends`.
    Return how many they are.
    """
    key = stack(KEY_WORDS, np.uint64)
    count = 0
    for index in ends:
        if count == len(starts):
            break
        end = nodes[index]
        state = starts[count]
        draws = end.ending == BY_DRAWING
        copy_bytes(state, nodes[index if draws else end.parent].state, STATE_BYTES)
        state.stock[0, wide(state.stock_size[0]) - 1] = card
        play.apply(state, TURN if draws else wide(end.action))
        guide.pack(memories[0], state, key)
        if guide.win_priority(memories[0], state, key) != HOPELESS:
            ends[count] = index
            count += 1
    return count
