"""The work that is sent to local processes or a Ray cluster, and how it is packed for them."""

import importlib.util
import pickle
import sys
from collections.abc import Callable, Generator
from typing import Any, TypeAlias

import cloudpickle

from solitaire_agents.jobs.rows import Row
from solitaire_env import games

#: Turns a chunk of deals into their rows.
Task: TypeAlias = Callable[[list[int]], list[Row]]
#: Runs a task on every chunk, and yields each chunk's rows once, in any order.
Runner: TypeAlias = Callable[[Task, list[list[int]]], Generator[list[Row], None, None]]


def pack(task: Any) -> bytes:
    """The task and the registered games as bytes. Code from a notebook or the main script is copied whole."""
    registered = [
        (game, name, getattr(sys.modules.get(name), "__file__", None)) for game, name in games.REGISTRY.items()
    ]
    failures = []
    # cloudpickle also copies the globals that a function uses. If it cannot, a worker may find it by its name.
    for dumps in (cloudpickle.dumps, pickle.dumps):
        try:
            return pickle.dumps((registered, dumps(task)))
        except (pickle.PicklingError, AttributeError, TypeError, RuntimeError) as error:
            failures.append(error)
    raise ValueError(f"your objects cannot be sent to other processes, so use workers=1: {failures[0]}")


def unpack(packed: bytes) -> Any:
    """In a worker: register the games, and return the task."""
    registered, task = pickle.loads(packed)
    for game_id, name, file in registered:
        if game_id not in games.REGISTRY:
            _find_module(name, file)
            games.register_game(game_id, name)
    return pickle.loads(task)


def _find_module(name: str, file: str | None) -> None:
    """Load a game's module from its file, if it cannot be imported by its name."""
    if file and name not in sys.modules and not importlib.util.find_spec(name.partition(".")[0]):
        spec = importlib.util.spec_from_file_location(name, file)
        assert spec and spec.loader, f"{file} is no Python module"
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
