"""Watch an agent, the solver or a saved game, in the terminal or as a GIF.

examples:
  solitaire watch indefatigable --agent ppo --deal 617
  solitaire watch shady-lanes --rules pysol --agent solver --deal 3 --gif lanes.gif
  solitaire watch saved.json
"""

import argparse
import sys
import time
from collections.abc import Iterator

from solitaire_agents.cli import arguments
from solitaire_agents.players.loading import load_agent
from solitaire_env import Game, solve
from solitaire_env._shared.checks import real_number
from solitaire_env._shared.files import check_writable
from solitaire_env.games import STEP_LIMIT
from solitaire_env.render import draw_text, write_gif
from solitaire_env.render.text import status_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser, optional=True)
    arguments.add_start(parser)
    parser.add_argument(
        "--agent",
        help="random, greedy, ppo, search, solver or a run's folder (default: a saved game's own moves, else search)",
    )
    parser.add_argument("--seed", type=arguments.count, default=0, help="seeds the agent (default 0)")
    parser.add_argument("--delay", type=float, metavar="SECONDS", help="for each move (default 0.4; 0 in a pipe)")
    parser.add_argument("--gif", metavar="FILE", help="write an animation, and show nothing")
    parser.add_argument("--save", metavar="FILE", help="keep it as a saved game")


def run(args: argparse.Namespace) -> None:
    live = sys.stdout.isatty()
    delay = 0.4 * bool(live or args.gif) if args.delay is None else real_number("--delay", args.delay, 0, 60)
    if args.gif and not args.gif.lower().endswith(".gif"):
        raise ValueError(f"{args.gif} must end in .gif")
    for path in filter(None, (args.gif, args.save)):
        check_writable(path)
    for game in _positions(arguments.chosen_game(args), args):
        if not args.gif:
            print("\x1b[H\x1b[2J" * live + draw_text(game, arguments.use_colour()), end="\n\n", flush=True)
            time.sleep(delay)
    if args.gif:
        write_gif(game, args.gif, delay)
        print(f"{args.gif}: {status_line(game)}")
    if args.save:
        game.save(args.save)


def _positions(game: Game, args: argparse.Namespace) -> Iterator[Game]:
    """The game after each move. A saved game's moves come first, and an agent goes on from there."""
    name = args.agent or (None if game.move_count else "search")
    deals = "random" if args.winnable is None else "winnable"
    agent = None if name in (None, "solver") else load_agent(str(name), game.id, args.seed, deals=deals, **game.options)
    moves = game.moves + (solve(game).moves if name == "solver" else [])
    game = game.rewound()
    yield game
    for move in moves:
        game.play(move)
        yield game
    while agent and not (game.won or game.lost) and game.move_count < len(moves) + STEP_LIMIT:
        game.play(agent.act(game))
        yield game
