"""Pictures of single cards. Suits are drawn as shapes, and letters in the font that Pillow carries."""

import math
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from solitaire_env.cards import Card, is_red, pretty, rank, suit

#: The size of a card, in pixels. The other lengths here are pixels from its top left corner.
WIDTH = 64
HEIGHT = 90
#: Shapes are drawn this many times too large and then reduced, as Pillow does not smooth edges.
FINE = 4
_PAPER = "#fdfdf8"
_EDGE = "#5c6660"
_RED = "#c81e28"
_BLACK = "#1b1b22"
_COURT = "#f6e7b8"
_BACK = "#274b8f"
_BACK_PATTERN = "#4e74bd"
_SPACE = "#185c37"
_SPACE_EDGE = "#4f9a70"
_SPACE_SUIT = "#3c8660"
_CLUBS, _SPADES, _HEARTS, _DIAMONDS = range(4)

_CORNER_RADIUS = 6
_PANEL_RADIUS = 3
#: The rank and the small suit at the top of a card. A ten is wider, and pushes its suit to the right.
_INDEX_LEFT = 5
_INDEX_BASELINE = 18.5
_INDEX_FONT = 20
_INDEX_SUIT_X = 30
_INDEX_SUIT_X_OF_TEN = 37
_INDEX_SUIT_Y = 11.5
_INDEX_SUIT_RADIUS = 7.5
_PIPS_MIDDLE = 55
_PIPS_HALF_WIDTH = 15
_PIPS_HALF_HEIGHT = 22
_PIP_RADIUS = 6.2
_ACE_Y = 54
_ACE_RADIUS = 18
_COURT_PANEL = (8, 26, WIDTH - 8, HEIGHT - 7)
_COURT_LETTER_Y = 44
_COURT_FONT = 29
_COURT_SUIT_Y = 70
_COURT_SUIT_RADIUS = 8
_BACK_PANEL = (4, 4, WIDTH - 4, HEIGHT - 4)
_BACK_COLUMNS = range(12, 53, 10)
_BACK_ROWS = range(12, 79, 11)
_BACK_DIAMOND_RADIUS = 4
_SPACE_LINE = 1.5
_SPACE_SUIT_RADIUS = 14

# The outlines of the suits, from -1 to 1 in both directions. The heart is the usual parametric heart curve.
_ANGLES = [step * math.tau / 72 for step in range(72)]
_HEART = [
    (math.sin(t) ** 3, -(13 * math.cos(t) - 5 * math.cos(2 * t) - 2 * math.cos(3 * t) - math.cos(4 * t) + 2.5) / 15)
    for t in _ANGLES
]
_STEM = [(0, -0.1), (0.12, 0.6), (0.42, 1), (-0.42, 1), (-0.12, 0.6)]
#: The centre and radius of a club's three leaves, and of the disc that joins them.
_CLUB_DISCS = ((0, -0.56, 0.45), (-0.55, 0.2, 0.45), (0.55, 0.2, 0.45), (0, 0, 0.25))
_OUTLINES: dict[int, list[list[tuple[float, float]]]] = {
    _CLUBS: [_STEM, *([(x + r * math.cos(t), y + r * math.sin(t)) for t in _ANGLES] for x, y, r in _CLUB_DISCS)],
    _SPADES: [_STEM, [(0.92 * x, -0.88 * y - 0.22) for x, y in _HEART]],
    _HEARTS: [_HEART],
    _DIAMONDS: [[(0, -1.08), (0.82, 0), (0, 1.08), (-0.82, 0)]],
}

# Where the pips of each rank stand, from -1 to 1 in both directions.
_CORNERS = [(-1.0, -1.0), (1.0, -1.0), (-1.0, 1.0), (1.0, 1.0)]
_SIX = [*_CORNERS, (-1.0, 0.0), (1.0, 0.0)]
_EIGHT = [*_CORNERS, *((x, y / 3) for x, y in _CORNERS)]
PIPS: dict[int, list[tuple[float, float]]] = {
    2: [(0, -1), (0, 1)],
    3: [(0, -1), (0, 0), (0, 1)],
    4: _CORNERS,
    5: [*_CORNERS, (0, 0)],
    6: _SIX,
    7: [*_SIX, (0, -0.5)],
    8: [*_SIX, (0, -0.5), (0, 0.5)],
    9: [*_EIGHT, (0, 0)],
    10: [*_EIGHT, (0, -2 / 3), (0, 2 / 3)],
}


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Pillow's own font, `size` pixels high. It looks the same on every system."""
    return ImageFont.load_default(size)


