"""A game as a card table."""

import math
from collections.abc import Mapping

from PIL import Image, ImageDraw

from solitaire_env.cards import SUITS
from solitaire_env.games.protocol import Definition
from solitaire_env.play.game import Game
from solitaire_env.play.notation import parse_move, place
from solitaire_env.render import faces
from solitaire_env.render.faces import HEIGHT, WIDTH, font
from solitaire_env.render.text import redeals_left, status_line, title_line

Point = tuple[int, int]

_FELT, _BAR, _TEXT, _FAINT, _MARK, _ARROW = "#1e6e43", "#12432a", "#f2f7f0", "#b5dcc4", "#ffc933", "#1f6fff"
_MARGIN, _COLUMN, _FAN = 16, WIDTH + 10, 23
_UPPER, _LOWER = 60, 60 + HEIGHT + 32
_WASTE_SHOWN, _WASTE_FAN = 2, 48


class Layout:
    """Where each pile lies. Stock, waste and foundations make the upper row, tableau and reserve the lower."""

    def __init__(self, definition: Definition) -> None:
        count: dict[str, int] = {zone.key: zone.piles for zone in definition.ZONES}
        reserve, foundations = count.get("reserve", 0), count["foundations"]
        columns = max(foundations + 3, definition.PILES + reserve + (reserve > 0), 9)
        self.fan_height = _FAN * (next(zone.tallest for zone in definition.ZONES if zone.key == "tableau") - 1)
        # Video codecs want multiples of 16.
        self.size = (
            math.ceil((2 * _MARGIN + (columns - 1) * _COLUMN + WIDTH) / 16) * 16,
            math.ceil((_LOWER + self.fan_height + HEIGHT + 10) / 16) * 16,
        )
        left = (self.size[0] - (columns - 1) * _COLUMN - WIDTH) // 2
        first = (columns - definition.PILES - reserve - (reserve > 0)) // 2
        starts = {
            "stock": (0, _UPPER),
            "waste": (1, _UPPER),
            "foundations": (columns - foundations, _UPPER),
            "tableau": (first, _LOWER),
            "reserve": (first + definition.PILES + 1, _LOWER),
        }
        self.corner: dict[tuple[str, int], Point] = {
            (key, index): (left + (column + index) * _COLUMN, y)
            for key, (column, y) in starts.items()
            for index in range(count.get(key, 1))
        }

    def spots(self, key: str, index: int, size: int) -> list[Point]:
        """The corners of a pile's visible cards, bottom first. An empty pile has its own."""
        x, y = self.corner[key, index]
        if key == "tableau" and size > 1:
            step = min(_FAN, self.fan_height / (size - 1))
            return [(x, y + round(level * step)) for level in range(size)]
        if key == "waste" and size > 1:
            return [(x + level * _WASTE_FAN, y) for level in range(min(size, _WASTE_SHOWN))]
        return [(x, y)]


def draw_table(game: Game, probabilities: Mapping[str, float] | None = None) -> Image.Image:
    """The table, with the last move marked; or with an arrow for each of the legal moves in `probabilities`."""
    layout, piles = Layout(game.definition), game.piles()
    image = Image.new("RGB", layout.size, _FELT)
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, layout.size[0], 34), _BAR)
    title, status = title_line(game), status_line(game)
    size = next((s for s in (16, 14, 12) if font(s).getlength(title + status) < layout.size[0] - 3 * _MARGIN), 10)
    draw.text((_MARGIN, 17), title, _TEXT, font(size), "lm")
    draw.text((layout.size[0] - _MARGIN, 17), status, _MARK if game.won or game.lost else _TEXT, font(size), "rm")

    for key, zone in piles.items():
        for index, pile in enumerate(zone):
            spots = layout.spots(key, index, len(pile))
            if not pile:
                sign = SUITS.index(game.definition.FOUNDATION_SUITS[index]) if key == "foundations" else None
                _paste(image, faces.space(sign), spots[0])
            for spot, card in zip(spots, pile[-len(spots) :], strict=False):
                _paste(image, faces.back() if key == "stock" else faces.face(card), spot)
            label = {"stock": f"stock {len(pile)}", "waste": f"w ({len(pile)})", "foundations": "f"}
            _label(draw, layout.corner[key, index], label.get(key, f"{key[0]}{index + 1}"))
    if game.definition.REDEALS is not None and "stock" not in piles:
        x, y = layout.corner["stock", 0]
        left = redeals_left(game)
        _paste(image, faces.space(), (x, y))
        _label(draw, (x, y), "redeals")
        draw.text((x + WIDTH / 2, y + HEIGHT / 2), left, _TEXT, font(30 if left.isdigit() else 13), "mm")
    elif game.definition.REDEALS is not None:
        _label(draw, layout.corner["stock", 0], f"{redeals_left(game)} redeals", HEIGHT + 17)

    if probabilities is not None:
        _draw_arrows(image, layout, game, probabilities)
    elif game.last_move:
        source, target = _ends(layout, game.rewound(game.move_count - 1), game.last_move)
        _paste(image, faces.frame(_MARK, 1.5), source)
        _paste(image, faces.frame(_MARK, 4), target)
    return image


