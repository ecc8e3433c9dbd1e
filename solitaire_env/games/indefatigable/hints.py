"""What a search may assume about Indefatigable. Nothing here decides what is legal."""

import numpy as np

from solitaire_env.cards import CODES, NO_CARD
from solitaire_env.games.indefatigable.rules import PILES, REDEAL, TARGETS, could_return
from solitaire_env.games.protocol import UNLIMITED, State, offer
from solitaire_env.jit import Array, copy_bytes, keep_scalar, rule, stack, view, wide

MAX_NODES = 2_000_000
SOLVES_QUICKLY = True
KEY_WORDS = 9
# The bytes of a key: what lies under the cards from the two of clubs on, the redeals, the foundations and the tops.
_KEY_REDEALS, _KEY_FOUNDATIONS, _KEY_TOPS = 51, 52, 56
#: Added to a priority while redeals remain, so that every position without them is searched first.
_WITH_REDEALS = 2048


@rule
def is_one_way(state: State, action: int) -> bool:
    """Moving a card off one that is not its neighbour is irreversible, and so is a redeal, if they are limited."""
    limited = wide(state.redeals) != UNLIMITED
    if action == REDEAL:
        return limited
    source, target = divmod(action, TARGETS)
    return (target == PILES) | (limited & (not could_return(state, state.top[source + 1])))


@rule
def write_key(state: State, key: Array) -> None:
    """The card under each card and the foundations determine the piles. The top cards determine their order."""
    for word in range(_KEY_REDEALS // 8, KEY_WORDS):
        key[word] = 0
    out = view(key, 8 * KEY_WORDS, np.uint8)
    copy_bytes(out, state.under[2:], _KEY_REDEALS)
    out[_KEY_REDEALS] = state.redeals
    copy_bytes(out[_KEY_FOUNDATIONS:], state.foundation, 4)
    # A redeal reads the piles in order, so order matters while one remains.
    if state.redeals > 0:
        copy_bytes(out[_KEY_TOPS:], state.top[1:], PILES)


@rule
def is_hopeless(state: State) -> bool:
    """A quick proof that no card can go home, which fails on some lost games.

    It supposes that a card, once uncovered, stays so, and lifts every card that then has a neighbour to go
    to. Real play uncovers no more than that, unless a pile empties.
    """
    if state.redeals > 0:
        return False
    tops = stack(PILES, np.uint8)
    copy_bytes(tops, state.top[1:], PILES)
    # Sets of cards, one bit a card.
    uncovered = 0
    before = 0
    way_out = 1 << NO_CARD
    for suit in range(4):
        way_out |= 2 << state.foundation[suit]
    for pile in range(PILES):
        uncovered |= 1 << tops[pile]
    while uncovered != before:
        if uncovered & way_out:
            return False
        before = uncovered
        for pile in range(PILES):
            keep_scalar()
            card = tops[pile]
            beneath = state.under[card]
            tops[pile] = beneath if (before << 1 | before >> 1) >> card & 1 else card
            uncovered |= 1 << tops[pile]
    return True


@rule
def narrow(state: State) -> bool:
    """Set the redeals to 0. Most deals need none, and without them the search is far smaller."""
    had_some = wide(state.redeals) > 0
    state.redeals = 0
    return had_some


@rule
def prune(state: State, moves: Array, count: int) -> int:
    """Drop moves that cannot matter once no redeal is left. docs/methods.md has the proofs."""
    if state.redeals > 0:
        return count
    first_empty = PILES
    for pile in range(PILES, 0, -1):
        if state.size[pile] == 0:
            first_empty = pile - 1
    kept = 0
    for i in range(count):
        source, target = divmod(wide(moves[i]), TARGETS)
        if target == PILES:
            moves[0] = moves[i]
            return 1
        useful = (state.size[target + 1] > 0) | ((target == first_empty) & (state.size[source + 1] > 1))
        kept = offer(moves, kept, moves[i], useful)
    return kept


@rule
def priority(state: State) -> int:
    """A rough distance from the win: cards out, breaks in runs, piles in use, and cards above those wanted next."""
    breaks = 0
    for card in range(CODES):
        under = state.under[card]
        breaks += (under != 0) & (under != card + 1) & (under != card - 1)
    used = 0
    for pile in range(1, PILES + 1):
        used += state.size[pile] > 0
    digging = 0
    for suit in range(4):
        wanted = state.foundation[suit] + 1
        digging += wide(state.size[state.pile[wanted]]) - state.level[wanted]
    distance = 4 * (52 - wide(state.cards)) + 6 * breaks + 6 * used + digging
    return distance + (_WITH_REDEALS if state.redeals > 0 else 0)
