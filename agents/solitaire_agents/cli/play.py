"""Play in the terminal, with typed moves, undo, hints, save and load.

examples:
  solitaire play indefatigable --deal 617
  solitaire play shady-lanes-medium
  solitaire play saved.json
"""

import argparse
import contextlib
import io
import os
import secrets
import sys

import colorama

from solitaire_agents.cli import arguments
from solitaire_agents.evaluation.review import Adviser, can_judge
from solitaire_agents.players.search import SearchAgent
from solitaire_env import Game
from solitaire_env.play.notation import how_to_write
from solitaire_env.render import draw_text

_COMMANDS = "undo, hint, moves, save FILE, load FILE, restart, help, quit"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `solitaire play`."""
    arguments.add_game(parser, optional=True)
    arguments.add_start(parser)


def run(args: argparse.Namespace) -> None:
    """Read lines and obey them, until `quit` or the end of the input."""
    colorama.just_fix_windows_console()
    if (args.deal, args.winnable, args.position) == (None, None, None) and not arguments.is_file(args.game):
        # A numbered deal can be played again, and shared.
        args.deal = 1 + secrets.randbelow(10**9)
    table = Table(arguments.chosen_game(args))
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401  (it gives input() a history)
    print(f"{table.picture()}\n\n{table.help()}")
    while True:
        try:
            line = input("> ").strip().lstrip("\ufeff")
        except EOFError:
            print()
            return
        if line.lower() in ("q", "quit", "exit"):
            return
        try:
            print(table.obey(line))
        except (ValueError, OSError) as error:
            print(arguments.Parser.one_line(str(error)))


class Table:
    """A game at the prompt."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self._adviser = Adviser()
        #: Files that `save` may replace: those that it wrote, and one that it has just warned about.
        self._replaceable: set[str] = set()

    def picture(self) -> str:
        """The table as text, with a last line if the game is over."""
        picture = "\n" + draw_text(self.game, arguments.use_colour())
        if self.game.won:
            return f"{picture}\n\nYou won!"
        if self.game.lost:
            return f"{picture}\n\nNo other card can go home: undo, restart or quit."
        return picture

    def help(self) -> str:
        """What can be typed."""
        return f"To move, {how_to_write(self.game.definition)}.\nOr: {_COMMANDS}."

    def obey(self, line: str) -> str:
        """Carry a typed line out, and return the answer."""
        word, _, rest = line.partition(" ")
        path = os.path.expanduser(rest.strip().strip("\"'"))
        match word.lower():
            case "":
                pass
            case "help" | "?":
                return self.help()
            case "moves" | "m":
                return " ".join(self.game.legal_moves()) or "There is no legal move."
            case "hint" | "h":
                return self._hint()
            case "save" | "load" if not path:
                raise ValueError(f"name a file, as in: {word.lower()} game.json")
            case "save":
                return self._save(path)
            case "load":
                self.game = Game.load(path)
            case "undo" | "u":
                self.game.undo()
            case "restart":
                self.game = self.game.rewound()
            case _:
                self.game.play(line)
        return self.picture()

    def _save(self, path: str) -> str:
        may_replace = path in self._replaceable
        self._replaceable.add(path)
        if os.path.isfile(path) and not may_replace:
            return f"{path} exists: save again to replace it."
        self.game.save(path)
        return f"Saved to {path}."

    def _hint(self) -> str:
        """The best move by the judge of `review`. It never uses the order of the stock."""
        game = self.game
        if not game.legal_moves():
            return "There is no legal move."
        if not can_judge(game):
            return f"Hint: {SearchAgent().act(game)}"
        move, expected, exact = self._adviser.advise(game)
        if game.stock_size:
            outlook = f"expect about {expected:.0f} of {game.definition.CARDS} cards home"
        elif not exact:
            outlook = "the solver could not decide"
        elif expected == game.definition.CARDS:
            outlook = "the game can be won"
        else:
            outlook = "the game cannot be won from here"
        return f"Hint: {move} ({outlook})"
