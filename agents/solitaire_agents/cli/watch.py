"""Watch an agent, the solver or a saved game, in the terminal, as a page to step through, or as a GIF.

examples:
  solitaire watch indefatigable --agent ppo --deal 617
  solitaire watch shady-lanes --rules pysol --agent solver --deal 3 --gif lanes.gif
  solitaire watch shady-lanes --head-start 7 --agent ppo --deal 1 --html replay.html
  solitaire watch saved.json
"""

import argparse
import sys
import time
from collections.abc import Iterator

import colorama

from solitaire_agents.cli import arguments
from solitaire_agents.evaluation.showing import show
from solitaire_agents.players.adapters import as_agent
from solitaire_agents.players.base import Agent
from solitaire_agents.players.loading import NAMES
from solitaire_agents.players.playing import play_steps
from solitaire_env import Game, solve
from solitaire_env.render import draw_text, write_gif
from solitaire_env.render.animation import DEFAULT_DELAY, MAX_DELAY
from solitaire_env.render.text import status_line
from solitaire_env.utils.checks import real_number
from solitaire_env.utils.files import check_writable

_CLEAR_SCREEN = "\x1b[H\x1b[2J"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `solitaire watch`."""
    arguments.add_game(parser, optional=True)
    arguments.add_start(parser)
    parser.add_argument(
        "--agent",
        help=f"{', '.join(NAMES)}, solver, a run's folder or package.module:name "
        "(default: a saved game's own moves, else search)",
    )
    parser.add_argument("--seed", type=arguments.count, default=0, help="seeds the agent (default 0)")
    arguments.add_agent_options(parser)
    parser.add_argument("--delay", type=float, metavar="SECONDS", help="for each move (default 0.4; 0 in a pipe)")
    parser.add_argument("--html", metavar="FILE", help="write a replay page, and show nothing")
    parser.add_argument("--gif", metavar="FILE", help="write an animation, and show nothing")
    parser.add_argument("--save", metavar="FILE", help="keep it as a saved game")


def run(args: argparse.Namespace) -> None:
    """Play the game out, and show it or write it."""
    delay = _checked_delay(args)
    _check_files(args)
    game = arguments.chosen_game(args)
    # A saved game is shown as it is, unless an agent is named to go on from its last move.
    name = args.agent or (None if game.move_count else "search")
    agent = _agent(name, game, args)
    moves = game.moves
    if name == "solver":
        moves += solve(game).moves
    # The consoles of Windows obey colour codes only once they are asked to.
    colorama.just_fix_windows_console()
    game = game.rewound()
    for position in _play(game, moves, agent):
        if not (args.gif or args.html):
            clear = _CLEAR_SCREEN if sys.stdout.isatty() else ""
            print(clear + draw_text(position, arguments.use_colour()), end="\n\n", flush=True)
            time.sleep(delay)
    if args.save:
        game.save(args.save)
    if args.html:
        # An agent without probabilities would only choose its own moves again, and a search takes long over that.
        show(game, agent if hasattr(agent, "probabilities") else None).save(args.html)
        print(f"{args.html}: {status_line(game)}")
    if args.gif:
        write_gif(game, args.gif, delay, trim=True)
        print(f"{args.gif}: {status_line(game)}")


def _agent(name: str | None, game: Game, args: argparse.Namespace) -> Agent | None:
    """Return the agent that is to play on, or None where the moves are the solver's or a saved game's."""
    options = arguments.given(args, arguments.AGENT_OPTIONS)
    if args.seed:
        options["seed"] = args.seed
    if name in (None, "solver"):
        if options:
            raise ValueError(f"--{min(options)} has no effect on {'the solver' if name else 'a saved game'}")
        return None
    deals = "random" if args.winnable is None else "winnable"
    return as_agent(name, game.id, deals=deals, **options, **game.options)


def _checked_delay(args: argparse.Namespace) -> float:
    if args.delay is None:
        return DEFAULT_DELAY if args.gif or sys.stdout.isatty() else 0
    if args.html and not args.gif:
        raise ValueError("--delay does not apply to --html: the page has a button for its speed")
    return real_number("--delay", args.delay, 0, MAX_DELAY)


def _check_files(args: argparse.Namespace) -> None:
    """Refuse a file that cannot be written before the game is played, as that may take long."""
    for path, endings in ((args.gif, (".gif",)), (args.html, (".html", ".htm"))):
        if path is not None and not path.lower().endswith(endings):
            raise ValueError(f"{path} must end in {endings[0]}")
    for path in filter(None, (args.gif, args.html, args.save)):
        check_writable(path)


def _play(game: Game, moves: list[str], agent: Agent | None) -> Iterator[Game]:
    """Play the moves in `game`, and then let the agent go on. Yields the game at the start and after each move."""
    yield game
    for move in moves:
        game.play(move)
        yield game
    if agent is not None:
        for _ in play_steps(agent, [game], strict=True):
            yield game
