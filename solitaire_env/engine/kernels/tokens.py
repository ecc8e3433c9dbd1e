"""The `tokens` observation, for any game. `games/tokens.py` describes its rows and columns."""

import numpy as np

from solitaire_env.cards import ACE, DECK_SIZE, KING, SUITS, card_of, rank, suit
from solitaire_env.games.protocol import MAX_REDEALS, ZONE_NUMBERS, Definition, State
from solitaire_env.games.tokens import CHUNK, COLUMNS, SOURCE_ZONES, copy_in_chunks, piles_in_order
from solitaire_env.jit import Array, copy_bytes, keep_scalar, routine, rule, stack, tail, view, wide
from solitaire_env.lanes import LANE_NUMBERS, LANES, filled, load, store

definition: Definition = globals()["definition"]

# A row is written as one int64, with a byte for each column. These are the values that add 1 to each column.
_RANK, _SUIT, _ZONE, _PILE, _DEPTH, _DISTANCE, _SOURCE, _REDEALS = (1 << 8 * column for column in range(len(COLUMNS)))
_DISTANCE_COLUMN = COLUMNS.index("distance")
_CARDS = definition.CARDS
_ROWS = definition.TOKEN_ROWS
_DECKS = definition.DECKS
_HAS_STOCK = definition.HAS_STOCK
_PILE_COUNT = len(piles_in_order(definition))
_FOUNDATION_COUNT = len(definition.FOUNDATION_SUITS)
_FIRST_FOUNDATION = _PILE_COUNT - _FOUNDATION_COUNT
_ROOM = _CARDS + CHUNK
_DECK = range(1, DECK_SIZE + 1)
_ALL_COPIES = LANE_NUMBERS[:, None].repeat(_DECKS, 1)
_FACES = np.array([rank(card) * _RANK + suit(card) * _SUIT if card in _DECK else 0 for card in range(LANES)])


def _places() -> Array:
    """By pile and by depth: the columns that do not depend on the card."""
    places = np.zeros((_PILE_COUNT, _ROOM), np.int64)
    for index, (zone, pile) in enumerate(piles_in_order(definition)):
        places[index] = ZONE_NUMBERS[zone.key] * _ZONE + pile * _PILE
        if zone.key != "stock":
            places[index] += np.arange(_ROOM) * _DEPTH
        if zone.key in SOURCE_ZONES:
            places[index, 0] += (index + 1) * _SOURCE
    return places


def _distances(rules: int) -> Array:
    """By a foundation's top card and by a card: how many cards the foundation must take, up to and including it.

    Row `DECK_SIZE + 1 + i` is for foundation `i` while it is empty. A card that a foundation can never take has 13.
    """
    follows = np.zeros((DECK_SIZE + 1 + _FOUNDATION_COUNT, LANES), np.bool_)
    for top in _DECK:
        follows[top, _DECK] = [definition.builds_on_foundation(rules, card, top) for card in _DECK]
    for index, letter in enumerate(definition.FOUNDATION_SUITS):
        follows[DECK_SIZE + 1 + index, card_of(SUITS.index(letter), ACE)] = True
    distances = np.full(follows.shape, KING, np.uint8)
    reached = follows
    for distance in range(1, KING):
        distances[reached & (distances == KING)] = distance
        reached = reached[:, : DECK_SIZE + 1] @ follows[: DECK_SIZE + 1]
    return distances


_PLACES = _places()
_DISTANCES = np.stack([_distances(rules) for rules in range(len(definition.RULE_SETS))])


@routine
def write_tokens(state: State, out: Array) -> None:
    """Fill `out`, which has `TOKEN_ROWS` rows of 8 bytes.

    Nearly every loop has a fixed length, as the processor cannot predict the size of a pile.
    """
    cards = stack(_ROOM, np.uint8)
    sizes = stack(_PILE_COUNT, np.uint8)
    definition.lay_out(state, cards, sizes)

    nearest = filled(KING)
    at_home = 0
    for pile in range(_FOUNDATION_COUNT - 1, -1, -1):
        size = sizes[_FIRST_FOUNDATION + pile]
        at_home += size
        top = wide(cards[max(at_home - 1, 0)])
        nearest = min(nearest, load(_DISTANCES[state.rules, top if size else DECK_SIZE + 1 + pile]))
    distances = stack(LANES, np.uint8)
    store(distances, nearest)
    faces = stack(LANES, np.int64)
    for card in range(LANES):
        faces[card] = _FACES[card] + distances[card] * _DISTANCE
    if _HAS_STOCK:
        _sort_descending(tail(cards, at_home), wide(sizes[_FIRST_FOUNDATION - 1]))

    places = stack(_ROOM, np.int64)
    row = 0
    for pile in range(_PILE_COUNT):
        copy_in_chunks(tail(places, row), _PLACES[pile], wide(sizes[pile]))
        row += sizes[pile]

    rows = view(out, _ROWS, np.int64)
    rows[0] = min(wide(state.redeals), MAX_REDEALS + 1) * _REDEALS  # A game with no row for the table overwrites it.
    for first in range(0, _CARDS, KING):
        keep_scalar()
        for i in range(first, first + KING):  # The compiler unrolls this.
            rows[_ROWS - 1 - i] = faces[cards[i]] + places[_CARDS - 1 - i]
    columns = view(out, 8 * _ROWS, np.uint8)
    for i in range(at_home):
        keep_scalar()
        columns[np.uint64(8 * (_ROWS - 1 - i) + _DISTANCE_COLUMN)] = 0


@rule
def _sort_descending(cards: Array, count: int) -> None:
    """Sort the first `count` cards."""
    tally = filled(0)
    for i in range(count):
        tally += load(LANE_NUMBERS) == cards[i]
    copies = stack(LANES, np.uint8)
    store(copies, tally)
    following = stack(_DECKS, np.uint8)
    copy_bytes(following, tail(cards, count), _DECKS)
    # Every card is written, and stays only if there is a copy of it.
    place = 0
    for lower in range(DECK_SIZE):  # Counting down would make Numba test each index for a negative value.
        card = DECK_SIZE - lower
        copy_bytes(tail(cards, place), _ALL_COPIES[card], _DECKS)
        place += copies[card]
    copy_bytes(tail(cards, count), following, _DECKS)
