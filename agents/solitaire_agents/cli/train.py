"""Train a PPO agent, and compare it with random and greedy play.

examples:
  solitaire train indefatigable
  solitaire train shady-lanes --rules pysol --steps 5M --out runs/lanes
  solitaire train --resume runs/lanes
"""

import argparse
import ctypes
import itertools
import platform
import shlex
from dataclasses import asdict, fields
from pathlib import Path

from solitaire_agents.cli import arguments
from solitaire_agents.cli.arguments import UNSET
from solitaire_agents.cli.evaluate import print_reports
from solitaire_agents.evaluation.scoring import evaluate
from solitaire_agents.training.runs import SETTING_NAMES, Plan, Settings, read_plan
from solitaire_env._shared.checks import whole_number
from solitaire_env.engine.variant import RULE_OPTIONS
from solitaire_env.env.options import ENV_OPTIONS
from solitaire_env.games import full_id, plain_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_game(parser, optional=True)
    parser.add_argument("--out", metavar="FOLDER", help="where to keep the run (default: a new folder in runs/)")
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--resume", nargs="?", const="", metavar="FOLDER", help="finish this run, or that of --out")
    group.add_argument("--overwrite", action="store_true", help="replace the run in --out")
    parser.add_argument("--start-from", metavar="AGENT", help="start with the weights of ppo or of a run")
    parser.add_argument("--device", default="auto", help="cpu, cuda, ... (default: cuda if there is one)")
    parser.add_argument("--minutes", type=float, help="stop after this long; --resume goes on")
    parser.add_argument("--games", type=arguments.count, default=1000, help="deals in the closing table (default 1000)")

    env = parser.add_argument_group("environment")
    env.add_argument(
        "--deals", type=arguments.deals, default=UNSET, help="random (default), winnable, or numbers above 10000"
    )
    env.add_argument("--observation", default=UNSET, help="features (default) or cards")
    env.add_argument("--reward", default=UNSET, help="cards (default) or win")
    env.add_argument("--illegal", default=UNSET, help="ignore (default) or raise")
    env.add_argument(
        "--allow-repeats", dest="no_repeat", action="store_false", default=UNSET, help="turn no_repeat off"
    )
    tuning = parser.add_argument_group("settings")
    for each in fields(Settings):
        flag, text = "--" + each.name.replace("_", "-"), f"{each.metadata['help']} (default {each.default})"
        if each.type is bool:
            tuning.add_argument(flag, action=argparse.BooleanOptionalAction, default=UNSET, help=text)
        else:
            kind = arguments.count if each.type is int else float if each.type is float else str.lower
            tuning.add_argument(flag, type=kind, default=UNSET, help=text, metavar="X")


def run(args: argparse.Namespace) -> None:
    chosen = arguments.given(args, SETTING_NAMES + RULE_OPTIONS + ENV_OPTIONS)
    whole_number("--games", args.games, 0, 1_000_000)
    if args.resume is not None:
        if not (args.resume or args.out):
            raise ValueError("--resume needs the run's folder")
        folder = Path(args.resume or args.out)
        plan = read_plan(folder)
        asked = Plan.of(
            args.game or plan.game_id, plan.options | asdict(plan.settings) | chosen, args.start_from or plan.start_from
        )
        if asked != plan:
            raise ValueError(f"a run resumes with its own settings, and {folder} was started as: {plan.command}")
    elif args.game is None:
        raise ValueError("name a game (shady-lanes or indefatigable), or a run to --resume")
    else:
        plan = Plan.of(args.game, chosen)
        names = (Path("runs", f"{plain_name(full_id(args.game))}-{number}") for number in itertools.count(1))
        folder = Path(args.out) if args.out else next(path for path in names if not path.exists())

    from solitaire_agents.training import trainer

    _keep_freed_memory()
    common = {"device": args.device, "minutes": args.minutes}
    if args.resume is not None:
        agent = trainer.resume(folder, **common)
    else:
        agent = trainer.train(
            args.game, out=folder, overwrite=args.overwrite, start_from=args.start_from, **common, **chosen
        )
    print(f"The run is in {folder}. To use it: --agent {shlex.quote(str(folder))}")
    if args.games:
        options = {name: value for name, value in plan.options.items() if name in RULE_OPTIONS}
        options |= {"deals": "winnable"} if plan.options["deals"] == "winnable" else {}
        print_reports(
            [evaluate(each, plan.game_id, games=args.games, **options) for each in ("random", "greedy", agent)]
        )


def _keep_freed_memory() -> None:
    """Glibc hands large blocks back to the system at once, and mapping them again slows an update by half."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 1 << 25)
