"""The `search` agent."""

from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from solitaire_agents import shipped
from solitaire_agents.players.base import Agent, checked_game, fresh_actions
from solitaire_agents.players.baselines import GreedyAgent
from solitaire_agents.players.following import PlanFollower, TurnFollower
from solitaire_agents.players.value.files import ValueWeights, own_weights
from solitaire_agents.players.value.look_ahead import LookAhead, shipped_budget, shipped_look_ahead
from solitaire_env import Game, Solution, games, solve
from solitaire_env.engine.variant import Variant
from solitaire_env.games.protocol import Definition, Fields
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array
from solitaire_env.utils.checks import whole_number
from solitaire_env.utils.files import check_format, read_json

ROLLOUT_FORMAT = 1
#: In a rollout, a win counts as this many cards more.
WIN_BONUS = 20
MOST_ROLLOUTS = 10_000_000
#: The rollouts for one decision, where no file of tuned weights gives their number.
UNTUNED_ROLLOUTS = 8000
#: An action is dropped once it is this many standard errors behind the leader.
_BEHIND = 2.5
#: The least and the most rollouts of each action in one round of a race.
_FIRST_ROUND, _LONGEST_ROUND = 64, 20_000
#: The solver's budget with nothing hidden, in a game that is not quick to solve.
_ENDING_NODES = 200_000


