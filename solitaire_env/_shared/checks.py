"""Checks of what callers pass in. A wrong type is a TypeError, and a wrong value a ValueError."""

import math
import operator
import reprlib
from collections.abc import Collection
from typing import Any

import numpy as np


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    try:
        if isinstance(value, bool | np.bool_):
            raise TypeError
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {reprlib.repr(value)}") from None
    if number < low or (high is not None and number > high):
        span = f"{low:,} or more" if high is None else f"from {low:,} to {high:,}"
        shown = number if number.bit_length() < 256 else "a number that long"
        raise ValueError(f"{name} must be {span}, not {shown}")
    return number


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {reprlib.repr(value)}")
    return bool(value)


def choice(name: str, value: Any, allowed: Collection[str]) -> str:
    if isinstance(value, str) and value in allowed:
        return str(value)
    error = ValueError if isinstance(value, str) else TypeError
    raise error(f"{name} must be one of {', '.join(map(repr, allowed))}, not {reprlib.repr(value)}")


def real_number(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool | str) or not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {reprlib.repr(value)}")
    if not (math.isfinite(value) and low <= value <= high):
        raise ValueError(f"{name} must be from {low:,} to {high:,}, not {value}")
    return float(value)
