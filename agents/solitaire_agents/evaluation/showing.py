"""`show`: a game as a replay page, with an agent's choices and the cost of each move."""

import reprlib
from typing import Any

from solitaire_agents.evaluation.review import can_judge, review
from solitaire_agents.players.adapters import as_agent
from solitaire_agents.players.base import Agent
from solitaire_env import Game, first_mistake
from solitaire_env.play.notation import as_action
from solitaire_env.render import Replay

#: The solver's budget for each position that it tries, in the search for the move that lost the game.
_MAX_NODES = 300_000


def show(
    game: Game, agent: object = None, *, fair: bool = True, no_repeat: bool = True, observation: str | None = None
) -> Replay:
    """Make a replay of a game: a page to step through, with the best move and the cost of each move played.

    The costs come from `review`. A game with a stock, under rules that have no shipped value network, has none. Where
    the solver proves that one move lost a winnable game, the page names it.

    Args:
        game: The game, with the moves to show, such as `report.replay(deal)` or `env.unwrapped.game`. No move is
            added to it.
        agent: An agent to ask about each position, in any form that `evaluate` takes. It need not be the one that
            played. The page shows its `probabilities(game)`, or the move that it would choose if it has no such
            method. With None, the default, no agent is shown.
        fair: As for `evaluate`: with False your own code sees the true stock, and the page says so.
        no_repeat: As for `evaluate`: with False the agent is offered all legal moves.
        observation: As for `evaluate`: what `game.observe()` gives your own code.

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
    choices = None
    name = "agent"
    if agent is not None:
        options: dict[str, Any] = game.options | {"no_repeat": no_repeat}
        if observation is not None:
            options["observation"] = observation
        player = as_agent(agent, game.id, fair=fair, **options)
        choices = _choices(player, game)
        name = f"{player.name} (stock seen)" if player.sees_stock and game.definition.HAS_STOCK else player.name
    elif not fair or not no_repeat or observation is not None:
        raise TypeError("fair, no_repeat and observation say how to ask an agent. Pass one, or leave them out.")

    steps = review(game) if can_judge(game.rewound()) else None
    mistake = None if game.won else first_mistake(game, _MAX_NODES)
    return Replay(game, choices, steps, name, mistake)


def _choices(agent: Agent, game: Game) -> list[dict[str, float] | str]:
    """Ask the agent about the position before each move, and about the last one if the game goes on."""
    position = game.rewound()
    choices = []
    for move in game.moves:
        choices.append(_choice(agent, position))
        position.play(move)
    if not (game.won or game.lost):
        choices.append(_choice(agent, position))
    return choices


def _choice(agent: Agent, game: Game) -> dict[str, float] | str:
    """Return the agent's probabilities of the legal moves, or else its move."""
    moves = game.definition.MOVES
    if not game.legal_moves():
        return {}
    if not hasattr(agent, "probabilities"):
        return moves[as_action(game.definition, agent.act(game))]
    # A model that plays without masks gives illegal moves a share too.
    illegal = set(moves).difference(game.legal_moves())
    return {move: share for move, share in agent.probabilities(game).items() if move not in illegal}