class SearchAgent(Agent):
    """The strongest shipped player. It knows which cards the stock holds, and never their order.

    In a game with nothing hidden, it follows the solver. In Shady Lanes it takes the turns that the value network
    likes best, and tries each against the cards that could come. In a game with a stock and no value weights, or if
    `rollouts` is given, it instead plays each move out on reshuffled stocks with a quick policy.

    Args:
        seed: Seeds the orders of the stock that it samples. Default 0.
        rollouts: The most games to play out for one decision, 1 to 10,000,000. Giving it turns the value network
            off. The default, None, uses the budgets that are shipped with the weights.
        weights: Your own value network, in place of the shipped one: a `ValueAgent`, or the folder of a run of
            `algorithm="td"`. The default is None.

    Raises:
        ValueError: If both `rollouts` and `weights` are given.
    """

    name = "search"
    #: None if the value network is not to be used, as in a pickle of the first release.
    _follower: TurnFollower | None = None
    weights: ValueWeights | None = None

    def __init__(self, seed: int = 0, rollouts: int | None = None, *, weights: Any = None) -> None:
        super().__init__(seed)
        if rollouts is not None and weights is not None:
            raise ValueError("rollouts turns the value network off, so give either rollouts or weights")
        self.weights = None if weights is None else own_weights(weights)
        self.rollouts = None if rollouts is None else whole_number("rollouts", rollouts, 1, MOST_ROLLOUTS)
        self.version += f", {self.rollouts or 'default'} rollouts"
        self._follower = None if self.rollouts else TurnFollower()

    def version_for(self, variant: Variant) -> str:
        """The version that a report records, which says how the agent plays these rules.

        Args:
            variant: A game with its rule options, as in `Game.variant`.

        Returns:
            `version`, with a hash of the value weights and their budget in place of the rollouts if it uses them.
        """
        look_ahead = self._look_ahead(variant)
        if look_ahead is None:
            return self.version
        return self.version.replace("default rollouts", f"value look-ahead {look_ahead.fingerprint()}")

    def batch_size(self, game: Definition) -> int:
        """Say how many deals an evaluation should play side by side.

        Args:
            game: The definition of the game to be played.

        Returns:
            The usual number if the game is quick to solve and has no stock, and otherwise 1, as a deal takes long.
        """
        return super().batch_size(game) if game.SOLVES_QUICKLY and not game.HAS_STOCK else 1

    def act(self, game: Game) -> str:
        """Choose a move.

        Args:
            game: A game that has a legal move. It is left as it was.

        Returns:
            A legal move.

        Raises:
            TypeError: If `game` is not a `Game`.
            ValueError: If there is no legal move.
        """
        if self._follower and (look_ahead := self._look_ahead(checked_game(game).variant)):
            return self._follower.next_move(game, lambda there: look_ahead.plan_turn(there, self.chance(there)))
        if not checked_game(game).stock_size:
            return self._solver_follower.next_move(game, self._solver_line)
        blind = game.shuffle_hidden(self.chance(game))
        return game.definition.MOVES[self._best_on_average(blind, fresh_actions(game))]

    def _look_ahead(self, variant: Variant) -> LookAhead | None:
        if self.weights is None:
            return shipped_look_ahead(variant) if self._follower else None
        self.weights.check_rules(variant)
        return LookAhead(self.weights, shipped_budget(variant))

    @cached_property
    def _solver_follower(self) -> PlanFollower:
        return PlanFollower()

    def _solver_line(self, game: Game) -> bytes:
        """The solver's best line, and if that does not win, greedy moves until the game is lost."""
        ahead, greedy = game.copy(), GreedyAgent(self.seed)
        for move in _solve(game).moves if game.move_count else _line_without_history(game):
            ahead.play(move)
        while not (ahead.won or ahead.lost) and ahead.move_count < game.move_count + games.STEP_LIMIT:
            ahead.play(greedy.act(ahead))
        return bytes(ahead.episode.actions[game.move_count :])

    def _best_on_average(self, game: Game, actions: Array) -> int:
        """Roll the actions out in rounds of growing size. After each, drop those that are clearly behind."""
        kernels = instantiate("solitaire_agents.players.rollouts.kernels", game.definition)
        weights, state = rollout_weights(game.id, game.variant.rules), game.episode.state()
        generator = np.array([self.chance(game)], np.uint64)
        scores = np.empty((0, len(actions)))
        left = self.rollouts or default_rollouts(game.id, game.variant.rules)
        while len(actions) > 1 and (left >= len(actions) or len(scores) == 0):
            rounds = max(1, min(max(_FIRST_ROUND, len(scores) // 2), left // len(actions), _LONGEST_ROUND))
            cards = np.empty((rounds, len(actions)))
            kernels.try_actions(state, actions, weights, generator, cards)
            scores, left = np.vstack([scores, cards + WIN_BONUS * (cards == game.definition.CARDS)]), left - cards.size
            leader = scores.mean(0).argmax()
            behind = scores[:, [leader]] - scores
            racing = behind.mean(0) < _BEHIND * behind.std(0) / np.sqrt(len(scores))
            racing[leader] = True
            actions, scores = actions[racing], scores[:, racing]
        return int(actions[scores.sum(0).argmax()])


def _solve(game: Game) -> Solution:
    return solve(game, None if game.definition.SOLVES_QUICKLY else _ENDING_NODES)


def _is_one_way(game: Game, move: str) -> bool:
    return bool(game.definition.is_one_way(Fields(game.episode.state()), game.definition.ACTION_OF[move]))


def _line_without_history(game: Game) -> list[str]:
    """The solver's line for a game with no moves behind it, whose player may be asked afresh after every move.

    If solving again at each move would come back here, the line starts with an equally good move that cannot be undone,
    where there is one. Reversible moves connect too many positions here for the sure method of `TurnFollower`.
    """
    solution, ahead = _solve(game), game.copy()
    moves = solution.moves
    while moves and not _is_one_way(ahead, moves[0]) and not ahead.visits()[game.definition.ACTION_OF[moves[0]]]:
        ahead.play(moves[0])
        moves = _solve(ahead).moves
    if moves and not _is_one_way(ahead, moves[0]):
        ahead.play(moves[0])
    if ahead.move_count and ahead.position() == game.position():
        for move in filter(partial(_is_one_way, game), game.legal_moves()):
            ahead = game.copy()
            ahead.play(move)
            if (other := _solve(ahead)).cards >= solution.cards:
                return [move, *other.moves]
    return solution.moves


def rollout_file(game_id: str, rules: str) -> Path:
    """The file of the tuned rollout policy for a rule set. If none is shipped, where `tuning.py` would write it."""
    new = shipped.WEIGHTS / f"rollouts-{games.plain_name(game_id)}-{rules}.json"
    return shipped.find("rollouts", Variant.of(game_id, {"rules": rules})) or new


@cache
def _tuned(game_id: str, rules: str) -> dict[str, Any]:
    path = rollout_file(game_id, rules)
    if not path.exists():
        return {}
    saved: dict[str, Any] = read_json(path)
    check_format(path.name, saved["format"], ROLLOUT_FORMAT)
    return saved


@cache
def rollout_weights(game_id: str, rules: str) -> Array:
    """The tuned weights of the game's `score_move`, or zeros."""
    count = games.find(game_id).MOVE_WEIGHTS
    return np.array(_tuned(game_id, rules).get("weights", np.zeros(count)), np.float64).reshape(count)


def default_rollouts(game_id: str, rules: str) -> int:
    """The rollouts for one decision that go with the tuned weights. They take a few seconds a game."""
    return int(_tuned(game_id, rules).get("rollouts", UNTUNED_ROLLOUTS))
