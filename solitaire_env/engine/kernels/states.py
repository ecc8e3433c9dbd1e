"""The kernels of `States`. Each fills arrays that have a row for every episode, or for every child.

The histories of all games lie in one array, `hashes`. That of game `i` begins at `starts[i]`.
"""

from typing import TYPE_CHECKING

import numpy as np

from solitaire_env.engine.kernels.arguments import MAX_HISTORY
from solitaire_env.games.protocol import Definition
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, clone, copy_bytes, kernel, stack, tail

if TYPE_CHECKING:
    from solitaire_env.engine.kernels import play, repeats, stock

definition: Definition = globals()["definition"]
if not TYPE_CHECKING:
    play = instantiate("solitaire_env.engine.kernels.play", definition)
    repeats = instantiate("solitaire_env.engine.kernels.repeats", definition)
    stock = instantiate("solitaire_env.engine.kernels.stock", definition)
_EPISODE_BYTES = play.EPISODE.itemsize


@kernel
def begin(episodes: Array, proof: Array) -> None:
    """Start each episode from the state that it holds."""
    for i in range(len(episodes)):
        play.begin(episodes[i], proof)


@kernel
def step(
    before: tuple[Array, Array, Array], parents: Array, actions: Array, after: tuple[Array, Array, Array], proof: Array
) -> int:
    """Fill `after` with copies of the `parents` in `before`, each after its action, unless that is not legal.

    Both are episodes, hashes and starts. Children of one parent that follow each other share a history.
    Return how many of the new hashes are in use.
    """
    episodes, hashes, starts = before
    children, new_hashes, new_starts = after
    start = 0
    end = 0
    for i in range(len(children)):
        parent = parents[i]
        child = children[i]
        copy_bytes(child, episodes[parent], _EPISODE_BYTES)
        if i == 0 or parent != parents[i - 1]:
            length = repeats.length(child)
            start = end
            end += min(length + 1, MAX_HISTORY)
            copy_bytes(tail(new_hashes, start), tail(hashes, starts[parent]), hashes.itemsize * length)
            repeats.note(child, tail(new_hashes, start))
        new_starts[i] = start
        if child.legal[actions[i]]:
            repeats.leave(child, actions[i], tail(new_hashes, start))
            play.move(child, actions[i], proof)
    return end


@kernel
def branch(episodes: Array, actions: Array, worlds: Array, parents: Array, probs: Array) -> int:
    """Copy each game once for every distinct card that its action could turn up, with that card next in the stock.

    Return the number of copies. Those that `worlds` has no room for are only counted.
    """
    count = 0
    for i in range(len(episodes)):
        blind = clone(episodes[i])
        stock.sort(blind.state)
        turns_up = blind.legal[actions[i]] != 0 and stock.turns_up(blind.state, actions[i])
        candidates = stock.size(blind.state) if turns_up else 1
        first = 0
        while first < candidates:
            end = first + 1
            while end < candidates and stock.card(blind.state, end) == stock.card(blind.state, first):
                end += 1
            if count < len(worlds):
                copy_bytes(worlds[count], blind, _EPISODE_BYTES)
                if turns_up:
                    stock.put_next(worlds[count].state, first)
                parents[count] = i
                probs[count] = (end - first) / candidates
            count += 1
            first = end
    return count


@kernel
def shuffle_stocks(episodes: Array, generator: Array) -> None:
    """Shuffle each stock in place. With an empty `generator`, the seed of each is its game's visible position."""
    own = stack(1, np.uint64)
    for i in range(len(episodes)):
        if len(generator) == 0:
            own[0] = stock.visible_key(episodes[i].state)
        stock.shuffle(episodes[i].state, generator if len(generator) else own)


@kernel
def write_observations(episodes: Array, out: Array) -> None:
    """Write the kind of observation that the type of `out` stands for."""
    for i in range(len(episodes)):
        play.observe(episodes[i].state, out[i])


@kernel
def write_masks(episodes: Array, hashes: Array, starts: Array, no_repeat: bool, out: Array) -> None:
    """Write the env's masks."""
    for i in range(len(episodes)):
        if no_repeat:
            repeats.write_mask(episodes[i], tail(hashes, starts[i]), out[i])
        else:
            play.write_mask(episodes[i], out[i])


@kernel
def write_keys(episodes: Array, out: Array) -> None:
    """Hash each visible position."""
    for i in range(len(episodes)):
        out[i] = stock.visible_key(episodes[i].state)


@kernel
def write_stocks(episodes: Array, out: Array) -> None:
    """Write each stock, next card first, over the start of a row of zeros."""
    for i in range(len(episodes)):
        size = stock.size(episodes[i].state)
        for place in range(size):
            out[i, place] = stock.card(episodes[i].state, size - 1 - place)
