"""The window of `render_mode="human"`."""

import contextlib
import io
import sys
import time
from typing import Any

from solitaire_env.play.game import Game
from solitaire_env.render.table import draw_table

FRAMES_PER_SECOND = 4


class Window:
    """A Tk window. With no screen, or no Tk, the game is printed as text instead."""

    def __init__(self) -> None:
        self._root: Any = None
        self._dismissed = False
        self._last_shown_at = 0.0
        try:
            import tkinter
        except ImportError:
            print("Python has no tkinter here, so the game is shown as text.", file=sys.stderr)
            return
        try:
            self._root = tkinter.Tk()
        except tkinter.TclError:
            print("There is no screen for a window, so the game is shown as text.", file=sys.stderr)
            return
        self._root.resizable(False, False)
        self._root.protocol("WM_DELETE_WINDOW", self.close)
        self._picture = tkinter.PhotoImage(master=self._root)
        tkinter.Label(self._root, image=self._picture, borderwidth=0).pack()

    def show(self, game: Game) -> None:
        """Show the game as it stands, after a pause that keeps to `FRAMES_PER_SECOND`."""
        if self._dismissed:
            return
        if self._root is None:
            print(game, end="\n\n")
            return
        pixels = io.BytesIO()
        draw_table(game).save(pixels, "PPM")
        time.sleep(max(0.0, self._last_shown_at + 1 / FRAMES_PER_SECOND - time.monotonic()))
        self._root.title(game.definition.NAME)
        self._picture.configure(data=pixels.getvalue())
        self._root.update()
        self._last_shown_at = time.monotonic()

    def close(self) -> None:
        """Close the window, as the user also may. Later calls of `show` do nothing."""
        self._dismissed = True
        if self._root is not None:
            with contextlib.suppress(Exception):
                self._root.destroy()
            self._root = None
