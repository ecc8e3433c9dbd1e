"""Lets `env.spec.to_json()` hold every value of the option `deals`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from solitaire_env.play.game import Game
from solitaire_env.play.states import States


class _SpecWithDeals(EnvSpec):
    """Its `kwargs` stay as they were given. Only the JSON has them in another form, which the envs take too."""

    def to_json(self) -> str:
        return EnvSpec.to_json(replace(self, kwargs=self.kwargs | {"deals": _as_json(self.kwargs["deals"])}))


def _as_json(deals: Any) -> Any:
    if isinstance(deals, range):
        return {"range": [deals.start, deals.stop, deals.step]}
    if isinstance(deals, States):
        return [deals.game(index).position() for index in range(len(deals))]
    if isinstance(deals, Sequence | np.ndarray) and not isinstance(deals, str):
        return [each.position() if isinstance(each, Game) else np.asarray(each).item() for each in deals]
    return deals


class StorableSpec:
    """A base of both envs, which sees the spec that `gym.make` gives them."""

    @property
    def spec(self) -> EnvSpec | None:
        """What Gymnasium made this env from, or None if it was made directly."""
        spec: EnvSpec | None = vars(self).get("spec")
        return spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec is not None and not isinstance(spec.kwargs.get("deals", ""), str):
            given, spec = spec, _SpecWithDeals(spec.id)
            vars(spec).update(vars(given))
        vars(self)["spec"] = spec
