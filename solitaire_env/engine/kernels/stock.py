"""The hidden cards of a state. In a game without a stock there are none, and nothing here has any effect."""

from typing import TYPE_CHECKING, Any

import numpy as np

from solitaire_env.cards import CODES, NO_CARD, Card
from solitaire_env.games import shuffles
from solitaire_env.games.protocol import Definition, State
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, clone, copy_bytes, routine, rule, stack, tail, view, wide

if TYPE_CHECKING:
    from solitaire_env.engine.kernels import play

definition: Definition = globals()["definition"]
if not TYPE_CHECKING:
    play = instantiate("solitaire_env.engine.kernels.play", definition)
_STATE_BYTES = play.STATE_BYTES

#: Where the stock starts in a state's bytes. Its next card is the last.
_START = definition.STATE.fields["stock"][1] if definition.STATE.fields and definition.HAS_STOCK else 0

if definition.HAS_STOCK:

    @rule
    def size(state: State) -> int:
        """How many cards are hidden."""
        return wide(state.stock_size[0])
else:

    @rule
    def size(state: State) -> int:
        """How many cards are hidden."""
        return wide(0)


@rule
def card(state: State, index: int) -> Card:
    """The hidden card at `index`, counted from the bottom."""
    return wide(view(state, _STATE_BYTES, np.uint8)[_START + index])


@routine
def put_next(state: State, index: int) -> None:
    """Move the card at `index` to the top, so that it is turned up next. The others keep their order."""
    cards = tail(view(state, _START + size(state), np.uint8), _START)
    chosen = cards[index]
    copy_bytes(tail(cards, index), tail(cards, index + 1), len(cards) - 1 - index)
    cards[len(cards) - 1] = chosen


@routine
def sort(state: State) -> None:
    """Sort the stock by card code, so that nothing can depend on its true order."""
    cards = tail(view(state, _START + size(state), np.uint8), _START)
    copies = stack(CODES, np.uint8)
    for code in range(CODES):
        copies[code] = 0
    for code in cards:
        copies[code] += 1
    place = 0
    for code in range(CODES):
        for _ in range(copies[code]):
            cards[place] = code
            place += 1


@routine
def shuffle(state: State, generator: Array) -> None:
    """Give the stock a new order that does not depend on its old one."""
    sort(state)
    cards = tail(view(state, _START + size(state), np.uint8), _START)
    shuffles.shuffle(cards, len(cards), generator)


@routine
def turns_up(state: State, action: int) -> bool:
    """Whether a legal action takes a card from the stock."""
    after = clone(state)
    play.apply(after, action)
    return size(after) < size(state)


@routine
def visible_key(state: State) -> Any:
    """A uint64 hash of the state with its stock blanked."""
    visible = clone(state)
    cards = tail(view(visible, _START + size(visible), np.uint8), _START)
    for place in range(len(cards)):
        cards[place] = NO_CARD
    return play.fingerprint(visible)
