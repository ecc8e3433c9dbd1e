"""What an agent sees of Shady Lanes. The layouts are in docs/observations.md, and are frozen."""

from collections.abc import Callable

import numpy as np

from solitaire_env.cards import ACE, CODES, DECK_SIZE, KING, NO_CARD, Card, card_of, rank, suit
from solitaire_env.games.protocol import ONE, State, four
from solitaire_env.games.shady_lanes.rules import (
    FOUNDATION_TAKES,
    FOUNDATIONS,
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
from solitaire_env.jit import Array, copy_bytes, count_bits, keep_scalar, rule, stack, tail, wide
from solitaire_env.lanes import LANE_NUMBERS, LANES, filled, load, shifted, store, store_four, to_bits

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


def _as_lanes(card_sets: Array) -> Array:
    """Turn sets of cards, one bit a card, into rows with a byte a card."""
    return (card_sets[..., None] >> LANE_NUMBERS & 1).astype(np.uint8)


_IS_CARD = np.array([0 < card <= DECK_SIZE for card in range(LANES)], np.uint8)
# A card's twin has its rank and colour, and the other suit.
_TWIN_IS_ABOVE = _IS_CARD & ((LANE_NUMBERS - 1) // KING % 2 == 0)
_TWIN_IS_BELOW = _IS_CARD - _TWIN_IS_ABOVE
_SUIT_BELOW = -KING
# These are whole numbers of vector registers.
_MARGIN = 16
_PADDED_CODES = 56
_PADDED = LANES + 2 * _MARGIN
# A card's relatives; NO_CARD where it has none. A child goes on it in the tableau.
_BEFORE = _table(lambda suit, rank: card_of(suit, rank - 1) * (rank > ACE))
_AFTER = _table(lambda suit, rank: card_of(suit, rank + 1) * (rank < KING))
_CHILD = _table(lambda suit, rank: card_of(suit ^ 2, rank - 1) * (rank > ACE))
_PARENT = _table(lambda suit, rank: card_of(suit ^ 2, rank + 1) * (rank < KING))
# By a pile's top card: the cards that go on it.
_CHILDREN = _as_lanes(TABLEAU_TAKES[0, 0]) * _IS_CARD[: DECK_SIZE + 1, None]
# By rules and foundation: the rank of each card that it could ever take, or else 0.
_RANK_TAKEN = (_as_lanes(FOUNDATION_TAKES) * LANE_NUMBERS[1 : KING + 2, None]).sum(2, np.uint8)
# By rules: what each of those foundations adds to a card's feature while it wants that card.
_SHARE = ONE // np.maximum((_RANK_TAKEN > 0).sum(1, np.uint8), 1)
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
    # Below a short pile, the index is negative. That is the end of the pile's room, which holds NO_CARD.
    return wide(state.waste[0, wide(state.waste_size[0]) - 1 - depth])


@rule
def locate_cards(state: State, by_colour: Array, by_foundation: Array) -> None:
    """For each kind of card, four features: how much of it is in the stock, waste, reserve and tableau."""
    # Spare room on each side lets every card look for its twin.
    padded = stack(_PADDED, np.uint32)
    for place in range(_PADDED):
        padded[place] = 0
    own = tail(padded, _MARGIN)
    store_four(own, load(state.unseen) * load(_IS_CARD) * _COPY, 0, 0, 0)
    # Each missing card counts into a spare item of its own. Sums into one item would wait for each other.
    for depth in range(_LOOK):
        own[np.uint64(buried(state, depth) or CODES + depth)] += wide(_NEAR[depth]) << 8
    for pile in range(PILES):
        own[state.reserve[pile, 0]] += _COPY << 16
        size = wide(state.tableau_size[pile])
        for depth in range(6):
            card = wide(state.tableau[pile, size - 1 - depth])  # As in `buried`.
            own[np.uint64(card or CODES + 6 * pile + depth)] += wide(_NEAR[2 * depth]) << 24
    own[NO_CARD] = 0
    for card in range(_PADDED_CODES):
        twin = own[card + KING] * _TWIN_IS_ABOVE[card] + padded[_MARGIN + card - KING] * _TWIN_IS_BELOW[card]
        by_colour[card] = own[card] + twin
        by_foundation[card] = own[card] + (twin if state.rules == PYSOL else own[card])


@rule
def gone_from_stock(state: State) -> int:
    """As bits, the cards of which the stock has no copy, nor under `pysol` a twin."""
    unseen = load(state.unseen)
    if state.rules == PYSOL:
        unseen |= shifted(unseen, KING) * load(_TWIN_IS_ABOVE) | shifted(unseen, _SUIT_BELOW) * load(_TWIN_IS_BELOW)
    return to_bits(unseen == 0)


@rule
def find_takers(state: State, gaps: Array, takers: Array) -> None:
    """For each card: how many must go home first, or 13 if it is not wanted; and how many places want it."""
    gap = filled(KING)
    foundations = piles = filled(0)
    for foundation in range(FOUNDATIONS):
        ranks = load(_RANK_TAKEN[state.rules, foundation])
        gap = min(gap, ranks - (state.foundations_size[foundation] + 1))
        foundations += ranks > state.foundations_size[foundation]
    for top in tableau_tops(state):
        piles += load(_CHILDREN[np.uint64(top)])
    store(gaps, gap)
    store_four(takers, 0, 0, foundations * load(_SHARE[state.rules]), min(piles, 2) * 120)


@rule
def write_features(state: State, out: Array) -> None:
    by_colour = stack(LANES, np.uint32)
    by_foundation = stack(LANES, np.uint32)
    locate_cards(state, by_colour, by_foundation)
    gone = gone_from_stock(state)
    gaps = stack(LANES, np.uint8)
    takers = stack(LANES, np.uint32)
    find_takers(state, gaps, takers)
    tops = tableau_tops(state)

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
        gap = wide(gaps[card])
        stranded = count_bits(gone >> (card - gap & 63) & _GAP_BITS[gaps[card]])
        out[at] = _FACE[card]
        out[at + 1] = _GAP[gaps[card]] | takers[card]
        out[at + 2] = _GAP[gaps[uncovered[row]]] | takers[uncovered[row]]
        out[at + 3] = by_foundation[card]
        out[at + 4] = by_foundation[_BEFORE[card]]
        out[at + 5] = by_foundation[_AFTER[card]]
        out[at + 6] = by_colour[_CHILD[card]]
        out[at + 7] = by_colour[_PARENT[card]]
        out[at + 8] = _STRANDED[np.uint64(stranded)]
    for pile in range(PILES):
        size, bottom = min(wide(state.tableau_size[pile]), 12), wide(state.tableau[pile, 0])
        out[pile * 9 + 8] |= four(size * 20, rank(bottom) * 18, wide(_SOON[gaps[bottom]]), 0)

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
