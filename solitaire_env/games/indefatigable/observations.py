"""What an agent sees of Indefatigable. The layouts are in docs/observations.md, and are frozen."""

import numpy as np

from solitaire_env.cards import ACE, CODES, DECK_SIZE, NO_CARD, card_of, rank
from solitaire_env.games.indefatigable.rules import HOME, PILES
from solitaire_env.games.protocol import ONE, UNLIMITED, State, four
from solitaire_env.games.tokens import CHUNK
from solitaire_env.jit import Array, bit_length, copy_bytes, count_bits, keep_scalar, rule, stack, view, wide

CARDS_HIGH = np.array([PILES] * 52 + [26] * 52 + [UNLIMITED], np.uint8)
FEATURE_SHAPE = (PILES, 28, 8)

_ROOM = 72
#: The card codes, rounded up to whole vector registers. The state's padding fills the rest.
_LANES = 56
_PILE_CODES = PILES + 1
_IN_ORDER = np.arange(_ROOM, dtype=np.uint8)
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
def lay_out(state: State, cards: Array, sizes: Array) -> None:
    count = 0
    for home in range(3, -1, -1):
        copy_bytes(cards[count:], _IN_ORDER[card_of(home, ACE) :], CHUNK)
        sizes[PILES + home] = rank(wide(state.foundation[home]))
        count += sizes[PILES + home]
    beneath = stack(_PILE_CODES, np.uint8)  # By pile: the place in `cards` before its bottom card.
    beneath[HOME] = DECK_SIZE
    for pile in range(PILES, 0, -1):
        beneath[pile] = count - 1
        sizes[pile - 1] = state.size[pile]
        count += state.size[pile]
    for card in range(1, DECK_SIZE + 1):
        keep_scalar()
        cards[beneath[state.pile[card]] + state.level[card]] = card


@rule
def write_features(state: State, out: Array) -> None:
    near = stack(_ROOM, np.uint8)
    soon = stack(_ROOM, np.uint8)
    for card in range(1, CODES):
        keep_scalar()
        near[card] = _NEAR[state.size[state.pile[card]], state.level[card]]
    for home in range(4):
        copy_bytes(soon[state.foundation[home] + 1 :], _SOON, 16)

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
    on_higher = 0  # The cards that lie on the next card of their suit, as bits.
    on_lower = 0
    for card in range(_LANES):
        under = wide(view(state.under, _LANES, np.uint8)[card])
        on_higher |= wide(under == card + 1) << card
        on_lower |= wide(under == card - 1) << card

    empty = 0
    for pile in range(1, PILES + 1):
        # Play leaves at most three cards under the run on top, so five cards describe a pile.
        top = wide(state.top[pile])
        # The foot is the first card from the top that lies on no neighbour. A run goes only one way.
        rising = on_higher >> top
        foot = bit_length(~on_lower & ((2 << top) - 1)) + count_bits(rising ^ (rising + 1)) - 2 & 63
        first = wide(state.under[foot])
        second = wide(state.under[first])
        third = wide(state.under[second])
        size = wide(state.size[pile])
        buried = wide(state.level[first])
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
