"""What the single and the vector env have in common: spaces, reset options and the warning about masks."""

import difflib
import reprlib
import warnings
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from solitaire_env.engine.variant import RULE_OPTIONS, Variant
from solitaire_env.env.options import ENV_OPTIONS, RENDER_MODES, EnvOptions
from solitaire_env.play.game import Game
from solitaire_env.render.window import FRAMES_PER_SECOND

METADATA: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": FRAMES_PER_SECOND}
ILLEGAL_BEFORE_WARNING = 100
_RESET_OPTIONS = ("deal", "position")
#: Gymnasium's `np_random_seed` for a generator that the user has set.
UNKNOWN_SEED = -1
NOT_STARTED = "there is no game yet: call reset() first"


def make_spaces(options: EnvOptions) -> tuple[spaces.Box, spaces.Discrete[np.int64]]:
    """One game's observation space and action space."""
    definition = options.variant.engine.definition
    observations: spaces.Box[Any]
    if options.observation == "cards":
        observations = spaces.Box(0, definition.CARDS_HIGH, dtype=np.uint8)
    elif options.observation == "tokens":
        highest = np.array(list(definition.TOKEN_COLUMNS.values()), np.uint8) - 1
        observations = spaces.Box(0, np.tile(highest, (definition.TOKEN_ROWS, 1)), dtype=np.uint8)
    else:
        observations = spaces.Box(0.0, 1.0, (definition.FEATURES,), np.float32)
    return observations, spaces.Discrete(definition.ACTIONS)


def requested_game(variant: Variant, options: Any) -> Game | None:
    """The game that the options of `reset` ask for, if they ask for one. Options for wrappers are passed over."""
    if options is None:
        return None
    if not isinstance(options, Mapping):
        raise TypeError(f"reset options must be a dict, not {reprlib.repr(options)}")
    ours = {name: value for name, value in options.items() if name in _RESET_OPTIONS}
    for name in options.keys() - ours.keys():
        is_a_slip = difflib.get_close_matches(str(name).lower(), _RESET_OPTIONS, cutoff=0.7)
        if is_a_slip or name in (*RULE_OPTIONS, *ENV_OPTIONS, "seed"):
            raise ValueError(f"unknown reset option {name!r}: reset takes 'deal' or 'position'")
    for name, value in ours.items():
        if value is None:
            raise TypeError(f"the reset option {name!r} cannot be None")
    rules = variant.at(0) if "position" in ours else variant
    return Game(variant.game_id, **ours, **rules.options) if ours else None


def first_seed(env: gym.Env[Any, Any] | gym.vector.VectorEnv[Any, Any, Any]) -> int:
    """The seed that an env's deals start from: `np_random_seed`, or a draw from a generator that the user has set."""
    seed = env.np_random_seed
    return int(env.np_random.integers(2**63) if seed is None or seed == UNKNOWN_SEED else seed)


class IllegalActionsWarning(UserWarning):
    """An agent keeps playing actions that the mask does not offer."""


def count_illegal(before: int, more: int) -> int:
    """Add to a count of illegal actions, and warn when it first gets high."""
    if before < ILLEGAL_BEFORE_WARNING <= before + more:
        warnings.warn(
            f"{ILLEGAL_BEFORE_WARNING} illegal actions were ignored, so the agent is not using the action mask. "
            "Use MaskablePPO, MaskableEvalCallback and evaluate_policy from sb3_contrib; "
            "or solitaire_agents.MaskedPolicy on a DictObservation, with stock PPO or A2C; "
            "or sample with env.action_space.sample(info['action_mask']).",
            IllegalActionsWarning,
            stacklevel=3,
        )
    return before + more
