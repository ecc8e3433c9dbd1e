"""How a rollout scores a Shady Lanes move. It counts the stock's cards, and never reads their order."""

import numpy as np

from solitaire_env.cards import ACE, KING, NO_CARD, Card, card_of, rank, suit
from solitaire_env.games.protocol import State
from solitaire_env.games.shady_lanes.observations import buried, gap_below, survey_foundations
from solitaire_env.games.shady_lanes.rules import (
    DRAW,
    PILES,
    PYSOL,
    RESERVE,
    TARGETS,
    WASTE,
    beneath,
    fits_on_card,
    fits_on_tableau,
    showing,
)
from solitaire_env.jit import Array, rule, stack, wide

_TERMS = 28
#: One set of terms for each kind of source (tableau, waste, reserve) and of target (card, space, foundation).
MOVE_WEIGHTS = 9 * _TERMS


@rule
def _copies_to_come(state: State, card: Card) -> int:
    """The cards in the stock that a foundation would take in place of this one."""
    twin = card_of(suit(card) ^ 1, rank(card))
    return wide(state.unseen[card]) + wide(state.unseen[twin] * (state.rules == PYSOL))


@rule
def score_move(state: State, action: int, weights: Array) -> float:
    """The draw scores 0. With all weights 0 the policy is greedy."""
    if action == DRAW:
        return 0.0
    source, target = divmod(action, TARGETS)
    card, rules = showing(state, source), wide(state.rules)
    if source < WASTE:
        uncovered = beneath(state, source)
    elif source == WASTE:
        uncovered = buried(state, 1)
    else:
        uncovered = buried(state, 0) * (rules == PYSOL)
    heights = stack(8, np.int64)
    survey_foundations(state, heights, stack(8, np.int64))
    freed_gap = gap_below(heights, uncovered)
    if source < WASTE and target < PILES and freed_gap > 0 and fits_on_tableau(rules, card, target, uncovered):
        return -np.inf

    top = showing(state, target) if target < PILES else NO_CARD
    height = wide(state.tableau_size[target]) if target < PILES else 0
    gap = gap_below(heights, card)
    children = orphans = rivals = spaces = homes = 0
    for i in range(PILES):
        spare, other = showing(state, RESERVE + i), showing(state, i)
        children += fits_on_card(spare, card) & (spare != NO_CARD)
        orphans += fits_on_card(spare, top if target < PILES else uncovered) & (RESERVE + i != source)
        rivals += (rank(other) == rank(card)) & ((other > 26) == (card > 26)) & (i != source)
        homes += fits_on_card(uncovered, other) & (i != source)
        spaces += other == NO_CARD
    waste = buried(state, 1 if source == WASTE else 0)
    child = card_of(suit(card) ^ 2, rank(card) - 1)
    children_to_come = 0
    if rank(card) > ACE:
        children_to_come = _copies_to_come(state, child) + wide(state.unseen[card_of(suit(child) ^ 1, rank(child))])
    # What is worth digging for in the waste, and what the card would cover or uncover in the tableau.
    treasure = 0.0
    for depth in range(1, 5):
        treasure += (gap_below(heights, buried(state, depth)) == 0) / depth
    under = top if target < PILES else uncovered
    under_gap, to_come = gap_below(heights, under), wide(state.stock_size[0]) / 48

    goes_home = target == PILES
    kind = 3 * (0 if source < WASTE else 1 if source == WASTE else 2) + (2 if goes_home else top == NO_CARD)
    w = weights[kind * _TERMS :]
    return float(
        (2.0 if goes_home else 1.0)
        + w[0]
        + w[1] * (rank(card) - 7) / 4
        + w[2] * min(gap, 8) / 3
        + w[3] * (gap <= 1)
        + w[4] * (freed_gap == 0)
        + w[5] * (uncovered == NO_CARD)
        + w[6] * min(gap_below(heights, top) if top else freed_gap, 6) / 3
        + w[7] * min(children, 1)
        + w[8] * min(orphans, 1)
        + w[9] * min(rivals, 1)
        + w[10] * min(homes, 1)
        + w[11] * spaces
        + w[12] * (fits_on_card(waste, card) & (waste != NO_CARD))
        + w[13] * (wide(state.stock_size[0]) - 48) / 32
        + w[14] * min(height, 6) / 3
        + w[15] * _copies_to_come(state, card) / 2
        + w[16] * (_copies_to_come(state, card - 1) / 2 if rank(card) > ACE else 0.0)
        + w[17] * (rank(card) == KING if target < PILES else _copies_to_come(state, child) / 2 * (rank(card) > ACE))
        + w[18] * treasure
        + w[19] * (rank(card) <= 2)
        + w[20] * (rank(card) <= 4)
        + w[21] * (rank(card) <= 7)
        + w[22] * (gap == 0)
        + w[23] * (under_gap <= 1) * to_come
        + w[24] * (under_gap <= 2) * (_copies_to_come(state, under) == 0)
        + w[25] * (_copies_to_come(state, under - 1) / 2 if under_gap == 1 else 0.0)
        + w[26] * (_copies_to_come(state, card - 1) == 0) * (0 < gap < 13)
        + w[27] * children_to_come / 2
    )
