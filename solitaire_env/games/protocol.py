"""What a game's module provides, and the pieces that it is built from. See docs/adding-a-game.md."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import numpy as np

from solitaire_env.cards import NO_CARD, Card
from solitaire_env.games.shuffles import STRIDE, mix
from solitaire_env.jit import Array, Record, rule, wide

State: TypeAlias = Record
#: Zone by zone, every pile from bottom to top.
Piles: TypeAlias = dict[str, list[list[Card]]]
Position: TypeAlias = dict[str, Any]

#: Each zone's number in the `tokens` observation. The table is no pile: it stands for the redeals.
ZONE_NUMBERS = {"table": 0, "tableau": 1, "waste": 2, "reserve": 3, "stock": 4, "foundations": 5}
MAX_REDEALS = 100
#: `state.redeals` when there is no limit.
UNLIMITED = 255
#: Features are written as bytes, and this byte becomes 1.0.
ONE = 240
#: The search's priorities run from 0 up to, but not including, this.
PRIORITIES = 4096
#: In place of a priority, for a position that is proved to have no win.
HOPELESS = -1
#: In place of an action, where there is none.
NO_MOVE = -1
#: Odd numbers with no pattern, for `card_hash`.
_FACTORS = mix(np.arange(1, 769, dtype=np.uint64) * STRIDE).reshape(3, 256) | np.uint64(1)


class Zone(NamedTuple):
    """Piles of one kind, such as the tableau. The key names them in a position, and decides how they are drawn."""

    key: Literal["tableau", "waste", "reserve", "foundations", "stock"]
    piles: int
    #: The most cards that a position may put in one pile.
    tallest: int
    #: The most cards that the pile can then reach in play.
    room: int


class Fields:
    """A state for Python code: as in compiled code, its fields are attributes. They are items too."""

    def __init__(self, states: Array) -> None:
        vars(self)["_record"] = states[0]

    def __getitem__(self, name: str) -> Any:
        return vars(self)["_record"][name]

    def __setitem__(self, name: str, value: Any) -> None:
        vars(self)["_record"][name] = value

    __getattr__, __setattr__ = __getitem__, __setitem__


def state_dtype(zones: tuple[Zone, ...] = (), **fields: int) -> np.dtype[Any]:
    """A record of bytes: the counters that every game has, two fields a zone, and arrays of given lengths.

    Equal positions must be equal byte for byte, so a place that a card has left holds NO_CARD.
    """
    layout: list[Any] = [(name, "u1") for name in ("cards", "redeals", "rules", "when_stuck")]
    layout += [(f"{zone.key}_size", "u1", (zone.piles,)) for zone in zones]
    layout += [(zone.key, "u1", (zone.piles, zone.room)) for zone in zones]
    layout += [(name, "u1", (length,)) for name, length in fields.items()]
    return np.dtype([*layout, ("padding", "u1", (8 - np.dtype(layout).itemsize % 8,))])


@rule
def top_of(piles: Array, sizes: Array, pile: int) -> Card:
    """The top card of one of a zone's piles, or NO_CARD."""
    return wide(piles[pile, max(wide(sizes[pile]) - 1, 0)])


@rule
def push(piles: Array, sizes: Array, pile: int, card: Card) -> None:
    """Put a card on one of a zone's piles."""
    piles[pile, sizes[pile]] = card
    sizes[pile] += 1


@rule
def pop(piles: Array, sizes: Array, pile: int) -> Card:
    """Take the top card off one of a zone's piles, which must have one."""
    sizes[pile] -= 1
    card = wide(piles[pile, sizes[pile]])
    piles[pile, sizes[pile]] = NO_CARD
    return card


@rule
def offer(moves: Array, count: int, action: int, legal: bool) -> int:
    """Append `action` if it is legal. There is no branch, as the processor could not predict it."""
    moves[np.uint64(count)] = action
    return count + legal


@rule
def card_hash(card: Card, pile: int, level: int) -> Any:
    """A uint64 for a card in a place. The XOR of these over all cards is a Zobrist hash of a position."""
    return _FACTORS[0, np.uint8(card)] * _FACTORS[1, np.uint8(pile)] * _FACTORS[2, np.uint8(level)]


