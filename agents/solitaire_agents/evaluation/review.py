"""A judge of single moves: what each one cost, and what to play next. It never uses the order of the stock."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count, groupby, permutations
from math import factorial
from statistics import fmean
from typing import NamedTuple

from solitaire_agents.players.base import Agent
from solitaire_agents.players.following import PlanFollower
from solitaire_agents.players.value.agent import ValueAgent
from solitaire_agents.players.value.files import own_weights, shipped_weights
from solitaire_env import Game, Solution, solve
from solitaire_env.solver import find_drops, node_budget
from solitaire_env.utils.files import PathLike

#: The solver's default budget here. More positions rarely decide an ending that these leave open.
_MAX_NODES = 1_000_000
#: With this many cards in the stock, or fewer, every order of them is solved.
_MAX_HIDDEN = 3


@dataclass(frozen=True)
class ReviewStep:
    """The verdict on one move.

    Attributes:
        move: The move that was played.
        best: The best move in its place. It is `move` itself if none is better.
        cost: How many fewer cards are expected at home in the end, because of the move. Never negative.
        exact: True if the figures are proved for a player who cannot see the stock. False if they are the value
            network's estimates, come from a solver that ran out of budget, or may need sight of the last cards.
        expected: The cards expected at home in the end, with best play from the position before the move.
        tied: True if the move cost nothing, but is not known to be the one that the judge would choose.
    """

    move: str
    best: str
    cost: float
    exact: bool
    expected: float
    tied: bool = False


def review(game: Game, max_nodes: int | None = None, *, weights: Agent | PathLike | None = None) -> list[ReviewStep]:
    """Judge each move that was played in a game, from what the player could see.

    Where nothing is hidden, the solver works the cost out. With up to three cards in the stock, a move is worth the
    mean of the solver's results after it, over every order of those cards. With more, or where the solver's budget
    runs out on an order, a value network estimates each move: it knows which cards are to come, and not their order.
    For the move that lost a game to a player who sees the stock, use `solitaire_env.first_mistake`.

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
    endings = _Endings(_budget(game, max_nodes))
    own_estimator = None
    if weights is not None:
        own_estimator = ValueAgent(own_weights(weights))
        own_estimator.weights.check_rules(game.variant)

    steps: list[ReviewStep] = []
    positions = ((game.rewound(index), move) for index, move in enumerate(game.moves))
    for hidden, turn in groupby(positions, lambda pair: pair[0].stock_size):
        befores, moves = zip(*turn, strict=True)
        solved = _solved_steps(endings, befores[0], list(moves)) if hidden <= _MAX_HIDDEN else {}
        for index, (before, move) in enumerate(zip(befores, moves, strict=True)):
            steps.append(solved.get(index) or _estimated_step(own_estimator or _estimator(game), before, move))
    return steps


def can_judge(game: Game) -> bool:
    """Whether `review` and `Adviser` have a judge for the position."""
    return not game.stock_size or shipped_weights(game.variant) is not None


def _budget(game: Game, max_nodes: int | None) -> int:
    if max_nodes is None:
        return min(game.definition.MAX_NODES, _MAX_NODES)
    return node_budget(game.variant, max_nodes)


def _estimator(game: Game) -> ValueAgent:
    weights = shipped_weights(game.variant)
    if weights is None:
        raise ValueError(
            f"moves with a hidden stock are judged by a value network, and none is shipped for {game.variant}: "
            "pass your own as weights"
        )
    return ValueAgent(weights)


def _offered_moves(game: Game) -> list[str]:
    """The moves that the loop rule offers."""
    return [move for move, offered in zip(game.definition.MOVES, game.action_mask(), strict=True) if offered]


def _estimated_step(estimator: ValueAgent, game: Game, move: str) -> ReviewStep:
    """The move against the best of those that the loop rule offered."""
    values = estimator.values(game)
    candidates = {move, *_offered_moves(game)}
    best = next(candidate for candidate in values if candidate in candidates)
    cost = values[best] - values[move]
    if cost:
        return ReviewStep(move, best, cost, False, values[best])
    return ReviewStep(move, move, 0.0, False, values[best], tied=move != best)


def _stock(game: Game) -> tuple[str, ...]:
    return tuple(game.position().get("stock", []))


def _orders(game: Game) -> list[Game]:
    """A copy of the game for each distinct order of its stock. They are equally likely."""
    wanted = len(set(permutations(_stock(game))))
    found: dict[tuple[str, ...], Game] = {}
    for seed in count():
        shuffled = game.shuffle_hidden(seed)
        found[_stock(shuffled)] = shuffled
        if len(found) == wanted:
            break
    return [found[stock] for stock in sorted(found)]


def _after(game: Game, moves: Iterable[str]) -> Game:
    game = game.copy()
    for move in moves:
        game.play(move)
    return game


