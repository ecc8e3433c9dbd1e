"""The layout of the `tokens` observation, which follows from a game's zones.

It is uint8, with a row for each card and these columns:

| Column | Value |
|---|---|
| `rank` | 1 for an ace to 13 for a king |
| `suit` | 0 to 3: clubs, spades, hearts, diamonds |
| `zone` | 1 tableau, 2 waste, 3 reserve, 4 stock, 5 foundations |
| `pile` | The pile's index in its zone, from 0 |
| `depth` | How many cards cover this one. It is 0 throughout the stock |
| `distance` | 0 at home. Else how many cards the nearest foundation must take, this one included: 1 to 13 |
| `source` | On the top card of a pile that can be moved from, 1 + its source in the actions; else 0 |
| `redeals` | 0 |

A game with redeals has one more row, first, for the table. It is all zeros but for `redeals`: those left, or 101 for
unlimited. The cards follow by zone, then by pile, each pile top first. The stock is sorted by suit and rank.
"""

from solitaire_env.cards import KING, SUITS
from solitaire_env.games.protocol import MAX_REDEALS, ZONE_NUMBERS, Definition, Zone
from solitaire_env.jit import Array, copy_bytes, rule, tail

COLUMNS = ("rank", "suit", "zone", "pile", "depth", "distance", "source", "redeals")
#: The zones that a move can take a card from.
SOURCE_ZONES = ("tableau", "waste", "reserve")
#: Piles are copied in whole chunks of this many cards, so each array of cards has that much room to spare.
CHUNK = 16


@rule
def copy_in_chunks(target: Array, source: Array, count: int) -> None:
    """Copy `count` items or a few more. For most piles that is one chunk, which the processor can predict."""
    done = 0
    while True:
        copy_bytes(tail(target, done), tail(source, done), CHUNK * source.itemsize)
        done += CHUNK
        if done >= count:
            return


def piles_in_order(definition: Definition) -> list[tuple[Zone, int]]:
    """Each pile's zone and its index there, in the order of the rows."""
    zones = sorted(definition.ZONES, key=lambda zone: ZONE_NUMBERS[zone.key])
    return [(zone, pile) for zone in zones for pile in range(zone.piles)]


def column_sizes(definition: Definition) -> dict[str, int]:
    """How many values each column has. It is at least 2, as Gymnasium warns of a `Box` whose bounds are equal."""
    zones = definition.ZONES
    sizes = {
        "rank": KING + 1,
        "suit": len(SUITS),
        "zone": len(ZONE_NUMBERS),
        "pile": max(zone.piles for zone in zones),
        "depth": max(zone.room for zone in zones if zone.key != "stock"),
        "distance": KING + 1,
        "source": 1 + sum(zone.piles for zone in zones if zone.key in SOURCE_ZONES),
        "redeals": 1 if definition.REDEALS is None else MAX_REDEALS + 2,
    }
    return {name: max(sizes[name], 2) for name in COLUMNS}
