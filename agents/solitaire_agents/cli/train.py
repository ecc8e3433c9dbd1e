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
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import Field, fields
from pathlib import Path
from typing import Any

from solitaire_agents.cli import arguments
from solitaire_agents.cli.arguments import UNSET
from solitaire_agents.cli.closing_table import print_closing_tables
from solitaire_agents.common.run_info import RUN, seed_folders
from solitaire_agents.training import run_folder
from solitaire_agents.training.algorithms import (
    ALGORITHMS,
    CARD_PRESET,
    DEFAULT_ALGORITHM,
    HEAD_START_PRESET,
    NO_STOCK_PRESET,
)
from solitaire_agents.training.api import resume, train
from solitaire_agents.training.arguments import config_of_source
from solitaire_agents.training.commands import as_flags, plain_path, shell_line
from solitaire_agents.training.config import RunConfig, accepted_names
from solitaire_agents.training.process import keep_freed_memory
from solitaire_agents.training.seeds import MAX_SEEDS, holds_seeds, resume_seeds, train_seeds
from solitaire_agents.training.trainer import Execution
from solitaire_env.engine.compiler import OBSERVATIONS
from solitaire_env.games import plain_name, registered_id
from solitaire_env.utils.checks import whole_number

_MAX_GAMES = 1_000_000
_PRESETS = (
    f"For the policies piles and tokens, the defaults of ppo are {' '.join(as_flags(CARD_PRESET))}, "
    f"with {' '.join(as_flags(NO_STOCK_PRESET))} in a game with no stock. "
    f"For Shady Lanes with a head start they are {' '.join(as_flags(HEAD_START_PRESET))}."
)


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
    group.add_argument("--overwrite", action="store_true", help="rename the run in --out to FOLDER.bak-N first")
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
    env.add_argument("--deal-order", default=UNSET, help="for numbers: shuffled (default), listed or random")
    env.add_argument("--observation", default=UNSET, help=f"{', '.join(OBSERVATIONS)} (default features)")
    env.add_argument("--reward", default=UNSET, help="cards (default) or win")
    env.add_argument("--illegal", default=UNSET, help="ignore (default) or raise")
    env.add_argument("--no-repeat", action="store_true", default=UNSET, help="mask by the loop rule (default)")
    env.add_argument(
        "--allow-repeats", dest="no_repeat", action="store_false", default=UNSET, help="train on all legal moves"
    )
    _add_settings(parser.add_argument_group("settings", textwrap.fill(_PRESETS, break_on_hyphens=False)))


def run(args: argparse.Namespace) -> None:
    """Train or resume, and print the closing table."""
    given = arguments.given(args, [name for algorithm in ALGORITHMS for name in accepted_names(algorithm)])
    whole_number("--games", args.games, 0, _MAX_GAMES)
    if args.seeds is not None and "seed" in given:
        raise ValueError("give --seed or --seeds, not both")
    keep_freed_memory()
    folder, runs = _train(args, given) if args.resume is None else _resume(args, given)

    agents = shell_line(map(plain_path, runs))
    if runs == [folder]:
        print(f"The run is in {folder}. To use it: --agent {agents}")
    else:
        print(f"The runs are in {folder}. To use them: --agent {agents}")
    if args.games:
        print_closing_tables(run_folder.read_config(runs[0]), runs, args.games)


def _train(args: argparse.Namespace, given: dict[str, Any]) -> tuple[Path, list[Path]]:
    """Return the folder, and the runs that were trained in it."""
    if args.seeds is None and args.workers is not None:
        raise ValueError("--workers goes with --seeds: a single run takes --threads")
    if args.overwrite and not args.out:
        raise ValueError("--overwrite goes with --out: without that, the run gets a new folder")
    game = args.game
    if game is None and (earlier := config_of_source(args.start_from)):
        game = earlier.game_id
    if game is None:
        raise ValueError("name a game (shady-lanes or indefatigable), or a run to --resume")
    given |= arguments.given(args, ("algorithm", "overwrite", "start_from", "device", "minutes"))
    stem = plain_name(registered_id(game))
    with nullcontext(Path(args.out)) if args.out else run_folder.numbered_folder(Path("runs"), stem) as folder:
        if args.seeds is not None:
            return folder, train_seeds(game, args.seeds, folder, workers=args.workers, **given)
        train(game, out=folder, **given)
    return folder, [folder]


