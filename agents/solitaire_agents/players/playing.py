"""Playing games out with an agent."""

from collections.abc import Iterator, Sequence

from solitaire_agents.players.base import Agent, checked_action, checked_moves
from solitaire_env import Game
from solitaire_env.games import STEP_LIMIT
from solitaire_env.utils.checks import whole_number


def play(agent: Agent, games: Sequence[Game], *, max_steps: int = STEP_LIMIT, strict: bool = False) -> list[int]:
    """Play games in place, side by side, until each is won, is lost or meets the step limit.

    Any legal move is played, even one that the loop rule does not offer.

    Args:
        agent: The player. A user's own must come from `as_agent`, which hands it fair copies of the games.
        games: Games under the same rules.
        max_steps: The most steps in each game.
        strict: Whether an illegal move is a ValueError. By default it uses up a step, and is counted.

    Returns:
        The number of illegal moves in each game.
    """
    illegal = [0] * len(games)
    for offenders in play_steps(agent, games, max_steps=max_steps, strict=strict):
        for index in offenders:
            illegal[index] += 1
    return illegal


def play_steps(
    agent: Agent, games: Sequence[Game], *, max_steps: int = STEP_LIMIT, strict: bool = False
) -> Iterator[list[int]]:
    """Play as `play` does, and yield after each step the indices of the games in which the move was illegal."""
    if not games:
        return
    size = whole_number("batch_size", agent.batch_size(games[0].definition), 1)
    for first in range(0, len(games), size):
        playing = list(range(first, min(first + size, len(games))))
        for _ in range(max_steps):
            playing = [index for index in playing if not (games[index].won or games[index].lost)]
            if not playing:
                break
            moves = checked_moves(agent, [games[index] for index in playing])
            yield [
                index for index, move in zip(playing, moves, strict=True) if not _try_move(games[index], move, strict)
            ]


def _try_move(game: Game, move: object, strict: bool) -> bool:
    """Play the move if it is legal, and return whether it was."""
    try:
        game.play(checked_action(game.definition, move))
    except ValueError:
        if strict:
            raise
        return False
    return True
