"""The solver's guide to Shady Lanes: safe moves, and the deadline of a waste. It reads the order of the stock.

In a win every card leaves the waste, and none before those above it. The deadline of a waste is the most cards that
may have been turned when its top card leaves: there must then be room for all the others, and it must be no later
than the deadline of the waste beneath. A position that is past its waste's deadline cannot be won.

`engine/kernels/plain_guide.py` says what each name is for.
"""

import numpy as np

from solitaire_env.cards import CODES, NO_CARD, Card, is_red, pretty, rank
from solitaire_env.games.protocol import HOPELESS, NO_MOVE, PRIORITIES, Definition, Fields, State
from solitaire_env.games.shady_lanes import outlook, packing, room
from solitaire_env.games.shady_lanes.hints import priority
from solitaire_env.games.shady_lanes.packing import PLACE_BITS, PLACES_A_WORD
from solitaire_env.games.shady_lanes.rules import (
    CARDS,
    DECKS,
    FULL_STOCK,
    PILES,
    PYSOL,
    STATE,
    TARGETS,
    WASTE,
    foundations_for,
    showing,
)
from solitaire_env.jit import Array, Record, bit_length, cold_routine, kernel, rule, stack, wide

definition: Definition = globals()["definition"]

KEY_WORDS = packing.KEY_WORDS
HAS_BOUND = True
pack = packing.pack
unpack = packing.unpack

#: A deadline is kept as the fewest cards that the stock may have. This one is never met.
_NEVER = FULL_STOCK + 1
#: Deadlines are kept in a table where a new waste may push out an old one. These are the items of its rows.
_EARLY_PLACES, _LATE_PLACES, _DEADLINE, _EARLY_DEADLINES, _COST = range(5)
_MAX_WASTES = 1 << 18
#: The counters of positions that share a waste and a stock, for each row of that table.
_COUNTERS_A_WASTE = 4
_COST_A_PRIORITY = 16
#: A reason names at most this many buried cards.
_MAX_NAMED = 8

MEMORY = np.dtype(
    [
        *packing.START_FIELDS,
        *room.START_FIELDS,
        *outlook.START_FIELDS,
        ("places", "i8"),  # the cards in the waste and the stock at the start
        ("first_stock", "i8"),
        ("dealt", "u1", (FULL_STOCK + 1, CODES)),  # by the stock's size: each card's copies that are not in it
        ("last_row", "i8"),  # a small search uses only the first rows of `wastes`, which saves clearing the rest
        ("wastes", "i8", (_MAX_WASTES, _COST + 1)),
        ("crowds", "u2", (_COUNTERS_A_WASTE * _MAX_WASTES,)),
    ],
    align=True,
)


def new_memory(start: Array, budget: int) -> Array:
    """Return the memory for a search of up to `budget` positions from the one state in `start`."""
    rules = int(start["rules"][0])
    piles = definition.read_piles(Fields(start))
    stock = piles["stock"][0]
    order = piles["waste"][0] + stock[::-1]
    memory = np.zeros(1, MEMORY)
    packing.note_start(memory, start, piles)
    room.note_start(memory, rules, piles)
    outlook.note_start(memory, rules, order, len(stock))
    memory["places"] = len(order)
    memory["first_stock"] = len(stock)
    in_stock = np.zeros((len(stock) + 1, CODES), np.int64)
    in_stock[np.arange(1, len(stock) + 1), stock] = 1
    memory["dealt"][0, : len(stock) + 1] = DECKS - in_stock.cumsum(axis=0)
    rows = min(1 << budget.bit_length(), 256 << len(stock), _MAX_WASTES)
    memory["last_row"] = rows - 1
    return memory


@rule
def safe_move(state: State) -> int:
    """Send a card home if no card is left that could lie on it, and none that could want its place there."""
    # Under pysol the waste also refills the reserve, so taking its top card changes what comes there.
    sources = PILES if state.rules == PYSOL else WASTE + 1
    for source in range(sources):
        card = showing(state, source)
        if card != NO_CARD and _is_safe(state, card):
            return source * TARGETS + PILES
    return NO_MOVE


@rule
def _is_safe(state: State, card: Card) -> bool:
    """Whether its own foundations, and all those of the other colour, have reached the rank below the card.

    One of its own then takes it, as this copy is not on any.
    """
    other_colour = 0 if is_red(card) else 4
    for foundation in range(other_colour, other_colour + 4):
        if state.foundations_size[foundation] < rank(card) - 1:
            return False
    first, last = foundations_for(wide(state.rules), card)
    lowest = rank(card)
    for foundation in range(first, last):
        lowest = min(lowest, wide(state.foundations_size[foundation]))
    return lowest >= rank(card) - 1


