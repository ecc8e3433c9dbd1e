"""Result files with one row a deal, as CSV, JSON Lines or JSON. They grow row by row, and can be resumed."""

import csv
import io
import itertools
import json
import os
import re
import reprlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from solitaire_env._shared.files import PathLike, check_format, check_writable, locked, read_json, read_lines, replacing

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
_JSONL_START = '{"deal'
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
            a column that a user added is refused, since it would be lost.
        check: A further check of each row.

    Raises:
        ValueError: For a row that is not valid. The message names its line.
    """
    kind = kind_of(path)
    for place, cells in _json_rows(path) if kind == ".json" else _line_rows(path, columns, resuming):
        where = f"{os.fspath(path)}, {place}"
        row = _typed(cells, columns, where, resuming, text=kind == ".csv")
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
    if not isinstance(data, dict) or not isinstance(data.get("rows"), list):
        raise ValueError(f"{os.fspath(path)} is not a file of results: it has no 'rows'")
    yield from ((f"row {number}", row) for number, row in enumerate(data["rows"], 1))


def _has_a_row_a_line(path: PathLike) -> bool:
    lines = (line.rstrip() for line in read_lines(path, longest=MAX_JSON_BYTES))
    if not re.fullmatch(r'\{"format": \d+, "rows": \[', next(lines, "")):
        return False
    rest = (line for line in lines if line and not (line.startswith(_JSONL_START) and _parsed(line.rstrip(","))))
    return list(itertools.islice(rest, 2)) == ["]}"]


def _line_rows(path: PathLike, columns: Columns, resuming: bool) -> Iterator[tuple[str, Any]]:
    """The rows of a CSV or JSON Lines file."""
    is_csv = kind_of(path) == ".csv"
    header: list[str] = []
    delimiter = ","
    for number, line in enumerate(read_lines(path, longest=MAX_ROW_BYTES), 1):
        if not line.strip(' \t\n,;"\x1a') or line.lower().startswith("sep="):
            continue
        if is_csv and not header:
            delimiter = max(",;\t|", key=line.count)
            header = [cell.strip().lower() for cell in _cells(line, delimiter)]
            if missing := [column for column in (*columns, "format") if column not in (*header, *_ADDED)]:
                raise ValueError(f"{os.fspath(path)} is not this kind of result file: it has no column {missing[0]!r}")
            continue
        cells = dict(zip(header, _cells(line, delimiter), strict=False)) if is_csv else _parsed(line)
        # `format` is written last, so a row that has it is whole.
        cut = not line.endswith("\n") and not (isinstance(cells, dict) and cells.get("format"))
        if resuming and cut and (is_csv or _JSONL_START.startswith(line[: len(_JSONL_START)])):
            return
        yield f"line {number}", cells


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _cells(line: str, delimiter: str) -> list[str]:
    # A long game's moves pass the csv module's limit for a cell. The limit is the whole process's, so it is put back.
    limit = csv.field_size_limit(MAX_ROW_BYTES)
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []
    finally:
        csv.field_size_limit(limit)


def _typed(cells: Any, columns: Columns, where: str, resuming: bool, text: bool) -> Row:
    """A row with a value of the right type in every column. With `text`, the cells are a CSV file's."""
    if not isinstance(cells, dict):
        raise ValueError(f"{where} is not a row of results")
    convert = _from_text if text else _from_json
    version = convert(cells.get("format", ""), int)
    check_format(where, version, FORMAT)
    if resuming and (extra := [key for key in cells if key not in columns and key not in ("format", "")]):
        raise ValueError(f"{where} has {reprlib.repr(extra[0])}, which is no column of these results")
    row: Row = {}
    for column, kind in columns.items():
        if column in cells:
            value = convert(cells[column], kind)
        elif version == 1 and column in _ADDED:
            value = _ADDED[column]
        else:
            raise ValueError(f"{where} has no {column!r}")
        right = type(value) is kind and (not isinstance(value, list) or set(map(type, value)) <= {str})
        if not right and not (value is None and column in _OPTIONAL):
            raise ValueError(f"{where}: {column} cannot be {reprlib.repr(cells[column])}")
        # There are few different moves. A string for each one played would take seven times the memory.
        row[column] = list(map(sys.intern, value)) if isinstance(value, list) else value
    return row


