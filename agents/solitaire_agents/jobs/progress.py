"""A progress bar on standard error. It needs no package, so that `solitaire solve` runs on the core alone."""

import shutil
import sys
import time
from datetime import timedelta
from typing import Self


class Progress:
    """Redraws one line in a terminal or a notebook, and adds a line now and then to a log."""

    def __init__(self, label: str, total: int, done: int = 0, show: bool = True) -> None:
        self._label, self._total, self._first, self._show = label, total, done, show
        self._done, self._note = done, ""
        self._live = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._began = self._drawn = time.monotonic()
        self._width, self._shown = 0, -1

    def __enter__(self) -> Self:
        if self._live:
            self._draw()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error is None and (self._live or self._shown != self._done):
            self._draw()
        if self._show and self._live:
            print(file=sys.stderr)

    def update(self, done: int, note: str = "") -> None:
        self._done, self._note = done, note or self._note
        if time.monotonic() - self._drawn > (0.2 if self._live else 15):
            self._draw()

    def _draw(self) -> None:
        self._drawn, self._shown = time.monotonic(), self._done
        if not self._show:
            return
        share, spent = min(self._done / max(self._total, 1), 1), self._drawn - self._began
        clock = str(timedelta(seconds=round(spent)))
        if self._first < self._done < self._total:
            left = spent * (self._total - self._done) / (self._done - self._first)
            clock = f"{timedelta(seconds=round(left))} left"
        bar = "#" * int(16 * share)
        line = f"{self._label} {share:4.0%} |{bar:16}| {self._done:,}/{self._total:,} {clock} {self._note}".rstrip()
        if self._live:
            line = line[: shutil.get_terminal_size((120, 24)).columns - 1]
            print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)
            self._width = len(line)
        else:
            print(line, file=sys.stderr, flush=True)
