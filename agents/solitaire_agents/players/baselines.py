"""The agents that any other should beat."""

from solitaire_agents.players.base import Agent, fresh_actions
from solitaire_env import Game


class RandomAgent(Agent):
    name = "random"

    def act(self, game: Game) -> str:
        actions = fresh_actions(game).tolist()
        return game.definition.MOVES[int(actions[self.chance(game) % len(actions)])]


class GreedyAgent(Agent):
    """A foundation move if there is one, else any card move, and the draw or redeal last."""

    name = "greedy"

    def act(self, game: Game) -> str:
        moves = [game.definition.MOVES[int(action)] for action in fresh_actions(game).tolist()]
        home = [move for move in moves if move.endswith("-f")]
        best = home or [move for move in moves if move != game.definition.TURN] or moves
        return best[self.chance(game) % len(best)]
