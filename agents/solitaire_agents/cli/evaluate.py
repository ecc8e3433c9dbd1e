"""Play agents on fixed deals, and report with 95% intervals.

examples:
  solitaire evaluate indefatigable
  solitaire evaluate shady-lanes --head-start 7 --agent greedy ppo runs/lanes
  solitaire evaluate indefatigable --agent my_module:agent ppo
  solitaire evaluate shady-lanes-hard --agent ppo --simulations 64
  solitaire evaluate shady-lanes --agent search --deals 1-200 --out search.csv
"""

import argparse
import importlib.util
import warnings
from itertools import pairwise
from typing import Any

from solitaire_agents.cli import arguments
from solitaire_agents.evaluation.compare import compare
from solitaire_agents.evaluation.evaluate import evaluate
from solitaire_agents.evaluation.report import Report, table
from solitaire_agents.players.adapters import as_agent
from solitaire_agents.players.base import BATCH_SIZE, Agent
from solitaire_agents.players.loading import NAMES, shipped_name
from solitaire_env import games
from solitaire_env.games import STEP_LIMIT

#: The flags that only some agents take.
_AGENT_FLAGS = ("seed", *arguments.AGENT_OPTIONS)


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
    parser.add_argument(
        "--seed", type=arguments.count, default=arguments.UNSET, help="seeds the agents' random choices (default 0)"
    )
    arguments.add_agent_options(parser)
    parser.add_argument(
        "--fair",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="hide the stock's order and the deal's number from your own agent (the default)",
    )
    add_loop_rule(parser)
    parser.add_argument(
        "--max-episode-steps",
        type=arguments.count,
        default=STEP_LIMIT,
        metavar="N",
        help="the step limit (default 1000)",
    )
    arguments.add_workers(parser, "all cores for a shipped agent that searches, else 1")


def add_loop_rule(parser: argparse.ArgumentParser) -> None:
    """Add `--no-repeat` and its opposite. If neither is given, the arguments have no `no_repeat`."""
    parser.add_argument(
        "--no-repeat",
        action="store_true",
        default=arguments.UNSET,
        help="offer only the moves to the positions visited least (the default)",
    )
    parser.add_argument(
        "--repeat",
        dest="no_repeat",
        action="store_false",
        default=arguments.UNSET,
        help="offer all legal moves, so that an agent can loop",
    )


def run(args: argparse.Namespace) -> None:
    """Evaluate each agent, and print the table."""
    typed = args.agents or _default_agents()
    if args.out and len(typed) > 1:
        raise ValueError("--out holds the games of one agent: give one --agent")
    options = arguments.given(args) | arguments.given(args, ["no_repeat"]) | {"fair": args.fair}
    if args.deals == "winnable":
        options["deals"] = args.deals
    # All are loaded first, so that a mistake in the last name shows before any game is played.
    with warnings.catch_warnings(action="ignore"):  # `evaluate` gives them.
        agents = _load_agents(typed, args.game, options, arguments.given(args, _AGENT_FLAGS))

    options |= {"deals": args.deals, "games": args.games, "max_episode_steps": args.max_episode_steps}
    names = [agent.name for agent in agents]
    reports = []
    for agent, spelling in zip(agents, typed, strict=True):
        name = agent.name if names.count(agent.name) == 1 else spelling
        # A user's agent may not survive pickling, so it gets workers only when asked.
        is_slow = agent.batch_size(games.find(args.game)) < BATCH_SIZE or agent.simulations > 0
        workers = arguments.workers(args, is_slow and bool(shipped_name(spelling)))
        reports.append(evaluate(agent, args.game, name=name, **options, **workers))
    print_reports(reports)


def _default_agents() -> list[str]:
    names = ["random", "greedy"]
    if importlib.util.find_spec("sb3_contrib"):
        names.append("ppo")
    return names


def _load_agents(typed: list[str], game_id: str, options: dict[str, Any], flags: dict[str, Any]) -> list[Agent]:
    """Load the agents. Of several, each gets those of the `flags` that it can use, and some agent must use each."""
    if len(typed) == 1:
        return [as_agent(typed[0], game_id, **options, **flags)]
    agents = []
    unused = {name for name, value in flags.items() if value != 0}
    for spelling in typed:
        agent = as_agent(spelling, game_id, **options)
        if usable := _usable_flags(agent, flags):
            agent = as_agent(agent, game_id, **options, **usable)
            unused -= usable.keys()
        agents.append(agent)
    if unused:
        raise ValueError(f"none of these agents can use --{min(unused)}. Leave it out.")
    return agents


def _usable_flags(agent: Agent, flags: dict[str, Any]) -> dict[str, Any]:
    usable = {}
    if "temperature" in flags and "temperature" in agent.OPTIONS:
        usable["temperature"] = flags["temperature"]
    if "simulations" in flags and agent.has_values:
        usable["simulations"] = flags["simulations"]
    if "seed" in flags and (agent.uses_seed or any(usable.values())):
        usable["seed"] = flags["seed"]
    return usable


def print_reports(reports: list[Report]) -> None:
    """Print a table of reports on the same deals, and compare each with the one before it."""
    print(f"\n{reports[0].title}, with 95% intervals\n{table(reports)}")
    for earlier, later in pairwise(reports):
        print(compare(later, earlier))
