"""A game as a page to step through. The page's script, styles and markup are the files in page/."""

import base64
import hashlib
import html
import io
import json
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

from PIL import Image

from solitaire_env.play.game import Game
from solitaire_env.render.poster import draw_poster
from solitaire_env.render.text import status_line, title_line
from solitaire_env.render.timeline import JudgedMove, frames_of, page_data
from solitaire_env.solver.mistakes import Mistake
from solitaire_env.utils.files import PathLike, write_text

_SOURCES = Path(__file__).with_name("page")
#: They are joined in this order, and share one scope.
_SCRIPTS = ("elements.js", "cards.js", "arrows.js", "table.js", "plot.js", "decision.js", "address.js", "replay.js")
_POSTER_COLOURS = 128


class Replay:
    """A game as one self-contained page, which needs no kernel, extension or network.

    It shows itself as the last value of a notebook cell. Where scripts do not run, a picture shows instead.
    `solitaire_agents.show` makes one with an agent's choices and `review`'s costs. Use this class for your own.

    Args:
        game: The game to show, from its start to its last move. Later moves do not change the page.
        policy: An entry for each move played, about the position before it, and optionally one for the last position.
            An entry is a probability for each of some legal moves, or the one move that an agent would choose.
            With None, the default, no agent is shown.
        review: A `JudgedMove` for each move played. With None, the default, the plot has only the cards at home.
        agent_name: What the page calls the owner of `policy`. The default is "agent".
        mistake: What `first_mistake(game)` returns. If it is `certain`, the page names its move as the one that lost
            the game. With None, the default, no move is named.

    Raises:
        TypeError: `game` is not a `Game`.
        ValueError: `policy`, `review` or `mistake` does not fit the game, or a probability is not from 0 to 1.

    Example:
        >>> game = Game("Indefatigable-v0", deal=617)
        >>> game.play("redeal")
        >>> Replay(game, policy=[{"redeal": 1.0}], agent_name="mine").save("game.html")
    """

    def __init__(
        self,
        game: Game,
        policy: Sequence[Mapping[str, float] | str] | None = None,
        review: Sequence[JudgedMove] | None = None,
        agent_name: str = "agent",
        mistake: Mistake | None = None,
    ) -> None:
        self._frames = frames_of(game, policy, review, mistake)
        self._agent_name = str(agent_name)
        self._title = title_line(game)
        self._status = status_line(game)

    def save(self, path: PathLike) -> None:
        """Write the page as one HTML file, to open in a browser or to send.

        Args:
            path: The file to write. One that exists is replaced.

        Raises:
            ValueError: The file cannot be written.
        """
        document = _source("document.html").replace("<!-- title -->", html.escape(self._title))
        write_text(path, document.replace("<!-- replay -->", self.to_html()))

    def to_html(self) -> str:
        """Make the replay as a piece of HTML. Any number of them can stand in one page.

        Returns:
            One element and its script. The element takes the width, font and text colour of its surroundings.
        """
        tag, script = _element()
        data = json.dumps(page_data(self._frames, self._agent_name), separators=(",", ":"))
        # Single quotes around the attribute spare JSON's many double quotes from being escaped.
        attribute = html.escape(data, quote=False).replace("'", "&#39;")
        # A sanitiser drops the unknown element and the script, and keeps the picture. The script hides the picture.
        picture = (
            f'<img src="data:image/png;base64,{base64.b64encode(self._png).decode()}" '
            f'alt="{html.escape(f"{self._title}: {self._status}")}" style="max-width: 100%">'
        )
        return f"<div><{tag} data-replay='{attribute}'>{picture}</{tag}><script>{script}</script></div>"

    def picture(self) -> Image.Image:
        """Draw the picture that shows where scripts do not run.

        Returns:
            An RGB image of the table before the costliest move, or at the end if no move was costly, above the plot.
        """
        return draw_poster(self._frames)

    @cached_property
    def _png(self) -> bytes:
        file = io.BytesIO()
        self.picture().quantize(_POSTER_COLOURS, Image.Quantize.FASTOCTREE).save(file, "PNG")
        return file.getvalue()

    def __repr__(self) -> str:
        return f"<Replay: {self._title}, {self._status}>"

    def _repr_html_(self) -> str:
        return self.to_html()

    def _repr_png_(self) -> bytes:
        return self._png


def _source(name: str) -> str:
    return (_SOURCES / name).read_text(encoding="utf-8")


@cache
def _element() -> tuple[str, str]:
    """The name of the page's custom element, and the script that defines it.

    The name holds a digest of the sources, as a notebook may have outputs of two releases, each with its own script.
    """
    markup = json.dumps(f"<style>{_source('replay.css')}</style>{_source('replay.html')}").replace("<", "\\u003c")
    code = "\n".join(map(_source, _SCRIPTS))
    tag = f"solitaire-replay-{hashlib.sha256((markup + code).encode()).hexdigest()[:8]}"
    return tag, f'(() => {{\n"use strict";\n{code}\ndefineReplay("{tag}", {markup});\n}})();'
