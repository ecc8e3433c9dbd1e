"""Play agents on fixed deals, and report with 95% intervals.

examples:
  solitaire evaluate indefatigable
  solitaire evaluate shady-lanes --head-start 7 --agent greedy ppo runs/lanes
  solitaire evaluate indefatigable --agent my_module:agent ppo
  solitaire evaluate shady-lanes --agent search --deals 1-200 --out search.csv
"""

import argparse
import importlib.util
from itertools import pairwise

from solitaire_agents.cli import arguments
from solitaire_agents.evaluation.compare import compare
from solitaire_agents.evaluation.evaluate import evaluate
from solitaire_agents.evaluation.report import Report, distinct_names, table
from solitaire_agents.players.base import BATCH_SIZE
from solitaire_agents.players.loading import NAMES, make_agent
from solitaire_agents.players.user import UserAgent
from solitaire_env import games
from solitaire_env.games import STEP_LIMIT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `solitaire evaluate` to its parser."""
    arguments.add_game(parser)
    parser.add_argument(
        "--agent",
        "--agents",
        dest="agents",
        action="extend",
        nargs="+",
        metavar="AGENT",
        help=f"{', '.join(NAMES)}, a run's folder, or your own as package.module:name; "
        "give several to compare them (default: random greedy ppo)",
    )
    parser.add_argument("--deals", type=arguments.deals, help="numbers such as 1-1000 (default), random or winnable")
    parser.add_argument("--games", type=arguments.count, metavar="N", help="how many deals (default 1000)")
    parser.add_argument("--seed", type=arguments.count, default=0, help="seeds the shipped agents (default 0)")
    parser.add_argument(
        "--no-repeat", action="store_true", help="hide from your own agent the moves that repeat a position"
    )
    parser.add_argument("--fair", action="store_true", help="hide from your own agent the stock's order and the deal")
    parser.add_argument(
        "--max-episode-steps",
        type=arguments.count,
        default=STEP_LIMIT,
        metavar="N",
        help="the step limit (default 1000)",
    )
    arguments.add_workers(parser, "all cores for a shipped agent that searches, else 1")


def run(args: argparse.Namespace) -> None:
    """Evaluate each agent, and print the table."""
    typed = args.agents or ["random", "greedy", *["ppo"] * bool(importlib.util.find_spec("sb3_contrib"))]
    if args.out and len(typed) > 1:
        raise ValueError("--out holds the games of one agent: give one --agent")
    options = arguments.given(args) | {"no_repeat": args.no_repeat}
    options |= {} if args.deals is None else {"deals": args.deals}
    # All are loaded first, so that a mistake in the last name shows before any game is played.
    agents = [make_agent(each, args.game, args.seed, None, options) for each in typed]
    options |= {"games": args.games, "max_episode_steps": args.max_episode_steps, "seed": args.seed, "fair": args.fair}
    names = [agent.name for agent in agents]
    reports = []
    for agent, path in zip(agents, typed, strict=True):
        name = agent.name if names.count(agent.name) == 1 else path
        # A user's agent may not survive pickling, so it gets workers only when asked.
        slow = agent.batch_size(games.find(args.game)) < BATCH_SIZE and not isinstance(agent, UserAgent)
        reports.append(evaluate(agent, args.game, name=name, **options, **arguments.workers(args, slow)))
    print_reports(reports)


def print_reports(reports: list[Report]) -> None:
    """Print a table of reports on the same deals, and compare each with the one before it."""
    print(f"\n{reports[0].title}, with 95% intervals\n{table(reports)}")
    for (before, second), (after, first) in pairwise(zip(reports, distinct_names(reports), strict=True)):
        print(compare(after, before, names=(first, second)))
