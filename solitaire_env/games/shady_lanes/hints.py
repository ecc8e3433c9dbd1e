"""What a search may assume about Shady Lanes. Nothing here decides what is legal."""

import numpy as np

from solitaire_env.cards import NO_CARD, is_red, rank
from solitaire_env.games.protocol import State, offer
from solitaire_env.games.shady_lanes.rules import DRAW, PILES, PYSOL, RESERVE, STATE, TARGETS, WASTE, showing
from solitaire_env.jit import Array, copy_bytes, rule, stack, view, wide

MAX_NODES = 3_000_000
SOLVER_GUIDE = "solitaire_env.games.shady_lanes.guide"
#: The tableau, reserve and waste follow each other in the state. A key is their bytes, and two more words.
_IN_PLAY_BYTES = sum(STATE[zone].itemsize for zone in ("tableau", "reserve", "waste"))
KEY_WORDS = _IN_PLAY_BYTES // 8 + 2


@rule
def is_one_way(state: State, action: int) -> bool:
    """Only a move from pile to pile can ever be undone: no card returns to the stock, the waste or the reserve."""
    return (action >= WASTE * TARGETS) | (action % TARGETS == PILES)


@rule
def write_key(state: State, key: Array) -> None:
    """Within one search the stock's size determines its cards. Of a foundation, only the height matters."""
    copy_bytes(key, state.tableau, _IN_PLAY_BYTES)
    key[KEY_WORDS - 2] = view(state.foundations_size, 1, np.uint64)[0]
    key[KEY_WORDS - 1] = state.stock_size[0]


@rule
def prune(state: State, moves: Array, count: int) -> int:
    """Empty piles are alike: use only the first, and never for the only card of another pile."""
    first_empty = PILES
    for pile in range(PILES - 1, -1, -1):
        if state.tableau_size[pile] == 0:
            first_empty = pile
    if first_empty == PILES:
        return count
    kept = 0
    for i in range(count):
        source, target = divmod(wide(moves[i]), TARGETS)
        useful = True
        if moves[i] != DRAW and target < PILES and state.tableau_size[target] == 0:
            useful = target == first_empty and (source >= WASTE or state.tableau_size[source] > 1)
        kept = offer(moves, kept, moves[i], useful)
    return kept


#: By the set of a suit's ranks that lie in the waste: the cost of the lowest, which its foundation must wait for.
_HELD_UP = np.array([0] + [(14 - (ranks & -ranks).bit_length()) ** 2 // 4 for ranks in range(1, 2**13)], np.uint8)


@rule
def priority(state: State) -> int:
    """Low cards in the waste hurt most, and more so with their twins. The weights were fitted on deals above 30,000."""
    buried = used = uneven = held_up = 0
    # The cards that are in the waste at least once, and twice, one bit a card.
    once = twice = 0
    for i in range(state.waste_size[0]):
        card = wide(state.waste[0, i])
        buried += 14 - rank(card)
        twice |= once & 1 << card
        once |= 1 << card
    for pile in range(PILES):
        used += state.tableau_size[pile] > 0
    for foundation in range(8):
        missing = 13 - wide(state.foundations_size[foundation])
        uneven += missing * missing
        needed = once if foundation & 1 else twice
        held_up += _HELD_UP[needed >> (1 + 13 * (foundation // 2)) & 0x1FFF]
    if state.rules == PYSOL:
        return 800 + (80 * used - 6 * buried + 4 * uneven + 13 * held_up + _pysol_terms(state)) // 32
    return buried + 8 * used + uneven // 4 + 3 * held_up // 4


@rule
def _pysol_terms(state: State) -> int:
    """Foundations build by colour, so a card has three twins. Low cards in view help, as all can go home from there."""
    total = -182 * wide(state.cards)
    lowest = 13
    counts = stack(32, np.uint8)
    for kind in range(32):
        counts[kind] = 0
    for i in range(state.waste_size[0]):
        card = wide(state.waste[0, i])
        kind = 16 * is_red(card) + rank(card)
        lowest = min(lowest, rank(card))
        total += 44 * wide(counts[kind]) * (14 - rank(card)) + 8 * (rank(card) - lowest) - 10
        counts[kind] += 1
    for pile in range(PILES):
        top = showing(state, pile)
        spare = showing(state, RESERVE + pile)
        if top != NO_CARD:
            total += 17 * rank(wide(state.tableau[pile, 0])) - 23 * (14 - rank(top))
        if spare != NO_CARD:
            total -= 39 * (14 - rank(spare))
    return total
