"""A judge of single moves: what each one cost, and what to play next."""

from dataclasses import dataclass
from itertools import count, groupby, permutations
from statistics import fmean
from typing import Any, NamedTuple

from solitaire_agents.players.following import PlanFollower
from solitaire_agents.players.value.agent import ValueAgent
from solitaire_agents.players.value.files import own_weights, shipped_weights
from solitaire_env import Game, Solution, solve
from solitaire_env.solver.solutions import node_budget

#: Node limit for endgames. More nodes rarely change an undecided result.
_MOST_NODES = 1_000_000
#: With this many cards in the stock, or fewer, every order of them is solved.
_MOST_HIDDEN = 3


@dataclass(frozen=True)
class ReviewStep:
    """The verdict on one move.

    Attributes:
        move: The move that was played.
        best: The best move in its place. It is `move` itself if none is better.
        cost: How many fewer cards are expected at home in the end, because of the move. Never negative.
        exact: True if the solver has proved the figures, for every order of the stock. False if they are the value
            network's estimates, or come from the best lines of a solver that ran out of its budget.
        expected: The cards expected at home in the end, with best play from the position before the move.
        tied: True if the move cost nothing, but is not known to be the one that the judge would choose.
    """

    move: str
    best: str
    cost: float
    exact: bool
    expected: float
    tied: bool = False


def review(game: Game, max_nodes: int | None = None, *, weights: Any = None) -> list[ReviewStep]:
    """Judge each move that was played in a game, from what the player could see.

    Where nothing is hidden, the solver works the cost out. With up to three cards in the stock, a move is worth the
    mean of the solver's results after it, over every order of those cards. With more, or where the solver's budget
    runs out on an order, a value network estimates each move: it knows which cards are to come, and not their order.

    Args:
        game: A game, finished or not. It is left as it was.
        max_nodes: The solver's budget for one position, shared among the orders of its stock. By default a million,
            or the game's own if that is less.
        weights: Your own value network, in place of the shipped one: a `ValueAgent`, or the folder of a run of
            `algorithm="td"`. The default is None.

    Returns:
        A `ReviewStep` for each of `game.moves`, in their order.

    Raises:
        TypeError: If `game` is not a `Game`.
        ValueError: If a move needs a value network, and there is none for the rules.

    Example:
        >>> worst = max(review(game), key=lambda step: step.cost)
        >>> print(f"{worst.move} cost {worst.cost:.1f} cards; {worst.best} was better")
    """
    if not isinstance(game, Game):
        raise TypeError(f"review needs a Game, such as env.unwrapped.game, not {type(game).__name__}")
    budget, own = _budget(game, max_nodes), None if weights is None else ValueAgent(own_weights(weights))
    if own is not None:
        own.weights.check_rules(game.variant)
    steps: list[ReviewStep] = []
    positions = ((game.rewound(index), move) for index, move in enumerate(game.moves))
    for hidden, group in groupby(positions, lambda pair: pair[0].stock_size):
        befores, moves = zip(*group, strict=True)
        solved = _solved_steps(befores[0], list(moves), budget) if hidden <= _MOST_HIDDEN else [None] * len(moves)
        for before, move, step in zip(befores, moves, solved, strict=True):
            steps.append(step or _estimated_step(own or _estimator(game), before, move))
    return steps


def can_judge(game: Game) -> bool:
    """Whether `review` and `Adviser` have a judge for the position."""
    return not game.stock_size or shipped_weights(game.variant) is not None


def _budget(game: Game, max_nodes: int | None) -> int:
    return min(game.definition.MAX_NODES, _MOST_NODES) if max_nodes is None else node_budget(game.variant, max_nodes)


def _estimator(game: Game) -> ValueAgent:
    weights = shipped_weights(game.variant)
    if weights is None:
        raise ValueError(
            f"moves with a hidden stock are judged by a value network, and none is shipped for {game.variant}: "
            "pass your own as weights"
        )
    return ValueAgent(weights)


def _estimated_step(estimator: ValueAgent, game: Game, move: str) -> ReviewStep:
    values = estimator.values(game)
    best = next(iter(values))
    cost = values[best] - values[move]
    return ReviewStep(move, best if cost else move, cost, False, values[best], not cost and move != best)


def _orders(game: Game) -> list[Game]:
    """A copy of the game for each distinct order of its stock. They are equally likely."""
    stock = game.position().get("stock", [])
    wanted, seeds = len(set(permutations(stock))), count()
    found: dict[tuple[str, ...], Game] = {}
    while len(found) < wanted:
        shuffled = game.shuffle_hidden(next(seeds))
        found[tuple(shuffled.position().get("stock", []))] = shuffled
    return list(found.values())


def _after(game: Game, moves: list[str]) -> Game:
    game = game.copy()
    for move in moves:
        game.play(move)
    return game


