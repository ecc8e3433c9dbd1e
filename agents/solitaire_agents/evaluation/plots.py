"""The plot of how many cards agents bring home. It needs Matplotlib, from the `agents` extra."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

#: The histogram has about this many bars below the one for wins.
_BARS = 26


class NotebookFigure(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def plot_cards(
    agents: dict[str, Sequence[int]], solver: Sequence[int] | None, most: int, title: str, figure: Figure | None
) -> Figure:
    """Draw a histogram of the cards home, and the share of games that reach each number.

    Args:
        agents: By name, the cards of each game.
        solver: The cards of the solver's lines, if there are any.
        most: The cards of a won game.
        title: The figure's title.
        figure: A figure to draw on, or None for a new one.
    """
    figure = figure or NotebookFigure(figsize=(9, 3.4), layout="constrained")
    spread, reach = figure.subplots(1, 2, sharex=True)
    series: list[tuple[str, Sequence[int], dict[str, Any]]] = [
        (name, cards, {"color": f"C{index}"}) for index, (name, cards) in enumerate(agents.items())
    ]
    if solver is not None:
        series.append(("solver", solver, {"color": "0.35", "linestyle": "--"}))
    least = min(min(cards) for _, cards, _ in series)
    highest = min(most, max(max(cards) for _, cards, _ in series) + 1)
    width = max(1, round((highest - least) / _BARS))
    # Counted down from the top, so that won games have a bar to themselves.
    edges = np.arange(highest + width, least - width, -width)[::-1] - 0.5
    lines = []
    for _, cards, style in series:
        shares = np.histogram(cards, edges)[0] / len(cards)
        spread.stairs(shares, edges, linewidth=1.5, **style)
        spread.stairs(shares, edges, fill=True, alpha=0.12, color=style["color"])
        at_least = np.bincount(cards, minlength=highest + 1)[::-1].cumsum()[::-1] / len(cards)
        lines += reach.step(range(least, highest + 1), at_least[least:], where="mid", **style)
    spread.set(title="Games that end with this many cards", xlabel="cards home")
    reach.set(title="Games that reach at least this many", xlabel="cards home", ylim=(0, 1.03))
    for axes in (spread, reach):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
    for label in spread.legend(lines, ["?"] * len(lines)).get_texts():
        # Set afterwards, as a legend drops a name that starts with an underscore, and reads dollar signs as math.
        label.set(text=series.pop(0)[0], parse_math=False)
    figure.suptitle(title, parse_math=False)
    return figure
