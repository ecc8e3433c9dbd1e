"""The rules of Indefatigable. The rule sheet is seeds/indefatigable.md."""

from typing import Any

import numpy as np

from solitaire_env.cards import ACE, CODES, DECK_SIZE, NAMES, NO_CARD, Card, card_of, rank, suit
from solitaire_env.games.protocol import UNLIMITED, Piles, State, Zone, card_hash, offer, state_dtype
from solitaire_env.jit import Array, clone, cold_routine, keep_scalar, routine, rule, stack, wide

NAME = "Indefatigable"
RULE_SETS = ("standard", "pysol", "rows")
STANDARD, PYSOL, ROWS = range(3)
REDEALS = 2
FREECELL_ORDER = True
FOUNDATION_SUITS = "CSHD"
TURN = "redeal"
MOST_HEAD_START = 11

PILES = 12
HOME = 0
#: The length of a table indexed by a pile, or by HOME.
PILE_CODES = PILES + 1
TARGETS = PILES + 1
REDEAL = PILES * TARGETS

# The tallest pile is three dealt cards under a run from two to king.
ZONES = (Zone("tableau", PILES, tallest=15, room=26), Zone("foundations", 4, tallest=13, room=13))

# Each card knows its place, so a move is found by looking a neighbour up, not by comparing all pairs.
#   pile[card]        1 to 12, or HOME
#   level[card]       1 for the bottom of a pile, 0 at home
#   under[card]       the card beneath, or NO_CARD
#   top, size[pile]   for piles 1 to 12; those of HOME stay 0
#   foundation[suit]  its top card
STATE = state_dtype(top=PILES + 1, size=PILES + 1, foundation=4, pile=CODES, level=CODES, under=CODES)


@rule
def put(state: State, pile: int, card: Card) -> None:
    level = state.size[pile] + 1
    state.under[card] = state.top[pile]
    state.pile[card] = pile
    state.level[card] = level
    state.size[pile] = level
    state.top[pile] = card


@rule
def take(state: State, pile: int) -> Card:
    card = wide(state.top[pile])
    state.top[pile] = state.under[card]
    state.size[pile] -= 1
    return card


@rule
def are_neighbours(card: Card, other: Card) -> bool:
    # No ace is ever in the tableau, so codes one apart have the same suit.
    return abs(wide(card) - wide(other)) == 1


def builds_on_tableau(card: Card, top: Card) -> bool:
    return are_neighbours(card, top)


@rule
def move(source: int, target: int) -> int:
    """The action from one pile to another; a target of PILES + 1 is the foundations."""
    return (source - 1) * TARGETS + target - 1


@rule
def deal(state: State, deck: Array) -> None:
    deal_with_head_start(state, deck, 0)


@rule
def deal_with_head_start(state: State, deck: Array, head_start: int) -> None:
    """The aces and the next `head_start` ranks start at home. The rest is dealt round the piles."""
    highest_home = ACE + head_start
    for home in range(4):
        state.foundation[home] = card_of(home, highest_home)
    state.cards = 4 * highest_home
    pile = 1
    for i in range(DECK_SIZE - 1, -1, -1):
        if rank(deck[i]) > highest_home:
            put(state, pile, wide(deck[i]))
            pile = 1 if pile == PILES else pile + 1


@rule
def list_moves(state: State, moves: Array) -> int:
    count = 0
    for home in range(4):
        wanted = state.foundation[home] + 1
        pile = wide(state.pile[wanted])
        count = offer(moves, count, move(pile, PILES + 1), state.top[pile] == wanted)

    any_empty = False
    for pile in range(1, PILES + 1):
        # A card and the next of its suit each go on the other.
        above = state.top[pile] + 1
        other = wide(state.pile[above])
        showing = state.top[other] == above
        count = offer(moves, count, move(pile, other), showing)
        count = offer(moves, count, move(other, pile), showing)
        any_empty |= state.size[pile] == 0

    if any_empty:
        for target in range(1, PILES + 1):
            if state.size[target] == 0:
                for source in range(1, PILES + 1):
                    count = offer(moves, count, move(source, target), state.size[source] > 0)

    if state.when_stuck and not is_stuck(state, moves, count):
        return count
    return offer(moves, count, REDEAL, (state.redeals > 0) & (state.cards < DECK_SIZE))


@rule
def could_return(state: State, card: Card) -> bool:
    """Whether a top card, once moved away, could be played back to where it lies."""
    return bool((state.under[card] == NO_CARD) | are_neighbours(card, state.under[card]))


