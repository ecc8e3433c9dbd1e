"""The positions that a game can move between and back. This is a template: see `solitaire_env.games.templates`.

A player with no history cannot tell which of these positions it has been in. It avoids loops by making the same plan
in all of them.
"""

import numpy as np

from solitaire_env.games.protocol import Definition, State
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, clone, copy_bytes, kernel, routine, rule, stack, view, wide

definition: Definition = globals()["definition"]
play = instantiate("solitaire_env.engine.kernels.play", definition)
MOVE_ROOM, STATE_BYTES, TARGETS, PILES = play.MOVE_ROOM, play.STATE_BYTES, play.TARGETS, definition.PILES
_WORDS = STATE_BYTES // 8

#: The most positions that are listed.
MAX_POSITIONS = 128
#: A position, the index of the one that it was reached from, and the action that led to it.
POSITION = np.dtype([("state", definition.STATE), ("parent", "i4"), ("action", "i4")])


@rule
def compare(first: State, second: State) -> int:
    """-1, 0 or 1, by an arbitrary order of states."""
    left, right = view(first, _WORDS, np.uint64), view(second, _WORDS, np.uint64)
    for i in range(_WORDS):
        if left[i] != right[i]:
            return -1 if left[i] < right[i] else 1
    return 0


@rule
def _can_be_undone(before: State, action: int, after: State) -> bool:
    back, moves = action % TARGETS * TARGETS + action // TARGETS, stack(MOVE_ROOM, np.uint8)
    for i in range(play.list_moves(after, moves)):
        if moves[i] == back:
            undone = clone(after)
            play.apply(undone, back)
            return compare(undone, before) == 0
    return False


@routine
def walk(start: State, positions: Array) -> int:
    """List `start` and the positions that reversible moves reach from it, nearest first. Return their number."""
    moves = stack(MOVE_ROOM, np.uint8)
    copy_bytes(positions[0].state, start, STATE_BYTES)
    parent, count = wide(0), wide(1)
    while parent < count:
        state = positions[parent].state
        for i in range(play.useful_moves(state, moves)):
            action = wide(moves[i])
            if action >= PILES * TARGETS or action % TARGETS == PILES or count == MAX_POSITIONS:
                continue
            child = positions[count]
            copy_bytes(child.state, state, STATE_BYTES)
            play.apply(child.state, action)
            is_new = _can_be_undone(state, action, child.state)
            for earlier in range(count):
                is_new = is_new and compare(positions[earlier].state, child.state) != 0
            child.parent, child.action = parent, action
            count += is_new
        parent += 1
    return count


@kernel
def walk_from(start: Array, positions: Array) -> int:
    """`walk`, for Python, from the one state in `start`."""
    return walk(start[0], positions)
