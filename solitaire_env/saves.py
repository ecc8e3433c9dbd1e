"""The saved-game format."""

import json
import os
import reprlib
from typing import Any

from solitaire_env.deals import deal_number
from solitaire_env.files import MAX_BYTES, PathLike, check_format, read_json, write_text
from solitaire_env.game import Game
from solitaire_env.games import full_id
from solitaire_env.options import Variant
from solitaire_env.positions import game_of

FORMAT = 1
_KEYS = ("format", "game", "options", "deal", "start", "moves")


def save_game(game: Game, path: PathLike) -> None:
    values = (FORMAT, game.id, game.options, game.deal, game.rewound().position(), game.moves)
    lines = (f'  "{key}": {json.dumps(value)}' for key, value in zip(_KEYS, values, strict=True))
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    if len(text) > MAX_BYTES:
        raise ValueError(f"a game of {game.move_count:,} moves is too long to save: the limit is 1 MB")
    write_text(path, text)


def load_game(path: PathLike, game_id: str | None, options: dict[str, Any]) -> Game:
    wanted = None if game_id is None else full_id(game_id)
    data = read_json(path)
    try:
        if not isinstance(data, dict):
            raise ValueError("this is neither a saved game nor a position: both are JSON objects, in { }")
        if "format" not in data:
            return Game(wanted or game_of(data), position=data, **options)
        game = _saved_game(data)
        if wanted not in (None, game.id) or Variant.of(game.id, game.options | options) != game.variant:
            raise ValueError(f"this is a game of {game.variant}, which is not what was asked for")
        return game
    except (TypeError, ValueError) as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def _saved_game(data: dict[str, Any]) -> Game:
    check_format("the file", data["format"], FORMAT)
    for key, kind in {"game": str, "options": dict, "start": dict, "moves": list}.items():
        if not isinstance(data.get(key), kind):
            raise ValueError(f"{key!r} is missing or of the wrong kind: a saved game has {', '.join(_KEYS)}")
    if unknown := data.keys() - set(_KEYS):
        raise ValueError(f"a saved game has no {reprlib.repr(min(unknown))}, only {', '.join(_KEYS)}")
    options = Variant.of(data["game"], data["options"]).options
    game = Game(data["game"], position=data["start"], **options)
    if data.get("deal") is not None:
        game.deal = deal_number(data["deal"])
        if Game(game.id, deal=game.deal, **options).position() != game.position():
            raise ValueError(f"the start is not that of deal {game.deal}: set 'deal' to null if you changed it")
    for number, move in enumerate(data["moves"], 1):
        try:
            game.play(move)
        except (TypeError, ValueError) as error:
            raise ValueError(f"move {number}: {error}") from None
    return game
