"""Defaults for the optional parts of the game protocol. This is a template: see `templates.instantiate`."""

from typing import Any

import numpy as np

from solitaire_env.cards import NAMES, Card, rank, suit
from solitaire_env.games.protocol import ONE, Definition, Piles, State
from solitaire_env.games.shuffles import mix
from solitaire_env.games.tokens import copy_in_chunks, piles_in_order
from solitaire_env.jit import Array, clone, copy_bytes, routine, rule, tail, view, wide

definition: Definition = globals()["definition"]

DECKS = 1
RULE_SETS = ("standard",)
REDEALS = None
FREECELL_ORDER = False
MAX_NODES = 1_000_000
SOLVES_QUICKLY = False
SOLVER_GUIDE = "solitaire_env.engine.kernels.plain_guide"
BUILDS_WINNABLE = False
MOST_HEAD_START = 0
RULES_IN_BRIEF: dict[str, str] = {}

_BYTES = definition.STATE.itemsize
_FIELDS: dict[str, Any] = dict(definition.STATE.fields or {})
_STOCK_START = _FIELDS["stock"][1] if "stock" in _FIELDS else 0
_STOCK_END = _STOCK_START + (_FIELDS["stock"][0].itemsize if "stock" in _FIELDS else 0)
#: The cards in two decks: no byte of a state that counts or names cards is higher.
_HIGHEST = 104

CARDS_HIGH = np.full(_BYTES, 255, np.uint8)
FEATURE_SHAPE = (0, 0, _BYTES)
KEY_WORDS = _BYTES // 8

if definition.HAS_STOCK:

    @rule
    def may_be_lost(state: State) -> bool:
        return wide(state.stock_size[0]) == 0
else:

    @rule
    def may_be_lost(state: State) -> bool:
        return True


@rule
def is_hopeless(state: State) -> bool:
    return False


def builds_on_foundation(rules: int, card: Card, top: Card) -> bool:
    return suit(card) == suit(top) and rank(card) == rank(top) + 1


def builds_on_tableau(card: Card, top: Card) -> bool:
    return rank(card) < rank(top)


def read_piles(state: State) -> Piles:
    return {
        zone.key: [
            pile[:size] for pile, size in zip(state[zone.key].tolist(), state[f"{zone.key}_size"].tolist(), strict=True)
        ]
        for zone in definition.ZONES
    }


def write_piles(state: State, piles: Piles) -> None:
    for key, zone in piles.items():
        for index, pile in enumerate(zone):
            state[key][index, : len(pile)] = pile
            state[f"{key}_size"][index] = len(pile)


if all(zone.key in _FIELDS for zone in definition.ZONES):
    #: By pile: where its size and its cards are in the state's bytes.
    _PLACES = np.array(
        [
            (_FIELDS[f"{zone.key}_size"][1] + pile, _FIELDS[zone.key][1] + pile * zone.room)
            for zone, pile in piles_in_order(definition)
        ],
        np.uint16,
    )

    @rule
    def lay_out(state: State, cards: Array, sizes: Array) -> None:
        memory = view(state, _BYTES, np.uint8)
        count = 0
        for pile in range(len(_PLACES) - 1, -1, -1):
            sizes[pile] = memory[_PLACES[pile, 0]]
            copy_in_chunks(tail(cards, count), tail(memory, _PLACES[pile, 1]), wide(sizes[pile]))
            count += sizes[pile]


def why_illegal(state: State, card: Card, move: str, top: Card) -> str:
    if move.endswith("f"):
        return f"no foundation takes {NAMES[card]} yet"
    return f"{NAMES[card]} does not go on {NAMES[top] if top else 'an empty pile'}"


@rule
def write_cards(state: State, out: Array) -> None:
    """The state's own bytes, with the stock blanked."""
    copy_bytes(out, state, _BYTES)
    for i in range(_STOCK_START, _STOCK_END):
        out[i] = 0


@rule
def write_features(state: State, out: Array) -> None:
    features = view(out, _BYTES, np.uint8)
    write_cards(state, features)
    for i in range(_BYTES):
        features[i] = min(wide(features[i]), _HIGHEST) * ONE // _HIGHEST


@rule
def write_key(state: State, key: Array) -> None:
    copy_bytes(key, state, _BYTES)


@rule
def priority(state: State) -> int:
    return _HIGHEST - wide(state.cards)


@rule
def prune(state: State, moves: Array, count: int) -> int:
    return count


@rule
def narrow(state: State) -> bool:
    return False


@rule
def build_winnable(state: State, generator: Array, line: Array) -> int:
    return 0


_TARGETS = definition.PILES + 1


@rule
def deal_with_head_start(state: State, deck: Array, head_start: int) -> None:
    definition.deal(state, deck)


@rule
def is_one_way(state: State, action: int) -> bool:
    """Foundation moves are irreversible."""
    return action % _TARGETS == _TARGETS - 1


@routine
def hash_change(state: State, action: int) -> Any:
    """Play the action on a copy, and hash the bytes outside the stock that it changes."""
    after = clone(state)
    definition.apply(after, action)
    old = view(state, _BYTES, np.uint8)
    new = view(after, _BYTES, np.uint8)
    change = np.uint64(0)
    for i in range(_BYTES):
        if old[i] != new[i] and not _STOCK_START <= i < _STOCK_END:
            change ^= mix(np.uint64(i << 8 | old[i])) ^ mix(np.uint64(i << 8 | new[i]))
    return change
