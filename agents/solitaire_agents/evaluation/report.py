"""The result of an evaluation, and a table of several."""

import os
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import TYPE_CHECKING, Any

from solitaire_agents._extras import explained
from solitaire_agents.common.parallel import VARIANT_COLUMNS
from solitaire_agents.common.rows import FORMAT, Row, read_rows, write_rows
from solitaire_agents.evaluation import datasets
from solitaire_agents.evaluation.intervals import average, bounded_mean, percent, share_interval
from solitaire_agents.evaluation.records import (
    COLUMNS,
    SETTING_COLUMNS,
    Played,
    cards_at_start,
    checked_row,
    is_registered,
    is_truncated,
    replayed,
    variant_of,
)
from solitaire_agents.evaluation.survey import Survey
from solitaire_agents.evaluation.tables import Table
from solitaire_agents.evaluation.winnability import solver_cards
from solitaire_agents.legacy import upgrade_report_settings
from solitaire_env import Game
from solitaire_env.games import STEP_LIMIT
from solitaire_env.jit import Array
from solitaire_env.utils.files import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from minari import MinariDataset
    from pandas import DataFrame


@dataclass(frozen=True, repr=False)
class Report:
    """One agent's games on fixed deals, as `evaluate` returns them. It prints as a table, in a notebook too.

    All intervals are 95%. They allow for the luck of the deals, and not for that of a training seed: for that, give
    `compare` a report for each seed.

    Attributes:
        settings: Who played: `agent` and `version`. What: `deals` ("numbered", "random" or "winnable"), `max_steps`,
            `game`, `rules`, `redeals`, `when_stuck` and `head_start`. How: `fair`, `no_repeat`, `temperature` and
            `simulations`.
        games: A `Played` for each deal.
        trained_with: The agent's `trained_with`, by which `compare` checks that reports are seeds of one method. It
            is not saved.
    """

    settings: Row
    games: list[Played]
    trained_with: Mapping[str, Any] | None = field(default=None, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "settings", upgrade_report_settings(self.settings))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()
        for index, game in enumerate(self.games):
            if "truncated" not in vars(game):
                self.games[index] = replace(game, truncated=is_truncated(self.settings, game))

    @property
    def agent(self) -> str:
        """The agent's name."""
        return str(self.settings["agent"])

    @property
    def fair(self) -> bool | None:
        """Whether the order of the stock was hidden from the agent. It is None if a stored report does not say."""
        fair: bool | None = self.settings["fair"]
        return fair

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
        """The exact binomial (Clopper-Pearson) interval of `win_rate`."""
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
    def undecided(self) -> int:
        """How many of the deals are known neither to be winnable nor to be lost."""
        return sum(game.winnable is None for game in self.games)

    @property
    def winnable_win_rate(self) -> float | None:
        """The share won of the deals known to be winnable. While some deals are `undecided`, it is an upper bound.

        It is None if no deal is known to be winnable, or if some are undecided and the only winnable ones are those
        that this agent won, as the share would then be 1 for any agent.
        """
        if not self.winnable or (self.undecided and self.wins == self.winnable):
            return None
        return self.wins / self.winnable

    @property
    def illegal_moves(self) -> int:
        """How many illegal moves the agent tried, in all games."""
        return sum(game.illegal for game in self.games)

    @property
    def truncated(self) -> int:
        """How many games met the step limit. They count as lost."""
        return sum(game.truncated for game in self.games)

    @property
    def title(self) -> str:
        """The rules and the deals, as in `Indefatigable, standard rules, deals 1 to 1,000`."""
        rules = variant_of(self.settings) if is_registered(self.settings) else self.settings["game"]
        deals = [game.deal for game in self.games]
        if self.settings["deals"] == "numbered" and deals == list(range(deals[0], deals[0] + len(deals))):
            return f"{rules}, deals {deals[0]:,} to {deals[-1]:,}"
        return f"{rules}, {len(deals):,} {self.settings['deals']} deals"

    def replay(self, deal: int) -> Game:
        """Play one of the games again.

        Args:
            deal: The `deal` of one of `games`.

        Returns:
            The game as the agent left it. `rewound(n)` gives its earlier positions.

        Raises:
            ValueError: If the report has no such deal.
        """
        for game in self.games:
            if game.deal == deal:
                return replayed(self.settings, deal, game.moves)
        raise ValueError(f"the report has no deal {deal!r}")

    def transitions(self, observation: str = "features", reward: str = "cards") -> dict[str, Array]:
        """Replay the games as arrays, for offline learning.

        Deals 1 to 10,000 are kept for the benchmark, so a report that holds one gets a warning.

        Args:
            observation: `"features"` (the default), `"cards"` or `"tokens"`, as for the environment.
            reward: `"cards"` (the default) or `"win"`, as for the environment.

        Returns:
            Six arrays with a row for each move, game after game. `observations` and `action_masks` are from before the
            move. A mask holds the moves that the agent was offered, and always the one that it played. `actions` and
            `rewards` are the move's. A game's last row has one of `terminations` and `truncations` set. Illegal moves
            changed nothing, and have no rows.

        Raises:
            ValueError: If the observations would take more than 16 GB.

        Example:
            >>> report = evaluate("value", "ShadyLanesHard-v0", "random", games=100)
            >>> numpy.savez("games.npz", **report.transitions("tokens"))
        """
        return datasets.transitions(self.settings, self.games, observation, reward)

    def to_minari(
        self, dataset_id: str, observation: str = "features", reward: str = "cards", **metadata: Any
    ) -> "MinariDataset":
        """Store the games as a local Minari dataset, with an episode for each. It needs the `minari` extra.

        An observation is a dict of `observations` and a bool `action_mask`, which are those of `transitions`. The
        dataset's `recover_environment()` gives an environment of the same rules and spaces.

        Args:
            dataset_id: A new name, such as `"solitaire/hard/value-v0"`.
            observation: `"features"` (the default), `"cards"` or `"tokens"`, as for the environment.
            reward: `"cards"` (the default) or `"win"`, as for the environment.
            **metadata: Passed to `minari.create_dataset_from_buffers`, such as `author` or `code_permalink`.

        Returns:
            The dataset, which `minari.load_dataset(dataset_id)` opens again.

        Raises:
            ValueError: If the name is malformed or taken.
        """
        (label,) = distinct_names([self])
        described = {"algorithm_name": label, "description": f"The games of {label}. {self.title}."}
        return datasets.to_minari(self.settings, self.games, dataset_id, observation, reward, described | metadata)

    def rows(self) -> list[Row]:
        """Return a dict for each game, with the fields of `Played` and the `settings`."""
        return list(self._rows())

    def _rows(self) -> Iterator[Row]:
        settings = {column: self.settings[column] for column in SETTING_COLUMNS}
        return (vars(game) | settings for game in self.games)

    def to_dataframe(self) -> "DataFrame":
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
        rule = "a file must hold the rows of one evaluation, one for each deal"

        def check(stored: Row) -> Row:
            row = checked_row(stored)
            for column in SETTING_COLUMNS:
                if settings.setdefault(column, row[column]) != row[column]:
                    raise ValueError(f"{column} is {row[column]!r}, after {settings[column]!r}: {rule}")
            if row["deal"] in games:
                raise ValueError(f"deal {row['deal']} comes twice: {rule}")
            return row

        for row in read_rows(path, COLUMNS, check=check):
            games[row["deal"]] = Played.of(row)
        if not games:
            raise ValueError(f"{os.fspath(path)} has no rows: {rule}")
        return cls(settings, list(games.values()))

    def summary(self) -> dict[str, str]:
        """Return the headline figures as text, by the titles that they have in `table`."""
        return {
            "agent": with_notes(self.agent, conditions(self)),
            "games": f"{len(self.games):,}",
            "won": percent(self.win_rate, self.win_interval),
            "mean cards": average(self.mean_cards, self.cards_interval),
            "of winnable": self._of_winnable(),
            "illegal": f"{self.illegal_moves:,}",
            "truncated": f"{self.truncated:,}",
        }

    def _of_winnable(self) -> str:
        share = self.winnable_win_rate
        if share is None:
            return "unknown" if self.undecided else "-"
        if self.undecided:
            return f"at most {share:.1%} ({self.wins:,} of {self.winnable:,})"
        return percent(share, share_interval(self.wins, self.winnable))

    def plot(self, *others: "Report", solver: Survey | bool | None = None, figure: "Figure | None" = None) -> "Figure":
        """Plot the distribution of the cards brought home. It needs the `agents` extra.

        Args:
            *others: More reports, under the same rules, to draw beside this one.
            solver: Whether to draw the solver's results on this report's deals. By default they are drawn if they are
                shipped or, as in Indefatigable, quick to find. True insists on them, and False leaves them out. A
                `Survey` from `solve_deals` is drawn as it is.
            figure: A Matplotlib figure to draw on. The default is a new one.

        Returns:
            The figure. A notebook shows it, and `savefig(path)` writes it.

        Raises:
            ValueError: If the reports or the survey differ in their rules, or `solver` is True and its results are
                neither shipped nor quick to find.
        """
        reports = report_list([self, *others])
        check_same(reports, VARIANT_COLUMNS)
        best_cards = self._solver_cards(solver)
        with explained():
            from solitaire_agents.evaluation.plots import plot_cards

        names = distinct_names(reports)
        cards = {name: [game.cards for game in report.games] for name, report in zip(names, reports, strict=True)}
        has_one_title = all(report.title == self.title for report in others)
        title = self.title if has_one_title else str(variant_of(self.settings))
        return plot_cards(cards, best_cards, self.cards_range[1], title, figure)

    def _solver_cards(self, solver: Survey | bool | None) -> list[int] | None:
        if solver is False:
            return None
        if isinstance(solver, Survey):
            if solver.variant != variant_of(self.settings):
                raise ValueError(f"the survey is of {solver.variant}, and the report of {variant_of(self.settings)}")
            return [verdict.cards for verdict in solver.verdicts]
        cards = solver_cards(self.settings, self.games)
        if solver and cards is None:
            raise ValueError("no verdicts are shipped for these deals. Pass solver=solve_deals(...).")
        return cards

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
        `to_latex()` and `to_html()`. An agent's name says if it played otherwise than by default, as with the stock
        in sight.
    """
    reports = report_list(reports)
    rows = [report.summary() | {"agent": name} for report, name in zip(reports, distinct_names(reports), strict=True)]
    titles = [report.title for report in reports]
    if len(set(titles)) == 1:
        caption = f"{titles[0]}, with 95% intervals"
    else:
        caption = "With 95% intervals"
        rows = [row | {"played": title} for row, title in zip(rows, titles, strict=True)]
    return Table(list(rows[0]), [list(row.values()) for row in rows], caption)


def report_list(reports: Iterable[Report]) -> list[Report]:
    """Return the reports as a list. Anything but one report or more is refused."""
    found = list(reports) if isinstance(reports, Iterable) else [reports]
    for report in found:
        if not isinstance(report, Report):
            raise TypeError(f"a Report is needed, as from evaluate or Report.load, not {reprlib.repr(report)}")
    if not found:
        raise ValueError("the list of reports is empty")
    return found


def check_same(reports: Sequence[Report], columns: Iterable[str]) -> None:
    """Raise a ValueError if the reports differ in one of these settings."""
    for column in columns:
        first, *rest = dict.fromkeys(report.settings[column] for report in reports)
        if rest:
            raise ValueError(f"the reports differ in {column}: {first!r} and {rest[0]!r}")


def conditions(*reports: Report) -> list[str]:
    """Say how the games of these reports were played, as far as that is not the default."""
    notes = []
    for report in reports:
        settings = report.settings
        if settings["fair"] is None:
            notes.append("stock may have been seen")
        elif not settings["fair"]:
            notes.append("stock seen")
        if settings["no_repeat"] is False:
            notes.append("loops allowed")
        if settings["temperature"]:
            notes.append(f"temperature {settings['temperature']:g}")
        if settings["simulations"]:
            notes.append(f"{settings['simulations']:,} simulations")
        if settings["max_steps"] != STEP_LIMIT:
            notes.append(f"step limit {settings['max_steps']:,}")
    return list(dict.fromkeys(notes))


def with_notes(name: str, notes: Sequence[str]) -> str:
    """Return a name with any notes after it, as in `mine (stock seen)`."""
    return f"{name} ({', '.join(notes)})" if notes else name


def distinct_names(reports: Sequence[Report]) -> list[str]:
    """Return the agents' names with their `conditions`. Equal ones get their version too, or else their place."""
    names = [with_notes(report.agent, conditions(report)) for report in reports]
    name_counts = Counter(names)
    version_counts = Counter((name, report.settings["version"]) for name, report in zip(names, reports, strict=True))
    for index, report in enumerate(reports):
        if name_counts[names[index]] > 1:
            version = report.settings["version"]
            is_telling = version and version_counts[names[index], version] == 1
            names[index] = with_notes(report.agent, [version if is_telling else str(index + 1), *conditions(report)])
    return names
