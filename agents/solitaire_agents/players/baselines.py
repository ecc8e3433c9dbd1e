"""The agents that any other should beat."""

from solitaire_agents.legacy import restore_agent
from solitaire_agents.players.base import Agent
from solitaire_env import Game


class _Baseline(Agent):
    OPTIONS = ("no_repeat",)
    identified = True
    uses_seed = True

    def __setstate__(self, state: dict[str, object]) -> None:
        restore_agent(self, state)


class RandomAgent(_Baseline):
    """The agent `random`: it draws evenly from the moves of the loop rule.

    Args:
        seed: A whole number from 0 (the default).
    """

    name = "random"

    def act(self, game: Game) -> str:
        """Return a random move for `game`. The same seed and position give the same move."""
        actions = self.offered_actions(game)
        return game.definition.MOVES[actions[self.chance(game) % len(actions)]]


class GreedyAgent(_Baseline):
    """The agent `greedy`: a foundation move if there is one, else any card move, and the draw or redeal last.

    Args:
        seed: A whole number from 0 (the default), which breaks ties.
    """

    name = "greedy"

    def act(self, game: Game) -> str:
        """Return a move of the best kind for `game`, from among those of the loop rule."""
        moves = [game.definition.MOVES[action] for action in self.offered_actions(game)]
        foundation_moves = [move for move in moves if move.endswith("-f")]
        card_moves = [move for move in moves if move != game.definition.TURN]
        best = foundation_moves or card_moves or moves
        return best[self.chance(game) % len(best)]
