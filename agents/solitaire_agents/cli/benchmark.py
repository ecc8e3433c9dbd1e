"""Score agents on the six tasks of the benchmark, beside the reference methods.

examples:
  solitaire benchmark greedy
  solitaire benchmark my_module:agent --save mine.json --format latex
  solitaire benchmark shady-lanes-easy=runs/easy shady-lanes-hard=runs/hard --name mine
  solitaire benchmark --load mine.json theirs.json
"""

import argparse
import os

from solitaire_agents.cli import arguments
from solitaire_agents.cli.evaluate import add_loop_rule
from solitaire_agents.common.progress import say
from solitaire_agents.common.rows import set_aside
from solitaire_agents.evaluation.benchmark import benchmark
from solitaire_agents.evaluation.benchmark_tasks import TRACKS, task_named
from solitaire_agents.evaluation.score_files import check_path
from solitaire_agents.evaluation.scores import Scores

#: The flags that are passed on to `benchmark`.
_PLAY_FLAGS = ("name", "track", "games", "no_repeat", *arguments.AGENT_OPTIONS, "out", "workers", "ray")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `solitaire benchmark` to its parser."""
    parser.add_argument(
        "agents",
        nargs="*",
        metavar="[TASK=]AGENT",
        help="a shipped agent, a run's folder, a folder of seeds, or package.module:name; for one task or for all. "
        "Several for the same task are the seeds of one method",
    )
    parser.add_argument("--name", help="what the table calls the method")
    parser.add_argument(
        "--track", type=str.lower, choices=TRACKS, help="your claim, for agents with no record of their training"
    )
    parser.add_argument("--games", type=arguments.count, metavar="N", help="fewer deals than 1000, for a quick look")
    arguments.add_agent_options(parser)
    add_loop_rule(parser)
    parser.add_argument(
        "--save",
        metavar="FILE",
        help="keep the scores and every game's moves, as .json; an earlier file is renamed to NAME.bak-N.json",
    )
    parser.add_argument(
        "--load", nargs="+", action="extend", default=[], metavar="FILE", help="saved scores to check and to show"
    )
    parser.add_argument("--format", type=str.lower, choices=("text", "markdown", "latex"), help="default: text")
    arguments.add_workers(parser, "1", out_folder=True)


def run(args: argparse.Namespace) -> None:
    """Play the benchmark, or load its scores, and print the table."""
    options = {name: value for name, value in arguments.given(args, _PLAY_FLAGS).items() if value is not None}
    if not args.agents and (options or args.save or not args.load):
        raise ValueError("name an agent to play, such as greedy; without one, only --load and --format have a use")
    if args.save:
        check_path(args.save)
    methods = [Scores.load(path) for path in args.load]
    if args.agents:
        methods.insert(0, benchmark(_by_task(args.agents), **options))
    if args.save:
        if os.path.exists(args.save):
            say(f"the earlier {args.save} is kept as {set_aside(args.save)}")
        methods[0].save(args.save)

    table = methods[0].table(*methods[1:])
    if args.format == "markdown":
        print(table.to_markdown())
    elif args.format == "latex":
        print(table.to_latex())
    else:
        print(table)


def _by_task(typed: list[str]) -> list[str] | dict[str, list[str]]:
    """Return the agents as `benchmark` takes them: a list for every task, or a dict of lists."""
    # A sweep may name a run's folder for its settings, as in runs/lr=0.001.
    without_task = [word for word in typed if "=" not in word or os.path.exists(word)]
    if without_task == typed:
        return typed
    if without_task:
        raise ValueError(f"{without_task[0]} has no task: write TASK=AGENT for every agent, or for none")
    agents: dict[str, list[str]] = {}
    for word in typed:
        task, agent = word.split("=", 1)
        agents.setdefault(task_named(task), []).append(os.path.expanduser(agent))
    return agents
