"""The forward pass of `networks.piles.PileNetwork` as compiled code, since a search spends nearly all its time there.

It goes through the games one by one and skips the inputs that are zero. That is several times quicker than torch on
layers this small, and gives a game the same bits in a batch of any size.
"""

from typing import Any, NamedTuple

import numpy as np

from solitaire_agents.networks.piles import POOLING_POWER, PileNetwork
from solitaire_agents.players.calling import to_numpy
from solitaire_agents.players.value.network import aligned
from solitaire_env.jit import Array, kernel, routine, rule, stack, wide
from solitaire_env.simd import LANES, add_scaled_rows

#: The most inputs of a layer.
_MAX_INPUTS = 8192


class Layers(NamedTuple):
    """The layers of a `PileNetwork` and its value head. Each has a row for each input, and then one for its bias."""

    encode_pile: Array
    encode_table: Array
    #: These three have a first axis for the depth.
    gather: Array
    spread: Array
    refine: Array
    #: Its outputs are a source's vector, its logit for going home, and a target's vector.
    match: Array
    critic: Array
    #: One output each.
    turn: Array
    value: Array


class CompiledPiles:
    """A copy of the weights of a `CardPolicy`, which gives its logits and its critic's output.

    Args:
        policy: The policy. Its width must be a multiple of `LANES`.
    """

    def __init__(self, policy: Any) -> None:
        network = policy.mlp_extractor
        named = {name.removeprefix("mlp_extractor."): to_numpy(tensor) for name, tensor in policy.state_dict().items()}

        def layer(name: str) -> Array:
            matrix = named[f"{name}.weight"]
            return np.vstack([matrix.T, named.get(f"{name}.bias", np.zeros(len(matrix)))])

        def layers(name: str, depth: int) -> Array:
            return np.stack([layer(f"{name}.{index}") for index in range(depth)])

        depth = len(network.refine)
        self._match_width = len(named["as_target.bias"])
        match = np.hstack([layer("as_source"), layer("as_target") / self._match_width**0.5])
        arrays = Layers(
            encode_pile=layer("encode_pile"),
            encode_table=layer("encode_table"),
            gather=layers("gather", depth + 1),
            spread=layers("spread", depth),
            refine=layers("refine", depth),
            match=np.pad(match, ((0, 0), (0, -match.shape[1] % LANES))),
            critic=layer("critic.0"),
            turn=layer("turn")[:, 0],
            value=layer("value_net")[:, 0],
        )
        self._layers = Layers(*(aligned(array.astype(np.float32)) for array in arrays))
        member = to_numpy(network.member)
        self._kinds = member.argmax(0)
        self._pool_weights = (member.sum(1) ** -POOLING_POWER)[self._kinds].astype(np.float32)
        self._kind_biases = named["kind"].astype(np.float32)
        self._sources = network.sources
        self._targets = network.piles

    def __call__(self, features: Array) -> tuple[Array, Array]:
        """Return the logits of all actions and the critic's output, for each row of `features`."""
        layers = self._layers
        rows = len(self._kinds)
        width = layers.encode_pile.shape[1]
        work = (
            np.empty((rows, width), np.float32),
            np.empty(layers.gather.shape[1] - 1, np.float32),
            np.empty((2, 2 * width), np.float32),
            np.empty((rows, layers.match.shape[1]), np.float32),
        )
        logits = np.empty((len(features), self._sources * (self._targets + 1) + 1), np.float32)
        values = np.empty(len(features), np.float32)
        layout = (self._kinds, self._pool_weights, self._kind_biases, self._sources, self._targets, self._match_width)
        _forward(layers, *layout, *work, np.ascontiguousarray(features, np.float32), logits, values)
        return logits, values


def compiled_forward(policy: Any) -> CompiledPiles | None:
    """Return the compiled forward pass of a built-in `policy`, or None unless it is a `CardPolicy` that fits."""
    network = policy.mlp_extractor
    if type(network) is not PileNetwork:
        return None
    width = network.encode_pile.out_features
    gather_inputs = (len(network.member) + 2) * width
    if width % LANES or gather_inputs > _MAX_INPUTS:
        return None
    return CompiledPiles(policy)


@routine
def _linear(out: Array, layer: Array, inputs: Array) -> None:
    """Write a layer's outputs, before their ReLU, to the start of `out`."""
    units = stack(_MAX_INPUTS, np.uint16)
    levels = stack(_MAX_INPUTS, np.float32)
    count = np.uint64(0)
    for unit in range(len(inputs)):
        units[count] = unit
        levels[count] = inputs[unit]
        count += np.uint64(inputs[unit] != 0)  # A branch here would be mispredicted.
    for unit in range(layer.shape[1]):
        out[unit] = layer[len(inputs), unit]
    add_scaled_rows(out, layer, units, levels, wide(count))


@rule
def _relu(level: float) -> float:
    return max(level, np.float32(0))  # type: ignore[return-value]


@routine
def _one_output(layer: Array, inputs: Array) -> float:
    total: float = layer[len(inputs)]
    for unit in range(len(inputs)):
        total += layer[unit] * inputs[unit]
    return total


@kernel
def _forward(
    layers: Layers,
    kinds: Array,
    pool_weights: Array,
    kind_biases: Array,
    sources: int,
    targets: int,
    match_width: int,
    piles: Array,
    pooled: Array,
    scratch: Array,
    matches: Array,
    features: Array,
    logits: Array,
    values: Array,
) -> None:
    """`PileNetwork.forward`, step for step. `piles`, `pooled`, `scratch` and `matches` are memory to work in."""
    rows, width = piles.shape
    columns = len(layers.encode_pile) - 1
    table_start = len(pooled) - 2 * width
    table = pooled[table_start:]  # `gather` reads the pooled piles and then the table.
    outputs = scratch[0]
    from_table = scratch[1]
    for game in range(len(features)):
        for row in range(rows):
            _linear(outputs, layers.encode_pile, features[game, row * columns : (row + 1) * columns])
            for unit in range(width):
                piles[row, unit] = _relu(outputs[unit] + kind_biases[kinds[row], unit])
        _linear(outputs, layers.encode_table, features[game, rows * columns :])
        for unit in range(len(table)):
            table[unit] = _relu(outputs[unit])

        for depth in range(len(layers.gather)):
            for unit in range(table_start):
                pooled[unit] = 0
            for row in range(rows):
                total = pooled[kinds[row] * width :]
                for unit in range(width):
                    total[unit] += pool_weights[row] * piles[row, unit]
            _linear(outputs, layers.gather[depth], pooled)
            for unit in range(len(table)):
                table[unit] += _relu(outputs[unit])
            if depth < len(layers.refine):
                _linear(from_table, layers.spread[depth], table)
                for row in range(rows):
                    _linear(outputs, layers.refine[depth], piles[row])
                    for unit in range(width):
                        piles[row, unit] += _relu(outputs[unit] + from_table[unit])

        for source in range(sources):
            _linear(matches[source], layers.match, piles[source])
        for source in range(sources):
            for target in range(targets):
                score = np.float32(0)
                for unit in range(match_width):
                    score += matches[source, unit] * matches[target, match_width + 1 + unit]
                logits[game, source * (targets + 1) + target] = score
            logits[game, source * (targets + 1) + targets] = matches[source, match_width]
        logits[game, -1] = _one_output(layers.turn, table)

        _linear(outputs, layers.critic, table)
        for unit in range(len(outputs)):
            outputs[unit] = _relu(outputs[unit])
        values[game] = _one_output(layers.value, outputs)