def _resume(args: argparse.Namespace, given: dict[str, Any]) -> tuple[Path, list[Path]]:
    """Return the folder, and the runs that were resumed in it."""
    if not (args.resume or args.out):
        raise ValueError("--resume needs the run's folder")
    folder = Path(args.resume or args.out)
    if args.out and Path(args.out).resolve() != folder.resolve():
        raise ValueError("a run resumes in its own folder: to train on in another, use --start-from with --out")
    steps = given.pop("steps", None)
    if holds_seeds(folder):
        for seed_folder in seed_folders(folder)[:1]:
            _require_own_settings(seed_folder, args, given)
        if "seed" in given:
            raise ValueError(f"{folder} holds several seeds: choose among them with --seeds")
        execution = Execution(device=args.device, minutes=args.minutes)
        return folder, resume_seeds(folder, execution, args.workers, steps=steps, seeds=args.seeds)
    _require_own_settings(folder, args, given)
    if args.seeds is not None:
        raise ValueError(f"{folder} holds a single run, so it takes no --seeds")
    resume(folder, steps=steps, workers=args.workers, device=args.device, minutes=args.minutes)
    return folder, [folder]


def _require_own_settings(folder: Path, args: argparse.Namespace, given: dict[str, Any]) -> None:
    """Let `--resume` follow the command that began a run, and refuse any flag that contradicts it."""
    stored = run_folder.read_config(folder)
    if args.algorithm in (None, stored.algorithm) and args.start_from in (None, stored.start_from):
        typed = RunConfig.of(args.game or stored.game_id, stored.algorithm, stored.arguments | given)
        if (typed.game_id, typed.arguments) == (stored.game_id, stored.arguments):
            return
    began = stored.command or f"its {RUN} says"
    raise ValueError(f"a run resumes with its own settings, and {folder} was started as: {began}")


def _add_settings(group: Any) -> None:
    """Add a flag for each setting. One that is not typed stays unset, as its default depends on the others."""
    fields_by_name: dict[str, dict[str, Field[Any]]] = {}
    for algorithm, settings_class in ALGORITHMS.items():
        for field in fields(settings_class):
            fields_by_name.setdefault(field.name, {})[algorithm] = field
    for name, by_algorithm in fields_by_name.items():
        flag = "--" + name.replace("_", "-")
        text = _help(name, by_algorithm).replace("%", "%%")
        algorithm, field = next(iter(by_algorithm.items()))
        if field.type is bool:
            group.add_argument(flag, action=argparse.BooleanOptionalAction, default=UNSET, help=text)
            continue
        readers: dict[object, Callable[[str], object]] = {int: arguments.count, float: float}
        has_choices = bool(ALGORITHMS[algorithm].specs()[name].choices)
        reader = str.lower if has_choices else readers.get(field.type, str)
        group.add_argument(flag, type=reader, default=UNSET, help=text, metavar="X")


def _help(name: str, by_algorithm: dict[str, Field[Any]]) -> str:
    """Return each description of a setting once, followed by the algorithms that it holds for, with their defaults."""
    defaults_by_text: dict[str, list[str]] = {}
    for algorithm, field in by_algorithm.items():
        text = ALGORITHMS[algorithm].specs()[name].text
        defaults_by_text.setdefault(text, []).append(f"{algorithm} {field.default}")
    return " ".join(f"{text} (default: {', '.join(defaults)})" for text, defaults in defaults_by_text.items())


def _deals(text: str) -> str | Sequence[int]:
    """Read deals as the other commands do, or FIRST-LAST/STEP."""
    if match := re.fullmatch(r"\s*(\d{1,40})-(\d{1,40})/(-?[1-9]\d{0,39})\s*", text):
        first, last, step = map(int, match.groups())
        return range(first, last + (1 if step > 0 else -1), step)
    return arguments.deals(text)


def _seeds(text: str) -> list[int]:
    seeds: list[int] = []
    for part in arguments.unbracketed(text).split(","):
        match = re.fullmatch(r"\s*(\d{1,10})\s*(?:(?:[-–:]|\.\.|to)\s*(\d{1,10})\s*)?", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not 0 < len(span) <= MAX_SEEDS:
            raise argparse.ArgumentTypeError(f"{text!r} is not a list of up to {MAX_SEEDS:,} seeds, such as 0-4 or 1,5")
        seeds += span
    return seeds
