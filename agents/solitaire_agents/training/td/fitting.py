"""A value network with its optimiser."""

import math

import numpy as np

from solitaire_agents.players.value.network import FIXED_ONE, SHARE, WIN, ValueNetwork, aligned_zeros, layer_shapes
from solitaire_agents.players.value.searcher import Searcher
from solitaire_env import games
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array
from solitaire_env.simd import LANES

#: The standard deviation of the initial weights, in the first layer and in the last.
_FIRST_SPREAD = 0.03
_OUTPUT_SPREAD = 0.02
#: A new network expects about a quarter of the cards, and one win in twenty.
_FIRST_LOGITS = {SHARE: -1.0, WIN: -3.0}
#: Gradient steps of learning-rate warm-up. Without it, Adam's first steps leave many ReLU units dead.
_WARM_UP = 200
#: The floats in the buffer of first-layer gradients. Half a megabyte stays in the processor's cache.
_GRADIENTS = 1 << 17
#: The rows of the optimiser's array.
_WEIGHTS, _GRADIENT, _MEANS, _SQUARES = range(4)


class Fitter:
    """Fits a network to examples with Adam. `network` is the copy that plays, with its first layer in int16."""

    def __init__(self, game_id: str, width: int, seed: int) -> None:
        definition = games.find(game_id)
        self.kernels = instantiate("solitaire_agents.training.td.kernels", definition)
        self._shapes = layer_shapes(definition, width)
        size = sum(map(math.prod, self._shapes))
        self._optimiser = aligned_zeros((4, size + -size % LANES), np.float32)
        self._floats = self._layers(_WEIGHTS)
        self._gradient = self._layers(_GRADIENT)
        self._gradients = aligned_zeros((_GRADIENTS // width, width), np.float32)
        self._pending_rows = aligned_zeros((len(self._floats.first), self.kernels.PENDING_ROWS), np.uint16)
        self._steps = 0
        self.network = self._floats._replace(first=aligned_zeros(self._shapes[0], np.int16))

        random = np.random.default_rng(seed)
        first, second, outputs = self._floats
        first[:] = random.normal(0, _FIRST_SPREAD, first.shape)
        second[:-1] = random.normal(0, width**-0.5, second[:-1].shape)
        outputs[:] = random.normal(0, _OUTPUT_SPREAD, outputs.shape)
        for output, logit in _FIRST_LOGITS.items():
            outputs[output, -1] = logit
        self._round()

    def _layers(self, row: int) -> ValueNetwork:
        ends = np.cumsum([math.prod(shape) for shape in self._shapes])
        parts = np.split(self._optimiser[row], ends)[:-1]
        return ValueNetwork(*(part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)))

    def _round(self) -> None:
        self.kernels.round_first_layer(self._optimiser[_WEIGHTS], self.network.first)

    def take(self, network: ValueNetwork) -> None:
        """Start from the weights of a trained network of the same width."""
        self._floats.first[:] = network.first / FIXED_ONE
        self._floats.second[:] = network.second
        self._floats.outputs[:] = network.outputs
        self._round()

    def fit(self, examples: Array, batch: Array, searcher: Searcher, rate: float) -> float:
        """Take one step on `examples[batch]`. Return the sum of their squared errors in cards, before the step."""
        self._steps += 1
        loss: float = self.kernels.add_gradient(
            examples, batch, searcher, self._gradient, self._gradients, self._pending_rows
        )
        self.kernels.descend(self._optimiser, rate * min(1, self._steps / _WARM_UP), self._steps)
        self._round()
        return loss

    def state(self) -> dict[str, Array]:
        """Return copies of all that `restore` needs."""
        return {"optimiser": self._optimiser[[_WEIGHTS, _MEANS, _SQUARES]], "gradient_steps": np.array([self._steps])}

    def restore(self, arrays: dict[str, Array]) -> None:
        """Load a `state`. That of another network raises ValueError or KeyError."""
        self._optimiser[[_WEIGHTS, _MEANS, _SQUARES]] = arrays["optimiser"].reshape(3, self._optimiser.shape[1])
        self._steps = int(arrays["gradient_steps"].item())
        self._round()
