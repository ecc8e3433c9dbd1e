"""Result files with one row a deal, as CSV, JSON Lines or JSON. They grow row by row, and can be resumed."""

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
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from solitaire_agents.common.spreadsheets import Header, read_header, read_records, whole_number
from solitaire_env.utils.files import PathLike, check_format, check_writable, locked, read_json, read_lines, replacing

Row: TypeAlias = dict[str, Any]
#: Each column's type. A list holds moves. Only the columns in `_OPTIONAL` may hold None.
Columns: TypeAlias = Mapping[str, type]

#: Takes a row that was read, and returns it completed, or raises a ValueError that says what is wrong with it.
Check: TypeAlias = Callable[[Row], Row]

FORMAT = 2
#: The limit for a .json file that another program has laid out anew, and that must therefore be read whole.
MAX_JSON_BYTES = 1_000_000_000
#: The limit for one row, which is enough for some ten million moves.
MAX_ROW_BYTES = 100_000_000
#: The columns that format 1 lacks, and what they hold for its rows.
_ADDED = {"head_start": 0, "truncated": None}
_OPTIONAL = ("redeals", "winnable", "truncated")
#: These columns hold one of a few words, in any case.
_KEYWORDS = ("status", "deals")
#: In a row that is to be written again, this key holds the cells that a user added.
_USERS_CELLS = "users cells"
_JSONL_START = '{"deal'
_COMMENT, _PADDING = ("#", "//", "```", "sep="), ' \t\n,;"\x1a'
#: A spreadsheet runs a cell that starts with one of these as a formula, unless an apostrophe comes first.
_FORMULA = tuple("=+-@'\t\r\n ")


def kind_of(path: PathLike) -> str:
    """The file's suffix in lower case: ".csv", ".jsonl" or ".json". Any other is refused."""
    kind = Path(path).suffix.lower()
    if kind not in (".csv", ".jsonl", ".json"):
        raise ValueError(f"{os.fspath(path)} must end in .csv, .jsonl or .json")
    return kind


def read_rows(path: PathLike, columns: Columns, resuming: bool = False, check: Check | None = None) -> Iterator[Row]:
    """Yield the rows of a file, one at a time.

    Args:
        path: The file.
        columns: The columns that each row must have. Others are passed over.
        resuming: Whether the file is to be written again. Then a last line that a kill cut short is passed over, and
            the cells of columns that a user added are kept with the row.
        check: A further check of each row.

    Raises:
        ValueError: For a row that is not valid. The message names its line.
    """
    kind = kind_of(path)
    spellings: dict[str, str] = {}
    header = _csv_header(path, columns) if kind == ".csv" else None
    convert = partial(_from_text, delimiter=header.delimiter) if header else _from_json
    for place, cells in _json_rows(path) if kind == ".json" else _line_rows(path, header, resuming):
        where = f"{os.fspath(path)}, {place}"
        row = _typed(cells, columns, where, convert)
        for column, value in row.items():
            if isinstance(value, str):
                # Texts that differ only in Unicode's ways to write them get the spelling that came first.
                row[column] = spellings.setdefault(_plain(value), value)
        if resuming:
            row[_USERS_CELLS] = {name: cell for name, cell in cells.items() if _is_users(name, columns)}
        try:
            row = check(row) if check else row
        except ValueError as error:
            raise ValueError(f"{where}: {error}") from None
        yield row


def _json_rows(path: PathLike) -> Iterator[tuple[str, Any]]:
    """A JSON document's rows. Parsed whole, it takes many times its size in memory, so ours is read line by line."""
    if _has_a_row_a_line(path):
        for number, line in enumerate(read_lines(path, longest=MAX_JSON_BYTES), 1):
            if line.startswith(_JSONL_START):
                yield f"line {number}", _parsed(line.rstrip(",\n"))
        return
    data = read_json(path, MAX_JSON_BYTES)
    rows = data.get("rows") if isinstance(data, dict) else data  # pandas writes the bare list.
    if not isinstance(rows, list):
        raise ValueError(f"{os.fspath(path)} is not a file of results: it has no 'rows'")
    yield from ((f"row {number}", row) for number, row in enumerate(rows, 1))


