"""One game as a row of results: rebuilding the game from its row, and checking the row's figures against its moves."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from solitaire_agents.common.parallel import VARIANT_COLUMNS
from solitaire_agents.common.rows import Columns, Row
from solitaire_env import Game, games, winnable_deal
from solitaire_env.engine.variant import Variant

#: The columns of a report that differ from game to game.
GAME_COLUMNS: Columns = {
    "deal": int,
    "won": bool,
    "cards": int,
    "illegal": int,
    "winnable": bool | None,
    "moves": list,
    "truncated": bool | None,
}
#: The columns that say how the agent was made to play.
CONDITION_COLUMNS: Columns = {"fair": bool | None, "no_repeat": bool | None, "temperature": float, "simulations": int}
#: The columns that all rows of a report share.
SETTING_COLUMNS: Columns = {
    "agent": str,
    "version": str,
    "deals": Literal["numbered", "random", "winnable"],
    "max_steps": int,
    **VARIANT_COLUMNS,
    **CONDITION_COLUMNS,
}
COLUMNS: Columns = {**GAME_COLUMNS, **SETTING_COLUMNS}


@dataclass(frozen=True)
class Played:
    """One game of a report.

    Attributes:
        deal: The deal number, or for random and winnable deals the seed.
        won: Whether every card went home.
        cards: The cards on the foundations at the end, with those that started there.
        illegal: How many illegal moves the agent tried. They used up steps, and are not in `moves`.
        winnable: Whether the deal can be won, or None where neither the solver nor the agent has shown it.
        moves: The moves played.
        truncated: Whether the game met the step limit before it was won or lost.
    """

    deal: int
    won: bool
    cards: int
    illegal: int
    winnable: bool | None
    moves: list[str]
    truncated: bool = False

    @classmethod
    def of(cls, row: Row) -> "Played":
        """Make one from `row`, a dict such as those of `Report.rows`."""
        return cls(**{column: row[column] for column in GAME_COLUMNS if column in row})


def variant_of(settings: Row) -> Variant:
    """Return the rules that a row, or a report's settings, name."""
    return _variant(*(settings[column] for column in VARIANT_COLUMNS))


@cache
def _variant(game_id: str, rules: str, redeals: int | None, when_stuck: bool, head_start: int) -> Variant:
    options: Row = {"rules": rules, "when_stuck": when_stuck, "head_start": head_start}
    if games.find(game_id).REDEALS is not None:
        options["redeals"] = redeals
    return Variant.of(game_id, options)


def is_registered(settings: Row) -> bool:
    """Whether the game is known here. Results of a user's own game open without it, but cannot be checked."""
    return settings["game"] in games.REGISTRY


def starting_game(settings: Row, deal: int) -> Game:
    """Return the game before its first move. `deal` is a deal number, or the seed of a random or winnable deal."""
    variant = variant_of(settings)
    kind = settings.get("deals", "numbered")
    if kind == "winnable":
        return winnable_deal(variant.game_id, deal, **variant.options)[0]
    if kind == "random":
        return Game(variant.game_id, seed=deal, **variant.options)
    return Game(variant.game_id, deal=deal, **variant.options)


def replayed(settings: Row, deal: int, moves: list[str]) -> Game:
    """Return the game after these moves. An illegal one raises a ValueError."""
    game = starting_game(settings, deal)
    for move in moves:
        game.play(move)
    return game


@cache
def cards_at_start(variant: Variant) -> int:
    """Return how many cards a deal puts on the foundations."""
    return Game(variant.game_id, seed=0, **variant.options).cards


def is_truncated(settings: Row, game: Played) -> bool:
    """Work out from a game's moves whether it met the step limit before it was won or lost."""
    if game.won or len(game.moves) + game.illegal < settings["max_steps"]:
        return False
    return not (is_registered(settings) and replayed(settings, game.deal, game.moves).lost)


def checked_row(row: Row) -> Row:
    """Refuse a report's row whose figures cannot be true. Return it with `truncated` worked out, if that is empty."""
    check_result(row, row["won"])
    if row["won"] and row["winnable"] is False:
        raise ValueError("a game that is won cannot have winnable false")
    steps = len(row["moves"]) + row["illegal"]
    if row["illegal"] < 0 or steps > row["max_steps"]:
        raise ValueError(f"{len(row['moves'])} moves and {row['illegal']} illegal do not fit {row['max_steps']} steps")
    if row["truncated"] is None:
        return row | {"truncated": is_truncated(row, Played.of(row))}
    if row["truncated"] and (row["won"] or steps < row["max_steps"]):
        raise ValueError("truncated cannot be true for a game that ended within the step limit")
    return row


def check_result(row: Row, won: bool) -> None:
    """Raise a ValueError if a row's cards do not agree with its game, its moves, or its claim to be `won`.

    Moves that were typed loosely, as `T1 f`, get their usual spelling in the row.
    """
    if row["deal"] < 1:
        raise ValueError(f"deal cannot be {row['deal']}")
    if not is_registered(row):
        return
    variant = variant_of(row)
    definition = variant.engine.definition
    cards = row["cards"]
    moves = row["moves"]
    if not 0 <= cards <= definition.CARDS:
        raise ValueError(f"cards cannot be {cards}: {definition.NAME} has {definition.CARDS}")
    if won != (cards == definition.CARDS):
        truth = "not won" if won else "won"
        raise ValueError(f"a game with {cards} of {definition.CARDS} cards home is {truth}")

    # Counting is some twenty times as fast as playing, so only a row whose count is off is played through.
    are_moves_known = definition.ACTION_OF.keys() >= set(moves)
    if are_moves_known and cards == cards_at_start(variant) + "".join(moves).count("-f"):
        return
    game = replayed(row, row["deal"], moves)
    if game.cards != cards:
        cause = f"its moves bring {game.cards} home" if moves else "its moves are empty"
        raise ValueError(f"cards cannot be {cards}: {cause}")
    row["moves"] = game.moves
