"""Playing a planned turn out, one move at a time."""

from collections.abc import Callable
from itertools import takewhile

import numpy as np

from solitaire_agents.players.base import fresh_actions
from solitaire_env import Game, States
from solitaire_env.games.templates import instantiate

_REMEMBERED_GAMES = 4096
#: Moves to make, where no card can go home, before searching again. By then the game is nearly always declared lost.
_IDLE_MOVES = 32


def stock_size(game: Game) -> int:
    """How many cards are face down."""
    return game.stock_size


class TurnFollower:
    """Has each turn planned once, and hands its moves out.

    A turn is planned where it starts, and again wherever the moves played leave the plan or finish it. So a move
    depends on the game alone, and what is remembered only saves time. A plan always turns a card up or brings one
    home, which no move undoes, so following plans cannot loop.
    """

    def __init__(self) -> None:
        #: For each game's start: how many moves were played when it was last planned, and those with the plan's.
        self._plans: dict[bytes, tuple[int, bytes]] = {}

    def next_move(self, game: Game, plan_turn: Callable[[Game], bytes]) -> str:
        """The next move of `game`. `plan_turn` gives the actions of a turn, or none if it finds no gain."""
        if not isinstance(game, Game) or not game.legal_actions():
            fresh_actions(game)  # It raises the error that every agent does.
        start, played = game.episode.start, bytes(game.episode.actions)
        planned_at, plan = self._plans.get(start, (0, b""))
        if planned_at > len(played) or not plan.startswith(played):
            turn = _start_of_turn(game)
            if planned_at < turn or not played.startswith(plan[:planned_at]):
                plan = played[:turn]
        while len(plan) <= len(played) or not plan.startswith(played):
            planned_at = len(plan) if played.startswith(plan) else _agreement(plan, played) + 1
            there = game if planned_at == len(played) else game.rewound(planned_at)
            plan = played[:planned_at] + (
                (plan_turn(there) if planned_at else _first_plan(there, plan_turn)) or _idle(there)
            )
            if len(self._plans) >= _REMEMBERED_GAMES:
                self._plans.clear()
            self._plans[start] = planned_at, plan
        return game.definition.MOVES[plan[len(played)]]


def _first_plan(game: Game, plan_turn: Callable[[Game], bytes]) -> bytes:
    """The plan for a game with no history, which may be asked again after every move.

    All the positions that reversible moves connect share one plan, which is made in the same one of them. Each takes
    the shortest way to where that plan leaves them, so no loop is possible.
    """
    kernels = instantiate("solitaire_agents.players.reversible", game.definition)
    positions = np.empty(kernels.MOST_POSITIONS, kernels.POSITION)
    lines = [b""]
    for position in positions[1 : kernels.walk_from(game.episode.state(), positions)]:
        lines.append(lines[position["parent"]] + bytes([position["action"]]))
    line_to = {position["state"].tobytes(): line for position, line in zip(positions, lines, strict=False)}
    ahead = game.copy()
    for action in line_to[min(line_to)]:
        ahead.play(action)
    ahead = States.of([ahead]).game(0)
    plan, shortest = plan_turn(ahead), b""
    for index, action in enumerate(plan):
        if (line := line_to.get(ahead.episode.state().tobytes())) is not None:
            shortest = line + plan[index:]
        ahead.play(action)
    return shortest


def _agreement(first: bytes, second: bytes) -> int:
    """The length of the start that two lines share."""
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False)))


def _start_of_turn(game: Game) -> int:
    """How many moves had been played when the last card was turned up."""
    replay, count = game.rewound(), 0
    while replay.stock_size > game.stock_size:
        replay.episode.move(game.episode.actions[count])
        count += 1
    return count


def _idle(game: Game) -> bytes:
    """Moves to the least visited positions. One at a time while there is a stock, as it might turn a card up."""
    ahead = game.copy()
    for _ in range(1 if game.stock_size else _IDLE_MOVES):
        ahead.episode.move(int(fresh_actions(ahead)[0]))
        if ahead.lost or ahead.won:
            break
    return bytes(ahead.episode.actions[game.move_count :])
