"""The compiled part of the tree search. This is a template: see `solitaire_env.games.templates`.

Nodes hold no positions. Each simulation plays its moves again from the root, with the env's own rules and history, so
its masks and its end are exactly the env's.
"""

import math
from typing import Any

import numpy as np

from solitaire_agents.players.tree.trees import MAX_CONSIDERED, NO_NODE, Tree
from solitaire_env.games.protocol import Definition
from solitaire_env.games.shuffles import mix
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import (
    CACHE_LINE,
    Array,
    Record,
    bit_length,
    clone,
    copy_bytes,
    keep_scalar,
    kernel,
    prefetch,
    routine,
    rule,
    stack,
    wide,
)

definition: Definition = globals()["definition"]
play = instantiate("solitaire_env.engine.kernels.play", definition)
repeats = instantiate("solitaire_env.engine.kernels.repeats", definition)
stock = instantiate("solitaire_env.engine.kernels.stock", definition)

ACTIONS = definition.ACTIONS
CARDS = definition.CARDS
MAX_HISTORY = repeats.MAX_HISTORY
_EPISODE_BYTES = play.EPISODE.itemsize

#: An edge ends after this many forced moves, since they could go round for ever.
_MAX_FORCED = 256
#: The seed adds up to this much to each logit of a root, to break ties.
_TIE_BREAK = 1e-4
#: Stands for a logit of minus infinity, so that scores can be subtracted.
_LOWEST_LOGIT = -1e30
#: Taken off a score, this puts it below all others.
_RULED_OUT = 1e100
#: So much of the start of a tree's nodes and table is loaded ahead of its turn.
_PREFETCHED_BYTES = 512
#: The bits of an int64, without its sign.
_WORD_BITS = 63


def _stride(size: int) -> int:
    """Return a step that reaches each of `size` places once, and spreads any few in a row evenly over them."""
    stride = round(0.382 * size)
    while math.gcd(stride, size) != 1:
        stride += 1
    return stride


_STRIDES = np.array([_stride(size) for size in range(CARDS + 1)])


# Playing an edge


@routine
def _arrange_stock(state: Record, action: int, sample: int, luck: Any) -> tuple[int, Any]:
    """Put on top of the sorted stock the cards that `action` turns up in this sample of its chance node.

    Of `n` cards, samples 0 to `n - 1` take each one once, so their mean is the exact expectation. Their order depends
    only on `luck`, a hash of the seed and the cards turned since the root. So rival actions meet the same cards.

    Returns:
        The sample and the luck for the next card to be turned.
    """
    after = clone(state)
    play.apply(after, action)
    for hidden in range(stock.size(state), stock.size(after), -1):
        start = wide(mix(luck) >> np.uint64(32))
        index = (start + sample * _STRIDES[hidden]) % hidden
        luck += mix(np.uint64(stock.card(state, index)))
        stock.put_next(state, index)
        sample //= hidden
    return sample, luck


@rule
def _forced_action(mask: Array) -> int:
    """Return the only action of `mask`, or -1 if there is a choice."""
    count = np.uint8(0)  # A vector register holds the most of these.
    total = np.uint8(0)
    for action in range(ACTIONS):
        count = np.uint8(count + mask[action])
        total = np.uint8(total + mask[action] * action)
    return wide(total) if count == 1 else -1


