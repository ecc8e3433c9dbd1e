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

# The terms of a score, in the order of their weights. A card's gap is how many must go home before it. The card
# "beneath" is the one that the move covers on a pile, or else the one that it frees.
_TERMS = 28
(
    _BIAS,
    _RANK,
    _GAP,
    _NEARLY_PLAYABLE,
    _FREES_PLAYABLE,
    _EMPTIES_SOURCE,
    _GAP_BENEATH,
    _TAKES_RESERVE_CARD,
    _RESERVE_FITS_BENEATH,
    _TWIN_ON_TOP,
    _FREED_HAS_PLACE,
    _SPACES,
    _TAKES_WASTE_CARD,
    _STOCK_SIZE,
    _TARGET_HEIGHT,
    _COPIES_TO_COME,
    _PREDECESSORS_TO_COME,
    _KING_OR_CHILDREN,
    _PLAYABLE_IN_WASTE,
    _UP_TO_TWO,
    _UP_TO_FOUR,
    _UP_TO_SEVEN,
    _PLAYABLE,
    _BENEATH_NEARLY_PLAYABLE,
    _BENEATH_LAST_COPY,
    _BENEATH_PREDECESSORS,
    _NO_PREDECESSOR_TO_COME,
    _CHILDREN_TO_COME,
) = range(_TERMS)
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
    # Under pysol this counts one suit twice. The shipped weights are fitted to that.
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
        + w[_BIAS]
        + w[_RANK] * (rank(card) - 7) / 4
        + w[_GAP] * min(gap, 8) / 3
        + w[_NEARLY_PLAYABLE] * (gap <= 1)
        + w[_FREES_PLAYABLE] * (freed_gap == 0)
        + w[_EMPTIES_SOURCE] * (uncovered == NO_CARD)
        + w[_GAP_BENEATH] * min(gap_below(heights, top) if top else freed_gap, 6) / 3
        + w[_TAKES_RESERVE_CARD] * min(children, 1)
        + w[_RESERVE_FITS_BENEATH] * min(orphans, 1)
        + w[_TWIN_ON_TOP] * min(rivals, 1)
        + w[_FREED_HAS_PLACE] * min(homes, 1)
        + w[_SPACES] * spaces
        + w[_TAKES_WASTE_CARD] * (fits_on_card(waste, card) & (waste != NO_CARD))
        + w[_STOCK_SIZE] * (wide(state.stock_size[0]) - 48) / 32
        + w[_TARGET_HEIGHT] * min(height, 6) / 3
        + w[_COPIES_TO_COME] * _copies_to_come(state, card) / 2
        + w[_PREDECESSORS_TO_COME] * (_copies_to_come(state, card - 1) / 2 if rank(card) > ACE else 0.0)
        + w[_KING_OR_CHILDREN]
        * (rank(card) == KING if target < PILES else _copies_to_come(state, child) / 2 * (rank(card) > ACE))
        + w[_PLAYABLE_IN_WASTE] * treasure
        + w[_UP_TO_TWO] * (rank(card) <= 2)
        + w[_UP_TO_FOUR] * (rank(card) <= 4)
        + w[_UP_TO_SEVEN] * (rank(card) <= 7)
        + w[_PLAYABLE] * (gap == 0)
        + w[_BENEATH_NEARLY_PLAYABLE] * (under_gap <= 1) * to_come
        + w[_BENEATH_LAST_COPY] * (under_gap <= 2) * (_copies_to_come(state, under) == 0)
        + w[_BENEATH_PREDECESSORS] * (_copies_to_come(state, under - 1) / 2 if under_gap == 1 else 0.0)
        + w[_NO_PREDECESSOR_TO_COME] * (_copies_to_come(state, card - 1) == 0) * (0 < gap < 13)
        + w[_CHILDREN_TO_COME] * children_to_come / 2
    )
