"""What the single and the vector env have in common: spaces, reset options and the warning about masks."""

import reprlib
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from solitaire_env.engine.variant import Variant
from solitaire_env.env.options import RENDER_MODES, EnvOptions
from solitaire_env.play.game import Game
from solitaire_env.render.window import FRAMES_PER_SECOND

METADATA: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": FRAMES_PER_SECOND}
ILLEGAL_BEFORE_WARNING = 100
NOT_STARTED = "there is no game yet: call reset() first"


def make_spaces(options: EnvOptions) -> tuple[spaces.Box, spaces.Discrete[np.int64]]:
    definition = options.variant.engine.definition
    observations: spaces.Box[Any]
    if options.observation == "cards":
        observations = spaces.Box(0, definition.CARDS_HIGH, dtype=np.uint8)
    else:
        observations = spaces.Box(0.0, 1.0, (definition.FEATURES,), np.float32)
    return observations, spaces.Discrete(definition.ACTIONS)


def requested_game(variant: Variant, options: Any) -> Game | None:
    """The game that the options of `reset` ask for, if they ask for one."""
    if options is None:
        return None
    if not isinstance(options, Mapping):
        raise TypeError(f"reset options must be a dict, not {reprlib.repr(options)}")
    for name, value in options.items():
        if name not in ("deal", "position"):
            raise ValueError(f"unknown reset option {name!r}: reset takes 'deal' or 'position'")
        if value is None:
            raise TypeError(f"the reset option {name!r} cannot be None")
    return Game(variant.game_id, **options, **variant.options) if options else None


def count_illegal(before: int, more: int) -> int:
    """Add to a count of illegal actions, and warn when it first gets high."""
    if before < ILLEGAL_BEFORE_WARNING <= before + more:
        warnings.warn(
            f"{ILLEGAL_BEFORE_WARNING} illegal actions were ignored, so the agent is not using the action mask. "
            "Use MaskablePPO, MaskableEvalCallback and evaluate_policy from sb3_contrib, "
            "or sample with env.action_space.sample(info['action_mask']).",
            stacklevel=3,
        )
    return before + more
