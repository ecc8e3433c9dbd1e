"""The kernels of `Game` and of the single env. `episodes` has one item.

The proof that a game is lost is a kernel of its own, which Python calls when another says that it is due. So it is
compiled once, and only when a game first needs it.
"""

from typing import TYPE_CHECKING

import numpy as np

from solitaire_env.engine.kernels.arguments import BEGIN, ENDED, GAINED, ILLEGAL, NO_MOVE, PROOF_DUE, REFUSED, WAS_OVER
from solitaire_env.games.protocol import Definition
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, brief_kernel, stack, wide

if TYPE_CHECKING:
    from solitaire_env.engine.kernels import play, repeats

definition: Definition = globals()["definition"]
if not TYPE_CHECKING:
    play = instantiate("solitaire_env.engine.kernels.play", definition)
    repeats = instantiate("solitaire_env.engine.kernels.repeats", definition)
ACTIONS = definition.ACTIONS
MOVE_ROOM = play.MOVE_ROOM


@brief_kernel
def prove(episodes: Array, proof: Array) -> None:
    """Try to prove that the game is lost."""
    episodes[0].lost = play.proves_lost(episodes[0].state, proof)


@brief_kernel
def replay(episodes: Array, history: Array, actions: Array, first: int) -> int:
    """Play the legal `actions` from index `first`. With BEGIN, start the game from its state, and play them all.

    Return -1 when all are played. If `prove` is due before that, return the index to go on from.
    """
    episode = episodes[0]
    for i in range(first, len(actions)):
        if i == BEGIN:
            play.clear(episode)
        else:
            repeats.leave(episode, wide(actions[i]), history)
            play.move_cards(episode, wide(actions[i]))
        if play.judge(episode):
            return i + 1
    return -1


@brief_kernel
def step(
    episodes: Array, history: Array, action: int, strict: bool, no_repeat: bool, observation: Array, mask: Array
) -> int:
    """One step of the env. `strict` refuses an illegal action. The result is described in `arguments`."""
    episode = episodes[0]
    flags = 0
    if action == BEGIN:
        play.clear(episode)
    elif episode.over:
        return WAS_OVER
    elif episode.legal[action]:
        repeats.leave(episode, action, history)
        flags = GAINED * play.move_cards(episode, action)
    elif not play.is_illegal(episode, action):
        flags = NO_MOVE
    elif strict:
        return REFUSED
    else:
        flags = ILLEGAL
    if flags < NO_MOVE and play.judge(episode):
        flags |= PROOF_DUE
    if action != BEGIN and play.has_ended(episode):
        episode.over = True
        flags |= ENDED
    play.observe(episode.state, observation)
    if no_repeat:
        repeats.write_mask(episode, history, mask)
    else:
        play.write_mask(episode, mask)
    return flags | wide(episode.state.cards)


@brief_kernel
def observe(episodes: Array, out: Array) -> None:
    """Write the kind of observation that the type of `out` stands for."""
    play.observe(episodes[0].state, out)


@brief_kernel
def write_mask(episodes: Array, history: Array, mask: Array) -> None:
    """Write the mask of `no_repeat`."""
    repeats.write_mask(episodes[0], history, mask)


@brief_kernel
def write_visits(episodes: Array, history: Array, out: Array) -> None:
    """Over a row of zeros, write how often the game has been where each legal action leads."""
    actions = stack(MOVE_ROOM, np.uint8)
    visits = stack(ACTIONS, np.int64)
    for i in range(repeats.count_visits(episodes[0], history, actions, visits)):
        out[actions[i]] = visits[i]
