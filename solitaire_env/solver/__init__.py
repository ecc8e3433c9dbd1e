"""The solver: whether a game can be won, deals that can, and the move that lost one."""

from solitaire_env.engine.searches import Status
from solitaire_env.solver.mistakes import find_drops
from solitaire_env.solver.solutions import Solution, node_budget

__all__ = ["Solution", "Status", "find_drops", "node_budget"]
