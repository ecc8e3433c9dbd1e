"""A hash of everything that goes into a kernel, which names its file in the cache.

Numba's own cache watches only the kernel's file. This follows the kernel's code instead: every function that it can
call, and the value of every constant that those read, whichever file or notebook they are in.
"""

import hashlib
import sys
from collections.abc import Iterator
from enum import Enum
from types import CodeType, FunctionType, ModuleType

import numpy as np

#: Their code is not followed. Numba's version is part of the cache's key.
_LIBRARIES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}
_PLAIN_VALUES = (int, float, complex, str, bytes, slice, Enum, np.dtype, np.generic, type(None))


def fingerprint(*values: object) -> str:
    """Return a hash of `values` and, for functions, of all the code and constants that they can reach."""
    description = "\n".join(_describe(values, {}))
    return hashlib.sha256(description.encode()).hexdigest()[:32]


def _describe(value: object, visited: dict[FunctionType, int]) -> Iterator[str]:
    """Yield lines that differ whenever compiled code that uses `value` would."""
    yield type(value).__qualname__
    if isinstance(value, _PLAIN_VALUES):
        yield repr(value)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype!r} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, tuple):
        yield f"{len(value)} {getattr(value, '_fields', '')}"
        for item in value:
            yield from _describe(item, visited)
    elif isinstance(value, type):
        members = list(value) if issubclass(value, Enum) else getattr(value, "_fields", "")
        yield f"{value.__module__}.{value.__qualname__} {members}"
    elif isinstance(value, CodeType):
        yield f"{value.co_code.hex()} {value.co_names} {value.co_varnames}"
        yield from _describe(value.co_consts, visited)
    elif isinstance(value, FunctionType):
        yield from _describe_function(value, visited)
    elif hasattr(value, "__wrapped__"):  # A kernel, an intrinsic, or a function under `numba.njit`.
        yield from _describe(value.__wrapped__, visited)
    elif callable(value):  # Such as `np.minimum`, or Numba's `int32`.
        yield str(getattr(value, "__name__", None) or getattr(value, "name", ""))


def _describe_function(function: FunctionType, visited: dict[FunctionType, int]) -> Iterator[str]:
    if function in visited:
        yield str(visited[function])
        return
    visited[function] = len(visited)
    yield f"{function.__module__}.{function.__qualname__} {vars(function).get('jit_options')}"
    if not _is_library(function.__module__):
        closure = tuple(cell.cell_contents for cell in function.__closure__ or ())
        yield from _describe((function.__code__, function.__defaults__, closure), visited)
        namespace = function.__globals__ | dict(zip(function.__code__.co_freevars, closure, strict=True))
        names = [*function.__code__.co_freevars, *_names_in(function.__code__)]
        yield from _describe_globals(namespace, names, visited, ())


def _describe_globals(
    namespace: dict[str, object], names: list[str], visited: dict[FunctionType, int], path: tuple[ModuleType, ...]
) -> Iterator[str]:
    """Describe the `names` that `namespace` has. They may be attributes too, so look for them in its modules."""
    for name in names:
        if name not in namespace:
            continue
        yield name
        value = namespace[name]
        if not isinstance(value, ModuleType):
            yield from _describe(value, visited)
        elif _is_library(value.__name__) or value in path:
            yield value.__name__
        else:
            yield from _describe_globals(vars(value), names, visited, (*path, value))


def _names_in(code: CodeType) -> list[str]:
    """Return the globals and attributes that `code` names, with those of the functions defined in it."""
    names = list(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += _names_in(constant)
    return names


def _is_library(module_name: str) -> bool:
    return module_name.partition(".")[0] in _LIBRARIES
