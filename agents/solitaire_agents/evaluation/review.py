"""A judge of single moves: what each one cost, and what to play next."""

from dataclasses import dataclass
from typing import NamedTuple

from solitaire_agents.players.base import fresh_actions
from solitaire_agents.players.value.agent import ValueAgent, shipped_weights
from solitaire_env import Game, Solution, solve
from solitaire_env.solver.solutions import node_budget

#: The solver's usual budget is for a whole deal, with a stock. An ending that is not decided by this seldom is at all.
_MOST_NODES = 1_000_000


@dataclass(frozen=True)
class ReviewStep:
    """The verdict on one move.

    Attributes:
        move: The move that was played.
        best: The best move in its place. It is `move` itself if none is better.
        cost: How many fewer cards are expected at home in the end, because of the move. Never negative.
        exact: True if the solver has proved the figures. False if they are the value network's estimates, or the
            solver ran out of its budget, so that they come from the best lines that it found.
        expected: The cards expected at home in the end, with best play from the position before the move.
    """

    move: str
    best: str
    cost: float
    exact: bool
    expected: float


def review(game: Game, max_nodes: int | None = None) -> list[ReviewStep]:
    """Judge each move that was played in a game.

    While a stock remains, the shipped value network estimates each move, from what the player could see: it knows
    which cards are to come, and not their order. Where nothing is hidden, the solver works the cost out.

    Args:
        game: A game, finished or not. It is left as it was.
        max_nodes: The solver's budget for one position. By default a million, or the game's own if that is less.

    Returns:
        A `ReviewStep` for each of `game.moves`, in their order.

    Raises:
        TypeError: If `game` is not a `Game`.
        ValueError: If cards were hidden, and no value network is shipped for the rules.

    Example:
        >>> worst = max(review(game), key=lambda step: step.cost)
        >>> print(f"{worst.move} cost {worst.cost:.1f} cards; {worst.best} was better")
    """
    if not isinstance(game, Game):
        raise TypeError(f"review needs a Game, such as env.unwrapped.game, not {type(game).__name__}")
    budget, replay, steps = _budget(game, max_nodes), game.rewound(), []
    estimator = _estimator(game) if replay.stock_size else None
    for move in game.moves:
        if estimator is None or not replay.stock_size:
            break
        values = estimator.values(replay)
        best = next(iter(values))
        cost = values[best] - values[move]
        steps.append(ReviewStep(move, best if cost else move, cost, False, values[best]))
        replay.play(move)
    return steps + _solved_steps(game, len(steps), budget)


def _budget(game: Game, max_nodes: int | None) -> int:
    return min(game.definition.MAX_NODES, _MOST_NODES) if max_nodes is None else node_budget(game.variant, max_nodes)


def _estimator(game: Game) -> ValueAgent:
    weights = shipped_weights(game.variant)
    if weights is None:
        raise ValueError(
            f"moves with a hidden stock are judged by a value network, and none is shipped for {game.variant}"
        )
    return ValueAgent(weights)


def can_judge(game: Game) -> bool:
    """Whether `review` and `Adviser` have a judge for the position."""
    return not game.stock_size or shipped_weights(game.variant) is not None


def _solved_steps(game: Game, first: int, budget: int) -> list[ReviewStep]:
    """The steps from the move at the index `first`, where nothing is hidden."""
    moves = game.moves
    if first == len(moves):
        return []
    solved: dict[int, Solution] = {index: solve(game.rewound(index), budget) for index in (first, len(moves))}
    # No move raises the most cards that can go home, so the moves that lower it can be found by halving.
    spans = [(first, len(moves))]
    while spans:
        early, late = spans.pop()
        if late - early > 1 and solved[early].cards > solved[late].cards:
            middle = (early + late) // 2
            solved[middle] = solve(game.rewound(middle), budget)
            spans += [(early, middle), (middle, late)]

    # What a later position can reach, an earlier one can. What an earlier one cannot, a later one cannot.
    reached, proved = {}, {}
    least, most = 0, game.definition.CARDS
    for index in range(len(moves), first - 1, -1):
        reached[index] = least = max(least, solved[index].cards if index in solved else 0)
    for index in range(first, len(moves) + 1):
        if index in solved and solved[index].status != "unknown":
            most = solved[index].cards
        proved[index] = reached[index] == most
    steps = []
    for index in range(first, len(moves)):
        cost = reached[index] - reached[index + 1]
        best = solved[index].moves[0] if cost else moves[index]
        exact = proved[index] and proved[index + 1]
        steps.append(ReviewStep(moves[index], best, float(cost), exact, float(reached[index])))
    return steps


class Advice(NamedTuple):
    """A move to play, the cards that are then expected at home in the end, and whether that is proved."""

    move: str
    expected: float
    exact: bool


class Adviser:
    """Suggests moves, by the judge that `review` uses. Following it never loops."""

    def __init__(self) -> None:
        #: The game in which the solver was last asked, and its answer.
        self._asked: tuple[Game, Solution] | None = None

    def advise(self, game: Game) -> Advice:
        """The best move in `game`, which has a legal move."""
        fresh = game.definition.MOVES[fresh_actions(game)[0]]
        if game.stock_size:
            return self._estimate(game)
        # Two searches may each prefer the way back to the other's start, so one line is kept while it is followed.
        line = self._rest_of_line(game)
        if not line or self._asked is None:
            self._asked = game.copy(), solve(game, _budget(game, None))
            line = self._asked[1].moves
        solution = self._asked[1]
        return Advice(line[0] if line else fresh, float(solution.cards), solution.status != "unknown")

    def _rest_of_line(self, game: Game) -> list[str]:
        if self._asked is None:
            return []
        (asked, solution), played = self._asked, game.moves
        plan = asked.moves + solution.moves
        on_line = asked.episode.start == game.episode.start and plan[: len(played)] == played
        return plan[len(played) :] if on_line and len(played) >= asked.move_count else []

    def _estimate(self, game: Game) -> Advice:
        values, by_action = _estimator(game).values(game), game.visits()
        visits = {move: by_action[game.definition.ACTION_OF[move]] for move in values}
        # A move may be worth taking back once. Going to a position for a third time would be a loop.
        allowed = [move for move in values if visits[move] <= max(1, min(visits.values()))]
        move = max(allowed, key=lambda move: (values[move], -visits[move]))
        return Advice(move, values[move], False)
