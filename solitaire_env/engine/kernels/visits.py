"""A hash table of the positions that a game has visited, by their fingerprints.

The table grows inside one long array. Each size uses its own slice of it, so growing needs no scratch memory, and
a game with few positions touches little memory. `counts`, unless it is empty, has the visits to each position.
"""

from typing import Any

import numpy as np

from solitaire_env.jit import CACHE_LINE, Array, prefetch, routine, rule, wide

_SMALLEST = 32
#: `fetch_ahead` asks for at most this many slots.
_FETCHED = 64
#: Set in every entry, since 0 stands for a free slot.
_IN_USE = np.uint64(1)


@rule
def size_for(positions: int) -> int:
    """The slots of a table with this many positions: a power of two, at most a quarter of it in use."""
    size = _SMALLEST
    while size < 4 * positions:
        size *= 2
    return size


@rule
def room_for(positions: int) -> int:
    """The length of an array in which a table can grow to this many positions."""
    return 2 * size_for(positions) - _SMALLEST


@rule
def fetch_ahead(table: Array, positions: int) -> None:
    """Start to load a table of this many positions into the processor's cache."""
    size = size_for(positions)
    for offset in range(0, table.itemsize * min(size, _FETCHED) * (positions > 0), CACHE_LINE):
        prefetch(table, table.itemsize * (size - _SMALLEST) + offset)


@rule
def slot_of(table: Array, size: int, fingerprint: Any) -> int:
    """Where the fingerprint is in the table of this size, or else the free slot at which it belongs."""
    first, entry = size - _SMALLEST, fingerprint | _IN_USE
    slot = wide(fingerprint >> np.uint64(32)) & (size - 1)
    while (table[first + slot] != 0) & (table[first + slot] != entry):
        slot = (slot + 1) & (size - 1)
    return first + slot


@routine
def add(table: Array, counts: Array, positions: int, fingerprint: Any) -> int:
    """Note a visit in a table that has this many positions. Return how many it has then."""
    size, larger = size_for(positions), size_for(positions + 1)
    if positions == 0:
        for slot in range(_SMALLEST):
            table[slot] = 0
    slot = slot_of(table, size, fingerprint)
    if table[slot]:
        if len(counts):
            counts[slot] += 1
        return positions
    table[slot] = fingerprint | _IN_USE
    if len(counts):
        counts[slot] = 1
    if larger > size:
        for new in range(larger - _SMALLEST, 2 * larger - _SMALLEST):
            table[new] = 0
        for old in range(size - _SMALLEST, larger - _SMALLEST):
            if table[old]:
                new = slot_of(table, larger, table[old])
                table[new] = table[old]
                if len(counts):
                    counts[new] = counts[old]
    return positions + 1
