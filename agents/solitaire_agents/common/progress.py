"""A progress bar on standard error, drawn by tqdm."""

import sys
import threading
import warnings
from typing import Any, Self

_SECONDS_BETWEEN_LOG_LINES = 15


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
        self._bar = _new_bar(desc=label, total=total, initial=done) if show else None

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
            self._bar.update(min(done, self._bar.total) - self._bar.n)


class _LogLines:
    """A stream that puts each redrawn bar on a line of its own."""

    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)


def _new_bar(**options: Any) -> Any:
    with warnings.catch_warnings():
        # Without ipywidgets tqdm warns, and draws the bar as text, which serves as well.
        warnings.filterwarnings("ignore", "IProgress not found")
        from tqdm import auto, std

    if sys.stderr.isatty() or "ipykernel" in sys.modules:
        kind, options = auto.tqdm, options | {"dynamic_ncols": sys.stderr.isatty()}
    else:
        seconds = _SECONDS_BETWEEN_LOG_LINES
        kind, options = std.tqdm, options | {"file": _LogLines(), "delay": seconds, "mininterval": seconds}
    # By default tqdm starts a monitor thread, and takes a multiprocessing lock that a killed run would leak.
    plain = type("Bar", (kind,), {"monitor_interval": 0, "_lock": threading.RLock()})
    return plain(unit="", unit_scale=options["total"] >= 100_000, miniters=0, smoothing=0, **options)
