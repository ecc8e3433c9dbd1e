"""The `tokens` observation in plain Python, in both directions, for any game."""

import numpy as np

from helpers import RANKS

ZONES = ["table", "tableau", "waste", "reserve", "stock", "foundations"]
SUITS = "CSHD"


def expected_tokens(game):
    position, piles = game.position(), game.piles()
    by_colour = game.id == "ShadyLanes-v0" and game.options["rules"] == "pysol"
    heights = list(zip(game.definition.FOUNDATION_SUITS, map(len, piles["foundations"]), strict=True))

    def distance(rank, suit):
        suits = ("CS" if suit in "CS" else "HD") if by_colour and rank > 1 else suit
        return min(rank - height for letter, height in heights if letter in suits and height < rank)

    rows, source = [], 0
    if "redeals_left" in position:
        rows.append([0] * 7 + [101 if position["redeals_left"] is None else position["redeals_left"]])
    for zone, key in enumerate(ZONES):
        for index, pile in enumerate(piles.get(key, [])):
            source = source + 1 if key in ("tableau", "waste", "reserve") else 0
            for depth, card in enumerate(sorted(pile) if key == "stock" else pile[::-1]):
                suit, rank = (card - 1) // 13, (card - 1) % 13 + 1
                away = 0 if key == "foundations" else distance(rank, SUITS[suit])
                rows.append([rank, suit, zone, index, depth * (key != "stock"), away, source * (depth == 0), 0])
    return np.array(rows, np.uint8)


def position_from(tokens, definition):
    """It reads the columns alone, and so works with the rows in any order."""
    piles, position = {zone.key: [[] for _ in range(zone.piles)] for zone in definition.ZONES}, {}
    for rank, suit, zone, pile, _, _, _, redeals in sorted(tokens.tolist(), key=lambda row: (-row[4], row)):
        if ZONES[zone] == "table":
            position["redeals_left"] = None if redeals == 101 else redeals
        else:
            piles[ZONES[zone]][pile].append(RANKS[rank - 1] + SUITS[suit])
    return position | {key: zone[0] if key in ("stock", "waste") else zone for key, zone in piles.items()}
