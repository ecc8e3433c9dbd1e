"""Calling a user's torch code from NumPy. Torch is used only if the user has imported it."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from solitaire_env.jit import Array


def is_module(function: Any) -> bool:
    """Whether `function` is a `torch.nn.Module`."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(function, torch.nn.Module)


def call_module(module: Any, observations: Array, masks: Array, *memory: Any) -> Any:
    """Call a module in eval mode, on tensors of its own device. It gets the masks if its `forward` has room."""
    torch = sys.modules["torch"]
    like = next((each for each in module.parameters() if each.is_floating_point()), torch.empty(0))
    embeds = any(isinstance(each, torch.nn.Embedding | torch.nn.EmbeddingBag) for each in module.modules())
    dtype = torch.int64 if embeds and observations.dtype == np.uint8 else like.dtype

    def tensors(part: Any) -> Any:
        return tuple(map(tensors, part)) if isinstance(part, tuple) else torch.as_tensor(part, device=like.device)

    inputs, modes = [tensors(observations).to(dtype), *tensors(memory)], [each.training for each in module.modules()]
    module.eval()
    try:
        if not _takes_masks(module, len(inputs)):
            return module(*inputs)
        try:
            return module(inputs[0], tensors(masks), *inputs[1:])
        except (TypeError, AttributeError):
            # A module with the signature of a plain function may be written for its NumPy arrays too.
            return module(observations, masks, *memory)
    finally:
        for each, mode in zip(module.modules(), modes, strict=True):
            each.training = mode


def _takes_masks(module: Any, others: int) -> bool:
    """Whether `forward` needs more than `others` arguments, or its second is named for a mask."""
    if hasattr(module.forward, "schema"):  # TorchScript has no Python signature.
        return len(module.forward.schema.arguments) - 1 > others
    parameters = list(inspect.signature(module.forward).parameters.values())
    needed = sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)
    return needed > others or any("mask" in each.name for each in parameters[1:2])


@contextmanager
def torch_for_playing() -> Iterator[None]:
    """No gradients, and one thread: torch's threads wait for each other, which is very slow beside a busy core."""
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
    """A tensor of any device, or anything else that holds numbers, as an array."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        # NumPy has no bfloat16.
        values = (values.float() if str(values.dtype) == "torch.bfloat16" else values).numpy()
    return np.asarray(values)
