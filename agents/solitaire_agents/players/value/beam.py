"""A beam search that sees the stock, and ranks positions by the value network's chance of a win.

It has a stage for each size of the stock. A stage searches the turns of all its positions together, with the next
card face down, as the network expects. The best ends of those turns get the true card, and start the next stage.
"""

from typing import Any, NamedTuple

import numpy as np

from solitaire_agents.players.value.files import ValueWeights
from solitaire_agents.players.value.network import aligned_zeros
from solitaire_agents.players.value.searcher import Searcher, turns_of
from solitaire_env import Game, Solution
from solitaire_env.cards import NO_CARD
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array

#: The widest pass, which holds about 300 MB.
MOST_WIDTH = 50_000
#: The first pass's width. Each further one is `_WIDENING` times as wide, so an easy deal ends early.
_FIRST_WIDTH, _WIDENING = 200, 4
# The next five were tuned on deals above 20,000.
#: One in this many of a stage's positions goes on to the next stage.
_KEPT = 10
#: So large that the cards expected only tell hopeless positions apart.
_WIN_BONUS = 5000.0
#: An end's rank is the logarithm of its chance to win, plus this much for each card expected.
_CARD_WEIGHT = 0.02
#: The n-th best end with the same waste loses this times log(n). Otherwise near copies of a few would fill the beam.
_CROWDING = 0.25
#: The last stage, which is the rest of the game and needs no network, is this many times as wide as the others.
_LAST_STAGE = 10


class _Stage(NamedTuple):
    """What is kept of a stage, to trace a line through it."""

    parents: Array
    actions: Array
    #: For each start, the node of the stage before whose turn led to it, and whether that turn ended with a draw.
    origins: Array
    drawn: Array


def widening_beam(game: Game, weights: ValueWeights, budget: int) -> Solution:
    """Make wider and wider passes, until one wins or no wider one fits into `budget` positions."""
    best, nodes, width = Solution("unknown", [], game.cards, 0), 0, _FIRST_WIDTH
    while best.status == "unknown":
        affordable = min((budget - nodes) // (game.stock_size + _LAST_STAGE) - game.definition.ACTIONS, MOST_WIDTH)
        last = affordable < 2 * width
        if affordable < 1:
            break
        tried = beam_pass(game, weights, affordable if last else width)
        best, nodes, width = max(best, tried, key=lambda each: each.cards), nodes + tried.nodes, width * _WIDENING
        if last:
            break
    return Solution(best.status, best.moves, best.cards, nodes)


def beam_pass(game: Game, weights: ValueWeights, width: int) -> Solution:
    """One pass, which makes about `width` positions at each size of the stock. It never gives "unwinnable"."""
    definition, turns = game.definition, turns_of(game.id)
    kernels: Any = instantiate("solitaire_agents.players.value.beam_kernels", definition)
    room = _LAST_STAGE * width + definition.ACTIONS
    pool, heap, wastes = aligned_zeros((room,), turns.NODE), np.empty(room, np.int64), np.empty(room, np.uint64)
    slots, activations = np.zeros(2 << room.bit_length(), np.uint32), aligned_zeros((1,), turns.ACTIVATIONS)
    searcher = Searcher(weights.network, _WIN_BONUS, 0, 0, pool, slots, heap, np.empty(0, np.uint8), activations)

    starts = game.episode.state()
    stock = starts["stock"][0, 0, : game.stock_size].tolist()
    starts["stock"] = NO_CARD
    stages: list[_Stage] = []
    origins = drawn = np.empty(0, np.int64)
    best = (game.cards, 0, 0)
    while len(starts):
        nodes = pool[: kernels.search_stage(starts, searcher, wastes, width if stock else _LAST_STAGE * width)]
        cards = nodes["state"]["cards"]
        if cards.max() > best[0]:
            best = int(cards.max()), len(stages), int(cards.argmax())
        stages.append(_Stage(nodes["parent"].copy(), nodes["action"].copy(), origins, drawn))
        if not stock:
            break
        ends = np.flatnonzero(nodes["ending"] != turns.GOES_ON)
        origins = ends[_best_first(nodes["win"][ends], nodes["cards"][ends], wastes[ends])[: width // _KEPT + 1]]
        drawn, starts = nodes["ending"][origins] == turns.BY_DRAWING, np.empty(len(origins), starts.dtype)
        kernels.turn_up(pool, origins, stock.pop(), starts)

    home, stage, node = best
    line = _trace(stages[: stage + 1], node, definition.ACTION_OF[definition.TURN])
    length = game.variant.engine.detours.shorten(game.episode.state(), line)
    moves = [definition.MOVES[action] for action in line[:length].tolist()]
    made = sum(len(stage.parents) for stage in stages)
    return Solution("winnable" if home == definition.CARDS else "unknown", moves, home, made)


def _best_first(wins: Array, cards: Array, wastes: Array) -> Array:
    """The order in which to keep the ends of turns that have these chances to win, expected cards and wastes."""
    ranks = np.log(wins.astype(np.float64)) + _CARD_WEIGHT * cards
    order = np.lexsort((-ranks, wastes))
    better_alike = np.arange(len(order)) - np.searchsorted(wastes[order], wastes[order])
    ranks[order] -= _CROWDING * np.log1p(better_alike)
    return np.argsort(-ranks, kind="stable")


def _trace(stages: list[_Stage], node: int, draw: int) -> Array:
    """The actions that lead from the game's position to a node of the last of `stages`."""
    backwards = []
    for stage in reversed(stages):
        while stage.parents[node] >= 0:
            backwards.append(stage.actions[node])
            node = stage.parents[node]
        if len(stage.origins):
            start = -1 - stage.parents[node]
            backwards += [draw] * bool(stage.drawn[start])
            node = stage.origins[start]
    return np.array(backwards[::-1], np.uint8)
