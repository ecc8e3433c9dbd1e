"""Checks of what callers pass in. A wrong type is a TypeError, and a wrong value a ValueError."""

import math
import operator
import reprlib
from collections.abc import Collection
from typing import Any

import numpy as np


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    """`value` as an int from `low` to `high`. An array or a tensor that holds one whole number counts as it."""
    try:
        number = value.item() if hasattr(value, "shape") and math.prod(value.shape) == 1 else value
        if isinstance(number, bool):
            raise TypeError
        number = operator.index(number)
    except (TypeError, AttributeError):
        raise TypeError(f"{name} must be a whole number, not {reprlib.repr(value)}") from None
    if number < low or (high is not None and number > high):
        span = f"{low:,} or more" if high is None else f"from {low:,} to {high:,}"
        shown = number if number.bit_length() < 256 else "a number that long"
        raise ValueError(f"{name} must be {span}, not {shown}")
    return int(number)


def flag(name: str, value: Any) -> bool:
    """`value`, which must be True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {reprlib.repr(value)}")
    return bool(value)


def choice(name: str, value: Any, allowed: Collection[str]) -> str:
    """`value`, which must be one of the `allowed` strings."""
    if isinstance(value, str) and value in allowed:
        return str(value)
    error = ValueError if isinstance(value, str) else TypeError
    raise error(f"{name} must be one of {', '.join(map(repr, allowed))}, not {reprlib.repr(value)}")


def real_number(name: str, value: Any, low: float, high: float) -> float:
    """`value` as a finite float from `low` to `high`."""
    if isinstance(value, bool | str) or not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {reprlib.repr(value)}")
    if not (math.isfinite(value) and low <= value <= high):
        raise ValueError(f"{name} must be from {low:,} to {high:,}, not {value}")
    return float(value)