def _paste(image: Image.Image, sprite: Image.Image, corner: Point) -> None:
    image.paste(sprite, corner, sprite)


def _label(draw: ImageDraw.ImageDraw, corner: Point, text: str, down: int = 0) -> None:
    draw.text((corner[0] + WIDTH / 2, corner[1] - 5 + down), text, _FAINT, font(14), "ms")


def _ends(layout: Layout, game: Game, move: str) -> tuple[Point, Point]:
    """Where the move's card lies, and where it will lie."""
    after = game.copy()
    after.play(move)
    old, new = game.piles(), after.piles()
    if move == game.definition.TURN:
        corner = layout.corner["stock", 0]
        return corner, layout.spots("waste", 0, len(new["waste"][0]))[-1] if "waste" in new else corner
    source, target = move.split("-")
    if target == "f":
        grown = [len(a) > len(b) for a, b in zip(new["foundations"], old["foundations"], strict=True)]
        to = "foundations", grown.index(True)
    else:
        to = place(target)
    key, index = place(source)
    return layout.spots(key, index, len(old[key][index]))[-1], layout.spots(*to, len(new[to[0]][to[1]]))[-1]


def _draw_arrows(image: Image.Image, layout: Layout, game: Game, probabilities: Mapping[str, float]) -> None:
    """Arrows as wide as their moves are likely. Those under 1% are left out."""
    fine, badges = 2, []
    sheet = Image.new("RGBA", (fine * image.width, fine * image.height))
    draw = ImageDraw.Draw(sheet)
    for typed, share in sorted(probabilities.items(), key=lambda item: item[1]):
        move = game.definition.MOVES[parse_move(game.definition, typed)]
        if not 0 <= share <= 1:
            raise ValueError(f"the probability of {move} must be from 0 to 1, not {share}")
        if share < 0.01:
            continue
        start, end = (complex(x + WIDTH / 2, y + HEIGHT * 0.75) for x, y in _ends(layout, game, move))
        # Arrows sag to clear the cards, and more one way than the other to keep a move from its reverse.
        across = (end - start).real
        bend = (start + end) / 2 + 1j * min(70 + abs(across) * (0.25 if across > 0 else 0.45), 260)
        path = [(1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t**2 * end for t in (i / 40 for i in range(41))]
        if start != end:
            width, ahead = 2 + 7 * share, (end - bend) / abs(end - bend)
            neck, wing = end - ahead * (10 + width), ahead * 1j * (5 + width)
            shaft = [(fine * p.real, fine * p.imag) for p in path if abs(p - end) > abs(neck - end)]
            shaft.append((fine * neck.real, fine * neck.imag))
            draw.line(shaft, "white", round(fine * (width + 2)), "curve")
            draw.polygon(
                [(fine * p.real, fine * p.imag) for p in (end, neck + wing, neck - wing)], _ARROW, "white", fine
            )
            draw.line(shaft, _ARROW, round(fine * width), "curve")
        badges.append((path[20] * fine, f"{move} {share:.0%}"))
    taken: list[complex] = []
    for centre, text in reversed(badges):
        half = font(14 * fine).getlength(text) / 2 + 5 * fine
        while any(abs((centre - other).real) < 2 * half and abs((centre - other).imag) < 21 * fine for other in taken):
            centre += 21j * fine
        taken.append(centre)
        x, y = min(max(centre.real, half), sheet.width - half), centre.imag
        draw.rounded_rectangle((x - half, y - 10 * fine, x + half, y + 10 * fine), 6 * fine, "#0d2f73", "white", fine)
        draw.text((x, y), text, "white", font(14 * fine), "mm")
    _paste(image, sheet.reduce(fine), (0, 0))
