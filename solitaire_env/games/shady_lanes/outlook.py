"""How far a position seems to be from a win, to a search that sees the stock. This only orders the search.

The cost of a position is a weighted sum. Its terms count a card's depth, which is 13 for an ace and 1 for a king:
the cards of its foundation that must wait for it.
"""

import numpy as np

from solitaire_env.cards import ACE, CODES, KING, NO_CARD, Card, card_of, is_red, rank, suit
from solitaire_env.games.protocol import State
from solitaire_env.games.shady_lanes.room import CELLS, cell_of
from solitaire_env.games.shady_lanes.rules import (
    FOUNDATION_TAKES,
    FOUNDATIONS,
    FULL_STOCK,
    PILES,
    PYSOL,
    SLOTS,
    TABLEAU_TAKES,
    WASTE,
    fits_on_card,
    foundations_for,
    showing,
)
from solitaire_env.jit import Array, Record, cold_routine, lowest_bit, rule, stack, wide

#: Each term's weight under `standard` and under `pysol`. They were tuned for quick wins, on no benchmark deal.
_WEIGHTS = {
    "waste_card": (64, 151),  # each card in the waste
    "waste_depth": (0, 1),  # its depth
    "waste_late": (-1, 3),  # how late the cards come that must go home before it
    "alike": (77, 113),  # each card beneath it of its rank and colour
    "alike_depth": (-9, 58),  # and their depth
    "above_lowest": (29, 6),  # the ranks by which it is above the lowest card beneath it
    "king_above_lowest": (26, 31),  # the same, for a king
    "blocks_own": (75, 2),  # it buries a card that must go home before it
    "blocks_twins": (318, -9),  # it buries both copies of one
    "on_higher": (24, 16),  # it lies on a card that is no lower
    "on_its_child": (-138, 132),  # it lies on a card that could follow it to a pile
    "early_deadline": (267, 0),  # it must leave before the stock runs out
    "top_depth": (13, -31),  # the depth of the waste's top card
    "held_up": (20, 26),  # see `_held_up`
    "crowding": (119, 144),  # each doubling of the positions with this waste and stock, to keep a sweep varied
    "pile": (104, 96),  # each pile in use
    "pile_card": (-36, 110),  # each card on it
    "base_rank": (5, -3),  # the rank of its base
    "king_pile": (327, 0),  # its base is a king
    "base_gap": (78, 59),  # the ranks between another base and its foundation
    "pile_top_depth": (4, -15),  # the depth of its top card
    "top_waits": (-3, 15),  # the cards to turn before one fits on it
    "reserve_depth": (-52, -87),  # the depth of each card in the reserve
    "reserve_fits": (-23, -142),  # it fits on a pile
    "reserve_needed": (166, -37),  # a foundation needs it now or next
    "parent_gone": (164, 117),  # each card that it could lie on which is at home
    "missing": (69, 29),  # a quarter of the square of the cards that each foundation lacks
    "waste_fits": (-56, -67),  # the waste's top card has a move
    "next_fits": (-93, 17),  # each of the stock's next two cards that would have one
    "soon_fits": (-209, -112),  # each of the four after those
}
#: The longest wait for a card that `top_waits` counts, and how many cards of the stock `soon_fits` looks at.
_LONGEST_WAIT, _SOON = 12, 6
#: `waste_late` counts the cards to be dealt in steps of this many.
_LATE_STEP = 8
_RANK_BITS = (1 << KING) - 1

#: The weights, and what the terms need to know of the stock. `note_start` fills them in.
START_FIELDS = [
    *((name, "i2") for name in _WEIGHTS),
    ("lateness", "u1", (CODES,)),  # by card: how late the last card is dealt that must go home before it
    ("waits", "u1", (FULL_STOCK + 1, CELLS)),  # by the stock's size and a cell: the cards to turn before one of it
]


def note_start(memory: Array, rules: int, order: list[Card], stock_size: int) -> None:
    """Fill in the START_FIELDS of the one record in `memory`. `order` is the waste, and then the stock as it comes."""
    for name, weights in _WEIGHTS.items():
        memory[name] = weights[rules]

    last_places = np.zeros(CODES, np.int64)
    np.maximum.at(last_places, order, np.arange(1, len(order) + 1))
    by_suit = last_places[1 : 4 * KING + 1].reshape(4, KING)
    if rules == PYSOL:
        by_suit = by_suit.reshape(2, 2, KING).max(axis=1).repeat(2, axis=0)
    # Rolled by one card, each rank gets the figure of the ranks below it.
    lateness = np.roll(np.maximum.accumulate(by_suit, axis=1), 1, axis=1) // _LATE_STEP
    lateness[:, 0] = 0
    memory["lateness"][0, 1 : 4 * KING + 1] = lateness.ravel()

    waits = memory["waits"][0]
    waits[0] = _LONGEST_WAIT
    for size in range(1, stock_size + 1):
        waits[size] = np.minimum(waits[size - 1] + 1, _LONGEST_WAIT)
        waits[size, cell_of(order[-size])] = 0


