"""Functions of the first release that nothing here calls. `_moved.py` keeps them at their old paths."""

from typing import Any

from solitaire_env._shared.files import PathLike
from solitaire_env.play.game import Game


def save_game(game: Game, path: PathLike) -> None:
    """The same as `game.save(path)`."""
    game.save(path)


def load_game(path: PathLike, game_id: str | None, options: dict[str, Any]) -> Game:
    """The same as `Game.load(path, game_id, **options)`."""
    return Game.load(path, game_id, **options)
