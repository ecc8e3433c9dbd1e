"""Train an agent, and compare it with random and greedy play.

examples:
  solitaire train indefatigable
  solitaire train shady-lanes-medium --seeds 0-4
  solitaire train shady-lanes --rules pysol --steps 5M --out runs/lanes
  solitaire train shady-lanes --algorithm td --rules pysol
  solitaire train --resume runs/lanes
  solitaire train --resume runs/lanes --steps 8M
"""

import argparse
import re
import textwrap
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from solitaire_agents.cli import arguments
from solitaire_agents.cli.arguments import UNSET
from solitaire_agents.cli.closing_table import print_closing_tables
from solitaire_agents.common.run_info import RUN
from solitaire_agents.training.algorithms import ALGORITHMS, DEFAULT_ALGORITHM
from solitaire_agents.training.allocator import keep_freed_memory
from solitaire_agents.training.commands import plain_path, shell_line
from solitaire_agents.training.own_parts import OwnParts
from solitaire_agents.training.plans import Plan
from solitaire_agents.training.settings import MOST_SEEDS
from solitaire_env.engine.compiler import OBSERVATIONS
from solitaire_env.engine.variant import RULE_OPTIONS
from solitaire_env.env.options import ENV_OPTIONS
from solitaire_env.games import plain_name, registered_id
from solitaire_env.utils.checks import whole_number