@rule
def four(first: int, second: int, third: int, fourth: int) -> int:
    """Four features, each 0 to ONE, as one item of the array that `write_features` fills."""
    return first | second << 8 | third << 16 | fourth << 24


class Definition(Protocol):
    """A game's module, completed by `games.find` with the defaults and the derived names."""

    NAME: str
    ZONES: tuple[Zone, ...]
    STATE: np.dtype[Any]
    #: The name of the last action.
    TURN: str
    #: The suit of each foundation's ace.
    FOUNDATION_SUITS: str
    deal: Callable[[State, Array], None]
    list_moves: Callable[[State, Array], int]
    apply: Callable[[State, int], None]

    # These have defaults, in defaults.py.
    DECKS: int
    RULE_SETS: tuple[str, ...]
    REDEALS: int | None
    FREECELL_ORDER: bool
    #: The most ranks that may start at home. Above 0, the game defines `deal_with_head_start` too.
    MOST_HEAD_START: int
    deal_with_head_start: Callable[[State, Array, int], None]
    #: By rule set: the rules in a paragraph of ASCII, for the prompts of `TextEnv`.
    RULES_IN_BRIEF: dict[str, str]
    #: Whether this legal action is irreversible: no position so far can occur again. False is always safe.
    is_one_way: Callable[[State, int], bool]
    #: For a legal action that is not one-way: the uint64 hashes of the positions before and after it, XORed.
    hash_change: Callable[[State, int], Any]
    may_be_lost: Callable[[State], bool]
    is_hopeless: Callable[[State], bool]
    builds_on_foundation: Callable[[int, Card, Card], bool]
    #: `builds_on_tableau(card, top)`: whether play can put the card on that top card of a pile.
    builds_on_tableau: Callable[[Card, Card], bool]
    read_piles: Callable[[State], Piles]
    write_piles: Callable[[State, Piles], None]
    #: `lay_out(state, cards, sizes)`, for `tokens`: write each pile's size, in the order of that observation's rows,
    #: and all the cards in the opposite order: the last pile first, and each pile from its bottom.
    lay_out: Callable[[State, Array, Array], None]
    why_illegal: Callable[[State, Card, str, Card], str]
    CARDS_HIGH: Array
    write_cards: Callable[[State, Array], None]
    #: Rows, features a row, and features of the whole table. The first rows are the sources.
    FEATURE_SHAPE: tuple[int, int, int]
    write_features: Callable[[State, Array], None]
    KEY_WORDS: int
    write_key: Callable[[State, Array], None]
    priority: Callable[[State], int]
    prune: Callable[[State, Array, int], int]
    narrow: Callable[[State], bool]
    MAX_NODES: int
    #: Whether the solver settles nearly any position within milliseconds, so that an agent can call it as it plays.
    SOLVES_QUICKLY: bool
    #: For a game with a stock: the name of a module that packs positions and bounds the search for a win.
    #: engine/kernels/plain_guide.py lists its names.
    SOLVER_GUIDE: str
    BUILDS_WINNABLE: bool
    build_winnable: Callable[[State, Array, Array], int]

    # A game with a value player has these too. They have no defaults.
    #: The named blocks of the value network's inputs, and the sizes of their parts.
    VALUE_INPUTS: dict[str, dict[str, int]]
    #: The most lists of set inputs in a position, and the most inputs in a list.
    VALUE_LISTS: int
    VALUE_LIST_ROOM: int
    write_value_inputs: Callable[[State, Array, Array], int]
    #: A number below 64 that is equal for cards that play alike.
    card_kind: Callable[[State, Card], int]
    #: A uint64 that is equal for the positions of one turn that play alike.
    turn_key: Callable[[State], Any]

    # These are derived.
    ID: str
    #: Whether the game comes with this package. Any other is compiled with bounds checks.
    IS_BUILT_IN: bool
    CARDS: int
    PILES: int
    ACTIONS: int
    FEATURES: int
    #: The rows of the `tokens` observation, and how many values each of its columns has, in order.
    TOKEN_ROWS: int
    TOKEN_COLUMNS: dict[str, int]
    HAS_STOCK: bool
    #: The name of each action.
    MOVES: tuple[str, ...]
    ACTION_OF: dict[str, int]
