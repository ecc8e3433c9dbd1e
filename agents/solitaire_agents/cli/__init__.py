"""The `solitaire` command. Torch is imported only by what needs it."""

import io
import os
import sys
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import solitaire_env
from solitaire_agents._extras import naming_extras
from solitaire_agents.cli import benchmark, evaluate, play, solve, train, watch
from solitaire_agents.cli.arguments import Parser
from solitaire_agents.common.processes import collect_garbage_seldom
from solitaire_agents.common.progress import say
from solitaire_agents.common.signals import exit_status, interruptible


def build_parser() -> Parser:
    """Return the parser. A command is a module with `add_arguments` and `run`, whose docstring is its help."""
    parser = Parser(
        prog="solitaire",
        description="Shady Lanes and Indefatigable: train, evaluate, benchmark, solve, play and watch.",
        epilog="example:\n  solitaire train indefatigable\n  solitaire solve --help",
    )
    parser.add_argument("--version", action="version", version=solitaire_env.__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for module in (train, evaluate, benchmark, solve, play, watch):
        summary, _, examples = (module.__doc__ or "").partition("\n\n")
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=summary.replace("%", "%%"), description=summary, epilog=examples)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, by default the program's own, and return its exit status."""
    if argv is None:
        collect_garbage_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    args = build_parser().parse_args(argv)
    prefix = f"solitaire {args.command}"
    try:
        with interruptible(), naming_extras(), _warnings_as_lines(prefix):
            args.run(args)
            sys.stdout.flush()
    except KeyboardInterrupt as interrupt:
        say(f"\n{prefix}: interrupted")
        return exit_status(interrupt)
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would fail again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ValueError, TypeError, OSError, ModuleNotFoundError, RuntimeError, MemoryError) as error:
        if hasattr(error, "from_user_code"):
            say("".join(traceback.format_exception(error)).rstrip())
        say(f"{prefix}: {Parser.one_line(str(error) or type(error).__name__)}")
        return 1
    return 0


@contextmanager
def _warnings_as_lines(prefix: str) -> Iterator[None]:
    """Show a warning as one line, without the file and the code that it came from."""

    def as_line(message: Warning | str, *_: object, **__: object) -> str:
        return f"{prefix}: warning: {Parser.one_line(str(message))}\n"

    usual = warnings.formatwarning
    warnings.formatwarning = as_line
    try:
        yield
    finally:
        warnings.formatwarning = usual
