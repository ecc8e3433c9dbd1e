"""Arguments that several commands share."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from solitaire_agents.common.parallel import MAX_DEALS, MAX_WORKERS
from solitaire_agents.common.processes import all_cores
from solitaire_agents.evaluation.tables import printable
from solitaire_env import Game, winnable_deal
from solitaire_env.engine.variant import RULE_OPTIONS

#: An argument that is not given leaves no attribute, so the library's default holds.
UNSET: Any = argparse.SUPPRESS
#: What `add_agent_options` adds, for `given`.
AGENT_OPTIONS = ("simulations", "temperature")
#: Below this, PySolFC's deal `ms617` is its deal 617. From here on the two are different shuffles.
_FIRST_OTHER_MS_DEAL = 32_000
#: A deal in a list. Only the forms that PySolFC shows may start with zeros, so that `1,000` is not read as two deals.
_DEAL = r"(?:#\s*(?:ms)?|ms)\d{1,40}|\d{20}|[1-9][\d_]{0,39}"
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Parser(argparse.ArgumentParser):
    """A parser that reports a mistake in one line. It takes flags as sweep tools write them, but no shortened ones."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **kwargs)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Parse as usual, and also read `--batch_size=64` and a switch with a value, such as `--bfloat16=False`."""
        words, read = list(sys.argv[1:] if args is None else args), []
        while words:
            word = words.pop(0)
            name, equals, value = word.partition("=")
            name = name.replace("_", "-")
            action = self._option_string_actions.get(name)
            if action is None:
                read.append(word)
            elif action.nargs == 0 and equals and value.lower() in _TRUTHS:
                read += self._switch(name, _TRUTHS[value.lower()])
            elif action.nargs == 0 and not equals and words and words[0].lower() in ("true", "false"):
                read += self._switch(name, _TRUTHS[words.pop(0).lower()])
            else:
                read.append(name + equals + value)
        return super().parse_known_args(read, namespace)

    def _switch(self, name: str, on: bool) -> list[str]:
        """The words for a switch: itself if it is on, and otherwise its opposite, if it has one."""
        dest = self._option_string_actions[name].dest
        opposites = [
            other for other, each in self._option_string_actions.items() if each.dest == dest and other != name
        ]
        return [name] if on else [other for other in opposites if "--no-" in other + name]

    @staticmethod
    def one_line(text: str) -> str:
        """The text with a space for each character that would break the line or steer a terminal."""
        return printable(text)

    def error(self, message: str) -> NoReturn:
        """Print the message, and exit with status 2."""
        self.exit(2, f"{self.prog}: {self.one_line(message)} (see --help)\n")


def count(text: str) -> int:
    """A whole number, also as `1_000_000`, `1,000,000`, `1e6`, `1000.0`, `500k` or `2M`."""
    plain = re.sub(r"(?<=\d)[_,](?=\d{3}(\D|$))", "", text.strip().removesuffix(".0"))
    if re.fullmatch(r"-?\d{1,40}", plain):
        return int(plain)
    if match := re.fullmatch(r"(\d{1,20})(?:\.(\d{1,9}))?(?:([kKmM])|[eE]\+?(\d\d?))", plain):
        zeros = (int(match[4]) if match[4] else 3 if match[3] in "kK" else 6) - len(match[2] or "")
        if zeros >= 0:
            return int(match[1] + (match[2] or "") + "0" * zeros)
    raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")


def unbracketed(text: str) -> str:
    """The text without the brackets of a list as Python prints it, such as `[5, 9]`."""
    return text.strip().strip("[]()")


def redeals(text: str) -> int | None:
    """A number of redeals, or None for `unlimited`."""
    return None if text.strip().lower() in ("none", "unlimited") else count(text)


def head_start(text: str) -> int:
    """One head start."""
    if isinstance(found := head_starts(text), int):
        return found
    raise argparse.ArgumentTypeError(f"{text!r} is a range, which only `train` takes: give one head start")


def head_starts(text: str) -> int | tuple[int, int]:
    """A head start, or a range such as `5-9`."""
    if match := re.fullmatch(r"\s*(\d{1,9})\s*(?:[-–:,]|\.\.|to)\s*(\d{1,9})\s*", unbracketed(text)):
        return int(match[1]), int(match[2])
    return count(text)


def deal(text: str) -> int:
    """A deal number, also as PySolFC shows it: `#617`, `#ms617` or `#00000000000123456789`."""
    plain = text.strip().lower().removeprefix("#").strip()
    try:
        number = count(plain.removeprefix("ms"))
    except argparse.ArgumentTypeError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, or a deal such as '#ms617'") from None
    if plain.startswith("ms") and number >= _FIRST_OTHER_MS_DEAL:
        raise argparse.ArgumentTypeError(
            f"{text!r} cannot be dealt: from {_FIRST_OTHER_MS_DEAL} up, an ms deal is another shuffle than the deal of "
            "that number, so give its cards with --position"
        )
    return number


