"""The options of a game and of an environment, checked once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from solitaire_env.checks import choice, flag, whole_number
from solitaire_env.deals import deal_numbers
from solitaire_env.engine import Engine, engine_for
from solitaire_env.games import full_id
from solitaire_env.games.protocol import UNLIMITED
from solitaire_env.jit import Array

MOST_REDEALS = 100
RULE_OPTIONS = ("rules", "redeals", "when_stuck")
ENV_OPTIONS = ("deals", "observation", "reward", "illegal", "no_repeat", "render_mode")
RENDER_MODES = ("ansi", "rgb_array", "human")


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
        game = engine_for(full_id(game_id)).rules
        refuse_unknown(options, RULE_OPTIONS)
        if game.REDEALS is None and "redeals" in options:
            raise ValueError(f"{game.NAME} has no redeal, so it takes no redeals option")
        return cls(
            game.ID,
            choice("rules", options.get("rules", game.RULE_SETS[0]), game.RULE_SETS),
            redeal_count("redeals", options.get("redeals", game.REDEALS or 0)),
            flag("when_stuck", options.get("when_stuck", False)),
        )

    @property
    def engine(self) -> Engine:
        return engine_for(self.game_id)

    @property
    def options(self) -> dict[str, Any]:
        """The keyword arguments that choose these rules."""
        redeals = {"redeals": None if self.redeals == UNLIMITED else self.redeals}
        has_redeals = self.engine.rules.REDEALS is not None
        return {"rules": self.rules, **(redeals if has_redeals else {}), "when_stuck": self.when_stuck}

    @property
    def blank(self) -> Array:
        """A state with these rules and no cards. It is shared: don't write to it."""
        return _blank(self)

    def __str__(self) -> str:
        game = self.engine.rules
        parts = [game.NAME, f"{self.rules} rules"]
        if self.redeals != (game.REDEALS or 0):
            count = "unlimited" if self.redeals == UNLIMITED else self.redeals
            parts.append(f"{count} redeal{'' if count == 1 else 's'}")
        return ", ".join(parts + ["when stuck"] * self.when_stuck)


@cache
def _blank(variant: Variant) -> Array:
    game = variant.engine.rules
    state = np.zeros(1, game.STATE)
    state["rules"] = game.RULE_SETS.index(variant.rules)
    state["redeals"], state["when_stuck"] = variant.redeals, variant.when_stuck
    return state


@dataclass(frozen=True)
class EnvOptions:
    variant: Variant
    deals: str | Sequence[int]
    observation: str
    reward: str
    illegal: str
    no_repeat: bool
    render_mode: str | None

    @classmethod
    def of(cls, game_id: str, options: dict[str, Any]) -> Self:
        refuse_unknown(options, RULE_OPTIONS + ENV_OPTIONS)
        deals, render_mode = options.get("deals", "random"), options.get("render_mode")
        return cls(
            Variant.of(game_id, {name: options[name] for name in RULE_OPTIONS if name in options}),
            choice("deals", deals, ("random", "winnable")) if isinstance(deals, str) else deal_numbers(deals),
            choice("observation", options.get("observation", "features"), ("features", "cards")),
            choice("reward", options.get("reward", "cards"), ("cards", "win")),
            choice("illegal", options.get("illegal", "ignore"), ("ignore", "raise")),
            flag("no_repeat", options.get("no_repeat", False)),
            None if render_mode is None else choice("render_mode", render_mode, RENDER_MODES),
        )
