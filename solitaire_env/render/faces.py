"""Pictures of single cards. Suits are drawn as shapes, and letters in the font that Pillow carries."""

import math
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from solitaire_env.cards import Card, is_red, pretty, rank, suit

WIDTH, HEIGHT = 64, 90
#: Shapes are drawn this many times too large and then reduced, as Pillow does not smooth edges.
FINE = 4
_PAPER, _EDGE, _RED, _BLACK = "#fdfdf8", "#5c6660", "#c81e28", "#1b1b22"
_CLUBS, _SPADES, _HEARTS, _DIAMONDS = range(4)

# Where the pips of each rank stand, from -1 to 1 in both directions.
_CORNERS = [(-1.0, -1.0), (1.0, -1.0), (-1.0, 1.0), (1.0, 1.0)]
_SIX = [*_CORNERS, (-1.0, 0.0), (1.0, 0.0)]
_EIGHT = [*_CORNERS, *((x, y / 3) for x, y in _CORNERS)]
_PIPS: dict[int, list[tuple[float, float]]] = {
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
    return ImageFont.load_default(size)


def _draw_suit(draw: ImageDraw.ImageDraw, which: int, x: float, y: float, radius: float, ink: str) -> None:
    def shape(points: list[tuple[float, float]]) -> None:
        draw.polygon([(FINE * (x + radius * dx), FINE * (y + radius * dy)) for dx, dy in points], ink)

    turn = [step * math.tau / 72 for step in range(72)]
    heart = [
        (math.sin(t) ** 3, -(13 * math.cos(t) - 5 * math.cos(2 * t) - 2 * math.cos(3 * t) - math.cos(4 * t) + 2.5) / 15)
        for t in turn
    ]
    if which == _HEARTS:
        shape(heart)
    elif which == _DIAMONDS:
        shape([(0, -1.08), (0.82, 0), (0, 1.08), (-0.82, 0)])
    else:
        shape([(0, -0.1), (0.12, 0.6), (0.42, 1), (-0.42, 1), (-0.12, 0.6)])
        if which == _SPADES:
            shape([(0.92 * dx, -0.88 * dy - 0.22) for dx, dy in heart])
        else:
            for cx, cy, size in ((0, -0.56, 0.45), (-0.55, 0.2, 0.45), (0.55, 0.2, 0.45), (0, 0, 0.25)):
                shape([(cx + size * math.cos(t), cy + size * math.sin(t)) for t in turn])


def _blank(fill: str | None, edge: str, line: float = 1) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGBA", (FINE * WIDTH, FINE * HEIGHT))
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((0, 0, FINE * WIDTH - 1, FINE * HEIGHT - 1), 6 * FINE, fill, edge, round(FINE * line))
    return image, draw


def _fine(*values: float) -> tuple[float, ...]:
    return tuple(FINE * value for value in values)


@cache
def face(card: Card) -> Image.Image:
    """The top strip names the card, since a fan shows nothing more."""
    image, draw = _blank(_PAPER, _EDGE)
    ink, letter = _RED if is_red(card) else _BLACK, pretty(card)[:-1]
    draw.text((5 * FINE, 18.5 * FINE), letter, ink, font(20 * FINE), "ls", stroke_width=2)
    _draw_suit(draw, suit(card), 37 if letter == "10" else 30, 11.5, 7.5, ink)
    if rank(card) in _PIPS:
        for dx, dy in _PIPS[rank(card)]:
            _draw_suit(draw, suit(card), WIDTH / 2 + 15 * dx, 55 + 22 * dy, 6.2, ink)
    elif letter == "A":
        _draw_suit(draw, suit(card), WIDTH / 2, 54, 18, ink)
    else:
        draw.rounded_rectangle(_fine(8, 26, WIDTH - 8, HEIGHT - 7), 3 * FINE, "#f6e7b8", ink, FINE)
        draw.text((FINE * WIDTH / 2, 44 * FINE), letter, ink, font(29 * FINE), "mm", stroke_width=3)
        _draw_suit(draw, suit(card), WIDTH / 2, 70, 8, ink)
    return image.reduce(FINE)


@cache
def back() -> Image.Image:
    image, draw = _blank(_PAPER, _EDGE)
    draw.rounded_rectangle(_fine(4, 4, WIDTH - 4, HEIGHT - 4), 3 * FINE, "#274b8f")
    for row in range(7):
        for column in range(5):
            _draw_suit(draw, _DIAMONDS, 12 + 10 * column, 12 + 11 * row, 4, "#4e74bd")
    return image.reduce(FINE)


@cache
def space(which: int | None = None) -> Image.Image:
    """An empty place, with a suit on it for a foundation."""
    image, draw = _blank("#185c37", "#4f9a70", 1.5)
    if which is not None:
        _draw_suit(draw, which, WIDTH / 2, HEIGHT / 2, 14, "#3c8660")
    return image.reduce(FINE)


@cache
def frame(colour: str, line: float) -> Image.Image:
    return _blank(None, colour, line)[0].reduce(FINE)