def _draw_suit(draw: ImageDraw.ImageDraw, which: int, x: float, y: float, radius: float, ink: str) -> None:
    for outline in _OUTLINES[which]:
        draw.polygon([_fine_point(x + radius * dx, y + radius * dy) for dx, dy in outline], ink)


def _blank(fill: str | None, edge: str, line: float = 1) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGBA", (FINE * WIDTH, FINE * HEIGHT))
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle(
        (0, 0, FINE * WIDTH - 1, FINE * HEIGHT - 1), _CORNER_RADIUS * FINE, fill, edge, round(FINE * line)
    )
    return image, draw


def _fine_point(x: float, y: float) -> tuple[float, float]:
    return FINE * x, FINE * y


def _fine(*values: float) -> tuple[float, ...]:
    return tuple(FINE * value for value in values)


@cache
def face(card: Card) -> Image.Image:
    """The face of a card. Its rank and suit are both at the top, which is all that shows in a tableau pile."""
    image, draw = _blank(_PAPER, _EDGE)
    ink = _RED if is_red(card) else _BLACK
    letter = pretty(card)[:-1]
    draw.text(_fine_point(_INDEX_LEFT, _INDEX_BASELINE), letter, ink, font(_INDEX_FONT * FINE), "ls", stroke_width=2)
    suit_x = _INDEX_SUIT_X_OF_TEN if letter == "10" else _INDEX_SUIT_X
    _draw_suit(draw, suit(card), suit_x, _INDEX_SUIT_Y, _INDEX_SUIT_RADIUS, ink)
    if rank(card) in PIPS:
        for dx, dy in PIPS[rank(card)]:
            x = WIDTH / 2 + _PIPS_HALF_WIDTH * dx
            y = _PIPS_MIDDLE + _PIPS_HALF_HEIGHT * dy
            _draw_suit(draw, suit(card), x, y, _PIP_RADIUS, ink)
    elif letter == "A":
        _draw_suit(draw, suit(card), WIDTH / 2, _ACE_Y, _ACE_RADIUS, ink)
    else:
        draw.rounded_rectangle(_fine(*_COURT_PANEL), _PANEL_RADIUS * FINE, _COURT, ink, FINE)
        draw.text(_fine_point(WIDTH / 2, _COURT_LETTER_Y), letter, ink, font(_COURT_FONT * FINE), "mm", stroke_width=3)
        _draw_suit(draw, suit(card), WIDTH / 2, _COURT_SUIT_Y, _COURT_SUIT_RADIUS, ink)
    return image.reduce(FINE)


@cache
def back() -> Image.Image:
    """The back of a card."""
    image, draw = _blank(_PAPER, _EDGE)
    draw.rounded_rectangle(_fine(*_BACK_PANEL), _PANEL_RADIUS * FINE, _BACK)
    for y in _BACK_ROWS:
        for x in _BACK_COLUMNS:
            _draw_suit(draw, _DIAMONDS, x, y, _BACK_DIAMOND_RADIUS, _BACK_PATTERN)
    return image.reduce(FINE)


@cache
def space(which: int | None = None) -> Image.Image:
    """An empty place. For a foundation, `which` is the index in `SUITS` of the suit to show on it."""
    image, draw = _blank(_SPACE, _SPACE_EDGE, _SPACE_LINE)
    if which is not None:
        _draw_suit(draw, which, WIDTH / 2, HEIGHT / 2, _SPACE_SUIT_RADIUS, _SPACE_SUIT)
    return image.reduce(FINE)


@cache
def frame(colour: str, line: float) -> Image.Image:
    """A card's outline, `line` pixels wide, to lay over a card as a mark."""
    return _blank(None, colour, line)[0].reduce(FINE)
