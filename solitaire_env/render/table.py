"""A game as a picture of a card table."""

from collections.abc import Mapping

from PIL import Image, ImageDraw

from solitaire_env.cards import SUITS
from solitaire_env.play.game import Game
from solitaire_env.play.notation import parse_move
from solitaire_env.render import faces
from solitaire_env.render.arrows import Arrow, draw_arrows
from solitaire_env.render.faces import HEIGHT, WIDTH, font
from solitaire_env.render.layout import MARGIN, TITLE_HEIGHT, Layout, Point
from solitaire_env.render.text import redeals_left, status_line, title_line

FELT = "#1e6e43"
BAR = "#12432a"
TEXT = "#f2f7f0"
FAINT_TEXT = "#b5dcc4"
GOLD = "#ffc933"
#: A move that is less likely than this gets no arrow.
_MIN_PROBABILITY = 0.01

# Sizes in pixels. The title takes the largest font in which it fits.
_TITLE_FONTS = (16, 14, 12, 10)
_LABEL_FONT = 14
_NUMBER_FONT = 30
_WORD_FONT = 13
_LABEL_ABOVE = -5
_LABEL_BELOW = HEIGHT + 12
_SOURCE_LINE = 1.5
_TARGET_LINE = 4


def draw_table(game: Game, probabilities: Mapping[str, float] | None = None) -> Image.Image:
    """Draw the table as it stands. The stock shows only its size.

    Args:
        game: The game to draw.
        probabilities: A probability for each of some legal moves, such as `agent.probabilities(game)`. Each move
            of 1% or more gets an arrow, the wider the likelier. With None, the default, the last move is marked.

    Returns:
        An RGB image. Its size is the same for all positions of a game.

    Raises:
        ValueError: A move is illegal, or a probability is not from 0 to 1.
    """
    layout = Layout(game.definition)
    image = Image.new("RGB", layout.size, FELT)
    _draw_title(image, game)
    _draw_piles(image, layout, game)
    if game.definition.REDEALS is not None:
        _draw_redeals(image, layout, game)
    if probabilities is not None:
        draw_arrows(image, _likely_moves(layout, game, probabilities))
    elif game.last_move:
        source, target = layout.move_corners(game.rewound(game.move_count - 1), game.last_move)
        _paste(image, faces.frame(GOLD, _SOURCE_LINE), source)
        _paste(image, faces.frame(GOLD, _TARGET_LINE), target)
    return image


def _draw_title(image: Image.Image, game: Game) -> None:
    draw = ImageDraw.Draw(image)
    middle = TITLE_HEIGHT // 2
    title = title_line(game)
    status = status_line(game)
    fitting = (size for size in _TITLE_FONTS if font(size).getlength(title + status) < image.width - 3 * MARGIN)
    letters = font(next(fitting, _TITLE_FONTS[-1]))
    draw.rectangle((0, 0, image.width, TITLE_HEIGHT), BAR)
    draw.text((MARGIN, middle), title, TEXT, letters, "lm")
    draw.text((image.width - MARGIN, middle), status, GOLD if game.won or game.lost else TEXT, letters, "rm")


def _draw_piles(image: Image.Image, layout: Layout, game: Game) -> None:
    for key, zone in game.piles().items():
        for index, pile in enumerate(zone):
            spots = layout.spots(key, index, len(pile))
            if not pile:
                suit = SUITS.index(game.definition.FOUNDATION_SUITS[index]) if key == "foundations" else None
                _paste(image, faces.space(suit), spots[0])
            for spot, card in zip(spots, pile[-len(spots) :], strict=False):
                _paste(image, faces.back() if key == "stock" else faces.face(card), spot)
            labels = {"stock": f"stock {len(pile)}", "waste": f"w ({len(pile)})", "foundations": "f"}
            _draw_label(image, layout.corner[key, index], labels.get(key, f"{key[0]}{index + 1}"))


def _draw_redeals(image: Image.Image, layout: Layout, game: Game) -> None:
    """The redeals left stand under the stock, or in its place in a game that has none."""
    corner = layout.corner["stock", 0]
    left = redeals_left(game)
    if game.definition.HAS_STOCK:
        _draw_label(image, corner, f"{left} redeals", _LABEL_BELOW)
        return
    _paste(image, faces.space(), corner)
    _draw_label(image, corner, "redeals")
    centre = corner[0] + WIDTH / 2, corner[1] + HEIGHT / 2
    ImageDraw.Draw(image).text(centre, left, TEXT, font(_NUMBER_FONT if left.isdigit() else _WORD_FONT), "mm")


def _likely_moves(layout: Layout, game: Game, probabilities: Mapping[str, float]) -> list[Arrow]:
    arrows = []
    for typed, probability in sorted(probabilities.items(), key=lambda item: item[1]):
        move = game.definition.MOVES[parse_move(game.definition, typed)]
        if not 0 <= probability <= 1:
            raise ValueError(f"the probability of {move} must be from 0 to 1, not {probability}")
        if probability >= _MIN_PROBABILITY:
            arrows.append(Arrow(*layout.move_corners(game, move), probability, f"{move} {probability:.0%}"))
    return arrows


def _paste(image: Image.Image, sprite: Image.Image, corner: Point) -> None:
    image.paste(sprite, corner, sprite)


def _draw_label(image: Image.Image, corner: Point, text: str, down: int = _LABEL_ABOVE) -> None:
    ImageDraw.Draw(image).text((corner[0] + WIDTH / 2, corner[1] + down), text, FAINT_TEXT, font(_LABEL_FONT), "ms")
