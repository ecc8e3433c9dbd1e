"""The `value` agent."""

import math
from typing import Self

import numpy as np

from solitaire_agents.players.base import Agent, checked_game, checked_states, fresh_actions
from solitaire_agents.players.following import TurnFollower
from solitaire_agents.players.value.files import ValueWeights, load_shipped
from solitaire_agents.players.value.searcher import ROOM, Searcher, new_searcher, rate_actions, turns_of
from solitaire_agents.shipped import Selection
from solitaire_env import Game, States
from solitaire_env.engine.variant import Variant
from solitaire_env.jit import Array
from solitaire_env.utils.checks import flag, whole_number

#: A search ends this many positions after its last improvement: while the stock lasts, and once it is gone.
PATIENCE, FINAL_PATIENCE = 1500, 20_000
_ANY_FIRST_ACTION = -1


class ValueAgent(Agent):
    """Plays each turn to the position that a learned network values most, and can say what each move is worth.

    A turn is the moves up to the next card that is revealed. The agent searches those, and looks no further. It
    knows which cards the stock holds, and never their order. Get one from `load_agent("value", ...)`, or from
    `train(..., algorithm="td")`. The shipped agent plays each game with the weights for that game, whichever options
    it was loaded with.

    Args:
        weights: The network, such as another agent's `weights`. It plays the rule set that it learned.
        name: What reports call the agent. Default "value".
        seed: Recorded in the version. The agent makes no random choice. Default 0.
        patience: The search of a turn ends this many positions after its last improvement, 1 to 65,536.
            Default 1,500.

    Example:
        >>> agent = load_agent("value", "ShadyLanes-v0", rules="pysol")
        >>> agent.values(Game("ShadyLanes-v0", deal=1, rules="pysol"))
    """

    #: For the shipped agent, the game that `weights` were selected for.
    shipped: Selection | None = None

    def __init__(self, weights: ValueWeights, name: str = "value", seed: int = 0, patience: int = PATIENCE) -> None:
        super().__init__(seed)
        if not isinstance(weights, ValueWeights):
            raise TypeError(
                "ValueAgent takes the `weights` of a value agent: to read a file or a run's folder, use load_agent"
            )
        self.weights, self.name = weights, name
        self.patience = whole_number("patience", patience, 1, ROOM)
        self.version += f", weights {weights.fingerprint()}, patience {self.patience}"
        self._follower = TurnFollower()

    def act(self, game: Game) -> str:
        """Choose the next move of the best turn. A win counts as `weights.win_bonus` cards more.

        Args:
            game: A game that has a legal move, under the rule set of the weights.

        Returns:
            A legal move.

        Raises:
            ValueError: If the game has no legal move, or the weights are for other rules.
        """
        return self._follower.next_move(game, self._plan_turn)

    def values(self, game: Game) -> dict[str, float]:
        """Estimate, for each legal move, the cards that will be at home when the game ends.

        The cards at home already are included, and a win earns no bonus. A move that can be taken back is worth as
        much as the best. With the stock gone, a value is the result of the best line that was found.

        Args:
            game: A game under the rule set of the weights.

        Returns:
            The cards for each move, best first. Among equals, the move with the shorter turn comes first.

        Raises:
            ValueError: If the weights are for other rules.
        """
        searcher = self._searcher(self._weights_for(checked_game(game)), count_wins=False)
        search, state, found = turns_of(game.id).search_after, game.episode.state(), []
        for action in game.legal_actions():
            best, _, length = search(state, action, searcher)
            found.append((-float(searcher.nodes["cards"][max(best, 0)]), length, action))
        return {game.definition.MOVES[action]: -cards for cards, _, action in sorted(found)}

    def actions(self, states: States) -> Array:
        """Choose the first action of the shortest way to the best end of the turn, in many games at once.

        It needs no history, and never loops. It is the best action of `action_values(states, count_wins=True)`.

        Args:
            states: Games under the rule set of the weights.

        Returns:
            An int64 action for each game, which `states.step` takes.

        Raises:
            ValueError: If the weights are for other rules.
        """
        masks = checked_states(states).action_masks()
        actions: Array = masks.argmax(1)
        choosing = masks.sum(1) > 1
        actions[choosing] = self.action_values(states[choosing], count_wins=True).argmax(1)
        return actions

    def action_values(self, states: States, *, count_wins: bool = False) -> Array:
        """Estimate, for each action of many games, the cards that will be at home when the game ends.

        A value is that of the best end of the turn that was found after the action, less 1/4096 of a card for each
        move to that end. So a move that only wastes time is worth a little less than the best, and always taking the
        highest value never loops. One search serves all of a game's actions, so in a long turn a poor action can get
        less than `values` gives it. The call releases the GIL.

        Args:
            states: Games under the rule set of the weights.
            count_wins: Add `weights.win_bonus` cards for a win, as the agent does when it plays. Default False.

        Returns:
            float32 of shape (games, actions), with -inf wherever `states.action_masks()` is False.

        Raises:
            ValueError: If the weights are for other rules.
        """
        count_wins = flag("count_wins", count_wins)
        values = np.empty((len(checked_states(states)), states.definition.ACTIONS), np.float32)
        parts = [(None, slice(None))] if self.shipped is None else self.shipped.for_states(states)
        for selection, rows in parts:
            weights = self._weights(selection, states.variant)
            values[rows] = rate_actions(
                states[rows], self._searcher(weights, count_wins), int(weights.fingerprint(), 16)
            )
        return values

    def for_game(self, variant: Variant, deals: str = "random") -> Self:
        """Return the agent that plays this `variant` on such `deals`: see `Agent.for_game`."""
        selection = self.shipped and Selection(self.shipped.name, variant, deals)
        weights = self._weights(selection, variant)
        if selection == self.shipped:
            return super().for_game(variant, deals)
        agent = type(self)(weights, self.name, self.seed, self.patience)
        agent.shipped = selection
        return agent

    def _plan_turn(self, game: Game) -> bytes:
        return best_turns(game, self._searcher(self._weights_for(game), count_wins=True))[0]

    def _weights_for(self, game: Game) -> ValueWeights:
        return self._weights(self.shipped and self.shipped.for_game(game), game.variant)

    def _weights(self, selection: Selection | None, variant: Variant) -> ValueWeights:
        if selection and selection != self.shipped:
            return load_shipped(selection.file, variant.game_id)
        self.weights.check_rules(variant, self.name)
        return self.weights

    def _searcher(self, weights: ValueWeights, count_wins: bool) -> Searcher:
        win_bonus = weights.win_bonus if count_wins else 0.0
        return new_searcher(weights.game_id, weights.network, win_bonus, self.patience, FINAL_PATIENCE)


