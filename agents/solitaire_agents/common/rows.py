"""Result files with one row a deal, as CSV, JSON Lines or JSON. They grow row by row, and can be resumed.

Every row ends with a cell `format`, so a row that has it is whole. A `.json` file is `{"format": N, "rows": [...]}`,
with a row on each line. It cannot grow, so until its job ends the rows wait beside it in `NAME.json.part.jsonl`.
"""

import csv
import io
import itertools
import json
import os
import re
import reprlib
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, Literal, TypeAlias, get_args, get_origin

from solitaire_agents.common.spreadsheets import MAX_ROW_BYTES, CsvTable, open_table, parse_float, parse_int
from solitaire_agents.legacy import upgrade_row
from solitaire_env.utils.files import PathLike, check_format, check_writable, locked, read_json, read_lines, replacing

Row: TypeAlias = dict[str, Any]
#: Each column's type: `int`, `float`, `bool`, `str`, `list` of moves or a `Literal`; `X | None` if it may be empty.
Columns: TypeAlias = Mapping[str, object]
#: Takes a row that was read, and returns it completed, or raises a ValueError that says what is wrong with it.
Check: TypeAlias = Callable[[Row], Row]

FORMAT = 3
#: The limit for a `.json` file that another program has laid out anew, and that must therefore be read whole.
MAX_JSON_BYTES = 1_000_000_000
#: In a row that is to be written again, this key holds the cells of the columns that a user has added.
_ADDED_CELLS = "added cells"
#: How each of our rows starts in JSON.
_ROW_START = '{"deal'
_LIST_MARKS = str.maketrans("[],'\"", "     ")
_EXPECTED: dict[object, str] = {
    bool: "true or false",
    int: "a whole number with all its digits and no separators",
    float: "a number",
    str: "a text",
}
#: A spreadsheet runs a cell that starts with one of these as a formula, unless an apostrophe comes first.
_FORMULA_STARTS = tuple("=+-@'\t\r\n ")


def kind_of(path: PathLike) -> str:
    """Return a result file's suffix in lower case: ".csv", ".jsonl" or ".json". Any other raises ValueError."""
    kind = Path(path).suffix.lower()
    if kind not in (".csv", ".jsonl", ".json"):
        raise ValueError(f"{os.fspath(path)} must end in .csv, .jsonl or .json")
    return kind


def read_rows(path: PathLike, columns: Columns, check: Check | None = None, *, resuming: bool = False) -> Iterator[Row]:
    """Yield the rows of a file, one at a time.

    Args:
        path: The file.
        columns: The columns that each row must have. Others are left out.
        check: A further check of each row.
        resuming: Whether the file is to be written again. Then a last line that a kill cut short is skipped, and the
            cells of columns that a user has added stay with their row.

    Raises:
        ValueError: For a row that is not valid. The message names its line.
    """
    kind = kind_of(path)
    table = _open_csv(path) if kind == ".csv" else None
    records: Iterable[tuple[str, Any]]
    if table:
        records = ((f"line {number}", cells) for number, cells in table.rows(skip_cut_row=resuming))
    elif kind == ".json":
        records = _json_records(path)
    else:
        records = _json_lines(enumerate(read_lines(path, longest=MAX_ROW_BYTES), 1), skip_cut_row=resuming)

    cells: Any
    for place, cells in records:
        where = f"{os.fspath(path)}, {place}"
        row = _typed_row(cells, columns, table, where)
        try:
            row = check(row) if check else row
        except ValueError as error:
            raise ValueError(f"{where}: {error}") from None
        if resuming:
            row[_ADDED_CELLS] = {name: cell for name, cell in cells.items() if _is_added(name, columns)}
        yield row


def write_rows(path: PathLike, columns: Columns, rows: Iterable[Row]) -> None:
    """Replace a file with these rows, whole or not at all. It raises ValueError if a job is writing to the file."""
    layout = _Layout(kind_of(path), columns)
    check_writable(path)
    with locked(path):
        _write_file(path, layout.top(), map(layout.line, rows))


def set_aside(path: PathLike) -> Path:
    """Rename a file to `NAME.bak-N.EXT`, or a folder to `NAME.bak-N`, with the lowest free N. Return the new path."""
    path = Path(path)
    if path.name in ("", ".."):
        path = path.resolve()
    suffix = "" if path.is_dir() else path.suffix
    stem = path.name.removesuffix(suffix)
    candidates = (path.with_name(f"{stem}.bak-{number}{suffix}") for number in itertools.count(1))
    backup = next(free for free in candidates if not os.path.lexists(free) and not _journal_of(free).exists())
    if _journal_of(path) != path and _journal_of(path).exists():
        _journal_of(path).rename(_journal_of(backup))
        if not path.exists():
            return backup
    return path.rename(backup)


