"""The value of every action of a position, from one search of its turn. This is a template.

The search is that of `turns.py`, but it also records the moves that lead to positions which it already has. Values
then flow back through that graph, less `MOVE_COST` for each move. It starts from all the positions that reversible
moves reach, in a fixed order. So they all get the same graph, and the best action never leads round in a loop.
"""

from typing import Any

import numpy as np

from solitaire_agents.players.value.searcher import MOVE_COST
from solitaire_env.games.protocol import Definition, State
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, Record, clone, copy_bytes, kernel, routine, rule, stack, wide

definition: Definition = globals()["definition"]
play = instantiate("solitaire_env.engine.kernels.play", definition)
reversible = instantiate("solitaire_agents.players.reversible", definition)
turns = instantiate("solitaire_agents.players.value.turns", definition)
CARDS = definition.CARDS
DRAW = play.TURN
MOVE_ROOM = play.MOVE_ROOM
STATE_BYTES = play.STATE_BYTES
MAX_POSITIONS = reversible.MAX_POSITIONS
GOES_ON = turns.GOES_ON
BY_DRAWING = turns.BY_DRAWING


@rule
def _add_roots(positions: Array, number: int, nodes: Array, slots: Array, mask: int) -> int:
    """Make nodes of the first `number` positions, in sorted order. Return the number of nodes."""
    order = stack(MAX_POSITIONS, np.int64)
    for i in range(number):
        place = 0
        for other in range(number):
            if reversible.compare(positions[other].state, positions[i].state) < 0:
                place += 1
        order[place] = i
    count = wide(0)
    for i in range(number):
        copy_bytes(nodes[count].state, positions[order[i]].state, STATE_BYTES)
        if turns.find_or_add(nodes, slots, mask, count) == count:
            count += 1
    return count


@routine
def _appraise(node: Record, stock: int, searcher: Any, graph: Any) -> int:
    """Call `turns.appraise` through a cache, as the searches from the positions of one turn meet the same nodes."""
    if stock == 0:
        return wide(turns.appraise(node, stock, searcher.network, searcher.activations[0], searcher.win_bonus))
    key = wide(play.fingerprint(node.state)) ^ graph.network_key
    entry = graph.cache[key & (len(graph.cache) - 1)]
    # An entry's place gives the low bits of its key, so two of them hold the ending.
    if entry.key >> 2 == key >> 2:
        node.cards = entry.cards
        node.win = entry.win
        node.ending = entry.key & 3
    else:
        turns.appraise(node, stock, searcher.network, searcher.activations[0], searcher.win_bonus)
        entry.key = key & ~3 | node.ending
        entry.cards = node.cards
        entry.win = node.win
    return wide(turns.set_score(node, searcher.win_bonus))


@routine
def _search(state: State, searcher: Any, graph: Any, mask: int) -> tuple[int, int, bool]:
    """Fill the nodes, the edges, and each node's value if the turn ends there.

    Return the numbers of nodes and edges, and whether a win cut the search short.
    """
    nodes = searcher.nodes
    edges = graph.edges
    values = graph.values
    moves = stack(MOVE_ROOM, np.uint8)
    stock = wide(state.stock_size[0])
    patience = searcher.patience if stock else searcher.final_patience
    max_nodes = min(turns.GROWTH * patience, len(nodes) - MOVE_ROOM - 1)
    count = roots = _add_roots(graph.positions, reversible.walk(state, graph.positions), nodes, searcher.slots, mask)
    best = expanded = waiting = edge_count = wide(0)
    won = False
    for root in range(roots):
        _appraise(nodes[root], stock, searcher, graph)
        values[root] = nodes[root].score - MOVE_COST
        if nodes[root].score > nodes[best].score:
            best = root

    while expanded < roots or (
        waiting and not won and count < min(best + patience, max_nodes) and edge_count + MOVE_ROOM < len(edges)
    ):
        if expanded < roots:
            parent = expanded
            number = play.list_moves(nodes[parent].state, moves)
        else:
            waiting -= 1
            parent = turns.pop(searcher.heap, waiting)
            number = play.useful_moves(nodes[parent].state, moves)
        if nodes[parent].ending == GOES_ON or (expanded < roots and stock == 0):
            # The player cannot stop here, so any move that cannot be undone has to be worth more than staying.
            values[parent] = nodes[parent].state.cards - MOVE_COST * (MAX_POSITIONS + 1)
        expanded += 1
        for i in range(number):
            if moves[i] == DRAW:
                continue
            child = turns.make_child(nodes, count, parent, wide(moves[i]))
            found = turns.find_or_add(nodes, searcher.slots, mask, count)
            edges[edge_count, 0] = parent
            edges[edge_count, 1] = found
            edge_count += 1
            if found < count:
                continue
            urgency = _appraise(child, stock, searcher, graph)
            values[count] = child.score - (MOVE_COST if child.ending == BY_DRAWING else 0.0)
            if child.score > nodes[best].score:
                best = count
            won |= child.state.cards == CARDS
            if child.state.stock_size[0] == stock:
                turns.push(searcher.heap, waiting, urgency, count)
                waiting += 1
            count += 1
    return count, edge_count, won


@rule
def _back_up(edges: Array, values: Array) -> None:
    """Raise each node's value to that of its best child, less the move's cost, until nothing changes."""
    changed = True
    while changed:
        changed = False
        for i in range(len(edges) - 1, -1, -1):
            value = values[edges[i, 1]] - np.float32(MOVE_COST)
            if value > values[edges[i, 0]]:
                values[edges[i, 0]] = value
                changed = True


@routine
def _rate(state: State, searcher: Any, graph: Any, out: Array) -> None:
    """Write the value of each legal action of a blind state."""
    nodes = searcher.nodes
    mask = len(searcher.slots) - 1
    moves = stack(MOVE_ROOM, np.uint8)
    number = play.list_moves(state, moves)
    if number == 0:
        out[DRAW] = state.cards + (searcher.win_bonus if state.cards == CARDS else 0.0)
        return
    count, edge_count, won = _search(state, searcher, graph, mask)
    _back_up(graph.edges[:edge_count], graph.values)
    for i in range(number):
        copy_bytes(nodes[count].state, state, STATE_BYTES)
        if moves[i] != DRAW:
            play.apply(nodes[count].state, wide(moves[i]))
        found = turns.find_or_add(nodes, searcher.slots, mask, count)
        out[moves[i]] = (nodes[found].score if moves[i] == DRAW else graph.values[found]) - MOVE_COST
    if state.stock_size[0] or not won:
        return
    # The search stopped at its first win, so the actions that are not on the way to it need a search of their own.
    for i in range(number):
        if out[moves[i]] < CARDS + searcher.win_bonus - 1:
            child = clone(state)
            play.apply(child, wide(moves[i]))
            end = nodes[turns.search_turn(child, searcher)[0]]
            out[moves[i]] = max(out[moves[i]], end.score - MOVE_COST * (1 + end.depth))


@kernel
def rate_actions(episodes: Array, searcher: Any, graph: Any, out: Array) -> None:
    """Write the value of each legal action in a row of `out` for each episode, and leave the other entries."""
    for i in range(len(episodes)):
        state = clone(episodes[i].state)
        turns.blind(state)
        _rate(state, searcher, graph, out[i])
