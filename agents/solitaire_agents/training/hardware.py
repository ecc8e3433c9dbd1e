"""The device, the threads, the number format and the memory that a network trains with."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from solitaire_agents.training.plans import Plan

_FLOAT_BYTES = 4


def torch_device(name: str) -> torch.device:
    """The device of this name, where "auto" is CUDA if there is one. One that does not work raises ValueError."""
    try:
        device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"the device {name!r} cannot be used: {str(error).splitlines()[0][:150]}") from None
    return device


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device has instructions for bfloat16. Without them 16 bits are slower than 32."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def require_memory(plan: Plan, device: torch.device) -> None:
    """Raise MemoryError at once if the least that the settings need cannot be had."""
    settings = plan.settings
    engine = plan.env.variant.engine
    steps = settings.n_envs * settings.n_steps
    shape, dtype = engine.observation_layout(plan.options["observation"])
    # SB3 copies the rollout once when it reorders it.
    rollout = steps * (2 * int(np.prod(shape)) * np.dtype(dtype).itemsize + engine.definition.ACTIONS * _FLOAT_BYTES)
    # For its gradient the card network keeps two arrays a layer, and three more, with `width` numbers for each pile.
    by_pile = settings.policy in ("cards", "tokens")
    piles = (engine.definition.FEATURE_SHAPE[0] or engine.definition.PILES) if by_pile else 1
    number = 2 if by_pile and settings.bfloat16 and has_bfloat16(device) else _FLOAT_BYTES
    gradient = min(settings.batch_size, steps) * piles * settings.width * (2 * settings.layers + 3) * number
    for size, where, cure in (
        (rollout, torch.device("cpu"), "a rollout needs over {:.1f} GB: lower n_envs or n_steps"),
        (gradient, device, "a gradient step needs over {:.1f} GB: lower batch_size, width or layers"),
    ):
        if not _can_allocate(size, where):
            raise MemoryError(f"there is too little memory, as {cure.format(size / 1e9)}")


@contextmanager
def training_with(settings: Any) -> Iterator[None]:
    """Give torch the settings' threads for a while, and turn its lack of memory into one line."""
    before = torch.get_num_threads()
    torch.set_num_threads(settings.threads)
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError | torch.OutOfMemoryError) and "allocate" not in str(error):
            raise
        raise MemoryError("there is too little memory: lower batch_size, width, layers, n_envs or n_steps") from error
    finally:
        torch.set_num_threads(before)


def _can_allocate(size: int, device: torch.device) -> bool:
    # A system may promise more than it has, and kill the process that then uses it.
    if (
        device.type == "cpu"
        and hasattr(os, "sysconf")
        and size > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    ):
        return False
    try:
        torch.empty(size, dtype=torch.uint8, device=device)
    except (RuntimeError, MemoryError):
        return False
    return True
