"""Whether there is room for the cards that have been dealt, at the moment when a card leaves the waste.

At that moment each dealt card that is not in the waste lies on a foundation, on one of the four piles or in the
reserve. `shortage` tries to lay them out so, from the aces up, and asks nothing about how they got there. So it finds
a layout for every position that play can reach, and a shortage is a proof. docs/methods.md has the argument.

The cards of one rank and colour form a cell, whose number is `2 * rank + colour`. A pile that goes down in
alternating colours stays in one of two lanes: that of the black kings, or that of the red kings.
"""

from itertools import pairwise

import numpy as np

from solitaire_env.cards import ACE, KING, Card, card_of, is_red, rank
from solitaire_env.games.protocol import Piles
from solitaire_env.games.shady_lanes.rules import PILES, PYSOL, SLOTS, fits_on_card
from solitaire_env.jit import Array, Record, cold_routine, rule, stack, wide

CELLS = 2 * KING + 2
_FIRST_CELL = 2 * ACE
_FOUNDATIONS_A_COLOUR = 4

#: What `shortage` needs to know of the position that a search starts from. `note_start` fills it in.
START_FIELDS = [
    ("rules", "u1"),
    ("at_home", "u1", (CELLS,)),  # these cards can never be on a pile again
    ("bases", "u1", (CELLS,)),  # the cards that begin an ordered run on a pile
    ("covered", "u1", (CELLS,)),  # the cards under the last break in a pile's order, which only a typed position has
]

# A partial layout is one number, with three bits for each count. These are the places of the counts.
_SLOTS_LEFT = 0
_PILES_LEFT = 3
_RUNS = 6  # for each lane: the piles that have reached the last cell, and need a card of the next
_FOUNDATIONS = 12  # for each colour: the foundations that have reached the last cell
_CELL = 18
_EMPTY_LAYOUT = (
    SLOTS << _SLOTS_LEFT
    | PILES << _PILES_LEFT
    | _FOUNDATIONS_A_COLOUR << _FOUNDATIONS
    | _FOUNDATIONS_A_COLOUR << _FOUNDATIONS + 3
    | _FIRST_CELL << _CELL
)
#: A cell leaves at most 25 layouts waiting, and that of the waste's top card three times as many.
_MAX_WAITING = 1024
_TRIED_BITS = 9
_TRIED = 1 << _TRIED_BITS
#: Where the waste's top card goes.
_TO_FOUNDATION, _TO_PILE, _TO_RESERVE = range(3)


@rule
def cell_of(card: Card) -> int:
    """The number of the cards of this rank and colour."""
    return 2 * rank(card) + wide(is_red(card))


@rule
def _lane_of(cell: int) -> int:
    return ((cell >> 1) + cell) & 1


def note_start(memory: Array, rules: int, piles: Piles) -> None:
    """Fill in the START_FIELDS of the one record in `memory`."""
    memory["rules"] = rules
    for foundation in piles["foundations"]:
        for card in foundation:
            memory["at_home"][0, cell_of(card)] += 1
    for pile in filter(None, piles["tableau"]):
        breaks = [place + 1 for place, (under, card) in enumerate(pairwise(pile)) if not fits_on_card(card, under)]
        for place in (0, *breaks):
            memory["bases"][0, cell_of(pile[place])] += 1
        for card in pile[: max(breaks, default=0)]:
            memory["covered"][0, cell_of(card)] += 1


@cold_routine
def shortage(memory: Record, dealt: Array, in_waste: Array, top: Card) -> int:
    """0 if the waste's top card could find a place. Otherwise at least how many places are lacking.

    Args:
        memory: A record with the START_FIELDS.
        dealt: For each card, its copies that are not in the stock.
        in_waste: For each card, its copies in the waste, `top` among them.
        top: The waste's top card.
    """
    # By cell: the cards to lay out, and how many of them could be at home.
    cards = stack(CELLS, np.int8)
    max_home = stack(CELLS, np.int8)
    # How many foundations of its colour could hold the rank of `top` once it is on one; 0 if it cannot be.
    homes_with_top = 0
    for colour in range(2):
        first_suit_open = 2
        second_suit_open = 2
        colour_open = _FOUNDATIONS_A_COLOUR
        for height in range(ACE, KING + 1):
            first = card_of(2 * colour, height)
            second = first + KING
            first_count = wide(dealt[first]) - wide(in_waste[first])
            second_count = wide(dealt[second]) - wide(in_waste[second])
            if memory.rules == PYSOL:
                if top in (first, second):
                    homes_with_top = colour_open
                colour_open = min(colour_open, first_count + second_count)
            else:
                if top == first and first_suit_open:
                    homes_with_top = min(first_suit_open, first_count + 1) + min(second_suit_open, second_count)
                if top == second and second_suit_open:
                    homes_with_top = min(first_suit_open, first_count) + min(second_suit_open, second_count + 1)
                first_suit_open = min(first_suit_open, first_count)
                second_suit_open = min(second_suit_open, second_count)
                colour_open = first_suit_open + second_suit_open
            cards[2 * height + colour] = first_count + second_count
            max_home[2 * height + colour] = colour_open

    lacking = _overflow(memory, cards, max_home) - SLOTS
    if lacking > 0:
        return lacking
    return 0 if _has_layout(memory, cards, max_home, cell_of(top), homes_with_top) else 1


