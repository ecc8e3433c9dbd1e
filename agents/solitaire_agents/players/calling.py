"""Calling a user's function or torch module on NumPy arrays. Torch is used only if the user has imported it."""

import hashlib
import inspect
import reprlib
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from solitaire_agents.players.base import user_code
from solitaire_env.jit import Array


class NetworkCall:
    """Calls a network with no gradients, on one thread, in a way that is chosen once.

    A function gets NumPy arrays. A torch module is run in eval mode on tensors of its own device and dtype, and gets
    the masks only if its `forward` takes them.

    Args:
        network: `network(observations, masks)`, or a torch module.
        has_memory: Whether the network takes its memory as a last argument.
    """

    def __init__(self, network: Callable[..., Any], has_memory: bool = False) -> None:
        if not callable(network):
            raise TypeError(f"a network is a function of observations and masks, not {reprlib.repr(network)}")
        self.network: Any = network
        torch = sys.modules.get("torch")
        self.is_module = torch is not None and isinstance(network, torch.nn.Module)
        if self.is_module:
            self._embeds = _has_embedding(network)
            self._takes_masks = _takes_masks(network, other_arguments=2 if has_memory else 1)

    def __call__(self, observations: Array, masks: Array, *memory: Any) -> Any:
        """Return the network's answer, as it gives it."""
        with _torch_for_playing(), user_code():
            if self.is_module:
                return self._call_module(observations, masks.copy(), memory)
            return self.network(observations, masks.copy(), *memory)

    def digest(self) -> str | None:
        """Hash a module's layers and weights as they are now. A function, or a module with no weights, has no hash."""
        if not self.is_module:
            return None
        tensors = [*self.network.parameters(), *self.network.buffers()]
        return weights_digest(tensors, repr(self.network)) if tensors else None

    def _call_module(self, observations: Array, masks: Array, memory: tuple[Any, ...]) -> Any:
        torch = sys.modules["torch"]
        module = self.network
        sample = next((weights for weights in module.parameters() if weights.is_floating_point()), torch.empty(0))

        def as_tensors(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(as_tensors(part) for part in value)
            return torch.as_tensor(value, device=sample.device)

        dtype = torch.int64 if self._embeds and observations.dtype == np.uint8 else sample.dtype
        inputs = [as_tensors(observations).to(dtype)]
        if self._takes_masks:
            inputs.append(as_tensors(masks))
        with _eval_mode(module):
            return module(*inputs, *as_tensors(memory))


def _has_embedding(module: Any) -> bool:
    nn = sys.modules["torch"].nn
    return any(isinstance(layer, nn.Embedding | nn.EmbeddingBag) for layer in module.modules())


def _takes_masks(module: Any, other_arguments: int) -> bool:
    """Whether `forward` needs more than its other arguments, or its second is named for a mask."""
    if hasattr(module.forward, "schema"):  # TorchScript has no Python signature.
        return len(module.forward.schema.arguments) - 1 > other_arguments
    parameters = list(inspect.signature(module.forward).parameters.values())
    positional = [parameter for parameter in parameters if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD]
    required = [parameter for parameter in positional if parameter.default is parameter.empty]
    return len(required) > other_arguments or (len(positional) > 1 and "mask" in positional[1].name)


@contextmanager
def _eval_mode(module: Any) -> Iterator[None]:
    training = [layer for layer in module.modules() if layer.training]
    if training:
        module.eval()
    try:
        yield
    finally:
        for layer in training:
            layer.training = True


@contextmanager
def _torch_for_playing() -> Iterator[None]:
    """Use no gradients, and one thread: torch's threads wait for each other, which is very slow beside a busy core."""
    torch = sys.modules.get("torch")
    if torch is None:
        yield
        return
    threads = torch.get_num_threads()
    if threads > 1:
        torch.set_num_threads(1)
    try:
        with torch.no_grad():
            yield
    finally:
        if threads > 1:
            torch.set_num_threads(threads)


def to_numpy(values: Any) -> Array:
    """Convert a tensor of any device, or anything else that holds numbers, to an array."""
    if not hasattr(values, "detach"):
        return np.asarray(values)
    tensor = values.detach().cpu()
    if str(tensor.dtype) == "torch.bfloat16":  # NumPy has no such type.
        tensor = tensor.float()
    return np.asarray(tensor.numpy())


def weights_digest(tensors: Iterable[Any], description: str = "") -> str:
    """Return twelve hex digits that tell these tensors or arrays, with this description, from others."""
    digest = hashlib.sha256(description.encode())
    for tensor in tensors:
        digest.update(to_numpy(tensor).astype(np.float32).tobytes())
    return digest.hexdigest()[:12]
