"""Playing an agent on fixed deals."""

import operator
import reprlib
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from solitaire_agents.evaluation.report import COLUMNS, Played, Report, starting_game
from solitaire_agents.evaluation.verdicts import BENCHMARK_DEALS, shipped_verdicts
from solitaire_agents.jobs.chunks import MOST_DEALS, distinct_deals, run_job, variant_cells
from solitaire_agents.jobs.rows import Row
from solitaire_agents.players.base import Agent
from solitaire_agents.players.loading import as_agent
from solitaire_env import Game, solve
from solitaire_env._shared.checks import whole_number
from solitaire_env._shared.files import PathLike
from solitaire_env.engine.variant import Variant
from solitaire_env.env.options import EnvOptions
from solitaire_env.games import STEP_LIMIT

#: Random and winnable deals are evaluated on the seeds after this one. The trainer's are above 2**64.
HELD_OUT_SEEDS = 10**12


def evaluate(
    agent: Any,
    game_id: str,
    deals: Sequence[int] | str | None = None,
    games: int | None = None,
    *,
    seed: int = 0,
    name: str | None = None,
    max_episode_steps: int = STEP_LIMIT,
    out: PathLike | None = None,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = True,
    **options: Any,
) -> Report:
    """Play one game on each deal.

    `agent` is a name or a run's folder (then `seed` seeds it), an SB3 model, an object with `act(game)`, or a
    function of the game. `deals` is deal numbers (1 to 1,000 by default), or "random" or "winnable", with
    `games` of them. `out` gets a row a deal as results come in; deals that it holds are not played again.
    """
    count = len(BENCHMARK_DEALS) if games is None else whole_number("games", games, 1, MOST_DEALS)
    options["deals"] = range(1, count + 1) if deals is None else deals
    checked = EnvOptions.of(game_id, options)
    if isinstance(checked.deals, str):
        kind, numbers = checked.deals, distinct_deals(range(HELD_OUT_SEEDS + 1, HELD_OUT_SEEDS + 1 + count))
    else:
        kind, numbers = "numbered", distinct_deals(checked.deals if games is None else checked.deals[:count])
        if games is not None and len(numbers) < count:
            raise ValueError(f"games is {count:,}, but only {len(numbers):,} deals are given")
    player = as_agent(agent, game_id, seed, **options)
    job = PlayJob(player, checked.variant, kind, max_episode_steps, name, strict=checked.illegal == "raise")
    report = Report(
        job.settings, run_job(job, numbers, Played.of, out=out, workers=workers, ray=ray, progress=progress)
    )
    if report.illegal_moves:
        warnings.warn(f"{report.agent} tried {report.illegal_moves:,} illegal moves, which were ignored", stacklevel=2)
    return report


class PlayJob:
    columns = COLUMNS

    def __init__(
        self, agent: Agent, variant: Variant, kind: str, max_steps: int, name: str | None = None, strict: bool = False
    ) -> None:
        self.agent, self.variant, self.strict = agent, variant, strict
        # A name goes into terminals and onto one line of a file.
        self.label = "".join(c if c.isprintable() else " " for c in str(name or agent.name)).strip()
        self.settings: Row = variant_cells(variant) | {
            "agent": self.label,
            "version": agent.version,
            "deals": kind,
            "max_steps": whole_number("max_episode_steps", max_steps, 1),
        }
        self.chunk_size = agent.batch_size(variant.engine.definition)

    def run(self, deals: list[int]) -> list[Row]:
        games = [starting_game(self.settings, deal) for deal in deals]
        illegal = self.play(games)
        return [
            vars(Played(deal, game.won, game.cards, faults, self._winnable(deal, game), game.moves))
            for deal, game, faults in zip(deals, games, illegal, strict=True)
        ]

    def play(self, games: list[Game]) -> list[int]:
        """Play the games to their end, side by side. Return the illegal moves in each."""
        illegal, playing = [0] * len(games), list(range(len(games)))
        for _ in range(self.settings["max_steps"]):
            playing = [index for index in playing if not (games[index].won or games[index].lost)]
            if not playing:
                break
            for index, move in zip(playing, self.agent.act_batch([games[i] for i in playing]), strict=True):
                try:
                    games[index].play(_as_move(games[index], move))
                except ValueError:
                    if self.strict:
                        raise
                    illegal[index] += 1
        return illegal

    def _winnable(self, deal: int, game: Game) -> bool | None:
        if game.won or self.settings["deals"] == "winnable":
            return True
        status = "unknown"
        if self.settings["deals"] == "numbered" and deal in shipped_verdicts(self.variant):
            status = shipped_verdicts(self.variant)[deal].status
        elif not game.definition.HAS_STOCK:
            status = solve(game.rewound()).status
        return None if status == "unknown" else status == "winnable"


def _as_move(game: Game, move: Any) -> str:
    if isinstance(move, str):
        return move
    if not isinstance(move, int | np.integer | np.ndarray) or np.ndim(move):
        raise TypeError(f"an agent must return a move such as 't1-f', or an action, not {reprlib.repr(move)}")
    return game.definition.MOVES[whole_number("an action", operator.index(move), 0, game.definition.ACTIONS - 1)]
