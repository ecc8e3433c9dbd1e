"""Kernels that put new deals into the episodes at given indices, with head starts from `lowest` to `highest`."""

from typing import TYPE_CHECKING

from solitaire_env.games.protocol import Definition
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import (
    Array,
    copy_bytes,
    kernel,
)

if TYPE_CHECKING:
    from solitaire_env.engine.kernels import play

definition: Definition = globals()["definition"]
if not TYPE_CHECKING:
    play = instantiate("solitaire_env.engine.kernels.play", definition)


@kernel
def deal_random(episodes: Array, indices: Array, blank: Array, generators: Array, lowest: int, highest: int) -> None:
    """Deal each game from its own generator."""
    for i in indices:
        play.deal_shuffled(episodes[i], blank[0], generators[i], lowest, highest)


@kernel
def deal_decks(
    episodes: Array, indices: Array, blank: Array, generators: Array, lowest: int, highest: int, decks: Array
) -> None:
    """Deal the rows of `decks`, one for each index."""
    for row, i in enumerate(indices):
        play.deal_deck(episodes[i], blank[0], decks[row], generators[i], lowest, highest)


@kernel
def build_winnable(episodes: Array, indices: Array, blank: Array, generators: Array, line: Array) -> int:
    """Leave the last deal's winning actions in `line`, and return their number."""
    count = 0
    for i in indices:
        copy_bytes(episodes[i].state, blank, play.STATE_BYTES)
        episodes[i].head_start = 0
        count = definition.build_winnable(episodes[i].state, generators[i], line)
    return count
