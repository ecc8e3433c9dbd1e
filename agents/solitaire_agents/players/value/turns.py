"""The search of one turn: the moves up to the next card that is revealed. This is a template.

It works on blind states, whose stock is all NO_CARD, so it cannot use the stock's order. A move that reveals a
card then puts NO_CARD in its place, and that position is what the network values.
"""

from typing import Any

import numpy as np

from solitaire_agents.players.value.network import SHARE, WIN, ValueNetwork, activations_dtype, forward
from solitaire_env.cards import NO_CARD
from solitaire_env.games.protocol import PRIORITIES, Definition, State
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, Record, clone, copy_bytes, kernel, routine, rule, stack, wide

definition: Definition = globals()["definition"]
play = instantiate("solitaire_env.engine.kernels.play", definition)
CARDS = definition.CARDS
DRAW = play.TURN
MOVE_ROOM = play.MOVE_ROOM
STATE_BYTES = play.STATE_BYTES

ACTIVATIONS = activations_dtype(definition.VALUE_LISTS, definition.VALUE_LIST_ROOM)
#: How a turn can end at a node: not at all, by a draw, or where it stands, as the move to it revealed a card or
#: the stock is gone.
GOES_ON, BY_DRAWING, HERE = range(3)
NODE = np.dtype(
    [
        ("state", definition.STATE),
        ("key", "u8"),
        ("parent", "i4"),
        ("slot", "i4"),  # its place in the hash table
        ("cards", "f4"),  # expected at home when the game is over, if the turn ends here
        ("win", "f4"),
        ("score", "f4"),  # the cards, with the bonus for a win
        ("depth", "u2"),
        ("action", "u1"),
        ("ending", "u1"),
    ]
)
#: A search makes at most this many times its patience in positions.
GROWTH = 8
#: An item of the heap holds a node's index in this many low bits, and its urgency above them.
_INDEX_BITS = 24
#: The steps of urgency that a card is worth.
_SCORE_STEPS = 4096


@rule
def blind(state: State) -> None:
    """Wipe the stock's order. Its size, and its count of each card, stay."""
    for i in range(state.stock_size[0]):
        state.stock[0, i] = NO_CARD


@routine
def run_network(state: State, network: ValueNetwork, work: Record) -> None:
    """Fill the activations in `work` for a state in which one card lies face down."""
    work.list_count = definition.write_value_inputs(state, work.lists, work.lengths)
    forward(network, work)


@rule
def _may_draw(state: State) -> bool:
    if not state.when_stuck:
        return True
    moves = stack(MOVE_ROOM, np.uint8)
    count = play.list_moves(state, moves)
    return bool(count > 0 and moves[count - 1] == DRAW)


@rule
def set_score(node: Record, win_bonus: float) -> int:
    """Score a node from its expected cards and its chance of a win. Return its urgency while there is a stock."""
    node.score = node.cards + win_bonus * node.win
    return wide(node.score * _SCORE_STEPS)


@routine
def appraise(node: Record, stock: int, network: ValueNetwork, work: Record, win_bonus: float) -> int:
    """Value a node of a turn that began with `stock` cards to come. Return its urgency: the highest goes first."""
    state = node.state
    if stock == 0:
        node.ending = HERE
        node.cards = state.cards
        node.win = state.cards == CARDS
        set_score(node, win_bonus)
        return PRIORITIES - definition.priority(state)
    node.ending = HERE
    face_down = state
    if state.stock_size[0] == stock:
        node.ending = BY_DRAWING if _may_draw(state) else GOES_ON
        face_down = clone(state)
        play.apply(face_down, wide(DRAW))
    run_network(face_down, network, work)
    node.cards = state.cards + (CARDS - wide(state.cards)) * work.outputs[SHARE]
    node.win = work.outputs[WIN]
    return set_score(node, win_bonus)


@rule
def push(heap: Array, size: int, urgency: int, node: int) -> None:
    """Add a node's index to a heap of `size` items."""
    item = urgency << _INDEX_BITS | node
    while size and heap[(size - 1) >> 1] < item:
        heap[size] = heap[(size - 1) >> 1]
        size = (size - 1) >> 1
    heap[size] = item


@rule
def pop(heap: Array, size: int) -> int:
    """Take the index of the most urgent node from a heap, which then has `size` items."""
    largest = heap[0]
    item = heap[size]
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += child + 1 < size and heap[child + 1] > heap[child]  # A branch here would be mispredicted.
        if heap[child] <= item:
            break
        heap[place] = heap[child]
        place = child
    heap[place] = item
    return wide(largest) & ((1 << _INDEX_BITS) - 1)


@rule
def make_child(nodes: Array, count: int, parent: int, action: int) -> Record:
    """Write the position after `action` to `nodes[count]`, and return that node."""
    child = nodes[count]
    copy_bytes(child.state, nodes[parent].state, STATE_BYTES)
    play.apply(child.state, action)
    child.parent = parent
    child.action = action
    child.depth = nodes[parent].depth + 1
    return child


@rule
def find_or_add(nodes: Array, slots: Array, mask: int, count: int, waste_key: Any = 0) -> int:
    """Return the index of the node with the key of `nodes[count]`. If there is none, add that one and return `count`.

    A slot is in use only if its node points back at it, so the table is never cleared. A search from several positions
    gives a `waste_key`, as `turn_key` tells only the wastes of one turn apart.
    """
    key = definition.turn_key(nodes[count].state) + np.uint64(waste_key)
    slot = wide(key) & mask
    while slots[slot] < count and nodes[slots[slot]].slot == slot:
        if nodes[slots[slot]].key == key:
            return wide(slots[slot])
        slot = (slot + 1) & mask
    slots[slot] = count
    nodes[count].slot = slot
    nodes[count].key = key
    return count


