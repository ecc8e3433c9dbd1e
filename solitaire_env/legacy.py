"""What opens the files that earlier releases stored. No other module of this package knows of those releases."""

import importlib
import sys
from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any

#: Modules that are gone, and that pickles and Gymnasium specs name.
_OLD_MODULES = ("batch", "buffers", "dealer", "game", "masks", "options", "analysis")
#: Each name that is stored under one of those, and the module that has it today.
_HOMES = {
    "Batch": "env.batch",
    "Dealer": "engine.dealer",
    "DictObservation": "env.wrappers",
    "EnvOptions": "env.options",
    "Game": "play.game",
    "Mistake": "solver.mistakes",
    "Recycler": "env.buffers",
    "Variant": "engine.variant",
}


def register_stored_names(package: str, old_modules: Iterable[str], homes: Mapping[str, str]) -> None:
    """Let pickle find classes by the paths that they were stored under.

    Args:
        package: The package that the other arguments are relative to.
        old_modules: The modules that are gone. Each gets a stub in `sys.modules`.
        homes: For each stored name, `"module"`, or `"module:name"` if it has another name today.
    """

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"{name!r} is not in this module: import it from {package}")
        module, _, new_name = homes[name].partition(":")
        return getattr(importlib.import_module(f"{package}.{module}"), new_name or name)

    for old_module in old_modules:
        stub = ModuleType(f"{package}.{old_module}")
        vars(stub).update(__getattr__=find, __path__=[])
        sys.modules[stub.__name__] = stub


register_stored_names("solitaire_env", _OLD_MODULES, _HOMES)
