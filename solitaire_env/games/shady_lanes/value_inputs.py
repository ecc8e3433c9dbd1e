"""What the value network sees of Shady Lanes. It counts the stock's cards, and never reads their order.

The network values a position in which a card has just left the stock and is still face down: NO_CARD lies in
its place, on the waste or in a reserve slot, and `unseen` still counts it.

A family is the cards that can share a foundation: a suit, or a colour under `pysol`. Cards of one family and rank
are of one kind, and play alike. Each family has a list of inputs, and all are read with the same weights. One more
list describes the table.
"""

import math
from typing import Any

import numpy as np

from solitaire_env.cards import KING, NO_CARD, Card, card_of, is_red, rank, suit
from solitaire_env.games.protocol import State, offer
from solitaire_env.games.shady_lanes.rules import PILES, PYSOL, WASTE, fits_on_card, showing
from solitaire_env.games.shuffles import mix
from solitaire_env.jit import Array, count_bits, keep_scalar, routine, rule, stack, wide

_CARDS = 104
_RANKS = 13
_SLOTS = 4
_FOUNDATIONS = 8
_MAX_STOCK = 96
#: Room for a number for each rank, from below the ace to above the king.
_ROW = 16
_MAX_FAMILIES = 4
_MAX_COPIES = 4
#: An odd number above every kind.
_KEY_BASE = 67

# The places of a card in view. The waste has several, which grow coarser with depth.
_IN_RESERVE, _ALONE, _ON_TOP, _AT_BOTTOM, _COVERED, _IN_WASTE = range(6)
_FIRST_DEPTHS = (0, 1, 2, 3, 4, 5, 7, 10, 14, 19, 26)
_PLACE_AT_DEPTH = (_IN_WASTE - 1 + np.searchsorted(_FIRST_DEPTHS, np.arange(_CARDS), "right")).astype(np.uint8)
_PLACES = _IN_WASTE + len(_FIRST_DEPTHS)
#: By place: the reserve, the tableau, the top five cards of the waste, or the rest of it.
_AREA = np.array([0] + [1] * 4 + [2] * 5 + [3] * 6, np.uint8)
_AREAS = 4
#: How many of the waste's top cards count as within reach.
_REACH = 4
#: The depths at which pairs of neighbours in the waste pass to another band.
_SHALLOW = 2
_DEEP = 8
#: How many of the waste's top cards a family sees of the other colour.
_GLIMPSE = 2
#: The stock's size, in six steps.
_PHASE = (np.searchsorted((0, 4, 10, 20, 36, 60), np.arange(_MAX_STOCK + 1), "right") - 1).astype(np.uint8)
_PHASES = 6

