"""The `search` agent."""

from functools import cache
from pathlib import Path

import numpy as np

from solitaire_agents.players.base import Agent, fresh_actions
from solitaire_agents.players.baselines import GreedyAgent
from solitaire_env import Game, games, solve
from solitaire_env._shared.checks import whole_number
from solitaire_env._shared.files import check_format, read_json
from solitaire_env.games.protocol import Definition
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array

ROLLOUT_FORMAT = 1
_PLANS = 4096
#: A win counts as this many cards more.
WIN_BONUS = 20
#: An action is dropped once it is this many standard errors behind the leader.
_BEHIND = 2.5
_FIRST_ROUND = 64
#: Budgets that take a few seconds a game. Under the standard rules a game has far fewer decisions.
_ROLLOUTS, _STANDARD_ROLLOUTS = 2500, 8000


class SearchAgent(Agent):
    """Follows the solver where nothing is hidden, and otherwise tries each move on reshuffled stocks.

    `rollouts` is the most games that it plays out for one decision. The default depends on the rule set.
    """

    name = "search"

    def __init__(self, seed: int = 0, rollouts: int | None = None) -> None:
        super().__init__(seed)
        self.rollouts = None if rollouts is None else whole_number("rollouts", rollouts, 1, 10_000_000)
        self.version += f", {self.rollouts or 'default'} rollouts"
        #: For each game's start: how many moves were played when the solver was asked, and those with its line.
        self._plans: dict[bytes, tuple[int, list[str]]] = {}

    def batch_size(self, game: Definition) -> int:
        return 1 if game.HAS_STOCK else super().batch_size(game)

    def act(self, game: Game) -> str:
        actions = fresh_actions(game)
        # The stock's true order is gone before any search starts.
        blind = game.shuffle_hidden(self.chance(game))
        if game.definition.HAS_STOCK and game.piles()["stock"][0]:
            return game.definition.MOVES[self._best_on_average(blind, actions)]
        return self._follow_plan(blind)

    def _follow_plan(self, game: Game) -> str:
        played = game.moves
        asked, plan = self._plans.get(game.episode.start, (len(played) + 1, []))
        if len(played) < asked or plan[: len(played)] != played[: len(plan)]:
            solution = solve(game, 200_000 if game.definition.HAS_STOCK else None)
            plan = played + solution.moves
            if len(self._plans) == _PLANS:
                del self._plans[next(iter(self._plans))]
            self._plans[game.episode.start] = len(played), plan
        return plan[len(played)] if len(played) < len(plan) else GreedyAgent(self.seed).act(game)

    def _best_on_average(self, game: Game, actions: Array) -> int:
        """Race the actions: rounds grow, and those that are clearly behind drop out."""
        kernels = instantiate("solitaire_agents.players.rollouts", game.definition)
        weights, state = rollout_weights(game.id, game.variant.rules), game.episode.state()
        generator = np.array([self.chance(game)], np.uint64)
        scores = np.empty((0, len(actions)))
        left = self.rollouts or (_STANDARD_ROLLOUTS if game.variant.rules == "standard" else _ROLLOUTS)
        while len(actions) > 1 and (left >= len(actions) or len(scores) == 0):
            rounds = max(1, min(max(_FIRST_ROUND, len(scores) // 2), left // len(actions), 20_000))
            cards = np.empty((rounds, len(actions)))
            kernels.try_actions(state, actions, weights, generator, cards)
            scores, left = np.vstack([scores, cards + WIN_BONUS * (cards == game.definition.CARDS)]), left - cards.size
            leader = scores.mean(0).argmax()
            behind = scores[:, [leader]] - scores
            racing = behind.mean(0) < _BEHIND * behind.std(0) / np.sqrt(len(scores))
            racing[leader] = True
            actions, scores = actions[racing], scores[:, racing]
        return int(actions[scores.sum(0).argmax()])


def rollout_file(game_id: str, rules: str) -> Path:
    return Path(__file__).parent.with_name("weights") / f"rollouts-{games.plain_name(game_id)}-{rules}.json"


@cache
def rollout_weights(game_id: str, rules: str) -> Array:
    """The tuned weights of the game's `score_move`, or zeros."""
    path = rollout_file(game_id, rules)
    if not path.exists():
        return np.zeros(games.find(game_id).MOVE_WEIGHTS)
    saved = read_json(path)
    check_format(path.name, saved["format"], ROLLOUT_FORMAT)
    return np.array(saved["weights"], np.float64).reshape(games.find(game_id).MOVE_WEIGHTS)
