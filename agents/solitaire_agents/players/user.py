"""A user's own function or object as an agent, and finding one by its import path."""

import copy
import importlib
import os
import re
import sys
from collections.abc import Sequence
from functools import cache, reduce
from pathlib import Path
from typing import Any, Self

from solitaire_agents.players.base import Agent, user_code
from solitaire_env import Game, States
from solitaire_env.engine.variant import Variant
from solitaire_env.games.protocol import Definition
from solitaire_env.jit import Array

_IMPORT_PATH = re.compile(r"(?P<module>[^\W\d][\w.]+|[^\W\d]|.+\.py):(?P<name>[^\W\d][\w.]*)")


class UserAgent(Agent):
    """Wraps a user's function or object. It is handed copies of the games, so it may try moves on them.

    Args:
        inner: A function of the game, or an object with `act(game)` and perhaps `act_batch(games)`.
        no_repeat: Whether the copies' `legal_moves`, `legal_actions` and `action_mask` hide what the environment's
            mask hides under `no_repeat=True`.
        observation: What the copies' `observe()` gives by default.
        name: What reports call it. By default that is its own `name`, or that of the function or the class.
    """

    # Defaults for pickles of the first release.
    no_repeat, observation = False, "features"

    def __init__(
        self, inner: Any, no_repeat: bool = False, observation: str = "features", name: str | None = None
    ) -> None:
        super().__init__(inner.seed if isinstance(inner, Agent) else 0)
        self._inner, self.no_repeat, self.observation = inner, no_repeat, observation
        self.name = name or str(getattr(inner, "name", "") or getattr(inner, "__name__", type(inner).__name__))
        if isinstance(version := getattr(inner, "version", ""), str | int | float) and version != "":
            self.version = str(version)

    @property
    def inner(self) -> Any:
        """The user's function or object."""
        return self._inner

    def act(self, game: Game) -> Any:
        """Return the user's move or action for a copy of `game`."""
        own = self._copy(game)
        with user_code():
            return getattr(self._inner, "act", self._inner)(own)

    def act_batch(self, games: Sequence[Game]) -> list[Any]:
        """Return the user's move or action for a copy of each of `games`."""
        if not hasattr(self._inner, "act_batch"):
            return super().act_batch(games)
        with user_code():
            return list(self._inner.act_batch([self._copy(game) for game in games]))

    def actions(self, states: States) -> Array:
        """Return the user's action in each of `states`, by the `actions` of a subclass of `Agent` if it has its own."""
        has_own = isinstance(self._inner, Agent) and getattr(type(self._inner), "actions", None) is not Agent.actions
        return self._inner.actions(states) if has_own else super().actions(states)

    def for_game(self, variant: Variant, deals: str = "random") -> Self:
        """Pass the `variant` and the `deals` on, if this wraps an `Agent` or one of its methods."""
        owner = getattr(self._inner, "__self__", self._inner)
        if not isinstance(owner, Agent) or (told := owner.for_game(variant, deals)) is owner:
            return self
        agent = copy.copy(self)
        agent._inner = told if owner is self._inner else getattr(told, self._inner.__name__)  # noqa: SLF001
        return agent

    def batch_size(self, game: Definition) -> int:
        """Return 1 for any `game` unless the agent is made for batches, as it may remember things between moves."""
        kind = type(self._inner)
        if isinstance(self._inner, Agent) and kind.batch_size is not Agent.batch_size:
            return self._inner.batch_size(game)
        return 1 if getattr(kind, "act_batch", Agent.act_batch) is Agent.act_batch else super().batch_size(game)

    def version_for(self, variant: Variant) -> str:
        """Return the user's own version for this `variant`, if there is one."""
        return (isinstance(self._inner, Agent) and str(self._inner.version_for(variant))) or self.version

    def _copy(self, game: Game) -> Game:
        if (self.no_repeat, self.observation) == (False, "features"):
            return game.copy()
        return _game_as_env_shows_it(self.no_repeat, self.observation).from_episode(game.copy().episode, game.deal)


@cache
def _game_as_env_shows_it(hide_repeats: bool, default_observation: str) -> type[Game]:
    """A kind of `Game` that follows two options of the env. It is a class so that copies follow them too."""

    class ShownGame(Game):
        def __reduce__(self) -> tuple[Any, ...]:
            return Game.__new__, (Game,), self.__getstate__()

        def observe(self, observation: str = default_observation) -> Array:
            return super().observe(observation)

        def action_mask(self, no_repeat: bool = hide_repeats) -> Array:
            return super().action_mask(no_repeat)

        def legal_actions(self) -> list[int]:
            mask = self.action_mask()
            return [action for action in super().legal_actions() if mask[action]]

    return ShownGame


def is_import_path(text: Any) -> bool:
    """Whether `text` has the form `package.module:name` or `folder/file.py:name`, and is not the name of a file."""
    return isinstance(text, str) and bool(_IMPORT_PATH.fullmatch(text.strip())) and not os.path.exists(text)


def import_agent(path: str) -> Any:
    """Import what `package.module:name` names. The module may lie in the current folder. A class is called."""
    module, _, name = path.strip().rpartition(":")
    folder = Path.cwd()
    if module.endswith(".py"):
        if not os.path.isfile(module):
            raise ValueError(f"there is no file {module}")
        folder, module = Path(module).resolve().parent, Path(module).stem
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
    if ".py:" in path and Path(imported.__dict__.get("__file__") or "").resolve().parent != folder:
        raise ValueError(f"another module is called {module!r} already: rename the file")
    try:
        found = reduce(getattr, name.split("."), imported)
    except AttributeError:
        raise ValueError(f"the module {module!r} has no {name!r}") from None
    with user_code():
        return found() if isinstance(found, type) else found
