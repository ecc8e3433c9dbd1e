"""Arguments that several commands share."""

import argparse
import os
import re
import sys
from collections import deque
from collections.abc import Sequence
from decimal import Decimal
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
_RANGE_SIGN = r"(?:[-–:]|\.\.|to)"
_TRUTH_VALUES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Parser(argparse.ArgumentParser):
    """A parser that reports a mistake in one line. It takes flags as sweep tools write them, but no shortened ones."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **kwargs)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Parse as usual, and also read `--batch_size=64` and a switch with a value, such as `--bfloat16=False`."""
        typed = deque(sys.argv[1:] if args is None else args)
        words = []
        while typed:
            word = typed.popleft()
            flag, equals, value = word.partition("=")
            flag = flag.replace("_", "-")
            action = self._option_string_actions.get(flag)
            if action is None:
                words.append(word)
            elif action.nargs == 0 and value.lower() in _TRUTH_VALUES:
                words += self._switch(flag, _TRUTH_VALUES[value.lower()])
            elif action.nargs == 0 and not equals and typed and typed[0].lower() in ("true", "false"):
                words += self._switch(flag, _TRUTH_VALUES[typed.popleft().lower()])
            else:
                words.append(flag + equals + value)
        return super().parse_known_args(words, namespace)

    def _switch(self, flag: str, on: bool) -> list[str]:
        """The words for a switch: itself if it is on, and otherwise its opposite, if it has one."""
        if on:
            return [flag]
        action = self._option_string_actions[flag]
        for other_flag, other in self._option_string_actions.items():
            is_negation = other is action and other_flag.startswith("--no-") != flag.startswith("--no-")
            sets_other_value = other.dest == action.dest and other.nargs == 0 and other.const != action.const
            if (is_negation and isinstance(action, argparse.BooleanOptionalAction)) or sets_other_value:
                return [other_flag]
        return []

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
    if match := re.fullmatch(r"(\d{1,20}(?:\.\d{1,9})?)(k|m|e\+?\d\d?)", plain.lower()):
        exponent = {"k": "e3", "m": "e6"}.get(match[2], match[2])
        value = Decimal(match[1] + exponent)
        if value == int(value):
            return int(value)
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
    if match := re.fullmatch(rf"\s*(\d{{1,9}})\s*(?:{_RANGE_SIGN}|,)\s*(\d{{1,9}})\s*", unbracketed(text)):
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
    ranges = [_deal_range(part.strip().lower()) for part in unbracketed(text).split(",")]
    if not all(ranges):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of deals from 1 up, such as 1-1000 or 3,7,20-30")
    if len(ranges) == 1:
        return ranges[0]
    if sum(numbers.stop - numbers.start for numbers in ranges) > MAX_DEALS:
        raise argparse.ArgumentTypeError(f"a list takes at most {MAX_DEALS:,} deals")
    return [number for numbers in ranges for number in numbers]


def _deal_range(text: str) -> range:
    """The deals of one part of a list, such as `7` or `20-30`. The range is empty if the text is not such a part."""
    match = re.fullmatch(rf"({_DEAL})(?:\s*{_RANGE_SIGN}\s*({_DEAL}))?", text)
    if match is None:
        return range(0)
    # If either end is an ms deal, all between are.
    prefix = "ms" if "ms" in text else ""
    first = deal(prefix + re.sub(r"\D", "", match[1]))
    last = deal(prefix + re.sub(r"\D", "", match[2] or match[1]))
    return range(first, last + 1) if first >= 1 else range(0)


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
    head_start_help = "start with the K lowest ranks at home, 0 (default) to 11"
    if head_start_range:
        head_start_help += "; or a range such as 5-9, from which each deal draws"
    group.add_argument(
        "--head-start",
        type=head_starts if head_start_range else head_start,
        default=UNSET,
        metavar="K",
        help=head_start_help,
    )


def add_start(parser: argparse.ArgumentParser) -> "argparse._MutuallyExclusiveGroup":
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
    if out_folder:
        parser.add_argument("--out", metavar="FOLDER", help="a row a deal, a file for each report; run again to resume")
    else:
        parser.add_argument("--out", metavar="FILE", help="a row a deal, as .csv, .jsonl or .json; run again to resume")
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--workers", type=count, metavar="N", help=f"local processes (default: {default})")
    group.add_argument("--ray", metavar="ADDRESS", help="run on the Ray cluster at HOST:PORT, or auto")


def workers(args: argparse.Namespace, worthwhile: bool = True) -> dict[str, Any]:
    """Return the flags of `add_workers` as keyword arguments. By default all cores work, if that is `worthwhile`."""
    processes = args.workers
    if processes is None:
        processes = min(all_cores(), MAX_WORKERS) if worthwhile and args.ray is None else 1
    return {"out": args.out, "ray": args.ray, "workers": processes}


def given(args: argparse.Namespace, names: Sequence[str] = RULE_OPTIONS) -> dict[str, Any]:
    """Return those of the options in `names` that were typed, as keyword arguments."""
    return {name: getattr(args, name) for name in names if hasattr(args, name)}


def is_file(name: str | None) -> bool:
    """Whether what stands in place of GAME is meant as a file."""
    return name is not None and (os.path.isfile(name) or name.lower().endswith(".json"))


def chosen_game(args: argparse.Namespace) -> Game:
    """The game that `add_game` and `add_start` name. In place of GAME a file will do."""
    if args.position is not None:
        return Game.load(args.position, args.game, **given(args))
    if is_file(args.game):
        if args.deal is not None or args.winnable is not None:
            raise ValueError("a file holds its own deal: leave out --deal and --winnable")
        return Game.load(args.game, **given(args))
    if args.game is None:
        raise ValueError("name a game (shady-lanes or indefatigable) or a saved game")
    if args.winnable is not None:
        return winnable_deal(args.game, args.winnable, **given(args))[0]
    return Game(args.game, deal=args.deal, **given(args))


def use_colour() -> bool:
    """Whether to print in colour: in UTF-8, on a terminal unless NO_COLOR is set, or anywhere if FORCE_COLOR is."""
    wanted = os.environ.get("FORCE_COLOR") or (sys.stdout.isatty() and not os.environ.get("NO_COLOR"))
    return bool(wanted) and (sys.stdout.encoding or "").lower().startswith("utf")
