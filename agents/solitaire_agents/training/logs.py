"""A run's history, and the logs that are written from it: CSV, TensorBoard and the curve."""

import csv
import os
import sys
import time
import warnings
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from solitaire_agents._extras import explained
from solitaire_agents.training.plans import FORMAT, Plan
from solitaire_agents.training.runs import CURVE, LOG, TENSORBOARD
from solitaire_env.utils.files import read_lines, replacing

#: The first columns of every log. The learner's losses, and what callbacks record, follow them.
_COLUMNS = ("steps", "seconds", "win_rate", "mean_cards", "episode_steps", "eval_win_rate", "eval_mean_cards")


class History:
    """The rows of a run's log. The checkpoint holds them, so the logs of a resumed run have no gap and no overlap."""

    def __init__(self, rows: list[dict[str, float]] | None = None) -> None:
        self.rows = rows or []

    @property
    def seconds(self) -> float:
        """How long the run has trained."""
        return self.rows[-1]["seconds"] if self.rows else 0.0

    def note(self) -> str:
        """The latest results, in a few words for the progress bar."""
        row = self.rows[-1] if self.rows else {}
        return f"{row['win_rate']:.0%} won, {row['mean_cards']:.1f} cards" if "win_rate" in row else ""


class Logs:
    """Writes the logs of one run. One that cannot be written gets a warning, and never ends the run."""

    def __init__(self, folder: Path, plan: Plan) -> None:
        self._folder, self._plan = folder, plan
        self._rows_written, self._began = 0, 0.0
        self._warned: set[str] = set()

    def write(self, history: History, names: tuple[str, ...] = (LOG, TENSORBOARD, CURVE)) -> None:
        """Bring the logs with these names up to date."""
        writers = {LOG: self._write_table, TENSORBOARD: self._write_events, CURVE: self._write_curve}
        for name in names:
            try:
                with explained():
                    writers[name](history)
            except (OSError, ValueError, ModuleNotFoundError) as error:
                if name not in self._warned:
                    self._warned.add(name)
                    warnings.warn(f"{self._folder / name} was not written, and training goes on: {error}", stacklevel=2)

    def catch_up(self, history: History) -> None:
        """Write `progress.csv` only if it lacks rows, as when another program held it open at the end of the run."""
        with suppress(ValueError):
            if sum(1 for _ in read_lines(self._folder / LOG)) <= len(history.rows):
                self.write(history, (LOG,))

    def _write_table(self, history: History) -> None:
        columns = list(dict.fromkeys([*_COLUMNS, *(name for row in history.rows for name in row), "format"]))
        table = replacing(self._folder / LOG, or_overwrite=True)
        with table as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, columns, lineterminator="\n")
            writer.writeheader()
            for row in history.rows:
                cells = {name: value if name == "steps" else f"{value:.5g}" for name, value in row.items()}
                writer.writerow(cells | {"format": FORMAT})

    @cached_property
    def _events(self) -> Path:
        """This process's file of TensorBoard events."""
        folder, suffix = self._folder / TENSORBOARD, f".{time.time():.6f}.{os.getpid()}"
        folder.mkdir(exist_ok=True)
        if "wandb" not in sys.modules:
            return folder / f"events.out.tfevents{suffix}"
        # With sync_tensorboard, wandb reads only the files that this class creates. It imports TensorFlow if it can.
        from tensorboard.summary.writer.event_file_writer import EventFileWriter

        EventFileWriter(str(folder), filename_suffix=suffix).close()
        return next(folder.glob(f"*{suffix}"))

    def _write_events(self, history: History) -> None:
        # TensorBoard's own writers work in a thread, from which a full disk cannot be caught.
        from tensorboard.compat.proto.event_pb2 import Event, SessionLog
        from tensorboard.compat.proto.summary_pb2 import Summary
        from tensorboard.summary.writer.record_writer import RecordWriter

        events = []
        if not self._began:
            # This file holds the whole history, so START tells TensorBoard to drop what earlier files held.
            self._began = time.time() - history.seconds
            events += [Event(file_version="brain.Event:2"), Event(session_log=SessionLog(status=SessionLog.START))]
        for row in history.rows[self._rows_written :]:
            values = [Summary.Value(tag=_tag(name), simple_value=row[name]) for name in row if name != "steps"]
            when = self._began + row["seconds"]
            events.append(Event(wall_time=when, step=int(row["steps"]), summary=Summary(value=values)))
        with self._events.open("ab") as file:
            for event in events:
                RecordWriter(file).write(event.SerializeToString())
        self._rows_written = len(history.rows)

    def _write_curve(self, history: History) -> None:
        from solitaire_agents.training.curves import Run, draw_curves

        with replacing(self._folder / CURVE, or_overwrite=True) as temporary:
            draw_curves({"": [Run(self._plan, history.rows)]}).savefig(temporary, dpi=100)


def _tag(column: str) -> str:
    """A column's name in TensorBoard, which groups charts by what comes before the slash."""
    if "/" in column:
        return column
    return column.replace("_", "/", 1) if column.startswith("eval_") else f"train/{column}"