def best_turns(game: Game, searcher: Searcher, most: int = 1, margin: float = math.inf) -> list[bytes]:
    """The actions of up to `most` turns, best first, whose scores are within `margin` of the first's.

    Turns whose first move repeats a position of the game are left out, unless all do. With the stock gone there is one
    turn, which is the rest of the game. It is empty if no card can go home.
    """
    turns, state = turns_of(game.id), game.episode.state()
    _, count, length = turns.search_after(state, _ANY_FIRST_ACTION, searcher)
    if not game.stock_size:
        # With the stock gone the search is nearly depth-first, so its line has detours.
        length = game.variant.engine.detours.shorten(state, searcher.line[:length])
    best = searcher.line[:length].tobytes()
    if not game.stock_size or count == 1 or not best:
        return [best]
    fresh = fresh_actions(game).tolist()
    if most == 1 and best[0] in fresh:
        return [best]

    scores, ends = searcher.nodes["score"], np.flatnonzero(searcher.nodes["ending"][:count] != turns.GOES_ON)
    lines: list[bytes] = []
    least = -math.inf
    for end in ends[np.argsort(-scores[ends], kind="stable")]:
        if len(lines) == most or scores[end] < least:
            break
        line = searcher.line[: turns.trace_to(searcher.nodes, end, searcher.line)].tobytes()
        if line[0] in fresh:
            lines.append(line)
            least = max(least, scores[end] - margin)
    return lines or [best]
