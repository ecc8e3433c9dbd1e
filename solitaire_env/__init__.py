"""Shady Lanes and Indefatigable as Gymnasium environments. Importing this package registers their ids."""

from solitaire_env.game import Game
from solitaire_env.games import register_game
from solitaire_env.masks import DictObservation, action_mask
from solitaire_env.solver import Solution, solve, winnable_deal

__all__ = ["DictObservation", "Game", "Solution", "action_mask", "register_game", "solve", "winnable_deal"]
__version__ = "0.1.0"
