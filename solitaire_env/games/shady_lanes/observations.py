"""What an agent sees of Shady Lanes. The layouts are in docs/shady-lanes.md, and are frozen."""

from collections.abc import Callable

import numpy as np

from solitaire_env.cards import ACE, CODES, KING, NO_CARD, Card, card_of, rank, suit
from solitaire_env.games.protocol import ONE, State, four
from solitaire_env.games.shady_lanes.rules import (
    PILES,
    PYSOL,
    RESERVE,
    SOURCE_COUNT,
    WASTE,
    beneath,
    fits_on_card,
    foundations_for,
    showing,
)
from solitaire_env.jit import Array, copy_bytes, count_bits, rule, stack, wide

CARDS_HIGH = np.array([52] * 312 + [96], np.uint8)
_ROWS = SOURCE_COUNT + 3
FEATURE_SHAPE = (_ROWS, 36, 32)

# What one copy of a card adds to a feature, by the number of cards that cover it. A kind has four copies.
_COPY = ONE // 4
_NEAR = np.array([60, 48, 40, 33, 27, 22, 18, 15, 12, 9, 6, 3], np.uint8)
_LOOK = len(_NEAR)
# By the number of cards that must go home first. The last is for a card that no foundation wants.
_SOON = np.array([240, 190, 155, 130, 110, 95, 80, 68, 56, 46, 38, 30, 24, 0], np.uint8)


def _table(relative: Callable[[int, int], Card]) -> Array:
    return np.array([0, *(relative(suit(card), rank(card)) for card in range(1, 53))], np.uint8)


# A card's relatives; NO_CARD where it has none. A child goes on it in the tableau.
_BEFORE = _table(lambda suit, rank: card_of(suit, rank - 1) * (rank > ACE))
_AFTER = _table(lambda suit, rank: card_of(suit, rank + 1) * (rank < KING))
_CHILD = _table(lambda suit, rank: card_of(suit ^ 2, rank - 1) * (rank > ACE))
_PARENT = _table(lambda suit, rank: card_of(suit ^ 2, rank + 1) * (rank < KING))
_FACE = np.array(
    [0, *(four(ONE, rank(c) * 18, ONE * (rank(c) == ACE), ONE * (rank(c) == KING)) for c in range(1, 53))],
    np.uint32,
)


@rule
def write_cards(state: State, out: Array) -> None:
    # The tableau, reserve, waste and foundations follow each other in the state.
    copy_bytes(out, state.tableau, 312)
    out[312] = state.stock_size[0]


@rule
def buried(state: State, depth: int) -> Card:
    index = wide(state.waste_size[0]) - 1 - depth
    return wide(state.waste[0, max(index, 0)]) * (index >= 0)


@rule
def locate_cards(state: State, by_colour: Array, by_foundation: Array) -> None:
    """For each kind of card, four features: how much of it is in the stock, waste, reserve and tableau."""
    for card in range(CODES):
        by_foundation[card] = state.unseen[card] * _COPY
    for depth in range(_LOOK):
        by_foundation[buried(state, depth)] += four(0, _NEAR[depth], 0, 0)
    for pile in range(PILES):
        by_foundation[state.reserve[pile, 0]] += four(0, 0, _COPY, 0)
        size = wide(state.tableau_size[pile])
        for depth in range(6):
            card = state.tableau[pile, max(size - 1 - depth, 0)] * (depth < size)
            by_foundation[card] += four(0, 0, 0, _NEAR[2 * depth])
    by_foundation[NO_CARD] = by_colour[NO_CARD] = 0
    for first in (1, 27):
        for card in range(first, first + 13):
            by_colour[card] = by_colour[card + 13] = by_foundation[card] + by_foundation[card + 13]
    for card in range(53):
        by_foundation[card] = by_colour[card] if state.rules == PYSOL else 2 * by_foundation[card]


@rule
def gap_below(state: State, card: Card) -> tuple[int, int]:
    """How many cards must go home before this one, at least, and how many foundations still want it."""
    first, last = foundations_for(state.rules, card)
    gap, wanted = 13, 0
    for each in (first, first + 1, last - 2, last - 1):
        missing = rank(card) - 1 - state.foundations_size[each]
        gap = min(gap, missing if missing >= 0 else 13)
        wanted += missing >= 0
    return gap, wanted


@rule
def prospects(state: State, card: Card, tops: tuple[Card, Card, Card, Card]) -> int:
    gap, wanted = gap_below(state, card)
    places = 0
    for top in tops:
        places += fits_on_card(card, top)
    return four(ONE * (gap == 0), _SOON[gap], wanted * _COPY, min(places, 2) * 120) * (card != NO_CARD)


@rule
def write_features(state: State, out: Array) -> None:
    by_colour, by_foundation = stack(CODES, np.uint32), stack(CODES, np.uint32)
    locate_cards(state, by_colour, by_foundation)
    gone = 0
    for card in range(1, 53):
        gone |= wide((by_foundation[card] & 255) == 0) << card
    tops = (showing(state, 0), showing(state, 1), showing(state, 2), showing(state, 3))

    for row in range(_ROWS):
        if row < WASTE:
            card, uncovered = tops[row], beneath(state, row)
            size, bottom = min(wide(state.tableau_size[row]), 12) * 20, wide(state.tableau[row, 0])
        elif RESERVE <= row < SOURCE_COUNT:
            card, uncovered = showing(state, row), buried(state, 0) * (state.rules == PYSOL)
            size, bottom = 0, NO_CARD
        else:
            depth = max(row - SOURCE_COUNT + 1, 0)
            card, uncovered = buried(state, depth), buried(state, depth + 1)
            size, bottom = 0, NO_CARD
        gap = gap_below(state, card)[0] % 13
        stranded = count_bits((gone >> (card - gap)) & ((1 << gap) - 1))
        at = row * 9
        out[at] = _FACE[card]
        out[at + 1] = prospects(state, card, tops)
        out[at + 2] = prospects(state, uncovered, tops)
        out[at + 3] = by_foundation[card]
        out[at + 4] = by_foundation[_BEFORE[card]]
        out[at + 5] = by_foundation[_AFTER[card]]
        out[at + 6] = by_colour[_CHILD[card]]
        out[at + 7] = by_colour[_PARENT[card]]
        out[at + 8] = four(size, rank(bottom) * 18, _SOON[gap_below(state, bottom)[0]], min(stranded, 3) * 80)

    at = _ROWS * 9
    empty = (tops[0] == NO_CARD) + (tops[1] == NO_CARD) + (tops[2] == NO_CARD) + (tops[3] == NO_CARD)
    stock, waste = wide(state.stock_size[0]), wide(state.waste_size[0])
    out[at] = four(stock * 5 // 2, min(waste, 80) * 3, state.cards * 30 // 13, empty * _COPY)
    kings = (by_colour[KING] & 255) + (by_colour[26 + KING] & 255)
    aces = (by_colour[ACE] & 255) + (by_colour[26 + ACE] & 255)
    out[at + 1] = four(ONE * (stock == 0), min(waste, 8) * 30, kings // 2, aces // 2)
    for red in range(2):
        heights, in_stock, in_waste = 0, 0, 0
        for i in range(4):
            height = wide(state.foundations_size[4 * red + i])
            wanted = wide(by_foundation[card_of(2 * red + i // 2, height + 1) * (height < KING)])
            heights |= height * 18 << 8 * i
            in_stock |= (wanted & 255) << 8 * i
            in_waste |= (wanted >> 8 & 255) << 8 * i
        out[at + 2 + red], out[at + 4 + red], out[at + 6 + red] = heights, in_stock, in_waste
