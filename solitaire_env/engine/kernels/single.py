"""The kernels of `Game` and of the single env. `episodes` has one item.

The proof that a game is lost is a kernel of its own, which Python calls when another says that it is due. So it is
compiled once, and only when a game first needs it.
"""

from typing import TYPE_CHECKING

from solitaire_env.engine.kernels.arguments import (
    ENDED,
    GAINED,
    ILLEGAL,
    LONG_LOOP,
    LOOK,
    LOOP_CHECK_DUE,
    NO_MOVE,
    PROOF_DUE,
    REFUSED,
    WAS_OVER,
)
from solitaire_env.games.protocol import Definition
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, brief_kernel, copy_bytes, wide

if TYPE_CHECKING:
    from solitaire_env.engine.kernels import play

definition: Definition = globals()["definition"]
if not TYPE_CHECKING:
    play = instantiate("solitaire_env.engine.kernels.play", definition)


@brief_kernel
def prove(episodes: Array, proof: Array) -> None:
    """Try to prove that the game is lost."""
    episodes[0].lost = play.proves_lost(episodes[0].state, proof)


@brief_kernel
def replay(episodes: Array, start: Array, actions: Array, first: int) -> int:
    """Play the legal `actions` from index `first`. With -1, begin at the state whose bytes are `start`.

    Return -1 when all are played. If `prove` is due before that, return the index to go on from.
    """
    episode = episodes[0]
    if first < 0:
        copy_bytes(episode.state, start, play.STATE_BYTES)
        if play.begin_before_proof(episode):
            return 0
    for i in range(max(first, 0), len(actions)):
        if play.move_before_proof(episode, wide(actions[i])):
            return i + 1
    return -1


@brief_kernel
def move(episodes: Array, action: int) -> bool:
    """Play a legal action. Return whether `prove` is due."""
    return play.move_before_proof(episodes[0], action)


@brief_kernel
def step(episodes: Array, action: int, strict: bool, observation: Array, mask: Array) -> int:
    """One step of the env. `strict` refuses an illegal action. The result is described in `arguments`."""
    episode = episodes[0]
    flags = 0
    if action != LOOK:
        if episode.over:
            return WAS_OVER
        if episode.legal[action]:
            before = wide(episode.state.cards)
            flags = PROOF_DUE * play.move_before_proof(episode, action)
            gained = wide(episode.state.cards) - before
            episode.steps = 0 if gained else episode.steps + 1
            flags |= GAINED * gained if gained else LOOP_CHECK_DUE * (episode.steps % LONG_LOOP == 0)
        elif not play.is_illegal(episode, action):
            flags = NO_MOVE
        elif strict:
            return REFUSED
        else:
            flags = ILLEGAL
        episode.over = play.has_ended(episode)
        flags |= ENDED * episode.over
    play.observe(episode.state, observation)
    play.write_mask(episode, mask)
    return flags | wide(episode.state.cards)
