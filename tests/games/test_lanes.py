"""The vector operations of compiled code, against NumPy's."""

import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import arrays

from solitaire_env.jit import kernel
from solitaire_env.lanes import LANES, filled, load, pack_bits, shifted, store, store_four, to_bits

ODD_LENGTH = 157


@kernel
def operate(left, right, out, woven):
    a = load(left)
    b = load(right)
    total = filled(3)
    total += a
    results = (a + b, a - b, a * b, a & b, a | b, a == b, a != b, a > b, min(a, b), max(a, 200), 7 - a, total)
    for row, result in enumerate((*results, shifted(a, 13), shifted(a, -1))):
        store(out[row], result)
    store_four(woven, a, b, 9, a > b)
    return to_bits(a & b)


@kernel
def pack(items):
    return pack_bits(items, ODD_LENGTH)


def as_bits(items):
    return sum(1 << place for place, item in enumerate(items) if item)


@given(arrays(np.uint8, LANES), arrays(np.uint8, LANES))
def test_lanes_work_as_arrays_of_bytes_do(a, b):
    expected = [a + b, a - b, a * b, a & b, a | b, a == b, a != b, a > b, np.minimum(a, b), np.maximum(a, 200)]
    expected += [7 - a, a + 3, np.pad(a[13:], (0, 13)), np.pad(a[:-1], (1, 0))]
    out = np.empty((len(expected), LANES), np.uint8)
    woven = np.empty((LANES, 4), np.uint8)
    bits = operate(a, b, out, woven)
    assert (out == expected).all()
    assert ([a, b, np.full(LANES, 9), a > b] == woven.T).all()
    assert bits % 2**64 == as_bits(a & b)


@given(arrays(np.uint8, 3 * LANES))
def test_packed_bits_end_at_the_length(items):
    assert sum(word % 2**64 << 64 * index for index, word in enumerate(pack(items))) == as_bits(items[:ODD_LENGTH])
