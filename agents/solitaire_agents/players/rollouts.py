"""Choosing a move by playing games out on reshuffled stocks."""

import numpy as np

from solitaire_env import Game, States
from solitaire_env.jit import Array

#: A win counts as this many cards more.
_WIN_BONUS = 20
#: A rollout is cut off after this many moves.
_MAX_MOVES = 500
#: A rollout draws after this many moves with no card drawn or sent home.
_IDLE_MOVES_TO_DRAW = 4
#: If it cannot draw, it stops after this many.
_IDLE_MOVES_TO_STOP = 24
#: The rollouts that are played side by side.
_BATCH_SIZE = 4096


def best_by_rollouts(game: Game, actions: list[int], rollouts: int, seed: int) -> int:
    """Return the one of `actions` whose rollouts end best. All meet the same shuffles, so luck cancels between them.

    Args:
        game: A game with a stock, whose order has no effect.
        actions: The legal actions to choose from.
        rollouts: The most games to play out. Each action gets at least one.
        seed: Seeds the shuffles and the rollouts' moves.
    """
    if len(actions) == 1:
        return actions[0]
    random = np.random.default_rng(seed)
    start = States.of([game])
    totals = np.zeros(len(actions))
    shuffles_left = max(1, rollouts // len(actions))
    while shuffles_left:
        shuffles = min(shuffles_left, _BATCH_SIZE // len(actions))
        worlds = start[np.zeros(shuffles, np.int64)].shuffle_hidden(int(random.integers(2**63)))
        children = States.concatenate([worlds] * len(actions)).step(np.repeat(actions, shuffles))
        totals += _play_out(children, random).reshape(len(actions), shuffles).sum(1)
        shuffles_left -= shuffles
    # Of equals the last is taken, which is the draw if that is among them, so the game moves on.
    return actions[int(np.flatnonzero(totals == totals.max())[-1])]


def _play_out(states: States, random: np.random.Generator) -> Array:
    """Play as `greedy` does until each game ends or stalls, and return its cards with the bonus for a win."""
    definition = states.definition
    draw = definition.ACTION_OF[definition.TURN]
    goes_home = np.array([move.endswith("-f") for move in definition.MOVES])
    scores = np.empty(len(states))
    rows = np.arange(len(states))
    idle_moves = np.zeros(len(states), np.int64)
    for _ in range(_MAX_MOVES):
        scores[rows] = np.where(states.won, states.cards + _WIN_BONUS, states.cards)
        playing = ~(states.won | states.lost) & (idle_moves < _IDLE_MOVES_TO_STOP)
        if not playing.any():
            break
        states = states[playing]
        rows = rows[playing]
        idle_moves = idle_moves[playing]

        preferences = np.tile(np.where(goes_home, 3, 1) + random.random(definition.ACTIONS), (len(states), 1))
        preferences[:, draw] = np.where(idle_moves < _IDLE_MOVES_TO_DRAW, 0, 2)
        actions = np.where(states.action_masks(), preferences, -1).argmax(1)
        idle_moves = np.where(goes_home[actions] | (actions == draw), 0, idle_moves + 1)
        states = states.step(actions)
    return scores
