"""The rules of Shady Lanes. The rule sheet is seeds/shady-lanes.md."""

from typing import Any

import numpy as np

from solitaire_env.cards import ACE, CODES, KING, NAMES, NO_CARD, Card, card_of, is_red, rank, suit
from solitaire_env.games.protocol import Piles, State, Zone, card_hash, offer, pop, push, state_dtype, top_of
from solitaire_env.jit import Array, lowest_bit, routine, rule, stack, wide

NAME = "Shady Lanes"
DECKS = 2
RULE_SETS = ("standard", "pysol")
STANDARD, PYSOL = range(2)
FOUNDATION_SUITS = "CCSSHHDD"
TURN = "draw"
MOST_HEAD_START = 11

CARDS = 104
PILES = 4
SLOTS = 4
FOUNDATIONS = 8
FULL_STOCK = CARDS - PILES - SLOTS
# The sources of a move are the piles, then the waste, then the reserve's slots.
WASTE = 4
RESERVE = 5
SOURCE_COUNT = 9
TARGETS = PILES + 1
DRAW = SOURCE_COUNT * TARGETS

ZONES = (
    Zone("tableau", PILES, tallest=13, room=25),
    Zone("reserve", SLOTS, tallest=1, room=1),
    Zone("waste", 1, tallest=FULL_STOCK, room=CARDS),
    Zone("foundations", FOUNDATIONS, tallest=13, room=13),
    Zone("stock", 1, tallest=FULL_STOCK, room=FULL_STOCK),
)
# unseen[card] counts its copies in the stock.
STATE = state_dtype(ZONES, unseen=CODES)


@rule
def fits_on_card(card: Card, top: Card) -> bool:
    return (is_red(card) != is_red(top)) & (rank(card) + 1 == rank(top))


@rule
def fills_space(rules: int, card: Card, source: int) -> bool:
    return source >= RESERVE if rules == PYSOL else rank(card) == KING


@rule
def fits_on_tableau(rules: int, card: Card, source: int, top: Card) -> bool:
    return fits_on_card(card, top) | ((top == NO_CARD) & fills_space(rules, card, source))


@rule
def may_go_home(rules: int, source: int) -> bool:
    return (source < RESERVE) | (rules == PYSOL)


@rule
def foundations_for(rules: int, card: Card) -> tuple[int, int]:
    """The range of foundations that could ever take the card: those of its colour, or of its suit."""
    if (rules == PYSOL) & (rank(card) != ACE):
        return 4 * is_red(card), 4 * is_red(card) + 4
    return 2 * suit(card), 2 * suit(card) + 2


def builds_on_tableau(card: Card, top: Card) -> bool:
    return fits_on_card(card, top)


def builds_on_foundation(rules: int, card: Card, top: Card) -> bool:
    return fits_on_foundation(rules, card, 2 * suit(top), rank(top))


def fits_on_foundation(rules: int, card: Card, foundation: int, height: int) -> bool:
    first, last = foundations_for(rules, card)
    return first <= foundation < last and rank(card) == height + 1


# The rules above as sets of cards, one bit a card, so that a move is found with a few look-ups.
_DECK = range(1, 53)
_ON_CARD = [sum(1 << card for card in _DECK if fits_on_card(card, top)) for top in range(53)]
#: By rules, by whether the card comes from the reserve, and by the pile's top card.
TABLEAU_TAKES = np.array(
    [
        [
            [sum(1 << card for card in _DECK if fills_space(rules, card, source)), *_ON_CARD[1:]]
            for source in (WASTE, RESERVE)
        ]
        for rules in (STANDARD, PYSOL)
    ]
)
#: By rules, foundation and height.
FOUNDATION_TAKES = np.array(
    [
        [
            [
                sum(1 << card for card in _DECK[height::13] if fits_on_foundation(rules, card, pile, height))
                for height in range(14)
            ]
            for pile in range(FOUNDATIONS)
        ]
        for rules in (STANDARD, PYSOL)
    ]
)


@rule
def foundation_taking(state: State, card: Card) -> int:
    """The first foundation that accepts the card."""
    found = -1
    for pile in range(FOUNDATIONS - 1, -1, -1):
        found = pile if FOUNDATION_TAKES[state.rules, pile, state.foundations_size[pile]] >> card & 1 else found
    return found


@rule
def showing(state: State, source: int) -> Card:
    """The top card of a source of moves, or NO_CARD."""
    if source < WASTE:
        return top_of(state.tableau, state.tableau_size, source)
    if source == WASTE:
        return top_of(state.waste, state.waste_size, 0)
    return wide(state.reserve[source - RESERVE, 0])


@rule
def tableau_tops(state: State) -> tuple[Card, Card, Card, Card]:
    piles, sizes = state.tableau, state.tableau_size
    return top_of(piles, sizes, 0), top_of(piles, sizes, 1), top_of(piles, sizes, 2), top_of(piles, sizes, 3)


@rule
def beneath(state: State, pile: int) -> Card:
    """The card under the top of a tableau pile."""
    size = wide(state.tableau_size[pile])
    return wide(state.tableau[pile, max(size - 2, 0)]) * (size > 1)


@rule
def turn_up(state: State) -> Card:
    card = pop(state.stock, state.stock_size, 0)
    state.unseen[card] -= 1
    return card


@rule
def deal(state: State, deck: Array) -> None:
    deal_with_head_start(state, deck, 0)


