"""Which moves lead back to a position that the game has been in: the kernels of `no_repeat`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from solitaire_env.engine.kernels import visits
from solitaire_env.engine.kernels.hashing import quick_hash, random_words
from solitaire_env.games.protocol import Definition, State, offer
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import (
    Array,
    Record,
    bit_length,
    brief_kernel,
    copy_bytes,
    keep_scalar,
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
_STATE, _STATE_WORDS = definition.STATE, definition.STATE.itemsize // 8
_KEYS = random_words(_STATE_WORDS)
_LEGAL_WORDS = (ACTIONS + 7) // 8
#: A word whose bytes are 0 or 1, times this, has those eight bits in its top byte.
_BYTES_TO_BITS = np.uint64(0x0102040810204080)


@rule
def _fingerprint(episode: Record, state: State) -> Any:
    if episode.from_old_pickle:
        return play.fingerprint(state)
    return quick_hash(view(state, _STATE_WORDS, np.uint64), _KEYS, _STATE_WORDS)


@rule
def leave(episode: Record, action: int, table: Array, counts: Array) -> None:
    """Before a legal action, add the position to the table. If the action is irreversible, empty the table instead."""
    if definition.is_one_way(episode.state, action):
        episode.seen = 0
    else:
        episode.seen = visits.add(table, counts, wide(episode.seen), _fingerprint(episode, episode.state))


@routine
def count_visits(episode: Record, positions: int, table: Array, counts: Array, actions: Array, times: Array) -> int:
    """List the legal actions that lead to a visited position, and its number of visits. Return how many there are."""
    words, count = view(episode.legal, _LEGAL_WORDS, np.uint64), 0
    for first in range(0, _LEGAL_WORDS, 8):
        legal = np.uint64(0)
        for word in range(first, min(first + 8, _LEGAL_WORDS)):
            legal |= words[word] * _BYTES_TO_BITS >> np.uint64(56) << np.uint64(8 * (word - first))
        while legal:
            rest = legal & (legal - np.uint64(1))
            action, legal = 8 * first + bit_length(wide(legal ^ rest)) - 1, rest
            count = offer(actions, count, action, not definition.is_one_way(episode.state, action))

    # Each stage runs for all moves before the next. Hashing a state straight after writing it stalls the processor.
    after, fingerprints = stack(ACTIONS, _STATE), stack(ACTIONS, np.uint64)
    for i in range(count):
        copy_bytes(after[i], episode.state, play.STATE_BYTES)
        definition.apply(after[i], wide(actions[i]))
    for i in range(count):
        fingerprints[i] = _fingerprint(episode, after[i])
    found, size = 0, visits.size_for(positions)
    for i in range(count):
        total = 0
        if positions:
            slot = visits.slot_of(table, size, fingerprints[i])
            total = wide(table[slot] != 0)
            if len(counts) and total:
                total = counts[slot]
        if actions[i] == TURN:
            total += fingerprints[i] == _fingerprint(episode, episode.state)
        actions[found], times[found] = actions[i], total
        found += total > 0
    return found


@rule
def _hide(episode: Record, actions: Array, count: int, mask: Array) -> None:
    if count < episode.choices:
        for i in range(count):
            keep_scalar()
            mask[actions[i]] = 0


@rule
def hide_repeats(episode: Record, table: Array, no_counts: Array, mask: Array) -> None:
    """Take the moves that repeat a position out of the mask, unless all do."""
    # With no position remembered, only the last action can repeat one: a redeal may change nothing.
    if episode.seen or (episode.legal[TURN] and not definition.is_one_way(episode.state, TURN)):
        actions, times = stack(ACTIONS, np.uint8), stack(ACTIONS, np.int64)
        _hide(episode, actions, count_visits(episode, wide(episode.seen), table, no_counts, actions, times), mask)


@brief_kernel
def recall(
    episodes: Array, trailing: Array, played: Array, table: Array, counts: Array, out: Array, mask: Array
) -> int:
    """For one game, write each action's visits to `out`, and the mask of `no_repeat`. Return the table's count.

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
