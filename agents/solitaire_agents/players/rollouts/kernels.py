"""Playing games out with a quick scored policy. This is a template: see `solitaire_env.games.templates`."""

import numpy as np

from solitaire_env.games.protocol import Definition, State
from solitaire_env.games.shuffles import shuffle
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, clone, kernel, routine, stack, view, wide

definition: Definition = globals()["definition"]
play = instantiate("solitaire_env.engine.kernels.play", definition)
MOVE_ROOM = play.MOVE_ROOM
#: A rollout is cut off after this many moves, in case its policy loops.
_LONGEST = 500


@routine
def play_out(state: State, weights: Array) -> int:
    """Play the best-scored move until none scores above -inf. Return the cards at home."""
    moves = stack(MOVE_ROOM, np.uint8)
    for _ in range(_LONGEST):
        count = definition.list_moves(state, moves)
        best, chosen = -np.inf, -1
        if count == 1 and moves[0] == play.TURN:
            chosen = play.TURN
        else:
            for i in range(count):
                score = definition.score_move(state, wide(moves[i]), weights)
                if score > best:
                    best, chosen = score, wide(moves[i])
        if chosen < 0:
            break
        definition.apply(state, chosen)
    return wide(state.cards)


@kernel
def try_actions(start: Array, actions: Array, weights: Array, generator: Array, results: Array) -> None:
    """Fill `results[shuffle, action]`. All actions meet the same shuffles, so luck cancels between them."""
    world = clone(start[0])
    size = wide(world.stock_size[0])
    for row in range(len(results)):
        shuffle(view(world.stock, size, np.uint8), size, generator)
        for column in range(len(actions)):
            state = clone(world)
            play.apply(state, wide(actions[column]))
            results[row, column] = play_out(state, weights)


@kernel
def try_deals(blank: Array, weights: Array, generator: Array, results: Array) -> None:
    """Fill `results` with the cards that the policy brings home on random deals."""
    for row in range(len(results)):
        state = clone(blank[0])
        play.deal_random(state, blank[0], generator)
        results[row] = play_out(state, weights)
