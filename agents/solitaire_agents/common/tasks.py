"""The work that is sent to local processes or a Ray cluster, and how it is packed for them."""

import importlib.util
import pickle
import sys
from collections.abc import Callable, Generator
from types import FunctionType, ModuleType
from typing import Any, TypeAlias

import cloudpickle

from solitaire_agents.common.rows import Row
from solitaire_env import games
from solitaire_env.games.protocol import Definition
from solitaire_env.jit import rule

#: Turns a chunk of deals into their rows.
Task: TypeAlias = Callable[[list[int]], list[Row]]
#: Runs a task on every chunk, and yields each chunk's rows once, in any order.
Runner: TypeAlias = Callable[[Task, list[list[int]]], Generator[list[Row], None, None]]


def pack(task: Any) -> bytes:
    """The task and the registered games as bytes. Code from a notebook or the main script is copied whole."""
    registered = {game_id: (name, _source_of(name)) for game_id, name in games.REGISTRY.items()}
    failures = []
    # cloudpickle also copies the globals that a function uses. If it cannot, a worker may find it by its name.
    for dumps in (cloudpickle.dumps, pickle.dumps):
        try:
            return bytes(cloudpickle.dumps((registered, dumps(task))))
        except (pickle.PicklingError, AttributeError, TypeError, RuntimeError) as error:
            failures.append(error)
    raise ValueError(f"your objects cannot be sent to other processes, so use workers=1: {failures[0]}")


def unpack(packed: bytes) -> Any:
    """In a worker: register the games, and return the task."""
    registered, task = pickle.loads(packed)
    for game_id, (name, source) in registered.items():
        if game_id not in games.REGISTRY:
            games.register_game(
                game_id, _module_from(game_id, source) if isinstance(source, dict) else _found(name, source)
            )
    return pickle.loads(task)


def _source_of(name: str) -> str | dict[str, Any] | None:
    """The file of a game's module if it is loaded, or for one with no file, such as a notebook, the game's names."""
    names = vars(sys.modules[name]) if name in sys.modules else {}
    if not names or names.get("__file__"):
        return names.get("__file__")
    return {key: names[key] for key in Definition.__annotations__ if key in names}


def _found(name: str, file: str | None) -> str:
    """The module's name, once it can be imported. If it is not on the path, it is loaded from its file."""
    if file and name not in sys.modules and not importlib.util.find_spec(name.partition(".")[0]):
        spec = importlib.util.spec_from_file_location(name, file)
        assert spec and spec.loader, f"{file} is no Python module"
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return name


def _module_from(game_id: str, names: dict[str, Any]) -> str:
    """Make a module of a game's `names`, and return its name."""
    module = sys.modules[f"game {game_id}"] = ModuleType(f"game {game_id}")
    vars(module).update(names)
    # The functions that cloudpickle copied share globals which are no module's. Copying undid their `@rule`.
    functions = [each for each in names.values() if isinstance(each, FunctionType)]
    used = [each for function in functions for each in function.__globals__.values() if isinstance(each, FunctionType)]
    for function in {*functions, *used}:
        if "__spec__" not in function.__globals__:
            rule(function)
    return module.__name__
