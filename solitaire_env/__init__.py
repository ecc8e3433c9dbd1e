"""Shady Lanes and Indefatigable as Gymnasium environments. Importing this package registers their ids."""

from solitaire_env.analysis import Mistake, first_mistake
from solitaire_env.game import Game
from solitaire_env.games import register_game
from solitaire_env.masks import DictObservation, action_mask
from solitaire_env.solver import Solution, solve, winnable_deal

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
__version__ = "0.1.0"