@routine
def _play_edge(game: Record, history: Array, edge: Record, luck: Any, mask: Array, proof: Array) -> Any:
    """Play the edge's action and the forced moves after it, and return the new luck. At a new node, write `mask`."""
    action = wide(edge.action)
    # A known node's legal moves are not needed again, unless a test for a loss is due: see `play.judge`.
    if edge.is_plain and edge.child != NO_NODE and game.patience % (play.PATIENCE // 2) != 1:
        repeats.leave(game, action, history)
        play.move_cards(game, action)
        return luck
    sample = wide(edge.visits)
    for forced in range(_MAX_FORCED):
        if edge.child == NO_NODE:
            edge.is_plain = forced == 0
            if stock.size(game.state):
                sample, luck = _arrange_stock(game.state, action, sample, luck)
        repeats.leave(game, action, history)
        play.move(game, action, proof)
        repeats.write_mask(game, history, mask)
        action = _forced_action(mask)
        if action < 0 or play.has_ended(game):
            break
    return luck


# Choosing an edge


@rule
def _action_value(node: Record, edge: Record) -> float:
    """An action that has not been tried is taken to be worth as much as its position."""
    # Its own value is 0, so this needs no branch, which the processor could not predict.
    return float(edge.value + np.float32(edge.visits == 0) * node.value)


@rule
def _weight(node: Record, value_weight: float) -> float:
    """Return how many logits a card is worth at this node. The values count more as they firm up."""
    return value_weight * math.sqrt(node.most_visits)


@rule
def _score(node: Record, edge: Record, weight: float) -> float:
    """Return the edge's logit under the improved policy."""
    return float(edge.logit + weight * _action_value(node, edge))


@routine
def _write_odds(node: Record, edges: Array, value_weight: float, odds: Array) -> float:
    """Write numbers in proportion to the improved policy, and return their sum."""
    weight = _weight(node, value_weight)
    highest = -np.inf
    for i in range(len(edges)):
        keep_scalar()
        odds[i] = _score(node, edges[i], weight)
        highest = max(highest, odds[i])
    total = 0.0
    for i in range(len(edges)):
        odds[i] = math.exp(odds[i] - highest)
        total += odds[i]
    return total


@routine
def _best_with_visits(node: Record, edges: Array, value_weight: float, visits: int) -> int:
    """Return the edge with the highest score among those that have had exactly `visits`."""
    weight = _weight(node, value_weight)
    best = 0
    highest = -np.inf
    for i in range(len(edges)):
        score = _score(node, edges[i], weight) - _RULED_OUT * abs(edges[i].visits - visits)
        best = i if score > highest else best
        highest = max(highest, score)
    return best


@routine
def _most_neglected(node: Record, edges: Array, value_weight: float) -> int:
    """Return the edge whose share of the visits is furthest below its probability under the improved policy."""
    if node.visits == 0:  # That is the likeliest, which takes no softmax to find.
        return _best_with_visits(node, edges, value_weight, wide(0))
    odds = stack(ACTIONS, np.float64)
    total = _write_odds(node, edges, value_weight, odds)
    best = 0
    highest = -np.inf
    for i in range(len(edges)):
        deficit = odds[i] / total - edges[i].visits / (1 + node.visits)
        best = i if deficit > highest else best
        highest = max(highest, deficit)
    return best


# Growing a tree


@rule
def _slot_of(tree: Tree, key: Any) -> int:
    """Return the slot of the table that holds the node with this key, or else the free slot where it belongs."""
    last = len(tree.table) - 1
    slot = wide(key >> np.uint64(1)) & last
    while tree.table[slot] and tree.nodes[tree.table[slot]].key != key:
        slot = (slot + 1) & last
    return slot


@rule
def _list_actions(mask: Array, actions: Array) -> int:
    """List the actions of `mask`, and return their number. They are few, so it is quickest to find them as bits."""
    count = 0
    for first in range(0, ACTIONS, _WORD_BITS):
        bits = 0
        for place in range(min(_WORD_BITS, ACTIONS - first)):
            bits |= wide(mask[first + place]) << place
        while bits:
            lowest = bits & -bits
            actions[count] = first + bit_length(lowest) - 1
            count += 1
            bits -= lowest
    return count


@routine
def _add_node(tree: Tree, key: Any, mask: Array) -> int:
    """Add a node with an edge for each action of `mask`, and return its index. `_expand` fills in the rest."""
    header = tree.header[0]
    node = tree.nodes[header.node_count]
    node.key = key
    node.visits = 0
    node.most_visits = 0
    actions = stack(ACTIONS, np.uint8)
    count = _list_actions(mask, actions)
    node.first_edge = tree.edge_count[0]
    tree.edge_count[0] += count
    node.end_edge = tree.edge_count[0]
    for i in range(count):
        edge = tree.edges[node.first_edge + i]
        edge.action = actions[i]
        edge.value = 0
        edge.visits = 0
        edge.child = NO_NODE
        edge.is_plain = False
    header.node_count += 1
    return wide(header.node_count - 1)


@rule
def _back_up(tree: Tree, value: float) -> None:
    """Add the result of a simulation to the means along its path."""
    for depth in range(tree.header[0].depth):
        edge = tree.edges[tree.path[depth].edge]
        edge.visits += 1
        edge.value += (value - edge.value) / edge.visits
        node = tree.nodes[tree.path[depth].node]
        node.visits += 1
        node.most_visits = max(node.most_visits, edge.visits)
        node.value += (value - node.value) / (node.visits + 1)


@rule
def _expand(tree: Tree, logits: Array, value: float, cards: int) -> bool:
    """Give the newest node the network's answer, and back it up. Return whether that is finite."""
    header = tree.header[0]
    node = tree.nodes[header.node_count - 1]
    edges = tree.edges[node.first_edge : node.end_edge]
    highest = -np.inf
    for i in range(len(edges)):
        logit = logits[edges[i].action]
        if math.isnan(logit):
            return False
        highest = max(highest, logit)
    if not (math.isfinite(highest) and math.isfinite(value)):
        return False
    for i in range(len(edges)):
        keep_scalar()
        edges[i].logit = max(logits[edges[i].action] - highest, _LOWEST_LOGIT)
        if header.node_count == 1:
            edges[i].logit += _TIE_BREAK * (mix(header.seed + np.uint64(i)) / 2.0**64)
    node.value = min(max(value, cards), CARDS)
    _back_up(tree, float(node.value))
    return True


@rule
def _simulate(tree: Tree, game: Record, history: Array, mask: Array, schedule: Array, proof: Array) -> bool:
    """Play `game` down from the root. Return True at a new node, which needs the network, or False at the end."""
    header = tree.header[0]
    luck = header.seed
    index = 0
    # Only a game whose `is_one_way` is wrong can make a cycle, and so use up the path.
    for depth in range(len(tree.path)):
        node = tree.nodes[index]
        edges = tree.edges[node.first_edge : node.end_edge]
        if depth == 0:
            visits = wide(schedule[min(len(edges), MAX_CONSIDERED), node.visits])
            choice = _best_with_visits(node, edges, header.value_weight, visits)
        else:
            choice = _most_neglected(node, edges, header.value_weight)
        edge = edges[choice]
        tree.path[depth].node = index
        tree.path[depth].edge = node.first_edge + choice
        header.depth = depth + 1
        if edge.child != NO_NODE:
            _prefetch_start(tree.edges[tree.nodes[edge.child].first_edge :], 3 * CACHE_LINE)

        luck_before = luck
        luck = _play_edge(game, history, edge, luck, mask, proof)
        if play.has_ended(game):
            break
        if edge.child != NO_NODE:
            index = wide(edge.child)
            continue

        # Lines that meet share a node, unless they have a history, on which the mask depends.
        if game.seen and luck == luck_before:
            edge.child = _add_node(tree, np.uint64(0), mask)  # It is never looked up, so it needs no key.
            return True
        key = play.fingerprint(game.state)  # The stock is sorted, so it tells no lines apart.
        if game.seen:
            key ^= mix(np.uint64(1 + node.first_edge + choice))
        slot = _slot_of(tree, key)
        is_new = tree.table[slot] == 0
        if is_new:
            tree.table[slot] = _add_node(tree, key, mask)
        index = wide(tree.table[slot])
        if luck == luck_before:
            edge.child = index
        if is_new:
            return True
    return False


@rule
def _copy_game(game: Record, history: Array, source: Record, source_history: Array) -> None:
    copy_bytes(game, source, _EPISODE_BYTES)
    for i in range(repeats.length(source)):
        history[i] = source_history[i]


@rule
def _prefetch_start(array: Array, size: int) -> None:
    for offset in range(0, size, CACHE_LINE):
        prefetch(array, offset)


@rule
def _prefetch_tree(tree: Tree) -> None:
    """Start to load a small tree. The other trees and the network push it out of the cache between its turns."""
    _prefetch_start(tree.table, _PREFETCHED_BYTES)
    _prefetch_start(tree.nodes, _PREFETCHED_BYTES)
    _prefetch_start(tree.nodes[tree.header[0].node_count - 1 :], 2 * CACHE_LINE)
    _prefetch_start(tree.path, CACHE_LINE)


# The kernels. `trees` is a batch of them, with one for each of `roots`.


@kernel
def plant(trees: Tree, roots: Array, masks: Array, seed: Any) -> None:
    """Sort each root's stock, so that nothing depends on its true order, and make the root's node."""
    for row in range(len(roots)):
        tree = _tree_at(trees, row)
        stock.sort(roots[row].state)
        key = stock.visible_key(roots[row].state)
        tree.header[0].seed = mix(seed ^ key)
        _add_node(tree, key, masks[row])


@kernel
def advance(
    logits: Array,
    values: Array,
    trees: Tree,
    roots: Array,
    root_hashes: Array,
    root_starts: Array,
    schedule: Array,
    proof: Array,
    leaves: Array,
    hashes: Array,
    starts: Array,
    masks: Array,
    rows: Array,
) -> int:
    """Take the network's answer for `leaves`. Then simulate in each of their trees until it reaches a new position.

    The new positions replace `leaves`, with their histories in `hashes` and `starts`, their masks in `masks`, and their
    trees' indices in `rows`. A tree that has had all its simulations drops out.

    Returns:
        The number of new positions, or -1 if the answer is not finite.
    """
    count = 0
    hashes_used = 0
    for i in range(len(values)):
        _prefetch_tree(_tree_at(trees, rows[min(i + 1, len(values) - 1)]))
        row = rows[i]
        tree = _tree_at(trees, row)
        if not _expand(tree, logits[i], values[i], leaves[i].state.cards):
            return -1
        root = tree.nodes[0]
        if root.end_edge - root.first_edge == 1:
            continue
        game = leaves[count]
        history = hashes[hashes_used : hashes_used + MAX_HISTORY]
        while root.visits < schedule.shape[1]:
            _copy_game(game, history, roots[row], root_hashes[root_starts[row] :])
            if _simulate(tree, game, history, masks[count], schedule, proof):
                rows[count] = row
                starts[count] = hashes_used
                hashes_used += repeats.length(game)
                count += 1
                break
            _back_up(tree, float(game.state.cards))
    return count


@kernel
def summarize(trees: Tree, actions: Array, policy: Array, values: Array, action_values: Array) -> None:
    """Write what each root has found. Actions that the root does not offer are left as they are."""
    odds = stack(ACTIONS, np.float64)
    for row in range(len(actions)):
        tree = _tree_at(trees, row)
        root = tree.nodes[0]
        edges = tree.edges[root.first_edge : root.end_edge]
        value_weight = tree.header[0].value_weight
        actions[row] = edges[_best_with_visits(root, edges, value_weight, root.most_visits)].action
        total = _write_odds(root, edges, value_weight, odds)
        value = 0.0
        for i in range(len(edges)):
            policy[row, edges[i].action] = odds[i] / total
            action_values[row, edges[i].action] = _action_value(root, edges[i])
            value += odds[i] / total * _action_value(root, edges[i])
        values[row] = value


@rule
def _tree_at(trees: Tree, row: int) -> Tree:
    return Tree(trees.header[row], trees.nodes[row], trees.table[row], trees.path[row], trees.edges, trees.edge_count)
