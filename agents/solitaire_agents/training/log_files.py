"""Reading a run's `progress.csv`, as it was written or as a spreadsheet saved it, or a user's own file like it."""

import math
import re
import reprlib
import unicodedata
from pathlib import Path

from solitaire_agents.common.spreadsheets import open_table
from solitaire_agents.training.plans import FORMAT
from solitaire_env.utils.files import check_format

_RESULTS = ("win_rate", "mean_cards", "eval_win_rate", "eval_mean_cards")
_COLUMNS = ("steps", "format", *_RESULTS)
_LARGEST = 1e15
#: What programs and spreadsheets write for no figure, such as a win rate before the first game has ended.
_EMPTY = ("", "nan", "none", "na", "n/a", "#n/a")


def read_log(path: Path) -> list[dict[str, float]]:
    """The steps and the results of each row, in the order of the steps. Empty cells and other columns are left out."""
    header = open_table(path, ["steps"])
    if header is None or set(header.names).isdisjoint(_RESULTS):
        raise ValueError(f"{path} is not a training log: it needs a column steps, and one of {', '.join(_RESULTS)}")
    rows = []
    for number, cells in header.rows():
        where = f"{path}, line {number}"
        texts = {name: unicodedata.normalize("NFKC", cells.get(name, "")).strip() for name in _COLUMNS}
        row = {name: _number(cell, name, where) for name, cell in texts.items() if cell.lower() not in _EMPTY}
        if "format" in row:
            check_format(where, int(row.pop("format")), FORMAT)
        if "steps" in row:
            rows.append(row)
        elif row:
            raise ValueError(f"{where} has no steps")
    return sorted(rows, key=lambda row: row["steps"])


def _number(cell: str, name: str, where: str) -> float:
    # Steps are whole, so a mark before three digits parts thousands. In any other column a comma is a decimal point.
    thousands = name == "steps" and re.fullmatch(r"[1-9]\d{0,2}(?:[,.\s'’]\d{3})+", cell)
    try:
        value = float(re.sub(r"\D", "", cell) if thousands else cell.removesuffix("%").replace(",", "."))
    except ValueError:
        value = math.nan
    value /= 100 if cell.endswith("%") else 1
    if not 0 <= value <= (1 if name.endswith("rate") else _LARGEST):
        raise ValueError(f"{where}: {name} cannot be {reprlib.repr(cell)}")
    return value