@rule
def _overflow(memory: Record, cards: Array, max_home: Array) -> int:
    """A quick count of the cards that only the reserve could hold, since a pile has one card of each rank at most."""
    # Byte `n` of a lane's tally counts its cells that have more than `n` cards with no way home.
    first_tally = 0
    second_tally = 0
    homeless = 0
    for cell in range(_FIRST_CELL, CELLS):
        count = max(wide(cards[cell]) - max_home[cell] - wide(memory.covered[cell]), 0)
        homeless += count
        ones = 0x01010101 >> 8 * (4 - count)
        if _lane_of(cell):
            second_tally += ones
        else:
            first_tally += ones
    for _ in range(PILES):
        if first_tally & 0xFF >= second_tally & 0xFF:
            homeless -= first_tally & 0xFF
            first_tally >>= 8
        else:
            homeless -= second_tally & 0xFF
            second_tally >>= 8
    return homeless


@rule
def _has_layout(memory: Record, cards: Array, max_home: Array, top_cell: int, homes_with_top: int) -> bool:
    """Search, cell by cell, for a layout of `cards` that has a place for the waste's top card."""
    starts_anywhere = memory.rules == PYSOL
    tried = stack(_TRIED, np.int32)
    for place in range(_TRIED):
        tried[place] = 0
    waiting = stack(_MAX_WAITING, np.int32)
    waiting[0] = _EMPTY_LAYOUT
    count = 1
    while count:
        count -= 1
        layout = wide(waiting[count])
        cell = layout >> _CELL
        if cell == CELLS:
            return True
        if _was_tried(tried, layout):
            continue

        runs_place = _RUNS + 3 * _lane_of(cell)
        foundations_place = _FOUNDATIONS + 3 * (cell & 1)
        runs = layout >> runs_place & 7
        foundations = layout >> foundations_place & 7
        onward = layout + (1 << _CELL) - (runs << runs_place) - (foundations << foundations_place)
        here = wide(cards[cell])
        last_place = _TO_FOUNDATION
        if cell == top_cell:
            last_place = _TO_RESERVE if memory.rules == PYSOL else _TO_PILE

        for top_place in range(last_place, -1, -1):
            homes = min(foundations, wide(max_home[cell]))
            piles_left = layout >> _PILES_LEFT & 7
            slots_left = layout >> _SLOTS_LEFT & 7
            top_runs = 0
            if top_place == _TO_RESERVE:
                slots_left -= 1
            elif top_place == _TO_PILE:
                # It is the last card of its pile, so that pile holds no lower card.
                piles_left -= 1
                top_runs = 1
            elif cell == top_cell:
                homes = min(homes, min(foundations, homes_with_top) - 1)
            if min(homes, piles_left, slots_left) < 0:
                continue

            # A pile needs a card of this cell, unless its base was in the cell below.
            most_going_on = min(runs, here - wide(memory.at_home[cell]))
            if starts_anywhere:
                fewest_going_on = max(min(most_going_on, here - homes), 0)
            else:
                fewest_going_on = max(runs - wide(memory.bases[(cell - 2) ^ 1]), 0)
            for going_on in range(fewest_going_on, most_going_on + 1):
                sent_home = min(homes, here - going_on)
                homeless = max(here - going_on - sent_home - wide(memory.covered[cell]), 0)
                for new_runs in range(max(homeless - slots_left, 0), min(homeless, piles_left) + 1):
                    waiting[count] = (
                        onward >> _RUNS << _RUNS
                        | (slots_left - homeless + new_runs) << _SLOTS_LEFT
                        | (piles_left - new_runs) << _PILES_LEFT
                        | (going_on + new_runs + top_runs) << runs_place
                        | sent_home << foundations_place
                    )
                    count += 1
    return False


@rule
def _was_tried(tried: Array, layout: int) -> bool:
    """Whether this layout, or its like with more slots left, is known to have come up. If not, note it."""
    without_slots = layout >> _PILES_LEFT
    place = (without_slots * 0x9E3779B1 & 0xFFFFFFFF) >> 32 - _TRIED_BITS
    if tried[place] >> _PILES_LEFT == without_slots and tried[place] >= layout:
        return True
    tried[place] = layout
    return False
