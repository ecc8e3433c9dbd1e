"""Hashes of a user's code, by which a run notices that a class or a function was edited since it began."""

import dis
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType

#: Bytecode differs between versions of Python, so a digest names the one that made it.
_PYTHON = f"{sys.implementation.cache_tag} "
_LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def code_digest(thing: object) -> str:
    """Return a hash of a class, a function or an object, with all of the user's code and constants that it refers to.

    Comments, docstrings and line numbers play no part. Of a library's code only the name counts, and of an object only
    its class and the attributes that are named like its constructor's parameters.
    """
    text = "\n".join(_describe(thing, set()))
    return _PYTHON + hashlib.sha256(text.encode()).hexdigest()[:16]


def has_changed(stored: str, current: str) -> bool:
    """Return whether two digests show a change. Digests of code that different Pythons made show nothing."""
    is_comparable = stored.startswith(_PYTHON) or not current.startswith(_PYTHON)
    return is_comparable and stored != current


def _describe(thing: object, seen: set[int]) -> Iterator[str]:
    if thing is None or isinstance(thing, str | bytes | int | float):
        yield repr(thing)
    elif isinstance(thing, frozenset):
        yield from sorted(map(repr, thing))
    elif isinstance(thing, CodeType):
        yield from _describe_code(thing, seen)
    else:
        for part in _parts(thing, seen):
            yield from _describe(part, seen)


def _describe_code(code: CodeType, seen: set[int]) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        yield instruction.opname
        # Python 3.11 does not look up the names of a call's keywords.
        is_keywords = instruction.opname == "KW_NAMES"
        yield from _describe(code.co_consts[instruction.arg or 0] if is_keywords else instruction.argval, seen)


def _parts(thing: object, seen: set[int]) -> list[object]:
    """Return what decides the behaviour of `thing`. Lists and dicts are left out, as a run may fill them."""
    if isinstance(thing, tuple):
        return list(thing)
    if isinstance(thing, partial):
        return [thing.func, thing.args, tuple(thing.keywords.items())]
    if isinstance(thing, MethodType):
        return [thing.__func__, thing.__self__]
    if isinstance(thing, staticmethod | classmethod):
        return [thing.__func__]
    if isinstance(thing, property):
        return [thing.fget]
    named = thing if isinstance(thing, type | FunctionType) else type(thing)
    if id(thing) in seen or _is_from_library(named):
        return [named.__name__]
    seen.add(id(thing))
    if isinstance(thing, FunctionType):
        keyword_defaults = tuple((thing.__kwdefaults__ or {}).items())
        return [thing.__code__, thing.__defaults__, keyword_defaults, *_outer_values(thing)]
    if isinstance(thing, type):
        members = [(name, member) for name, member in vars(thing).items() if _is_written_by_user(name, member)]
        return [thing.__bases__, *sorted(members, key=lambda member: member[0])]
    parameters = inspect.signature(type(thing).__init__).parameters
    return [type(thing), *(getattr(thing, name, None) for name in parameters)]


def _is_written_by_user(name: str, member: object) -> bool:
    """Tell a class's own members from those that Python, `abc` and `pickle` add to it."""
    return isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))


def _outer_values(function: FunctionType) -> list[object]:
    """Return the globals and the closure's variables that a function reads. One that it assigns is a counter."""
    instructions = list(_instructions(function.__code__))
    read = {item.argval for item in instructions if item.opname in ("LOAD_GLOBAL", "LOAD_DEREF")}
    assigned = {item.argval for item in instructions if item.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    values = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            values[name] = cell.cell_contents
    return [values.get(name) for name in sorted(read - assigned)]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _is_from_library(named: type | FunctionType) -> bool:
    package = (named.__module__ or "").partition(".")[0]
    if package in sys.stdlib_module_names or package in ("solitaire_env", "solitaire_agents"):
        return True
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return package != "__main__" and file.startswith(_LIBRARY_FOLDERS)
