"""What opens the files that earlier releases stored. No other module of this package knows of those releases."""

import hashlib
import importlib
import sys
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

#: Modules that are gone, and that pickles and Gymnasium specs name.
_OLD_MODULES = ("batch", "buffers", "dealer", "game", "masks", "options", "analysis")
#: Each name that is stored under one of those, and the module that has it today.
_HOMES = {
    "Batch": "env.batch",
    "Dealer": "engine.dealer",
    "DictObservation": "env.wrappers",
    "EnvOptions": "env.options",
    "Game": "play.game",
    "Mistake": "solver.mistakes",
    "Recycler": "env.buffers",
    "Variant": "engine.variant",
}
#: The envs' defaults up to 0.2.0, which a stored spec leaves out of its options.
_OLD_DEFAULTS = {"no_repeat": False, "deal_order": "listed"}
#: A search for the positions that an old table of visits lists passes through at most this many others.
_MAX_UNVISITED = 64


def register_stored_names(package: str, old_modules: Iterable[str], homes: Mapping[str, str]) -> None:
    """Let pickle find classes by the paths that they were stored under.

    Args:
        package: The package that the other arguments are relative to.
        old_modules: The modules that are gone. Each gets a stub in `sys.modules`.
        homes: For each stored name, `"module"`, or `"module:name"` if it has another name today.
    """

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"{name!r} is not in this module: import it from {package}")
        module, _, new_name = homes[name].partition(":")
        return getattr(importlib.import_module(f"{package}.{module}"), new_name or name)

    for old_module in old_modules:
        _add_stub(f"{package}.{old_module}", find)


def _add_stub(name: str, find: Callable[[str], Any]) -> None:
    stub = ModuleType(name)
    vars(stub).update(__getattr__=find, __path__=[])
    sys.modules[name] = stub


def _module(name: str) -> Any:
    """A module of this package. They import this one, so it can import them only when it is called."""
    return importlib.import_module(f"solitaire_env.{name}")


@cache
def find_stored_env(name: str) -> type:
    """An env's class as `solitaire_env.env` and `solitaire_env.vector` give it, which only stored data still names.

    Pickle calls it with no arguments, and gets an empty env. Gymnasium calls it with a stored spec's options, and gets
    an env with the defaults of that time.
    """
    homes = {"SolitaireEnv": "env.single", "SolitaireVectorEnv": "env.vector"}
    if name not in homes:
        raise AttributeError(f"{name!r} is not in this module: import it from solitaire_env")
    current = getattr(_module(homes[name]), name)

    def make(_: type, *arguments: Any, **options: Any) -> Any:
        return current(*arguments, **_OLD_DEFAULTS | options) if arguments or options else current.__new__(current)

    return type(name, (current,), {"__new__": make})


# Each `upgrade_` function takes what any release stored of one class, and returns it as this release stores it.


def upgrade_options(state: dict[str, Any]) -> dict[str, Any]:
    """The attributes of an `EnvOptions`."""
    return {"deal_order": "listed", "head_starts": (0, 0), "task": None} | state


def upgrade_dealer(state: dict[str, Any]) -> dict[str, Any]:
    """The attributes of a `Dealer`."""
    if "dealt" in state:
        return state
    kept = _without(state, "cursor", "_last_seed", "_warned")
    return {"head_starts": (0, 0), "order": "listed", "key": 0, "dealt": [state["cursor"]]} | kept


def upgrade_game(state: tuple[Any, ...]) -> tuple[Any, ...]:
    """The state of a `Game`. An old one has no history, so it is replayed from its start."""
    return state if len(state) == 6 else (*state[:4], None, b"")


def upgrade_env(state: dict[str, Any]) -> dict[str, Any]:
    """The attributes of a `SolitaireEnv`."""
    if state["_generator"] is None:
        return state | {"_generator": np.zeros((1, 1), np.uint64), "_unseeded": True}
    return _without(state, "_warned_of_loop")


def upgrade_states(state: Any) -> dict[str, Any]:
    """The attributes of a `States`. An old one is a pair whose second item has them, and has no histories."""
    if isinstance(state, dict):
        return state
    variant = state[1]["_variant"]
    records = _upgrade_records(state[1]["_records"], variant)
    starts = np.zeros(len(records), np.int64)
    return {"_variant": variant, "_records": records, "_hashes": np.empty(0, np.uint64), "_starts": starts}


def upgrade_batch(state: dict[str, Any]) -> dict[str, Any]:
    """The attributes of a `Batch`. For `no_repeat`, 0.1.0 had a list of fingerprints a game, and 0.2.0 a table."""
    if "_histories" in state:
        return state
    old = state["_episodes"]
    if "_seen" in state:
        visited = [row[:seen] for row, seen in zip(state["_seen"], old["seen"], strict=True)]
    else:
        visited = _read_tables(state["_tables"], old)
    episodes, histories = _upgrade_games(old, visited, state["options"])
    return _without(state, "_seen", "_tables", "_repeat_masks", "_illegal", "_warned_of_loop") | {
        "_episodes": episodes,
        "_histories": histories,
        "_tallies": np.array([0, state["_illegal"], 0], np.int64),
        "_own_shares": False,
        "_dealing": False,
    }


