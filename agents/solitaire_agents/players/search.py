"""The `search` agent."""

import copy
from typing import Any, Self

from solitaire_agents import shipped
from solitaire_agents.legacy import restore_agent
from solitaire_agents.players.base import Agent, playable
from solitaire_agents.players.baselines import GreedyAgent
from solitaire_agents.players.following import PlanFollower, TurnFollower, without_history
from solitaire_agents.players.rollouts import best_by_rollouts
from solitaire_agents.players.value.files import ValueWeights, own_weights
from solitaire_agents.players.value.look_ahead import LookAhead, shipped_budget, shipped_look_ahead
from solitaire_env import Game, Solution, games, solve
from solitaire_env.engine.variant import Variant
from solitaire_env.games.protocol import Definition, Fields
from solitaire_env.utils.checks import whole_number

MAX_ROLLOUTS = 10_000_000
#: The rollouts for one decision, in a game with a stock and no value weights.
DEFAULT_ROLLOUTS = 1000
#: The solver's budget with nothing hidden, in a game that is not quick to solve.
_ENDING_NODES = 200_000


class SearchAgent(Agent):
    """The strongest shipped player. It knows which cards the stock holds, and never their order.

    In a game with nothing hidden, it follows the solver. In Shady Lanes it takes the turns that the value network
    likes best, and tries each against the cards that could come. In a game with a stock and no value weights, or if
    `rollouts` is given, it instead plays each move out greedily on reshuffled stocks.

    Args:
        seed: Seeds the orders of the stock that it samples. Default 0.
        rollouts: The most games to play out for one decision, 1 to 10,000,000. Giving it turns the value network
            off. The default, None, uses the value network where there is one, and else 1,000 rollouts.
        weights: Your own value network, in place of the shipped one: a `ValueAgent`, or the folder of a run of
            `algorithm="td"`. The default is None.

    Raises:
        ValueError: If both `rollouts` and `weights` are given.
    """

    name = "search"
    identified = True
    searches = True
    uses_seed = True
    weights: ValueWeights | None = None

    def __init__(self, seed: int = 0, rollouts: int | None = None, *, weights: Any = None) -> None:
        super().__init__(seed)
        if rollouts is not None and weights is not None:
            raise ValueError("rollouts turns the value network off, so give either rollouts or weights")
        self.weights = None if weights is None else own_weights(weights)
        self.rollouts = None if rollouts is None else whole_number("rollouts", rollouts, 1, MAX_ROLLOUTS)
        self._configure()

    def __setstate__(self, state: dict[str, Any]) -> None:
        restore_agent(self, state)

    def _configure(self) -> None:
        self._follower = TurnFollower()
        self._solver_follower = PlanFollower()

    def for_game(self, variant: Variant, deals: str = "random") -> Self:
        """Return the agent for this `variant` on any `deals`, with the record of the shipped weights that it uses."""
        if self.weights is not None or self.rollouts:
            return self
        path = shipped.find("value", variant)
        agent = copy.copy(self)
        agent.trained_with = None if path is None else shipped.record_of(path)
        return agent

    def version_for(self, variant: Variant) -> str:
        """Give the version that a report records, which says how the agent plays these rules.

        Args:
            variant: A game with its rule options, as in `Game.variant`.

        Returns:
            `version`, with a hash of the value weights and their budget in place of the rollouts if it uses them.
        """
        if look_ahead := self._look_ahead(variant):
            return self.version.replace("default rollouts", f"value look-ahead {look_ahead.fingerprint()}")
        if variant.engine.definition.HAS_STOCK:
            return self.version.replace("rollouts", "greedy rollouts")
        return self.version

    def _default_version(self) -> str:
        return f"seed {self.seed}, {self.rollouts or 'default'} rollouts"

    def batch_size(self, game: Definition) -> int:
        """Say how many deals should be played side by side.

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
        if look_ahead := self._look_ahead(playable(game).variant):
            return self._follower.next_move(game, lambda start: look_ahead.plan_turn(start, self.chance(start)))
        if not game.stock_size:
            return self._solver_follower.next_move(game, self._solver_line)
        rollouts = self.rollouts or DEFAULT_ROLLOUTS
        return game.definition.MOVES[best_by_rollouts(game, self.offered_actions(game), rollouts, self.chance(game))]

    def _look_ahead(self, variant: Variant) -> LookAhead | None:
        if self.rollouts:
            return None
        if self.weights is None:
            return shipped_look_ahead(variant)
        self.weights.check_rules(variant)
        return LookAhead(self.weights, shipped_budget(variant))

    def _solver_line(self, game: Game) -> bytes:
        """Return the solver's best line, and if that does not win, greedy moves until the game is lost."""
        ahead = game.copy()
        for move in _solve(game).moves if game.move_count else _first_line(without_history(game)):
            ahead.play(move)
        greedy = GreedyAgent(self.seed)
        while not (ahead.won or ahead.lost) and ahead.move_count < game.move_count + games.STEP_LIMIT:
            ahead.play(greedy.act(ahead))
        return bytes(ahead.episode.actions[game.move_count :])


def _solve(game: Game) -> Solution:
    return solve(game, None if game.definition.SOLVES_QUICKLY else _ENDING_NODES)


def _is_one_way(game: Game, move: str) -> bool:
    return bool(game.definition.is_one_way(Fields(game.episode.state()), game.definition.ACTION_OF[move]))


def _first_line(game: Game) -> list[str]:
    """Return the solver's line for a game with no moves behind it, whose player may be asked afresh after every move.

    If solving again at each move would come back here, the line starts with an equally good move that cannot be undone,
    where there is one. Reversible moves connect too many positions here for the sure method of `TurnFollower`.
    """
    solution = _solve(game)
    if not _comes_back(game, solution.moves):
        return solution.moves
    for move in game.legal_moves():
        if _is_one_way(game, move):
            ahead = game.copy()
            ahead.play(move)
            if (other := _solve(ahead)).cards >= solution.cards:
                return [move, *other.moves]
    return solution.moves


def _comes_back(game: Game, line: list[str]) -> bool:
    """Whether playing the first move of `line`, and then of each new solution, leads back to this position."""
    ahead = game.copy()
    while line and not _is_one_way(ahead, line[0]):
        is_repeat = ahead.visits()[game.definition.ACTION_OF[line[0]]] > 0
        ahead.play(line[0])
        if is_repeat:
            return ahead.position() == game.position()
        line = _solve(ahead).moves
    return False
