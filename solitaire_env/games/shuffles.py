"""Shuffles: PySolFC's numbered deals, and the small generator behind random ones."""

import hashlib
import random
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from solitaire_env.jit import Array, rule, stack, wide
from solitaire_env.utils.checks import is_sequence, whole_number

LAST_DEAL = 10**20 - 1
#: PySolFC shuffles the deals below this one with the generator of Microsoft's FreeCell, and the rest with Python's.
_FIRST_LONG_DEAL = 32000
#: What SplitMix64 adds to its state for each number: 2**64 over the golden ratio.
STRIDE = np.uint64(0x9E3779B97F4A7C15)


def deal_number(value: Any) -> int:
    """Check one deal number."""
    return whole_number("a deal number", value, 1, LAST_DEAL)


def deal_numbers(values: Any) -> Sequence[int]:
    """Check a sequence of deal numbers. A range stays a range, however long it is."""
    if isinstance(values, range):
        numbers: Sequence[int] = values
        for end in (*values[:1], *values[-1:]):
            deal_number(end)
    elif is_sequence(values):
        numbers = tuple(deal_number(value) for value in values)
    else:
        kind = "iterator or set" if isinstance(values, Iterable) else type(values).__name__
        raise TypeError(f"deals must be a sequence of deal numbers, such as range(1, 101), not this {kind}")
    if not numbers:
        raise ValueError("deals is empty: give at least one deal number")
    return numbers


@lru_cache(maxsize=1 << 14)
def numbered_deck(number: int, decks: int, freecell_order: bool) -> bytes:
    """PySolFC's shuffle for a deal number. Cards are dealt from the end."""
    cards = list(range(1, 53)) * decks
    places = range(len(cards) - 1, 0, -1)
    if number < _FIRST_LONG_DEAL:
        if freecell_order:
            cards = [suit * 13 + rank for rank in range(1, 14) for suit in (0, 3, 2, 1)] * decks
        for i in places:
            number = (number * 214013 + 2531011) % 2**31
            j = (number >> 16) % (i + 1)
            cards[i], cards[j] = cards[j], cards[i]
    else:
        draw = random.Random(number).random
        for i in places:
            j = int(draw() * (i + 1))
            cards[i], cards[j] = cards[j], cards[i]
    return bytes(cards)


def generator_state(seed: Any) -> int:
    """The 64 bits that a seed puts in the generator. Near seeds give unrelated streams."""
    seed = whole_number("seed", seed, 0)
    text = seed.to_bytes(max(8, (seed.bit_length() + 7) // 8), "little")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little")


@rule
def mix(bits: Any) -> Any:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@rule
def below(generator: Array, limit: int) -> int:
    """A random number from 0 to `limit - 1`, for a limit up to 2,048. `generator` is one uint64."""
    generator[0] += STRIDE
    return wide(((mix(generator[0]) >> np.uint64(11)) * np.uint64(limit)) >> np.uint64(53))


@rule
def shuffle(cards: Array, count: int, generator: Array) -> None:
    """Shuffle the first `count` cards."""
    # A local copy can stay in a register, since writing a card cannot change it.
    local = stack(1, np.uint64)
    local[0] = generator[0]
    for i in range(count - 1, 0, -1):
        j = np.uint64(below(local, i + 1))
        cards[i], cards[j] = cards[j], cards[i]
    generator[0] = local[0]


@rule
def random_deck(deck: Array, generator: Array) -> None:
    """Fill `deck` with one or more whole decks, shuffled together."""
    for first in range(0, len(deck), 52):
        for i in range(52):
            deck[first + i] = i + 1
    shuffle(deck, len(deck), generator)
