"""Kernels that put new deals into the episodes at given indices."""

from solitaire_env.games.protocol import Definition
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, copy_bytes, kernel

definition: Definition = globals()["definition"]
play = instantiate("solitaire_env.engine.kernels.play", definition)


@kernel
def deal_random(episodes: Array, indices: Array, blank: Array, generators: Array) -> None:
    for i in indices:
        play.deal_random(episodes[i].state, blank[0], generators[i])


@kernel
def deal_decks(episodes: Array, indices: Array, blank: Array, decks: Array) -> None:
    for n in range(len(indices)):
        state = episodes[indices[n]].state
        copy_bytes(state, blank, play.STATE_BYTES)
        definition.deal(state, decks[n])


@kernel
def build_winnable(episodes: Array, indices: Array, blank: Array, generators: Array, line: Array) -> int:
    """Leave the last deal's winning actions in `line`, and return their number."""
    count = 0
    for i in indices:
        copy_bytes(episodes[i].state, blank, play.STATE_BYTES)
        count = definition.build_winnable(episodes[i].state, generators[i], line)
    return count
