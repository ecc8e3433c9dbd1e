"""The options of an environment, checked once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from solitaire_env._shared.checks import choice, flag
from solitaire_env.engine.variant import RULE_OPTIONS, Variant, refuse_unknown
from solitaire_env.games.shuffles import deal_numbers

ENV_OPTIONS = ("deals", "observation", "reward", "illegal", "no_repeat", "render_mode")
RENDER_MODES = ("ansi", "rgb_array", "human")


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
