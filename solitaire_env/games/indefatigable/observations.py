"""What an agent sees of Indefatigable. The layouts are in docs/indefatigable.md, and are frozen."""

import numpy as np

from solitaire_env.cards import CODES, NO_CARD, rank
from solitaire_env.games.indefatigable.rules import PILES, are_neighbours
from solitaire_env.games.protocol import ONE, UNLIMITED, State, four
from solitaire_env.jit import Array, copy_bytes, keep_scalar, rule, stack, wide

CARDS_HIGH = np.array([PILES] * 52 + [26] * 52 + [UNLIMITED], np.uint8)
FEATURE_SHAPE = (PILES, 28, 8)

_ROOM = 72
# By the number of cards that cover a card, and then by its pile's size and its level; level 0 is at home.
_COVERED = [240, 150, 100, 70, 50, 40] + [30] * 26
_NEAR = np.array([[_COVERED[size - level] * (level > 0) for level in range(32)] for size in range(27)], np.uint8)
# By the number of cards that must go home first.
_SOON = np.array([240, 190, 155, 130, 110, 95, 80, 68, 56, 46, 38, 30, 0, 0, 0, 0], np.uint8)
# The lower cards of a card's suit, as bits.
_LOWER = np.array([0, *((1 << card) - (1 << (card - int(rank(card)) + 1)) for card in range(1, 53))], np.int64)


@rule
def write_cards(state: State, out: Array) -> None:
    copy_bytes(out, state.pile[1:], 52)
    copy_bytes(out[52:], state.level[1:], 52)
    out[104] = state.redeals


@rule
def write_features(state: State, out: Array) -> None:
    near, soon = stack(_ROOM, np.uint8), stack(_ROOM, np.uint8)
    for card in range(1, CODES):
        keep_scalar()
        near[card] = _NEAR[state.size[state.pile[card]], state.level[card]]
    for each in range(4):
        copy_bytes(soon[state.foundation[each] + 1 :], _SOON, 16)

    # Plain loops over bytes, which the compiler turns into a few vector instructions.
    described = stack(_ROOM, np.uint32)
    for card in range(2, 53):
        pile, under = state.pile[card], state.under[card]
        described[card] = four(
            soon[card],
            near[card - 1] * (state.pile[card - 1] != pile),
            near[card + 1] * (state.pile[card + 1] != pile),
            ONE * ((under == np.uint8(card - 1)) | (under == np.uint8(card + 1))),
        )
    described[NO_CARD] = 0

    empty = 0
    for pile in range(1, PILES + 1):
        # Play leaves at most three cards under the run on top, so five cards describe a pile.
        top = foot = wide(state.top[pile])
        while are_neighbours(foot, state.under[foot]):
            foot = wide(state.under[foot])
        first = wide(state.under[foot])
        second = wide(state.under[first])
        third = wide(state.under[second])
        size, buried = wide(state.size[pile]), wide(state.level[first])
        # A card blocks when it must move aside before a lower card of its suit can go home.
        blocks = _LOWER[foot] & (1 << first | 1 << second | 1 << third) != 0
        blocks_below = (_LOWER[first] & (1 << second | 1 << third)) | (_LOWER[second] & 1 << third) != 0
        row = (pile - 1) * 7
        out[row] = described[top]
        out[row + 1] = described[foot]
        out[row + 2] = described[first]
        out[row + 3] = described[second]
        out[row + 4] = described[third]
        out[row + 5] = four(min(size, 15) * 16, (size - buried) * 20, ONE * (top < foot), ONE * (top > foot))
        out[row + 6] = four(ONE * (size == 0), min(buried, 3) * 80, ONE * blocks, ONE * blocks_below)
        empty += size == 0

    redeals = wide(state.redeals)
    out[PILES * 7] = four(ONE * (redeals > 0), ONE * (redeals > 1), min(redeals, 10) * 24, (state.cards - 4) * 5)
    out[PILES * 7 + 1] = four(ONE * (empty > 0), ONE * (empty > 1), ONE * (empty > 2), empty * 20)
