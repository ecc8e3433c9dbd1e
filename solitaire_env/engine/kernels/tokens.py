"""The `tokens` observation, for any game. `games/tokens.py` describes its rows and columns."""

import numpy as np

from solitaire_env.cards import ACE, DECK_SIZE, KING, NO_CARD, SUITS, card_of, rank, suit
from solitaire_env.games.protocol import MAX_REDEALS, ZONE_NUMBERS, Definition, State
from solitaire_env.games.tokens import COLUMNS, SOURCE_ZONES
from solitaire_env.jit import Array, routine, stack, view, wide

definition: Definition = globals()["definition"]

# A row is written as one int64, with a byte for each column. These are the values that add 1 to each column.
_RANK, _SUIT, _ZONE, _PILE, _DEPTH, _DISTANCE, _SOURCE, _REDEALS = (1 << 8 * column for column in range(len(COLUMNS)))
_STOCK, _FOUNDATIONS = ZONE_NUMBERS["stock"], ZONE_NUMBERS["foundations"]
_ROWS, _DECKS, _HAS_TABLE = definition.TOKEN_ROWS, definition.DECKS, definition.REDEALS is not None
_FOUNDATION_COUNT = len(definition.FOUNDATION_SUITS)
_DECK = range(1, DECK_SIZE + 1)
#: The length of a table indexed by a card, rounded up to whole vector registers.
_CODES = 64
_FACES = np.array([rank(card) * _RANK + suit(card) * _SUIT if card in _DECK else 0 for card in range(_CODES)])


def _list_piles() -> Array:
    """For each pile, in the order of the rows: its zone, its index in the zone, and its `source` column."""
    piles: list[tuple[int, int, int]] = []
    for zone in sorted(definition.ZONES, key=lambda zone: ZONE_NUMBERS[zone.key]):
        for index in range(zone.piles):
            piles.append((ZONE_NUMBERS[zone.key], index, len(piles) + 1 if zone.key in SOURCE_ZONES else 0))
    return np.array(piles, np.int64)


def _distances(rules: int) -> Array:
    """By a foundation's top card and by a card: how many cards the foundation must take, up to and including it.

    Row `DECK_SIZE + 1 + i` is for foundation `i` while it is empty. A card that a foundation can never take has 13.
    """
    follows = np.zeros((DECK_SIZE + 1 + _FOUNDATION_COUNT, _CODES), np.bool_)
    for top in _DECK:
        follows[top, _DECK] = [definition.builds_on_foundation(rules, card, top) for card in _DECK]
    for index, letter in enumerate(definition.FOUNDATION_SUITS):
        follows[DECK_SIZE + 1 + index, card_of(SUITS.index(letter), ACE)] = True
    distances, reached = np.full(follows.shape, KING, np.uint8), follows
    for distance in range(1, KING):
        distances[reached & (distances == KING)] = distance
        reached = reached[:, : DECK_SIZE + 1] @ follows[: DECK_SIZE + 1]
    return distances


_PILES = _list_piles()
_DISTANCES = np.stack([_distances(rules) for rules in range(len(definition.RULE_SETS))])


@routine
def write_tokens(state: State, out: Array) -> None:
    """Fill `out`, which has `TOKEN_ROWS` rows of 8 bytes."""
    distances = stack(_CODES, np.uint8)
    for card in range(_CODES):
        distances[card] = KING
    for pile in range(_FOUNDATION_COUNT):
        top = definition.card_at(state, wide(_FOUNDATIONS), pile, wide(0), wide(NO_CARD))
        steps = _DISTANCES[state.rules, top if top != NO_CARD else DECK_SIZE + 1 + pile]
        for card in range(_CODES):
            distances[card] = min(distances[card], steps[card])
    faces, copies = stack(_CODES, np.int64), stack(_CODES, np.uint8)
    for card in range(_CODES):
        faces[card], copies[card] = _FACES[card] + distances[card] * _DISTANCE, 0

    rows, row = view(out, _ROWS, np.int64), wide(_HAS_TABLE)
    if _HAS_TABLE:
        rows[0] = min(wide(state.redeals), MAX_REDEALS + 1) * _REDEALS
    for each in range(len(_PILES)):
        zone, pile, first = _PILES[each, 0], _PILES[each, 1], row
        place = zone * _ZONE + pile * _PILE
        card = definition.card_at(state, zone, pile, wide(0), wide(NO_CARD))
        if zone == _STOCK:
            end = row
            while card != NO_CARD:
                copies[np.uint64(card)] += 1
                end += 1
                card = definition.card_at(state, zone, pile, end - first, card)
            # Every card is written, and stays only if the stock holds it. That avoids unpredictable branches.
            while row < end:
                card += 1
                for copy in range(_DECKS):
                    rows[np.uint64(min(row + copy, end - 1))] = faces[np.uint64(card)] + place
                row += copies[np.uint64(card)]
        else:
            columns = ~(255 * _DISTANCE) if zone == _FOUNDATIONS else -1
            source = _PILES[each, 2] * _SOURCE
            while card != NO_CARD:
                rows[np.uint64(row)] = (faces[np.uint64(card)] & columns) + place + source
                row, place, source = row + 1, place + _DEPTH, 0
                card = definition.card_at(state, zone, pile, row - first, card)
