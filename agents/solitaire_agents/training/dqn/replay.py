"""A replay buffer as arrays for a checkpoint, at an eighth of its size in memory and with nothing lost."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from stable_baselines3.common.buffers import DictReplayBuffer

from solitaire_env.games.protocol import ONE
from solitaire_env.jit import Array

_COLUMNS = ("actions", "rewards", "dones", "timeouts")


def replay_state(buffer: DictReplayBuffer) -> dict[str, Array]:
    """Return the stored transitions, under names that begin with "replay/"."""
    size = buffer.size()
    arrays = {name: getattr(buffer, name)[:size] for name in _COLUMNS} | {"position": np.array(buffer.pos)}
    for key, stored in buffer.observations.items():
        arrays[key] = _packed(stored[:size])
        arrays[f"last {key}"] = _packed(buffer.next_observations[key][:size][_episode_ends(buffer)])
    return {f"replay/{name}": array for name, array in arrays.items()}


def restore_replay(buffer: DictReplayBuffer, checkpoint: Mapping[str, Array]) -> None:
    """Fill an empty buffer from the `replay_state` that a checkpoint holds."""
    size = len(checkpoint["replay/dones"])
    buffer.pos = int(checkpoint["replay/position"])
    buffer.full = size == buffer.buffer_size
    if not (0 <= buffer.pos < buffer.buffer_size and buffer.size() == size):
        raise ValueError("the replay buffer has another size")
    for name in _COLUMNS:
        getattr(buffer, name)[:size] = checkpoint[f"replay/{name}"]
    for key, stored in buffer.observations.items():
        stored[:size] = _unpacked(checkpoint[f"replay/{key}"], stored.dtype)
        following = buffer.next_observations[key][:size]
        following[:] = np.roll(stored[:size], -1, 0)
        following[_episode_ends(buffer)] = _unpacked(checkpoint[f"replay/last {key}"], stored.dtype)


def _episode_ends(buffer: DictReplayBuffer) -> Array:
    """Return where the next observation is not the one in the next row: at an episode's end, and in the newest row."""
    ends: Array = buffer.dones[: buffer.size()] > 0
    if len(ends):
        ends[buffer.pos - 1] = True
    return ends


def _packed(values: Array) -> Array:
    """Return floats as bytes. The only float observations are `features`, which the engine makes from bytes."""
    return np.rint(values * ONE).astype(np.uint8) if values.dtype == np.float32 else values


def _unpacked(values: Array, dtype: Any) -> Array:
    return values * np.float32(1 / ONE) if dtype == np.float32 else values
