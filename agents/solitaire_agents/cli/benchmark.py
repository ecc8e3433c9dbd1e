"""Score agents on the six tasks of the benchmark, beside the reference methods.

examples:
  solitaire benchmark greedy
  solitaire benchmark my_module:agent --save mine.json --format latex
  solitaire benchmark shady-lanes-easy=runs/easy shady-lanes-hard=runs/hard --name mine --track million
  solitaire benchmark --load mine.json theirs.json
"""

import argparse
import os
from typing import Any

from solitaire_agents.cli import arguments
from solitaire_agents.evaluation.benchmark import benchmark
from solitaire_agents.evaluation.benchmark_tasks import TRACKS, task_named
from solitaire_agents.evaluation.score_files import check_path
from solitaire_agents.evaluation.scores import Scores

_PLAYING = ("name", "track", "games", "no_repeat", "out", "workers", "ray")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `solitaire benchmark` to its parser."""
    unset = arguments.UNSET
    parser.add_argument(
        "agents",
        nargs="*",
        metavar="[TASK=]AGENT",
        help="a shipped agent, a run's folder, a folder of seeds, or package.module:name; for one task or for all. "
        "Several for the same task are the seeds of one method",
    )
    parser.add_argument("--name", default=unset, help="what the table calls the method")
    parser.add_argument("--track", type=str.lower, choices=TRACKS, default=unset, help="default: open")
    parser.add_argument(
        "--games", type=arguments.count, default=unset, metavar="N", help="fewer deals than 1000, for a quick look"
    )
    parser.add_argument(
        "--no-repeat", action="store_true", default=unset, help="hide from your agent the moves that repeat a position"
    )
    parser.add_argument("--save", metavar="FILE", help="keep the scores and every game's moves, as .json")
    parser.add_argument(
        "--load", nargs="+", action="extend", default=[], metavar="FILE", help="saved scores to check and to show"
    )
    parser.add_argument("--format", type=str.lower, choices=("text", "markdown", "latex"), help="default: text")
    arguments.add_workers(parser, "1", out_folder=True)


def run(args: argparse.Namespace) -> None:
    """Play the benchmark, or load its scores, and print the table."""
    options = {name: value for name, value in arguments.given(args, _PLAYING).items() if value is not None}
    if not args.agents and (options or args.save or not args.load):
        raise ValueError("name an agent to play, such as greedy; without one, only --load and --format have a use")
    if args.save:
        check_path(args.save)
    methods = [Scores.load(path) for path in args.load]
    if args.agents:
        methods.insert(0, benchmark(_by_task(args.agents), **options))
    if args.save:
        methods[0].save(args.save)
    table = methods[0].table(*methods[1:])
    print(table.to_markdown() if args.format == "markdown" else table.to_latex() if args.format == "latex" else table)


def _by_task(typed: list[str]) -> Any:
    """The agents as `benchmark` takes them: a list for every task, or a dict of lists."""
    # A sweep may name a run's folder for its settings, as in runs/lr=0.001.
    plain = [each for each in typed if "=" not in each or os.path.exists(each)]
    if plain == typed:
        return plain
    if plain:
        raise ValueError(f"{plain[0]} has no task: write TASK=AGENT for every agent, or for none")
    agents: dict[str, list[str]] = {}
    for task, agent in (each.split("=", 1) for each in typed):
        agents.setdefault(task_named(task), []).append(os.path.expanduser(agent))
    return agents
