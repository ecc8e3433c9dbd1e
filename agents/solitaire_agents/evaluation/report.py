"""The result of an evaluation, and a table of several."""

import os
import reprlib
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import TYPE_CHECKING, Any

from solitaire_agents._extras import explained
from solitaire_agents.common.parallel import VARIANT_COLUMNS
from solitaire_agents.common.rows import FORMAT, Columns, Row, read_rows, write_rows
from solitaire_agents.evaluation.intervals import average, bounded_mean, percent, share_interval
from solitaire_agents.evaluation.records import (
    DEAL_KINDS,
    cards_at_start,
    check_result,
    is_registered,
    replayed,
    starting_game,
    variant_of,
)
from solitaire_agents.evaluation.survey import Survey
from solitaire_agents.evaluation.tables import Table
from solitaire_agents.evaluation.verdicts import shipped_verdicts
from solitaire_env import Game, solve
from solitaire_env.utils.checks import choice
from solitaire_env.utils.files import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GAME_COLUMNS: Columns = {
    "deal": int,
    "won": bool,
    "cards": int,
    "illegal": int,
    "winnable": bool,
    "moves": list,
    "truncated": bool,
}
_SETTING_COLUMNS: Columns = {"agent": str, "version": str, "deals": str, "max_steps": int, **VARIANT_COLUMNS}
COLUMNS: Columns = {**_GAME_COLUMNS, **_SETTING_COLUMNS}


@dataclass(frozen=True)
class Played:
    """One game of a report.

    Attributes:
        deal: The deal number, or for random and winnable deals the seed.
        won: Whether every card went home.
        cards: The cards on the foundations at the end, with those that started there.
        illegal: How many illegal moves the agent tried. They used up steps, and are not in `moves`.
        winnable: Whether the deal can be won, or None where neither the solver nor the agent has shown it.
        moves: The moves played.
        truncated: Whether the game met the step limit before it was won or lost.
    """

    deal: int
    won: bool
    cards: int
    illegal: int
    winnable: bool | None
    moves: list[str]
    truncated: bool = False

    @classmethod
    def of(cls, row: Row) -> "Played":
        """Make one from `row`, a dict such as those of `Report.rows`."""
        return cls(**{column: row[column] for column in _GAME_COLUMNS if column in row})


def checked_row(row: Row) -> Row:
    """Refuse a stored row whose figures cannot be true, and work out `truncated` where format 1 lacks it."""
    choice("deals", row["deals"], DEAL_KINDS)
    check_result(row, row["won"])
    if row["won"] and row["winnable"] is False:
        raise ValueError("a game that is won cannot have winnable false")
    steps = len(row["moves"]) + row["illegal"]
    if row["illegal"] < 0 or steps > row["max_steps"]:
        raise ValueError(f"{len(row['moves'])} moves and {row['illegal']} illegal do not fit {row['max_steps']} steps")
    if row["truncated"] is None:
        return row | {"truncated": _met_step_limit(row, Played.of(row))}
    if row["truncated"] and (row["won"] or steps < row["max_steps"]):
        raise ValueError("truncated cannot be true for a game that ended within the step limit")
    return row


def _met_step_limit(settings: Row, game: Played) -> bool:
    if game.won or len(game.moves) + game.illegal < settings["max_steps"]:
        return False
    return not (is_registered(settings) and replayed(settings, game.deal, game.moves).lost)