def _has_a_row_a_line(path: PathLike) -> bool:
    lines = (line.rstrip() for line in read_lines(path, longest=MAX_JSON_BYTES))
    if not re.fullmatch(r'\{"format": \d+, "rows": \[', next(lines, "")):
        return False
    rest = (line for line in lines if line and not (line.startswith(_JSONL_START) and _parsed(line.rstrip(","))))
    return list(itertools.islice(rest, 2)) == ["]}"]


def _csv_header(path: PathLike, columns: Columns) -> Header | None:
    return read_header(path, [column for column in (*columns, "format") if column not in _ADDED], MAX_ROW_BYTES)


def _line_rows(path: PathLike, header: Header | None, resuming: bool) -> Iterator[tuple[str, Any]]:
    """The rows of a CSV file with this header, or else of a JSON Lines file. Comments are passed over."""
    records: Iterable[tuple[int, str, Any]]
    if header:
        records = read_records(path, header, MAX_ROW_BYTES)
    else:
        lines = enumerate(read_lines(path, longest=MAX_ROW_BYTES), 1)
        records = ((number, line, _parsed(line.rstrip(", \n"))) for number, line in lines if line.strip(_PADDING))
    for number, text, cells in records:
        # `format` is written last, so a row that has it is whole.
        if not (isinstance(cells, dict) and cells.get("format")):
            if text.lstrip().startswith(_COMMENT):
                continue
            if resuming and "\n" not in text and (header or _JSONL_START.startswith(text[: len(_JSONL_START)])):
                return
        yield f"line {number}", cells


def _is_users(name: str, columns: Columns) -> bool:
    return name not in columns and name not in ("format", "")


def _plain(value: Any) -> Any:
    return unicodedata.normalize("NFKC", value) if isinstance(value, str) else value


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _typed(cells: Any, columns: Columns, where: str, convert: Callable[[Any, type, str], Any]) -> Row:
    """A row with a value of the right type in every column. `convert` takes a cell, its type and its column."""
    if not isinstance(cells, dict):
        raise ValueError(f"{where} is not a row of results")
    version = convert(cells.get("format", ""), int, "format")
    check_format(where, version, FORMAT)
    row: Row = {}
    for column, kind in columns.items():
        if column in cells:
            value = convert(cells[column], kind, column)
        elif version == 1 and column in _ADDED:
            value = _ADDED[column]
        else:
            raise ValueError(f"{where} has no column {column!r}")
        right = type(value) is kind and (not isinstance(value, list) or set(map(type, value)) <= {str})
        if not right and not (value is None and column in _OPTIONAL):
            is_formatted = kind is int and re.fullmatch(r"[\d.,]+(?:[eE]\+?\d+)?", str(value))
            cure = ": save it with all its digits, and no separators or decimals" if is_formatted else ""
            raise ValueError(f"{where}: {column} cannot be {reprlib.repr(cells[column])}{cure}")
        if column in _KEYWORDS:
            value = _plain(value).strip().lower()
        # There are few different moves. A string for each one played would take seven times the memory.
        row[column] = list(map(sys.intern, value)) if isinstance(value, list) else value
    return row


def _from_json(value: Any, kind: type, column: str) -> Any:
    """Other programs may write 2 as 2.0 or "2". A float too large to be exact is left to be refused."""
    if isinstance(value, str) and kind is not str:
        return _from_text(value, kind, column, delimiter="")
    exact = kind is int and isinstance(value, float) and value.is_integer() and abs(value) < 2**sys.float_info.mant_dig
    return int(value) if exact else value


def _from_text(cell: str, kind: type, column: str, delimiter: str) -> Any:
    cell = cell.strip()
    if kind is str:
        return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA) else cell
    if kind is list:
        # pandas writes a list as ['t1-f', 'draw'].
        return re.findall(r"[^\s\[\],'\"]+", cell) if cell.startswith("[") else cell.split()
    # A deal that a spreadsheet has rounded would be another deal.
    if kind is int and (number := whole_number(cell, delimiter, exact=column == "deal")) is not None:
        return number
    return {"true": True, "false": False, "": None}.get(cell.lower(), cell)


def _to_text(value: Any) -> str:
    if isinstance(value, str):
        return "'" + value if value.startswith(_FORMULA) else value
    return " ".join(value) if isinstance(value, list) else "" if value is None else str(value).lower()


