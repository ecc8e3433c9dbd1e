"""Moves as text: reading one as it is typed, and saying why one is illegal."""

import re
import reprlib

from solitaire_env.cards import NO_CARD, Card, squeeze
from solitaire_env.engine.episode import Episode
from solitaire_env.games.protocol import Definition, Fields, Piles, State
from solitaire_env.utils.checks import integer


def parse_move(definition: Definition, move: object) -> int:
    """The action for `t1-t5`, in any case, with or without the dash. A draw or a redeal may be its first letter."""
    if not isinstance(move, str):
        raise TypeError(f"a move is a string such as 't1-t2', not {reprlib.repr(move)}")
    if move in definition.ACTION_OF:
        return definition.ACTION_OF[move]
    tidy = squeeze(move).lower()
    if pair := re.fullmatch(r"([tr]\d+|w)(?:[-–—,>→]*|to)(t\d+|f)", tidy):
        tidy = f"{pair[1]}-{pair[2]}"
    if tidy == definition.TURN[0]:
        tidy = definition.TURN
    if tidy not in definition.ACTION_OF:
        raise ValueError(f"{reprlib.repr(move)} is not a move in {definition.NAME}: {how_to_write(definition)}")
    return definition.ACTION_OF[tidy]


def as_action(definition: Definition, move: object) -> int:
    """The action for a move as text, or for anything that holds one integer."""
    if isinstance(move, str):
        return parse_move(definition, move)
    if type(move) is int and 0 <= move < definition.ACTIONS:
        return move
    try:
        return integer("the action", move, 0, definition.ACTIONS - 1)
    except TypeError:
        raise TypeError(f"a move is a string such as 't1-t2', or an action, not {reprlib.repr(move)}") from None


def how_to_write(definition: Definition) -> str:
    """A sentence that tells a player how to type a move."""
    spans = {"tableau": "t1 to t{}", "waste": "w", "reserve": "r1 to r{}"}
    sources = ", ".join(spans[zone.key].format(zone.piles) for zone in definition.ZONES if zone.key in spans)
    return f"write {definition.TURN}, or a source ({sources}) and a target (t1 to t{definition.PILES}, f) as in t1-t2"


def place(name: str) -> tuple[str, int]:
    """The zone and the index of a pile such as `t3`."""
    return {"t": "tableau", "w": "waste", "r": "reserve"}[name[0]], int(name[1:] or 1) - 1


def _top_card(piles: Piles, name: str) -> Card:
    """The top card of a pile such as `t3`, or NO_CARD."""
    key, index = place(name)
    return piles[key][index][-1] if piles[key][index] else NO_CARD


def refusal(episode: Episode, action: int) -> ValueError:
    """The error for an illegal action."""
    definition = episode.engine.definition
    move = definition.MOVES[action]
    return ValueError(f"{move} is illegal: {_reason(definition, Fields(episode.state()), move)}")


def _reason(definition: Definition, state: State, move: str) -> str:
    piles = definition.read_piles(state)
    if state.cards == definition.CARDS:
        return "the game is won"
    if move == definition.TURN:
        if definition.REDEALS is not None and state.redeals == 0:
            return "no redeal is left"
        if definition.HAS_STOCK and not piles["stock"][0]:
            return "the stock is empty"
        if state.when_stuck:
            return "with when_stuck it must wait until every move left is one that the next could take back"
        return "the rules do not allow it now"
    source, target = move.split("-")
    card = _top_card(piles, source)
    if card == NO_CARD:
        return f"{'the waste' if source == 'w' else source} is empty"
    if source == target:
        return "a card cannot move onto its own pile"
    return definition.why_illegal(state, card, move, NO_CARD if target == "f" else _top_card(piles, target))
