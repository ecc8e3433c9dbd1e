"""Hashing and comparing arrays of 64-bit words."""

from typing import Any

import numpy as np

from solitaire_env.games.shuffles import mix
from solitaire_env.jit import Array, rule


@rule
def hash_words(words: Array, count: int) -> Any:
    total = np.uint64(0)
    for i in range(count):
        total += mix(words[i] + np.uint64(i + 1) * np.uint64(0x9E3779B97F4A7C15))
    return total


@rule
def same_words(first: Array, second: Array, count: int) -> bool:
    difference = np.uint64(0)
    for i in range(count):
        difference |= first[i] ^ second[i]
    return bool(difference == 0)
