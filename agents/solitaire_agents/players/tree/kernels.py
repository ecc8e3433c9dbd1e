"""The compiled part of the tree search. This is a template: see `solitaire_env.games.templates`.

Nodes hold no positions. Each simulation plays its moves again from the root, with the env's own rules and history, so
its masks and its end are exactly the env's.
"""

import math
from typing import Any

import numpy as np

from solitaire_agents.players.tree.trees import BARE_NODE_BYTES, EDGE, MAX_CONSIDERED, NO_NODE, NODE, Tree
from solitaire_env.games.protocol import Definition
from solitaire_env.games.shuffles import mix
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import (
    CACHE_LINE,
    Array,
    Record,
    clone,
    copy_bytes,
    keep_scalar,
    kernel,
    prefetch,
    routine,
    rule,
    stack,
    tail,
    view,
    wide,
)

definition: Definition = globals()["definition"]
play = instantiate("solitaire_env.engine.kernels.play", definition)
repeats = instantiate("solitaire_env.engine.kernels.repeats", definition)
stock = instantiate("solitaire_env.engine.kernels.stock", definition)

ACTIONS = definition.ACTIONS
CARDS = definition.CARDS
MOVE_ROOM = play.MOVE_ROOM
MAX_HISTORY = repeats.MAX_HISTORY
_EPISODE_BYTES = play.EPISODE.itemsize
_EDGE_BYTES = EDGE.itemsize

#: An edge ends after this many forced moves, since they could go round for ever.
_MAX_FORCED = 256
#: The seed adds up to this much to each logit of a root, to break ties.
_TIE_BREAK = 1e-4
#: Stands for a logit of minus infinity, so that scores can be subtracted.
_LOWEST_LOGIT = -1e30
#: Taken off a score, this puts it below all others.
_RULED_OUT = 1e100
#: So much of a tree's tags, and of a node with its edges, is loaded ahead of its turn.
_PREFETCHED_BYTES = 3 * CACHE_LINE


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


