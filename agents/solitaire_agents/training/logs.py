"""The logs that a run writes from its history: `progress.csv`, TensorBoard's events and `curve.png`."""

import csv
import time
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from solitaire_agents._extras import explained
from solitaire_agents.common.run_info import CURVE, FORMAT, LOG, TENSORBOARD, RunRecord
from solitaire_agents.training.curve_data import SeedLog
from solitaire_env.utils.files import read_lines, replacing

#: All the rows that a run has logged. Its checkpoint holds them, so a resumed run's logs have no gap and no overlap.
Rows: TypeAlias = Sequence[Mapping[str, float]]

_COUNTS = ("steps", "moves")
#: The first columns of every log. The learner's losses, and what callbacks record, follow them.
_COLUMNS = (*_COUNTS, "seconds", "win_rate", "mean_cards", "episode_steps", "eval_win_rate", "eval_mean_cards")


def progress_note(rows: Rows) -> str:
    """Return the latest results in a few words, for the progress bar."""
    if not rows or "win_rate" not in rows[-1]:
        return ""
    return f"{rows[-1]['win_rate']:.0%} won, {rows[-1]['mean_cards']:.1f} cards"


class Logs:
    """Writes the logs of one run. One that cannot be written gets a warning, and never ends the run.

    Args:
        folder: The run's folder.
        run: The contents of its `run.json`.
    """

    def __init__(self, folder: Path, run: RunRecord) -> None:
        self._folder = folder
        self._run = run
        self._events: _Events | None = None
        self._failed: set[str] = set()

    def write(self, rows: Rows, names: Iterable[str] = (LOG, TENSORBOARD, CURVE)) -> None:
        """Bring the logs with these names up to date."""
        rows = [{column: value for column, value in row.items() if value is not None} for row in rows]
        writers = {LOG: self._write_table, TENSORBOARD: self._write_events, CURVE: self._write_curve}
        for name in names:
            try:
                writers[name](rows)
            except (OSError, ValueError, ModuleNotFoundError) as error:
                if name not in self._failed:
                    self._failed.add(name)
                    warnings.warn(f"{self._folder / name} was not written, and training goes on: {error}", stacklevel=2)

    def catch_up(self, rows: Rows) -> None:
        """Write `progress.csv` only if it lacks rows, as when another program held it open at the end of the run."""
        path = self._folder / LOG
        with suppress(ValueError):
            if not path.exists() or sum(1 for _ in read_lines(path)) <= len(rows):
                self.write(rows, [LOG])

    def close(self) -> None:
        """End the thread of TensorBoard's writer."""
        if self._events and TENSORBOARD not in self._failed:
            self._events.close()
        self._events = None

    def _write_table(self, rows: Rows) -> None:
        columns = list(dict.fromkeys([*_COLUMNS, *(column for row in rows for column in row), "format"]))
        with replacing(self._folder / LOG) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, columns, lineterminator="\n")
            writer.writeheader()
            for row in rows:
                cells = {column: int(value) if column in _COUNTS else f"{value:.5g}" for column, value in row.items()}
                writer.writerow(cells | {"format": FORMAT})

    def _write_events(self, rows: Rows) -> None:
        # TensorBoard's writer does not recover from an error. A resumed run writes all the events again.
        if rows and TENSORBOARD not in self._failed:
            self._events = self._events or _Events(self._folder / TENSORBOARD, time.time() - rows[-1]["seconds"])
            self._events.write(rows)

    def _write_curve(self, rows: Rows) -> None:
        with explained():
            # Matplotlib would import its PNG backend later, where Ctrl-C could leave it half imported.
            import matplotlib.backends.backend_agg  # noqa: F401

            from solitaire_agents.training.curves import draw_methods

        figure = draw_methods({"": [SeedLog.of_run(self._folder.name, self._run, rows)]})
        with replacing(self._folder / CURVE) as temporary:
            figure.savefig(temporary, dpi=100)


class _Events:
    """A new file of TensorBoard events, which gets a run's whole history. `began` is the time of its step 0."""

    def __init__(self, folder: Path, began: float) -> None:
        with explained():
            from tensorboard.compat.proto.event_pb2 import Event, SessionLog
            from tensorboard.summary.writer.event_file_writer import EventFileWriter

            folder.mkdir(exist_ok=True)
            self._writer = EventFileWriter(str(folder))  # It imports TensorFlow, if that is installed.
        self._new_event = Event
        self._began = began
        self._rows_written = 0
        # This tells TensorBoard to drop what the run's earlier files hold.
        self._writer.add_event(Event(session_log=SessionLog(status=SessionLog.START)))

    def write(self, rows: Rows) -> None:
        for row in rows[self._rows_written :]:
            event = self._new_event(wall_time=self._began + row["seconds"], step=int(row["steps"]))
            for column, value in row.items():
                if column != "steps":
                    event.summary.value.add(tag=_tag(column), simple_value=value)
            self._writer.add_event(event)
        self._writer.flush()
        self._rows_written = len(rows)

    def close(self) -> None:
        self._writer.close()


def _tag(column: str) -> str:
    """A column's name in TensorBoard, which groups charts by what comes before the slash."""
    if "/" in column:
        return column
    return column.replace("_", "/", 1) if column.startswith("eval_") else f"train/{column}"
