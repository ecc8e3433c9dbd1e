"""The still picture that stands in for the replay page where scripts do not run."""

from collections.abc import Sequence

from PIL import Image, ImageDraw

from solitaire_env.render.arrows import Arrow, draw_arrows
from solitaire_env.render.faces import font
from solitaire_env.render.layout import MARGIN, Layout, tallest_pile
from solitaire_env.render.table import BAR, FAINT_TEXT, FELT, GOLD, TEXT, draw_table
from solitaire_env.render.timeline import Frame, axis, expected_cards, in_cards

_PLAYED = "#ff5c54"
_BEST = "#1f6fff"
_EXPECTED = "#8fc1ff"
_HOME = "#2f8a58"
_ARROW_WEIGHT = 0.6
#: The plot is drawn this many times too large and then reduced, as Pillow does not smooth edges.
_FINE = 2

# Lengths in pixels.
_ROOM_FOR_ARROWS = 60
_PANEL_HEIGHT = 164
_CAPTION_MIDDLE = 20
_PLOT_LEFT = 48
_PLOT_TOP = 44
_PLOT_BOTTOM = 136
_CAPTION_FONT = 15
_AXIS_FONT = 13
_AXIS_GAP = 8
_LINE_WIDTH = 2
_MARK_RADIUS = 3.5
_WORST_MARK_RADIUS = 6


def draw_poster(frames: Sequence[Frame]) -> Image.Image:
    """The table before the costliest move, or at the end if no move was costly, above a plot of the whole game."""
    worst = max(frames, key=lambda frame: frame.cost)
    shown = worst if worst.is_costly else frames[-1]
    game = shown.game
    layout = Layout(game.definition)
    height = layout.height_for(tallest_pile(game))
    if judged := shown.judged:
        height = min(height + _ROOM_FOR_ARROWS, layout.size[1])
        table = draw_table(game, {}).crop((0, 0, layout.size[0], height))
        arrows = [
            Arrow(*layout.move_corners(game, move), _ARROW_WEIGHT, f"{role}: {move}{_share(shown, move)}", colour)
            for role, move, colour in (("played", judged.move, _PLAYED), ("best", judged.best, _BEST))
        ]
        draw_arrows(table, arrows)
        caption = f"Move {game.move_count + 1} cost the most: {in_cards(judged.cost, judged.exact)}"
    else:
        table = draw_table(game)
        caption = f"The game after its {game.move_count} moves"
    poster = Image.new("RGB", (table.width, height + _PANEL_HEIGHT))
    poster.paste(table)
    poster.paste(_draw_plot(frames, shown, caption, table.width), (0, height))
    return poster


def _share(frame: Frame, move: str) -> str:
    return f" ({frame.policy.get(move, 0):.0%})" if isinstance(frame.policy, dict) else ""


def _draw_plot(frames: Sequence[Frame], shown: Frame, caption: str, width: int) -> Image.Image:
    panel = Image.new("RGB", (_FINE * width, _FINE * _PANEL_HEIGHT), BAR)
    draw = ImageDraw.Draw(panel)
    moves = len(frames) - 1
    low, high = axis(frames)
    right = width - MARGIN

    def point(move: int, cards: float) -> tuple[float, float]:
        x = _PLOT_LEFT + (right - _PLOT_LEFT) * move / max(moves, 1)
        return _FINE * x, _FINE * (_PLOT_BOTTOM - (_PLOT_BOTTOM - _PLOT_TOP) * (cards - low) / (high - low))

    def write(x: float, y: float, text: str, anchor: str, colour: str = FAINT_TEXT, size: int = _AXIS_FONT) -> float:
        draw.text((_FINE * x, _FINE * y), text, colour, font(_FINE * size), anchor)
        return font(size).getlength(text)

    write(MARGIN, _CAPTION_MIDDLE, caption, "lm", TEXT, _CAPTION_FONT)
    for cards, y in ((low, _PLOT_BOTTOM), (high, _PLOT_TOP)):
        draw.line([point(0, cards), point(max(moves, 1), cards)], FELT, _FINE)
        write(_PLOT_LEFT - _AXIS_GAP, y, str(cards), "rm")
    write(_PLOT_LEFT, _PLOT_BOTTOM + _AXIS_GAP, "start", "lt")
    write(right, _PLOT_BOTTOM + _AXIS_GAP, f"move {moves}", "rt")

    home = [point(move, frame.game.cards) for move, frame in enumerate(frames)]
    draw.polygon([point(0, low), *home, point(moves, low)], _HOME)
    legend = [("cards home", FAINT_TEXT)]
    expected = [point(move, cards) for move, cards in enumerate(expected_cards(frames))]
    if expected:
        legend += [("expected at the end", _EXPECTED), ("costly move", _PLAYED)]
        draw.line(expected, _EXPECTED, _FINE * _LINE_WIDTH, "curve")
    for (across, down), frame in zip(expected, frames, strict=False):
        if frame.is_costly:
            radius = _FINE * (_WORST_MARK_RADIUS if frame is shown else _MARK_RADIUS)
            draw.ellipse((across - radius, down - radius, across + radius, down + radius), _PLAYED, BAR, _FINE)
    for move, frame in enumerate(frames):
        if frame.mistake:
            draw.line([point(move, low), point(move, high)], GOLD, _FINE * _LINE_WIDTH)
            words = f"move {move + 1} lost the game"
            if frame.mistake.needed_sight:
                words += "; knowing that took sight of the stock"
            write((_PLOT_LEFT + right) / 2, _PLOT_BOTTOM + _AXIS_GAP, words, "mt", GOLD)
    end: float = right
    for text, colour in reversed(legend):
        end -= write(end, _CAPTION_MIDDLE, text, "rm", colour) + MARGIN
    return panel.reduce(_FINE)
