"""A game as text."""

from itertools import zip_longest

from solitaire_env.cards import NAMES, Card, is_red, pretty
from solitaire_env.play.game import Game

_WASTE_SHOWN = 8
#: The characters that a card takes in a row, with the gap after it.
_CELL = 5
_RED_ON_WHITE = "\x1b[31;107m"
_BLACK_ON_WHITE = "\x1b[30;107m"
_PLAIN = "\x1b[0m"


def status_line(game: Game) -> str:
    """How the game stands, such as `17 of 104 cards home, move 90: w-f`."""
    parts = [f"{game.cards} of {game.definition.CARDS} cards home", f"move {game.move_count}"]
    if game.last_move:
        parts[-1] += f": {game.last_move}"
    if result := result_of(game):
        parts.append(result)
    return ", ".join(parts)


def result_of(game: Game) -> str:
    """`won`, `lost`, or an empty string while the game goes on."""
    if game.won:
        return "won"
    return "lost" if game.lost else ""


def title_line(game: Game) -> str:
    """Which game it is, such as `Shady Lanes, standard rules, deal 27`."""
    return f"{game.variant}, deal {game.deal}" if game.deal else str(game.variant)


def redeals_left(game: Game) -> str:
    """The number of redeals left, or `unlimited`, in a game that has redeals."""
    count = game.position()["redeals_left"]
    return "unlimited" if count is None else str(count)


def draw_text(game: Game, colour: bool = False) -> str:
    """Draw the table as text. Piles run down the page, so the card that can be played is the lowest.

    Args:
        game: The game to draw, as it stands.
        colour: Whether to use suit signs and a terminal's colour codes. With False, the default, it is plain ASCII.

    Returns:
        The lines, with no line end after the last. They show the stock's size, and the top eight cards of the waste.
    """

    def cell(card: Card | None, blank: str = "") -> str:
        if card is None:
            return f"{blank:>3}".ljust(_CELL)
        if not colour:
            return f"{NAMES[card]:>3}".ljust(_CELL)
        return f"{_RED_ON_WHITE if is_red(card) else _BLACK_ON_WHITE}{pretty(card):>3} {_PLAIN} "

    piles = game.piles()
    lines = [title_line(game), status_line(game), ""]
    lines.append("foundations  " + "".join(cell(pile[-1] if pile else None, "--") for pile in piles["foundations"]))
    if game.definition.REDEALS is not None:
        lines.append(f"redeals left  {redeals_left(game)}")
    if "stock" in piles:
        lines.append(f"stock         {len(piles['stock'][0])} cards")
    if "waste" in piles:
        waste = piles["waste"][0]
        more = f"({len(waste) - _WASTE_SHOWN} more) " if len(waste) > _WASTE_SHOWN else ""
        shown = "".join(map(cell, waste[-_WASTE_SHOWN:])) or cell(None, "--")
        lines.append(f"waste        {more}{shown}<- w")

    columns = {f"{key[0]}{i}": pile for key in ("tableau", "reserve") for i, pile in enumerate(piles.get(key, []), 1)}
    gaps = ["    " if name == "r1" else "" for name in columns]
    lines += ["", "".join(gap + cell(None, name) for gap, name in zip(gaps, columns, strict=True))]
    for level, row in enumerate(list(zip_longest(*columns.values())) or [[None] * len(columns)]):
        lines.append("".join(gap + cell(card, "" if level else "--") for gap, card in zip(gaps, row, strict=True)))
    return "\n".join(line.rstrip() for line in lines)