def deals(text: str) -> str | Sequence[int]:
    """`random`, `winnable`, or deal numbers such as `1-1000` or `3,7,20-30`."""
    if text.strip().lower() in ("random", "winnable"):
        return text.strip().lower()
    ranges = []
    for part in unbracketed(text).split(","):
        first = last = 0
        if match := re.fullmatch(rf"\s*({_DEAL})\s*(?:(?:[-–:]|\.\.|to)\s*({_DEAL})\s*)?", part.lower()):
            ends = [(end or match[1]).replace("_", "") for end in match.groups()]
            # If either end is an ms deal, all between are.
            first, last = (deal("ms" * ("ms" in part.lower()) + re.sub(r"\D", "", end)) for end in ends)
        if not 1 <= first <= last:
            raise argparse.ArgumentTypeError(f"{text!r} is not a list of deals from 1 up, such as 1-1000 or 3,7,20-30")
        ranges.append(range(first, last + 1))
    if len(ranges) == 1:
        return ranges[0]
    if sum(each.stop - each.start for each in ranges) > MAX_DEALS:
        raise argparse.ArgumentTypeError(f"a list takes at most {MAX_DEALS:,} deals")
    return [number for each in ranges for number in each]


def add_game(parser: argparse.ArgumentParser, optional: bool = False, head_start_range: bool = False) -> None:
    """Add GAME and the rule options. With `head_start_range`, `--head-start` also takes a range such as `5-9`."""
    parser.add_argument(
        "game",
        metavar="GAME",
        nargs="?" if optional else None,
        help="shady-lanes, indefatigable, a task such as shady-lanes-easy, or an id",
    )
    group = parser.add_argument_group("rules")
    group.add_argument(
        "--rules", type=str.lower, default=UNSET, help="standard (default), pysol, or for Indefatigable rows"
    )
    group.add_argument("--redeals", type=redeals, default=UNSET, metavar="N", help="0 to 100, or unlimited (default 2)")
    group.add_argument("--when-stuck", action="store_true", default=UNSET, help="draw or redeal only when stuck")
    group.add_argument(
        "--head-start",
        type=head_starts if head_start_range else head_start,
        default=UNSET,
        metavar="K",
        help="start with the K lowest ranks at home, 0 (default) to 11"
        + "; or a range such as 5-9, from which each deal draws" * head_start_range,
    )


def add_start(parser: argparse.ArgumentParser) -> Any:
    """Add the ways to name one game, and return their group, in which each excludes the others."""
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--deal", type=deal, metavar="N", help="a PySolFC deal number, such as 617 or '#ms617'")
    group.add_argument("--winnable", type=count, metavar="SEED", help="the winnable deal of this seed")
    group.add_argument("--position", "--load", metavar="FILE", help="a position or a saved game")
    return group


def add_agent_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags that change how a trained agent plays."""
    parser.add_argument(
        "--simulations",
        type=count,
        default=UNSET,
        metavar="N",
        help="choose each move by a tree search of N simulations, with the agent's network",
    )
    parser.add_argument(
        "--temperature",
        type=float,
        default=UNSET,
        metavar="T",
        help="sample the network's moves at this temperature (default 0: play the likeliest)",
    )


def add_workers(parser: argparse.ArgumentParser, default: str, out_folder: bool = False) -> None:
    """Add `--out`, `--workers` and `--ray`. `default` tells the help how many workers there are otherwise."""
    kind, holds = ("FOLDER", "a file for each report") if out_folder else ("FILE", "as .csv, .jsonl or .json")
    parser.add_argument("--out", metavar=kind, help=f"a row a deal, {holds}; run again to resume")
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--workers", type=count, metavar="N", help=f"local processes (default: {default})")
    group.add_argument("--ray", metavar="ADDRESS", help="run on the Ray cluster at HOST:PORT, or auto")


def workers(args: argparse.Namespace, worthwhile: bool = True) -> dict[str, Any]:
    """Those three as keyword arguments. By default all cores are used, if that is `worthwhile`."""
    default = min(all_cores(), MAX_WORKERS) if worthwhile and args.ray is None else 1
    return {"out": args.out, "ray": args.ray, "workers": default if args.workers is None else args.workers}


def given(args: argparse.Namespace, names: Sequence[str] = RULE_OPTIONS) -> dict[str, Any]:
    """Those of the options in `names` that were typed, as keyword arguments."""
    return {name: getattr(args, name) for name in names if hasattr(args, name)}


def is_file(name: str | None) -> bool:
    """Whether what stands in place of GAME is meant as a file."""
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
    """Whether to print in colour: in UTF-8, on a terminal unless NO_COLOR is set, or anywhere if FORCE_COLOR is."""
    wanted = os.environ.get("FORCE_COLOR") or (sys.stdout.isatty() and not os.environ.get("NO_COLOR"))
    return bool(wanted) and (sys.stdout.encoding or "").lower().startswith("utf")
