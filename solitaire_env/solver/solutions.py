"""The solver, and deals that can be won."""

from dataclasses import dataclass
from typing import Any, Unpack

from solitaire_env import legacy
from solitaire_env.engine.dealer import Dealer, new_generator
from solitaire_env.engine.searches import Status, search
from solitaire_env.engine.variant import RuleOptions, Variant
from solitaire_env.play.game import Game
from solitaire_env.utils.checks import flag, whole_number

#: Nodes are numbered in 32 bits.
MAX_BUDGET = 1_000_000_000


@dataclass(frozen=True)
class Solution:
    """What `solve` found.

    Attributes:
        status: `"winnable"` comes with a winning line, `"unwinnable"` is a proof, and `"unknown"` is out of budget.
        moves: The best line found, from the game's current position.
        cards: The cards on the foundations at the end of that line.
        nodes: The positions that the search made.
        optimal: Whether it is proved that no line brings more cards home. A deal of Shady Lanes can be proved
            unwinnable long before that is known.
        reason: For an unwinnable game, why it is so, in words. Otherwise empty.
    """

    status: Status
    moves: list[str]
    cards: int
    nodes: int
    optimal: bool = False
    reason: str = ""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(legacy.upgrade_solution(state))


def node_budget(variant: Variant, max_nodes: int | None) -> int:
    """The checked `max_nodes`, or the game's default for None."""
    if max_nodes is None:
        return variant.engine.definition.MAX_NODES
    return whole_number("max_nodes", max_nodes, 1, MAX_BUDGET)


def solve(game: Game, max_nodes: int | None = None, *, most_cards: bool = True) -> Solution:
    """Search for a win from the current position, seeing every card, the stock included.

    Args:
        game: The game, which is left as it was.
        max_nodes: The budget in positions, up to a billion. By default 2 million for Indefatigable and 3 million for
            Shady Lanes. If memory runs out first, the search warns and keeps its best line.
        most_cards: Whether to look for the line that brings the most cards home, where there is no win. With False
            all of the budget goes to the verdict, and most lost deals of Shady Lanes take milliseconds.

    Returns:
        The verdict, and the best line found.
    """
    if not isinstance(game, Game):
        raise TypeError(f"solve needs a Game, such as env.unwrapped.game, not {type(game).__name__}")
    budget = node_budget(game.variant, max_nodes)
    found = search(game.variant.engine, game.episode.state(), budget, flag("most_cards", most_cards))
    names = game.definition.MOVES
    moves = [names[action] for action in found.line.tolist()]
    return Solution(found.status, moves, found.cards, found.nodes, found.optimal, found.reason)


def winnable_deal(game_id: str, seed: int | None = None, **options: Unpack[RuleOptions]) -> tuple[Game, list[str]]:
    """The game that `deals="winnable"` deals after `reset(seed=seed)`, and moves that win it.

    Indefatigable's are uniform among its winnable deals. Those of Shady Lanes are built backwards from the win, so low
    cards tend to come early in them, and they take no head start.

    Args:
        game_id: `"ShadyLanes-v0"`, `"Indefatigable-v0"` or a task.
        seed: Chooses the deal. By default each call gives another.
        **options: The rules: see `RuleOptions`.
    """
    dealer = Dealer(Variant.of(game_id, options), "winnable")
    game = Game.from_episode(dealer.next_episode(new_generator(seed)))
    assert dealer.line is not None
    length = game.variant.engine.detours.shorten(game.episode.state(), dealer.line)
    return game, [game.definition.MOVES[action] for action in dealer.line[:length].tolist()]
