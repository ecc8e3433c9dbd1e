"""Which moves lead back to a position that the game has been in: the kernels of `no_repeat`."""

from typing import TYPE_CHECKING

import numpy as np

from solitaire_env.engine.kernels import visits
from solitaire_env.games.protocol import Definition
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import (
    Array,
    Record,
    bit_length,
    brief_kernel,
    clone,
    routine,
    rule,
    stack,
    view,
    wide,
)

if TYPE_CHECKING:
    from solitaire_env.engine.kernels import play

definition: Definition = globals()["definition"]
if not TYPE_CHECKING:
    play = instantiate("solitaire_env.engine.kernels.play", definition)
ACTIONS, TURN = definition.ACTIONS, definition.ACTIONS - 1
_LEGAL_WORDS = (ACTIONS + 7) // 8


@rule
def leave(episode: Record, action: int, table: Array, counts: Array) -> None:
    """Remember the position that a legal action is about to leave; or forget all, if none can come again."""
    if definition.is_one_way(episode.state, action):
        episode.seen = 0
    else:
        episode.seen = visits.add(table, counts, wide(episode.seen), play.fingerprint(episode.state))


@routine
def count_visits(episode: Record, positions: int, table: Array, counts: Array, actions: Array, times: Array) -> int:
    """List the legal actions that lead somewhere known, and how often the game was there. Return their number."""
    found, size = 0, visits.size_for(positions)
    words = view(episode.legal, _LEGAL_WORDS, np.int64)
    # With no position remembered, only the last action can repeat one: a redeal may change nothing.
    for word in range(0 if positions else _LEGAL_WORDS - 1, _LEGAL_WORDS):
        legal = words[word]
        while legal:
            highest_bit = bit_length(legal) - 1
            legal ^= 1 << highest_bit
            action = 8 * word + (highest_bit >> 3)
            if definition.is_one_way(episode.state, action):
                continue
            after = clone(episode.state)
            definition.apply(after, action)
            fingerprint, total = play.fingerprint(after), 0
            if positions:
                slot = visits.slot_of(table, size, fingerprint)
                total = wide(table[slot] != 0)
                if len(counts) and total:
                    total = counts[slot]
            if action == TURN:
                total += fingerprint == play.fingerprint(episode.state)
            actions[found], times[found] = action, total
            found += total > 0
    return found


@rule
def _hide(episode: Record, actions: Array, count: int, mask: Array) -> None:
    if count < episode.choices:
        for i in range(count):
            mask[actions[i]] = 0


@rule
def hide_repeats(episode: Record, table: Array, no_counts: Array, mask: Array) -> None:
    """Take the moves that repeat a position out of the mask, unless all do."""
    actions, times = stack(ACTIONS, np.uint8), stack(ACTIONS, np.int64)
    _hide(episode, actions, count_visits(episode, wide(episode.seen), table, no_counts, actions, times), mask)


@brief_kernel
def recall(
    episodes: Array, trailing: Array, played: Array, table: Array, counts: Array, out: Array, mask: Array
) -> int:
    """For one game, write each action's visits to `out`, and the mask of `no_repeat`. Return the positions known.

    `trailing` is the game as it stood at the last call, and `played` has the actions since.
    """
    episode, behind = episodes[0], trailing[0]
    for action in played:
        leave(behind, wide(action), table, counts)
        play.apply(behind.state, wide(action))
    actions, times = stack(ACTIONS, np.uint8), stack(ACTIONS, np.int64)
    count = count_visits(episode, wide(behind.seen), table, counts, actions, times)
    for action in range(ACTIONS):
        out[action] = 0
    for i in range(count):
        out[actions[i]] = times[i]
    play.write_mask(episode, mask)
    _hide(episode, actions, count, mask)
    return wide(behind.seen)