@rule
def win_priority(memory: Record, state: State, key: Array) -> int:
    """HOPELESS for a position that is past its waste's deadline, and else its cost."""
    stock = wide(state.stock_size[0])
    early = wide(key[0])
    late = wide(key[1]) & PLACE_BITS
    deadline, cost = _look_up(memory, state, early, late)
    if stock < deadline:
        return HOPELESS
    if stock == 0:
        return priority(state)
    counter = _hash(early, wide(key[1])) & (_COUNTERS_A_WASTE * (memory.last_row + 1) - 1)
    memory.crowds[counter] = min(wide(memory.crowds[counter]) + 1, 0xFFFF)
    cost += memory.crowding * bit_length(wide(memory.crowds[counter]))
    cost += outlook.table_cost(memory, state)
    return max(PRIORITIES // 8 + cost // _COST_A_PRIORITY, 0)


@rule
def _hash(early: int, late: int) -> int:
    mixed = (early ^ early >> 29) * 0x2545F4914F6CDD1D + late
    mixed = (mixed ^ mixed >> 32) * 0x2545F4914F6CDD1D
    return mixed >> 32


@cold_routine
def _look_up(memory: Record, state: State, early: int, late: int) -> tuple[int, int]:
    """The deadline and the cost of the state's waste, which has these places. They are worked out if need be."""
    # Take cards off until what is left is known, or empty.
    taken = stack(CARDS, np.int64)
    size = wide(state.waste_size[0])
    deadline = 0
    early_deadlines = 0
    cost = 0
    while size:
        row = memory.wastes[_hash(early, late) & memory.last_row]
        if row[_EARLY_PLACES] == early and row[_LATE_PLACES] == late:
            deadline = row[_DEADLINE]
            early_deadlines = row[_EARLY_DEADLINES]
            cost = row[_COST]
            break
        size -= 1
        if late:
            taken[size] = PLACES_A_WORD + bit_length(late) - 1
            late ^= 1 << taken[size] - PLACES_A_WORD
        else:
            taken[size] = bit_length(early) - 1
            early ^= 1 << taken[size]

    for top in range(size, wide(state.waste_size[0])):
        if taken[top] < PLACES_A_WORD:
            early |= 1 << taken[top]
        else:
            late |= 1 << taken[top] - PLACES_A_WORD
        fullest_stock = min(memory.places - 1 - taken[top], memory.first_stock)
        deadline = _deadline(memory, state, top + 1, deadline, fullest_stock)
        if deadline > 0:
            early_deadlines += 1
        if deadline != _NEVER:
            cost = outlook.waste_cost(memory, state, top + 1) + memory.early_deadline * early_deadlines
        row = memory.wastes[_hash(early, late) & memory.last_row]
        row[_EARLY_PLACES] = early
        row[_LATE_PLACES] = late
        row[_DEADLINE] = deadline
        row[_EARLY_DEADLINES] = early_deadlines
        row[_COST] = cost
    return deadline, cost


@cold_routine
def _deadline(memory: Record, state: State, size: int, deadline_beneath: int, fullest_stock: int) -> int:
    """The deadline of the `size` cards at the bottom of the waste, or _NEVER if it is above `fullest_stock`."""
    in_waste = stack(CODES, np.uint8)
    for card in range(CODES):
        in_waste[card] = 0
    for i in range(size):
        in_waste[state.waste[0, i]] += 1
    stock = deadline_beneath
    while stock <= fullest_stock:
        lacking = room.shortage(memory, memory.dealt[stock], in_waste, wide(state.waste[0, size - 1]))
        if lacking == 0:
            return stock
        # With one card fewer dealt, at most one place fewer is lacking.
        stock += lacking
    return _NEVER


@kernel
def _first_blocked(memories: Array, key: Array, states: Array) -> int:
    """Unpack a key, and return the index of the lowest card of its waste that is past its deadline."""
    memory = memories[0]
    state = states[0]
    unpack(memory, key, state)
    deadline = 0
    for top in range(wide(state.waste_size[0])):
        deadline = _deadline(memory, state, top + 1, deadline, wide(state.stock_size[0]))
        if deadline == _NEVER:
            return top
    return -1


def why_hopeless(memory: Array, key: Array) -> str:
    """Name the card that can no longer leave the waste, and the lowest of those that it buries."""
    states = np.zeros(1, STATE)
    top = _first_blocked(memory, key, states)
    *buried, card = states["waste"][0, 0, : top + 1].tolist()
    room_lacking = "the foundations, the piles and the reserve have no room for it and the other cards dealt"
    if not buried:
        return f"the {pretty(card)} can never leave the waste, as {room_lacking}"
    names = " ".join(pretty(under) for under in sorted(buried, key=rank)[:_MAX_NAMED])
    if len(buried) > _MAX_NAMED:
        names += f" and {len(buried) - _MAX_NAMED} more"
    return (
        f"the {pretty(card)} lies on {names} in the waste, and cannot leave in time: with those buried, {room_lacking}"
    )