def upgrade_batch_state(state: Mapping[str, Any], options: Any, digest: Callable[[Any], Any]) -> Mapping[str, Any]:
    """What `Batch.state` gave for a checkpoint, with its new `digest`. One that is damaged is left as it is."""
    if "tables" not in state:
        return state
    fields = options.variant.engine.episode.fields
    renamed = {"needs_deal": "from_old_pickle"}
    dtype = np.dtype([(renamed.get(name, name), field[0]) for name, field in fields.items() if name != "hash"])
    described = f"{dtype} {len(state['episodes'])}".encode()
    if hashlib.sha256(described + state["episodes"].tobytes() + state["tables"].tobytes()).digest() != bytes(
        state["digest"]
    ):
        return state
    old = np.frombuffer(state["episodes"].tobytes(), dtype)
    episodes, histories = _upgrade_games(old, _read_tables(state["tables"], old), options)
    upgraded = {
        "episodes": episodes.view(np.uint8).reshape(len(episodes), -1),
        "generators": state["generators"],
        "histories": histories,
        "tallies": np.zeros(3, np.int64),
        "dealer": np.array([0, state["cursor"].item()], np.uint64),
    }
    return upgraded | {"digest": digest(upgraded)}


def upgrade_solution(state: dict[str, Any]) -> dict[str, Any]:
    """Up to 0.2.0 the solver dropped no position, so every verdict came with the most cards that can go home."""
    return {"optimal": state["status"] != "unknown", "reason": ""} | state


def _without(state: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in state.items() if name not in names}


def _upgrade_records(old: Any, variant: Any) -> Any:
    """Episode records in today's layout, with empty histories."""
    records = np.zeros(len(old), variant.engine.episode)
    for name in {*old.dtype.names} & {*records.dtype.names} - {"seen", "padding"}:
        records[name] = old[name]
    return records


def _read_tables(tables: Any, old: Any) -> list[Any]:
    """The fingerprints in each game's hash table. A table of `size` slots began at `size - 32`; 0 was a free slot."""
    visited = []
    for row, seen in zip(tables, old["seen"].tolist(), strict=True):
        size = max(32, 1 << (4 * seen - 1).bit_length())
        slots = row[size - 32 : 2 * size - 32] if seen else row[:0]
        visited.append(slots[slots != 0])
    return visited


def _upgrade_games(old: Any, visited: list[Any], options: Any) -> tuple[Any, Any]:
    """The records and the histories of a batch, from the fingerprints that each game has `visited`."""
    episodes = _upgrade_records(old, options.variant)
    if not options.no_repeat:
        return episodes, np.zeros((len(old), 0), np.uint64)
    limits = _module("engine.kernels.arguments")
    longest = min(max(map(len, visited)), limits.MAX_HISTORY)
    histories = np.zeros((len(old), longest + limits.MAX_POSITIONS_A_STEP), np.uint64)
    games = _module("play.states").States.from_records(options.variant, episodes.copy())
    for index, fingerprints in enumerate(visited):
        is_first_release = "from_old_pickle" not in old.dtype.names or old["from_old_pickle"][index]
        hashes = _find_visited(games[index], set((fingerprints | np.uint64(1)).tolist()), is_first_release)[:longest]
        histories[index, : len(hashes)] = hashes
        episodes["seen"][index] = len(hashes)
    return episodes, histories


def _find_visited(start: Any, fingerprints: set[int], is_first_release: bool) -> list[int]:
    """Today's hashes of the positions with these fingerprints, found by playing reversible moves from a `States`."""
    hashes: list[int] = []
    met = {0}
    visited = deque([start])
    unvisited: deque[Any] = deque()
    detours = _MAX_UNVISITED
    if _fingerprint(start.to_records()[0], is_first_release) in fingerprints:
        hashes.append(0)
    while len(hashes) < len(fingerprints) and (visited or (unvisited and detours)):
        if not visited:
            visited.append(unvisited.popleft())
            detours -= 1
        children = visited.popleft().successors()[0]
        for index, record in enumerate(children.to_records()):
            if record["seen"] == 0 or int(record["hash"]) in met:
                continue
            met.add(int(record["hash"]))
            if _fingerprint(record, is_first_release) in fingerprints:
                hashes.append(int(record["hash"]))
                visited.append(children[index])
            else:
                unvisited.append(children[index])
    return hashes


def _fingerprint(record: Any, is_first_release: bool) -> int:
    """The hash of a whole state by which `no_repeat` knew it, with the lowest bit set."""
    shuffles = _module("games.shuffles")
    words = np.frombuffer(record["state"].tobytes(), np.uint64)
    steps = np.arange(1, len(words) + 1, dtype=np.uint64) * shuffles.STRIDE
    if is_first_release:
        return int(shuffles.mix(words + steps).sum()) | 1
    halves = (words + shuffles.mix(steps)).view(np.uint32).astype(np.uint64)
    return int(shuffles.mix((halves[::2] * halves[1::2]).sum(keepdims=True))[0]) | 1


register_stored_names("solitaire_env", _OLD_MODULES, _HOMES)
_add_stub("solitaire_env.vector", find_stored_env)
