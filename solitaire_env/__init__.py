"""Shady Lanes and Indefatigable as Gymnasium environments. Importing this package registers their ids."""

from solitaire_env import _moved  # noqa: F401
from solitaire_env._shared.old_paths import old_names
from solitaire_env.env.masks import action_mask
from solitaire_env.env.wrappers import DictObservation
from solitaire_env.games import register_game
from solitaire_env.play.game import Game
from solitaire_env.solver.mistakes import Mistake, first_mistake
from solitaire_env.solver.solutions import Solution, solve, winnable_deal

__all__ = [
    "DictObservation",
    "Game",
    "Mistake",
    "Solution",
    "action_mask",
    "first_mistake",
    "register_game",
    "solve",
    "winnable_deal",
]
__getattr__ = old_names(__name__)
__version__ = "0.1.0"
