"""Tables as text, Markdown, LaTeX and HTML. Every cell stays plain text, whatever characters it holds."""

import html
import re
from collections.abc import Sequence
from itertools import chain, islice
from typing import Protocol, Self

from tabulate import DataRow, TableFormat, tabulate

_MARKDOWN_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "\\`*_[]{}|"}
    # Entities, since not every Markdown reader takes a backslash before these.
    | {character: f"&#{ord(character)};" for character in "&<>$~:@"}
)
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#{}"}
    # At the start of a row, LaTeX would read these as arguments of the line break before them.
    | {character: "{" + character + "}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        # A long name, such as a run's folder, may break after these.
        "_": r"\_\allowbreak{}",
        "/": r"/\allowbreak{}",
    }
)
#: The rows of a `tabular` alone, as its other lines depend on the table.
_LATEX_ROWS = TableFormat(None, None, None, None, None, DataRow("", " & ", r" \\"), padding=0, with_header_hide=None)
#: A table of up to so many columns has room for its names on one line.
_FEW_COLUMNS = 3
_INTERVAL = re.compile(r"(-?[\d.]+) to (-?[\d.]+)")


class _PrettyPrinter(Protocol):
    """The part of IPython's printer that a table uses."""

    def text(self, text: str) -> None: ...


class Table(str):
    """A table as aligned text. A notebook shows it as an HTML table.

    Args:
        header: The titles of the columns.
        rows: The cells of each row. The first is the row's name. A figure may end with its interval, in parentheses.
        caption: A line above the HTML table. The other forms leave it out.
        short_header: For a wide table, the titles to use in LaTeX. Such a table saves width in text too, by putting
            what a cell has in parentheses on a second line.
    """

    _header: Sequence[str]
    _rows: Sequence[Sequence[str]]
    _caption: str
    _short_header: Sequence[str] | None

    def __new__(
        cls,
        header: Sequence[str],
        rows: Sequence[Sequence[str]],
        caption: str = "",
        short_header: Sequence[str] | None = None,
    ) -> Self:
        rows = [[printable(cell) for cell in row] for row in rows]
        lines = [header, *rows]
        if short_header:
            lines = [line for row in lines for line in _stacked(row)]
        table = super().__new__(cls, tabulate(lines, tablefmt="plain", disable_numparse=True))
        table._header = header
        table._rows = rows
        table._caption = caption
        table._short_header = short_header
        return table

    def __getnewargs__(self) -> tuple[object, ...]:  # type: ignore[override]
        return self._header, self._rows, self._caption, self._short_header

    def to_markdown(self) -> str:
        """Return the table in GitHub's Markdown."""
        header, *rows = ([cell.translate(_MARKDOWN_ESCAPES) for cell in row] for row in (self._header, *self._rows))
        return tabulate(rows, header, tablefmt="github", disable_numparse=True)

    def to_html(self) -> str:
        """Return the table in HTML, with its caption."""
        table = str(tabulate(self._rows, self._header, tablefmt="html", disable_numparse=True))
        # The classes keep MathJax from reading a name with dollar signs as a formula.
        opening = '<table class="tex2jax_ignore mathjax_ignore">'
        if self._caption:
            opening += f'<caption style="caption-side:top;text-align:left">{html.escape(self._caption)}</caption>'
        return table.replace("<table>", opening, 1)

    def to_latex(self) -> str:
        """Return a LaTeX `tabular` that needs no package, and fits an article's page.

        Intervals stand under their figures, and long names wrap.
        """
        is_wide = self._short_header is not None
        header = _latex_lines(self._short_header or self._header, is_wide)
        rows = [_latex_lines(row, is_wide) for row in self._rows]
        laid_out = iter(tabulate(chain(header, *rows), tablefmt=_LATEX_ROWS, disable_numparse=True).splitlines())
        header_text, *row_texts = ("\n".join(islice(laid_out, len(lines))) for lines in (header, *rows))

        size, padding = (r"\scriptsize", "2.5pt") if is_wide else (r"\footnotesize", "3.5pt")
        names = "l" if len(self._header) <= _FEW_COLUMNS else "p{7.5em}"
        figures = "r" * (len(self._header) - 1)
        return "\n".join(
            [
                rf"{{{size}\setlength{{\tabcolsep}}{{{padding}}}%",
                rf"\begin{{tabular}}{{@{{}}{names}{figures}@{{}}}}",
                r"\hline",
                header_text,
                r"\hline",
                *(f"\\noalign{{\\smallskip}}\n{text}" for text in row_texts),
                r"\hline",
                r"\end{tabular}}",
            ]
        )

    def _repr_html_(self) -> str:
        return self.to_html()

    def _repr_pretty_(self, printer: _PrettyPrinter, cycle: bool) -> None:
        printer.text(str(self))


def printable(text: str) -> str:
    """Return the text on one line, with a space for each character that could steer a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def _stacked(cells: Sequence[str]) -> list[list[str]]:
    """Return a row as two lines, of which the second has what the cells end with in parentheses, or as one."""
    upper = []
    lower = []
    for cell in cells:
        match = re.fullmatch(r"(.*) \(([^()]*)\)", cell)
        upper.append(match[1] if match else cell)
        lower.append(match[2] if match else "")
    return [upper, lower] if any(lower) else [upper]


def _latex_lines(row: Sequence[str], is_wide: bool) -> list[list[str]]:
    """Return a row as one or two lines of LaTeX cells. Only in a wide table is the name stacked too."""
    if is_wide:
        lines = _stacked(row)
    else:
        lines = _stacked(["", *row[1:]])
        lines[0][0] = row[0]
    cells = []
    for (name, *figures), style in zip(lines, (r"\raggedright ", r"\raggedright\itshape "), strict=False):
        first = style + _latex_text(name) if name else ""
        cells.append([first, *(_latex_figure(figure, is_wide) for figure in figures)])
    return cells


def _latex_text(text: str) -> str:
    # Two hyphens in a row would be set as a dash.
    return re.sub(r"-(?=-)", "-{}", text.translate(_LATEX_ESCAPES))


def _latex_figure(text: str, is_wide: bool) -> str:
    """Return a figure with true minus signs. A wide table writes its intervals as briefly as it can."""
    if is_wide and (match := _INTERVAL.fullmatch(text)):
        low, high = ("100" if end == "100.0" else end for end in match.groups())
        if not low.startswith("-"):
            return f"{low}--{high}"
        text = f"{low}, {high}"
    return re.sub(r"(?<!\S)-(?=\d)", "$-$", _latex_text(text))
