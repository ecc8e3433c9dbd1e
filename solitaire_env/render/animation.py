"""A game as a GIF."""

from PIL import Image

from solitaire_env._shared.files import PathLike, replacing
from solitaire_env.play.game import Game
from solitaire_env.render.table import draw_table

MOST_FRAMES = 2000
_LAST_FRAME_MS = 3000


def write_gif(game: Game, path: PathLike, delay: float = 0.4) -> None:
    """Show the game from its start, with `delay` seconds for each move."""
    if game.move_count >= MOST_FRAMES:
        raise ValueError(f"a GIF takes fewer than {MOST_FRAMES:,} moves, and this game has {game.move_count:,}")
    if not 0 <= delay <= 60:
        raise ValueError(f"delay must be from 0 to 60 seconds, not {delay}")
    # One palette for all frames lets the file store only what changes.
    samples = [draw_table(game.rewound(game.move_count * part // 2)) for part in range(3)]
    sheet = Image.new("RGB", (samples[0].width, 3 * samples[0].height))
    for index, sample in enumerate(samples):
        sheet.paste(sample, (0, index * sample.height))
    palette = sheet.quantize(128, Image.Quantize.FASTOCTREE)
    first, *rest = (
        draw_table(game.rewound(count)).quantize(palette=palette, dither=Image.Dither.NONE)
        for count in range(game.move_count + 1)
    )
    durations = [max(20, round(1000 * delay))] * len(rest) + [_LAST_FRAME_MS]
    with replacing(path) as temporary:
        first.save(temporary, "GIF", save_all=True, append_images=rest, duration=durations if rest else 0, loop=0)
