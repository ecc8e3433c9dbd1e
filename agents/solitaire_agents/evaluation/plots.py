"""The plot of how many cards agents bring home. It needs Matplotlib, from the `agents` extra."""

import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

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


class _Series(NamedTuple):
    name: str
    cards: Sequence[int]
    color: str
    linestyle: str = "-"


def plot_cards(
    agents: Mapping[str, Sequence[int]], solver: Sequence[int] | None, max_cards: int, title: str, figure: Figure | None
) -> Figure:
    """Draw a histogram of the cards home, and the share of games that reach each number.

    Args:
        agents: By name, the cards of each game.
        solver: The cards of the solver's lines, if there are any.
        max_cards: The cards of a won game.
        title: The figure's title.
        figure: A figure to draw on, or None for a new one.
    """
    series = [_Series(name, cards, f"C{index}") for index, (name, cards) in enumerate(agents.items())]
    if solver is not None:
        series.append(_Series("solver", solver, "0.35", "--"))
    lowest = min(min(player.cards) for player in series)
    highest = min(max_cards, max(max(player.cards) for player in series) + 1)
    bar_width = max(1, round((highest - lowest) / _BARS))
    # Counted down from the top, so that won games have a bar to themselves.
    edges = np.arange(highest + bar_width, lowest - bar_width, -bar_width)[::-1] - 0.5

    figure = figure or NotebookFigure(figsize=(9, 3.4), layout="constrained")
    histogram, survival = figure.subplots(1, 2, sharex=True)
    lines = []
    for _, cards, color, linestyle in series:
        shares = np.histogram(cards, edges)[0] / len(cards)
        histogram.stairs(shares, edges, linewidth=1.5, color=color, linestyle=linestyle)
        histogram.stairs(shares, edges, fill=True, alpha=0.12, color=color)
        counts = np.bincount(cards, minlength=highest + 1)[lowest:]
        at_least = counts[::-1].cumsum()[::-1] / len(cards)
        lines += survival.step(range(lowest, highest + 1), at_least, where="mid", color=color, linestyle=linestyle)

    histogram.set(title="Games that end with this many cards", xlabel="cards home")
    survival.set(title="Games that reach at least this many", xlabel="cards home", ylim=(0, 1.03))
    for axes in (histogram, survival):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
    # The names are set afterwards, as a legend drops one that starts with an underscore, and reads dollars as math.
    legend = histogram.legend(lines, ["?"] * len(lines))
    for label, player in zip(legend.get_texts(), series, strict=True):
        label.set(text=player.name, parse_math=False)
    figure.suptitle(title, parse_math=False)
    return figure