@routine
def _play_edge(
    game: Record, history: Array, edge: Record, luck: Any, mask: Array, actions: Array, proof: Array
) -> tuple[Any, int]:
    """Play the edge's action and the forced moves after it. At a new node, write its `mask` and list its `actions`.

    Returns:
        The new luck, and the number of actions listed.
    """
    action = wide(edge.action)
    # A known node's legal moves are not needed again, unless a test for a loss is due: see `play.judge`.
    if edge.is_plain and edge.child != NO_NODE and game.patience % (play.PATIENCE // 2) != 1:
        repeats.leave(game, action, history)
        play.move_cards(game, action)
        return luck, wide(0)
    sample = wide(edge.visits)
    count = 0
    for forced in range(_MAX_FORCED):
        if edge.child == NO_NODE:
            edge.is_plain = forced == 0
            if stock.size(game.state):
                sample, luck = _arrange_stock(game.state, action, sample, luck)
        repeats.leave(game, action, history)
        play.move(game, action, proof)
        repeats.write_mask(game, history, mask)
        count = play.list_actions(mask, actions)
        if count > 1 or play.has_ended(game):
            break
        action = wide(actions[0])
    return luck, count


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
def _best_edge(node: Record, edges: Array, value_weight: float, visits: int, penalty: float) -> int:
    """Return the edge with the highest score, less `penalty` for each visit by which it differs from `visits`."""
    weight = _weight(node, value_weight)
    best = 0
    highest = -np.inf
    for i in range(len(edges)):
        keep_scalar()
        score = _score(node, edges[i], weight) - penalty * abs(wide(edges[i].visits) - visits)
        best = i if score > highest else best
        highest = max(highest, score)
    return best


@rule
def _fewest_visits(edges: Array) -> int:
    fewest = wide(edges[0].visits)
    for i in range(1, len(edges)):
        keep_scalar()
        fewest = min(fewest, wide(edges[i].visits))
    return fewest


@routine
def _most_neglected(node: Record, edges: Array, value_weight: float) -> int:
    """Return the edge whose share of the visits is furthest below its probability under the improved policy."""
    # Two probabilities differ by at most half the difference of their logits. So the winner of this comparison is
    # the answer, unless some edge has had fewer visits. Only then is the softmax needed.
    best = _best_edge(node, edges, value_weight, wide(0), 2 / (1 + node.visits))
    if edges[best].visits == 0 or edges[best].visits == _fewest_visits(edges):
        return best
    odds = stack(ACTIONS, np.float64)
    total = _write_odds(node, edges, value_weight, odds)
    highest = -np.inf
    for i in range(len(edges)):
        deficit = odds[i] / total - edges[i].visits / (1 + node.visits)
        best = i if deficit > highest else best
        highest = max(highest, deficit)
    return best


# Growing a tree


@rule
def _node_at(tree: Tree, offset: int) -> Record:
    return view(tail(tree.memory, offset), 1, NODE)[0]


@rule
def _tag_of(key: Any) -> int:
    return wide(key >> np.uint64(56)) | 1


@rule
def _slot_of(tree: Tree, key: Any) -> int:
    """Return the slot of the table that holds the node with this key, or else the free slot where it belongs."""
    last = len(tree.table) - 1
    slot = wide(key >> np.uint64(1)) & last
    while tree.tags[slot]:
        if tree.tags[slot] == _tag_of(key) and _node_at(tree, tree.table[slot]).key == key:
            break
        slot = (slot + 1) & last
    return slot


@routine
def _add_node(tree: Tree, key: Any, actions: Array) -> int:
    """Add a node with an edge for each of the `actions`, and return its offset. `_expand` fills in the rest."""
    offset = tree.used[0]
    count = len(actions)
    tree.used[0] += BARE_NODE_BYTES + count * _EDGE_BYTES
    tree.header[0].newest = offset
    node = _node_at(tree, offset)
    node.key = key
    node.visits = 0
    node.most_visits = 0
    node.edge_count = count
    for i in range(count):
        edge = node.edges[i]
        edge.action = actions[i]
        edge.logit = 0
        edge.value = 0
        edge.visits = 0
        edge.child = NO_NODE
        edge.is_plain = False
    return wide(offset)


@rule
def _back_up(tree: Tree, value: float) -> None:
    """Add the result of a simulation to the means along its path."""
    for depth in range(tree.header[0].depth):
        node = _node_at(tree, tree.path[depth].node)
        edge = node.edges[tree.path[depth].choice]
        edge.visits += 1
        edge.value += (value - edge.value) / edge.visits
        node.visits += 1
        node.most_visits = max(node.most_visits, edge.visits)
        node.value += (value - node.value) / (node.visits + 1)


@rule
def _expand(tree: Tree, logits: Array, value: float, cards: int) -> bool:
    """Give the newest node the network's answer, and back it up. Return whether that is finite."""
    header = tree.header[0]
    node = _node_at(tree, header.newest)
    edges = node.edges[: node.edge_count]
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
        if header.newest == header.root:
            edges[i].logit += _TIE_BREAK * (mix(header.seed + np.uint64(i)) / 2.0**64)
    node.value = min(max(value, cards), CARDS)
    _back_up(tree, float(node.value))
    return True


@rule
def _simulate(tree: Tree, game: Record, history: Array, mask: Array, schedule: Array, proof: Array) -> bool:
    """Play `game` down from the root. Return True at a new node, which needs the network, or False at the end."""
    header = tree.header[0]
    luck = header.seed
    offset = header.root
    actions = stack(MOVE_ROOM, np.uint8)
    # Only a game whose `is_one_way` is wrong can make a cycle, and so use up the path.
    for depth in range(len(tree.path)):
        node = _node_at(tree, offset)
        edges = node.edges[: node.edge_count]
        if depth == 0:
            visits = wide(schedule[min(len(edges), MAX_CONSIDERED), node.visits])
            choice = _best_edge(node, edges, header.value_weight, visits, _RULED_OUT)
        else:
            choice = _most_neglected(node, edges, header.value_weight)
        edge = edges[choice]
        tree.path[depth].node = offset
        tree.path[depth].choice = choice
        header.depth = depth + 1
        _prefetch_start(tail(tree.memory, edge.child), _PREFETCHED_BYTES)

        luck_before = luck
        luck, count = _play_edge(game, history, edge, luck, mask, actions, proof)
        if play.has_ended(game):
            break
        if edge.child != NO_NODE:
            offset = edge.child
            continue

        # Lines that meet share a node, unless they have a history, on which the mask depends.
        if game.seen and luck == luck_before:
            edge.child = _add_node(tree, np.uint64(0), actions[:count])  # It is never looked up, so it needs no key.
            return True
        key = play.fingerprint(game.state)  # The stock is sorted, so it tells no lines apart.
        if game.seen:
            key ^= mix(np.uint64(1 + offset + choice * _EDGE_BYTES))
        slot = _slot_of(tree, key)
        is_new = tree.tags[slot] == 0
        if is_new:
            tree.tags[slot] = _tag_of(key)
            tree.table[slot] = _add_node(tree, key, actions[:count])
        offset = tree.table[slot]
        if luck == luck_before:
            edge.child = offset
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
    """Start to load what a tree will need first. The other trees and the network have pushed it out of the cache."""
    _prefetch_start(tree.tags, _PREFETCHED_BYTES)
    for depth in range(tree.header[0].depth):
        _prefetch_start(tail(tree.memory, tree.path[depth].node), _PREFETCHED_BYTES)


# The kernels. `trees` is a batch of them, with one for each of `roots`.


@kernel
def plant(trees: Tree, roots: Array, masks: Array, seed: Any) -> None:
    """Sort each root's stock, so that nothing depends on its true order, and make the root's node."""
    actions = stack(MOVE_ROOM, np.uint8)
    for row in range(len(roots)):
        tree = _tree_at(trees, row)
        stock.sort(roots[row].state)
        key = stock.visible_key(roots[row].state)
        tree.header[0].seed = mix(seed ^ key)
        count = play.list_actions(masks[row], actions)
        tree.header[0].root = _add_node(tree, key, actions[:count])
        _node_at(tree, tree.header[0].root).value = roots[row].state.cards  # For a game that has ended, this stays.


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
        root = _node_at(tree, tree.header[0].root)
        if root.edge_count == 1:
            continue
        game = leaves[count]
        history = tail(hashes, hashes_used)
        while root.visits < schedule.shape[1]:
            _copy_game(game, history, roots[row], tail(root_hashes, root_starts[row]))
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
        root = _node_at(tree, tree.header[0].root)
        edges = root.edges[: root.edge_count]
        value_weight = tree.header[0].value_weight
        actions[row] = edges[_best_edge(root, edges, value_weight, wide(root.most_visits), _RULED_OUT)].action
        total = _write_odds(root, edges, value_weight, odds)
        value = 0.0
        for i in range(len(edges)):
            policy[row, edges[i].action] = odds[i] / total
            action_values[row, edges[i].action] = _action_value(root, edges[i])
            value += odds[i] / total * _action_value(root, edges[i])
        values[row] = value


@rule
def _tree_at(trees: Tree, row: int) -> Tree:
    return Tree(trees.header[row], trees.tags[row], trees.table[row], trees.path[:, row], trees.memory, trees.used)
