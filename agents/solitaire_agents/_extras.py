"""Importing the large optional packages: a missing one names its extra, and Ctrl-C never leaves one half imported."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import FrameType

_AGENTS_PACKAGES = ("torch", "stable_baselines3", "sb3_contrib", "tensorboard", "matplotlib", "pandas")
#: The extra that installs each optional package.
_EXTRAS = dict.fromkeys(_AGENTS_PACKAGES, "agents") | {"ray": "ray", "minari": "minari", "h5py": "minari"}


@contextmanager
def explained() -> Iterator[None]:
    """The block in which to import an optional package. Keep it to the imports, as it cannot be interrupted."""
    with naming_extras(), _uninterrupted():
        yield


@contextmanager
def naming_extras() -> Iterator[None]:
    """If an import in the block fails for want of an optional package, say which extra installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in _EXTRAS:
            raise
        extra = _EXTRAS[package]
        raise ModuleNotFoundError(
            f"this needs {package}, from the {extra} extra: "
            f'run pip install ".[{extra}]" in a checkout of solitaire-env',
            name=package,
        ) from None


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back a KeyboardInterrupt until the block ends. A half-imported torch would break a notebook's kernel."""
    interrupts: list[KeyboardInterrupt] = []

    def hold(handler: Callable[[int, FrameType | None], object], number: int, frame: FrameType | None) -> None:
        try:
            handler(number, frame)
        except KeyboardInterrupt as interrupt:
            interrupts.append(interrupt)

    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            handler = signal.getsignal(number)
            if callable(handler) and threading.current_thread() is threading.main_thread():
                stack.callback(signal.signal, number, handler)
                signal.signal(number, partial(hold, handler))
        yield
    if interrupts:
        raise interrupts[0]