@routine
def is_stuck(state: State, moves: Array, count: int) -> bool:
    """Whether every card move stays in the tableau and could be taken back at once."""
    for i in range(count):
        card = state.top[moves[i] // TARGETS + 1]
        if moves[i] % TARGETS == PILES or not could_return(state, card):
            return False
    return True


@rule
def apply(state: State, action: int) -> None:
    if action == REDEAL:
        redeal(state)
        return
    source, target = divmod(wide(np.uint8(action)), TARGETS)  # A byte is known not to be negative, which is quicker.
    card = take(state, source + 1)
    if target < PILES:
        put(state, target + 1, card)
    else:
        state.foundation[suit(card)] = card
        state.pile[card] = HOME
        state.level[card] = 0
        state.under[card] = NO_CARD
        state.cards += 1


@rule
def gather(state: State, cards: Array) -> int:
    """Pick the piles up in order, each from its bottom or, under `pysol`, from its top. Return the number of cards."""
    starts = stack(PILE_CODES, np.uint8)
    count = 0
    for pile in range(1, PILES + 1):
        starts[pile] = count
        count += wide(state.size[pile])
    starts[HOME] = DECK_SIZE  # Cards at home land past all the others.
    for card in range(1, DECK_SIZE + 1):
        keep_scalar()
        pile = state.pile[card]
        level = wide(state.level[card])
        place = wide(state.size[pile]) - level if state.rules == PYSOL else level - 1
        cards[np.uint64(starts[pile] + place)] = card
    for pile in range(1, PILES + 1):
        state.top[pile] = NO_CARD
        state.size[pile] = 0
    return count


@routine
def redeal(state: State) -> None:
    """Each pile gets the next four cards, which `pysol` lays in reverse. Under `rows` they go round the piles."""
    rules = state.rules
    cards = stack(CODES, np.uint8)
    count = gather(state, cards)
    for row in range(4):
        for pile in range(PILES):
            if rules == STANDARD:
                place = 4 * pile + row
            elif rules == PYSOL:
                place = 4 * pile + 3 - row
            else:
                place = PILES * row + pile
            if place < count:
                put(state, pile + 1, wide(cards[place]))
    if state.redeals != UNLIMITED:
        state.redeals -= 1


@rule
def hash_change(state: State, action: int) -> Any:
    if action == REDEAL:
        return hash_change_of_redeal(state)
    source, target = divmod(action, TARGETS)
    card = wide(state.top[source + 1])
    lifted = card_hash(card, source + 1, wide(state.size[source + 1]))
    return lifted ^ card_hash(card, target + 1, wide(state.size[target + 1]) + 1)


@cold_routine
def hash_change_of_redeal(state: State) -> Any:
    after = clone(state)
    redeal(after)
    change = np.uint64(0)
    for card in range(1, DECK_SIZE + 1):
        change ^= card_hash(card, wide(state.pile[card]), wide(state.level[card]))
        change ^= card_hash(card, wide(after.pile[card]), wide(after.level[card]))
    return change


@rule
def may_be_lost(state: State) -> bool:
    return wide(state.redeals) == 0 or wide(state.redeals) == UNLIMITED


def read_piles(state: State) -> Piles:
    tableau = [[NO_CARD] * size for size in state["size"][1:].tolist()]
    for card, (pile, level) in enumerate(zip(state["pile"].tolist(), state["level"].tolist(), strict=True)):
        if pile != HOME:
            tableau[pile - 1][level - 1] = card
    tops = state["foundation"].tolist()
    return {
        "tableau": tableau,
        "foundations": [list(range(card_of(home, ACE), top + 1)) for home, top in enumerate(tops)],
    }


def write_piles(state: State, piles: Piles) -> None:
    for home, foundation in enumerate(piles["foundations"]):
        if not foundation:
            raise ValueError(f"foundations: {NAMES[card_of(home, ACE)]} must start on its foundation")
        state.foundation[home] = foundation[-1]
    for pile, cards in enumerate(piles["tableau"], 1):
        for card in cards:
            put(state, pile, card)


def why_illegal(state: State, card: Card, move: str, top: Card) -> str:
    if move.endswith("f"):
        return f"the foundation needs {NAMES[state.foundation[suit(card)] + 1]} before {NAMES[card]}"
    return f"{NAMES[card]} does not go on {NAMES[top]}: build by suit, one rank up or down"
