"""Drives the compiled searches: owns their memory, and comes back to Python often enough for Ctrl-C."""

import warnings
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from solitaire_env.cards import pretty
from solitaire_env.engine.compiler import Engine
from solitaire_env.jit import Array

Status = Literal["winnable", "unwinnable", "unknown"]

#: How a kernel's `explore` ends, in the order of its codes. A search that ends at a pause is out of memory.
_STATUSES: tuple[Status, ...] = ("unknown", "winnable", "unwinnable", "unknown")
_PAUSED = 0
_FIRST_POOL = 4096
#: The positions that a kernel makes before it returns to Python.
_SLICE = 100_000
#: Where a bound prunes the search for a win, one in this many of the budget's positions is for the most cards.
_CARDS_SHARE = 6


class Found(NamedTuple):
    """A `Solution`, with its line as actions."""

    status: Status
    line: Array
    cards: int
    nodes: int
    optimal: bool
    reason: str = ""


def search(engine: Engine, start: Array, budget: int, most_cards: bool = True) -> Found:
    """Decide the one state in `start` within `budget` positions, and cut the detours from the best line.

    With `most_cards` False, the search ends as soon as it has a verdict.
    """
    if not engine.definition.HAS_STOCK:
        found = best_first(engine, start, budget)
    elif most_cards and engine.sweep.guide.HAS_BOUND:
        found = _sweep_twice(engine, start, budget)
    else:
        found = _sweep(engine, start, budget, for_win=engine.sweep.guide.HAS_BOUND)
    if found.status == "unwinnable" and found.optimal:
        found = found._replace(reason=f"no line of play brings more than {found.cards} cards home")
    length = engine.detours.shorten(start, found.line)
    return found._replace(line=found.line[:length])


def best_first(engine: Engine, start: Array, budget: int) -> Found:
    """Search a game without a stock exhaustively, from the one state in `start`."""
    kernels = engine.best_first
    queue = np.zeros(1, kernels.QUEUE)

    def explore(nodes: Array, slots: Array, pause: int) -> tuple[int, int]:
        return kernels.explore(queue, nodes, slots, start, pause, budget), int(queue["count"][0])

    status, nodes = _explore_in_pool(explore, kernels.rehash, kernels.NODE, kernels.MOVE_ROOM, budget)
    best = int(queue["best"][0])
    # A node comes after its parent, so its index bounds the length of its line.
    line = np.empty(best + 1, np.uint8)
    first = kernels.trace(nodes, best, line)
    return Found(status, line[first:].copy(), int(nodes["state"]["cards"][best]), len(nodes), status != "unknown")


def _sweep_twice(engine: Engine, start: Array, budget: int) -> Found:
    """Search for a win, with the bound. If there is none, search without it for the most cards."""
    cards_budget = budget // _CARDS_SHARE
    verdict = _sweep(engine, start, budget - cards_budget, for_win=True)
    if verdict.optimal or cards_budget == 0:
        return verdict
    longest = _sweep(engine, start, cards_budget, for_win=False)
    nodes = verdict.nodes + longest.nodes
    if longest.optimal:
        return longest._replace(nodes=nodes)
    better = longest if longest.cards > verdict.cards else verdict
    return verdict._replace(line=better.line, cards=better.cards, nodes=nodes)


def _sweep(engine: Engine, start: Array, budget: int, for_win: bool) -> Found:
    """Search a game with a stock exhaustively. `for_win` drops the positions that are proved to have no win."""
    kernels = engine.sweep
    stock_size = int(start["stock_size"][0, 0])
    memory = kernels.guide.new_memory(start, budget)
    stages = np.zeros(stock_size + 1, kernels.STAGE)
    progress = np.zeros(1, kernels.PROGRESS)
    progress["for_win"] = for_win
    progress["least_stock"] = progress["dropped_stock"] = stock_size + 1

    def explore(nodes: Array, slots: Array, pause: int) -> tuple[int, int]:
        outcome = kernels.explore(progress, stages, nodes, slots, memory, start, pause, budget)
        return outcome, int(progress["count"][0])

    status, nodes = _explore_in_pool(explore, kernels.rehash, kernels.NODE, kernels.MOVE_ROOM, budget)
    if len(nodes):
        path = _path_to(nodes, int(progress["best"][0]))
        line = np.empty(len(path) + 2 * engine.definition.CARDS, np.uint8)
        line = line[: kernels.trace(nodes, path, memory, start, line)]
        cards = int(progress["cards"][0])
    else:
        line = np.empty(0, np.uint8)
        cards = int(start["cards"][0])
    dropped_any = progress["dropped_stock"][0] <= stock_size
    if status == "unwinnable" and dropped_any:
        return Found(status, line, cards, len(nodes), False, _why_lost(engine, start, memory, progress[0]))
    return Found(status, line, cards, len(nodes), status != "unknown")


def _path_to(nodes: Array, index: int) -> Array:
    """The indices of the nodes from the first one to this one."""
    parents = nodes["parent"]
    path = [index]
    while path[-1] > 0:
        path.append(int(parents[path[-1]]))
    return np.array(path[::-1], np.int64)


def _why_lost(engine: Engine, start: Array, memory: Array, progress: np.void) -> str:
    """Put in words how far a search got that dropped some positions and ran out of the others."""
    stock_size = int(start["stock_size"][0, 0])
    example: str = engine.sweep.guide.why_hopeless(memory, progress["dropped"])
    if progress["count"] == 0:
        return example
    if progress["dropped_stock"] >= progress["least_stock"]:
        return f"every line of play comes to a dead end or blocks the waste. In one, {example}"
    left = int(progress["dropped_stock"])
    card = pretty(int(start["stock"][0, 0, left]))
    return (
        f"every line of play has blocked the waste by the time that card {stock_size - left} of the stock, the {card}, "
        f"is turned. In one that lasts so long, {example}"
    )


def _explore_in_pool(
    explore: Callable[[Array, Array, int], tuple[int, int]],
    rehash: Callable[[Array, int, Array], None],
    node: np.dtype[np.void],
    move_room: int,
    budget: int,
) -> tuple[Status, Array]:
    """Run a search to its end in a pool of nodes that grows as it must, and return the status and the nodes made.

    `explore(nodes, slots, pause)` goes on until it has `pause` nodes, and returns its outcome and their number.
    """
    margin = move_room + 1
    nodes = np.empty(_FIRST_POOL, node)
    slots = _new_slots(_FIRST_POOL)
    count = 0
    while True:
        outcome, count = explore(nodes, slots, min(len(nodes) - margin, count + _SLICE))
        if outcome != _PAUSED:
            break
        if count >= len(nodes) - margin:
            try:
                larger = np.empty(min(4 * len(nodes), budget + margin + 1), node)
                slots = _new_slots(len(larger))
            except MemoryError:
                message = f"max_nodes is too large for the memory, so a search stopped after {count:,} positions"
                warnings.warn(message, stacklevel=2)
                break
            larger[:count].view(np.uint8)[:] = nodes[:count].view(np.uint8)
            nodes = larger
            rehash(nodes, count, slots)
    return _STATUSES[outcome], nodes[:count]


def _new_slots(nodes: int) -> Array:
    """A hash table that is at most half full, of a power of two in length."""
    return np.zeros(1 << (2 * nodes - 1).bit_length(), np.uint32)
