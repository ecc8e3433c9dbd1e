"""The inner loops of TD learning: playing games, and fitting the network to them. It is compiled for each game."""

import math
from typing import Any

import numpy as np

from solitaire_agents.players.value.network import FIXED_ONE, MAX_WIDTH, SECOND_WIDTH, SHARE, WIN, ValueNetwork
from solitaire_env.games.protocol import Definition
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, Record, clone, copy_bytes, kernel, numeric, routine, stack, wide
from solitaire_env.simd import add_scaled_rows

definition: Definition = globals()["definition"]
play = instantiate("solitaire_env.engine.kernels.play", definition)
turns = instantiate("solitaire_agents.players.value.turns", definition)
CARDS = definition.CARDS
TURN = play.TURN
STATE_BYTES = play.STATE_BYTES
BY_DRAWING = turns.BY_DRAWING

#: The end of a turn, with the cards at home and the chance of a win that the network should expect from it.
EXAMPLE = np.dtype([("state", definition.STATE), ("cards", "f4"), ("win", "f4")])
_BETA1 = 0.9
_BETA2 = 0.999
_EPSILON = 1e-4
#: Added to every gradient, so that the moments of unused weights never shrink to denormals, which are slow.
_FLOOR = 1e-12
#: The first layer's weights are clipped to this, so that they fit int16 in fixed point.
_MAX_WEIGHT = 16
#: The weight of the win's cross-entropy in the loss. That of the cards is 1.
_WIN_LOSS = 0.5
_WIDTH_AND_BIAS = MAX_WIDTH + 1
#: The length of a row of `pending_rows`, which is one cache line of uint16.
PENDING_ROWS = 32


@kernel
def play_games(episodes: Array, searcher: Any, td_lambda: float, examples: Array, cards_home: Array) -> int:
    """Play each episode's game, and write an example for each card that it turns up. Return their number.

    An example's targets are its TD(λ) returns. `cards_home` gets each game's result.
    """
    count = 0
    for game in range(len(episodes)):
        state, first = clone(episodes[game].state), count
        while True:
            is_last = state.stock_size[0] == 0
            best = turns.play_turn(state, searcher)
            if is_last or best < 0:
                break
            end, example = searcher.nodes[best], examples[count]
            copy_bytes(example.state, end.state, STATE_BYTES)
            if end.ending == BY_DRAWING:
                play.apply(example.state, TURN)
            example.cards, example.win = end.cards, end.win
            count += 1

        cards_home[game] = state.cards
        cards, win = float(state.cards), 1.0 if state.cards == CARDS else 0.0
        for i in range(count - 1, first - 1, -1):
            example = examples[i]
            expected_cards, expected_win = example.cards, example.win
            example.cards, example.win = cards, win
            cards = expected_cards + td_lambda * (cards - expected_cards)
            win = expected_win + td_lambda * (win - expected_win)
    return count


@numeric
def _backward(network: ValueNetwork, work: Record, errors: Array, gradient: ValueNetwork, gradients: Array) -> None:
    """Backpropagate the errors of one example's two logits through the activations in `work`.

    The later layers' gradient is added to `gradient`. `gradients` gets a row for each list of active inputs:
    the gradient with respect to that list's sum in the first layer.
    """
    second = stack(SECOND_WIDTH, np.float32)
    for unit in range(SECOND_WIDTH):
        total = errors[SHARE] * network.outputs[SHARE, unit] + errors[WIN] * network.outputs[WIN, unit]
        second[unit] = total if work.second[unit] > 0 else np.float32(0)
    for output in range(2):
        for unit in range(SECOND_WIDTH):
            gradient.outputs[output, unit] += errors[output] * work.second[unit]
        gradient.outputs[output, SECOND_WIDTH] += errors[output]

    width, first, table = network.first.shape[1], stack(_WIDTH_AND_BIAS, np.float32), gradients[0]
    for unit in range(width):
        first[unit] = table[unit] = 0
    for i in range(work.unit_count):
        weights, row, level = network.second[work.units[i]], gradient.second[work.units[i]], work.levels[i]
        total = np.float32(0)
        for unit in range(SECOND_WIDTH):
            total += weights[unit] * second[unit]
        for unit in range(SECOND_WIDTH):
            row[unit] += level * second[unit]
        first[work.units[i]] = total
    for which in range(1, work.list_count):
        sums, family = work.sums[which], gradients[which]
        for unit in range(width):
            family[unit] = first[unit] * np.float32(sums[unit] > 0)
        for unit in range(width):
            table[unit] += family[unit]


