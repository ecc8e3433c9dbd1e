"""The solver: whether a game can be won, deals that can, and the move that lost one."""

from solitaire_env.solver.solutions import Solution

__all__ = ["Solution"]
