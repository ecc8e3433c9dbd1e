"""`show`: a game as a replay page, with an agent's choices and the cost of each move."""

import reprlib
from collections.abc import Callable
from typing import Any

from solitaire_agents.evaluation.review import can_judge, review
from solitaire_agents.players.base import Agent
from solitaire_agents.players.loading import as_agent
from solitaire_agents.players.user import UserAgent
from solitaire_env import Game
from solitaire_env.play.notation import as_action
from solitaire_env.render import Replay


def show(game: Game, agent: Any = None) -> Replay:
    """Make a replay of a game: a page to step through, with the best move and the cost of each move played.

    The costs come from `review`. A game with a stock, under rules that have no shipped value network, has none.

    Args:
        game: The game, with the moves to show, such as `report.replay(deal)` or `env.unwrapped.game`. No move is
            added to it.
        agent: An agent to ask about each position, in any form that `evaluate` takes. It need not be the one that
            played. The page shows its `probabilities(game)`, or the move that it would choose if it has no such
            method. With None, the default, no agent is shown.

    Returns:
        A `solitaire_env.render.Replay`. It shows itself in a notebook, and its `save` writes one HTML file.

    Raises:
        TypeError: If `game` is not a `Game`, or `agent` is no agent.
        ValueError: If the agent is for another game, or chooses an illegal move.

    Example:
        >>> report = evaluate("ppo", "Indefatigable-v0", range(1, 11))
        >>> show(report.replay(7), "ppo").save("deal-7.html")
    """
    if not isinstance(game, Game):
        raise TypeError(f"show takes a Game, such as report.replay(deal), not {reprlib.repr(game)}")
    player = None if agent is None else as_agent(agent, game.id, **game.options)
    steps = review(game) if can_judge(game.rewound()) else None
    if player is None:
        return Replay(game, review=steps)
    is_over = game.won or game.lost
    positions = (game.rewound(count) for count in range(game.move_count + (0 if is_over else 1)))
    return Replay(game, [_ask(player, position) for position in positions], steps, player.name)


def probabilities_of(agent: Agent | None) -> Callable[[Game], dict[str, float]] | None:
    """The agent's method `probabilities`, or that of the user's object that it wraps; None if there is none."""
    return getattr(agent.inner if isinstance(agent, UserAgent) else agent, "probabilities", None)


def _ask(agent: Agent, game: Game) -> dict[str, float] | str:
    """The agent's probabilities of the legal moves, or else its move."""
    names, legal = game.definition.MOVES, game.legal_moves()
    if not legal:
        return {}
    probabilities = probabilities_of(agent)
    if probabilities is None:
        return names[as_action(game.definition, agent.act(game))]
    # A model that was trained without masks gives illegal moves a share too.
    illegal = set(names).difference(legal)
    return {move: share for move, share in probabilities(game).items() if move not in illegal}
