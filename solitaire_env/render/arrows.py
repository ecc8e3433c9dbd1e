"""Arrows that show moves on a picture of the table. A point is a complex number: x + y * 1j, in pixels."""

from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw

from solitaire_env.render.faces import HEIGHT, WIDTH, font
from solitaire_env.render.layout import Point

#: Arrows are drawn this many times too large and then reduced, as Pillow does not smooth edges.
_FINE = 2
_CURVE_POINTS = 41
_BLUE = "#1f6fff"
_LABEL_FILL = "#0d2f73"

# Lengths in pixels.
_ON_CARD = complex(WIDTH / 2, HEIGHT * 0.75)
_THINNEST = 2
_THICKEST = 9
_HEAD_LENGTH = 10
_HEAD_WING = 5
_MIN_SAG = 70
_MAX_SAG = 260
#: The sag for each pixel across. It differs by direction, to keep a move apart from its reverse.
_SAG_RIGHTWARDS = 0.25
_SAG_LEFTWARDS = 0.45
_LABEL_FONT = 14
_LABEL_HEIGHT = 20
_LABEL_PADDING = 5
_LABEL_RADIUS = 6
_LABEL_GAP = 2
#: The spacing of the places that are tried for a label which finds no room on its arrow.
_LABEL_GRID = 11

#: Left, top, right and bottom.
Box = tuple[float, float, float, float]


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
    curves = [_draw_arrow(draw, arrow) for arrow in arrows]
    for arrow, box in zip(arrows, place_labels([arrow.label for arrow in arrows], curves, image.size), strict=True):
        left, top, right, bottom = (_FINE * side for side in box)
        draw.rounded_rectangle((left, top, right, bottom), _LABEL_RADIUS * _FINE, _LABEL_FILL, "white", _FINE)
        draw.text(((left + right) / 2, (top + bottom) / 2), arrow.label, "white", font(_LABEL_FONT * _FINE), "mm")
    reduced = sheet.reduce(_FINE)
    image.paste(reduced, (0, 0), reduced)


def _draw_arrow(draw: ImageDraw.ImageDraw, arrow: Arrow) -> list[complex]:
    """Draw a curve that sags to clear the cards, and return its points."""
    start = complex(*arrow.start) + _ON_CARD
    end = complex(*arrow.end) + _ON_CARD
    across = (end - start).real
    sag = _MIN_SAG + abs(across) * (_SAG_RIGHTWARDS if across > 0 else _SAG_LEFTWARDS)
    bend = (start + end) / 2 + 1j * min(sag, _MAX_SAG)
    shares = (index / (_CURVE_POINTS - 1) for index in range(_CURVE_POINTS))
    curve = [(1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t**2 * end for t in shares]
    if start != end:
        width = _THINNEST + (_THICKEST - _THINNEST) * arrow.weight
        ahead = (end - bend) / abs(end - bend)
        neck = end - ahead * (_HEAD_LENGTH + width)
        wing = ahead * 1j * (_HEAD_WING + width)
        shaft = _enlarged([*(point for point in curve if abs(point - end) > abs(neck - end)), neck])
        draw.line(shaft, "white", round(_FINE * (width + 2)), "curve")
        draw.polygon(_enlarged([end, neck + wing, neck - wing]), arrow.colour, "white", _FINE)
        draw.line(shaft, arrow.colour, round(_FINE * width), "curve")
    return curve


def place_labels(labels: Sequence[str], curves: Sequence[list[complex]], size: Point) -> list[Box]:
    """A box for each label, inside a picture of this size and clear of the other boxes. The last label chooses first.

    A label lies on its own curve, as near the middle as there is room; or else at the nearest free place.
    """
    width, height = size
    grid = [complex(x, y) for y in range(0, height, _LABEL_GRID) for x in range(0, width, _LABEL_GRID)]
    boxes: list[Box] = []

    def best_box(label: str, curve: list[complex]) -> Box:
        middle = curve[len(curve) // 2]
        half = complex(font(_LABEL_FONT * _FINE).getlength(label) / _FINE / 2 + _LABEL_PADDING, _LABEL_HEIGHT / 2)
        # The ends of a curve are left free, as they lie on the cards that it joins.
        along = curve[len(curve) // 4 : -len(curve) // 4]
        for points in (along, grid):
            for centre in sorted(points, key=lambda point: abs(point - middle)):
                box = _box(centre, half)
                is_inside = min(box) >= 0 and box[2] <= width and box[3] <= height
                if is_inside and not any(_touch(box, other) for other in boxes):
                    return box
        return _box(middle, half)

    for label, curve in zip(labels[::-1], curves[::-1], strict=True):
        boxes.append(best_box(label, curve))
    return boxes[::-1]


def _box(centre: complex, half: complex) -> Box:
    return (centre - half).real, (centre - half).imag, (centre + half).real, (centre + half).imag


def _touch(one: Box, other: Box) -> bool:
    return all(one[axis] < other[axis + 2] + _LABEL_GAP and other[axis] < one[axis + 2] + _LABEL_GAP for axis in (0, 1))


def _enlarged(points: list[complex]) -> list[tuple[float, float]]:
    return [(_FINE * point.real, _FINE * point.imag) for point in points]
