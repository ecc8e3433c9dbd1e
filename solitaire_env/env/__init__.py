"""The Gymnasium environment of one game, the batch behind the vector envs, and their options and wrappers."""

from solitaire_env.env.single import SolitaireEnv

__all__ = ["SolitaireEnv"]
