"""The kernels of `Game` and of the single env. `episodes` has one item."""

import numpy as np

from solitaire_env.games.protocol import Definition
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, brief_kernel, clone, copy_bytes, wide

definition: Definition = globals()["definition"]
play = instantiate("solitaire_env.engine.kernels.play", definition)

#: `step` returns the cards at home, and these flags.
GAINED, ENDED, NO_MOVE, ILLEGAL, REFUSED, WAS_OVER = (256 << bit for bit in range(6))
#: The action with which `step` only looks.
LOOK = -1


@brief_kernel
def replay(episodes: Array, start: Array, actions: Array, proof: Array) -> None:
    episode = episodes[0]
    copy_bytes(episode.state, start, play.STATE_BYTES)
    play.begin(episode, proof)
    for action in actions:
        play.move(episode, wide(action), proof)


@brief_kernel
def move(episodes: Array, action: int, proof: Array) -> None:
    play.move(episodes[0], action, proof)


@brief_kernel
def step(episodes: Array, action: int, strict: bool, observation: Array, mask: Array, proof: Array) -> int:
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


@brief_kernel
def recall(episodes: Array, start: Array, actions: Array, seen: Array, visits: Array, mask: Array) -> None:
    """Count the visits of each move's result, and write the mask of `no_repeat`."""
    episode = episodes[0]
    state = clone(episode.state)
    copy_bytes(state, start, play.STATE_BYTES)
    count = 0
    for i in range(len(actions) + 1):
        if state.cards == episode.state.cards:
            seen[count] = play.fingerprint(state)
            count += 1
        if i < len(actions):
            play.apply(state, np.int64(actions[i]))
    play.count_visits(episode, seen, count, visits)
    play.write_mask(episode, mask)
    play.hide_repeats(visits, mask)
