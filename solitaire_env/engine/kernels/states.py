"""The kernels of `States`. Each fills arrays that have a row for every episode, or for every child."""

from typing import TYPE_CHECKING

import numpy as np

from solitaire_env.cards import CODES, NO_CARD
from solitaire_env.games.protocol import Definition, State
from solitaire_env.games.shuffles import shuffle
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import (
    Array,
    bit_length,
    clone,
    copy_bytes,
    kernel,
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
_EPISODE_BYTES = play.EPISODE.itemsize
_LEGAL_WORDS = (definition.ACTIONS + 7) // 8

#: The hidden cards are the bytes of a state from here to `_stock_end`, with the next card last.
_STOCK = definition.STATE.fields["stock"][1] if definition.STATE.fields and definition.HAS_STOCK else 0

if definition.HAS_STOCK:

    @rule
    def _stock_end(state: State) -> int:
        return _STOCK + wide(state.stock_size[0])
else:

    @rule
    def _stock_end(state: State) -> int:
        return wide(_STOCK)


@routine
def _sort_stock(state: State) -> None:
    """Sort the stock by card code, so that nothing can depend on its true order."""
    stock, copies = view(state, _stock_end(state), np.uint8)[_STOCK:], stack(CODES, np.uint8)
    for card in range(CODES):
        copies[card] = 0
    for card in stock:
        copies[card] += 1
    place = 0
    for card in range(CODES):
        for _ in range(copies[card]):
            stock[place] = card
            place += 1


@kernel
def begin(episodes: Array, proof: Array) -> None:
    """Start each episode from the state that it holds."""
    for i in range(len(episodes)):
        play.begin(episodes[i], proof)


@kernel
def step(episodes: Array, actions: Array, proof: Array) -> None:
    """Play each action in place. One that is not legal leaves its game as it is."""
    for i in range(len(episodes)):
        if episodes[i].legal[actions[i]]:
            play.move(episodes[i], actions[i], proof)


@kernel
def expand(episodes: Array, children: Array, parents: Array, actions: Array, proof: Array) -> None:
    """Play every legal move of every game, in the order of the actions."""
    count = 0
    for i in range(len(episodes)):
        words = view(episodes[i].legal, _LEGAL_WORDS, np.int64)
        for word in range(_LEGAL_WORDS):
            legal = words[word]
            while legal:
                action = 8 * word + (bit_length(legal & -legal) >> 3)
                legal &= legal - 1
                copy_bytes(children[count], episodes[i], _EPISODE_BYTES)
                play.move(children[count], action, proof)
                parents[count], actions[count] = i, action
                count += 1


@kernel
def branch(episodes: Array, actions: Array, children: Array, parents: Array, chances: Array) -> int:
    """Copy each game once for every distinct card that its action could turn up, with that card next in the stock.

    Return the number of copies. Those that `children` has no room for are only counted.
    """
    count = 0
    for i in range(len(episodes)):
        blind = clone(episodes[i])
        _sort_stock(blind.state)
        stock, tried = view(blind.state, _stock_end(blind.state), np.uint8)[_STOCK:], clone(blind.state)
        if blind.legal[actions[i]]:
            play.apply(tried, actions[i])
        turns_up = _stock_end(tried) < _stock_end(blind.state)
        first, end = 0, len(stock) if turns_up else 1
        while first < end:
            copies = 1
            while first + copies < end and stock[first + copies] == stock[first]:
                copies += 1
            if count < len(children):
                copy_bytes(children[count], blind, _EPISODE_BYTES)
                if turns_up:
                    own = view(children[count].state, _stock_end(children[count].state), np.uint8)[_STOCK:]
                    own[first], own[end - 1] = own[end - 1], own[first]
                parents[count], chances[count] = i, copies / end
            count += 1
            first += copies
    return count


@kernel
def shuffle_stocks(episodes: Array, generator: Array) -> None:
    """Give each stock, in place, a new order that does not depend on its old one."""
    for i in range(len(episodes)):
        _sort_stock(episodes[i].state)
        stock = view(episodes[i].state, _stock_end(episodes[i].state), np.uint8)[_STOCK:]
        shuffle(stock, len(stock), generator)


@kernel
def write_observations(episodes: Array, out: Array) -> None:
    """Write the kind of observation that the type of `out` stands for."""
    for i in range(len(episodes)):
        play.observe(episodes[i].state, out[i])


@kernel
def write_masks(episodes: Array, out: Array) -> None:
    """Write the env's masks, without `no_repeat`."""
    for i in range(len(episodes)):
        play.write_mask(episodes[i], out[i])


@kernel
def write_keys(episodes: Array, out: Array) -> None:
    """Hash each state with its stock blanked."""
    for i in range(len(episodes)):
        visible = clone(episodes[i].state)
        stock = view(visible, _stock_end(visible), np.uint8)[_STOCK:]
        for place in range(len(stock)):
            stock[place] = NO_CARD
        out[i] = play.fingerprint(visible)


@kernel
def write_stocks(episodes: Array, out: Array) -> None:
    """Write each stock, next card first, over the start of a row of zeros."""
    for i in range(len(episodes)):
        stock = view(episodes[i].state, _stock_end(episodes[i].state), np.uint8)[_STOCK:]
        for place in range(len(stock)):
            out[i, place] = stock[len(stock) - 1 - place]
