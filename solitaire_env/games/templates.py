"""Generic compiled code, written once and made for each game.

A template is a module that reads a global `definition`, which it does not define. Each game gets its own copy of
the module with that global set, so Numba sees plain functions and constants, and can cache them.
"""

import importlib.util
import sys
import threading
from types import ModuleType
from typing import Any, cast

from solitaire_env.games.protocol import Definition

_LOCK = threading.RLock()


def instantiate(template: str, definition: Definition) -> Any:
    """Return the copy of the module named `template` for one game. It is made at the first call."""
    name = f"{template}_for_{cast(ModuleType, definition).__name__}"
    with _LOCK:
        if name not in sys.modules:
            spec = importlib.util.find_spec(template)
            assert spec and spec.loader, f"no template {template}"
            module = ModuleType(name)
            vars(module).update(definition=definition, CHECK_BOUNDS=not definition.IS_BUILT_IN)
            sys.modules[name] = module
            try:
                exec(spec.loader.get_code(template), vars(module))  # type: ignore[attr-defined]
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]
