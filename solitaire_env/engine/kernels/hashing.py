"""Hashing and comparing arrays of 64-bit words."""

from typing import Any

import numpy as np

from solitaire_env.games.shuffles import STRIDE, mix
from solitaire_env.jit import Array, rule


@rule
def hash_words(words: Array, count: int) -> Any:
    """A uint64 hash of the first `count` words. `States.keys` shows it to users, so it never changes."""
    total = np.uint64(0)
    for i in range(count):
        total += mix(words[i] + np.uint64(i + 1) * STRIDE)
    return total


@rule
def same_words(first: Array, second: Array, count: int) -> bool:
    """Whether the first `count` words are equal."""
    difference = np.uint64(0)
    for i in range(count):
        difference |= first[i] ^ second[i]
    return bool(difference == 0)
