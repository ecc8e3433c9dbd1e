"""Card codes and names. A card is 1 to 52: clubs, spades, hearts, diamonds, each from ace to king."""

import re
import reprlib
import unicodedata
from typing import TypeAlias

import numpy as np

from solitaire_env.jit import rule, wide

Card: TypeAlias = int

NO_CARD = 0
ACE = 1
KING = 13
DECK_SIZE = 52
RANKS = "A23456789TJQK"
SUITS = "CSHD"
SIGNS = "♣♠♥♦"
NAMES = ("--", *(rank + suit for suit in SUITS for rank in RANKS))
#: The length of a table indexed by a card, with room for the card above the last king.
CODES = 54

_RANK = np.array([0, *range(1, 14)] + [*range(1, 14)] * 3 + [0], np.uint8)
_SUIT = np.array([0, *(code // 13 for code in range(52)), 0], np.uint8)
_CODE = {name: code for code, name in enumerate(NAMES) if code}
_LETTERS = str.maketrans("♣♠♥♦♧♤♡♢❤", "CSHDCSHDH")
_INVISIBLE = re.compile(r"[\s\u200b-\u200f\u2060\ufe0e\ufe0f\ufeff]")


@rule
def rank(card: Card) -> int:
    """The rank of `card`, from 1 for an ace to 13 for a king; 0 for NO_CARD."""
    return wide(_RANK[card])


@rule
def suit(card: Card) -> int:
    """The suit of `card`, from 0 to 3 in the order of SUITS."""
    return wide(_SUIT[card])


@rule
def is_red(card: Card) -> bool:
    """Whether `card` is a heart or a diamond."""
    return card > 2 * KING


@rule
def card_of(suit: int, rank: int) -> Card:
    """The card of `suit` (0 to 3) and `rank` (1 to 13)."""
    return suit * KING + rank


def squeeze(text: str) -> str:
    """Typed text without its spaces, invisible marks and full-width forms."""
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))


def parse_card(text: object) -> Card:
    """Read a card as people write it: `TH`, `10h`, `10♥`."""
    if isinstance(text, str):
        name = text if text in _CODE else squeeze(text).translate(_LETTERS).upper().replace("10", "T")
        if name in _CODE:
            return _CODE[name]
    raise ValueError(f"{reprlib.repr(text)} is not a card: write a rank (A, 2 to 10, J, Q, K) and a suit (CSHD)")


def pretty(card: Card) -> str:
    """The card as it is printed: `10♥`."""
    return NAMES[card][0].replace("T", "10") + SIGNS[suit(card)]
