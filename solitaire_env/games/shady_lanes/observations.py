"""What an agent sees of Shady Lanes. The layouts are in docs/shady-lanes.md, and are frozen."""

from collections.abc import Callable

import numpy as np

from solitaire_env.cards import ACE, CODES, DECK_SIZE, KING, NO_CARD, Card, card_of, rank, suit
from solitaire_env.games.protocol import ONE, State, four
from solitaire_env.games.shady_lanes.rules import (
    FULL_STOCK,
    PILES,
    PYSOL,
    RESERVE,
    SOURCE_COUNT,
    STATE,
    TABLEAU_TAKES,
    WASTE,
    beneath,
    showing,
)
from solitaire_env.jit import Array, bit_length, copy_bytes, count_bits, keep_scalar, rule, stack, wide

#: These zones follow each other in the state, and `cards` shows their bytes as they are.
_VISIBLE_BYTES = sum(STATE[zone].itemsize for zone in ("tableau", "reserve", "waste", "foundations"))
CARDS_HIGH = np.array([DECK_SIZE] * _VISIBLE_BYTES + [FULL_STOCK], np.uint8)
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
# The foundations that can take a card: 0 to 3 for an ace of each suit, and 4 to 7 for the other cards.
_GROUP = _table(lambda suit, rank: suit + 4 * (rank > ACE))
_WANTS = np.array([sum(1 << 4 * each for each in range(height + 1, 14)) for height in range(14)])
_GAP = np.array([four(ONE * (gap == 0), int(soon), 0, 0) for gap, soon in enumerate(_SOON)], np.uint32)
_FACE = np.array(
    [0, *(four(ONE, rank(c) * 18, ONE * (rank(c) == ACE), ONE * (rank(c) == KING)) for c in range(1, 53))],
    np.uint32,
)


@rule
def write_cards(state: State, out: Array) -> None:
    copy_bytes(out, state.tableau, _VISIBLE_BYTES)
    out[_VISIBLE_BYTES] = state.stock_size[0]


@rule
def buried(state: State, depth: int) -> Card:
    """The card of the waste that `depth` others cover, or NO_CARD."""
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
def survey_foundations(state: State, heights: Array, wants: Array) -> None:
    """For each of the `_GROUP`s: its foundations' heights as bits, and how many want each rank, 4 bits a rank."""
    for each in range(4):
        first, second = state.foundations_size[2 * each], state.foundations_size[2 * each + 1]
        heights[each], wants[each] = 1 << first | 1 << second, _WANTS[first] + _WANTS[second]
    twin = wide(state.rules == PYSOL)
    for each in range(4):
        heights[4 + each], wants[4 + each] = heights[each] | heights[each ^ twin], wants[each] + wants[each ^ twin]
    for each in range(4):
        wants[each] *= 2


@rule
def gap_below(heights: Array, card: Card) -> int:
    """How many cards must go home before this one, at least; 13 if no foundation wants it."""
    lower = heights[_GROUP[card]] & ((1 << rank(card)) - 1)
    return rank(card) - bit_length(lower) if lower else 13


@rule
def prospects(heights: Array, wants: Array, places: tuple[int, int], card: Card) -> int:
    """Four features: whether the card can go home, how soon, how many foundations want it, and how many piles."""
    wanted = wants[_GROUP[card]] >> 4 * rank(card) & 15
    room = (places[0] >> card & 1) + (places[1] >> card & 1)
    return wide(_GAP[gap_below(heights, card)]) | four(0, 0, wanted * _COPY, room * 120)


@rule
def write_features(state: State, out: Array) -> None:
    by_colour, by_foundation = stack(CODES, np.uint32), stack(CODES, np.uint32)
    locate_cards(state, by_colour, by_foundation)
    gone = 0
    for card in range(1, 53):
        gone |= wide((by_foundation[card] & 255) == 0) << card
    tops = (showing(state, 0), showing(state, 1), showing(state, 2), showing(state, 3))
    heights, wants = stack(8, np.int64), stack(8, np.int64)
    survey_foundations(state, heights, wants)
    once = twice = 0
    for pile in range(PILES):
        takes = TABLEAU_TAKES[0, 0, tops[pile]] * (tops[pile] != NO_CARD)
        once, twice = once | takes, twice | (once & takes)
    places = once, twice

    # Each row's card, and the card that moving it would bring into play.
    cards, uncovered = stack(_ROWS, np.uint8), stack(_ROWS, np.uint8)
    for i in range(PILES):
        cards[i], uncovered[i] = tops[i], beneath(state, i)
        cards[RESERVE + i], uncovered[RESERVE + i] = state.reserve[i, 0], buried(state, 0) * (state.rules == PYSOL)
        row = WASTE if i == 0 else SOURCE_COUNT + i - 1
        cards[row], uncovered[row] = buried(state, i), buried(state, i + 1)
    for row in range(_ROWS):
        keep_scalar()
        card, at = wide(cards[row]), row * 9
        gap = gap_below(heights, card)
        stranded = count_bits((gone >> (card - gap)) & ((1 << gap) - 1)) if gap < 13 else 0
        out[at] = _FACE[card]
        out[at + 1] = prospects(heights, wants, places, card)
        out[at + 2] = prospects(heights, wants, places, wide(uncovered[row]))
        out[at + 3] = by_foundation[card]
        out[at + 4] = by_foundation[_BEFORE[card]]
        out[at + 5] = by_foundation[_AFTER[card]]
        out[at + 6] = by_colour[_CHILD[card]]
        out[at + 7] = by_colour[_PARENT[card]]
        out[at + 8] = four(0, 0, 0, min(stranded, 3) * 80)
    for pile in range(PILES):
        size, bottom = min(wide(state.tableau_size[pile]), 12), wide(state.tableau[pile, 0])
        out[pile * 9 + 8] |= four(size * 20, rank(bottom) * 18, _SOON[gap_below(heights, bottom)], 0)

    at = _ROWS * 9
    empty = (tops[0] == NO_CARD) + (tops[1] == NO_CARD) + (tops[2] == NO_CARD) + (tops[3] == NO_CARD)
    stock, waste = wide(state.stock_size[0]), wide(state.waste_size[0])
    out[at] = four(stock * 5 // 2, min(waste, 80) * 3, state.cards * 30 // 13, empty * _COPY)
    kings = (by_colour[KING] & 255) + (by_colour[26 + KING] & 255)
    aces = (by_colour[ACE] & 255) + (by_colour[26 + ACE] & 255)
    out[at + 1] = four(ONE * (stock == 0), min(waste, 8) * 30, kings // 2, aces // 2)
    for red in range(2):
        built, in_stock, in_waste = 0, 0, 0
        for i in range(4):
            height = wide(state.foundations_size[4 * red + i])
            wanted = wide(by_foundation[card_of(2 * red + i // 2, height + 1) * (height < KING)])
            built |= height * 18 << 8 * i
            in_stock |= (wanted & 255) << 8 * i
            in_waste |= (wanted >> 8 & 255) << 8 * i
        out[at + 2 + red], out[at + 4 + red], out[at + 6 + red] = built, in_stock, in_waste
