"""Where a game went wrong."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from solitaire_env.play.game import Game
from solitaire_env.solver.solutions import Solution, solve


@dataclass(frozen=True)
class Mistake:
    """The move that lost a game, as `first_mistake` found it.

    Attributes:
        index: The move's place in `game.moves`, from 0.
        move: The move, such as `"t1-t5"`.
        before: The game just before the move, which is proved winnable.
        winning_moves: A line that wins from there.
        certain: Whether the position after the move is proved unwinnable. If not, the solver ran out of budget there,
            and the mistake is this move or a later one.
    """

    index: int
    move: str
    before: Game
    winning_moves: list[str]
    certain: bool

    @property
    def needed_sight(self) -> bool:
        """Whether the verdict rests on the order of the stock, which the player could not see.

        Such a move may have been the best guess: `solitaire_agents.review` judges it from what was in view.
        """
        return len(set(self.before.position().get("stock", []))) > 1


def first_mistake(game: Game, max_nodes: int | None = None) -> Mistake | None:
    """Find the move that turned a winnable game into an unwinnable one, for a player who sees every card.

    Args:
        game: The game, with its moves.
        max_nodes: The solver's budget for each position that it tries. By default that of `solve`.

    Returns:
        None if the solver finds no win from the start, or cannot prove that the game can no longer be won.
    """
    ending = solve(game, max_nodes, most_cards=False)
    if ending.status != "unwinnable":
        return None

    @cache
    def solve_after(move_count: int) -> Solution:
        if move_count == game.move_count:
            return ending
        return solve(game.rewound(move_count), max_nodes, most_cards=False)

    drops = find_drops(game.move_count, lambda move_count: solve_after(move_count).status == "winnable")
    if not drops:
        return None
    [index] = drops
    certain = solve_after(index + 1).status == "unwinnable"
    return Mistake(index, game.moves[index], game.rewound(index), solve_after(index).moves, certain)


def find_drops(move_count: int, worth_after: Callable[[int], float]) -> list[int]:
    """Find by bisection the moves of a game that lower a figure which no move can raise.

    Args:
        move_count: How many moves the game has.
        worth_after: The figure after so many moves, such as the most cards that can go home. It is asked again for
            the same number, so it should keep its answers.

    Returns:
        The indices of those moves, in order.
    """

    def drops_between(early: int, late: int) -> list[int]:
        if worth_after(early) <= worth_after(late):
            return []
        if late == early + 1:
            return [early]
        middle = (early + late) // 2
        return drops_between(early, middle) + drops_between(middle, late)

    return drops_between(0, move_count)
