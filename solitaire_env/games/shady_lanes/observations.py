"""What an agent sees of Shady Lanes. The layouts are in docs/observations.md, and are frozen."""

from collections.abc import Callable

import numpy as np

from solitaire_env.cards import ACE, DECK_SIZE, KING, NO_CARD, Card, card_of, rank, suit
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
    tableau_tops,
)
from solitaire_env.jit import Array, bit_length, copy_bytes, count_bits, keep_scalar, rule, stack, view, wide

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


_LANES = 64
_PADDED = _LANES + 2 * KING
_IS_CARD = np.array([0 < card <= DECK_SIZE for card in range(_LANES)], np.uint8)
# A card's twin has its rank and colour, and the other suit.
_TWIN_IS_ABOVE = _IS_CARD * np.array([(card - 1) // KING % 2 == 0 for card in range(_LANES)])
_TWIN_IS_BELOW = _IS_CARD - _TWIN_IS_ABOVE
# A card's relatives; NO_CARD where it has none. A child goes on it in the tableau.
_BEFORE = _table(lambda suit, rank: card_of(suit, rank - 1) * (rank > ACE))
_AFTER = _table(lambda suit, rank: card_of(suit, rank + 1) * (rank < KING))
_CHILD = _table(lambda suit, rank: card_of(suit ^ 2, rank - 1) * (rank > ACE))
_PARENT = _table(lambda suit, rank: card_of(suit ^ 2, rank + 1) * (rank < KING))
# The foundations that can take a card: 0 to 3 for an ace of each suit, and 4 to 7 for the other cards.
_GROUP = _table(lambda suit, rank: suit + 4 * (rank > ACE))
_WANTS = np.array([sum(1 << 4 * higher for higher in range(height + 1, 14)) for height in range(14)])
_GAP = np.array([four(ONE * (gap == 0), int(soon), 0, 0) for gap, soon in enumerate(_SOON)], np.uint32)
_GAP_BITS = np.array([(1 << gap) - 1 for gap in range(13)] + [0])
_STRANDED = np.array([four(0, 0, 0, min(count, 3) * 80) for count in range(13)], np.uint32)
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
    # These loops cover whole vector registers. A suit of spare room on each side lets every card look for its twin.
    padded = stack(_PADDED, np.uint32)
    for place in range(_PADDED):
        padded[place] = 0
    own = padded[KING:]
    unseen = view(state.unseen, _LANES, np.uint8)
    for card in range(_LANES):
        own[card] = unseen[card] * _COPY * _IS_CARD[card]
    for depth in range(_LOOK):
        own[np.uint64(buried(state, depth))] += wide(_NEAR[depth]) << 8
    for pile in range(PILES):
        own[state.reserve[pile, 0]] += _COPY << 16
        size = wide(state.tableau_size[pile])
        for depth in range(6):
            own[state.tableau[pile, max(size - 1 - depth, 0)] * (depth < size)] += wide(_NEAR[2 * depth]) << 24
    own[NO_CARD] = 0
    for card in range(_LANES):
        twin = padded[card + 2 * KING] * _TWIN_IS_ABOVE[card] + padded[card] * _TWIN_IS_BELOW[card]
        by_colour[card] = own[card] + twin
        by_foundation[card] = own[card] + (twin if state.rules == PYSOL else own[card])


@rule
def survey_foundations(state: State, heights: Array, wants: Array) -> None:
    """For each of the `_GROUP`s: its foundations' heights as bits, and how many want each rank, 4 bits a rank."""
    for group in range(4):
        first = state.foundations_size[2 * group]
        second = state.foundations_size[2 * group + 1]
        heights[group] = 1 << first | 1 << second
        wants[group] = _WANTS[first] + _WANTS[second]
    twin = wide(state.rules == PYSOL)
    for group in range(4):
        heights[4 + group] = heights[group] | heights[group ^ twin]
        wants[4 + group] = wants[group] + wants[group ^ twin]
    for group in range(4):
        wants[group] *= 2


@rule
def gap_below(heights: Array, card: Card) -> int:
    """How many cards must go home before this one, at least; 13 if no foundation wants it."""
    # The heights below the card's rank end at bit 31. There is no branch, as the processor could not predict it.
    lower = heights[_GROUP[card]] << 32 - rank(card) & 0xFFFFFFFF
    return min(32 - bit_length(lower), 13)


@rule
def prospects(heights: Array, wants: Array, places: tuple[int, int], card: Card) -> int:
    """Four features: whether the card can go home, how soon, how many foundations want it, and how many piles."""
    wanted = wants[_GROUP[card]] >> 4 * rank(card) & 15
    room = (places[0] >> card & 1) + (places[1] >> card & 1)
    return wide(_GAP[np.uint64(gap_below(heights, card))]) | four(0, 0, wanted * _COPY, room * 120)


@rule
def write_features(state: State, out: Array) -> None:
    by_colour = stack(_LANES, np.uint32)
    by_foundation = stack(_LANES, np.uint32)
    locate_cards(state, by_colour, by_foundation)
    gone = 0
    for card in range(1, 53):
        gone |= wide((by_foundation[card] & 255) == 0) << card
    tops = tableau_tops(state)
    heights = stack(8, np.int64)
    wants = stack(8, np.int64)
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
        card = wide(cards[row])
        at = row * 9
        gap = gap_below(heights, card)
        stranded = count_bits(gone >> (card - gap & 63) & _GAP_BITS[np.uint64(gap)])
        out[at] = _FACE[card]
        out[at + 1] = prospects(heights, wants, places, card)
        out[at + 2] = prospects(heights, wants, places, wide(uncovered[row]))
        out[at + 3] = by_foundation[card]
        out[at + 4] = by_foundation[_BEFORE[card]]
        out[at + 5] = by_foundation[_AFTER[card]]
        out[at + 6] = by_colour[_CHILD[card]]
        out[at + 7] = by_colour[_PARENT[card]]
        out[at + 8] = _STRANDED[np.uint64(stranded)]
    for pile in range(PILES):
        size, bottom = min(wide(state.tableau_size[pile]), 12), wide(state.tableau[pile, 0])
        out[pile * 9 + 8] |= four(size * 20, rank(bottom) * 18, wide(_SOON[gap_below(heights, bottom)]), 0)

    at = _ROWS * 9
    empty = (tops[0] == NO_CARD) + (tops[1] == NO_CARD) + (tops[2] == NO_CARD) + (tops[3] == NO_CARD)
    stock, waste = wide(state.stock_size[0]), wide(state.waste_size[0])
    out[at] = four(stock * 5 // 2, min(waste, 80) * 3, state.cards * 30 // 13, empty * _COPY)
    kings = wide((by_colour[KING] & 255) + (by_colour[26 + KING] & 255))
    aces = wide((by_colour[ACE] & 255) + (by_colour[26 + ACE] & 255))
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
