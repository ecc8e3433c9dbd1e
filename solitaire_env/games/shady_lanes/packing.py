"""A position of one search in 40 bytes. The order of the piles and of the reserve is left out.

Cards reach the waste in a fixed order: those that it starts with, and then the stock's. A card's number in that
order is its place, and a waste is a set of places.
"""

import numpy as np

from solitaire_env.cards import CODES, KING, NO_CARD, card_of, is_red, rank, suit
from solitaire_env.games.protocol import Piles, State, push
from solitaire_env.games.shady_lanes.rules import CARDS, FOUNDATIONS, PILES, SLOTS, STATE, fits_on_card
from solitaire_env.jit import Array, Record, cold_routine, copy_bytes, lowest_bit, rule, stack, wide

#: Two words for the waste, with the stock's size; two for the piles; one for the reserve and the foundations.
KEY_WORDS = 5
PLACES_A_WORD = CARDS // 2
PLACE_BITS = (1 << PLACES_A_WORD) - 1
_PILE_WORD = 2
_STATE_BYTES = STATE.itemsize

# A pile's code. Its top run is the card at its base, and then a bit for the suit of each further card, under a 1.
# Under that run there can only be cards that the pile had at the start, and only in a typed position.
_SUITS_SHIFT, _UNDER_SHIFT, _PILE_SHIFT = 6, 20, 28

#: What `pack` and `unpack` need to know of the position that a search starts from. `note_start` fills it in.
START_FIELDS = [
    ("bare", "u1", (_STATE_BYTES,)),  # the state, with the stock and no other cards
    ("first_piles", "u1", STATE["tableau"].shape),
    ("order", "u1", (CARDS,)),  # the card at each place
    ("next_place", "u1", (CARDS + 1, CODES)),  # by a place and a card: the first place from there on that has the card
]


def note_start(memory: Array, start: Array, piles: Piles) -> None:
    """Fill in the START_FIELDS of the one record in `memory`."""
    bare = start.copy()
    for zone in ("tableau", "reserve", "waste"):
        bare[zone] = NO_CARD
        bare[f"{zone}_size"] = 0
    memory["bare"] = bare.view(np.uint8)
    memory["first_piles"] = start["tableau"]
    order = piles["waste"][0] + piles["stock"][0][::-1]
    memory["order"][0, : len(order)] = order
    places = np.full((CARDS + 1, CODES), CARDS, np.uint8)
    places[np.arange(len(order)), order] = np.arange(len(order))
    memory["next_place"] = np.minimum.accumulate(places[::-1])[::-1]


@cold_routine
def pack(memory: Record, state: State, key: Array) -> None:
    """Write the position's key."""
    early = 0
    late = 0
    place = 0
    for i in range(state.waste_size[0]):
        # Each card takes the first place that it can, so that twins make no difference.
        place = wide(memory.next_place[place, state.waste[0, i]])
        if place < PLACES_A_WORD:
            early |= 1 << place
        else:
            late |= 1 << place - PLACES_A_WORD
        place += 1
    key[0] = early
    key[1] = late | wide(state.stock_size[0]) << PLACES_A_WORD

    piles = stack(PILES, np.int64)
    slots = stack(SLOTS, np.int64)
    for i in range(PILES):
        piles[i] = _pile_code(state, i)
        slots[i] = state.reserve[i, 0]
    _sort_four(piles)
    _sort_four(slots)
    key[_PILE_WORD] = piles[0] | piles[1] << 32
    key[_PILE_WORD + 1] = piles[2] | piles[3] << 32
    rest = 0
    for slot in range(SLOTS):
        rest |= slots[slot] << 8 * slot
    for foundation in range(FOUNDATIONS):
        rest |= wide(state.foundations_size[foundation]) << 32 + 4 * foundation
    key[_PILE_WORD + 2] = rest


@rule
def _pile_code(state: State, pile: int) -> int:
    base = wide(state.tableau_size[pile]) - 1
    if base < 0:
        return 0
    suits = 1
    while base > 0 and fits_on_card(wide(state.tableau[pile, base]), wide(state.tableau[pile, base - 1])):
        suits = suits << 1 | suit(wide(state.tableau[pile, base])) & 1
        base -= 1
    code = wide(state.tableau[pile, base]) | suits << _SUITS_SHIFT
    if base > 0:
        code |= base << _UNDER_SHIFT | (pile + 1) << _PILE_SHIFT
    return code


@rule
def _sort_four(values: Array) -> None:
    for first, second in ((0, 1), (2, 3), (0, 2), (1, 3), (1, 2)):
        lower = min(values[first], values[second])
        values[second] = max(values[first], values[second])
        values[first] = lower


@cold_routine
def unpack(memory: Record, key: Array, state: State) -> None:
    """Write a state that plays as the key's position does.

    The foundations get only their heights, and the stock keeps the cards beyond its size: no rule reads those.
    """
    copy_bytes(state, memory.bare, _STATE_BYTES)
    state.stock_size[0] = wide(key[1]) >> PLACES_A_WORD
    for word in range(2):
        places = wide(key[word]) & PLACE_BITS
        while places:
            push(state.waste, state.waste_size, 0, wide(memory.order[word * PLACES_A_WORD + lowest_bit(places)]))
            places &= places - 1

    # A pile with cards from the start goes back to where they lay. Such codes sort last, so those piles go first.
    for i in range(PILES - 1, -1, -1):
        code = wide(key[_PILE_WORD + i // 2]) >> 32 * (i % 2) & 0xFFFFFFFF
        if code:
            _unpack_pile(memory, code, state)

    rest = wide(key[_PILE_WORD + 2])
    for slot in range(SLOTS):
        card = rest >> 8 * slot & 0xFF
        if card != NO_CARD:
            push(state.reserve, state.reserve_size, slot, card)
    state.cards = 0
    for foundation in range(FOUNDATIONS):
        state.foundations_size[foundation] = rest >> 32 + 4 * foundation & 0xF
        state.cards += state.foundations_size[foundation]


@rule
def _unpack_pile(memory: Record, code: int, state: State) -> None:
    pile = (code >> _PILE_SHIFT) - 1
    if pile < 0:
        pile = 0
        while state.tableau_size[pile]:
            pile += 1
    for i in range(code >> _UNDER_SHIFT & 0xFF):
        push(state.tableau, state.tableau_size, pile, wide(memory.first_piles[pile, i]))
    card = code & (1 << _SUITS_SHIFT) - 1
    suits = code >> _SUITS_SHIFT & (1 << KING + 1) - 1
    push(state.tableau, state.tableau_size, pile, card)
    while suits > 1:
        first_suit = 0 if is_red(card) else 2
        card = card_of(first_suit + (suits & 1), rank(card) - 1)
        push(state.tableau, state.tableau_size, pile, card)
        suits >>= 1
