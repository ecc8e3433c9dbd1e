"""A game under one choice of rule options, checked once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from solitaire_env._shared.checks import choice, flag, whole_number
from solitaire_env.engine.compiler import Engine, engine_for
from solitaire_env.games import full_id
from solitaire_env.games.protocol import UNLIMITED
from solitaire_env.jit import Array

MOST_REDEALS = 100
RULE_OPTIONS = ("rules", "redeals", "when_stuck")


def redeal_count(name: str, value: Any) -> int:
    """A number of redeals as the state holds it."""
    return UNLIMITED if value is None else whole_number(name, value, 0, MOST_REDEALS)


def refuse_unknown(options: dict[str, Any], known: Sequence[str]) -> None:
    for name in options:
        if name not in known:
            raise TypeError(f"unknown option {name!r}: the options are {', '.join(known)}")


@dataclass(frozen=True)
class Variant:
    """A game under one choice of rules."""

    game_id: str
    rules: str
    redeals: int
    when_stuck: bool

    @classmethod
    def of(cls, game_id: str, options: dict[str, Any]) -> Self:
        definition = engine_for(full_id(game_id)).definition
        refuse_unknown(options, RULE_OPTIONS)
        if definition.REDEALS is None and "redeals" in options:
            raise ValueError(f"{definition.NAME} has no redeal, so it takes no redeals option")
        return cls(
            definition.ID,
            choice("rules", options.get("rules", definition.RULE_SETS[0]), definition.RULE_SETS),
            redeal_count("redeals", options.get("redeals", definition.REDEALS or 0)),
            flag("when_stuck", options.get("when_stuck", False)),
        )

    @property
    def engine(self) -> Engine:
        return engine_for(self.game_id)

    @property
    def options(self) -> dict[str, Any]:
        """The keyword arguments that choose these rules."""
        redeals = {"redeals": None if self.redeals == UNLIMITED else self.redeals}
        has_redeals = self.engine.definition.REDEALS is not None
        return {"rules": self.rules, **(redeals if has_redeals else {}), "when_stuck": self.when_stuck}

    @property
    def blank(self) -> Array:
        """A state with these rules and no cards. It is shared: don't write to it."""
        return _blank(self)

    def __str__(self) -> str:
        definition = self.engine.definition
        parts = [definition.NAME, f"{self.rules} rules"]
        if self.redeals != (definition.REDEALS or 0):
            count = "unlimited" if self.redeals == UNLIMITED else self.redeals
            parts.append(f"{count} redeal{'' if count == 1 else 's'}")
        return ", ".join(parts + ["when stuck"] * self.when_stuck)


@cache
def _blank(variant: Variant) -> Array:
    definition = variant.engine.definition
    state = np.zeros(1, definition.STATE)
    state["rules"] = definition.RULE_SETS.index(variant.rules)
    state["redeals"], state["when_stuck"] = variant.redeals, variant.when_stuck
    return state
