"""The result of an evaluation, and the comparison of two."""

import os
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from solitaire_agents._extras import explained
from solitaire_agents.evaluation.intervals import average, mcnemar, mean_interval, mean_is_zero, percent, wilson
from solitaire_agents.jobs.chunks import VARIANT_COLUMNS
from solitaire_agents.jobs.rows import Columns, Row, read_rows, write_rows
from solitaire_env import Game, games, winnable_deal
from solitaire_env._shared.files import PathLike

_GAME_COLUMNS: Columns = {"deal": int, "won": bool, "cards": int, "illegal": int, "winnable": bool, "moves": list}
_SETTING_COLUMNS: Columns = {"agent": str, "version": str, "deals": str, "max_steps": int, **VARIANT_COLUMNS}
COLUMNS: Columns = {**_GAME_COLUMNS, **_SETTING_COLUMNS}


@dataclass(frozen=True)
class Played:
    #: The deal number, or for random and winnable deals the seed.
    deal: int
    won: bool
    cards: int
    #: How many illegal moves the agent tried. They used up steps, and are not in `moves`.
    illegal: int
    #: None where the solver has not decided.
    winnable: bool | None
    moves: list[str]

    @classmethod
    def of(cls, row: Row) -> "Played":
        return cls(**{column: row[column] for column in _GAME_COLUMNS})


def starting_game(settings: Row, deal: int) -> Game:
    has_redeals = games.find(settings["game"]).REDEALS is not None
    options = {name: settings[name] for name in ("rules", "when_stuck", *["redeals"] * has_redeals)}
    if settings["deals"] == "winnable":
        return winnable_deal(settings["game"], deal, **options)[0]
    start: dict[str, Any] = {"seed" if settings["deals"] == "random" else "deal": deal}
    return Game(settings["game"], **start, **options)


@dataclass(frozen=True, repr=False)
class Report:
    """One agent on fixed deals. All intervals are 95%."""

    #: The agent, the rules, the kind of deals and the step limit.
    settings: Row
    games: list[Played]

    @property
    def agent(self) -> str:
        return str(self.settings["agent"])

    @property
    def wins(self) -> int:
        return sum(game.won for game in self.games)

    @property
    def win_rate(self) -> float:
        return self.wins / len(self.games)

    @property
    def win_interval(self) -> tuple[float, float]:
        return wilson(self.wins, len(self.games))

    @property
    def mean_cards(self) -> float:
        return fmean(game.cards for game in self.games)

    @property
    def cards_interval(self) -> tuple[float, float]:
        return mean_interval([game.cards for game in self.games])

    @property
    def winnable(self) -> int:
        """How many of the deals are known to be winnable."""
        return sum(game.winnable is True for game in self.games)

    @property
    def winnable_win_rate(self) -> float | None:
        """The share won of the deals known to be winnable, or None if there is none."""
        return self.wins / self.winnable if self.winnable else None

    @property
    def illegal_moves(self) -> int:
        return sum(game.illegal for game in self.games)

    def replay(self, deal: int) -> Game:
        """The game on one deal, as the agent left it."""
        played = next((game for game in self.games if game.deal == deal), None)
        if played is None:
            raise ValueError(f"the report has no deal {deal!r}")
        game = starting_game(self.settings, deal)
        for move in played.moves:
            game.play(move)
        return game

    def rows(self) -> list[Row]:
        return [vars(game) | {column: self.settings[column] for column in _SETTING_COLUMNS} for game in self.games]

    def to_dataframe(self) -> Any:
        with explained():
            import pandas
        return pandas.DataFrame(self.rows())

    def save(self, path: PathLike) -> None:
        """Write a row a deal to a .csv, .jsonl or .json file."""
        write_rows(path, COLUMNS, self.rows())

    @classmethod
    def load(cls, path: PathLike) -> "Report":
        rows = list(read_rows(path, COLUMNS))
        settings = {tuple(row[column] for column in _SETTING_COLUMNS) for row in rows}
        if len(settings) != 1 or len({row["deal"] for row in rows}) != len(rows):
            raise ValueError(f"{os.fspath(path)} must hold the rows of one evaluation, one for each deal")
        return cls(dict(zip(_SETTING_COLUMNS, settings.pop(), strict=True)), [Played.of(row) for row in rows])

    def summary(self) -> dict[str, str]:
        """The headline figures, as text."""
        share = self.winnable_win_rate
        return {
            "agent": self.agent,
            "games": f"{len(self.games):,}",
            "won": percent(self.win_rate, self.win_interval),
            "mean cards": average(self.mean_cards, self.cards_interval),
            "of winnable": "-" if share is None else percent(share, wilson(self.wins, self.winnable)),
            "illegal": f"{self.illegal_moves:,}",
        }

    def __repr__(self) -> str:
        return table([self])


def table(reports: list[Report]) -> str:
    """The reports' summaries, one a line."""
    lines = [list(reports[0].summary()), *(list(report.summary().values()) for report in reports)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


@dataclass(frozen=True, repr=False)
class Comparison:
    """The first agent minus the second, deal by deal."""

    first: str
    second: str
    win_difference: float
    win_interval: tuple[float, float]
    #: From McNemar's exact test.
    win_p_value: float
    cards_difference: float
    cards_interval: tuple[float, float]
    cards_p_value: float

    def __repr__(self) -> str:
        wins = average(100 * self.win_difference, (100 * self.win_interval[0], 100 * self.win_interval[1]))
        return (
            f"{self.first} minus {self.second}: {wins} points of win rate, {_p(self.win_p_value)}; "
            f"{average(self.cards_difference, self.cards_interval)} cards, {_p(self.cards_p_value)}"
        )


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def compare(first: Report, second: Report) -> Comparison:
    """Pair two reports on the same deals. The luck of the deal cancels, so small differences show."""
    for key in ("deals", *VARIANT_COLUMNS):
        if first.settings[key] != second.settings[key]:
            raise ValueError(f"the reports differ in {key}: {first.settings[key]!r} and {second.settings[key]!r}")
    others = {game.deal: game for game in second.games}
    if {game.deal for game in first.games} != others.keys():
        raise ValueError("a paired comparison needs two reports on the same deals")
    wins = [game.won - others[game.deal].won for game in first.games]
    cards = [game.cards - others[game.deal].cards for game in first.games]
    return Comparison(
        first.agent,
        second.agent,
        fmean(wins),
        mean_interval(wins),
        mcnemar(wins.count(1), wins.count(-1)),
        fmean(cards),
        mean_interval(cards),
        mean_is_zero(cards),
    )
