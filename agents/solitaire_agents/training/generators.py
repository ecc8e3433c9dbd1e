"""The global random generators that torch and SB3 draw from, as arrays for a checkpoint."""

from collections.abc import Mapping

import numpy as np
import torch

from solitaire_env.jit import Array


def generator_state(device: torch.device) -> dict[str, Array]:
    """The states of NumPy's and torch's generators, and of the CUDA generator if `device` is a GPU."""
    _, keys, position, *_ = np.random.get_state()
    arrays = {"random": torch.get_rng_state().numpy(), "random/numpy": np.append(keys, position)}
    return arrays | ({"random/cuda": torch.cuda.get_rng_state(device).numpy()} if device.type == "cuda" else {})


def restore_generators(checkpoint: Mapping[str, Array], device: torch.device) -> None:
    """Set the generators that the checkpoint has a state for. One written on another kind of device lacks some."""
    torch.set_rng_state(torch.tensor(checkpoint["random"]))
    if (state := checkpoint.get("random/numpy")) is not None:
        np.random.set_state(("MT19937", state[:-1].astype(np.uint32), int(state[-1]), 0, 0.0))
    if device.type == "cuda" and "random/cuda" in checkpoint:
        torch.cuda.set_rng_state(torch.tensor(checkpoint["random/cuda"]), device)
