"""What the single and the vector env have in common: spaces, reset options and the warning of illegal actions."""

import difflib
import reprlib
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from solitaire_env.engine.variant import RULE_OPTIONS, Variant
from solitaire_env.env.options import ENV_OPTIONS, RENDER_MODES, EnvOptions
from solitaire_env.play.game import Game
from solitaire_env.render.window import FRAMES_PER_SECOND

METADATA: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": FRAMES_PER_SECOND}
ILLEGAL_BEFORE_WARNING = 100
_RESET_OPTIONS = ("deal", "position")
#: Keys that are meant for the env and not for a wrapper, though `reset` does not take them.
_MISPLACED_OPTIONS = (*RULE_OPTIONS, *ENV_OPTIONS, "seed", "mask", "masks")
NOT_STARTED = "there is no game yet: call reset() first"
_USE_THE_MASK = f"""{ILLEGAL_BEFORE_WARNING} illegal actions were ignored: the agent is not using the action mask.
In place of PPO or A2C, which can use the mask only with solitaire_agents.MaskedPolicy:
    from sb3_contrib import MaskablePPO
    model = MaskablePPO("MlpPolicy", env)
To play a MaskablePPO model, give it the mask at every step:
    from solitaire_env import action_mask
    action, _ = model.predict(observation, action_masks=action_mask(env))
To evaluate one, in place of Stable-Baselines3's evaluate_policy and EvalCallback:
    from sb3_contrib.common.maskable.evaluation import evaluate_policy
    from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
In place of DQN:
    from solitaire_agents import MaskedDQN
    from solitaire_env import DictObservation
    model = MaskedDQN("MultiInputPolicy", DictObservation(env))
For a random move:
    action = env.action_space.sample(info["action_mask"])"""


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
    """The game that the options of `reset` ask for, if they ask for one. Options for wrappers are ignored."""
    if options is None:
        return None
    if not isinstance(options, Mapping):
        raise TypeError(f"reset options must be a dict, not {reprlib.repr(options)}")
    ours = {name: value for name, value in options.items() if name in _RESET_OPTIONS}
    for name in options.keys() - ours.keys():
        is_misspelt = difflib.get_close_matches(str(name).lower(), (*_RESET_OPTIONS, "reset_mask"), cutoff=0.7)
        if name != "reset_mask" and (is_misspelt or name in _MISPLACED_OPTIONS):
            raise ValueError(
                f"unknown reset option {name!r}: reset takes 'deal' or 'position', and in a vector env 'reset_mask'"
            )
    for name, value in ours.items():
        if value is None:
            raise TypeError(f"the reset option {name!r} cannot be None")
    if not ours:
        return None
    rules = variant.at(0) if "position" in ours else variant
    return Game(variant.game_id, **ours, **rules.options)


class IllegalActionsWarning(UserWarning):
    """An agent keeps playing actions that the mask does not offer."""


def warn_of_illegal_actions(before: int, now: int) -> None:
    """Warn when an env's count of illegal actions first gets high."""
    if before < ILLEGAL_BEFORE_WARNING <= now:
        warnings.warn(_USE_THE_MASK, IllegalActionsWarning, stacklevel=3)