def _line(row: Row, columns: Columns, kind: str, users_columns: Iterable[str] = ()) -> bytes:
    cells, users_cells = _ADDED | row, row.get(_USERS_CELLS, {})
    ordered = {column: cells[column] for column in columns}
    text = io.StringIO()
    if kind == ".csv":
        kept = (users_cells.get(name, "") for name in users_columns)
        csv.writer(text, lineterminator="\n").writerow([*map(_to_text, ordered.values()), *kept, FORMAT])
    else:
        print(json.dumps(ordered | users_cells | {"format": FORMAT}, separators=(",", ":")), file=text)
    if text.tell() > MAX_ROW_BYTES:
        raise ValueError(f"deal {row['deal']} has too many moves for a result file: lower max_episode_steps")
    return text.getvalue().encode()


def _write_lines(path: PathLike, top: bytes, lines: Iterable[bytes]) -> None:
    kind = kind_of(path)
    with replacing(path) as temporary, temporary.open("wb") as file:
        if kind == ".json":
            file.write(b'{"format": %d, "rows": [' % FORMAT)
            file.writelines((b",\n" if index else b"\n") + line.rstrip() for index, line in enumerate(lines))
            file.write(b"\n]}\n")
        else:
            file.write(top)
            file.writelines(lines)


def _top(names: Iterable[str], kind: str, titles: Iterable[str] = ()) -> bytes:
    """What stands above the rows. For a CSV file that is any titles, and the header with these names."""
    text = io.StringIO()
    if kind == ".csv":
        text.writelines(f"{title}\n" for title in titles)
        csv.writer(text, lineterminator="\n").writerow([*names, "format"])
    return text.getvalue().encode()


def write_rows(path: PathLike, columns: Columns, rows: Iterable[Row]) -> None:
    """Replace a file with these rows, unless a run is writing to it."""
    kind = kind_of(path)
    check_writable(path)
    with locked(path):
        _write_lines(path, _top(columns, kind), (_line(row, columns, kind) for row in rows))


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
        self._path, self._columns, self._settings, self._check = Path(path), columns, settings, check
        # A JSON document cannot grow, so its rows wait in a file beside it.
        self._journal = Path(f"{os.fspath(path)}.part.jsonl") if kind_of(path) == ".json" else self._path
        self._kind = kind_of(self._journal)
        #: Where each deal's row starts in the journal, and its length.
        self._spans: dict[int, tuple[int, int]] = {}
        self._top = _top(columns, self._kind)
        #: The columns that a user added to a CSV file: by their plain names, as they are written.
        self._users_columns: dict[str, str] = {}
        check_writable(path)

    def recover(self) -> Iterator[Row]:
        """Yield the rows that are there already, and leave the file clean to append to."""
        paths = [path for path in dict.fromkeys([self._path, self._journal]) if path.exists()]
        if self._kind == ".csv" and paths and (header := _csv_header(self._path, self._columns)):
            names = zip(header.names, header.written, strict=True)
            self._users_columns = {name: written for name, written in names if _is_users(name, self._columns)}
            self._top = _top([*self._columns, *self._users_columns.values()], self._kind, header.titles)
        with replacing(self._journal) as temporary, temporary.open("wb") as file:
            file.write(self._top)
            for row in (row for path in paths for row in read_rows(path, self._columns, True, self._check)):
                for key, value in self._settings.items():
                    if _plain(row[key]) != _plain(value):
                        raise ValueError(
                            f"{self._path} holds results for {key}={row[key]!r}, not {value!r}: choose another file"
                        )
                if row["deal"] not in self._spans:
                    self._write(file, row)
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
        _write_lines(self._path, self._top, self._sorted_lines())
        if self._journal != self._path:
            self._journal.unlink()

    def _write(self, file: BinaryIO, row: Row) -> None:
        line = _line(row, self._columns, self._kind, self._users_columns)
        self._spans[row["deal"]] = file.tell(), len(line)
        file.write(line)

    def _sorted_lines(self) -> Iterator[bytes]:
        with self._journal.open("rb") as file:
            for _, (start, length) in sorted(self._spans.items()):
                file.seek(start)
                yield file.read(length)
