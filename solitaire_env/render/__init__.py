"""Pictures of a game: as text, an image, a GIF, a window and a replay page. None shows the order of the stock."""

from typing import Any

import numpy as np

from solitaire_env.play.game import Game
from solitaire_env.render.animation import write_gif
from solitaire_env.render.replay import Replay
from solitaire_env.render.table import draw_table
from solitaire_env.render.text import draw_text
from solitaire_env.render.timeline import JudgedMove
from solitaire_env.render.window import Window

__all__ = ["JudgedMove", "Renderer", "Replay", "draw_table", "draw_text", "write_gif"]


class Renderer:
    """Draws games as an environment's `render_mode` asks.

    Args:
        mode: `"ansi"` for text, `"rgb_array"` for pixels, `"human"` for a window, or None to draw nothing.
    """

    def __init__(self, mode: str | None) -> None:
        self._mode = mode
        self._window: Window | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # A window cannot be pickled, so a copy opens its own.
        return Renderer, (self._mode,)

    def render(self, game: Game) -> Any:
        """Draw a game. In `"human"` mode the first call opens the window.

        Args:
            game: The game to draw, as it stands.

        Returns:
            A string in `"ansi"` mode, a uint8 array of shape (height, width, 3) in `"rgb_array"` mode, else None.
        """
        if self._mode == "ansi":
            return draw_text(game)
        if self._mode == "rgb_array":
            return np.array(draw_table(game))
        if self._mode == "human":
            self._window = self._window or Window()
            self._window.show(game)
        return None

    def close(self) -> None:
        """Close the window, if one is open."""
        if self._window:
            self._window.close()
            self._window = None
