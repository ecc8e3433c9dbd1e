"""The games that a run never trains on: those of its own evaluations, and the benchmark's."""

from collections.abc import Iterator, Sequence
from functools import cache
from statistics import fmean
from typing import Any

from solitaire_agents.players.base import Agent
from solitaire_agents.players.playing import play
from solitaire_env import Game, States, winnable_deal
from solitaire_env.engine.variant import Variant
from solitaire_env.env.options import EnvOptions
from solitaire_env.jit import Array

#: The seed of the first evaluation game. `evaluate` uses seeds from 10**12, and training those from 2**64.
FIRST_SEED = 2 * 10**12
BENCHMARK_DEALS = range(1, 10_001)
#: So many cards at the bottom of a stock tell its deal from any other.
_TELLING_CARDS = 16


def held_out_games(env: EnvOptions, count: int) -> list[Game]:
    """Return `count` new games under the rules of `env`. With a range of head starts, they cycle through it."""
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
    play(agent, games, strict=True)
    return fmean(game.won for game in games), fmean(game.cards for game in games)


def score_held_out(agent: Agent, env: EnvOptions, count: int) -> tuple[float, float]:
    """Return the win rate and the mean cards of `agent` in `count` held-out games."""
    return play_out(agent, held_out_games(env, count))


def refuse_benchmark_deals(deals: Sequence[int]) -> None:
    """Raise a ValueError if one of these deal numbers is the benchmark's."""
    numbers = deals if isinstance(deals, range) else set(deals)
    if any(deal in numbers for deal in BENCHMARK_DEALS):
        raise ValueError("deals 1 to 10,000 are the benchmark, so they are not trained on: choose higher numbers")


def refuse_benchmark_games(env: EnvOptions, given: object) -> None:
    """Raise a ValueError if `env` would start a game in a benchmark deal. `given` is its `deals` as the user gave them.

    A `Game` shows where it began. Any other position is known by being the opening, or by the bottom of its stock.
    """
    if isinstance(env.deals, Sequence):
        if not isinstance(env.deals, str):
            refuse_benchmark_deals(env.deals)
        return
    records = [env.deals.records]
    if isinstance(given, Sequence) and (openings := [game.rewound() for game in given if isinstance(game, Game)]):
        records.append(States.of(openings).to_records())
    for positions in records:
        for head_start in _possible_head_starts(env.variant, positions):
            if not _benchmark_marks(env.variant.at(head_start)).isdisjoint(_marks(env.variant, positions)):
                raise ValueError(
                    "some of the start positions come from deals 1 to 10,000, which are the benchmark and are not "
                    "trained on: take them from higher numbers or from random deals"
                )


def _possible_head_starts(variant: Variant, records: Array) -> set[int]:
    """Return the head starts that the positions' deals may have had. A typed position records 0 for any."""
    definition = variant.engine.definition
    head_starts = set(records["head_start"].tolist())
    if 0 in head_starts:
        ranks_at_home = int(records["state"]["cards"].max()) // len(definition.FOUNDATION_SUITS)
        head_starts |= set(range(min(ranks_at_home, definition.MOST_HEAD_START) + 1))
    return head_starts


@cache
def _benchmark_marks(variant: Variant) -> frozenset[bytes]:
    options: dict[str, Any] = variant.options | {"deals": BENCHMARK_DEALS}
    dealt = States.deal(variant.game_id, len(BENCHMARK_DEALS), **options)
    return frozenset(_marks(variant, dealt.to_records()))


def _marks(variant: Variant, records: Array) -> Iterator[bytes]:
    """Yield the bytes by which these positions' deals can be recognised."""
    states = records["state"]
    yield from (state.tobytes() for state in states)
    if variant.engine.definition.HAS_STOCK:
        stocks = states["stock"][states["stock_size"] >= _TELLING_CARDS]
        yield from (stock[:_TELLING_CARDS].tobytes() for stock in stocks)
