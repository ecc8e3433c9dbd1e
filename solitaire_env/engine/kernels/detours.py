"""Cutting the detours out of a line of play. Every cut is checked by replaying it."""

from typing import TYPE_CHECKING

import numpy as np

from solitaire_env.engine.kernels.hashing import same_words
from solitaire_env.games.protocol import Definition, State
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, clone, kernel, routine, rule, stack, view, wide

if TYPE_CHECKING:
    from solitaire_env.engine.kernels import play

definition: Definition = globals()["definition"]
if not TYPE_CHECKING:
    play = instantiate("solitaire_env.engine.kernels.play", definition)
MOVE_ROOM = play.MOVE_ROOM
TARGETS = play.TARGETS
TURN = play.TURN
PILES = definition.PILES
_WORDS = play.STATE_BYTES // 8
#: Stands in a line for a move that has been cut.
_CUT = 255


@kernel
def shorten(start: Array, line: Array) -> int:
    """Where a card moves twice and one move would do, join the two. Return the new length."""
    length = len(line)
    while True:
        state = clone(start[0])
        for i in range(length):
            while line[i] != _CUT and _skip_stopover(state, line, i, length):
                pass
            if line[i] != _CUT:
                play.apply(state, wide(line[i]))
        kept = 0
        for i in range(length):
            if line[i] != _CUT:
                line[kept] = line[i]
                kept += 1
        if kept == length:
            return length
        length = kept


@routine
def _skip_stopover(state: State, line: Array, i: int, length: int) -> bool:
    """If the card that move `i` lays on a pile is the next to leave it, try to make one move of the two."""
    source, stop = divmod(wide(line[i]), TARGETS)
    if line[i] == TURN or stop == PILES:
        return False
    j = i + 1
    while j < length and not _touches(wide(line[j]), stop):
        j += 1
    if j == length or line[j] // TARGETS != stop:
        return False
    target = wide(line[j]) % TARGETS
    if target == source and source < PILES:
        return _substitute(state, line, i, j, wide(_CUT), wide(_CUT))
    straight = source * TARGETS + target
    return _substitute(state, line, i, j, straight, wide(_CUT)) or _substitute(state, line, i, j, wide(_CUT), straight)


@rule
def _touches(action: int, pile: int) -> bool:
    return bool(action < TURN and (action // TARGETS == pile or action % TARGETS == pile))


@routine
def _substitute(state: State, line: Array, i: int, j: int, early: int, late: int) -> bool:
    """Put two actions at `i` and `j`, if play is then legal and reaches the same position."""
    old = clone(state)
    new = clone(state)
    moves = stack(MOVE_ROOM, np.uint8)
    for k in range(i, j + 1):
        action = wide(line[k])
        if k == i:
            action = early
        elif k == j:
            action = late
        if action != _CUT:
            legal = False
            for n in range(play.list_moves(new, moves)):
                legal |= moves[n] == action
            if not legal:
                return False
            play.apply(new, action)
        if line[k] != _CUT:
            play.apply(old, wide(line[k]))
    if not same_words(view(old, _WORDS, np.uint64), view(new, _WORDS, np.uint64), _WORDS):
        return False
    line[i] = early
    line[j] = late
    return True
