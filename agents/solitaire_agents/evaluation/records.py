"""Rebuilding a game from a row of results, and checking the row's figures against its moves."""

from functools import cache
from typing import Any

from solitaire_agents.common.parallel import VARIANT_COLUMNS
from solitaire_agents.common.rows import Row
from solitaire_env import Game, games, winnable_deal
from solitaire_env.engine.variant import Variant

DEAL_KINDS = ("numbered", "random", "winnable")


def variant_of(settings: Row) -> Variant:
    """The rules that a row, or a report's settings, name."""
    return _variant(*(settings.get(column, 0) for column in VARIANT_COLUMNS))


@cache
def _variant(game_id: str, rules: str, redeals: int | None, when_stuck: bool, head_start: int) -> Variant:
    options = {"rules": rules, "when_stuck": when_stuck, "head_start": head_start}
    has_redeals = games.find(game_id).REDEALS is not None
    return Variant.of(game_id, options | ({"redeals": redeals} if has_redeals else {}))


def is_registered(settings: Row) -> bool:
    """Whether the game is known here. Results of a user's own game open without it, but cannot be checked."""
    return settings["game"] in games.REGISTRY


def starting_game(settings: Row, deal: int) -> Game:
    """The game before its first move. `deal` is a deal number, or the seed of a random or winnable deal."""
    variant, kind = variant_of(settings), settings.get("deals", "numbered")
    if kind == "winnable":
        return winnable_deal(variant.game_id, deal, **variant.options)[0]
    start: dict[str, Any] = {"seed" if kind == "random" else "deal": deal}
    return Game(variant.game_id, **start, **variant.options)


def replayed(settings: Row, deal: int, moves: list[str]) -> Game:
    """The game after these moves. An illegal one raises a ValueError."""
    game = starting_game(settings, deal)
    for move in moves:
        game.play(move)
    return game


@cache
def cards_at_start(variant: Variant) -> int:
    """The cards that a deal puts on the foundations."""
    return Game(variant.game_id, seed=0, **variant.options).cards


def check_result(row: Row, won: bool) -> None:
    """Raise a ValueError if a row's cards do not agree with its game, its moves, or its claim to be `won`.

    Moves that were typed loosely, as `T1 f`, get their usual spelling in the row.
    """
    if row["deal"] < 1:
        raise ValueError(f"deal cannot be {row['deal']}")
    if not is_registered(row):
        return
    variant, cards, moves = variant_of(row), row["cards"], row["moves"]
    definition = variant.engine.definition
    if not 0 <= cards <= definition.CARDS:
        raise ValueError(f"cards cannot be {cards}: {definition.NAME} has {definition.CARDS}")
    if won != (cards == definition.CARDS):
        raise ValueError(f"a game with {cards} of {definition.CARDS} cards home is {'not ' * won}won")
    # Counting is some twenty times as fast as playing, so only a row whose count is off is played through.
    known = definition.ACTION_OF.keys() >= set(moves)
    if not (known and cards == cards_at_start(variant) + "".join(moves).count("-f")):
        game = replayed(row, row["deal"], moves)
        if game.cards != cards:
            cause = f"its moves bring {game.cards} home" if moves else "its moves are empty"
            raise ValueError(f"cards cannot be {cards}: {cause}")
        row["moves"] = game.moves
