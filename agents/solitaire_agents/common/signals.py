"""Ctrl-C and SIGTERM, which stop long work in the same way: by KeyboardInterrupt, once the work is saved."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from solitaire_agents.common.progress import say


def exit_status(interrupt: KeyboardInterrupt) -> int:
    """Return the status that a shell reports for a program which the signal behind `interrupt` has ended."""
    return 128 + (signal.SIGTERM if interrupt.args == ("SIGTERM",) else signal.SIGINT)


@contextmanager
def interruptible() -> Iterator[None]:
    """Let SIGTERM raise KeyboardInterrupt, unless the program handles it. A notebook shows no traceback for either."""
    try:
        with _handling(signal.SIGTERM, signal.SIG_DFL, _interrupt):
            yield
    except KeyboardInterrupt as interrupt:
        # IPython calls this for the lines to show. A subclass would change how a plain script exits.
        vars(interrupt)["_render_traceback_"] = lambda: ["Interrupted."]
        raise


@contextmanager
def deferred(note: str = "") -> Iterator[list[KeyboardInterrupt]]:
    """Collect interrupts in a list, for the block to stop at a safe point, and raise the first when it ends.

    A second Ctrl-C interrupts at once.

    Args:
        note: What to tell the user as soon as the first interrupt comes.
    """
    interrupts: list[KeyboardInterrupt] = []

    def collect(number: int, _: object) -> None:
        if interrupts and number == signal.SIGINT:
            raise KeyboardInterrupt
        if note and not interrupts:
            say(f"\n{note}")
        interrupts.append(KeyboardInterrupt("SIGTERM") if number == signal.SIGTERM else KeyboardInterrupt())

    with _handling(signal.SIGINT, signal.default_int_handler, collect), _handling(signal.SIGTERM, _interrupt, collect):
        yield interrupts
    if interrupts:
        raise interrupts[0]


def ignore_interrupts() -> None:
    """For a worker. A terminal or a scheduler signals every process of a job, and the parent decides how to stop."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: None)  # The programs that it starts would inherit SIG_IGN.


def _interrupt(*_: object) -> None:
    # `timeout` and some schedulers send SIGTERM twice, and the second must not cut the clean-up short.
    if not isinstance(sys.exception(), KeyboardInterrupt | GeneratorExit):
        raise KeyboardInterrupt("SIGTERM")


@contextmanager
def _handling(
    number: int, usual: signal.Handlers | Callable[..., None], handler: Callable[..., None]
) -> Iterator[None]:
    """Use `handler` for a signal during the block, if its handler is `usual` and this is the main thread."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(number) != usual:
        yield
        return
    signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, usual)


def _reset_in_child() -> None:
    """A process that the user's code forks must still end on SIGTERM, as `Pool.terminate` relies on that."""
    if getattr(signal.getsignal(signal.SIGTERM), "__module__", None) == __name__:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_reset_in_child)
