"""A game under one choice of rule options, checked once."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self, TypedDict

import numpy as np

from solitaire_env.engine.compiler import Engine, engine_for
from solitaire_env.games import TASKS, full_id, task_id
from solitaire_env.games.protocol import MAX_REDEALS, UNLIMITED
from solitaire_env.jit import Array
from solitaire_env.utils.checks import choice, flag, whole_number

RULE_OPTIONS = ("rules", "redeals", "when_stuck", "head_start")


class Default(enum.Enum):
    """Stands for an option that is left out, where None has a meaning of its own."""

    DEFAULT = "default"

    def __repr__(self) -> str:
        return "DEFAULT"


DEFAULT = Default.DEFAULT


class RuleOptions(TypedDict, total=False):
    """The keyword arguments that choose a game's rules.

    Attributes:
        rules: The rule set: `"standard"` (the default), `"pysol"`, or for Indefatigable `"rows"`.
        redeals: For Indefatigable, 0 to 100 (default 2), or None for unlimited.
        when_stuck: Allow the draw or redeal only when every other move could be taken back (default False).
        head_start: How many of the lowest ranks start on the foundations, from 0 (the default) to 11.
    """

    rules: str
    redeals: int | None
    when_stuck: bool
    head_start: int


def given(**options: Any) -> dict[str, Any]:
    """The options that are not left at DEFAULT."""
    return {name: value for name, value in options.items() if value is not DEFAULT}


def redeal_count(name: str, value: Any) -> int:
    """A number of redeals as the state holds it."""
    return UNLIMITED if value is None else whole_number(name, value, 0, MAX_REDEALS)


def refuse_unknown(options: Mapping[str, Any], known: Sequence[str], kind: str = "options") -> None:
    """Raise a TypeError for the first option that is not `known`. The message calls those the `kind`."""
    for name in options:
        if name not in known:
            # TorchRL offers options of its own, and tries again without one if it finds Python's wording in the error.
            raise TypeError(
                f"unknown option {name!r}: the {kind} are {', '.join(known)} (unexpected keyword argument {name!r})"
            )


@dataclass(frozen=True)
class Variant:
    """A game under one choice of rule options. `redeals` is as the state holds it: see `redeal_count`."""

    game_id: str
    rules: str
    redeals: int
    when_stuck: bool
    head_start: int = 0

    @classmethod
    def of(cls, game_id: str, options: Mapping[str, Any]) -> Self:
        """Check the `options` of the game or task with this id or plain name, and fill in the defaults."""
        task = task_id(game_id)
        if task is None:
            return cls._of_game(full_id(game_id), options)
        game_id, fixed = TASKS[task]
        variant = cls._of_game(game_id, fixed)
        asked = cls._of_game(game_id, {**fixed, **options})
        for name in options:
            if vars(asked)[name] != vars(variant)[name]:
                raise ValueError(
                    f"{name}={options[name]!r} contradicts the task {task}, which has "
                    f"{name}={vars(variant)[name]!r}: leave it out, or choose your own options with {game_id}"
                )
        return variant

    @classmethod
    def _of_game(cls, game_id: str, options: Mapping[str, Any]) -> Self:
        definition = engine_for(game_id).definition
        refuse_unknown(options, RULE_OPTIONS, "rule options")
        if definition.REDEALS is None and "redeals" in options:
            raise ValueError(f"{definition.NAME} has no redeal, so it takes no redeals option")
        head_start = options.get("head_start", 0)
        if not definition.MOST_HEAD_START and head_start != 0:
            raise ValueError(f"{definition.NAME} defines no head start, so head_start must be 0")
        return cls(
            definition.ID,
            choice("rules", options.get("rules", definition.RULE_SETS[0]), definition.RULE_SETS),
            redeal_count("redeals", options.get("redeals", definition.REDEALS or 0)),
            flag("when_stuck", options.get("when_stuck", False)),
            whole_number("head_start", head_start, 0, definition.MOST_HEAD_START),
        )

    def at(self, head_start: int) -> Self:
        """The same rules with another head start, which is not checked."""
        return self if head_start == self.head_start else replace(self, head_start=head_start)

    @property
    def engine(self) -> Engine:
        """The game's compiled code."""
        return engine_for(self.game_id)

    @property
    def options(self) -> dict[str, Any]:
        """The keyword arguments that choose these rules. `head_start` is among them only if it is not 0."""
        options: dict[str, Any] = {"rules": self.rules}
        if self.engine.definition.REDEALS is not None:
            options["redeals"] = None if self.redeals == UNLIMITED else self.redeals
        options["when_stuck"] = self.when_stuck
        if self.head_start:
            options["head_start"] = self.head_start
        return options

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
        if self.when_stuck:
            parts.append("when stuck")
        if self.head_start:
            parts.append(f"head start {self.head_start}")
        return ", ".join(parts)


@cache
def _blank(variant: Variant) -> Array:
    definition = variant.engine.definition
    state = np.zeros(1, definition.STATE)
    state["rules"] = definition.RULE_SETS.index(variant.rules)
    state["redeals"] = variant.redeals
    state["when_stuck"] = variant.when_stuck
    return state
