"""Playing a plan out, one move at a time."""

from bisect import bisect_left
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from solitaire_agents.players.base import playable
from solitaire_env import Game
from solitaire_env.engine.episode import Episode
from solitaire_env.games.templates import instantiate

#: Gives the actions to play next in a game, or none if it finds no gain.
Planner: TypeAlias = Callable[[Game], bytes]

#: Moves to make, where no card can go home, before planning again. By then the game is nearly always declared lost.
_IDLE_MOVES = 32


class PlanFollower:
    """Hands out the moves of a plan, and asks for a new one when the game leaves the plan or finishes it.

    Planning again at every move would be slower, and two plans may each start by going to the other's position.

    Args:
        games: How many games' plans to remember.
    """

    def __init__(self, games: int = 4096) -> None:
        self._games = games
        #: By a game's start: how many moves had been played when it was last planned, and those moves with the plan's.
        self._plans: dict[bytes, tuple[int, bytes]] = {}

    def next_move(self, game: Game, planner: Planner) -> str:
        """Return the next move of `game`, which has a legal move."""
        episode = playable(game).episode
        start = episode.start + episode.past
        played = bytes(episode.actions)
        planned_at, line = self._plans.get(start, (0, b""))
        if not (planned_at <= len(played) < len(line) and line.startswith(played)):
            planned_at, line = self._plan(game, planner, planned_at, line)
            if len(self._plans) >= self._games:
                self._plans.clear()
            self._plans[start] = planned_at, line
        return game.definition.MOVES[line[len(played)]]

    def _plan(self, game: Game, planner: Planner, planned_at: int, line: bytes) -> tuple[int, bytes]:
        """Return a new entry of `_plans` for `game`, given its old one."""
        return game.move_count, bytes(game.episode.actions) + (planner(game) or _idle(game))


class TurnFollower(PlanFollower):
    """Follows plans for one turn each: the moves up to the next card that is revealed.

    It works out the plans that it would have made since the turn began. So a move depends on the game alone, and what
    is remembered only saves time. A plan always reveals a card or brings one home, so following plans cannot loop.
    """

    def _plan(self, game: Game, planner: Planner, planned_at: int, line: bytes) -> tuple[int, bytes]:
        played = bytes(game.episode.actions)
        if planned_at > len(played) or not line.startswith(played):
            turn = _start_of_turn(game)
            if planned_at < turn or not played.startswith(line[:planned_at]):
                line = played[:turn]
        while len(line) <= len(played) or not line.startswith(played):
            planned_at = len(line) if played.startswith(line) else _shared_length(line, played) + 1
            start = game if planned_at == len(played) else game.rewound(planned_at)
            plan = planner(start) if planned_at else _first_plan(start, planner)
            line = played[:planned_at] + (plan or _idle(start))
        return planned_at, line


def without_history(game: Game) -> Game:
    """Return a game that starts from the position of `game`, and has visited no other."""
    return Game.from_episode(Episode(game.variant, game.episode.state().tobytes()))


def _first_plan(game: Game, planner: Planner) -> bytes:
    """Return the plan for a game with no moves behind it, whose player may be asked afresh after every move.

    All the positions that reversible moves connect share one plan, which is made in the same one of them. Each takes
    the shortest way to where that plan leaves them, so no loop is possible.
    """
    kernels = instantiate("solitaire_agents.players.reversible", game.definition)
    positions = np.empty(kernels.MAX_POSITIONS, kernels.POSITION)
    lines = [b""]
    for position in positions[1 : kernels.walk_from(game.episode.state(), positions)]:
        lines.append(lines[position["parent"]] + bytes([position["action"]]))
    line_to = {position["state"].tobytes(): line for position, line in zip(positions, lines, strict=False)}
    ahead = game.copy()
    for action in line_to[min(line_to)]:
        ahead.play(action)
    ahead = without_history(ahead)
    plan = planner(ahead)
    shortest = b""
    for index, action in enumerate(plan):
        if (line := line_to.get(ahead.episode.state().tobytes())) is None:
            break
        shortest = line + plan[index:]
        ahead.play(action)
    return shortest


def _shared_length(first: bytes, second: bytes) -> int:
    """Return the length of the start that two lines share."""
    shorter = min(len(first), len(second))
    return next((index for index in range(shorter) if first[index] != second[index]), shorter)


def _start_of_turn(game: Game) -> int:
    """Return how many moves had been played when the last card was revealed."""
    return bisect_left(range(game.move_count), -game.stock_size, key=lambda moves: -game.rewound(moves).stock_size)


def _idle(game: Game) -> bytes:
    """Return moves of the loop rule: only one while there is a stock, as it might reveal a card."""
    ahead = game.copy()
    for _ in range(1 if game.stock_size else _IDLE_MOVES):
        ahead.play(ahead.action_mask().argmax())
        if ahead.lost or ahead.won:
            break
    return bytes(ahead.episode.actions[game.move_count :])