@dataclass(frozen=True, repr=False)
class Report:
    """One agent's games on fixed deals, as `evaluate` returns them. It prints as a table, in a notebook too.

    All intervals are 95%. They allow for the luck of the deals, and not for that of a training seed: for that, give
    `compare` a report for each seed.

    Attributes:
        settings: What was played: `agent`, `version`, `deals` ("numbered", "random" or "winnable"), `max_steps`,
            `game`, `rules`, `redeals`, `when_stuck` and `head_start`.
        games: A `Played` for each deal.
        trained_with: The agent's `trained_with`, by which `compare` checks that reports are seeds of one method. It
            is not saved.
    """

    settings: Row
    games: list[Played]
    trained_with: Mapping[str, Any] | None = field(default=None, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        if "head_start" not in self.settings:
            object.__setattr__(self, "settings", self.settings | {"head_start": 0})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "head_start" not in self.settings:  # A pickle of the first release.
            self.__post_init__()
            self.games[:] = [replace(game, truncated=_met_step_limit(self.settings, game)) for game in self.games]

    @property
    def agent(self) -> str:
        """The agent's name."""
        return str(self.settings["agent"])

    @property
    def wins(self) -> int:
        """How many games were won."""
        return sum(game.won for game in self.games)

    @property
    def win_rate(self) -> float:
        """The share of the games that were won, from 0 to 1."""
        return self.wins / len(self.games)

    @property
    def win_interval(self) -> tuple[float, float]:
        """The interval of `win_rate`: Wilson's, widened where only one or two games were won, or lost."""
        return share_interval(self.wins, len(self.games))

    @property
    def mean_cards(self) -> float:
        """The mean number of cards on the foundations at the end, with those that started there."""
        return fmean(game.cards for game in self.games)

    @property
    def cards_interval(self) -> tuple[float, float]:
        """The interval of `mean_cards`: Student's t, widened for rare results that these deals may lack."""
        return bounded_mean([game.cards for game in self.games], self.cards_range, self.win_rate).interval

    @property
    def cards_range(self) -> tuple[int, int]:
        """The fewest and the most cards with which a game under these rules can end."""
        seen = [game.cards for game in self.games]
        if not is_registered(self.settings):
            return 0, max(*seen, 1)
        variant = variant_of(self.settings)
        return min(cards_at_start(variant), *seen), variant.engine.definition.CARDS

    @property
    def winnable(self) -> int:
        """How many of the deals are known to be winnable, because the solver or this agent won them."""
        return sum(game.winnable is True for game in self.games)

    @property
    def winnable_win_rate(self) -> float | None:
        """The share won of the deals known to be winnable. It is an upper bound where some deals are undecided.

        It is None if no deal is known to be winnable, or if some are undecided and the only winnable ones are those
        that this agent won, as the share would then be 1 for any agent.
        """
        only_own_wins = self.wins == self.winnable and any(game.winnable is None for game in self.games)
        return None if only_own_wins or not self.winnable else self.wins / self.winnable

    @property
    def illegal_moves(self) -> int:
        """How many illegal moves the agent tried, in all games."""
        return sum(game.illegal for game in self.games)

    @property
    def truncated(self) -> int:
        """How many games met the step limit. They count as lost, and are most often loops."""
        return sum(game.truncated for game in self.games)

    @property
    def title(self) -> str:
        """The rules and the deals, as in `Indefatigable, standard rules, deals 1 to 1,000`."""
        deals = [game.deal for game in self.games]
        which = f"{len(deals):,} {self.settings['deals']} deals"
        if self.settings["deals"] == "numbered" and deals == list(range(deals[0], deals[0] + len(deals))):
            which = f"deals {deals[0]:,} to {deals[-1]:,}"
        return f"{variant_of(self.settings) if is_registered(self.settings) else self.settings['game']}, {which}"

    def replay(self, deal: int) -> Game:
        """Play one of the games again.

        Args:
            deal: The `deal` of one of `games`.

        Returns:
            The game as the agent left it. `rewound(n)` gives its earlier positions.

        Raises:
            ValueError: If the report has no such deal.
        """
        played = next((game for game in self.games if game.deal == deal), None)
        if played is None:
            raise ValueError(f"the report has no deal {deal!r}")
        return replayed(self.settings, deal, played.moves)

    def rows(self) -> list[Row]:
        """Return a dict for each game, with the fields of `Played` and the `settings`."""
        return list(self._rows())

    def _rows(self) -> Iterable[Row]:
        settings = {column: self.settings[column] for column in _SETTING_COLUMNS}
        return (vars(game) | settings for game in self.games)

    def to_dataframe(self) -> Any:
        """Return `rows` as a pandas DataFrame. With its `format` column, `load` reads what its `to_csv` writes."""
        with explained():
            import pandas
        return pandas.DataFrame(self.rows()).assign(format=FORMAT)

    def save(self, path: PathLike) -> None:
        """Write a row for each game.

        Args:
            path: A file that ends in `.csv`, `.jsonl` or `.json`. It is replaced whole, or not at all.

        Raises:
            ValueError: If the file cannot be written, or a run is writing to it.
        """
        write_rows(path, COLUMNS, self._rows())

    @classmethod
    def load(cls, path: PathLike) -> "Report":
        """Read a report.

        Args:
            path: A file from `save`, or from `evaluate(out=...)`, which may be unfinished.

        Raises:
            ValueError: If the file holds no report or several, or a row's figures do not agree with its moves. The
                message names the line.
        """
        settings: Row = {}
        games: dict[int, Played] = {}

        def of_this_evaluation(stored: Row) -> Row:
            row, rule = checked_row(stored), "a file must hold the rows of one evaluation, one for each deal"
            for column in _SETTING_COLUMNS:
                if settings.setdefault(column, row[column]) != row[column]:
                    raise ValueError(f"{column} is {row[column]!r}, after {settings[column]!r}: {rule}")
            if row["deal"] in games:
                raise ValueError(f"deal {row['deal']} comes twice: {rule}")
            return row

        for row in read_rows(path, COLUMNS, check=of_this_evaluation):
            games[row["deal"]] = Played.of(row)
        if not games:
            raise ValueError(f"{os.fspath(path)} has no rows: it must hold the rows of one evaluation")
        return cls(settings, list(games.values()))

    def summary(self) -> dict[str, str]:
        """Return the headline figures as text, by the titles that they have in `table`."""
        of_winnable = "unknown" if self.winnable else "-"
        if (share := self.winnable_win_rate) is not None:
            of_winnable = f"{percent(share, share_interval(self.wins, self.winnable))} of {self.winnable:,}"
        return {
            "agent": self.agent,
            "games": f"{len(self.games):,}",
            "won": percent(self.win_rate, self.win_interval),
            "mean cards": average(self.mean_cards, self.cards_interval),
            "of winnable": of_winnable,
            "illegal": f"{self.illegal_moves:,}",
            "truncated": f"{self.truncated:,}",
        }

    def plot(self, *others: "Report", solver: Survey | bool | None = None, figure: "Figure | None" = None) -> "Figure":
        """Plot the distribution of the cards brought home. It needs the `agents` extra.

        Args:
            *others: More reports, under the same rules, to draw beside this one.
            solver: Whether to draw the solver's results on this report's deals. By default they are drawn if they are
                shipped or, as in Indefatigable, quick to find. True warns if they are neither, and False leaves them
                out. A `Survey` from `solve_deals` is drawn as it is.
            figure: A Matplotlib figure to draw on. The default is a new one.

        Returns:
            The figure. A notebook shows it, and `savefig(path)` writes it.

        Raises:
            ValueError: If the reports or the survey differ in their rules.
        """
        reports = report_list([self, *others])
        check_same_rules(reports)
        if isinstance(solver, Survey):
            if solver.variant != variant_of(self.settings):
                raise ValueError(f"the survey is of {solver.variant}, and the report of {variant_of(self.settings)}")
            best = [verdict.cards for verdict in solver.verdicts]
        else:
            best = [] if solver is False else self._solver_cards()
            if solver and not best:
                warnings.warn("no verdicts are shipped for these deals: pass solver=solve_deals(...)", stacklevel=2)
        with explained():
            from solitaire_agents.evaluation.plots import plot_cards
        cards = [[game.cards for game in report.games] for report in reports]
        agents: dict[str, Sequence[int]] = dict(zip(distinct_names(reports), cards, strict=True))
        title = self.title if len({report.title for report in reports}) == 1 else str(variant_of(self.settings))
        return plot_cards(agents, best or None, self.cards_range[1], title, figure)

    def _solver_cards(self) -> list[int]:
        """The cards of the solver's line on each deal, or nothing if it would take long to find them."""
        variant = variant_of(self.settings)
        if self.settings["deals"] == "winnable":
            return [variant.engine.definition.CARDS] * len(self.games)
        shipped = shipped_verdicts(variant) if self.settings["deals"] == "numbered" else {}
        if all(game.deal in shipped for game in self.games):
            return [shipped[game.deal].cards for game in self.games]
        if not variant.engine.definition.SOLVES_QUICKLY:
            return []
        return [game.cards if game.won else solve(starting_game(self.settings, game.deal)).cards for game in self.games]

    def __repr__(self) -> str:
        return str(table([self]))

    def _repr_html_(self) -> str:
        return table([self]).to_html()


def table(reports: Sequence[Report]) -> Table:
    """Set reports side by side.

    Args:
        reports: One report or more. Agents of the same name are told apart by their versions, or by numbers.

    Returns:
        A string with a line for each report, which a notebook shows as an HTML table. It has `to_markdown()`,
        `to_latex()` and `to_html()`.
    """
    reports = report_list(reports)
    titles = [report.title for report in reports]
    lines = [report.summary() | {"agent": name} for report, name in zip(reports, distinct_names(reports), strict=True)]
    if len(set(titles)) > 1:
        lines = [line | {"played": title} for line, title in zip(lines, titles, strict=True)]
    caption = f"{titles[0]}, with 95% intervals" if len(set(titles)) == 1 else "With 95% intervals"
    return Table(list(lines[0]), [list(line.values()) for line in lines], caption)


def report_list(reports: Iterable[Report]) -> list[Report]:
    """The reports as a list. Anything but one report or more is refused."""
    found = list(reports) if isinstance(reports, Iterable) else [reports]
    for each in found:
        if not isinstance(each, Report):
            raise TypeError(f"a Report is needed, as from evaluate or Report.load, not {reprlib.repr(each)}")
    if not found:
        raise ValueError("the list of reports is empty")
    return found


def check_same_rules(reports: Sequence[Report]) -> None:
    """Raise a ValueError unless all reports are of one game, under the same rule options."""
    for column in VARIANT_COLUMNS:
        first, *rest = dict.fromkeys(report.settings[column] for report in reports)
        if rest:
            raise ValueError(f"the reports differ in {column}: {first!r} and {rest[0]!r}")


def distinct_names(reports: Sequence[Report]) -> list[str]:
    """The agents' names. Those that occur twice get their version added, or if that is no help, their place."""
    names = [report.agent for report in reports]
    for additions in ([report.settings["version"] for report in reports], range(1, len(reports) + 1)):
        longer = [f"{name} ({addition})" for name, addition in zip(names, additions, strict=True)]
        before, after = Counter(names), Counter(longer)
        names = [new if before[old] > 1 and after[new] == 1 else old for old, new in zip(names, longer, strict=True)]
    return names
