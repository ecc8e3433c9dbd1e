"""Pictures of a game: as text, as an image, as a GIF and in a window. None shows the order of the stock."""

from typing import Any

import numpy as np

from solitaire_env.play.game import Game
from solitaire_env.render.animation import write_gif
from solitaire_env.render.table import draw_table
from solitaire_env.render.text import draw_text
from solitaire_env.render.window import Window

__all__ = ["Renderer", "draw_table", "draw_text", "write_gif"]


class Renderer:
    """An environment's render mode."""

    def __init__(self, mode: str | None) -> None:
        self._mode = mode
        self._window: Window | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Renderer, (self._mode,)

    def render(self, game: Game) -> Any:
        if self._mode == "ansi":
            return draw_text(game)
        if self._mode == "rgb_array":
            return np.array(draw_table(game))
        if self._mode == "human":
            self._window = self._window or Window()
            self._window.show(game)
        return None

    def close(self) -> None:
        if self._window:
            self._window.close()
            self._window = None
