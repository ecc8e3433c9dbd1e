"""The agent behind the names `ppo`, `distilled` and `value`."""

import copy
from collections.abc import Sequence
from functools import cache, lru_cache, partial, update_wrapper
from pathlib import Path
from typing import Any, Self

import numpy as np

from solitaire_agents import shipped
from solitaire_agents._extras import explained
from solitaire_agents.players.base import GAME_METHODS, STATES_METHODS, Agent, checked_game, checked_states
from solitaire_agents.players.value.agent import ValueAgent
from solitaire_agents.players.value.files import ValueWeights, is_value_file
from solitaire_agents.shipped import Selection
from solitaire_env import Game, States
from solitaire_env.engine.variant import Variant
from solitaire_env.jit import Array


class ShippedAgent(Agent):
    """Hands each game to the agent that has the shipped weights for its rules and head start.

    Any other attribute, such as `weights` or `policy`, is that of the agent for the game that was selected.

    Args:
        selection: The agent's name, and the game that it is loaded for.

    Raises:
        ValueError: If no such weights are shipped.
    """

    identified = True
    has_values = True

    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self.name = selection.name
        self.selection = selection
        self.OPTIONS = self.delegate.OPTIONS
        self._configure()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        attribute = getattr(self.delegate, name)
        if name in GAME_METHODS:
            return update_wrapper(partial(self._ask_about_game, name), attribute)
        if name in STATES_METHODS:
            return update_wrapper(partial(self._ask_about_states, name), attribute)
        return attribute

    def _configure(self) -> None:
        self.trained_with = self.delegate.trained_with
        self.searches = self.delegate.searches
        self.uses_seed = self.delegate.uses_seed
        self.temperature = self.delegate.temperature

    @property
    def delegate(self) -> Agent:
        """The agent with the fixed weights for the selected game."""
        return self._agent(self.selection.variant)

    def act(self, game: Game) -> str:
        """Return the move in `game` of the agent that is made for it."""
        return self._agent(self._variant_for(game)).act(game)

    def act_batch(self, games: Sequence[Game]) -> list[str]:
        """Return the move in each of `games` of the agent that is made for it."""
        groups: dict[Variant, list[int]] = {}
        for row, game in enumerate(games):
            groups.setdefault(self._variant_for(game), []).append(row)
        moves: dict[int, str] = {}
        for variant, rows in groups.items():
            moves.update(zip(rows, self._agent(variant).act_batch([games[row] for row in rows]), strict=True))
        return [moves[row] for row in range(len(games))]

    def actions(self, states: States) -> Array:
        """Return the action in each of `states` of the agent that is made for it."""
        actions: Array = self._ask_about_states("actions", states)
        return actions

    def for_game(self, variant: Variant, deals: str = "random") -> Self:
        """Return the agent that has selected this `variant` and such `deals`."""
        agent = copy.copy(self)
        agent.selection = Selection(self.selection.name, variant, deals)
        agent._configure()  # noqa: SLF001
        return agent

    def version_for(self, variant: Variant) -> str:
        """Return the version of the agent that plays this `variant`."""
        return self._agent(variant).version_for(variant)

    def _default_version(self) -> str:
        return self.delegate.version

    def _agent(self, variant: Variant) -> Agent:
        """Return the agent with the weights for this variant, and with this agent's name and options."""
        path = self.selection._replace(variant=variant).file
        options = {name: value for name, value in vars(self).items() if name in ("name", "seed", *self.OPTIONS)}
        return _with_options(_load(path, variant.game_id), **options)

    def _variant_for(self, game: Game) -> Variant:
        selected = self.selection.variant
        variant = checked_game(game).variant
        # A game that was set up from a position has a head start of 0, whichever deal the position came from.
        if selected.head_start and variant == selected.at(0) and game.rewound().cards >= _cards_given(selected):
            return selected
        return variant

    def _ask_about_game(self, method: str, game: Game) -> Any:
        return getattr(self._agent(self._variant_for(game)), method)(game)

    def _ask_about_states(self, method: str, states: States, **keywords: Any) -> Any:
        """Call a method of each agent on its own games, and put the rows of the answers back in order."""
        groups = self._group(checked_states(states))
        if len(groups) <= 1:
            return getattr(next(iter(groups), self.delegate), method)(states, **keywords)
        answers = [getattr(agent, method)(states[rows], **keywords) for agent, rows in groups.items()]
        order = np.argsort(np.concatenate([np.flatnonzero(rows) for rows in groups.values()]))
        if isinstance(answers[0], tuple):
            return tuple(np.concatenate(parts)[order] for parts in zip(*answers, strict=True))
        return np.concatenate(answers)[order]

    def _group(self, states: States) -> dict[Agent, Array]:
        """Return each agent that plays some of `states`, with a mask of those games."""
        head_starts = states.head_starts
        selected = self.selection.variant
        if states.variant == selected.at(0):
            from_positions = (head_starts == 0) & (states.cards >= _cards_given(selected))
            head_starts = np.where(from_positions, selected.head_start, head_starts)
        groups: dict[Agent, Array] = {}
        for head_start in np.flatnonzero(np.bincount(head_starts)).tolist():
            agent = self._agent(states.variant.at(head_start))
            groups[agent] = groups.get(agent, False) | (head_starts == head_start)
        return groups


def _cards_given(variant: Variant) -> int:
    return variant.head_start * len(variant.engine.definition.FOUNDATION_SUITS)


@lru_cache(maxsize=64, typed=True)
def _with_options(agent: Agent, **options: Any) -> Agent:
    agent = copy.copy(agent)
    vars(agent).update(options)
    return agent.with_options()


@cache
def _load(path: Path, game_id: str) -> Agent:
    agent = read_agent(path, game_id)
    agent.trained_with = shipped.record_of(path)
    return agent


def read_agent(path: Path, game_id: str, **own_class: Any) -> Agent:
    """Make the agent that plays a file of weights. `own_class` has the `policy` and `policy_kwargs` of a user's run."""
    if is_value_file(path):
        if own_class:
            raise ValueError(f"{' and '.join(own_class)} are for a PPO run, and {path} holds a value network")
        return ValueAgent(ValueWeights.load(path, game_id))
    with explained():
        from solitaire_agents.players.learned import PolicyAgent
        from solitaire_agents.sb3.policy_files import load_weights
    return PolicyAgent(load_weights(path, game_id, None, **own_class))