#: Each block of inputs, and how many values each of its parts has. A count past the last value is cut to it.
#:
#: Cards are met in the order tableau, reserve, waste from the top. A card's `copy` is how many of its kind are at
#: home or were met before it. Below it, its foundation then needs as many copies and one more of every rank:
#: `gap` ranks do not have them at home, `waits` not among the cards met either, and `blocks` not even with the
#: stock, so that they lie under it in the waste. `parents` are the cards that it could be built on.
#:
#: A jam is what digging to some depth of the waste would leave to be stored, even with the whole stock at hand: the
#: `held` cards, which were met and are still blocked. `runs` is the fewest piles and slots that they could fill.
VALUE_INPUTS: dict[str, dict[str, int]] = {
    # For a family: each of its cards in view.
    "card": {"place": _PLACES, "rank": _RANKS, "copy": _MAX_COPIES},
    "card's way home": {"place": _PLACES, "waits": 7, "blocks": 4},
    "card's gap": {"phase": _PHASES, "area": _AREAS, "gap": 8},
    "card's way out": {"area": _AREAS, "rank": _RANKS, "blocks": 3, "parents not under it": 4},
    "reserve card": {"rank": _RANKS, "parents in the stock": 5, "parents in view": 3},
    # For a family: the rest.
    "foundation": {"order by height": _MAX_COPIES, "height": _RANKS + 1},
    "kind": {"rank": _RANKS, "copies at home": _MAX_COPIES, "copies in the stock": _MAX_COPIES + 1},
    "card of the other colour": {"place": _IN_WASTE + _GLIMPSE, "rank": _RANKS},
    # For the table.
    "stock": {"size": _MAX_STOCK + 1},
    "waste": {"size": 64},
    "room": {"phase": _PHASES, "empty piles": PILES + 1, "the card was drawn": 2},
    "pile": {"top rank": _RANKS, "size": 8},
    "pile's prospects": {"top rank": _RANKS, "stock cards that fit": 5, "its top fits another pile": 2},
    "neighbours in the waste": {"depth": 3, "same colour": 2, "rank step": 2 * _RANKS - 1},
    "card in reach": {"place": 1 + _REACH, "fits a pile": 2, "fits a card in reach": 2, "takes one": 2, "gap": 3},
    "jam at a depth of the waste": {"phase": _PHASES, "runs": 12, "held cards, in threes": 6},
    "most runs in a jam": {"phase": _PHASES, "runs": 16},
    "most held cards in a jam": {"phase": _PHASES, "held cards": 24},
}
_STARTS = np.cumsum([0, *(math.prod(parts.values()) for parts in VALUE_INPUTS.values())]).tolist()
# For compiled code, a block is its first index and the sizes of its parts.
(
    _CARD, _WAY_HOME, _GAP, _WAY_OUT, _RESERVE_CARD, _FOUNDATION, _KIND, _OTHER_COLOUR,
    _STOCK, _WASTE, _ROOM, _PILE, _PROSPECTS, _NEIGHBOURS, _IN_REACH, _JAM, _MAX_RUNS, _MAX_HELD,
) = (
    (start, *parts.values())
    for start, parts in zip(_STARTS, VALUE_INPUTS.values(), strict=False)
)  # fmt: skip
#: The most lists that a position has.
VALUE_LISTS = 1 + _MAX_FAMILIES
#: The most inputs in one list.
VALUE_LIST_ROOM = 320


@rule
def card_kind(state: State, card: Card) -> int:
    """A number below 64 that is equal for cards that play alike."""
    return (suit(card) >> wide(state.rules == PYSOL)) * _ROW + rank(card)


@routine
def turn_key(state: State) -> Any:
    """A hash that is equal for positions that play alike, among those reached with no card turned up.

    There the waste only shrinks, and the foundations hold what is nowhere else.
    """
    key = mix(np.uint64(wide(state.stock_size[0]) << 8 | state.waste_size[0]) + np.uint64(1 << 40))
    for pile in range(PILES):
        cards = np.uint64(1)
        for i in range(state.tableau_size[pile]):
            cards = cards * np.uint64(_KEY_BASE) + np.uint64(card_kind(state, state.tableau[pile, i]))
        key += mix(cards)
    for slot in range(_SLOTS):
        key += mix(~np.uint64(card_kind(state, state.reserve[slot, 0])))
    return key


# A tally holds a count for each rank in one integer, four bits a count, so that all ranks are compared at once.
_EVERY_RANK = sum(1 << 4 * of_rank for of_rank in range(1, KING + 1))
_EVERY_BYTE = sum(1 << 8 * byte for byte in range(7))


@rule
def _one(of_rank: int) -> int:
    return 1 << 4 * of_rank


@rule
def _count(tally: int, of_rank: int) -> int:
    return tally >> 4 * of_rank & 15


@rule
def _lacking(tally: int, copy: int, of_rank: int) -> int:
    """How many ranks below `of_rank` have a count of `copy` or less."""
    return count_bits(((8 + copy) * _EVERY_RANK - tally) & 8 * _EVERY_RANK & (_one(of_rank) - 1))


@rule
def _total(tally: int) -> int:
    """The sum of the counts. The product gathers the seven bytes of `pairs` in its seventh."""
    pairs = (tally & _EVERY_BYTE * 15) + (tally >> 4 & _EVERY_BYTE * 15)
    return pairs * _EVERY_BYTE >> 48 & 255


