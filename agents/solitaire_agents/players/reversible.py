"""The positions that a game can move between and back. This is a template: see `solitaire_env.games.templates`.

The value player makes one plan for all of them, so its choice does not depend on which of them it is asked about.
"""

import numpy as np

from solitaire_env.games.protocol import Definition, State
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, clone, copy_bytes, kernel, routine, rule, stack, view, wide

definition: Definition = globals()["definition"]
play = instantiate("solitaire_env.engine.kernels.play", definition)
MOVE_ROOM = play.MOVE_ROOM
STATE_BYTES = play.STATE_BYTES
TARGETS = play.TARGETS
PILES = definition.PILES
_WORDS = STATE_BYTES // 8

#: The most positions that are listed.
MAX_POSITIONS = 128
#: A position, the index of the one that it was reached from, and the action that led to it.
POSITION = np.dtype([("state", definition.STATE), ("parent", "i4"), ("action", "i4")])


@rule
def compare(first: State, second: State) -> int:
    """Return -1, 0 or 1, by an arbitrary order of states."""
    left = view(first, _WORDS, np.uint64)
    right = view(second, _WORDS, np.uint64)
    for i in range(_WORDS):
        if left[i] != right[i]:
            return -1 if left[i] < right[i] else 1
    return 0


@rule
def _can_be_undone(before: State, action: int, after: State) -> bool:
    back = action % TARGETS * TARGETS + action // TARGETS
    moves = stack(MOVE_ROOM, np.uint8)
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
    parent = wide(0)
    count = wide(1)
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
            if is_new:
                child.parent = parent
                child.action = action
                count += 1
        parent += 1
    return count


@kernel
def walk_from(start: Array, positions: Array) -> int:
    """Call `walk` from Python, on the one state in `start`."""
    return walk(start[0], positions)
