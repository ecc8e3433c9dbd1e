"""Where the piles lie on the table, and which piles a move joins. Every picture of a game shares this."""

import math

from solitaire_env.games.protocol import Definition
from solitaire_env.play.game import Game
from solitaire_env.play.notation import place
from solitaire_env.render.faces import HEIGHT, WIDTH

#: Pixels from the left and from the top.
Point = tuple[int, int]
#: A zone's key, and the index of one of its piles.
Place = tuple[str, int]

# Lengths in pixels.
MARGIN = 16
TITLE_HEIGHT = 34
_BOTTOM_MARGIN = 10
_COLUMN_WIDTH = WIDTH + 10
_ROW_TOPS = (60, 60 + HEIGHT + 32)
#: How far each tableau card lies below the one that it covers, and each waste card to the right.
_TABLEAU_FAN = 23
_WASTE_FAN = 48
#: Video codecs want both sides of a picture to be multiples of this.
_VIDEO_BLOCK = 16

_WASTE_CARDS_SHOWN = 2
#: The stock takes one column, and the fanned waste two.
_STOCK_AND_WASTE_COLUMNS = 3
#: Any narrower table would not hold its title.
_MIN_COLUMNS = 9
_UPPER_ROW = 0
_LOWER_ROW = 1


class Layout:
    """Where each pile lies. Stock, waste and foundations make the upper row, tableau and reserve the lower.

    Args:
        definition: The game's definition, such as `game.definition`.

    Attributes:
        columns: The table's width, in cards.
        size: The table's width and height, in pixels.
        cell: The column and row of each pile. The stock and the waste have one even in a game without them.
        corner: The top left pixel of each pile.
        fan_height: The most pixels between the first and the last card of a tableau pile.
    """

    def __init__(self, definition: Definition) -> None:
        count: dict[str, int] = {zone.key: zone.piles for zone in definition.ZONES}
        reserve = count.get("reserve", 0)
        foundations = count["foundations"]
        # An empty column parts the tableau from the reserve.
        lower_columns = definition.PILES + (1 + reserve if reserve else 0)
        self.columns = max(_STOCK_AND_WASTE_COLUMNS + foundations, lower_columns, _MIN_COLUMNS)
        first_pile = (self.columns - lower_columns) // 2
        first_cells = {
            "stock": (0, _UPPER_ROW),
            "waste": (1, _UPPER_ROW),
            "foundations": (self.columns - foundations, _UPPER_ROW),
            "tableau": (first_pile, _LOWER_ROW),
            "reserve": (first_pile + definition.PILES + 1, _LOWER_ROW),
        }
        self.cell: dict[Place, tuple[int, int]] = {
            (key, index): (column + index, row)
            for key, (column, row) in first_cells.items()
            for index in range(count.get(key, 1))
        }

        tallest = next(zone.tallest for zone in definition.ZONES if zone.key == "tableau")
        self.fan_height = _TABLEAU_FAN * (tallest - 1)
        cards_width = (self.columns - 1) * _COLUMN_WIDTH + WIDTH
        self.size = _whole_blocks(cards_width + 2 * MARGIN), _whole_blocks(self.height_for(tallest))
        left = (self.size[0] - cards_width) // 2
        self.corner: dict[Place, Point] = {
            pile: (left + column * _COLUMN_WIDTH, _ROW_TOPS[row]) for pile, (column, row) in self.cell.items()
        }

    def height_for(self, cards: int) -> int:
        """The height in pixels of the part of the table that holds a tableau pile of so many cards."""
        fan = min(_TABLEAU_FAN * max(cards - 1, 0), self.fan_height)
        return _ROW_TOPS[_LOWER_ROW] + fan + HEIGHT + _BOTTOM_MARGIN

    def spots(self, key: str, index: int, size: int) -> list[Point]:
        """The corners of the visible cards of a pile of `size` cards, bottom first. An empty pile has one corner."""
        x, y = self.corner[key, index]
        if key == "tableau" and size > 1:
            step = min(_TABLEAU_FAN, self.fan_height / (size - 1))
            return [(x, y + round(level * step)) for level in range(size)]
        if key == "waste" and size > 1:
            return [(x + level * _WASTE_FAN, y) for level in range(min(size, _WASTE_CARDS_SHOWN))]
        return [(x, y)]

    def move_corners(self, game: Game, move: str) -> tuple[Point, Point]:
        """The corner of the card that a legal move takes, and its corner after the move."""
        (source_key, source), (target_key, target) = move_places(game, move)
        after = game.copy()
        after.play(move)
        if target_key == "stock":
            return self.corner["stock", 0], self.corner["stock", 0]
        source_size = len(game.piles()[source_key][source]) if source_key != "stock" else 0
        target_size = len(after.piles()[target_key][target])
        return self.spots(source_key, source, source_size)[-1], self.spots(target_key, target, target_size)[-1]


def move_places(game: Game, move: str) -> tuple[Place, Place]:
    """The pile that a legal move takes a card from, and the pile that it puts it on.

    A draw leads from the stock to the waste. A redeal begins and ends at the place of the stock.
    """
    if move == game.definition.TURN:
        has_waste = any(zone.key == "waste" for zone in game.definition.ZONES)
        return ("stock", 0), ("waste" if has_waste else "stock", 0)
    source, target = move.split("-")
    if target != "f":
        return place(source), place(target)
    # A move does not say which foundation takes the card, so play it and see.
    after = game.copy()
    after.play(move)
    pairs = zip(game.piles()["foundations"], after.piles()["foundations"], strict=True)
    return place(source), ("foundations", [old != new for old, new in pairs].index(True))


def tallest_pile(game: Game) -> int:
    """The number of cards in the tallest tableau pile."""
    return max(map(len, game.piles()["tableau"]))


def _whole_blocks(pixels: int) -> int:
    return math.ceil(pixels / _VIDEO_BLOCK) * _VIDEO_BLOCK