def _solved_values(game: Game, moves: list[str], budget: int) -> dict[str, float] | None:
    """For each move, the most cards that can go home after it, as a mean over the orders of the stock.

    It is None if the solver leaves one undecided.
    """
    orders, values = _orders(game), {}
    for move in moves:
        cards = []
        for order in orders:
            solution = solve(_after(order, [move]), max(1, budget // len(orders)))
            if solution.status == "unknown":
                return None
            cards.append(solution.cards)
        values[move] = fmean(cards)
    return values


class _SolvedLine:
    """The most cards that can go home from each position of a line of play, with every card known."""

    def __init__(self, start: Game, moves: list[str], budget: int) -> None:
        def solve_at(index: int) -> Solution:
            return solve(_after(start, moves[:index]), budget)

        self.solutions = solutions = {index: solve_at(index) for index in (0, len(moves))}
        # No move raises the most cards that can go home, so the moves that lower it can be found by bisection.
        spans = [(0, len(moves))]
        while spans:
            early, late = spans.pop()
            if late - early > 1 and solutions[early].cards > solutions[late].cards:
                middle = (early + late) // 2
                solutions[middle] = solve_at(middle)
                spans += [(early, middle), (middle, late)]

        #: By position: the cards of the best line found from it or a later one, and whether no line is better.
        self.cards, self.proved = [0] * (len(moves) + 1), [False] * (len(moves) + 1)
        least, most = 0, start.definition.CARDS
        for index in reversed(range(len(moves) + 1)):
            self.cards[index] = least = max(least, solutions[index].cards if index in solutions else 0)
        for index in range(len(moves) + 1):
            if index in solutions and solutions[index].status != "unknown":
                most = solutions[index].cards
            self.proved[index] = self.cards[index] == most

    def proves(self, index: int) -> bool:
        """Whether the cards are proved both before and after the move at `index`."""
        return self.proved[index] and self.proved[index + 1]

    def best_move(self, index: int) -> str | None:
        """The solver's move at `index`, if it was asked there."""
        return next(iter(self.solutions[index].moves), None) if index in self.solutions else None


def _solved_steps(start: Game, moves: list[str], budget: int) -> list[ReviewStep | None]:
    """The steps for moves from `start`, of which only the last may reveal a card.

    With a stock, a step that the solver cannot prove is None.
    """
    orders, lines = _orders(start), []
    provable = set(range(len(moves)))
    for order in orders:
        if provable:
            lines.append(_SolvedLine(order, moves, max(1, budget // len(orders))))
            provable = set(filter(lines[-1].proves, provable))
    steps: list[ReviewStep | None] = [None] * len(moves)
    for index in provable if start.stock_size else range(len(moves)):
        before, move, best = _after(start, moves[:index]), moves[index], lines[0].best_move(index)
        expected, played = (fmean(line.cards[each] for line in lines) for each in (index, index + 1))
        if played < expected and len(orders) > 1:
            # Each order has its own best move, and the player must choose one move for all of them.
            if (values := _solved_values(before, before.legal_moves(), budget)) is None:
                continue
            best, expected = max(values.items(), key=lambda pair: pair[1])
        if best and played < expected:
            steps[index] = ReviewStep(move, best, expected - played, index in provable, expected)
        else:
            tied = len(before.legal_moves()) > 1 and any(line.best_move(index) != move for line in lines)
            steps[index] = ReviewStep(move, move, 0.0, index in provable, expected, tied)
    return steps


class Advice(NamedTuple):
    """A move to play, the cards that are then expected at home in the end, and whether that is proved."""

    move: str
    expected: float
    exact: bool


class Adviser:
    """Suggests moves, by the judge that `review` uses. Following it never loops."""

    def __init__(self) -> None:
        self._follower = PlanFollower(games=1)
        #: The solver's answer that the follower's plan comes from.
        self._solution: Solution

    def advise(self, game: Game) -> Advice:
        """The best move in `game`, which has a legal move."""
        if not game.stock_size:
            move = self._follower.next_move(game, self._solve)
            return Advice(move, float(self._solution.cards), self._solution.status != "unknown")
        estimates, by_action = _estimator(game).values(game), game.visits()
        visits = {move: by_action[game.definition.ACTION_OF[move]] for move in estimates}
        # A move may be worth taking back once. Going to a position for a third time would be a loop.
        allowed = [move for move in estimates if visits[move] <= max(1, min(visits.values()))]
        solved = _solved_values(game, allowed, _budget(game, None)) if game.stock_size <= _MOST_HIDDEN else None
        values = solved or estimates
        move = max(allowed, key=lambda move: (values[move], estimates[move], -visits[move]))
        return Advice(move, values[move], solved is not None)

    def _solve(self, game: Game) -> bytes:
        self._solution = solve(game, _budget(game, None))
        return bytes(game.definition.ACTION_OF[move] for move in self._solution.moves)
