"""Large output arrays without the cost of fresh memory."""

import math
import weakref

import numpy as np
from numpy.typing import DTypeLike

from solitaire_env.jit import CACHE_LINE, Array

#: Below this the allocator recycles memory well enough.
_LARGE = 1 << 17
_SPARES = 3


class Recycler:
    """Makes arrays of one shape. It uses an array's memory again only when nothing refers to it any more."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._shape = shape
        self._dtype = np.dtype(dtype)
        self._bytes = math.prod(shape) * self._dtype.itemsize
        self._lent: list[tuple[memoryview, weakref.ref[Array]]] = []

    def empty(self) -> Array:
        """An array of this shape and type, with any contents."""
        if self._bytes < _LARGE:
            return np.empty(self._shape, self._dtype)
        free = [index for index, (_, user) in enumerate(self._lent) if user() is None]
        memory = self._lent.pop(free[-1])[0] if free else self._allocate()
        # Every view of an array over a memoryview keeps that very array alive.
        owner = np.frombuffer(memory, self._dtype)
        self._lent = [*self._lent[1 - _SPARES :], (memory, weakref.ref(owner))]
        return owner.reshape(self._shape)

    def _allocate(self) -> memoryview:
        block = np.empty(self._bytes + CACHE_LINE, np.uint8)
        first = -block.ctypes.data % CACHE_LINE
        return block[first : first + self._bytes].data
