"""Winnable Shady Lanes deals, built by taking moves back from the won position.

The deal that a seed gives must never change, so neither may any random choice made here.
"""

import numpy as np

from solitaire_env.cards import ACE, KING, NO_CARD, Card, card_of
from solitaire_env.games.protocol import NO_MOVE, State, pop, push, top_of
from solitaire_env.games.shady_lanes.rules import (
    CARDS,
    DRAW,
    FOUNDATIONS,
    FULL_STOCK,
    PILES,
    PYSOL,
    RESERVE,
    STATE,
    TARGETS,
    WASTE,
    apply,
    beneath,
    fits_on_card,
    fits_on_tableau,
    list_moves,
    may_go_home,
    showing,
)
from solitaire_env.games.shuffles import below
from solitaire_env.jit import Array, clone, copy_bytes, routine, rule, stack, view, wide

BUILDS_WINNABLE = True
#: The most moves in a line.
_MAX_LINE = 600
_BYTES = STATE.itemsize
_MOVE_ROOM = DRAW + 2
#: By rules and `when_stuck`: the random games that must all lose a deal.
_RANDOM_TRIES = np.array([[0, 150], [40, 500]])


@routine
def build_winnable(state: State, generator: Array, line: Array) -> int:
    """Deal into the blank `state`, write the winning actions to `line`, and return their number."""
    while True:
        trial = clone(state)
        count = _play_backwards(trial, generator, line)
        for i in range(count // 2):
            line[i], line[count - 1 - i] = line[count - 1 - i], line[i]
        # That line may draw while it has other moves, which when_stuck forbids, so search for another.
        if count > 0 and state.when_stuck:
            count = _find_win(trial, generator, line)
        if count > 0 and not _is_trivial(trial, generator):
            copy_bytes(state, trial, _BYTES)
            return count


@routine
def _play_at_random(state: State, generator: Array, line: Array, step: int) -> int:
    """Go on with `line` from `step`. Return its length when the last card went home."""
    moves = stack(_MOVE_ROOM, np.uint8)
    length = step
    while step < _MAX_LINE:
        count = list_moves(state, moves)
        cards = wide(state.cards)
        if count == 0:
            break
        line[step] = moves[below(generator, count)]
        apply(state, wide(line[step]))
        step += 1
        if state.cards > cards:
            length = step
    return length


@routine
def _is_trivial(start: State, generator: Array) -> bool:
    """Whether random play wins in a few tries. It plays better under `when_stuck`, so it gets more tries there."""
    line = stack(_MAX_LINE, np.uint8)
    for _ in range(_RANDOM_TRIES[start.rules, start.when_stuck]):
        state = clone(start)
        _play_at_random(state, generator, line, 0)
        if state.cards == CARDS:
            return True
    return False


@routine
def _find_win(start: State, generator: Array, line: Array) -> int:
    """Cut the best line so far at random and play on at random, again and again. Return a win's length, or 0."""
    trial = stack(_MAX_LINE, np.uint8)
    length = 0
    best_cards = 0
    for _ in range(100):
        state = clone(start)
        kept = below(generator, length + 1)
        copy_bytes(trial, line, kept)
        for step in range(kept):
            apply(state, wide(line[step]))
        tried = _play_at_random(state, generator, trial, kept)
        if state.cards >= best_cards:
            length = tried
            best_cards = wide(state.cards)
            copy_bytes(line, trial, length)
        if best_cards == CARDS:
            return length
    return 0


@routine
def _play_backwards(state: State, generator: Array, line: Array) -> int:
    """Undo random moves from the won position. Return the number of moves, or 0 if it did not end in a deal."""
    for foundation in range(FOUNDATIONS):
        for rank in range(ACE, KING + 1):
            push(state.foundations, state.foundations_size, foundation, card_of(foundation // 2, rank))
    state.cards = CARDS
    # The slower cards return from the waste to the stock, the deeper the winner has to dig. The longer one
    # foundation is unplayed, the less the stock is sorted by rank. The easier pysol rules need much of both.
    if state.rules == PYSOL:
        undraw_percent = 3 + below(generator, 10)
        same_foundation_percent = 90
    else:
        undraw_percent = 30 + below(generator, 50)
        same_foundation_percent = 0
    # Forced moves spoil nearly every standard deal, except where most cards go home straight from the stock.
    gentle = state.when_stuck and state.rules != PYSOL
    if gentle:
        undraw_percent = 100
        same_foundation_percent = 50

    count = 0
    foundation = 0
    for _ in range(20 * _MAX_LINE):
        if _is_a_deal(state):
            return count
        if count >= _MAX_LINE:
            break
        from_waste = gentle and state.cards > 12 and below(generator, 10) < 7
        source = WASTE if from_waste else _pick_source(generator)
        if state.waste_size[0] > 0 and below(generator, 100) < undraw_percent:
            action = _undraw(state)
        elif below(generator, 100) < 60:
            if below(generator, 100) >= same_foundation_percent:
                foundation = below(generator, FOUNDATIONS)
            action = _unplay_foundation(state, foundation, source)
        else:
            action = _unplay_tableau(state, below(generator, PILES), source)
        if action != NO_MOVE:
            line[count] = action
            count += 1
    return 0


@rule
def _pick_source(generator: Array) -> int:
    """A pile three times in five, else the waste or the reserve alike."""
    roll = below(generator, 20)
    if roll < 12:
        return roll % PILES
    if roll < 16:
        return WASTE
    return RESERVE + roll % 4


@rule
def _is_a_deal(state: State) -> bool:
    for pile in range(PILES):
        if state.tableau_size[pile] != 1 or state.reserve_size[pile] != 1:
            return False
    return wide(state.cards) == 0 and wide(state.waste_size[0]) == _dealt_to_waste(state)


@rule
def _dealt_to_waste(state: State) -> int:
    return 1 if state.rules == PYSOL else 0


@rule
def _turn_down(state: State, card: Card) -> None:
    push(state.stock, state.stock_size, 0, card)
    state.unseen[card] += 1


@rule
def _undraw(state: State) -> int:
    if state.stock_size[0] == FULL_STOCK - _dealt_to_waste(state):
        return NO_MOVE
    if not _reserve_is_full(state):
        return NO_MOVE
    _turn_down(state, pop(state.waste, state.waste_size, 0))
    return DRAW


@rule
def _reserve_is_full(state: State) -> bool:
    """A slot is empty only when nothing can refill it, so all fill up before the stock does."""
    one_card_each = 0x01010101
    return wide(view(state.reserve_size, 1, np.uint32)[0]) == one_card_each


@routine
def _give_back(state: State, card: Card, source: int) -> bool:
    """Put `card` back on `source`, if legal play could have put it there. Return whether it could."""
    if source < WASTE:
        top = showing(state, source)
        # A card that no move could have put in a space was dealt there, and stays to the start.
        if top != NO_CARD and not fits_on_card(card, top):
            return False
        push(state.tableau, state.tableau_size, source, card)
    elif source == WASTE:
        if not _reserve_is_full(state):
            return False
        push(state.waste, state.waste_size, 0, card)
    else:
        slot = source - RESERVE
        if state.reserve_size[slot] > 0:
            if not _reserve_is_full(state) or state.stock_size[0] == FULL_STOCK:
                return False
            refill = pop(state.reserve, state.reserve_size, slot)
            if state.rules == PYSOL:
                push(state.waste, state.waste_size, 0, refill)
            else:
                _turn_down(state, refill)
        push(state.reserve, state.reserve_size, slot, card)
    return True


@rule
def _unplay_foundation(state: State, foundation: int, source: int) -> int:
    card = top_of(state.foundations, state.foundations_size, foundation)
    if card == NO_CARD or not may_go_home(state.rules, source) or not _give_back(state, card, source):
        return NO_MOVE
    pop(state.foundations, state.foundations_size, foundation)
    state.cards -= 1
    return source * TARGETS + PILES


@rule
def _unplay_tableau(state: State, pile: int, source: int) -> int:
    card = showing(state, pile)
    under = beneath(state, pile)
    if card == NO_CARD or source == pile or not fits_on_tableau(state.rules, card, source, under):
        return NO_MOVE
    # With the foundations nearly bare, nothing could fill the space again.
    if (under == NO_CARD and state.cards < 12) or not _give_back(state, card, source):
        return NO_MOVE
    pop(state.tableau, state.tableau_size, pile)
    return source * TARGETS + pile
