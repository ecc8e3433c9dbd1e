"""A run's history: the CSV log, TensorBoard and the learning curve."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from solitaire_agents.policy.weight_files import read_tensors
from solitaire_agents.training.runs import CHECKPOINT, CURVE, FORMAT, LOG, TENSORBOARD, read_plan
from solitaire_env._shared.files import PathLike, replacing

_COLUMNS = (
    *("steps", "seconds", "win_rate", "mean_cards", "episode_steps", "eval_win_rate", "eval_mean_cards"),
    *("entropy_loss", "value_loss", "approx_kl", "clip_fraction", "explained_variance", "learning_rate", "format"),
)


class History:
    """The checkpoint holds the rows, so the logs of a resumed run have no gap and no overlap."""

    def __init__(self, rows: list[dict[str, float]] | None = None) -> None:
        self.rows = rows or []
        self._board: Any = None

    @property
    def seconds(self) -> float:
        return self.rows[-1]["seconds"] if self.rows else 0.0

    @contextmanager
    def tensorboard(self, folder: Path | None, steps: int) -> Iterator[None]:
        if folder is None:
            yield
            return
        from torch.utils.tensorboard import SummaryWriter

        self._board = SummaryWriter(str(folder / TENSORBOARD), purge_step=steps + 1, flush_secs=10)
        with self._board:
            yield

    def add(self, row: dict[str, float]) -> None:
        self.rows.append(row)
        for name, value in row.items():
            if self._board and name != "steps":
                tag = name.replace("_", "/", 1) if name.startswith("eval_") else f"train/{name}"
                self._board.add_scalar(tag, value, row["steps"])

    def note(self) -> str:
        row = self.rows[-1] if self.rows else {}
        return f"{row['win_rate']:.0%} won, {row['mean_cards']:.1f} cards" if "win_rate" in row else ""

    def write(self, folder: Path) -> None:
        with replacing(folder / LOG) as temporary, temporary.open("w", newline="") as file:
            writer = csv.DictWriter(file, _COLUMNS, lineterminator="\n", extrasaction="ignore")
            writer.writeheader()
            for row in self.rows:
                cells = {name: value if name == "steps" else f"{value:.5g}" for name, value in row.items()}
                writer.writerow(cells | {"format": FORMAT})
        with replacing(folder / CURVE) as temporary:
            self.plot().savefig(temporary, dpi=100)

    def plot(self, figure: Figure | None = None) -> Figure:
        figure = figure or Figure(figsize=(9, 3.2), layout="constrained")
        wins, cards = figure.subplots(1, 2)
        for axes, column, title in ((wins, "win_rate", "Games won"), (cards, "mean_cards", "Cards home")):
            for name, style, label in ((column, "-", "training"), (f"eval_{column}", "o-", "evaluation")):
                rows = [row for row in self.rows if name in row]
                axes.plot([row["steps"] for row in rows], [row[name] for row in rows], style, label=label, ms=4)
            axes.set(title=title, xlabel="steps")
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            axes.grid(alpha=0.3)
        wins.yaxis.set_major_formatter(PercentFormatter(1))
        cards.legend(loc="lower right")
        return figure


def learning_curve(folder: PathLike, figure: Figure | None = None) -> Figure:
    """Plot a run, finished or not, on a new Matplotlib figure or on the one given."""
    read_plan(folder)
    return History(read_tensors(Path(folder, CHECKPOINT))[1].get("history")).plot(figure)
