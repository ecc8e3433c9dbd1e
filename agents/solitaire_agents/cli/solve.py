"""Decide whether deals or a position can be won, seeing every card.

examples:
  solitaire solve indefatigable --deal 617
  solitaire solve indefatigable --deals 1-10000 --redeals 0 --out verdicts.csv
  solitaire solve shady-lanes --deal 1
  solitaire solve shady-lanes --head-start 6 --deals 1-20
  solitaire solve shady-lanes --rules pysol --position table.json
"""

import argparse
import textwrap

from solitaire_agents.cli import arguments
from solitaire_agents.evaluation.survey import solve_deals, solve_with_values
from solitaire_env import Solution
from solitaire_env.render import draw_text
from solitaire_env.utils.files import check_writable

_LINE_WIDTH = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `solitaire solve` to its parser."""
    arguments.add_game(parser, optional=True)
    arguments.add_start(parser).add_argument("--deals", type=arguments.deals, help="many deals, such as 1-1000")
    parser.add_argument("--max-nodes", type=arguments.count, metavar="N", help="the budget, in positions a deal")
    parser.add_argument("--save", metavar="FILE", help="for one deal or position: keep the line as a saved game")
    arguments.add_workers(parser, "all cores")


def run(args: argparse.Namespace) -> None:
    """Solve one game and print its line, or many deals and print their counts."""
    if args.deals is not None or (args.deal is not None and (args.out or args.ray)):
        _solve_many(args)
    elif args.out or args.ray:
        raise ValueError("--out and --ray are for numbered --deals; --save keeps the line of a position")
    elif (args.deal, args.winnable, args.position) == (None, None, None) and not arguments.is_file(args.game):
        raise ValueError("say what to solve: a game with --deal N or --deals A-B, or --position FILE")
    elif args.workers not in (None, 1):
        raise ValueError("--workers shares out --deals, and one game is solved by one process: leave it out")
    else:
        _solve_one(args)


def _solve_many(args: argparse.Namespace) -> None:
    if args.game is None or isinstance(args.deals, str):
        raise ValueError("name a game, and deal numbers such as --deals 1-1000")
    if args.save:
        raise ValueError("--save is for one deal or position; --out keeps the lines of many")
    options = arguments.given(args) | arguments.workers(args)
    print(solve_deals(args.game, args.deals or [args.deal], max_nodes=args.max_nodes, **options))


def _solve_one(args: argparse.Namespace) -> None:
    game = arguments.chosen_game(args)
    if args.save:
        check_writable(args.save)
    solution = solve_with_values(game, args.max_nodes)
    print(draw_text(game, arguments.use_colour()), end="\n\n")
    print(f"{solution.status}: {_describe_line(solution)} ({solution.nodes:,} positions searched)")
    if solution.reason:
        print(textwrap.fill(f"Why: {solution.reason}.", _LINE_WIDTH), end="\n\n")
    print(textwrap.fill(" ".join(solution.moves), _LINE_WIDTH, break_on_hyphens=False))
    if args.save:
        for move in solution.moves:
            game.play(move)
        game.save(args.save)


def _describe_line(solution: Solution) -> str:
    length = f"in {len(solution.moves)} moves"
    if solution.status == "winnable":
        return f"a win {length}"
    line = "the best line" if solution.optimal else "the best line found"
    return f"{line} brings {solution.cards} cards home {length}"
