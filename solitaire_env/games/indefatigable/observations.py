"""What an agent sees of Indefatigable. The layouts are in docs/observations.md, and are frozen."""

import numpy as np

from solitaire_env.cards import ACE, DECK_SIZE, KING, NO_CARD, Card, card_of, rank
from solitaire_env.games.indefatigable.rules import HOME, PILE_CODES, PILES
from solitaire_env.games.protocol import ONE, UNLIMITED, State, four
from solitaire_env.games.tokens import CHUNK
from solitaire_env.jit import Array, bit_length, copy_bytes, count_bits, keep_scalar, rule, stack, tail, wide
from solitaire_env.lanes import LANE_NUMBERS, LANES, filled, load, shifted, store_four, to_bits

CARDS_HIGH = np.array([PILES] * 52 + [26] * 52 + [UNLIMITED], np.uint8)
FEATURE_SHAPE = (PILES, 28, 8)

# By the number of cards that cover a card. Any more give `_FAR`.
_NEAR = np.array([240, 150, 100, 70, 50, 40], np.uint8)
_FAR = 30
# By the number of cards that must go home first.
_SOON = (240, 190, 155, 130, 110, 95, 80, 68, 56, 46, 38, 30)


def _soon_after(top: Card) -> Array:
    """`_SOON` for each card that a foundation with this top card has yet to take, and else 0."""
    soon = np.zeros(LANES, np.uint8)
    to_come = KING - rank(top) if top else 0
    soon[top + 1 : top + 1 + to_come] = _SOON[:to_come]
    return soon


def _run(top: Card, foot: Card) -> int:
    """The features of a run: its length, and its direction."""
    length = abs(top - foot) + 1
    if top == NO_CARD or length >= KING:
        return 0
    return four(0, length * 20, ONE * (top < foot), ONE * (top > foot))


_CODES = range(DECK_SIZE + 1)
_SIZES = range(27)
_SOON_AFTER = np.array([_soon_after(top) for top in _CODES])
_RUN = np.array([[_run(top, foot) for foot in _CODES] for top in _CODES], np.uint32)
_SIZE = np.array([four(min(size, 15) * 16, 0, 0, 0) for size in _SIZES], np.uint32)
# By a pile's size, and the number of cards under its run.
_BURIED = np.array([[four(ONE * (size == 0), min(n, 3) * 80, 0, 0) for n in _SIZES] for size in _SIZES], np.uint32)
# By a card and one beneath it: ONE if the first must move aside before the second, a lower card of its suit, goes home.
_BLOCKS = np.array([[ONE * (top - rank(top) < card < top) for card in range(LANES)] for top in _CODES], np.uint8)


@rule
def write_cards(state: State, out: Array) -> None:
    copy_bytes(out, state.pile[1:], 52)
    copy_bytes(out[52:], state.level[1:], 52)
    out[104] = state.redeals


@rule
def lay_out(state: State, cards: Array, sizes: Array) -> None:
    count = 0
    for home in range(3, -1, -1):
        copy_bytes(tail(cards, count), LANE_NUMBERS[card_of(home, ACE) :], CHUNK)
        sizes[PILES + home] = rank(wide(state.foundation[home]))
        count += sizes[PILES + home]
    beneath = stack(PILE_CODES, np.uint8)  # By pile: the place in `cards` before its bottom card.
    beneath[HOME] = DECK_SIZE
    for pile in range(PILES, 0, -1):
        beneath[pile] = count - 1
        sizes[pile - 1] = state.size[pile]
        count += state.size[pile]
    for card in range(1, DECK_SIZE + 1):
        keep_scalar()
        cards[beneath[state.pile[card]] + state.level[card]] = card


@rule
def describe_cards(state: State, described: Array) -> None:
    """For each card, four features: how soon it can go home, how near its two neighbours are, and if it is on one."""
    card = load(LANE_NUMBERS)
    pile = load(state.pile)
    under = load(state.under)
    size = soon = filled(0)
    for index in range(1, PILES + 1):
        size += (pile == index) * state.size[index]
    covered = size - load(state.level)
    near = filled(_FAR)
    for depth in range(len(_NEAR)):
        near = max(near, (covered == depth) * _NEAR[depth])
    near *= pile != HOME
    for home in range(4):
        soon |= load(_SOON_AFTER[state.foundation[home]])
    lower = shifted(near, -1) * (shifted(pile, -1) != pile)
    higher = shifted(near, 1) * (shifted(pile, 1) != pile)
    store_four(described, soon, lower, higher, ((under == card - 1) | (under == card + 1)) * ONE)
    described[NO_CARD] = 0


@rule
def write_features(state: State, out: Array) -> None:
    described = stack(LANES, np.uint32)
    describe_cards(state, described)
    # The cards that lie on the next card of their suit, and on the one before, as bits.
    on_higher = to_bits(load(state.under) == load(LANE_NUMBERS) + 1)
    on_lower = to_bits(load(state.under) == load(LANE_NUMBERS) - 1)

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
        blocks = _BLOCKS[foot, first] | _BLOCKS[foot, second] | _BLOCKS[foot, third]
        blocks_below = _BLOCKS[first, second] | _BLOCKS[first, third] | _BLOCKS[second, third]
        row = (pile - 1) * 7
        out[row] = described[top]
        out[row + 1] = described[foot]
        out[row + 2] = described[first]
        out[row + 3] = described[second]
        out[row + 4] = described[third]
        out[row + 5] = _SIZE[size] | _RUN[top, foot]
        out[row + 6] = _BURIED[size, buried] | four(0, 0, wide(blocks), wide(blocks_below))
        empty += size == 0

    redeals = wide(state.redeals)
    out[PILES * 7] = four(ONE * (redeals > 0), ONE * (redeals > 1), min(redeals, 10) * 24, (state.cards - 4) * 5)
    out[PILES * 7 + 1] = four(ONE * (empty > 0), ONE * (empty > 1), ONE * (empty > 2), empty * 20)
