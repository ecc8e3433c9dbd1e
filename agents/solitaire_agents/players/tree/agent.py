"""`TreeSearchAgent`, which plays the moves that `tree_search` finds."""

import copy
import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from solitaire_agents.players.base import BATCH_SIZE, Agent, checked_states, playable
from solitaire_agents.players.loading import load_agent, run_name, shipped_name
from solitaire_agents.players.tree.search import (
    MAX_SIMULATIONS,
    MAX_VALUE_WEIGHT,
    SearchResult,
    as_predictor,
    checked_weight,
    max_games,
    tree_search,
)
from solitaire_env import Game, States
from solitaire_env.engine.variant import Variant
from solitaire_env.games.protocol import Definition
from solitaire_env.jit import Array
from solitaire_env.utils.checks import real_number, whole_number


class TreeSearchAgent(Agent):
    """Searches ahead with a network before each move, by `tree_search`. It never sees the order of the stock.

    Args:
        network: What `tree_search` takes: a function or a torch module that returns `(logits, values)`, or an agent
            with `predict`. Or else a shipped network's name, such as `"ppo"`; a run's folder; or an SB3 model.
        simulations: How many positions to look at for each move, from 1 to 65,000. Default 64.
        seed: Seeds the order in which cards are tried, and breaks ties, from 0 (the default).
        value_weight: How far the values overrule the policy, as for `tree_search`.
        name: What reports call the agent. The default is the network's name and `+search`.

    Raises:
        TypeError: If `network` is none of those, or has no policy and value head. A name, a run or a model is loaded,
            and so checked, only once the game is known.

    Example:
        >>> evaluate(TreeSearchAgent("ppo", simulations=64), "ShadyLanesHard-v0")
    """

    searches = True
    uses_seed = True

    def __init__(
        self,
        network: Any,
        simulations: int = 64,
        seed: int = 0,
        *,
        value_weight: float | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(seed)
        self.simulations = whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
        self.value_weight = value_weight
        if value_weight is not None:
            self.value_weight = real_number("value_weight", value_weight, 0, MAX_VALUE_WEIGHT)
        #: The network as an agent with `predict`, or None while it is still to be loaded from `_source`.
        self._predictor: Agent | None = None
        self._source: Any = None
        if isinstance(network, str | os.PathLike):
            self._source = network
            network_name = shipped_name(network) or run_name(network)
        elif hasattr(network, "observation_space"):  # An SB3 model.
            self._source = network
            network_name = type(network).__name__
        else:
            network_name = self._adopt(network).name
        self.name = name or f"{network_name}+search"

    def act(self, game: Game) -> str:
        """Return the best move that a search finds in `game`.

        Raises:
            ValueError: If the game has no legal move, or the network's answer has the wrong shape or holds NaN.
        """
        return self.act_batch([game])[0]

    def act_batch(self, games: Sequence[Game]) -> list[str]:
        """Return the best move in each of `games`, which are searched together."""
        if not games:
            return []
        actions = self.actions(States.of([playable(game) for game in games]))
        return [games[0].definition.MOVES[action] for action in actions.tolist()]

    def actions(self, states: States) -> Array:
        """Return the best action in each of `states`, however many they are."""
        masks = checked_states(states).action_masks()
        actions: Array = masks.argmax(1)
        choosing = np.flatnonzero(masks.sum(1) > 1)
        size = self.batch_size(states.definition)
        for first in range(0, len(choosing), size):
            rows = choosing[first : first + size]
            actions[rows] = self._search(states[rows]).actions
        return actions

    def probabilities(self, game: Game) -> dict[str, float]:
        """Give the search's improved policy.

        Args:
            game: A game that has a legal move.

        Returns:
            The probability of each move of the loop rule, the highest first.
        """
        policy = self._search(States.of([playable(game)])).policy[0]
        actions = sorted(self.offered_actions(game), key=lambda action: -policy[action])
        return {game.definition.MOVES[action]: float(policy[action]) for action in actions}

    def for_game(self, variant: Variant, deals: str = "random") -> Self:
        """Return the agent that searches with the network for this `variant` and such `deals`."""
        agent = copy.copy(self)
        agent._adopt(agent._predictor_for(variant).for_game(variant, deals))  # noqa: SLF001
        return agent

    def batch_size(self, game: Definition) -> int:
        """Return how many deals of this `game` to search together: 250, or as many as fit in memory."""
        return min(BATCH_SIZE, max_games(game, self.simulations))

    def _default_version(self) -> str:
        return ""

    def _details(self, variant: Variant) -> list[str]:
        predictor = self._predictor_for(variant)
        value_weight = checked_weight(self.value_weight, predictor, variant)
        search = f"{self.simulations} simulations, value weight {value_weight}, seed {self.seed}"
        return [predictor.version_for(variant), search]

    @property
    def identified(self) -> bool:  # type: ignore[override]
        """Whether the network has a version, or the user has given this agent one."""
        return bool(self.version) or (self._predictor is not None and self._predictor.identified)

    def _search(self, states: States) -> SearchResult:
        variant = states.variant.at(int(states.head_starts[0]))
        return tree_search(
            self._predictor_for(variant), states, self.simulations, self.seed, value_weight=self.value_weight
        )

    def _predictor_for(self, variant: Variant) -> Agent:
        if self._predictor is not None:
            return self._predictor
        if isinstance(self._source, str | os.PathLike):
            return self._adopt(load_agent(self._source, variant.game_id, **variant.options))
        from solitaire_agents.players.learned import ModelAgent

        return self._adopt(ModelAgent(self._source, variant.game_id))

    def _adopt(self, network: Any) -> Agent:
        self._predictor = as_predictor(network)
        self._source = None
        self.trained_with = self._predictor.trained_with
        return self._predictor