class _Endings:
    """The solver's answers for positions with few cards in the stock. None is worked out twice."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._solutions: dict[str, Solution] = {}

    def solve(self, game: Game) -> Solution:
        """Solve one order of the stock, with its share of the budget."""
        key = repr(game.position())
        if key not in self._solutions:
            self._solutions[key] = solve(game, max(1, self._budget // factorial(game.stock_size)))
        return self._solutions[key]

    def values(self, game: Game, moves: list[str]) -> dict[str, float] | None:
        """For each move, the mean over the stock's orders of the most cards that can go home after it.

        It is None if the solver leaves one of them unproved.
        """
        orders = _orders(game)
        values = {}
        for move in moves:
            cards = []
            for order in orders:
                solution = self.solve(_after(order, [move]))
                if not solution.optimal:
                    return None
                cards.append(solution.cards)
            values[move] = fmean(cards)
        return values

    def needs_no_sight(self, game: Game, move: str) -> bool:
        """Whether, after the move, one way of playing is proved to do as well as seeing the stock would."""
        return all(self._has_one_best_plan(_after(order, [move])) for order in _orders(game))

    def _has_one_best_plan(self, game: Game) -> bool:
        """Try each order's own best moves, up to the next card that they turn, on all the other orders."""
        orders = _orders(game)
        if len(orders) == 1:
            return True
        solutions = [self.solve(order) for order in orders]
        if not all(solution.optimal for solution in solutions):
            return False
        openings = {_first_turn(order, solution.moves) for order, solution in zip(orders, solutions, strict=True)}
        return any(
            all(
                self._reaches(order, opening, solution.cards) for order, solution in zip(orders, solutions, strict=True)
            )
            for opening in sorted(openings)
        )

    def _reaches(self, game: Game, opening: tuple[str, ...], cards: int) -> bool:
        """Whether a player who makes these moves can still bring so many cards home, with no sight of the stock."""
        after = _after(game, opening)
        if after.stock_size == game.stock_size:
            return after.cards == cards
        return self.solve(after).cards == cards and self._has_one_best_plan(after)


def _first_turn(game: Game, moves: list[str]) -> tuple[str, ...]:
    """The moves up to the first that turns a card of the stock, or all of them."""
    ahead = game.copy()
    for index, move in enumerate(moves):
        ahead.play(move)
        if ahead.stock_size < game.stock_size:
            return tuple(moves[: index + 1])
    return tuple(moves)


class _SolvedLine:
    """The most cards that can go home from each position of a line of play, with every card known.

    Attributes:
        cards: By position: the cards of the best line found from it or from a later one.
    """

    def __init__(self, endings: _Endings, start: Game, moves: list[str]) -> None:
        self._solutions: dict[int, Solution] = {}

        def cards_after(move_count: int) -> int:
            if move_count not in self._solutions:
                self._solutions[move_count] = endings.solve(_after(start, moves[:move_count]))
            return self._solutions[move_count].cards

        # This solves the positions around each move that costs a card. Those between them are as good as their ends.
        find_drops(len(moves), cards_after)

        self.cards = [0] * (len(moves) + 1)
        found = 0
        for index in reversed(range(len(moves) + 1)):
            if index in self._solutions:
                found = max(found, self._solutions[index].cards)
            self.cards[index] = found

        self._proved = []
        ceiling = start.definition.CARDS
        for index, cards in enumerate(self.cards):
            if index in self._solutions and self._solutions[index].optimal:
                ceiling = self._solutions[index].cards
            self._proved.append(cards == ceiling)

    def proves(self, index: int) -> bool:
        """Whether the cards are proved both before and after the move at `index`."""
        return self._proved[index] and self._proved[index + 1]

    def best_move(self, index: int) -> str | None:
        """The solver's move at `index`, if it was asked there."""
        if index in self._solutions and self._solutions[index].moves:
            return self._solutions[index].moves[0]
        return None


def _solved_steps(endings: _Endings, start: Game, moves: list[str]) -> dict[int, ReviewStep]:
    """The steps, by index, for moves from `start` of which only the last may turn a card.

    With a stock, a move that the solver cannot settle for every order is left out.
    """
    lines = []
    proved = set(range(len(moves)))
    for order in _orders(start):
        lines.append(_SolvedLine(endings, order, moves))
        proved = set(filter(lines[-1].proves, proved))
        if not proved:
            break

    steps = {}
    for index in proved if start.stock_size else range(len(moves)):
        before = _after(start, moves[:index])
        move = moves[index]
        best = lines[0].best_move(index)
        expected = fmean(line.cards[index] for line in lines)
        played = fmean(line.cards[index + 1] for line in lines)
        if played < expected and len(lines) > 1:
            # Each order has its own best move, and the player must choose one move for all of them.
            values = endings.values(before, before.legal_moves())
            if values is None:
                continue
            best = max(values, key=values.__getitem__)
            expected = values[best]
        exact = index in proved and endings.needs_no_sight(before, move)
        if best and played < expected:
            exact = exact and endings.needs_no_sight(before, best)
            steps[index] = ReviewStep(move, best, expected - played, exact, expected)
        else:
            tied = len(before.legal_moves()) > 1 and any(line.best_move(index) != move for line in lines)
            steps[index] = ReviewStep(move, move, 0.0, exact, expected, tied)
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
            return Advice(move, float(self._solution.cards), self._solution.optimal)
        estimates = _estimator(game).values(game)
        offered = _offered_moves(game)
        endings = _Endings(_budget(game, None))
        solved = endings.values(game, offered) if game.stock_size <= _MAX_HIDDEN else None
        values = solved or estimates
        move = max(offered, key=lambda move: (values[move], estimates[move]))
        return Advice(move, values[move], solved is not None and endings.needs_no_sight(game, move))

    def _solve(self, game: Game) -> bytes:
        self._solution = solve(game, _budget(game, None))
        return bytes(game.definition.ACTION_OF[move] for move in self._solution.moves)
