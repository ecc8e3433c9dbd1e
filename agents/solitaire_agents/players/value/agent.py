"""The `value` agent."""

import math
from typing import Any, Self

import numpy as np

from solitaire_agents.legacy import restore_agent
from solitaire_agents.players.base import Agent, checked_game, checked_states
from solitaire_agents.players.following import TurnFollower
from solitaire_agents.players.value.files import ValueWeights
from solitaire_agents.players.value.searcher import ROOM, Searcher, new_searcher, rate_actions, turns_of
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
    knows which cards the stock holds, and never their order. `train(..., algorithm="td")` returns one. The shipped
    `load_agent("value", ...)` has the same methods, and plays each game with the weights for that game.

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

    OPTIONS = ("patience",)
    identified = True
    searches = True
    has_values = True

    def __init__(self, weights: ValueWeights, name: str = "value", seed: int = 0, patience: int = PATIENCE) -> None:
        super().__init__(seed)
        if not isinstance(weights, ValueWeights):
            raise TypeError(
                "ValueAgent takes the `weights` of a value agent: to read a file or a run's folder, use load_agent"
            )
        self.weights = weights
        self.name = name
        self.patience = patience
        self._configure()

    def __setstate__(self, state: dict[str, Any]) -> None:
        restore_agent(self, state)

    def _configure(self) -> None:
        self.patience = whole_number("patience", self.patience, 1, ROOM)
        self._follower = TurnFollower()

    def _default_version(self) -> str:
        return f"seed {self.seed}, weights {self.weights.fingerprint()}, patience {self.patience}"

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
        searcher = self._searcher(checked_game(game).variant, count_wins=False)
        state = game.episode.state()
        cards: dict[int, float] = {}
        lengths: dict[int, int] = {}
        for action in game.legal_actions():
            best, _, lengths[action] = turns_of(game.id).search_after(state, action, searcher)
            cards[action] = float(searcher.nodes["cards"][max(best, 0)])
        best_first = sorted(cards, key=lambda action: (-cards[action], lengths[action]))
        return {game.definition.MOVES[action]: cards[action] for action in best_first}

    def actions(self, states: States) -> Array:
        """Choose the first action of the shortest way to the best end of the turn, in many games at once.

        It never loops. It is the best action of `action_values(states, count_wins=True)`.

        Args:
            states: Games under the rule set of the weights.

        Returns:
            An int64 action for each game, which `states.step` takes.

        Raises:
            ValueError: If the weights are for other rules.
        """
        masks = checked_states(states).action_masks(no_repeat=False)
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
            float32 of shape (games, actions), with -inf for the illegal actions.

        Raises:
            ValueError: If the weights are for other rules.
        """
        searcher = self._searcher(checked_states(states).variant, flag("count_wins", count_wins))
        return rate_actions(states, searcher, int(self.weights.fingerprint(), 16))

    def predict(self, states: States) -> tuple[Array, Array]:
        """Give `action_values` in the form of a network's policy and value.

        Args:
            states: Games under the rule set of the weights.

        Returns:
            The action values as logits, with -inf for the actions that the mask does not offer; and each game's best
            action value, which is the cards expected at home when it ends.

        Raises:
            ValueError: If the weights are for other rules.
        """
        values = self.action_values(states)
        return np.where(states.action_masks(), values, -np.inf), values.max(1)

    def for_game(self, variant: Variant, deals: str = "random") -> Self:
        """Return this agent, if its weights are for this `variant`: see `Agent.for_game`, which explains `deals`."""
        self.weights.check_rules(variant, self.name)
        return super().for_game(variant, deals)

    def _plan_turn(self, game: Game) -> bytes:
        return best_turns(game, self._searcher(game.variant, count_wins=True))[0]

    def _searcher(self, variant: Variant, count_wins: bool) -> Searcher:
        weights = self.weights
        weights.check_rules(variant, self.name)
        win_bonus = weights.win_bonus if count_wins else 0.0
        return new_searcher(weights.game_id, weights.network, win_bonus, self.patience, FINAL_PATIENCE)


def best_turns(game: Game, searcher: Searcher, max_turns: int = 1, margin: float = math.inf) -> list[bytes]:
    """Return the actions of up to `max_turns` turns, best first, whose scores are within `margin` of the first's.

    Turns whose first move the loop rule does not offer are left out, unless all are. With the stock gone there is one
    turn, which is the rest of the game. It is empty if no card can go home.
    """
    turns = turns_of(game.id)
    state = game.episode.state()
    _, count, length = turns.search_after(state, _ANY_FIRST_ACTION, searcher)
    if not game.stock_size:
        # With the stock gone the search is nearly depth-first, so its line has detours.
        length = game.variant.engine.detours.shorten(state, searcher.line[:length])
    best = searcher.line[:length].tobytes()
    if not game.stock_size or count == 1 or not best:
        return [best]
    offered = game.action_mask()
    if max_turns == 1 and offered[best[0]]:
        return [best]

    scores = searcher.nodes["score"]
    ends = np.flatnonzero(searcher.nodes["ending"][:count] != turns.GOES_ON)
    lines: list[bytes] = []
    min_score = -math.inf
    for end in ends[np.argsort(-scores[ends], kind="stable")]:
        if len(lines) == max_turns or scores[end] < min_score:
            break
        line = searcher.line[: turns.trace_to(searcher.nodes, end, searcher.line)].tobytes()
        if offered[line[0]]:
            lines.append(line)
            min_score = max(min_score, scores[end] - margin)
    return lines or [best]
