"""Reads CSV as spreadsheets save it: any common delimiter, titles above the header, and formatted numbers."""

import csv
import itertools
import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import NamedTuple

from solitaire_env.utils.files import PathLike, read_lines

#: The header is looked for in so many lines.
_MOST_TITLE_LINES = 100
#: By a file's delimiter, the mark between thousands. A file with semicolons comes from a locale with decimal commas.
_THOUSANDS = {",": ",", ";": "."}
#: A spreadsheet's scientific format keeps three digits, so numbers up to this one are exact.
_MOST_UNROUNDED = 1000


class Header(NamedTuple):
    """The top of a CSV file."""

    #: The lines above the header that hold text.
    titles: list[str]
    #: Each column's name as it is written, and as `column_name` gives it.
    written: list[str]
    names: list[str]
    delimiter: str
    line_number: int


def column_name(written: str) -> str:
    """`max_steps` for `Max Steps`."""
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFKC", written).strip().lower())


def read_header(path: PathLike, required: Collection[str], longest: int) -> Header | None:
    """The first line that names all `required` columns. An empty file has none; any other without one is refused."""
    titles: list[str] = []
    missing = list(required)
    for number, line in enumerate(itertools.islice(read_lines(path, longest=longest), _MOST_TITLE_LINES), 1):
        delimiter = max(",;\t|", key=line.count)
        written = _cells(line, delimiter, longest)
        names = list(map(column_name, written))
        missing = min(missing, [name for name in required if name not in names], key=len)
        if not missing:
            return Header(titles, written, names, delimiter, number)
        if not (_is_blank(line) or line.lower().startswith("sep=")):
            titles.append(line.rstrip(",;\t\n"))
    if not titles:
        return None
    raise ValueError(f"{os.fspath(path)} is not this kind of result file: it has no column {missing[0]!r}")


def read_records(path: PathLike, header: Header, longest: int) -> Iterator[tuple[int, str, dict[str, str]]]:
    """Yield each row below the header: the number of its first line, its text, and its cells by column name."""
    lines = itertools.islice(enumerate(read_lines(path, longest=longest), 1), header.line_number, None)
    for number, line in lines:
        parts, quotes, size = [line], line.count('"'), len(line)
        # A cell in quotes may hold line ends.
        while quotes % 2 and size < longest and (part := next(lines, (0, ""))[1]):
            parts.append(part)
            quotes, size = quotes + part.count('"'), size + len(part)
        text = "".join(parts)
        if not _is_blank(text):
            yield number, text, dict(zip(header.names, _cells(text, header.delimiter, longest), strict=False))


def whole_number(cell: str, delimiter: str, exact: bool) -> int | None:
    """The whole number in a cell, such as `12`, `12.00`, `1,200` or `1.2E+03`; or None if it holds none for certain.

    With `exact`, a number in scientific format is taken only if it cannot have been rounded.
    """
    text = unicodedata.normalize("NFKC", cell)
    marks = re.escape(" '’" + _THOUSANDS.get(delimiter, ""))
    # A mark that comes twice cannot be a decimal point.
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{marks}]\d{{3}}){{1,32}}|(?:,\d{{3}}){{2,32}}|(?:\.\d{{3}}){{2,32}})"
    if number := re.fullmatch(rf"(\d{{1,99}}|{grouped})(?:[.,]00?)?", text):
        return int(re.sub(r"\D", "", number[1]))
    if number := re.fullmatch(r"\d(?:[.,](\d{1,20}))?[eE]\+?(\d\d?)", text):
        value = Decimal(text.replace(",", "."))
        has_all_digits = len(number[1] or "") >= int(number[2]) or value <= _MOST_UNROUNDED
        if value == int(value) and (has_all_digits or not exact):
            return int(value)
    return None


def _is_blank(text: str) -> bool:
    """Whether a row has no letter or digit, as an empty row or a row of dashes; or is a Markdown fence."""
    return not re.search(r"[^\W_]", text) or text.startswith("```")


def _cells(text: str, delimiter: str, longest: int) -> list[str]:
    # A long game's moves pass the csv module's limit for a cell. The limit is the whole process's, so it is put back.
    limit = csv.field_size_limit(longest)
    try:
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []
    finally:
        csv.field_size_limit(limit)
