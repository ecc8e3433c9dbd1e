"""Checks of what callers pass in. A wrong type is a TypeError, and a wrong value a ValueError."""

import math
import operator
import reprlib
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

#: Above this a float cannot hold every whole number, so it may not be the one that was typed.
_MAX_EXACT_FLOAT = 2**53


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    """`value` as an int from `low` to `high`. A float such as `1e3` counts, as does an array or tensor of one item."""
    number = _only_item(value)
    if isinstance(number, float) and number.is_integer() and abs(number) <= _MAX_EXACT_FLOAT:
        value = int(number)
    return integer(name, value, low, high)


def integer(name: str, value: Any, low: int, high: int | None = None) -> int:
    """Like `whole_number`, but no float counts. A float in place of an action is most likely a score or a logit."""
    number = _only_item(value)
    try:
        if isinstance(number, bool):
            raise TypeError
        number = operator.index(number)
    except TypeError:
        kind = "an int, " if isinstance(number, float) and number.is_integer() else ""
        raise TypeError(f"{name} must be a whole number, {kind}not {reprlib.repr(value)}") from None
    if number < low or (high is not None and number > high):
        span = f"{low:,} or more" if high is None else f"from {low:,} to {high:,}"
        shown = number if number.bit_length() < 256 else "a number that long"
        raise ValueError(f"{name} must be {span}, not {shown}")
    return int(number)


def _only_item(value: Any) -> Any:
    is_array = hasattr(value, "item") and isinstance(getattr(value, "shape", None), tuple)
    return value.item() if is_array and math.prod(value.shape) == 1 else value


def is_sequence(value: Any) -> bool:
    """Whether `value` is any kind of sequence: a list, an array, a tensor, OmegaConf's list. Text is not."""
    if isinstance(getattr(value, "shape", None), tuple):
        return len(value.shape) > 0
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def is_several(value: Any) -> bool:
    """Like `is_sequence`, where a single number is allowed too. An array of one item counts as that number."""
    return is_sequence(value) and _only_item(value) is value


def flag(name: str, value: Any) -> bool:
    """`value`, which must be True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {reprlib.repr(value)}")
    return bool(value)


def choice(name: str, value: Any, allowed: Collection[str]) -> str:
    """`value`, which must be one of the `allowed` strings."""
    if isinstance(value, str) and value in allowed:
        return str(value)
    message = f"{name} must be one of {', '.join(map(repr, allowed))}, not {reprlib.repr(value)}"
    if isinstance(value, str):
        raise ValueError(message)
    raise TypeError(message)


def real_number(name: str, value: Any, low: float, high: float) -> float:
    """`value` as a finite float from `low` to `high`."""
    if isinstance(value, bool | str) or not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {reprlib.repr(value)}")
    if not (math.isfinite(value) and low <= value <= high):
        raise ValueError(f"{name} must be from {low:,} to {high:,}, not {value}")
    return float(value)
