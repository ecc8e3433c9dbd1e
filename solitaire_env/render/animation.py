"""A game as a GIF."""

from PIL import Image

from solitaire_env.play.game import Game
from solitaire_env.render.layout import Layout, tallest_pile
from solitaire_env.render.table import draw_table
from solitaire_env.utils.checks import flag
from solitaire_env.utils.files import PathLike, replacing

MAX_FRAMES = 2000
#: The seconds for each move.
DEFAULT_DELAY = 0.4
MAX_DELAY = 60
#: Browsers slow down a frame that is shorter than this.
_MIN_FRAME_MS = 20
_LAST_FRAME_MS = 3000
_COLOURS = 128


def write_gif(game: Game, path: PathLike, delay: float = DEFAULT_DELAY, trim: bool = False) -> None:
    """Write an animation of the game from its start. It rests on the last position for three seconds, and repeats.

    Args:
        game: A game of fewer than 2,000 moves.
        path: The file to write. One that exists is replaced.
        delay: The seconds for each move, from 0 to 60. The default is 0.4.
        trim: Whether to cut off the table below the game's tallest pile. With False, the default, the frames have
            the size of `draw_table`.

    Raises:
        ValueError: The game is too long, the delay is out of range, or the file cannot be written.
    """
    if game.move_count >= MAX_FRAMES:
        raise ValueError(f"a GIF takes fewer than {MAX_FRAMES:,} moves, and this game has {game.move_count:,}")
    if not 0 <= delay <= MAX_DELAY:
        raise ValueError(f"delay must be from 0 to {MAX_DELAY} seconds, not {delay}")
    positions = [game.rewound(count) for count in range(game.move_count + 1)]
    layout = Layout(game.definition)
    palette = _palette([positions[0], positions[game.move_count // 2], game])
    width, height = layout.size
    if flag("trim", trim):
        height = layout.height_for(max(map(tallest_pile, positions)))
    first, *rest = (
        draw_table(position).crop((0, 0, width, height)).quantize(palette=palette, dither=Image.Dither.NONE)
        for position in positions
    )
    durations = [max(_MIN_FRAME_MS, round(1000 * delay))] * len(rest) + [_LAST_FRAME_MS]
    with replacing(path) as temporary:
        first.save(temporary, "GIF", save_all=True, append_images=rest, duration=durations if rest else 0, loop=0)


def _palette(samples: list[Game]) -> Image.Image:
    """The colours of some positions. One palette for all frames lets the file store only what changes."""
    pictures = [draw_table(sample) for sample in samples]
    sheet = Image.new("RGB", (pictures[0].width, len(pictures) * pictures[0].height))
    for index, picture in enumerate(pictures):
        sheet.paste(picture, (0, index * picture.height))
    return sheet.quantize(_COLOURS, Image.Quantize.FASTOCTREE)
