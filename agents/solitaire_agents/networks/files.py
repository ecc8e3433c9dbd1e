"""Arrays and JSON notes in one safetensors file. It needs no torch, and reading one runs no code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from solitaire_env.jit import Array
from solitaire_env.utils.files import check_format, replacing

FORMAT = 1
MAX_BYTES = 2_000_000_000
_NOTES_KEY = "solitaire"


def write_arrays(path: Path, arrays: dict[str, Array], notes: dict[str, Any]) -> None:
    """Write the file atomically. `notes` is anything that JSON can hold."""
    plain = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with replacing(path) as temporary:
        temporary.write_bytes(save(plain, {_NOTES_KEY: json.dumps({"format": FORMAT} | notes)}))


def read_arrays(path: Path) -> tuple[dict[str, Array], dict[str, Any]]:
    """The arrays and the notes of a file. One that is not ours, or is damaged, raises ValueError."""
    with _opened(path) as (file, notes):
        arrays = {name: file.get_tensor(name).copy() for name in file.keys()}  # noqa: SIM118
    return arrays, _checked(path, notes)


def read_notes(path: Path) -> dict[str, Any]:
    """The notes alone."""
    with _opened(path) as (_, notes):
        pass
    return _checked(path, notes)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError("it is over the limit of 2 GB")
        with safe_open(path, "np") as file:
            yield file, json.loads((file.metadata() or {}).get(_NOTES_KEY, "null"))
    except (SafetensorError, OSError, TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"{path} is cut off, damaged or not a safetensors file ({error})") from None


def _checked(path: Path, notes: Any) -> dict[str, Any]:
    if not isinstance(notes, dict):
        raise ValueError(f"{path} was not written by solitaire train")
    check_format(str(path), notes.get("format"), FORMAT)
    return notes
