"""A progress bar and notes on standard error. If that is closed or full they go quiet, and the work goes on."""

import io
import sys
import threading
import warnings
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from tqdm import tqdm

_SECONDS_BETWEEN_LOG_LINES = 15


def say(text: str) -> None:
    """Write a line to standard error, if it can be written."""
    _Stderr().write(f"{text}\n")


class Progress:
    """Shows how far a job has come. Use it in a `with` block.

    A terminal gets one line that is redrawn, and a notebook a widget if ipywidgets is installed. A log gets a plain
    line every 15 seconds, and so nothing from a short job.

    Args:
        label: The text before the bar.
        total: The amount of work, in any unit.
        done: How much of it was done before this run. It does not count towards the rate.
        show: False shows nothing.
    """

    def __init__(self, label: str, total: int, done: int = 0, show: bool = True) -> None:
        self._total = total
        self._bar = _new_bar(label, total, done) if show else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def update(self, done: int, note: str = "") -> None:
        """Move the bar.

        Args:
            done: The work done so far, in all.
            note: Text for the end of the line. By default the last note stays.
        """
        if self._bar is not None:
            if note:
                self._bar.set_postfix_str(note, refresh=False)
            self._bar.update(min(done, self._total) - self._bar.n)


class _Stderr:
    """Standard error, as a stream that never raises."""

    def __init__(self) -> None:
        self.encoding = getattr(sys.stderr, "encoding", None) or "ascii"

    def write(self, text: str) -> None:
        stream: Any = sys.stderr
        if stream is None:
            return
        # RuntimeError: a signal's handler has cut into another write.
        with suppress(OSError, ValueError, RuntimeError):
            if stream is sys.__stderr__ and isinstance(stream, io.TextIOWrapper):
                # Text that failed would stay in the stream's buffer, and Python would then exit with status 120.
                stream.flush()
                raw: Any = getattr(stream.buffer, "raw", stream.buffer)
                raw.write(text.encode(self.encoding, "replace"))
            else:
                stream.write(text)
                stream.flush()

    def isatty(self) -> bool:
        with suppress(ValueError, AttributeError):
            return sys.stderr.isatty()
        return False

    def fileno(self) -> int:
        return sys.stderr.fileno()


class _LogLines(_Stderr):
    """Puts each redrawn bar on a line of its own."""

    def write(self, text: str) -> None:
        if text.strip():
            super().write(f"{text.strip()}\n")


def _new_bar(label: str, total: int, done: int) -> "tqdm":
    with warnings.catch_warnings():
        # Without ipywidgets tqdm warns, and draws the bar as text, which serves as well.
        warnings.filterwarnings("ignore", "IProgress not found")
        from tqdm.auto import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        # By default tqdm starts a monitor thread, and takes a multiprocessing lock that a killed run would leak.
        monitor_interval = 0
        _lock = threading.RLock()

    stream = _Stderr()
    if stream.isatty() or "ipykernel" in sys.modules:
        output = {"file": stream, "dynamic_ncols": stream.isatty()}
    else:
        output = {"file": _LogLines(), "delay": _SECONDS_BETWEEN_LOG_LINES, "mininterval": _SECONDS_BETWEEN_LOG_LINES}
    return Bar(
        desc=label, total=total, initial=done, unit="", unit_scale=total >= 100_000, miniters=0, smoothing=0, **output
    )