@rule
def _excess(tally: int, other: int) -> int:
    """`tally` less `other`, with no count below zero. No count of either may be above 7."""
    difference = (tally | 8 * _EVERY_RANK) - (other & 7 * _EVERY_RANK)
    return difference & (difference >> 3 & _EVERY_RANK) * 7


@rule
def _held(met: int, stock: int, copies: int) -> int:
    """The tally of a family's cards met that could not go home, were all of them and the stock at hand."""
    able = 0
    for copy in range(copies):
        lacking = ((8 + copy) * _EVERY_RANK - met - stock) & 8 * _EVERY_RANK
        able += (lacking - 1 & ~lacking) >> 3 & _EVERY_RANK
    return _excess(met, able)


@rule
def _add(inputs: Array, length: int, block: tuple[int, ...], parts: tuple[int, ...]) -> int:
    """Append the input of `block` whose parts have these values, which are all wide. Return the new length."""
    index = 0
    for i in range(len(parts)):
        size = block[1 + i]
        index = index * size + min(parts[i], size - 1)
    inputs[np.uint64(length)] = block[0] + index
    return length + 1


@routine
def write_value_inputs(state: State, lists: Array, lengths: Array) -> int:
    """Fill `lists[i, :lengths[i]]` with the inputs that are set, the table's first. Return the number of lists."""
    by_colour = wide(state.rules == PYSOL)
    families = _MAX_FAMILIES >> by_colour
    # Tallies by family, where `met` includes the cards at home.
    home = stack(_MAX_FAMILIES, np.int64)
    met = stack(_MAX_FAMILIES, np.int64)
    stock = stack(_MAX_FAMILIES, np.int64)
    # Tallies by colour: the stock, and the stock with the cards met.
    to_come = stack(2, np.int64)
    free = stack(2, np.int64)
    for family in range(_MAX_FAMILIES):
        home[family] = stock[family] = to_come[family >> 1] = 0
    for of_suit in range(4):
        unseen = 0
        for of_rank in range(1, KING + 1):
            unseen += wide(state.unseen[card_of(of_suit, of_rank)]) * _one(of_rank)
        stock[of_suit >> by_colour] += unseen
        to_come[of_suit >> 1] += unseen
        for foundation in range(2 * of_suit, 2 * of_suit + 2):
            home[of_suit >> by_colour] += _EVERY_RANK & (_one(wide(state.foundations_size[foundation]) + 1) - 1)
    free[0] = to_come[0]
    free[1] = to_come[1]
    for family in range(families):
        met[family] = home[family]
        lengths[1 + family] = _describe_family(families, home[family], stock[family], lists[1 + family])

    cards = stack(_CARDS, np.uint8)
    places = stack(_CARDS, np.uint8)
    copies = stack(_CARDS, np.uint8)
    gaps = stack(_CARDS, np.uint8)
    on_table, in_view = _list_cards(state, cards, places)
    # No card of the tableau or reserve lies under the waste, so all are met before the first is described.
    for i in range(on_table):
        copies[i] = _meet(cards[i], by_colour, met, free)
    phase = wide(_PHASE[state.stock_size[0]])
    on_table_met = stack(_MAX_FAMILIES, np.int64)
    for family in range(families):
        on_table_met[family] = met[family]
    for i in range(in_view):
        card = cards[i]
        place = wide(places[i])
        area = wide(_AREA[places[i]])
        copy = wide(copies[i]) if i < on_table else _meet(card, by_colour, met, free)
        own = np.uint64(suit(card) >> by_colour)
        of_rank = rank(card)
        level = of_rank - 1
        gaps[i] = gap = _lacking(home[own], copy, of_rank)
        waits = _lacking(met[own], copy, of_rank)
        blocks = _lacking(met[own] + stock[own], copy, of_rank)
        parents = _count(free[np.uint64(not is_red(card))], of_rank + 1)
        family_list = own + np.uint64(1)
        inputs = lists[family_list]
        length = lengths[family_list]
        length = _add(inputs, length, _CARD, (place, level, copy))
        length = _add(inputs, length, _WAY_HOME, (place, waits, blocks))
        length = _add(inputs, length, _GAP, (phase, area, gap))
        length = _add(inputs, length, _WAY_OUT, (area, level, blocks, parents))
        if place == _IN_RESERVE:
            hidden = _count(to_come[np.uint64(not is_red(card))], of_rank + 1)
            length = _add(inputs, length, _RESERVE_CARD, (level, hidden, parents - hidden))
        lengths[family_list] = length
    for i in range(min(in_view, on_table + _GLIMPSE)):
        for offset in range(families // 2):
            other = np.uint64(1 + offset + (not is_red(cards[i])) * (families // 2))
            lengths[other] = _add(lists[other], lengths[other], _OTHER_COLOUR, (wide(places[i]), rank(cards[i]) - 1))

    table = lists[0]
    waste = cards[on_table:in_view]
    length = _describe_piles(state, to_come, table)
    length = _describe_waste(waste, table, length)
    length = _describe_jams(waste, by_colour, on_table_met, stock, phase, table, length)
    lengths[0] = _describe_reach(cards[: min(in_view, on_table + _REACH)], places, gaps, table, length)
    return 1 + families


@rule
def _meet(card: Card, by_colour: int, met: Array, free: Array) -> int:
    """Count a card in, and return which copy it is."""
    family = np.uint64(suit(card) >> by_colour)
    copy = _count(met[family], rank(card))
    met[family] += _one(rank(card))
    free[np.uint64(is_red(card))] += _one(rank(card))
    return copy


@rule
def _describe_family(families: int, home: int, stock: int, inputs: Array) -> int:
    """Start a family's list with its foundations and its part of the stock. Return the list's length."""
    copies = _FOUNDATIONS // families
    length = 0
    for order in range(copies):
        length = _add(inputs, length, _FOUNDATION, (order, KING - _lacking(home, order, KING + 1)))
    for of_rank in range(1, KING + 1):
        at_home = _count(home, of_rank)
        # A kind that is all at home is written over by the next, which saves a branch.
        length = _add(inputs, length, _KIND, (of_rank - 1, at_home, _count(stock, of_rank))) - (at_home == copies)
    return length


@rule
def _list_cards(state: State, cards: Array, places: Array) -> tuple[int, int]:
    """List the face-up cards that are not at home. Return how many are outside the waste, and how many in all."""
    count = 0
    sizes = state.tableau_size
    for depth in range(max(max(wide(sizes[0]), wide(sizes[1])), max(wide(sizes[2]), wide(sizes[3])))):
        for pile in range(PILES):
            under = wide(sizes[pile]) - 1 - depth
            place = (_ON_TOP if under else _ALONE) if depth == 0 else (_COVERED if under else _AT_BOTTOM)
            places[np.uint64(count)] = place
            count = offer(cards, count, state.tableau[pile, max(under, 0)], under >= 0)
    for slot in range(_SLOTS):
        places[np.uint64(count)] = _IN_RESERVE
        count = offer(cards, count, state.reserve[slot, 0], state.reserve[slot, 0] != NO_CARD)
    face_up = wide(state.waste_size[0]) - _has_drawn(state)
    for depth in range(face_up):
        cards[np.uint64(count + depth)] = state.waste[0, np.uint64(face_up - 1 - depth)]
        places[np.uint64(count + depth)] = _PLACE_AT_DEPTH[depth]
    return count, count + face_up


@rule
def _has_drawn(state: State) -> bool:
    """Whether the face-down card is on the waste."""
    return bool(state.waste_size[0] > 0 and showing(state, WASTE) == NO_CARD)


@rule
def _describe_piles(state: State, to_come: Array, inputs: Array) -> int:
    """Start the table's list with the tableau and the sizes of stock and waste. Return the list's length."""
    empty = length = 0
    tops = (showing(state, 0), showing(state, 1), showing(state, 2), showing(state, 3))
    for pile in range(PILES):
        top = tops[pile]
        if top == NO_CARD:
            empty += 1
            continue
        fits_another = False
        for other in tops:
            fits_another |= fits_on_card(top, other)
        children = _count(to_come[np.uint64(not is_red(top))], rank(top) - 1)
        length = _add(inputs, length, _PILE, (rank(top) - 1, wide(state.tableau_size[pile]) - 1))
        length = _add(inputs, length, _PROSPECTS, (rank(top) - 1, children, wide(fits_another)))
    stock = wide(state.stock_size[0])
    length = _add(inputs, length, _STOCK, (stock,))
    length = _add(inputs, length, _WASTE, (wide(state.waste_size[0]),))
    return _add(inputs, length, _ROOM, (wide(_PHASE[stock]), empty, wide(_has_drawn(state))))


@rule
def _describe_waste(waste: Array, inputs: Array, length: int) -> int:
    for depth in range(len(waste) - 1):
        keep_scalar()
        upper = waste[depth]
        lower = waste[np.uint64(depth + 1)]
        band = (depth >= _SHALLOW) + (depth >= _DEEP)
        step = rank(upper) - rank(lower) + KING - 1
        length = _add(inputs, length, _NEIGHBOURS, (band, wide(is_red(upper) == is_red(lower)), step))
    return length


@rule
def _describe_jams(
    waste: Array, by_colour: int, met: Array, stock: Array, phase: int, inputs: Array, length: int
) -> int:
    """Add the jam at each depth of the waste, and the worst. `met` comes with the cards outside the waste."""
    held = stack(_MAX_FAMILIES, np.int64)
    for family in range(_MAX_FAMILIES):
        held[family] = _held(met[family], stock[family], 2 << by_colour) if family < _MAX_FAMILIES >> by_colour else 0
    max_runs = max_held = 0
    for card in waste:
        own = np.uint64(suit(card) >> by_colour)
        met[own] += _one(rank(card))
        held[own] = _held(met[own], stock[own], 4) if by_colour else _held(met[own], stock[own], 2)
        black, red = (held[0], held[1]) if by_colour else (held[0] + held[1], held[2] + held[3])
        # A run starts at each card that finds no parent among the held cards.
        runs = _total(_excess(black, red >> 4) + _excess(red, black >> 4))
        count = _total(black + red)
        max_runs = max(max_runs, runs)
        max_held = max(max_held, count)
        if count:
            length = _add(inputs, length, _JAM, (phase, runs - 1, count // 3))
    length = _add(inputs, length, _MAX_RUNS, (phase, max_runs))
    return _add(inputs, length, _MAX_HELD, (phase, max_held))


@rule
def _describe_reach(cards: Array, places: Array, gaps: Array, inputs: Array, length: int) -> int:
    """Add how the reserve's cards and the waste's top ones fit. `cards` ends with them."""
    # Sets of cards, with a bit for each colour and rank.
    tops = in_reach = 0
    for i in range(len(cards)):
        keep_scalar()
        bit = 1 << (_ROW * is_red(cards[i]) + rank(cards[i]))
        tops |= bit * ((places[i] == _ALONE) | (places[i] == _ON_TOP))
        in_reach |= bit * ((places[i] == _IN_RESERVE) | (places[i] >= _IN_WASTE))
    for i in range(len(cards)):
        card = cards[i]
        place = wide(places[i])
        if place == _IN_RESERVE or place >= _IN_WASTE:
            opposite = _ROW * (not is_red(card)) + rank(card)
            fits_pile = tops >> (opposite + 1) & 1
            fits_card = in_reach >> (opposite + 1) & 1
            takes_card = in_reach >> (opposite - 1) & 1
            depth = max(place - _IN_WASTE + 1, 0)
            length = _add(inputs, length, _IN_REACH, (depth, fits_pile, fits_card, takes_card, wide(gaps[i])))
    return length
