"""What the single and the vector env have in common: spaces, reset options and warnings about an agent's play."""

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
from solitaire_env.games.protocol import Definition
from solitaire_env.play.game import Game
from solitaire_env.render.window import FRAMES_PER_SECOND

METADATA: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": FRAMES_PER_SECOND}
ILLEGAL_BEFORE_WARNING = 100
_RESET_OPTIONS = ("deal", "position")
#: Gymnasium's `np_random_seed` for a generator that the user has set.
UNKNOWN_SEED = -1
NOT_STARTED = "there is no game yet: call reset() first"
#: The moves at the end of a truncated episode that are checked for a loop.
LOOP_AT_LIMIT = 40
_LONGEST_CYCLE = 8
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
        is_a_slip = difflib.get_close_matches(str(name).lower(), _RESET_OPTIONS, cutoff=0.7)
        if is_a_slip or name in (*RULE_OPTIONS, *ENV_OPTIONS, "seed"):
            raise ValueError(f"unknown reset option {name!r}: reset takes 'deal' or 'position'")
    for name, value in ours.items():
        if value is None:
            raise TypeError(f"the reset option {name!r} cannot be None")
    rules = variant.at(0) if "position" in ours else variant
    game = Game(variant.game_id, **ours, **rules.options) if ours else None
    if game and "position" in ours and (game.won or game.lost):
        warnings.warn(
            f"the start position is already {'won' if game.won else 'lost'}, so the episode ends at its first step",
            stacklevel=3,
        )
    return game


def first_seed(env: gym.Env[Any, Any] | gym.vector.VectorEnv[Any, Any, Any]) -> int:
    """The seed that an env's deals start from: `np_random_seed`, or a draw from a generator that the user has set."""
    seed = env.np_random_seed
    return int(env.np_random.integers(2**63) if seed is None or seed == UNKNOWN_SEED else seed)


class IllegalActionsWarning(UserWarning):
    """An agent keeps playing actions that the mask does not offer."""


def count_illegal(before: int, more: int) -> int:
    """Add to a count of illegal actions, and warn when it first gets high."""
    if before < ILLEGAL_BEFORE_WARNING <= before + more:
        warnings.warn(_USE_THE_MASK, IllegalActionsWarning, stacklevel=3)
    return before + more


def warn_if_looping(definition: Definition, actions: bytes | bytearray, length: int) -> bool:
    """Warn if the last `length` of one game's `actions` repeat a short cycle of moves. Return whether they do."""
    last = actions[-length:]
    period = last.find(last[: length - _LONGEST_CYCLE], 1)
    if len(last) < length or period < 2 or last[period:] != last[:-period]:
        return False
    cycle = [definition.MOVES[action] for action in last[:period]]
    # A draw or a foundation move always leads to a new position.
    if any(move.endswith("-f") or (definition.HAS_STOCK and move == definition.TURN) for move in cycle):
        return False
    warnings.warn(
        f"the agent repeats the moves {', '.join(cycle)} until the step limit, as a deterministic policy often does. "
        "Make the env with no_repeat=True, so that the mask hides moves back to an earlier position. "
        "A trained model needs no retraining for that.",
        stacklevel=4,
    )
    return True