class RowFile:
    """A result file that is being filled. Hold `locked(path)`, and call `recover`, `append` and `finish` in turn.

    Titles and columns that a user has added to the file are kept.

    Args:
        path: A `.csv`, `.jsonl` or `.json` file. It need not exist.
        columns: The columns of its rows.
        settings: Cells that every row must have. A file with other values in them is refused.
        check: A further check of each row that is there already.
    """

    def __init__(self, path: PathLike, columns: Columns, settings: Row, check: Check | None = None) -> None:
        check_writable(path)
        self.path = Path(path)
        self._columns = columns
        self._settings = settings
        self._check = check
        self._journal = _journal_of(self.path)
        self._layout = _Layout(kind_of(self._journal), columns)
        #: Where each deal's row starts in the journal, and its length.
        self._spans: dict[int, tuple[int, int]] = {}

    def first_row(self) -> Row | None:
        """Return the first row that is there already, unchecked, or None if there is none."""
        return next(self._stored_rows(check=None), None)

    def recover(self) -> Iterator[Row]:
        """Yield the rows that are there already, and leave the file clean to append to."""
        if self._layout.kind == ".csv" and self.path.exists():
            self._layout = _Layout(".csv", self._columns, _open_csv(self.path))
        with replacing(self._journal) as temporary, temporary.open("wb") as file:
            file.write(self._layout.top())
            for row in self._stored_rows(self._check):
                self._check_settings(row)
                if row["deal"] not in self._spans:
                    self._write(file, row)
                    del row[_ADDED_CELLS]
                    yield row

    def append(self, rows: Iterable[Row]) -> None:
        """Add rows to the end of the file."""
        try:
            with self._journal.open("ab") as file:
                for row in rows:
                    self._write(file, row)
        except OSError as error:
            raise OSError(error.errno, f"{error.strerror}; the rows so far are kept", str(self._journal)) from None

    def finish(self) -> None:
        """Put the rows in the order of their deals, so that the file does not depend on which worker was first."""
        _write_file(self.path, self._layout.top(), self._sorted_lines())
        if self._journal != self.path:
            self._journal.unlink()

    def _stored_rows(self, check: Check | None) -> Iterator[Row]:
        for path in dict.fromkeys([self.path, self._journal]):
            if path.exists():
                yield from read_rows(path, self._columns, check, resuming=True)

    def _check_settings(self, row: Row) -> None:
        for name, value in self._settings.items():
            if row[name] not in (value, _plain_text(str(value))):
                raise ValueError(
                    f"{self.path} holds results for {name}={row[name]!r}, not {value!r}: choose another file"
                )

    def _write(self, file: BinaryIO, row: Row) -> None:
        line = self._layout.line(row)
        self._spans[row["deal"]] = (file.tell(), len(line))
        file.write(line)

    def _sorted_lines(self) -> Iterator[bytes]:
        with self._journal.open("rb") as file:
            for _, (start, length) in sorted(self._spans.items()):
                file.seek(start)
                yield file.read(length)


def _journal_of(path: Path) -> Path:
    """The file to which a job appends the rows of `path`."""
    return path.with_name(f"{path.name}.part.jsonl") if path.suffix.lower() == ".json" else path


def _open_csv(path: PathLike) -> CsvTable | None:
    return open_table(path, ["deal"])


def _is_added(name: str, columns: Columns) -> bool:
    return name not in columns and name not in ("format", "")


def _plain_text(text: str) -> str:
    """The text with whole accented letters and plain spaces, which other programs may have replaced."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def _json_records(path: PathLike) -> Iterator[tuple[str, object]]:
    """A JSON document's rows. Parsed whole, it takes many times its size in memory, so ours is read line by line."""
    if _has_our_layout(path):
        lines = enumerate(read_lines(path, longest=MAX_JSON_BYTES), 1)
        yield from _json_lines((number, line) for number, line in lines if line.startswith(_ROW_START))
        return
    document = read_json(path, MAX_JSON_BYTES)
    rows = document.get("rows") if isinstance(document, dict) else document  # pandas writes the bare list.
    if not isinstance(rows, list):
        raise ValueError(f"{os.fspath(path)} is not a file of results: it has no 'rows'")
    yield from ((f"row {number}", row) for number, row in enumerate(rows, 1))


def _has_our_layout(path: PathLike) -> bool:
    lines = (line.rstrip() for line in read_lines(path, longest=MAX_JSON_BYTES))
    if not re.fullmatch(r'\{"format": \d+, "rows": \[', next(lines, "")):
        return False
    others = (line for line in lines if line and not (line.startswith(_ROW_START) and line.endswith(("}", "},"))))
    return list(itertools.islice(others, 2)) == ["]}"]


