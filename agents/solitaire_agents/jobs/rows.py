"""Result files with one row a deal, as CSV, JSON Lines or JSON. They grow row by row, and can be resumed."""

import csv
import io
import itertools
import json
import os
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from solitaire_env._shared.files import PathLike, check_format, check_writable, read_json, read_lines, replacing

Row: TypeAlias = dict[str, Any]
#: Each column's type. A list holds moves. Only the columns in `_OPTIONAL` may hold None.
Columns: TypeAlias = Mapping[str, type]

FORMAT = 1
MAX_JSON_BYTES = 1_000_000_000
_OPTIONAL = ("redeals", "winnable")
#: A spreadsheet runs a cell that starts with one of these as a formula, unless an apostrophe comes first.
_FORMULA = tuple("=+-@'\t\r\n ")


def kind_of(path: PathLike) -> str:
    kind = Path(path).suffix.lower()
    if kind not in (".csv", ".jsonl", ".json"):
        raise ValueError(f"{os.fspath(path)} must end in .csv, .jsonl or .json")
    return kind


def read_rows(path: PathLike, columns: Columns, resuming: bool = False) -> Iterator[Row]:
    """The checked rows of a file.

    With `resuming`, a last line that a kill cut short is passed over, and a column that a user added is
    refused, since writing the file again would lose it.
    """
    name, kind = os.fspath(path), kind_of(path)
    if kind == ".json":
        data = read_json(path, MAX_JSON_BYTES)
        if not isinstance(data, dict) or not isinstance(data.get("rows"), list):
            raise ValueError(f"{name} is not a file of results: it has no 'rows'")
        for number, row in enumerate(data["rows"], 1):
            yield _checked(row, columns, f"{name}, row {number}", resuming)
        return
    header: list[str] = []
    delimiter = ","
    for number, line in enumerate(read_lines(path), 1):
        where = f"{name}, line {number}"
        if not line.strip(' \t\n,;"\x1a') or line.lower().startswith("sep="):
            continue
        if kind == ".csv" and not header:
            delimiter = max(",;\t|", key=line.count)
            header = [cell.strip().lower() for cell in _cells(line, delimiter)]
            if missing := [column for column in ("format", *columns) if column not in header]:
                raise ValueError(f"{name} is not this kind of result file: it has no column {missing[0]!r}")
            continue
        try:
            cells = json.loads(line) if kind == ".jsonl" else dict(zip(header, _cells(line, delimiter), strict=False))
        except (ValueError, RecursionError):
            cells = None
        # `format` is written last, so a row that has it is whole.
        cut = not (isinstance(cells, dict) and cells.get("format"))
        if resuming and cut and not line.endswith("\n") and (header or line.startswith('{"deal')):
            return
        yield _checked(cells, columns, where, resuming, text=kind == ".csv")


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []


def _checked(cells: Any, columns: Columns, where: str, resuming: bool, text: bool = False) -> Row:
    if not isinstance(cells, dict):
        raise ValueError(f"{where} is not a row of results")
    check_format(where, _from_text(cells.get("format", ""), int) if text else cells.get("format"), FORMAT)
    if resuming and (extra := [key for key in cells if key not in columns and key not in ("format", "")]):
        raise ValueError(f"{where} has {reprlib.repr(extra[0])}, which is no column of these results")
    row = {}
    for column, kind in columns.items():
        if column not in cells:
            raise ValueError(f"{where} has no {column!r}")
        row[column] = value = _from_text(cells[column], kind) if text else cells[column]
        right = type(value) is kind and (not isinstance(value, list) or all(isinstance(move, str) for move in value))
        if not right and not (value is None and column in _OPTIONAL):
            raise ValueError(f"{where}: {column} cannot be {reprlib.repr(cells[column])}")
    return row


def _from_text(cell: str, kind: type) -> Any:
    cell = cell.strip()
    if kind is str:
        return cell.removeprefix("'")
    if kind is list:
        return cell.split()
    if kind is int and cell.removesuffix(".0").isdecimal() and len(cell) < 100:
        return int(cell.removesuffix(".0"))
    return {"true": True, "false": False, "": None}.get(cell.lower(), cell)


def _to_text(value: Any) -> str:
    if isinstance(value, str):
        return "'" + value if value.startswith(_FORMULA) else value
    return " ".join(value) if isinstance(value, list) else "" if value is None else str(value).lower()


def _line(row: Row, columns: Columns, kind: str) -> bytes:
    ordered = {column: row[column] for column in columns} | {"format": FORMAT}
    if kind != ".csv":
        return json.dumps(ordered, separators=(",", ":")).encode() + b"\n"
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(map(_to_text, ordered.values()))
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
    _write_lines(path, columns, (_line(row, columns, kind_of(path)) for row in rows))


class RowFile:
    """A result file that is being filled. Every row must agree with `settings`."""

    def __init__(self, path: PathLike, columns: Columns, settings: Row) -> None:
        self._path, self._columns, self._settings = Path(path), columns, settings
        # A JSON document cannot grow, so its rows wait in a file beside it.
        self._journal = Path(f"{os.fspath(path)}.part.jsonl") if kind_of(path) == ".json" else self._path
        self._kind = kind_of(self._journal)
        self._offsets: dict[int, int] = {}
        check_writable(path)

    def recover(self) -> Iterator[Row]:
        """Yield the rows that are there already, and leave the file clean to append to."""
        paths = [path for path in dict.fromkeys([self._path, self._journal]) if path.exists()]
        with replacing(self._journal) as temporary, temporary.open("wb") as file:
            file.write(_header(self._columns, self._kind))
            for row in itertools.chain.from_iterable(read_rows(path, self._columns, resuming=True) for path in paths):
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
        with self._journal.open("ab") as file:
            for row in rows:
                self._offsets[row["deal"]] = file.tell()
                file.write(_line(row, self._columns, self._kind))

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
