"""The value network: its weights, and its compiled forward pass.

The inputs are lists of the indices that are set. The first layer sums their rows for the table, adds each
family's rows to that sum, applies a ReLU, and adds the families up. A second layer with a ReLU follows. The two
outputs are logits: of the share of the remaining cards that will go home, and of a win.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from solitaire_env.games.protocol import Definition
from solitaire_env.jit import CACHE_LINE, Array, numeric, rule
from solitaire_env.simd import LANES, add_rows, add_scaled_rows

#: The first layer is summed in int16, which halves the memory that a position reads. This is its 1.0.
FIXED_ONE = 256
#: The first layer's width is a multiple of this.
WIDTH_STEP = SECOND_WIDTH = LANES
MAX_WIDTH = 1024
SHARE, WIN = range(2)


class ValueNetwork(NamedTuple):
    """The weights. The last row of `second` and the last column of `outputs` are biases."""

    #: int16, a row for each input.
    first: Array
    #: float32, a row for each unit of the first layer.
    second: Array
    #: float32, a row for each output.
    outputs: Array


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    """Return an array of zeros that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    array: Array = memory[start : start + size].view(dtype).reshape(shape)
    return array


def aligned(array: Array) -> Array:
    """Return a copy that starts on a cache line."""
    copy = aligned_zeros(array.shape, array.dtype)
    copy[...] = array
    return copy


def layer_shapes(definition: Definition, width: int) -> tuple[tuple[int, int], ...]:
    """Return the shape of each array of a `ValueNetwork` for a game, with `width` units in the first layer."""
    inputs = sum(math.prod(parts.values()) for parts in definition.VALUE_INPUTS.values())
    return (inputs, width), (width + 1, SECOND_WIDTH), (2, SECOND_WIDTH + 1)


def activations_dtype(lists: int, room: int) -> np.dtype[Any]:
    """Return the record that a forward pass writes, and a backward pass reads. Long fields start on cache lines."""
    fields: list[Any] = [
        ("sums", "i2", (lists, MAX_WIDTH)),  # the first layer before its ReLU: the table's, then each family's
        ("first", "i4", (MAX_WIDTH,)),
        ("levels", "f4", (MAX_WIDTH + LANES,)),  # the first layer's units that are above zero, and their numbers
        ("units", "u2", (MAX_WIDTH + LANES,)),
        ("second", "f4", (SECOND_WIDTH,)),
        ("lists", "u2", (lists, room)),
        ("lengths", "i8", (lists,)),
        ("list_count", "i8"),
        ("unit_count", "i8"),
        ("outputs", "f4", (2,)),
    ]
    return np.dtype([*fields, ("padding", "u1", (-np.dtype(fields).itemsize % CACHE_LINE,))], align=True)


@numeric
def forward(network: ValueNetwork, work: Any) -> None:
    """From the inputs in `work`, a record of activations, fill in the rest. Its outputs are probabilities."""
    width = network.first.shape[1]
    table = work.sums[0]
    first = work.first
    for unit in range(width):
        table[unit] = first[unit] = 0
    add_rows(table, network.first, work.lists[0], work.lengths[0])
    for family in range(1, work.list_count):
        sums = work.sums[family]
        for unit in range(width):
            sums[unit] = table[unit]
        add_rows(sums, network.first, work.lists[family], work.lengths[family])
        for unit in range(width):
            first[unit] += max(sums[unit], np.int16(0))

    # Most units are zero, and the second layer reads only the rows of the others.
    units = work.units
    levels = work.levels
    second = work.second
    count = np.uint64(0)
    for unit in range(width):
        units[count] = unit
        levels[count] = np.float32(first[unit]) * np.float32(1 / FIXED_ONE)
        count += np.uint64(first[unit] > 0)  # A branch here would be mispredicted.
    units[count] = width
    levels[count] = 1
    work.unit_count = count + np.uint64(1)
    for unit in range(SECOND_WIDTH):
        second[unit] = 0
    add_scaled_rows(second, network.second, units, levels, work.unit_count)
    for unit in range(SECOND_WIDTH):
        second[unit] = max(second[unit], np.float32(0))
    for output in range(2):
        logit = network.outputs[output, SECOND_WIDTH]
        for unit in range(SECOND_WIDTH):
            logit += network.outputs[output, unit] * second[unit]
        work.outputs[output] = _sigmoid(logit)


@rule
def _sigmoid(logit: Any) -> Any:
    return np.float32(1) / (np.float32(1) + math.exp(-max(logit, np.float32(-30))))
