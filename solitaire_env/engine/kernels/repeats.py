"""The loop rule: of the legal moves, the mask offers those that lead to the positions visited least.

A position is known by `episode.hash`, a Zobrist hash that each move changes by `definition.hash_change`. Only
differences between hashes matter, so none is ever worked out from a whole state, and none depends on the stock.

A game's history lists the hashes of the positions that it has left since its last one-way move, once for each visit.
It is an array of uint64 that the caller owns. When it holds MAX_HISTORY, each new hash replaces the oldest.
"""

from typing import TYPE_CHECKING

import numpy as np

from solitaire_env.engine.kernels.arguments import MAX_HISTORY
from solitaire_env.games.protocol import Definition, offer
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, Record, keep_scalar, routine, rule, stack, wide

if TYPE_CHECKING:
    from solitaire_env.engine.kernels import play

definition: Definition = globals()["definition"]
if not TYPE_CHECKING:
    play = instantiate("solitaire_env.engine.kernels.play", definition)
ACTIONS = definition.ACTIONS
MOVE_ROOM = play.MOVE_ROOM


@rule
def length(episode: Record) -> int:
    """How many items of the game's history are in use."""
    return min(wide(episode.seen), MAX_HISTORY)


@rule
def note(episode: Record, history: Array) -> None:
    """Write the game's position at the end of its history. It counts only for a game that has `seen` one more."""
    history[np.uint64(episode.seen & (MAX_HISTORY - 1))] = episode.hash


@routine
def leave(episode: Record, action: int, history: Array) -> None:
    """Call before a legal action: add the position to the history, or empty that if the action is one-way."""
    if definition.is_one_way(episode.state, action):
        episode.seen = 0
        return
    note(episode, history)
    episode.hash ^= definition.hash_change(episode.state, action)
    episode.seen += 1
    if episode.seen == 2 * MAX_HISTORY:  # The same place in a full history, without the risk of overflow.
        episode.seen = MAX_HISTORY


@routine
def count_visits(episode: Record, history: Array, actions: Array, visits: Array) -> int:
    """List the legal actions that could repeat a position, and the visits to where each leads. Return their number."""
    count = 0
    for i in range(play.list_actions(episode.legal, actions)):
        action = wide(actions[i])
        count = offer(actions, count, action, not definition.is_one_way(episode.state, action))
    remembered = length(episode)
    for i in range(count):
        change = definition.hash_change(episode.state, wide(actions[i]))
        target = episode.hash ^ change
        total = wide(change == 0)  # A redeal may change nothing.
        for place in range(remembered):
            total += history[place] == target
        visits[i] = total
    return count


@routine
def write_mask(episode: Record, history: Array, mask: Array) -> None:
    """Write the mask of `no_repeat`."""
    play.write_mask(episode, mask)
    # With an empty history, only a last action that changes nothing can repeat a position.
    if episode.seen == 0 and (not episode.legal[play.TURN] or definition.is_one_way(episode.state, play.TURN)):
        return
    actions = stack(MOVE_ROOM, np.uint8)
    visits = stack(ACTIONS, np.int64)
    count = count_visits(episode, history, actions, visits)
    fewest = 0
    if count == episode.choices:
        fewest = MAX_HISTORY + 1
        for i in range(count):
            keep_scalar()
            fewest = min(fewest, visits[i])
    for i in range(count):
        keep_scalar()
        mask[actions[i]] = visits[i] == fewest
