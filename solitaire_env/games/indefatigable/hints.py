"""What a search may assume about Indefatigable. Nothing here decides what is legal."""

import numpy as np

from solitaire_env.cards import CODES, NO_CARD
from solitaire_env.games.indefatigable.rules import PILES, TARGETS
from solitaire_env.games.protocol import State, offer
from solitaire_env.jit import Array, copy_bytes, keep_scalar, rule, stack, view, wide

MAX_NODES = 2_000_000
KEY_WORDS = 9


@rule
def write_key(state: State, key: Array) -> None:
    """What lies under each card, and the foundations, give the piles. Their tops give their order."""
    key[6], key[7], key[8] = 0, 0, 0
    out = view(key, 8 * KEY_WORDS, np.uint8)
    copy_bytes(out, state.under[2:], 51)
    out[51] = state.redeals
    copy_bytes(out[52:], state.foundation, 4)
    # A redeal reads the piles in order, so order matters while one remains.
    if state.redeals > 0:
        copy_bytes(out[56:], state.top[1:], PILES)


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
    uncovered, before, way_out = 0, 0, 1 << NO_CARD
    for each in range(4):
        way_out |= 2 << state.foundation[each]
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
    """Give the redeals up. Most deals need none, and without them the search is far smaller."""
    had_some = wide(state.redeals) > 0
    state.redeals = 0
    return had_some


@rule
def prune(state: State, moves: Array, count: int) -> int:
    """Drop moves that cannot matter once no redeal is left. docs/solver.md has the proofs."""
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
    breaks = 0
    for card in range(CODES):
        under = state.under[card]
        breaks += (under != 0) & (under != card + 1) & (under != card - 1)
    used = 0
    for pile in range(1, PILES + 1):
        used += state.size[pile] > 0
    digging = 0
    for each in range(4):
        wanted = state.foundation[each] + 1
        digging += wide(state.size[state.pile[wanted]]) - state.level[wanted]
    distance = 4 * (52 - wide(state.cards)) + 6 * breaks + 6 * used + digging
    return distance + (2048 if state.redeals > 0 else 0)
