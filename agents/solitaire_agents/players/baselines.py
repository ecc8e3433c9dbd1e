"""The agents that any other should beat."""

from solitaire_agents.players.base import Agent, fresh_actions
from solitaire_env import Game


class RandomAgent(Agent):
    """The agent `random`: it draws evenly from the moves that avoid a loop.

    Args:
        seed: A whole number from 0 (the default).
    """

    name = "random"

    def act(self, game: Game) -> str:
        """Return a random move for `game`. The same seed and position give the same move."""
        actions = fresh_actions(game).tolist()
        return game.definition.MOVES[int(actions[self.chance(game) % len(actions)])]


class GreedyAgent(Agent):
    """The agent `greedy`: a foundation move if there is one, else any card move, and the draw or redeal last.

    Args:
        seed: A whole number from 0 (the default), which breaks ties.
    """

    name = "greedy"

    def act(self, game: Game) -> str:
        """Return a move of the best kind for `game`, from among those that avoid a loop."""
        actions, names, turn = fresh_actions(game).tolist(), game.definition.MOVES, game.definition.TURN
        moves: list[str] = [names[action] for action in actions]
        home = [move for move in moves if move.endswith("-f")]
        best = home or [move for move in moves if move != turn] or moves
        return best[self.chance(game) % len(best)]
