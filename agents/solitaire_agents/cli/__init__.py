"""The `solitaire` command. Torch is imported only by what needs it."""

import io
import os
import sys
from collections.abc import Sequence

import solitaire_env
from solitaire_agents._extras import explained
from solitaire_agents.cli import evaluate, play, solve, train, watch
from solitaire_agents.cli.arguments import Parser


def build_parser() -> Parser:
    parser = Parser(
        prog="solitaire",
        description="Shady Lanes and Indefatigable: train, evaluate, solve, play and watch.",
        epilog="example:\n  solitaire train indefatigable\n  solitaire solve --help",
    )
    parser.add_argument("--version", action="version", version=solitaire_env.__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for module in (train, evaluate, solve, play, watch):
        summary, _, examples = (module.__doc__ or "").partition("\n\n")
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=summary.replace("%", "%%"), description=summary, epilog=examples)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    args = build_parser().parse_args(argv)
    try:
        with explained():
            args.run(args)
            sys.stdout.flush()
    except KeyboardInterrupt:
        print(f"\nsolitaire {args.command}: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ValueError, TypeError, OSError, ModuleNotFoundError, RuntimeError, MemoryError) as error:
        print(f"solitaire {args.command}: {Parser.one_line(str(error) or type(error).__name__)}", file=sys.stderr)
        return 1
    return 0
