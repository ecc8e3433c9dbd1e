"""Lets `env.spec.to_json()` hold every value that the options take."""

import enum
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gymnasium.envs.registration import EnvSpec

from solitaire_env.play.game import Game
from solitaire_env.play.states import States
from solitaire_env.utils.checks import is_sequence

_JSON_SCALARS = (str, int, float, bool, type(None))


class _SpecWithDeals(EnvSpec):
    """Its `kwargs` stay as they were given. Only the JSON has them in another form, which the envs take too."""

    def to_json(self) -> str:
        return EnvSpec.to_json(replace(self, kwargs=_as_json(self.kwargs)))


def _as_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _as_json(item) for name, item in value.items()}
    if isinstance(value, range):
        return {"range": [value.start, value.stop, value.step]}
    if isinstance(value, States):
        return [value.game(index).position() for index in range(len(value))]
    if isinstance(value, Game):
        return value.position()
    if isinstance(value, enum.Enum):
        return value.value
    if hasattr(value, "tolist"):  # An array, a tensor or a NumPy scalar.
        return _as_json(value.tolist())
    return [_as_json(item) for item in value] if is_sequence(value) else value


def storable(spec: EnvSpec) -> EnvSpec:
    """The same spec, in a form that JSON can hold."""
    if all(type(value) in _JSON_SCALARS for value in spec.kwargs.values()):
        return spec
    with_deals = _SpecWithDeals(spec.id)
    vars(with_deals).update(vars(spec))
    return with_deals