_MOST_GAMES = 1_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags, with one for each setting of any algorithm."""
    arguments.add_game(parser, optional=True, head_start_range=True)
    parser.add_argument("--algorithm", type=str.lower, help=f"{', '.join(ALGORITHMS)} (default {DEFAULT_ALGORITHM})")
    parser.add_argument("--out", metavar="FOLDER", help="where to keep the run (default: a new folder in runs/)")
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--resume",
        nargs="?",
        const="",
        metavar="FOLDER",
        help="finish this run, or that of --out; --steps raises its total",
    )
    group.add_argument("--overwrite", action="store_true", help="replace the run in --out")
    parser.add_argument("--seeds", type=_seeds, help="a run for each of these, such as 0-4, in FOLDER/seed0 and so on")
    parser.add_argument("--workers", type=arguments.count, metavar="N", help="seeds at once (default: all cores)")
    parser.add_argument(
        "--start-from", metavar="AGENT", help="a shipped agent's weights, or a run's weights and settings"
    )
    parser.add_argument("--device", default="auto", help="cpu, cuda, ... (default: cuda if there is one)")
    parser.add_argument("--minutes", type=float, help="stop each run after this long; --resume goes on")
    parser.add_argument("--games", type=arguments.count, default=1000, help="deals in the closing table (default 1000)")

    env = parser.add_argument_group("environment")
    env.add_argument(
        "--deals", type=_deals, default=UNSET, help="random (default), winnable, or numbers above 10000 (A-B/STEP too)"
    )
    env.add_argument("--deal-order", default=UNSET, help="listed (default) or random")
    env.add_argument("--observation", default=UNSET, help=f"{', '.join(OBSERVATIONS)} (default features)")
    env.add_argument("--reward", default=UNSET, help="cards (default) or win")
    env.add_argument("--illegal", default=UNSET, help="ignore (default) or raise")
    env.add_argument(
        "--allow-repeats", dest="no_repeat", action="store_false", default=UNSET, help="turn no_repeat off"
    )
    env.add_argument("--no-repeat", action="store_true", default=UNSET, help="hide moves that repeat a position")
    _add_settings(parser)


def run(args: argparse.Namespace) -> None:
    """Train or resume, and print the closing table."""
    # The trainer is imported here, so that the other commands start without it.
    from solitaire_agents.training import new_runs, runs

    names = [name for each in ALGORITHMS.values() for name in each.setting_names]
    chosen = arguments.given(args, [*names, *RULE_OPTIONS, *ENV_OPTIONS])
    whole_number("--games", args.games, 0, _MOST_GAMES)
    if args.seeds is not None and "seed" in chosen:
        raise ValueError("give --seed or --seeds, not both")
    keep_freed_memory()
    if args.seeds is None and args.workers is not None and args.resume is None:
        raise ValueError("--workers goes with --seeds: a single run takes --threads")
    if args.resume is not None:
        if not (args.resume or args.out):
            raise ValueError("--resume needs the run's folder")
        folder = Path(args.resume or args.out)
        folders = _resume(args, chosen, folder)
    else:
        earlier = new_runs.plan_of_source(args.start_from)
        if not (game := args.game or (earlier and earlier.game_id)):
            raise ValueError("name a game (shady-lanes or indefatigable), or a run to --resume")
        name = plain_name(registered_id(game))
        with nullcontext(Path(args.out)) if args.out else runs.new_folder(Path("runs"), name) as folder:
            folders = _train(args, game, chosen, folder)

    subject = "The run is in {}. To use it" if folders == [folder] else "The runs are in {}. To use them"
    print(f"{subject.format(folder)}: --agent {shell_line(map(plain_path, folders))}")
    if args.games:
        print_closing_tables(runs.read_plan(folders[0]), folders, args.games)


def _train(args: argparse.Namespace, game: str, chosen: dict[str, Any], folder: Path) -> list[Path]:
    from solitaire_agents.training import api, seeds

    options = chosen | arguments.given(args, ("algorithm", "overwrite", "start_from", "device", "minutes"))
    if args.seeds is not None:
        return seeds.train_seeds(game, args.seeds, folder, workers=args.workers, **options)
    api.train(game, out=folder, **options)
    return [folder]


def _resume(args: argparse.Namespace, chosen: dict[str, Any], folder: Path) -> list[Path]:
    from solitaire_agents.training import api, seed_sets, seeds

    steps, plans = chosen.pop("steps", None), seed_sets.plans_to_resume(folder, args.seeds)
    for each, plan in plans.items():
        game, start_from = args.game or plan.game_id, args.start_from or plan.start_from
        given, same_algorithm = plan.options | asdict(plan.settings) | chosen, args.algorithm in (None, plan.algorithm)
        if not same_algorithm or plan != Plan.of(game, given, start_from, plan.algorithm, plan.own):
            started = plan.command or f"its {RUN} says"
            raise ValueError(f"a run resumes with its own settings, and {each} was started as: {started}")
    if folder in plans:
        api.resume(folder, steps=steps, workers=args.workers, device=args.device, minutes=args.minutes)
        return [folder]
    own = OwnParts().recalled(plan.own, folder)
    return seeds.run_all(seeds.extend_seeds(plans, steps), False, args.workers, args.device, args.minutes, True, own)


def _add_settings(parser: argparse.ArgumentParser) -> None:
    by_name: dict[str, dict[str, Any]] = {}
    for algorithm, each in ALGORITHMS.items():
        for field in fields(each.settings):
            by_name.setdefault(field.name, {})[algorithm] = field
    notes = [textwrap.fill(each.settings.HELP, break_on_hyphens=False) for each in ALGORITHMS.values()]
    group = parser.add_argument_group("settings", "\n".join(filter(None, notes)).replace("%", "%%"))
    for name, by_algorithm in by_name.items():
        users: dict[str, list[str]] = {}
        for algorithm, field in by_algorithm.items():
            users.setdefault(f"{field.metadata['help']} (default {field.default})", []).append(algorithm)
        texts = [
            text if len(names) == len(ALGORITHMS) else f"{', '.join(names)}: {text}" for text, names in users.items()
        ]
        flag, text = "--" + name.replace("_", "-"), "; ".join(texts).replace("%", "%%")
        kinds = {field.type for field in by_algorithm.values()}
        if bool in kinds:
            group.add_argument(flag, action=argparse.BooleanOptionalAction, default=UNSET, help=text)
        else:
            is_choice = all(field.metadata["low"] for field in by_algorithm.values())
            read = float if float in kinds else arguments.count if int in kinds else str.lower if is_choice else str
            group.add_argument(flag, type=read, default=UNSET, help=text, metavar="X")


def _deals(text: str) -> str | Sequence[int]:
    """Deals as the other commands read them, or FIRST-LAST/STEP."""
    if match := re.fullmatch(r"\s*(\d{1,40})-(\d{1,40})/(-?[1-9]\d{0,39})\s*", text):
        first, last, step = map(int, match.groups())
        return range(first, last + (1 if step > 0 else -1), step)
    return arguments.deals(text)


def _seeds(text: str) -> list[int]:
    seeds: list[int] = []
    for part in arguments.unbracketed(text).split(","):
        match = re.fullmatch(r"\s*(\d{1,10})\s*(?:(?:[-–:]|\.\.|to)\s*(\d{1,10})\s*)?", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not 0 < len(span) <= MOST_SEEDS:
            raise argparse.ArgumentTypeError(
                f"{text!r} is not a list of up to {MOST_SEEDS:,} seeds, such as 0-4 or 1,5"
            )
        seeds += span
    return seeds
