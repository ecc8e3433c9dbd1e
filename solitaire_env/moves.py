"""Moves as text: reading one as it is typed, and saying why one is illegal."""

import re
import reprlib
from typing import Any

from solitaire_env.cards import NO_CARD, Card, squeeze
from solitaire_env.games.protocol import Piles, Rules, State


def parse_move(game: Rules, move: Any) -> int:
    """The action for `t1-t5`, in any case, with or without the dash."""
    if not isinstance(move, str):
        raise TypeError(f"a move is a string such as 't1-t2', not {reprlib.repr(move)}")
    if move not in game.ACTION_OF:
        tidy = squeeze(move).lower()
        if pair := re.fullmatch(r"([tr]\d+|w)(?:[-–—,>→]*|to)(t\d+|f)", tidy):
            tidy = f"{pair[1]}-{pair[2]}"
        if tidy not in game.ACTION_OF:
            raise ValueError(f"{reprlib.repr(move)} is not a move in {game.NAME}: {how_to_write(game)}")
        move = tidy
    return game.ACTION_OF[move]


def how_to_write(game: Rules) -> str:
    spans = {"tableau": "t1 to t{}", "waste": "w", "reserve": "r1 to r{}"}
    sources = ", ".join(spans[zone.key].format(zone.piles) for zone in game.ZONES if zone.key in spans)
    return f"write {game.TURN}, or a source ({sources}) and a target (t1 to t{game.PILES}, f) as in t1-t2"


def place(name: str) -> tuple[str, int]:
    """The zone and the index of a pile such as `t3`."""
    return {"t": "tableau", "w": "waste", "r": "reserve"}[name[0]], int(name[1:] or 1) - 1


def top_card(piles: Piles, name: str) -> Card:
    key, index = place(name)
    return piles[key][index][-1] if piles[key][index] else NO_CARD


def explain_illegal(game: Rules, state: State, action: int) -> str:
    """Why the rules refused the action."""
    return f"{game.MOVES[action]} is illegal: {_reason(game, state, game.MOVES[action])}"


def _reason(game: Rules, state: State, move: str) -> str:
    piles = game.read_piles(state)
    if state.cards == game.CARDS:
        return "the game is won"
    if move == game.TURN:
        if game.REDEALS is not None and state.redeals == 0:
            return "no redeal is left"
        if game.HAS_STOCK and not piles["stock"][0]:
            return "the stock is empty"
        if state.when_stuck:
            return "with when_stuck it must wait until every move left is one that the next could take back"
        return "the rules do not allow it now"
    source, target = move.split("-")
    card = top_card(piles, source)
    if card == NO_CARD:
        return f"{'the waste' if source == 'w' else source} is empty"
    if source == target:
        return "a card cannot move onto its own pile"
    return game.why_illegal(state, card, move, NO_CARD if target == "f" else top_card(piles, target))
