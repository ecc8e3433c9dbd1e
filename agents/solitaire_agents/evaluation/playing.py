"""The job behind `evaluate`: an agent plays deals, and each game becomes a row of results."""

import reprlib
import warnings
from typing import Any

from solitaire_agents.common.parallel import variant_cells
from solitaire_agents.common.rows import Row
from solitaire_agents.evaluation.records import starting_game
from solitaire_agents.evaluation.report import COLUMNS, Played, checked_row
from solitaire_agents.evaluation.tables import printable
from solitaire_agents.evaluation.verdicts import shipped_verdicts
from solitaire_agents.players.base import Agent
from solitaire_agents.players.network import NetworkAgent
from solitaire_agents.players.user import UserAgent
from solitaire_env import Game, solve
from solitaire_env.engine.variant import Variant
from solitaire_env.play.notation import as_action
from solitaire_env.utils.checks import whole_number

#: How many of a result file's games an agent must repeat before it may add to the file.
_REPLAYED_GAMES = 4


def may_loop(agent: Agent) -> bool:
    """Whether nothing of ours keeps the agent from repeating positions."""
    return isinstance(agent, UserAgent) or (isinstance(agent, NetworkAgent) and not agent.masked)


class PlayJob:
    """The `Job` that lets an agent play deals.

    Args:
        agent: The player.
        variant: The rules.
        kind: "numbered", "random" or "winnable".
        max_steps: The step limit.
        name: A name in place of the agent's own.
        strict: Whether an illegal move raises a ValueError.
        no_repeat: Whether a move that the mask of `no_repeat` hides counts as illegal.
        fair: Whether the agent is shown copies of the games, with reshuffled stocks and no deal numbers.
    """

    columns = COLUMNS

    def __init__(
        self,
        agent: Agent,
        variant: Variant,
        kind: str,
        max_steps: int,
        name: str | None = None,
        strict: bool = False,
        no_repeat: bool = False,
        fair: bool = False,
    ) -> None:
        self.agent, self.variant, self.strict, self.no_repeat = agent, variant, strict, no_repeat
        # A NetworkAgent passes on only observations and masks, which show neither the stock's order nor the deal.
        self.fair = fair and not isinstance(agent, NetworkAgent)
        # Names and versions go into terminals, and onto one line of a file.
        self.label = printable(str(name or agent.name)).strip()
        # These options change how a user's agent plays, so a file made without them must not be resumed with them.
        version = [printable(str(agent.version_for(variant))).strip(), *["no_repeat"] * no_repeat]
        if isinstance(agent, UserAgent) and agent.observation != "features":
            version.append(f"observation {agent.observation}")
        if isinstance(agent, UserAgent) and fair:
            version.append("fair")
        self.settings: Row = variant_cells(variant) | {
            "agent": self.label,
            "version": ", ".join(version),
            "deals": kind,
            "max_steps": whole_number("max_episode_steps", max_steps, 1),
        }
        self.chunk_size = whole_number("batch_size", agent.batch_size(variant.engine.definition), 1)

    def run(self, deals: list[int]) -> list[Row]:
        """Return a row for each of `deals`, without the settings."""
        games = [starting_game(self.settings, deal) for deal in deals]
        illegal = self.play(games)
        return [
            vars(Played(deal, game.won, game.cards, faults, self._winnable(deal, game), game.moves, not _over(game)))
            for deal, game, faults in zip(deals, games, illegal, strict=True)
        ]

    def play(self, games: list[Game]) -> list[int]:
        """Play `games` to their end or the step limit, side by side. Return the number of illegal moves in each."""
        illegal, playing = [0] * len(games), list(range(len(games)))
        shown = list(map(_fair_copy, games)) if self.fair else games
        for _ in range(self.settings["max_steps"]):
            playing = [index for index in playing if not _over(games[index])]
            if not playing:
                break
            moves = self.agent.act_batch([shown[index] for index in playing])
            if len(moves) != len(playing):
                raise ValueError(f"act_batch returned {len(moves)} moves for {len(playing)} games")
            for index, move in zip(playing, moves, strict=True):
                try:
                    self._move(games[index], move)
                except ValueError:
                    if self.strict:
                        raise
                    illegal[index] += 1
                else:
                    if self.fair:
                        shown[index] = _fair_copy(games[index], shown[index])
        return illegal

    def _move(self, game: Game, move: Any) -> None:
        try:
            action = as_action(game.definition, move)
        except TypeError:
            shown = reprlib.repr(move)
            raise TypeError(f"an agent must return a move such as 't1-f', or an action, not {shown}") from None
        if self.no_repeat and action in game.legal_actions() and not game.action_mask(no_repeat=True)[action]:
            raise ValueError(f"{game.definition.MOVES[action]} is illegal under no_repeat: it repeats a position")
        game.play(action)

    def _winnable(self, deal: int, game: Game) -> bool | None:
        if game.won or self.settings["deals"] == "winnable":
            return True
        status = "unknown"
        if self.settings["deals"] == "numbered" and deal in shipped_verdicts(self.variant):
            status = shipped_verdicts(self.variant)[deal].status
        elif game.definition.SOLVES_QUICKLY:
            status = solve(game.rewound()).status
        return None if status == "unknown" else status == "winnable"


class StoredRows:
    """Checks each row of a result file that a job is to resume. The first few games must be the job's agent's."""

    def __init__(self, job: PlayJob) -> None:
        self._job, self._to_replay = job, _REPLAYED_GAMES

    def __call__(self, stored: Row) -> Row:
        """Return the row completed, or raise a ValueError."""
        row, job = checked_row(stored), self._job
        if job.label.endswith(f"/{row['agent']}"):  # Earlier releases called `mlp/seed0` just `seed0`.
            row = row | {"agent": job.label}
        if self._to_replay and job.settings.items() <= row.items():
            self._to_replay -= 1
            self._compare(row["deal"], (row["moves"], row["illegal"]))
        return row

    def _compare(self, deal: int, stored: tuple[list[str], int]) -> None:
        if (alone := self._play(deal, 1)) == stored:
            return
        # The last bits of a network's output, and so a tie between moves, may depend on the size of its batch.
        again = self._play(deal, self._job.chunk_size)
        if again == alone:
            raise ValueError(
                f"the file holds another agent's results, as {self._job.label} plays deal {deal} differently: "
                "choose another file"
            )
        if again != stored:
            self._to_replay = 0
            message = f"{self._job.label} does not repeat its own games, so the stored ones cannot be checked to be its"
            warnings.warn(message, stacklevel=2)

    def _play(self, deal: int, copies: int) -> tuple[list[str], int]:
        games = [starting_game(self._job.settings, deal) for _ in range(copies)]
        illegal = self._job.play(games)
        return games[0].moves, illegal[0]


def _fair_copy(game: Game, before: Game | None = None) -> Game:
    """A copy with a reshuffled stock and no deal number. `before`, the copy of one move ago, is reused if it can be."""
    if before is not None and before.stock_size == game.stock_size:
        before.play(game.episode.actions[-1])
        return before
    copy = game.shuffle_hidden(game.move_count)
    copy.deal = None
    return copy


def _over(game: Game) -> bool:
    return game.won or game.lost
