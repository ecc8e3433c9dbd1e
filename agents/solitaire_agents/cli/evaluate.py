"""Play agents on fixed deals, and report with 95% intervals.

examples:
  solitaire evaluate indefatigable
  solitaire evaluate shady-lanes --rules pysol --agent greedy --agent runs/lanes
  solitaire evaluate shady-lanes --agent search --deals 1-200 --out search.csv
"""

import argparse
import importlib.util
from itertools import pairwise

from solitaire_agents.cli import arguments
from solitaire_agents.evaluation.report import Report, compare, table
from solitaire_agents.evaluation.scoring import evaluate
from solitaire_agents.players.loading import load_agent
from solitaire_env import games
from solitaire_env.games import STEP_LIMIT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser)
    parser.add_argument(
        "--agent",
        "--agents",
        dest="agents",
        action="extend",
        nargs="+",
        metavar="AGENT",
        help="random, greedy, ppo, search or a run's folder; give several to compare (default: the first three)",
    )
    parser.add_argument("--deals", type=arguments.deals, help="numbers such as 1-1000 (default), random or winnable")
    parser.add_argument("--games", type=arguments.count, metavar="N", help="how many deals (default 1000)")
    parser.add_argument("--seed", type=arguments.count, default=0, help="seeds the agents (default 0)")
    parser.add_argument(
        "--max-episode-steps",
        type=arguments.count,
        default=STEP_LIMIT,
        metavar="N",
        help="the step limit (default 1000)",
    )
    arguments.add_workers(parser, "all cores for search on Shady Lanes, else 1")


def run(args: argparse.Namespace) -> None:
    names = args.agents or ["random", "greedy", *["ppo"] * bool(importlib.util.find_spec("sb3_contrib"))]
    if args.out and len(names) > 1:
        raise ValueError("--out holds the games of one agent: give one --agent")
    options = arguments.given(args) | ({} if args.deals is None else {"deals": args.deals})
    agents = [load_agent(name, args.game, args.seed, **options) for name in names]
    options |= {"games": args.games, "max_episode_steps": args.max_episode_steps}
    slow = [agent.batch_size(games.find(args.game)) == 1 for agent in agents]
    print_reports(
        [
            evaluate(agent, args.game, **options, **arguments.workers(args, many))
            for agent, many in zip(agents, slow, strict=True)
        ]
    )


def print_reports(reports: list[Report]) -> None:
    first = reports[0]
    deals = [game.deal for game in first.games]
    which = f"{len(deals):,} {first.settings['deals']} deals"
    if first.settings["deals"] == "numbered" and deals == list(range(deals[0], deals[0] + len(deals))):
        which = f"deals {deals[0]:,} to {deals[-1]:,}"
    print(f"\n{first.replay(deals[0]).variant}, {which}, with 95% intervals\n{table(reports)}")
    for before, after in pairwise(reports):
        print(compare(after, before))
