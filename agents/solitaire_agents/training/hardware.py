"""The device, the threads, the number format and the memory that a network trains with."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from solitaire_agents.training.algorithms import RolloutSettings
from solitaire_agents.training.base_settings import CARD_POLICIES
from solitaire_env.env.options import EnvOptions

_FLOAT32_BYTES = 4
_BFLOAT16_BYTES = 2


def torch_device(name: str) -> torch.device:
    """Return the device of this name, where "auto" is CUDA if there is one. One that fails raises a ValueError."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"the device {name!r} cannot be used: {str(error).splitlines()[0][:150]}") from None
    return device


def has_bfloat16(device: torch.device) -> bool:
    """Return whether the device has instructions for bfloat16. Without them 16 bits are slower than 32."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    # Torch has no public way to ask this of a processor, so a version without the private one trains in 32 bits.
    is_supported = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return device.type == "cpu" and bool(is_supported())


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Give torch `count` threads for the block, and turn its lack of memory into one line."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError | torch.OutOfMemoryError) and "allocate" not in str(error):
            raise
        raise MemoryError("there is too little memory: lower batch_size, width, layers, n_envs or n_steps") from error
    finally:
        torch.set_num_threads(before)


def require_memory(env: EnvOptions, settings: RolloutSettings, device: torch.device) -> None:
    """Raise a MemoryError at once if the least that a rollout or a gradient step needs cannot be had."""
    size = _rollout_bytes(env, settings)
    if not _can_allocate(size, torch.device("cpu")):
        raise MemoryError(f"a rollout needs over {size / 1e9:.1f} GB of memory: lower n_envs or n_steps")
    size = _gradient_bytes(env, settings, device)
    if not _can_allocate(size, device):
        raise MemoryError(
            f"a gradient step needs over {size / 1e9:.1f} GB of memory: lower batch_size, width or layers"
        )


def _rollout_bytes(env: EnvOptions, settings: RolloutSettings) -> int:
    shape, dtype = env.variant.engine.observation_layout(env.observation)
    observation = math.prod(shape) * np.dtype(dtype).itemsize
    mask = env.variant.engine.definition.ACTIONS * _FLOAT32_BYTES
    # SB3 copies the observations once when it reorders them.
    return int(settings.n_envs * settings.n_steps * (2 * observation + mask))


def _gradient_bytes(env: EnvOptions, settings: RolloutSettings, device: torch.device) -> int:
    definition = env.variant.engine.definition
    rows = min(settings.batch_size, settings.n_envs * settings.n_steps)
    number_bytes = _FLOAT32_BYTES
    if settings.policy in CARD_POLICIES:
        rows *= definition.FEATURE_SHAPE[0] or definition.PILES
        if settings.bfloat16 and has_bfloat16(device):
            number_bytes = _BFLOAT16_BYTES
    # The backward pass keeps two arrays for each layer, and three more.
    return rows * settings.width * (2 * settings.layers + 3) * number_bytes


def _can_allocate(size: int, device: torch.device) -> bool:
    # A system may promise more than it has, and kill the process that then uses it.
    is_known = device.type == "cpu" and hasattr(os, "sysconf")
    if is_known and size > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        return False
    try:
        torch.empty(size, dtype=torch.uint8, device=device)
    except (RuntimeError, MemoryError):
        return False
    return True