@routine
def _add_pending(gradient: Array, gradients: Array, pending_rows: Array, index: int, ones: Array) -> None:
    """Add the rows of `gradients` that are pending for input `index` to its row of `gradient`."""
    add_scaled_rows(gradient[index], gradients, pending_rows[index, 1:], ones, wide(pending_rows[index, 0]))
    pending_rows[index, 0] = 0


@numeric
def _adam(weights: Array, gradient: Array, means: Array, squares: Array, rate: float) -> None:
    """One step of Adam (Kingma and Ba, 2015), which also clears the gradient."""
    step = np.float32(rate)
    for i in range(len(weights)):
        grad = gradient[i] + np.float32(_FLOOR)
        mean = means[i] + np.float32(1 - _BETA1) * (grad - means[i])
        square = squares[i] + np.float32(1 - _BETA2) * (grad * grad - squares[i])
        weights[i] -= step * mean / (np.sqrt(square) + np.float32(_EPSILON))
        gradient[i], means[i], squares[i] = 0, mean, square


@numeric
def _round_to_fixed(weights: Array, fixed: Array) -> None:
    limit = np.float32(_MAX_WEIGHT)
    for row in range(len(fixed)):
        source, target = weights[row * fixed.shape[1] :], fixed[row]
        for i in range(len(target)):
            target[i] = np.int32(np.rint(min(max(source[i], -limit), limit) * np.float32(FIXED_ONE)))


@kernel
def add_gradient(
    examples: Array, batch: Array, searcher: Any, gradient: ValueNetwork, gradients: Array, pending_rows: Array
) -> float:
    """Add the gradient of the examples at the indices `batch`. Return the sum of their squared errors in cards.

    Updating an input's row of the first layer at each use would be bound by memory. So `pending_rows[input]` holds a
    count and the indices of the rows of `gradients` still to be added, and several are summed at once in registers.
    """
    work, errors, ones = searcher.activations[0], stack(2, np.float32), stack(PENDING_ROWS, np.float32)
    ones[:] = 1
    loss, used = 0.0, 0
    for i in range(len(batch)):
        example = examples[batch[i]]
        turns.run_network(example.state, searcher.network, work)
        left = CARDS - wide(example.state.cards)
        # These are the gradients of the two cross-entropies.
        errors[SHARE] = work.outputs[SHARE] - (example.cards - example.state.cards) / left
        errors[WIN] = _WIN_LOSS * (work.outputs[WIN] - example.win)
        loss += (errors[SHARE] * left) ** 2
        _backward(searcher.network, work, errors, gradient, gradients[used:])
        for which in range(work.list_count):
            for index in work.lists[which, : work.lengths[which]]:
                count = pending_rows[index, 0] + np.uint64(1)
                pending_rows[index, 0], pending_rows[index, count] = count, used
                if count == PENDING_ROWS - 1:
                    _add_pending(gradient.first, gradients, pending_rows, wide(index), ones)
            used += 1
        if used + work.list_count > len(gradients) or i == len(batch) - 1:
            for index in range(len(pending_rows)):
                if pending_rows[index, 0]:
                    _add_pending(gradient.first, gradients, pending_rows, index, ones)
            used = 0
    return loss


@kernel
def descend(optimiser: Array, rate: float, step: int) -> None:
    """Take Adam's `step`-th step. The rows of `optimiser` are the weights, their gradient and its two moments."""
    unbiased = rate * math.sqrt(1 - _BETA2 ** float(step)) / (1 - _BETA1 ** float(step))
    _adam(optimiser[0], optimiser[1], optimiser[2], optimiser[3], unbiased)


@kernel
def round_first_layer(weights: Array, first: Array) -> None:
    """Fill the int16 layer `first` from the start of `weights`."""
    _round_to_fixed(weights, first)
