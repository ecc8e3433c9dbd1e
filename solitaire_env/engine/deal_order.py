"""The order in which a list of deals is gone through."""

import hashlib
from functools import lru_cache

DEAL_ORDERS = ("shuffled", "listed", "random")
#: With fewer bits, the bijection would reach only some of the orders of a short list.
_MIN_BITS = 4


def place_in_share(count: int, share: int, shares: int, dealt: int) -> tuple[int, int]:
    """Split a list of `count` deals into `shares`. Return the round and the place of a share's next deal.

    Shares take the places in turn. Any that are left over go to the last shares, which are the games that
    Stable-Baselines3's `evaluate_policy` asks for an episode more.

    Args:
        count: The length of the list.
        share: The share, from 0.
        shares: How many there are.
        dealt: How many deals the share has had.
    """
    rows, left_over = divmod(count, shares)
    if rows == 0:
        return dealt, share % count
    left_over_index = share - (shares - left_over)
    lap, row = divmod(dealt, rows + 1 if left_over_index >= 0 else rows)
    return lap, row * shares + (share if row < rows else left_over_index)


def shuffled_place(count: int, key: int, lap: int, place: int) -> int:
    """The item at `place` in a permutation of `range(count)`, which is another for each `key` and `lap`.

    A list may have 10**20 deals, so the permutation is never written out. It is a bijection of the numbers of as many
    bits, applied again until the result is in range (cycle walking: Black and Rogaway, 2002).
    """
    bits = max((count - 1).bit_length(), _MIN_BITS)
    mask = (1 << bits) - 1
    while True:
        for round_key in _round_keys(key, lap):
            place = (place + round_key) * (round_key >> 64 | 1) & mask
            place ^= place >> bits // 2
        if place < count:
            return place


@lru_cache(maxsize=64)
def _round_keys(key: int, lap: int) -> tuple[int, ...]:
    digest = hashlib.blake2b(f"{key} {lap}".encode()).digest()
    return tuple(int.from_bytes(digest[first : first + 16], "little") for first in range(0, len(digest), 16))
