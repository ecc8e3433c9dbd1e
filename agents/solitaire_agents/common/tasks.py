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


def pack(task: Callable[..., object]) -> bytes:
    """Return the task and the registered games as bytes. Code from a notebook or the main script is copied whole."""
    registered = {game_id: (name, _source_of(name)) for game_id, name in games.REGISTRY.items()}
    try:
        # The task is pickled apart, as it can be loaded only once the games are registered.
        return bytes(cloudpickle.dumps((registered, cloudpickle.dumps(task))))
    except (pickle.PicklingError, AttributeError, TypeError, RuntimeError) as error:
        raise ValueError(
            f"your objects cannot be sent to other processes ({error}): "
            "define them in a module that the workers can import, or use workers=1"
        ) from None


def unpack(packed: bytes) -> Callable[..., Any]:
    """In a worker: register the games, and return the task."""
    registered, task = pickle.loads(packed)
    for game_id, (name, source) in registered.items():
        if game_id in games.REGISTRY:
            continue
        if isinstance(source, dict):
            games.register_game(game_id, _module_from(game_id, source))
        else:
            games.register_game(game_id, _importable(name, source))
    loaded: Callable[..., Any] = pickle.loads(task)
    return loaded


def _source_of(name: str) -> str | dict[str, Any] | None:
    """Where a worker can find a game: its module's file, or for a notebook or the main script the game's own names."""
    if name not in sys.modules:
        return None
    names = vars(sys.modules[name])
    if name != "__main__" and names.get("__file__"):
        return str(names["__file__"])
    return {key: names[key] for key in Definition.__annotations__ if key in names}


def _importable(name: str, file: str | None) -> str:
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
    functions = [value for value in names.values() if isinstance(value, FunctionType)]
    helpers = [value for function in functions for value in function.__globals__.values()]
    for function in {*functions, *(value for value in helpers if isinstance(value, FunctionType))}:
        if "__spec__" not in function.__globals__:
            rule(function)
    return module.__name__
