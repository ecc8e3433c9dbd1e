"""Arrows that show moves on a picture of the table. A point is a complex number: x + y * 1j, in pixels."""

from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw

from solitaire_env.render.faces import HEIGHT, WIDTH, font
from solitaire_env.render.layout import Point

#: Arrows are drawn this many times too large and then reduced, as Pillow does not smooth edges.
_FINE = 2
_CURVE_POINTS = 41
_BLUE, _BADGE = "#1f6fff", "#0d2f73"

# Lengths in pixels.
_ON_CARD = complex(WIDTH / 2, HEIGHT * 0.75)
_THINNEST, _THICKEST = 2, 9
_HEAD_LENGTH, _HEAD_WING = 10, 5
_LEAST_SAG, _MOST_SAG = 70, 260
#: The sag for each pixel across. It differs by direction, to keep a move apart from its reverse.
_SAG_RIGHTWARDS, _SAG_LEFTWARDS = 0.25, 0.45
_BADGE_FONT, _BADGE_HEIGHT, _BADGE_PADDING, _BADGE_RADIUS = 14, 20, 5, 6


class Arrow(NamedTuple):
    """An arrow between the corners of two cards. Its weight, from 0 to 1, sets its width."""

    start: Point
    end: Point
    weight: float
    label: str
    colour: str = _BLUE


def draw_arrows(image: Image.Image, arrows: Sequence[Arrow]) -> None:
    """Draw labelled arrows on the image, the last on top. One that ends where it starts is only its label."""
    sheet = Image.new("RGBA", (_FINE * image.width, _FINE * image.height))
    draw = ImageDraw.Draw(sheet)
    middles = [_draw_arrow(draw, arrow) for arrow in arrows]
    taken: list[complex] = []
    for middle, arrow in reversed(list(zip(middles, arrows, strict=True))):
        taken.append(_draw_badge(draw, middle * _FINE, arrow.label, taken, sheet.width))
    reduced = sheet.reduce(_FINE)
    image.paste(reduced, (0, 0), reduced)


def _draw_arrow(draw: ImageDraw.ImageDraw, arrow: Arrow) -> complex:
    """Draw a curve that sags to clear the cards, and return its middle."""
    start, end = complex(*arrow.start) + _ON_CARD, complex(*arrow.end) + _ON_CARD
    across = (end - start).real
    sag = _LEAST_SAG + abs(across) * (_SAG_RIGHTWARDS if across > 0 else _SAG_LEFTWARDS)
    bend = (start + end) / 2 + 1j * min(sag, _MOST_SAG)
    shares = (index / (_CURVE_POINTS - 1) for index in range(_CURVE_POINTS))
    curve = [(1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t**2 * end for t in shares]
    if start != end:
        width = _THINNEST + (_THICKEST - _THINNEST) * arrow.weight
        ahead = (end - bend) / abs(end - bend)
        neck, wing = end - ahead * (_HEAD_LENGTH + width), ahead * 1j * (_HEAD_WING + width)
        shaft = _enlarged([*(point for point in curve if abs(point - end) > abs(neck - end)), neck])
        draw.line(shaft, "white", round(_FINE * (width + 2)), "curve")
        draw.polygon(_enlarged([end, neck + wing, neck - wing]), arrow.colour, "white", _FINE)
        draw.line(shaft, arrow.colour, round(_FINE * width), "curve")
    return curve[_CURVE_POINTS // 2]


def _draw_badge(draw: ImageDraw.ImageDraw, centre: complex, text: str, taken: list[complex], right: int) -> complex:
    """Draw a label at `centre`, or as far below as keeps it off the centres in `taken`. Return where it went."""
    letters = font(_BADGE_FONT * _FINE)
    half_width, half_height = letters.getlength(text) / 2 + _BADGE_PADDING * _FINE, _BADGE_HEIGHT * _FINE / 2
    row = (_BADGE_HEIGHT + 1) * _FINE
    while any(abs((centre - other).real) < 2 * half_width and abs((centre - other).imag) < row for other in taken):
        centre += 1j * row
    x, y = min(max(centre.real, half_width), right - half_width), centre.imag
    box = x - half_width, y - half_height, x + half_width, y + half_height
    draw.rounded_rectangle(box, _BADGE_RADIUS * _FINE, _BADGE, "white", _FINE)
    draw.text((x, y), text, "white", letters, "mm")
    return centre


def _enlarged(points: list[complex]) -> list[tuple[float, float]]:
    return [(_FINE * point.real, _FINE * point.imag) for point in points]