@rule
def deal_with_head_start(state: State, deck: Array, head_start: int) -> None:
    """The `head_start` lowest ranks start at home. The rest is dealt as usual, from the end of the deck."""
    for foundation in range(FOUNDATIONS):
        for low in range(ACE, head_start + 1):
            push(state.foundations, state.foundations_size, foundation, card_of(foundation // 2, low))
    state.cards = FOUNDATIONS * head_start

    dealt = stack(CARDS, np.uint8)
    count = 0
    for i in range(CARDS):
        dealt[count] = deck[i]
        count += rank(deck[i]) > head_start
    in_stock = count - SLOTS - PILES
    for i in range(in_stock):
        state.stock[0, i] = dealt[i]
        state.unseen[dealt[i]] += 1
    state.stock_size[0] = in_stock
    for i in range(PILES):
        push(state.reserve, state.reserve_size, i, wide(dealt[count - 1 - i]))
        push(state.tableau, state.tableau_size, i, wide(dealt[count - 1 - SLOTS - i]))
    if state.rules == PYSOL:
        push(state.waste, state.waste_size, 0, turn_up(state))


@rule
def list_moves(state: State, moves: Array) -> int:
    rules = wide(state.rules)
    tops = tableau_tops(state)
    home = 0
    for foundation in range(FOUNDATIONS):
        home |= FOUNDATION_TAKES[rules, foundation, state.foundations_size[foundation]]
    # Few cards can move at all, so those are found first, as a bit for each source.
    takes = TABLEAU_TAKES[rules]
    playable = home | takes[0, tops[0]] | takes[0, tops[1]] | takes[0, tops[2]] | takes[0, tops[3]]
    playable_from_reserve = takes[1, tops[0]] | takes[1, tops[1]] | takes[1, tops[2]] | takes[1, tops[3]]
    playable_from_reserve |= home if may_go_home(rules, RESERVE) else 0
    cards = stack(SOURCE_COUNT, np.uint8)
    cards[WASTE] = top_of(state.waste, state.waste_size, 0)
    sources = (playable >> cards[WASTE] & 1) << WASTE
    for i in range(PILES):
        cards[i] = tops[i]
        cards[RESERVE + i] = state.reserve[i, 0]
        sources |= (playable >> cards[i] & 1) << i | (playable_from_reserve >> cards[RESERVE + i] & 1) << RESERVE + i

    count = 0
    while sources:
        source = lowest_bit(sources)
        sources &= sources - 1
        count = offer_card(moves, count, rules, source, wide(cards[np.uint64(source)]), tops, home)

    if state.when_stuck and not is_stuck(state, moves, count):
        return count
    return offer(moves, count, DRAW, state.stock_size[0] > 0)


@rule
def offer_card(moves: Array, count: int, rules: int, source: int, card: Card, tops: tuple[Card, ...], home: int) -> int:
    """Append the moves of one card. `home` is the set of cards that the foundations take."""
    for target in range(PILES):
        takes = TABLEAU_TAKES[rules, wide(source >= RESERVE), tops[target]]
        count = offer(moves, count, source * TARGETS + target, takes >> card & 1)
    return offer(moves, count, source * TARGETS + PILES, may_go_home(rules, source) & (home >> card & 1 == 1))


@routine
def is_stuck(state: State, moves: Array, count: int) -> bool:
    """Whether every card move stays in the tableau and could be taken back at once."""
    for i in range(count):
        source, target = divmod(wide(moves[i]), TARGETS)
        if source >= WASTE or target == PILES:
            return False
        if not fits_on_tableau(state.rules, showing(state, source), target, beneath(state, source)):
            return False
    return True


@rule
def apply(state: State, action: int) -> None:
    if action == DRAW:
        push(state.waste, state.waste_size, 0, turn_up(state))
        return
    source, target = divmod(action, TARGETS)
    if source < WASTE:
        card = pop(state.tableau, state.tableau_size, source)
    elif source == WASTE:
        card = pop(state.waste, state.waste_size, 0)
    else:
        card = pop(state.reserve, state.reserve_size, source - RESERVE)
        refill(state, source - RESERVE)

    if target < PILES:
        push(state.tableau, state.tableau_size, target, card)
    else:
        push(state.foundations, state.foundations_size, foundation_taking(state, card), card)
        state.cards += 1


@rule
def refill(state: State, slot: int) -> None:
    if state.rules == PYSOL and state.waste_size[0] > 0:
        push(state.reserve, state.reserve_size, slot, pop(state.waste, state.waste_size, 0))
    elif state.stock_size[0] > 0:
        push(state.reserve, state.reserve_size, slot, turn_up(state))


@rule
def hash_change(state: State, action: int) -> Any:
    """Only a move from pile to pile can lead back to an earlier position."""
    source, target = divmod(action, TARGETS)
    card = top_of(state.tableau, state.tableau_size, source)
    lifted = card_hash(card, source, wide(state.tableau_size[source]))
    return lifted ^ card_hash(card, target, wide(state.tableau_size[target]) + 1)


def write_piles(state: State, piles: Piles) -> None:
    for key, zone in piles.items():
        for index, pile in enumerate(zone):
            for card in pile:
                push(state[key], state[f"{key}_size"], index, card)
    for card in piles["stock"][0]:
        state.unseen[card] += 1


def why_illegal(state: State, card: Card, move: str, top: Card) -> str:
    if move.endswith("f"):
        if move.startswith("r") and not may_go_home(state.rules, RESERVE):
            return "under the standard rules a reserve card can only go to the tableau"
        return f"no foundation takes {NAMES[card]} yet"
    if top != NO_CARD:
        return f"{NAMES[card]} does not go on {NAMES[top]}: build down in alternating colours"
    if state.rules == PYSOL:
        return "under the pysol rules an empty pile takes only a reserve card"
    return f"under the standard rules an empty pile takes only a king, not {NAMES[card]}"
