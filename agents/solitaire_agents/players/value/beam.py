"""A beam search that sees the stock, and ranks positions by the value network's chance of a win.

It has a stage for each size of the stock. A stage searches the turns of all its positions together, with the next
card face down, as the network expects. The best ends of those turns get the true card, and start the next stage,
unless the solver's bound proves them lost.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from solitaire_agents.players.value.files import ValueWeights
from solitaire_agents.players.value.network import aligned_zeros
from solitaire_agents.players.value.searcher import Searcher, turns_of
from solitaire_env import Game, Solution
from solitaire_env.cards import NO_CARD
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array

#: The widest pass, which holds about 300 MB.
MAX_WIDTH = 50_000
#: The first pass's width. Each further one is `_WIDENING` times as wide, so an easy deal ends early.
_FIRST_WIDTH = 200
_WIDENING = 4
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


class _Best(NamedTuple):
    """The node that has the most cards at home."""

    cards: int
    stage: int
    node: int


def widening_beam(game: Game, weights: ValueWeights, budget: int) -> Solution:
    """Make wider and wider passes, until one wins or no wider one fits into `budget` positions."""
    best = Solution("unknown", [], game.cards, 0)
    nodes = 0
    width = _FIRST_WIDTH
    while best.status == "unknown":
        affordable = min((budget - nodes) // (game.stock_size + _LAST_STAGE) - game.definition.ACTIONS, MAX_WIDTH)
        if affordable < 1:
            break
        is_last = affordable < 2 * width
        tried = beam_pass(game, weights, affordable if is_last else width)
        nodes += tried.nodes
        if tried.cards > best.cards:
            best = tried
        if is_last:
            break
        width *= _WIDENING
    return replace(best, nodes=nodes)


def beam_pass(game: Game, weights: ValueWeights, width: int) -> Solution:
    """One pass, which makes about `width` positions at each size of the stock. It never gives "unwinnable"."""
    definition = game.definition
    turns = turns_of(game.id)
    kernels = instantiate("solitaire_agents.players.value.beam_kernels", definition)
    searcher = _new_searcher(game, weights, room=_LAST_STAGE * width + definition.ACTIONS)
    wastes = np.empty(len(searcher.nodes), np.uint64)

    starts = game.episode.state()
    memory = kernels.guide.new_memory(starts, width * game.stock_size + 1)
    stock = starts["stock"][0, 0, : game.stock_size].tolist()
    starts["stock"] = NO_CARD
    stages: list[_Stage] = []
    origins = drawn = np.empty(0, np.int64)
    best = _Best(game.cards, stage=0, node=0)
    while len(starts):
        stage_width = width if stock else _LAST_STAGE * width
        nodes = searcher.nodes[: kernels.search_stage(starts, searcher, wastes, stage_width)]
        cards = nodes["state"]["cards"]
        if cards.max() > best.cards:
            best = _Best(int(cards.max()), len(stages), int(cards.argmax()))
        stages.append(_Stage(nodes["parent"].copy(), nodes["action"].copy(), origins, drawn))
        if not stock:
            break
        ends = np.flatnonzero(nodes["ending"] != turns.GOES_ON)
        ends = ends[_best_first(nodes["win"][ends], nodes["cards"][ends], wastes[ends])]
        starts = np.empty(width // _KEPT + 1, starts.dtype)
        kept = kernels.turn_up(searcher.nodes, ends, stock.pop(), memory, starts)
        starts = starts[:kept]
        origins = ends[:kept].copy()
        drawn = nodes["ending"][origins] == turns.BY_DRAWING

    line = _trace(stages[: best.stage + 1], best.node, definition.ACTION_OF[definition.TURN])
    length = game.variant.engine.detours.shorten(game.episode.state(), line)
    moves = [definition.MOVES[action] for action in line[:length].tolist()]
    made = sum(len(stage.parents) for stage in stages)
    won = best.cards == definition.CARDS
    return Solution("winnable" if won else "unknown", moves, best.cards, made, optimal=won)


def _new_searcher(game: Game, weights: ValueWeights, room: int) -> Searcher:
    """The value player's memory for a search of up to `room` positions."""
    turns = turns_of(game.id)
    nodes = aligned_zeros((room,), turns.NODE)
    slots = np.zeros(2 << room.bit_length(), np.uint32)
    heap = np.empty(room, np.int64)
    activations = aligned_zeros((1,), turns.ACTIVATIONS)
    return Searcher(weights.network, _WIN_BONUS, 0, 0, nodes, slots, heap, np.empty(0, np.uint8), activations)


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
            if stage.drawn[start]:
                backwards.append(draw)
            node = stage.origins[start]
    return np.array(backwards[::-1], np.uint8)
