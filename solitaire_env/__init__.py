"""Shady Lanes and Indefatigable, two games of solitaire, as Gymnasium environments.

Importing this package registers `"ShadyLanes-v0"`, `"Indefatigable-v0"` and four tasks, which are Shady Lanes with
fixed rule options: `"ShadyLanesEasy-v0"`, `"ShadyLanesMedium-v0"`, `"ShadyLanesHard-v0"` and `"ShadyLanesPySol-v0"`.
It loads neither torch nor SB3::

    env = gymnasium.make("ShadyLanesEasy-v0")
    observation, info = env.reset(seed=0)
    env.step(env.action_space.sample(info["action_mask"]))

`help(SolitaireEnv)` has the options, actions, observations and rewards. `Game` is one game without Gymnasium, `States`
is many for a planner, and `solve` searches for a win. Agents, training and evaluation are in `solitaire_agents`.
"""

from solitaire_env import legacy  # noqa: F401
from solitaire_env.engine.variant import RuleOptions
from solitaire_env.env.masks import action_mask
from solitaire_env.env.options import EnvKeywords
from solitaire_env.env.single import SolitaireEnv
from solitaire_env.env.text import TextEnv, text_prompt
from solitaire_env.env.vector import SolitaireVectorEnv
from solitaire_env.env.wrappers import DictObservation
from solitaire_env.games import register_game
from solitaire_env.play.game import Game
from solitaire_env.play.states import States
from solitaire_env.render import draw_table, draw_text, write_gif
from solitaire_env.solver.mistakes import Mistake, first_mistake
from solitaire_env.solver.solutions import Solution, solve, winnable_deal

__all__ = [
    "DictObservation",
    "EnvKeywords",
    "Game",
    "Mistake",
    "RuleOptions",
    "SolitaireEnv",
    "SolitaireVectorEnv",
    "Solution",
    "States",
    "TextEnv",
    "action_mask",
    "draw_table",
    "draw_text",
    "first_mistake",
    "register_game",
    "solve",
    "text_prompt",
    "winnable_deal",
    "write_gif",
]
__version__ = "0.3.0"
