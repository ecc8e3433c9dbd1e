"""Tables that show as text in a terminal, and as HTML in a notebook."""

import html
from collections.abc import Sequence
from typing import Any, Self

from solitaire_agents.evaluation.markup import latex_table, markdown_table


class Table(str):
    """A table as aligned text. A notebook shows it as an HTML table.

    Args:
        header: The titles of the columns.
        lines: The cells of each row.
        caption: A line above the HTML table. The text leaves it out.
    """

    _parts: tuple[Sequence[str], Sequence[Sequence[str]], str]

    def __new__(cls, header: Sequence[str], lines: Sequence[Sequence[str]], caption: str = "") -> Self:
        rows = [header, *([printable(cell) for cell in line] for line in lines)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = super().__new__(cls, "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))
        table._parts = header, rows[1:], caption
        return table

    def to_markdown(self) -> str:
        """Return the table in Markdown."""
        return markdown_table(*self._parts[:2])

    def to_latex(self) -> str:
        """Return the table as a LaTeX `tabular`, which needs no package."""
        return latex_table(*self._parts[:2])

    def to_html(self) -> str:
        """Return the table in HTML, with its caption."""
        return html_table(*self._parts)

    _repr_html_ = to_html

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self._parts

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def html_table(header: Sequence[str], lines: Sequence[Sequence[str]], caption: str = "") -> str:
    """An HTML table in which every cell, and the caption, is plain text."""

    def row(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f'<{tag} style="text-align:left">{html.escape(c)}</{tag}>' for c in cells) + "</tr>"

    title = f'<caption style="caption-side:top;text-align:left">{html.escape(caption)}</caption>' if caption else ""
    body = "".join(row("td", line) for line in lines)
    # The classes keep MathJax from reading a name with dollar signs as a formula.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore">{title}'
        f"<thead>{row('th', header)}</thead><tbody>{body}</tbody></table>"
    )


def printable(text: str) -> str:
    """The text on one line, with a space for each character that could steer a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
