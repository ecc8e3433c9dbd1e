"""Tables as Markdown and as LaTeX. Every cell stays plain text, whatever characters it holds."""

import re
from collections.abc import Sequence

#: Entities, since not every Markdown reader takes a backslash before these.
_MARKDOWN_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "$": "&#36;", "~": "&#126;", ":": "&#58;", "@": "&#64;"}
_MARKDOWN = str.maketrans(_MARKDOWN_ENTITIES | {character: "\\" + character for character in "\\`*_[]{}|"})
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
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
    }
)


def markdown_table(header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    """A table in GitHub's Markdown. Each cell must be one line of text."""
    rows = ["| " + " | ".join(cell.translate(_MARKDOWN) for cell in row) + " |" for row in (header, *lines)]
    return "\n".join([rows[0], "|" + "---|" * len(header), *rows[1:]])


def latex_table(header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    """A `tabular` environment that needs no package. Each cell must be one line of text."""
    rows = [" & ".join(map(_latex, row)) + r" \\" for row in (header, *lines)]
    begin = r"\begin{tabular}{l" + "r" * (len(header) - 1) + "}"
    return "\n".join([begin, r"\hline", rows[0], r"\hline", *rows[1:], r"\hline", r"\end{tabular}"])


def _latex(text: str) -> str:
    # Two hyphens in a row would be set as a dash.
    return re.sub(r"-(?=-)", "-{}", text.translate(_LATEX))