@rule
def _depth(card: Card) -> int:
    return KING + 1 - rank(card)


@cold_routine
def waste_cost(memory: Record, state: State, size: int) -> int:
    """The cost of the `size` cards at the bottom of the waste."""
    # The cards so far as sets, one bit a card: those that have come once or more, and twice.
    once = 0
    twice = 0
    alike = stack(CELLS, np.int8)
    for cell in range(CELLS):
        alike[cell] = 0
    lowest = KING
    under = NO_CARD
    cost = 0
    for i in range(size):
        card = wide(state.waste[0, i])
        below = _must_go_home_before(wide(state.rules), card)
        cost += memory.waste_card + memory.waste_depth * _depth(card) + memory.waste_late * wide(memory.lateness[card])
        cost += alike[cell_of(card)] * (memory.alike + memory.alike_depth * _depth(card))
        cost += memory.above_lowest * max(rank(card) - lowest, 0)
        if once & below:
            cost += memory.blocks_own
        if twice & below:
            cost += memory.blocks_twins
        if rank(card) == KING:
            cost += memory.king_above_lowest * (KING - lowest)
        if rank(under) >= rank(card):
            cost += memory.on_higher
        if fits_on_card(under, card):
            cost += memory.on_its_child
        twice |= once & 1 << card
        once |= 1 << card
        alike[cell_of(card)] += 1
        lowest = min(lowest, rank(card))
        under = card
    cost += memory.top_depth * _depth(under) + memory.held_up * _held_up(wide(state.rules), once, twice)
    return wide(cost)


@rule
def _must_go_home_before(rules: int, card: Card) -> int:
    """The set of lower cards that go on the same foundations."""
    ranks = (1 << rank(card) - 1) - 1
    if rules == PYSOL:
        return (ranks | ranks << KING) << card_of(2 * wide(is_red(card)), ACE)
    return ranks << card_of(suit(card), ACE)


@rule
def _held_up(rules: int, once: int, twice: int) -> int:
    """Over the foundations: a quarter of the squared depth of the lowest card that each needs from the waste."""
    total = 0
    for colour in range(2):
        first = card_of(2 * colour, ACE)
        one, two = once >> first & _RANK_BITS, twice >> first & _RANK_BITS
        other_one, other_two = once >> first + KING & _RANK_BITS, twice >> first + KING & _RANK_BITS
        needs = (one, two, other_one, other_two)
        if rules == PYSOL:
            # The ranks that have at least one, two, three and four cards of the colour in the waste.
            needs = (
                one | other_one,
                two | other_two | one & other_one,
                two & other_one | one & other_two,
                two & other_two,
            )
        for ranks in needs:
            if ranks:
                total += (KING - lowest_bit(ranks)) ** 2 // 4
    return total


@rule
def table_cost(memory: Record, state: State) -> int:
    """The cost of all but the waste."""
    rules = wide(state.rules)
    stock = wide(state.stock_size[0])
    cost = 0
    # The set of cards that have a move.
    playable = 0
    for pile in range(PILES):
        top = showing(state, pile)
        if top == NO_CARD:
            continue
        base = wide(state.tableau[pile, 0])
        playable |= TABLEAU_TAKES[rules, 0, top]
        cost += memory.pile + memory.pile_card * wide(state.tableau_size[pile])
        cost += memory.base_rank * rank(base) + memory.pile_top_depth * _depth(top)
        cost += memory.top_waits * wide(memory.waits[stock, (cell_of(top) - 2) ^ 1])
        if rank(base) == KING:
            cost += memory.king_pile
        else:
            first, last = foundations_for(rules, base)
            highest = 0
            for foundation in range(first, last):
                highest = max(highest, wide(state.foundations_size[foundation]))
            cost += memory.base_gap * max(rank(base) - 1 - highest, 0)

    for slot in range(SLOTS):
        card = wide(state.reserve[slot, 0])
        if card == NO_CARD:
            continue
        cost += memory.reserve_depth * _depth(card) + memory.reserve_fits * (playable >> card & 1)
        if min(state.foundations_size[2 * suit(card)], state.foundations_size[2 * suit(card) + 1]) + 2 >= rank(card):
            cost += memory.reserve_needed
        parents = 0 if is_red(card) else 4
        for foundation in range(parents, parents + 4):
            if state.foundations_size[foundation] > rank(card):
                cost += memory.parent_gone

    missing_squared = 0
    for foundation in range(FOUNDATIONS):
        height = wide(state.foundations_size[foundation])
        missing_squared += (KING - height) ** 2
        playable |= FOUNDATION_TAKES[rules, foundation, height]
    cost += memory.missing * missing_squared // 4
    cost += memory.waste_fits * (playable >> showing(state, WASTE) & 1)
    for turn in range(min(stock, _SOON)):
        weight = memory.next_fits if turn < 2 else memory.soon_fits
        cost += weight * (playable >> wide(state.stock[0, stock - 1 - turn]) & 1)
    return wide(cost)
