"""A trained value network, and its file."""

import hashlib
import os
import reprlib
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from solitaire_agents import shipped
from solitaire_agents.legacy import run_file
from solitaire_agents.networks.files import read_arrays, read_notes, write_arrays
from solitaire_agents.networks.shape import WEIGHTS
from solitaire_agents.players.value.network import MAX_WIDTH, WIDTH_STEP, ValueNetwork, aligned, layer_shapes
from solitaire_env import games
from solitaire_env.engine.variant import Variant

_KIND = "value"
MAX_WIN_BONUS = 1000


def has_value_inputs(game_id: str) -> bool:
    """Whether a game describes its positions for a value network."""
    return hasattr(games.find(game_id), "VALUE_INPUTS")


@dataclass(frozen=True, eq=False)
class ValueWeights:
    """A network for one rule set of a game, and the cards that a win was worth when it learned."""

    game_id: str
    rules: str
    win_bonus: float
    #: A copy of the network that was given.
    network: ValueNetwork

    def __post_init__(self) -> None:
        object.__setattr__(self, "network", ValueNetwork(*map(aligned, self.network)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.game_id, self.rules, self.win_bonus, self.network)

    def fingerprint(self) -> str:
        """Return twelve hex digits that tell these weights from others."""
        return self._fingerprint

    @cached_property
    def _fingerprint(self) -> str:
        parts = [f"{self.win_bonus}".encode(), *(layer.tobytes() for layer in self.network)]
        return hashlib.sha256(b"".join(parts)).hexdigest()[:12]

    def check_rules(self, variant: Variant, name: str = "the value network") -> None:
        """Raise a ValueError that starts with `name` unless the network learned this game and rule set."""
        if (variant.game_id, variant.rules) != (self.game_id, self.rules):
            raise ValueError(f"{name} learned the {self.rules} rules of {self.game_id}, not {variant}")

    def save(self, path: Path, steps: int) -> None:
        """Write a safetensors file, atomically."""
        notes = {"kind": _KIND, "game": self.game_id, "rules": self.rules, "win_bonus": self.win_bonus, "steps": steps}
        write_arrays(path, self.network._asdict(), notes | {"inputs": _inputs(self.game_id)})

    @classmethod
    def load(cls, path: Path, game_id: str) -> Self:
        """Read a file that `save` wrote for this game. Any other raises a ValueError."""
        arrays, notes = read_arrays(path)
        if notes.get("kind") != _KIND:
            raise ValueError(f"{path} is not a value network: train one with --algorithm td")
        if notes.get("game") != game_id or not has_value_inputs(game_id):
            raise ValueError(f"{path} was trained for {notes.get('game')}, not for {game_id}")
        if notes.get("inputs") != _inputs(game_id):
            raise ValueError(f"{path} was trained on other inputs than this version of {game_id} has")
        bonus = notes.get("win_bonus")
        has_rules = notes.get("rules") in games.find(game_id).RULE_SETS
        has_bonus = isinstance(bonus, float) and 0 <= bonus <= MAX_WIN_BONUS
        # The kernels check no index, so nothing of another shape may reach them.
        if not (has_rules and has_bonus and _is_network(arrays, game_id)):
            raise ValueError(f"{path} is damaged: its arrays and notes are not those of a value network")
        return cls(game_id, notes["rules"], notes["win_bonus"], ValueNetwork(**arrays))


def shipped_weights(variant: Variant) -> ValueWeights | None:
    """Return the shipped weights for a rule set and head start, or None if there are none."""
    path = shipped.find("value", variant)
    return None if path is None else _load_once(path, variant.game_id)


_load_once = cache(ValueWeights.load)


def own_weights(given: Any) -> ValueWeights:
    """Return a user's value weights, from a `ValueAgent`, its `weights`, a run's folder or its file."""
    if isinstance(given, str | os.PathLike):
        path = run_file(Path(given), WEIGHTS) if os.path.isdir(given) else Path(given)
        if not path.is_file():
            raise ValueError(f"there are no value weights at {path}: train some with --algorithm td")
        return ValueWeights.load(path, read_notes(path).get("game", ""))
    weights = getattr(given, "weights", given)
    if not isinstance(weights, ValueWeights):
        raise TypeError(f"weights must be a ValueAgent or the folder of a td run, not {reprlib.repr(given)}")
    return weights


def is_value_file(path: Path) -> bool:
    """Whether the safetensors file at `path` holds a value network. One that cannot be read does not."""
    try:
        return read_notes(Path(path)).get("kind") == _KIND
    except ValueError:
        return False


def _inputs(game_id: str) -> list[list[Any]]:
    return [[name, *parts.values()] for name, parts in games.find(game_id).VALUE_INPUTS.items()]


def _is_network(arrays: dict[str, Any], game_id: str) -> bool:
    if arrays.keys() != set(ValueNetwork._fields) or arrays["first"].ndim != 2:
        return False
    layers = ValueNetwork(**arrays)
    width = layers.first.shape[1]
    return (
        width in range(WIDTH_STEP, MAX_WIDTH + 1, WIDTH_STEP)
        and tuple(layer.shape for layer in layers) == layer_shapes(games.find(game_id), width)
        and [layer.dtype for layer in layers] == [np.int16, np.float32, np.float32]
        and all(np.isfinite(layer).all() for layer in layers)
    )