def _json_lines(lines: Iterable[tuple[int, str]], skip_cut_row: bool = False) -> Iterator[tuple[str, object]]:
    """The value on each line, or None where it is not JSON. Blank lines and comments are skipped."""
    for number, line in lines:
        text = line.strip(" \t\n,\x1a")
        if not text or text.startswith(("#", "//", "```")):
            continue
        try:
            cells = json.loads(text)
        except (ValueError, RecursionError):
            if skip_cut_row and not line.endswith("\n") and _ROW_START.startswith(text[: len(_ROW_START)]):
                return
            cells = None
        yield f"line {number}", cells


def _typed_row(cells: object, columns: Columns, table: CsvTable | None, where: str) -> Row:
    """A row of today's format, with a value of the right type in every column. `table` is the file, if it is CSV."""
    if not isinstance(cells, dict) or "format" not in cells:
        raise ValueError(f"{where} is not a row of results: each is one CSV row or JSON object, with a format")
    row: Row = {}
    for name, kind in {"format": int, **columns}.items():
        if name in cells:
            try:
                row[name] = _typed(cells[name], kind, table, exact=name == "deal")
            except ValueError as expected:
                raise ValueError(f"{where}: {name} must be {expected}, not {reprlib.repr(cells[name])}") from None
        if name == "format":
            check_format(where, row[name], FORMAT)
    if row["format"] < FORMAT:
        row = upgrade_row(row, row["format"])
    try:
        return {name: row[name] for name in columns}
    except KeyError as missing:
        raise ValueError(f"{where} has no column {missing}") from None


def _typed(cell: object, kind: object, table: CsvTable | None, exact: bool) -> Any:
    """The cell as a value of this kind, or a ValueError that says what it must be. `exact` is as for `parse_int`."""
    if kind is str and isinstance(cell, str):
        return _plain_text(_unescaped(cell.strip()) if table else cell)
    if kind is list:
        # pandas writes a list as ['t1-f', 'draw']. A new string for each move would take seven times the memory.
        moves = cell if isinstance(cell, list) else str(cell).translate(_LIST_MARKS).split()
        return list(map(sys.intern, map(str, moves)))
    if type(cell) is kind:
        return cell
    text = "" if cell is None else str(cell).strip().lower()
    if get_origin(kind) is Literal:
        if text not in get_args(kind):
            raise ValueError(" or ".join(get_args(kind)))
        return text
    if get_args(kind):
        return _typed(cell, get_args(kind)[0], table, exact) if text else None
    value: object = None
    if kind is bool:
        value = {"true": True, "false": False}.get(text)
    elif kind is int:
        value = parse_int(text, table.thousands_mark if table else "", exact)
    elif kind is float:
        value = parse_float(text)
    if value is None:
        raise ValueError(_EXPECTED[kind])
    return value


class _Layout:
    """Turns rows into the lines of a file of this `kind`. It keeps the titles and added columns of `table`."""

    def __init__(self, kind: str, columns: Columns, table: CsvTable | None = None) -> None:
        self.kind = kind
        self._columns = columns
        self._titles = table.titles if table else []
        headings = zip(table.names, table.headings, strict=True) if table else ()
        self._added_headings = {name: heading for name, heading in headings if _is_added(name, columns)}

    def top(self) -> bytes:
        """What stands above the rows: in a CSV file, the titles and the header."""
        if self.kind != ".csv":
            return b""
        titles = "".join(f"{title}\n" for title in self._titles)
        return (titles + _csv_line([*self._columns, *self._added_headings.values(), "format"])).encode()

    def line(self, row: Row) -> bytes:
        """One row, with its line end."""
        cells = {name: row[name] for name in self._columns}
        added = row.get(_ADDED_CELLS, {})
        if self.kind == ".csv":
            added_cells = [added.get(name, "") for name in self._added_headings]
            text = _csv_line([*map(_csv_cell, cells.values()), *added_cells, FORMAT])
        else:
            text = json.dumps(cells | added | {"format": FORMAT}, separators=(",", ":")) + "\n"
        if len(text) > MAX_ROW_BYTES:
            raise ValueError(f"deal {row['deal']} has too many moves for a result file: lower max_episode_steps")
        return text.encode()


def _csv_line(cells: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(cells)
    return text.getvalue()


def _csv_cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return "'" + value if value.startswith(_FORMULA_STARTS) else value
    if isinstance(value, list):
        return " ".join(value)
    return str(value).lower()


def _unescaped(cell: str) -> str:
    """A text without the apostrophe that `_csv_cell` put before it."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


def _write_file(path: PathLike, top: bytes, lines: Iterable[bytes]) -> None:
    with replacing(path) as temporary, temporary.open("wb") as file:
        if kind_of(path) != ".json":
            file.write(top)
            file.writelines(lines)
            return
        file.write(b'{"format": %d, "rows": [' % FORMAT)
        separator = b"\n"
        for line in lines:
            file.write(separator + line.rstrip())
            separator = b",\n"
        file.write(b"\n]}\n")
