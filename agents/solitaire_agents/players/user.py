"""A user's own function or object as an agent, and finding one by its import path."""

import copy
import importlib
import os
import re
import sys
from collections.abc import Sequence
from functools import partial, reduce
from pathlib import Path
from typing import Any, Self

from solitaire_agents.players.base import (
    GAME_METHODS,
    STATES_METHODS,
    Agent,
    checked_game,
    checked_states,
    own_version,
    user_code,
)
from solitaire_agents.players.views import GameView, fair_view
from solitaire_env import Game, States
from solitaire_env.engine.variant import Variant
from solitaire_env.games.protocol import Definition
from solitaire_env.jit import Array

_IMPORT_PATH = re.compile(r"(?P<module>[^\W\d][\w.]+|[^\W\d]|.+\.py):(?P<name>[^\W\d][\w.]*)")


class UserAgent(Agent):
    """The one boundary to a user's function or object, which is only ever handed copies of the games.

    It has `probabilities`, `values`, `action_values` and `predict` if the user's object has.

    Args:
        inner: A function of the game, or an object with `act(game)` and perhaps `act_batch(games)`.
        name: What reports call it. By default that is its own `name`, or that of the function or the class.
        fair: Whether the copies have reshuffled stocks and no deal numbers.
        no_repeat: Whether the copies offer only the moves of the loop rule.
        observation: What the copies' `observe()` gives by default.
    """

    def __init__(
        self,
        inner: Any,
        name: str | None = None,
        *,
        fair: bool = True,
        no_repeat: bool = True,
        observation: str = "features",
    ) -> None:
        super().__init__()
        self.inner = inner
        self.name = name or str(getattr(inner, "name", "") or getattr(inner, "__name__", type(inner).__name__))
        self.sees_stock = not fair
        self.no_repeat = no_repeat
        self.observation = observation
        self.has_values = hasattr(inner, "predict")
        self.identified = bool(self.version)
        if isinstance(inner, Agent):
            has_own_version_for = not type(inner).version_for.__module__.startswith("solitaire_agents.")
            self.identified = has_own_version_for or bool(own_version(inner))
            self.seed = inner.seed
            # A user's planner may have attributes of these names that mean something else.
            self.searches = inner.searches is True
            self.temperature = inner.temperature if "temperature" in inner.OPTIONS else 0.0

    def __getattr__(self, name: str) -> Any:
        if name not in (*GAME_METHODS, *STATES_METHODS) or not callable(getattr(self.inner, name, None)):
            raise AttributeError(f"this agent has no {name!r}")
        return partial(self._ask, name)

    def act(self, game: Game) -> Any:
        """Return the user's move or action for a copy of `game`."""
        view = self._view(game)
        with user_code():
            return getattr(self.inner, "act", self.inner)(view)

    def act_batch(self, games: Sequence[Game]) -> list[Any]:
        """Return the user's move or action for a copy of each of `games`."""
        if not hasattr(self.inner, "act_batch"):
            return super().act_batch(games)
        views = [self._view(game) for game in games]
        with user_code():
            return list(self.inner.act_batch(views))

    def actions(self, states: States) -> Array:
        """Return the user's action in each of `states`, by the `actions` of a subclass of `Agent` if it has its own."""
        if not self._overrides("actions"):
            return super().actions(states)
        actions: Array = self._ask("actions", states)
        return actions

    def for_game(self, variant: Variant, deals: str = "random") -> Self:
        """Pass the `variant` and the `deals` on, if this wraps an `Agent` or one of its methods."""
        owner = getattr(self.inner, "__self__", self.inner)
        if not isinstance(owner, Agent):
            return self
        told = owner.for_game(variant, deals)
        agent = copy.copy(self)
        agent.inner = told if owner is self.inner else getattr(told, self.inner.__name__)
        return agent

    def batch_size(self, game: Definition) -> int:
        """Return 1 for any `game` unless the agent is made for batches, as it may remember things between moves."""
        if self._overrides("batch_size"):
            return int(self.inner.batch_size(game))
        is_batched = getattr(type(self.inner), "act_batch", Agent.act_batch) is not Agent.act_batch
        return super().batch_size(game) if is_batched else 1

    def version_for(self, variant: Variant) -> str:
        """Return the user's own version for this `variant`, and then how the games are shown to the agent."""
        parts = [str(self.inner.version_for(variant)) if isinstance(self.inner, Agent) else self.version]
        if self.seed and f"seed {self.seed}" not in parts[0]:
            parts.append(f"seed {self.seed}")
        if self.observation != "features":
            parts.append(f"observation {self.observation}")
        if not self.no_repeat and "no_repeat=False" not in parts[0]:
            parts.append("no_repeat=False")
        if self.sees_stock:
            parts.append("saw the stock")
        return ", ".join(filter(None, parts))

    def _default_version(self) -> str:
        version = getattr(self.inner, "version", "")
        return str(version) if isinstance(version, str | int | float) else ""

    def _overrides(self, method: str) -> bool:
        return isinstance(self.inner, Agent) and getattr(type(self.inner), method) is not getattr(Agent, method)

    def _ask(self, method: str, position: Any, **keywords: Any) -> Any:
        """Call a method of the user's object on a copy of a `Game`, or on a `States`."""
        if method in GAME_METHODS:
            shown: Game | States = self._view(position)
        else:
            shown = position if self.sees_stock else checked_states(position).shuffle_hidden(0)
        with user_code():
            return getattr(self.inner, method)(shown, **keywords)

    def _view(self, game: Game) -> GameView:
        if self.sees_stock:
            return GameView.around(checked_game(game).copy(), self.no_repeat, self.observation)
        return fair_view(checked_game(game), self.no_repeat, self.observation)


def is_import_path(text: object) -> bool:
    """Whether `text` has the form `package.module:name` or `folder/file.py:name`, and is not the name of a file."""
    return isinstance(text, str) and bool(_IMPORT_PATH.fullmatch(text.strip())) and not os.path.exists(text)


def import_agent(path: str) -> Any:
    """Import what `package.module:name` names. The module may lie in the current folder. A class is called."""
    module, _, name = path.strip().rpartition(":")
    folder = Path.cwd()
    is_file = module.endswith(".py")
    if is_file:
        if not os.path.isfile(module):
            raise ValueError(f"there is no file {module}")
        folder = Path(module).resolve().parent
        module = Path(module).stem
    # The folder stays on the path, since worker processes must import the module too.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        with user_code():
            imported = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise ValueError(f"there is no module {module!r}, in this folder or installed") from None
    if is_file and Path(vars(imported).get("__file__") or "").resolve().parent != folder:
        raise ValueError(f"another module is called {module!r} already: rename the file")
    try:
        found = reduce(getattr, name.split("."), imported)
    except AttributeError:
        raise ValueError(f"the module {module!r} has no {name!r}") from None
    with user_code():
        return found() if isinstance(found, type) else found
