"""The saved-game format."""

import json
import os
import reprlib
from typing import Any

from solitaire_env.engine.dealer import Dealer, new_generator
from solitaire_env.engine.episode import Episode
from solitaire_env.engine.variant import Variant
from solitaire_env.games import full_id, task_id
from solitaire_env.games.protocol import Fields, Position
from solitaire_env.games.shuffles import deal_number
from solitaire_env.play.notation import parse_move, refusal
from solitaire_env.play.positions import game_of, read_position, write_position
from solitaire_env.utils.files import MAX_BYTES, NotJSON, PathLike, check_format, read_json, unique_keys, write_text

FORMAT = 1
_KEYS = ("format", "game", "options", "deal", "start", "moves")
#: JSON5 is slow to read. A position takes under 2,000 characters.
_MAX_JSON5_LENGTH = 20_000
_HOW_TO_WRITE = (
    'Write a position with each pile from bottom to top, as {"tableau": ["KS QH", "7D", ...], '
    '"foundations": ["AC 2C", ...]}; Shady Lanes also has "reserve", "waste" and "stock". '
    "`game.save(path)`, or `save` in `solitaire play`, writes a file to start from"
)


def write_saved_game(path: PathLike, episode: Episode, deal: int | None) -> None:
    """Write an episode, with the number of its deal if it has one."""
    variant = episode.variant
    moves = [episode.engine.definition.MOVES[action] for action in episode.actions]
    values = (FORMAT, variant.game_id, variant.options, deal, _first_position(episode), moves)
    lines = (f'  "{key}": {json.dumps(value)}' for key, value in zip(_KEYS, values, strict=True))
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    if len(text) > MAX_BYTES:
        raise ValueError(f"a game of {len(moves):,} moves is too long to save: the limit is 1 MB")
    write_text(path, text)


def read_saved_game(path: PathLike, game_id: str | None, options: dict[str, Any]) -> tuple[Episode, int | None]:
    """The episode in a saved game or a bare position, and the number of its deal."""
    wanted = None if game_id is None else full_id(game_id)
    data = _read_typed_file(path)
    try:
        if not isinstance(data, dict):
            raise ValueError("this is neither a saved game nor a position: both are JSON objects, in { }")
        if "format" not in data:
            variant = Variant.of(game_id or game_of(data), options)
            return Episode(variant, read_position(variant, data)), None
        episode, deal = _replay_saved(data)
        variant = episode.variant
        # The file supplies the options that are left out, unless a task fixes them.
        asked = options if game_id and task_id(game_id) else variant.options | options
        if wanted not in (None, variant.game_id) or Variant.of(game_id or variant.game_id, asked) != variant:
            raise ValueError(f"this is a game of {variant}, which is not what was asked for")
        return episode, deal
    except (TypeError, ValueError) as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def _read_typed_file(path: PathLike) -> Any:
    """Read JSON5: JSON that may have comments, single quotes, bare keys, and a comma after the last item."""
    try:
        return read_json(path)
    except NotJSON as error:
        if len(error.text) > _MAX_JSON5_LENGTH:
            raise
        text = error.text
    import json5

    name = os.fspath(path)
    try:
        return json5.loads(text, object_pairs_hook=unique_keys)
    except RecursionError:
        raise ValueError(f"{name} is nested too deeply") from None
    except ValueError as error:
        cause = str(error).replace("<string>:", "line ")
        cure = _HOW_TO_WRITE
        if set(text) & set("“”„‘’"):
            cure = 'Use straight quotes (") in place of curly ones'
        elif "```" in text:
            cure = "Remove the lines with ```"
        raise ValueError(f"{name} is not valid JSON: {cause}. {cure}") from None


def _first_position(episode: Episode) -> Position:
    return write_position(episode.engine.definition, Fields(Episode(episode.variant, episode.start).state()))


def _replay_saved(data: dict[str, Any]) -> tuple[Episode, int | None]:
    check_format("the file", data["format"], FORMAT)
    for key, kind in {"game": str, "options": dict, "start": dict, "moves": list}.items():
        if not isinstance(data.get(key), kind):
            raise ValueError(f"{key!r} is missing or of the wrong kind: a saved game has {', '.join(_KEYS)}")
    if unknown := data.keys() - set(_KEYS):
        raise ValueError(f"a saved game has no {reprlib.repr(min(unknown))}, only {', '.join(_KEYS)}")
    variant = Variant.of(data["game"], data["options"])
    episode = Episode(variant, read_position(variant, data["start"]))
    deal = None if data.get("deal") is None else deal_number(data["deal"])
    if deal and _first_position(Dealer(variant, [deal]).next_episode(new_generator(0))) != _first_position(episode):
        raise ValueError(f"the start is not that of deal {deal}: set 'deal' to null if you changed it")
    for number, move in enumerate(data["moves"], 1):
        try:
            action = parse_move(variant.engine.definition, move)
            if not episode.legal()[action]:
                raise refusal(episode, action)
        except (TypeError, ValueError) as error:
            raise ValueError(f"move {number}: {error}") from None
        episode.move(action)
    return episode, deal
