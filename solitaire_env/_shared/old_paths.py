"""Keeps a module importable at a path that it has left. Each package lists its moves in `_moved.py`."""

import importlib
import importlib.util
import sys
from collections.abc import Callable, Mapping
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

#: By the full name of an old module: the full names of the modules that hold its contents.
_HOMES: dict[str, list[str]] = {}


def keep_importable(package: str, moves: Mapping[str, tuple[str, ...]]) -> None:
    """Register a package's table of moves. Its names are relative to it, unless they start with `solitaire_env`."""
    for old, homes in moves.items():
        _HOMES[f"{package}.{old}"] = [
            each if each.startswith("solitaire_env.") else f"{package}.{each}" for each in homes
        ]


def old_names(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for `module` that finds the names and submodules which have moved out of it.

    It imports a name's new home only when the name is asked for, so an old path loads torch no sooner than it must.
    """

    def find(name: str) -> Any:
        if name == "__all__" and module in _HOMES:
            homes = map(importlib.import_module, _HOMES[module])
            return [each for home in homes for each in vars(home) if not each.startswith("_")]
        if not name.startswith("__"):
            if hasattr(sys.modules[module], "__path__") and importlib.util.find_spec(f"{module}.{name}"):
                return importlib.import_module(f"{module}.{name}")
            for home in map(importlib.import_module, _HOMES.get(module, ())):
                if hasattr(home, name):
                    return getattr(home, name)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


class _OldPathImporter:
    """Python asks this last, so it serves only the old paths at which no file lies."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in _HOMES:
            return None
        home = self._first_home(name)
        is_package = home.submodule_search_locations is not None
        return ModuleSpec(name, self, origin=home.origin, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(__getattr__=old_names(module.__name__), __doc__=f"See {_HOMES[module.__name__][0]}.")

    def get_code(self, name: str) -> CodeType:
        """The code that `python -m` runs for an old path."""
        home = self._first_home(name)
        code: CodeType = home.loader.get_code(home.name)
        return code

    def _first_home(self, name: str) -> Any:
        return importlib.util.find_spec(_HOMES[name][0])


sys.meta_path.append(_OldPathImporter())