def _from_json(value: Any, kind: type) -> Any:
    """Other programs may write 2 as 2.0. A float too large to be exact is left to be refused."""
    exact = kind is int and isinstance(value, float) and value.is_integer() and abs(value) < 2**sys.float_info.mant_dig
    return int(value) if exact else value


def _from_text(cell: str, kind: type) -> Any:
    cell = cell.strip()
    if kind is str:
        return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA) else cell
    if kind is list:
        # pandas writes a list as ['t1-f', 'draw'].
        return re.findall(r"[^\s\[\],'\"]+", cell) if cell.startswith("[") else cell.split()
    # A spreadsheet may add a decimal or two. Three zeros could as well be thousands, and are refused.
    if kind is int and (number := re.fullmatch(r"(\d{1,99})(?:[.,]00?)?", cell)):
        return int(number[1])
    return {"true": True, "false": False, "": None}.get(cell.lower(), cell)


def _to_text(value: Any) -> str:
    if isinstance(value, str):
        return "'" + value if value.startswith(_FORMULA) else value
    return " ".join(value) if isinstance(value, list) else "" if value is None else str(value).lower()


def _line(row: Row, columns: Columns, kind: str) -> bytes:
    cells = _ADDED | row
    ordered = {column: cells[column] for column in columns} | {"format": FORMAT}
    text = io.StringIO()
    if kind == ".csv":
        csv.writer(text, lineterminator="\n").writerow(map(_to_text, ordered.values()))
    else:
        print(json.dumps(ordered, separators=(",", ":")), file=text)
    if text.tell() > MAX_ROW_BYTES:
        raise ValueError(f"deal {row['deal']} has too many moves for a result file: lower max_episode_steps")
    return text.getvalue().encode()


def _write_lines(path: PathLike, columns: Columns, lines: Iterable[bytes]) -> None:
    kind = kind_of(path)
    with replacing(path) as temporary, temporary.open("wb") as file:
        if kind == ".json":
            file.write(b'{"format": %d, "rows": [' % FORMAT)
            file.writelines((b",\n" if index else b"\n") + line.rstrip() for index, line in enumerate(lines))
            file.write(b"\n]}\n")
        else:
            file.write(_header(columns, kind))
            file.writelines(lines)


def _header(columns: Columns, kind: str) -> bytes:
    return ",".join([*columns, "format\n"]).encode() if kind == ".csv" else b""


def write_rows(path: PathLike, columns: Columns, rows: Iterable[Row]) -> None:
    """Replace a file with these rows, unless a run is writing to it."""
    kind = kind_of(path)
    check_writable(path)
    with locked(path):
        _write_lines(path, columns, (_line(row, columns, kind) for row in rows))


class RowFile:
    """A result file that is being filled. Hold `locked(path)`, and call `recover`, `append` and `finish` in turn.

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
        #: Where each deal's row starts in the journal.
        self._offsets: dict[int, int] = {}
        check_writable(path)

    def recover(self) -> Iterator[Row]:
        """Yield the rows that are there already, and leave the file clean to append to."""
        paths = [path for path in dict.fromkeys([self._path, self._journal]) if path.exists()]
        with replacing(self._journal) as temporary, temporary.open("wb") as file:
            file.write(_header(self._columns, self._kind))
            for row in (row for path in paths for row in read_rows(path, self._columns, True, self._check)):
                for key, value in self._settings.items():
                    if row[key] != value:
                        raise ValueError(
                            f"{self._path} holds results for {key}={row[key]!r}, not {value!r}: choose another file"
                        )
                if row["deal"] not in self._offsets:
                    self._offsets[row["deal"]] = file.tell()
                    file.write(_line(row, self._columns, self._kind))
                    yield row

    def append(self, rows: Iterable[Row]) -> None:
        """Add rows to the end of the file."""
        try:
            with self._journal.open("ab") as file:
                for row in rows:
                    self._offsets[row["deal"]] = file.tell()
                    file.write(_line(row, self._columns, self._kind))
        except OSError as error:
            raise OSError(error.errno, f"{error.strerror}; the rows so far are kept", str(self._journal)) from None

    def finish(self) -> None:
        """Put the rows in the order of their deals, so that the file does not depend on who solved what."""
        _write_lines(self._path, self._columns, self._sorted_lines())
        if self._journal != self._path:
            self._journal.unlink()

    def _sorted_lines(self) -> Iterator[bytes]:
        with self._journal.open("rb") as file:
            for deal in sorted(self._offsets):
                file.seek(self._offsets[deal])
                yield file.readline()
