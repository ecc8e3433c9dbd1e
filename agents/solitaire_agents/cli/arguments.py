"""Arguments that several commands share."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from solitaire_agents.jobs.chunks import MOST_DEALS
from solitaire_agents.jobs.processes import all_cores
from solitaire_env import Game, winnable_deal
from solitaire_env.engine.variant import RULE_OPTIONS

#: An argument that is not given leaves no attribute, so the library's default holds.
UNSET: Any = argparse.SUPPRESS


class Parser(argparse.ArgumentParser):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **kwargs)

    @staticmethod
    def one_line(text: str) -> str:
        return "".join(character if character.isprintable() else " " for character in text)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {self.one_line(message)} (see --help)\n")


def count(text: str) -> int:
    """A whole number, also as `1_000_000`, `1,000,000`, `1e6`, `500k` or `2M`."""
    plain = re.sub(r"(?<=\d)[_,](?=\d{3}(\D|$))", "", text.strip())
    if re.fullmatch(r"-?\d{1,40}", plain):
        return int(plain)
    if match := re.fullmatch(r"(\d{1,20})(?:\.(\d{1,9}))?(?:([kKmM])|[eE](\d\d?))", plain):
        zeros = (int(match[4]) if match[4] else 3 if match[3] in "kK" else 6) - len(match[2] or "")
        if zeros >= 0:
            return int(match[1] + (match[2] or "") + "0" * zeros)
    raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")


def redeals(text: str) -> int | None:
    return None if text.strip().lower() in ("none", "unlimited") else count(text)


def deals(text: str) -> str | Sequence[int]:
    if text.strip().lower() in ("random", "winnable"):
        return text.strip().lower()
    ranges = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*([1-9][\d_]{0,39})\s*(?:(?:[-–:]|\.\.|to)\s*([1-9][\d_]{0,39})\s*)?", part)
        first, last = (int((match[i] or match[1]).replace("_", "")) for i in (1, 2)) if match else (1, 0)
        if last < first:
            raise argparse.ArgumentTypeError(f"{text!r} is not a list of deals from 1 up, such as 1-1000 or 3,7,20-30")
        ranges.append(range(first, last + 1))
    if len(ranges) == 1:
        return ranges[0]
    if sum(each.stop - each.start for each in ranges) > MOST_DEALS:
        raise argparse.ArgumentTypeError(f"a list takes at most {MOST_DEALS:,} deals")
    return [deal for each in ranges for deal in each]


def add_game(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    parser.add_argument(
        "game", metavar="GAME", nargs="?" if optional else None, help="shady-lanes, indefatigable, or an id"
    )
    group = parser.add_argument_group("rules")
    group.add_argument(
        "--rules", type=str.lower, default=UNSET, help="standard (default), pysol, or for Indefatigable rows"
    )
    group.add_argument("--redeals", type=redeals, default=UNSET, metavar="N", help="0 to 100, or unlimited (default 2)")
    group.add_argument("--when-stuck", action="store_true", default=UNSET, help="draw or redeal only when stuck")


def add_start(parser: argparse.ArgumentParser) -> Any:
    """The ways to name one game. Returns their group."""
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--deal", type=count, metavar="N", help="a PySolFC deal number")
    group.add_argument("--winnable", type=count, metavar="SEED", help="the winnable deal of this seed")
    group.add_argument("--position", "--load", metavar="FILE", help="a position or a saved game")
    return group


def add_workers(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--out", metavar="FILE", help="a row a deal, as .csv, .jsonl or .json; run again to resume")
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--workers", type=count, metavar="N", help=f"local processes (default: {default})")
    group.add_argument("--ray", metavar="ADDRESS", help="run on the Ray cluster at HOST:PORT, or auto")


def workers(args: argparse.Namespace, worthwhile: bool = True) -> dict[str, Any]:
    default = all_cores() if worthwhile else 1
    return {"out": args.out, "ray": args.ray, "workers": default if args.workers is None else args.workers}


def given(args: argparse.Namespace, names: Sequence[str] = RULE_OPTIONS) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if hasattr(args, name)}


def is_file(name: str | None) -> bool:
    return name is not None and (os.path.isfile(name) or name.lower().endswith(".json"))


def chosen_game(args: argparse.Namespace) -> Game:
    """The game that `add_game` and `add_start` name. In place of GAME a file will do."""
    name, path = args.game, args.position
    if path is None and is_file(name):
        if args.deal is not None or args.winnable is not None:
            raise ValueError("a file holds its own deal: leave out --deal and --winnable")
        name, path = None, name
    if path is not None:
        return Game.load(path, name, **given(args))
    if name is None:
        raise ValueError("name a game (shady-lanes or indefatigable) or a saved game")
    if args.winnable is not None:
        return winnable_deal(name, args.winnable, **given(args))[0]
    return Game(name, deal=args.deal, **given(args))


def use_colour() -> bool:
    """On a terminal that can show suits, unless NO_COLOR is set; or if FORCE_COLOR is."""
    wanted = os.environ.get("FORCE_COLOR") or (sys.stdout.isatty() and not os.environ.get("NO_COLOR"))
    return bool(wanted) and (sys.stdout.encoding or "").lower().startswith("utf")