@routine
def search_turn(start: State, searcher: Any) -> tuple[int, int]:
    """A best-first search from a blind state, which ends when its best end has not improved for a while.

    With the stock gone the turn is the rest of the game, and the solver's priority guides it.
    Return the index in `searcher.nodes` of the best end, or -1 if it found none, and the number of nodes.
    """
    nodes = searcher.nodes
    heap = searcher.heap
    work = searcher.activations[0]
    moves = stack(MOVE_ROOM, np.uint8)
    stock = wide(start.stock_size[0])
    patience = searcher.patience if stock else searcher.final_patience
    room = len(nodes) - MOVE_ROOM
    max_nodes = min(GROWTH * patience, room)
    # Where a draw can be illegal, the first end may take any number of nodes to find.
    mask = len(searcher.slots) - 1
    while mask > 4 * (max_nodes + MOVE_ROOM) and not start.when_stuck:
        mask >>= 1

    root = nodes[0]
    copy_bytes(root.state, start, STATE_BYTES)
    root.parent = -1
    root.depth = 0
    find_or_add(nodes, searcher.slots, mask, wide(0))
    heap[0] = appraise(root, stock, searcher.network, work, searcher.win_bonus) << _INDEX_BITS
    count = waiting = 1
    best = -1 if root.ending == GOES_ON else 0
    while waiting and count < (room if best < 0 else min(best + patience, max_nodes)):
        waiting -= 1
        parent = pop(heap, waiting)
        for i in range(play.useful_moves(nodes[parent].state, moves)):
            if moves[i] == DRAW:
                continue
            child = make_child(nodes, count, parent, wide(moves[i]))
            if find_or_add(nodes, searcher.slots, mask, count) < count:
                continue
            urgency = appraise(child, stock, searcher.network, work, searcher.win_bonus)
            if child.ending != GOES_ON and (best < 0 or child.score > nodes[best].score):
                best = count
            if child.state.cards == CARDS:
                return count, count + 1
            if child.state.stock_size[0] == stock:
                push(heap, waiting, urgency, count)
                waiting += 1
            count += 1
    return best, count


@routine
def trace(nodes: Array, end: int, line: Array) -> int:
    """Write the actions of the turn that has this end, with its draw if it has one. Return their number."""
    node = nodes[end]
    length = wide(node.depth)
    if node.ending == BY_DRAWING:
        line[length] = DRAW
        length += 1
    while node.depth:
        line[node.depth - 1] = node.action
        node = nodes[node.parent]
    return length


@routine
def play_turn(state: State, searcher: Any) -> int:
    """Search the turn blind, and play it on `state`. Return its end's index, or -1 if it has none."""
    seen = clone(state)
    blind(seen)
    best, _ = search_turn(seen, searcher)
    if best >= 0:
        for i in range(trace(searcher.nodes, best, searcher.line)):
            play.apply(state, wide(searcher.line[i]))
    return best


@kernel
def search_after(start: Array, action: int, searcher: Any) -> tuple[int, int, int]:
    """Search the turn of the one state in `start`, among those that begin with `action` if it is not -1.

    Return the best end's index or -1, the number of nodes, and the length of the line that `searcher.line` gets.
    """
    state = clone(start[0])
    nodes = searcher.nodes
    blind(state)
    stock = wide(state.stock_size[0])
    if action >= 0:
        play.apply(state, action)
    if state.stock_size[0] < stock:
        copy_bytes(nodes[0].state, state, STATE_BYTES)
        appraise(nodes[0], stock, searcher.network, searcher.activations[0], searcher.win_bonus)
        return 0, 1, 0
    best, count = search_turn(state, searcher)
    return best, count, trace(nodes, best, searcher.line) if best >= 0 else 0


@kernel
def trace_to(nodes: Array, end: int, line: Array) -> int:
    """Call `trace` from Python."""
    return trace(nodes, end, line)


@kernel
def try_futures(start: Array, line: Array, futures: Array, searcher: Any, decay: float, scores: Array) -> None:
    """Score the turn that `line` plays, once for each row of `futures`: the cards to come, the next one first.

    The turns that follow are played blind. The score is the mean of theirs, each weighing `decay` times the one before.
    """
    before = clone(start[0])
    blind(before)
    for action in line[:-1]:
        play.apply(before, wide(action))
    for row in range(len(futures)):
        state = clone(before)
        future = futures[row]
        for i in range(len(future)):
            state.stock[0, wide(state.stock_size[0]) - 1 - i] = future[i]
        play.apply(state, wide(line[-1]))
        total = 0.0
        weight_left = 1.0
        for i in range(len(future)):
            is_last = i == len(future) - 1
            # The last card of the future is revealed already, so the turn that follows it is searched and not played.
            if is_last:
                blind(state)
                best, _ = search_turn(state, searcher)
            else:
                best = play_turn(state, searcher)
            weight = weight_left if is_last or best < 0 else weight_left * (1 - decay)
            total += weight * (searcher.nodes[best].score if best >= 0 else state.cards)
            weight_left -= weight
            if best < 0:
                break
        scores[row] = total
