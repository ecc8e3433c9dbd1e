"""The one reader of CSV tables. It takes them as spreadsheets save them: any common delimiter, and titles on top."""

import csv
import itertools
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from solitaire_env.utils.files import PathLike, read_lines

#: The limit for one row, which is enough for some ten million moves.
MAX_ROW_BYTES = 100_000_000
_MAX_TITLE_LINES = 100
_DELIMITERS = ",;\t|"
#: A spreadsheet's scientific format keeps three digits, so numbers up to this one are exact.
_MAX_UNROUNDED = 1000


@dataclass(frozen=True)
class CsvTable:
    """A CSV file whose header has been found. Make one with `open_table`.

    Attributes:
        path: The file.
        titles: The lines of text above the header.
        headings: The columns' headings as they are written, such as `Max Steps`.
        names: The same as plain names, such as `max_steps`.
        delimiter: What parts the cells.
        header_line: The number of the header's line, from 1.
    """

    path: PathLike
    titles: list[str]
    headings: list[str]
    names: list[str]
    delimiter: str
    header_line: int

    @property
    def thousands_mark(self) -> str:
        """The mark between thousands, or "" if it is not known. Semicolons come from a locale with decimal commas."""
        return {",": ",", ";": "."}.get(self.delimiter, "")

    def rows(self, skip_cut_row: bool = False) -> Iterator[tuple[int, dict[str, str]]]:
        """Yield each row's line number, and its cells by column name. Blank lines and comments are skipped.

        Args:
            skip_cut_row: Leave out an incomplete last line, as a killed writer leaves it.

        Raises:
            ValueError: If a row has a stray quote, or more cells than the header. The message names its line.
        """
        lines = enumerate(read_lines(self.path, longest=MAX_ROW_BYTES), 1)
        for number, line in itertools.islice(lines, self.header_line, None):
            if _is_blank(line) or self._is_comment(line):
                continue
            # A quoted cell may hold line ends, and then it takes further lines.
            cells = _split(itertools.chain([line], (later for _, later in lines)), self.delimiter)
            is_complete = cells is not None and len(cells) >= len(self.names) and cells[-1] != ""
            if skip_cut_row and not line.endswith("\n") and not is_complete:
                return
            if cells is None or any(map(self._holds_a_row, cells)):
                raise ValueError(f'{os.fspath(self.path)}, line {number} has a stray ": delete it, or write it twice')
            if any(cell.strip() for cell in cells[len(self.names) :]):
                raise ValueError(
                    f"{os.fspath(self.path)}, line {number} has {len(cells)} cells under {len(self.names)} headings: "
                    f"put quotes around a cell that has {self.delimiter!r} in it"
                )
            yield number, dict(zip(self.names, cells, strict=False))

    def _is_comment(self, line: str) -> bool:
        """Whether a line is a comment. A row may start with `#` too, in a column that a user has added."""
        return line.lstrip().startswith(("#", "//")) and not self._is_as_wide_as_header(line.rstrip(",;\t\n"))

    def _holds_a_row(self, cell: str) -> bool:
        """Whether a cell has swallowed a row, as happens between two stray quotes."""
        return "\n" in cell and self._is_as_wide_as_header(cell)

    def _is_as_wide_as_header(self, text: str) -> bool:
        return text.count(self.delimiter) >= len(self.names) - 1


def open_table(path: PathLike, key_columns: Collection[str]) -> CsvTable | None:
    """Find a file's header: the first line with two columns or more, of which one is among `key_columns`.

    Returns:
        The table, or None if the file is empty.

    Raises:
        ValueError: If the file has text but no such header, or has a key column twice.
    """
    titles: list[str] = []
    lines = itertools.islice(read_lines(path, longest=MAX_ROW_BYTES), _MAX_TITLE_LINES)
    for number, line in enumerate(lines, 1):
        delimiter = max(_DELIMITERS, key=line.count)
        headings = _split([line], delimiter) or []
        names = [_plain_name(heading) for heading in headings]
        keys = [name for name in key_columns if name in names]
        if keys and len(set(names) - {""}) > 1:
            for name in set(names) - {""}:
                if names.count(name) > 1:
                    raise ValueError(f"{os.fspath(path)}, line {number} has the column {name!r} twice: rename one")
            return CsvTable(path, titles, headings, names, delimiter, number)
        if not _is_blank(line) and not line.lower().startswith("sep="):
            titles.append(line.rstrip(",;\t\n"))
    if titles:
        raise ValueError(f"{os.fspath(path)} has no header with a column {' or '.join(map(repr, key_columns))}")
    return None


def parse_int(cell: str, thousands_marks: str = "", exact: bool = False) -> int | None:
    """The whole number in a cell, such as `12`, `12.00`, `1,200` or `1.2E+03`. None if it is not certainly one.

    Args:
        cell: The text.
        thousands_marks: Which of `,` and `.` can be taken to part thousands, even where it comes only once.
        exact: Refuse a number in scientific format that a spreadsheet may have rounded.
    """
    text = unicodedata.normalize("NFKC", cell).strip()
    marks = re.escape(" '’" + thousands_marks)
    # A mark that comes twice cannot be a decimal point.
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{marks}]\d{{3}}){{1,32}}|(?:,\d{{3}}){{2,32}}|(?:\.\d{{3}}){{2,32}})"
    if match := re.fullmatch(rf"(\d{{1,99}}|{grouped})(?:[.,]00?)?", text):
        return int(re.sub(r"\D", "", match[1]))
    if match := re.fullmatch(r"\d(?:[.,](?P<decimals>\d{1,20}))?[eE]\+?(?P<exponent>\d\d?)", text):
        value = Decimal(text.replace(",", "."))
        has_all_digits = len(match["decimals"] or "") >= int(match["exponent"]) or value <= _MAX_UNROUNDED
        if value == int(value) and (has_all_digits or not exact):
            return int(value)
    return None


def parse_float(cell: str) -> float | None:
    """The number in a cell, such as `0.25`, `0,25`, `25%` or `2.5E-01`. None if it is not one, or is negative."""
    text = unicodedata.normalize("NFKC", cell).strip().replace(",", ".")
    # No number starts with two zeros: `000` is the tail of a `1,000` that was split in two.
    match = re.fullmatch(r"\+?(?!00)((?:\d{1,20}\.?\d{0,40}|\.\d{1,40})(?:[eE][+-]?\d\d?)?) ?(%?)", text)
    if match is None:
        return None
    return float(Decimal(match[1]) / 100) if match[2] else float(match[1])


def _plain_name(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFKC", heading).strip().lower())


def _is_blank(line: str) -> bool:
    """Whether a line has no letter or digit, as an empty row or a row of dashes; or is a Markdown fence."""
    return not re.search(r"[^\W_]", line) or line.startswith("```")


def _split(lines: Iterable[str], delimiter: str) -> list[str] | None:
    """The cells of the first row in `lines`, or None if its quotes do not match."""
    # A long game's moves pass the csv module's limit for a cell. The limit is the whole process's, so it is put back.
    limit = csv.field_size_limit(MAX_ROW_BYTES)
    try:
        return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return None
    finally:
        csv.field_size_limit(limit)
