"""The solver: whether a game can be won, deals that can, and the move that lost one."""

from solitaire_env._shared.old_paths import old_names

__getattr__ = old_names(__name__)
