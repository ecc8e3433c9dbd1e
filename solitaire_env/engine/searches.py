"""Drives the compiled searches: owns their memory, and comes back to Python often enough for Ctrl-C."""

import warnings
from typing import Any, Literal, NamedTuple

import numpy as np

from solitaire_env.engine.compiler import Engine
from solitaire_env.jit import Array

Status = Literal["winnable", "unwinnable", "unknown"]

_FIRST_POOL = 4096
#: With a stock, the exhaustive search gets this many positions, or one in `_PROOF_SHARE` of a larger budget.
_ENDGAME_NODES, _PROOF_SHARE = 100_000, 50
#: The positions that a kernel makes before it returns to Python.
_SLICE = 250_000
#: The beam's first width. Each further pass is wider by `_WIDENING`, so an easy deal ends early.
_FIRST_WIDTH, _WIDENING = 1000, 8


class Found(NamedTuple):
    """A verdict, the best line as actions, the cards that it brings home, and the positions made."""

    status: Status
    line: Array
    cards: int
    nodes: int


def search(engine: Engine, start: Array, budget: int) -> Found:
    """Decide the one state in `start` within `budget` positions, and cut the detours from the best line."""
    stock = int(start["stock_size"][0, 0]) if engine.definition.HAS_STOCK else 0
    # A proof is out of reach while much of a stock remains, so the beam gets most of a large budget.
    for_a_proof = max(min((budget + 1) // 2, _ENDGAME_NODES), budget // _PROOF_SHARE)
    found = best_first(engine, start, for_a_proof if stock else budget)
    width = _FIRST_WIDTH
    while stock and found.status == "unknown":
        affordable = (budget - found.nodes) // (stock + 1) - engine.definition.ACTIONS
        last = affordable < 4 * width
        if affordable < 1:
            break
        try:
            tried = _beam(engine, start, affordable if last else width, stock)
        except MemoryError:
            _warn_of_memory(found.nodes)
            break
        found = max(found, tried, key=lambda each: each.cards)._replace(nodes=found.nodes + tried.nodes)
        if last:
            break
        width *= _WIDENING
    return found._replace(line=found.line[: engine.detours.shorten(start, found.line)])


def best_first(engine: Engine, start: Array, budget: int) -> Found:
    """Search exhaustively from the one state in `start`, in a pool that grows up to `budget` positions."""
    kernels = engine.best_first
    margin = kernels.MOVE_ROOM + 1
    queue, nodes, slots = np.zeros(1, kernels.QUEUE), np.empty(_FIRST_POOL, kernels.NODE), _slots(_FIRST_POOL)
    count = 0
    while True:
        outcome = kernels.explore(queue, nodes, slots, start, min(len(nodes) - margin, count + _SLICE), budget)
        count = int(queue["count"][0])
        if outcome != kernels.PAUSED:
            break
        if count >= len(nodes) - margin:
            try:
                larger = np.empty(min(4 * len(nodes), budget + margin + 1), kernels.NODE)
                slots = _slots(len(larger))
            except MemoryError:
                _warn_of_memory(count)
                break
            larger[:count].view(np.uint8)[:] = nodes[:count].view(np.uint8)
            nodes = larger
            kernels.rehash(nodes, count, slots)
    best = int(queue["best"][0])
    status: Status = "winnable" if outcome == kernels.WON else "unwinnable" if outcome == kernels.DRY else "unknown"
    return Found(status, _trace(kernels, nodes, best), int(nodes["state"]["cards"][best]), count)


def _beam(engine: Engine, start: Array, width: int, stock: int) -> Found:
    """One pass, which makes about `width` positions at each size of the stock."""
    kernels, pools = engine.beam, engine.best_first
    stride = width + engine.definition.ACTIONS
    queues, nodes = np.zeros(2, pools.QUEUE), np.empty((2, 2 * stride), pools.NODE)
    slots = np.stack([_slots(2 * stride)] * 2)
    trail, tally = np.empty(stride * (stock + 1), kernels.STEP), np.zeros(4, np.int64)
    for stage in range(stock + 1):
        here, stop = stage % 2, int(tally[kernels.NODES]) + width
        for pause in (*range(stop - width + _SLICE, stop, _SLICE), stop):
            kernels.run_stage(queues, nodes, slots, here, start, trail, tally, pause)
        queues[here], slots[here] = 0, 0
    cards = int(tally[kernels.BEST_CARDS])
    line = _trace(pools, trail, int(tally[kernels.BEST]))
    return Found("winnable" if cards == engine.definition.CARDS else "unknown", line, cards, int(tally[kernels.NODES]))


def _warn_of_memory(nodes: int) -> None:
    warnings.warn(
        f"max_nodes is too large for the memory: a search stopped after {nodes:,} positions, and kept its best line",
        stacklevel=4,
    )


def _slots(nodes: int) -> Array:
    """A hash table that is at most half full, of a power of two in length."""
    return np.zeros(1 << (2 * nodes - 1).bit_length(), np.int32)


def _trace(kernels: Any, nodes: Array, index: int) -> Array:
    # A node comes after its parent, so its index bounds the length of its line.
    line = np.empty(index + 1, np.uint8)
    return line[kernels.trace(nodes, index, line) :].copy()
