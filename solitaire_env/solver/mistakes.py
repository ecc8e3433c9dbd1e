"""Where a game went wrong."""

from dataclasses import dataclass

from solitaire_env.play.game import Game
from solitaire_env.solver.solutions import solve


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


def first_mistake(game: Game, max_nodes: int | None = None) -> Mistake | None:
    """The move that turned a winnable game into an unwinnable one, for a player who sees every card.

    For Shady Lanes, where the solver seldom has a proof, use `solitaire_agents.review`.

    Args:
        game: The game, with its moves.
        max_nodes: The solver's budget for each position that it tries. By default that of `solve`.

    Returns:
        None if the solver finds no win from the start, or cannot prove that the game can no longer be won.
    """
    if solve(game, max_nodes).status != "unwinnable":
        return None
    best = solve(game.rewound(), max_nodes)
    if best.status != "winnable":
        return None
    # No move makes an unwinnable game winnable, so the turn can be found by halving.
    good, bad, certain = 0, game.move_count, True
    while bad - good > 1:
        middle = (good + bad) // 2
        solution = solve(game.rewound(middle), max_nodes)
        if solution.status == "winnable":
            good, best = middle, solution
        else:
            bad, certain = middle, solution.status == "unwinnable"
    return Mistake(good, game.moves[good], game.rewound(good), best.moves, certain)
