"""The kernels of `Game` and of the single env. `episodes` has one item."""

from typing import TYPE_CHECKING

from solitaire_env.engine.kernels.arguments import ENDED, GAINED, ILLEGAL, LOOK, NO_MOVE, REFUSED, WAS_OVER
from solitaire_env.games.protocol import Definition
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import (
    Array,
    brief_kernel,
    copy_bytes,
    wide,
)

if TYPE_CHECKING:
    from solitaire_env.engine.kernels import play

definition: Definition = globals()["definition"]
if not TYPE_CHECKING:
    play = instantiate("solitaire_env.engine.kernels.play", definition)


@brief_kernel
def replay(episodes: Array, start: Array, actions: Array, proof: Array) -> None:
    """Begin at the state whose bytes are `start`, and play the legal `actions`."""
    episode = episodes[0]
    copy_bytes(episode.state, start, play.STATE_BYTES)
    play.begin(episode, proof)
    for action in actions:
        play.move(episode, wide(action), proof)


@brief_kernel
def move(episodes: Array, action: int, proof: Array) -> None:
    """Play a legal action."""
    play.move(episodes[0], action, proof)


@brief_kernel
def step(episodes: Array, action: int, strict: bool, observation: Array, mask: Array, proof: Array) -> int:
    """One step of the env. `strict` refuses an illegal action. The result is described in `arguments`."""
    episode = episodes[0]
    flags = 0
    if action != LOOK:
        if episode.over:
            return WAS_OVER
        if episode.legal[action]:
            flags = GAINED * play.move(episode, action, proof)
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
