"""The games that a run is evaluated on as it goes. They are neither trained on nor among the benchmark deals."""

from statistics import fmean
from typing import Any

from solitaire_agents.evaluation.playing import PlayJob
from solitaire_agents.players.base import Agent
from solitaire_env import Game, winnable_deal
from solitaire_env.env.options import EnvOptions
from solitaire_env.games import STEP_LIMIT

#: The seed of the first game. `evaluate` uses seeds from 10**12, and training those from 2**64.
FIRST_SEED = 2 * 10**12


def held_out_games(env: EnvOptions, count: int) -> list[Game]:
    """`count` new games under the rules of `env`. With a range of head starts, they cycle through it."""
    low, high = env.head_starts
    games = []
    for index in range(count):
        options: dict[str, Any] = env.variant.options | {"head_start": low + index % (high - low + 1)}
        if env.deals == "winnable":
            games.append(winnable_deal(env.variant.game_id, FIRST_SEED + index, **options)[0])
        else:
            games.append(Game(env.variant.game_id, seed=FIRST_SEED + index, **options))
    return games


def play_out(agent: Agent, games: list[Game]) -> tuple[float, float]:
    """Play the games to their end, and return the win rate and the mean cards."""
    PlayJob(agent, games[0].variant, "random", STEP_LIMIT, strict=True).play(games)
    return fmean(game.won for game in games), fmean(game.cards for game in games)
