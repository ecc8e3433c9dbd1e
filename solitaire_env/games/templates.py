"""Generic compiled code, written once and made for each game.

A template is a module that reads a global `definition`, which it does not define. Each game gets its own copy of
the module with that global set, so Numba sees plain functions and constants, and can cache them.
"""

import importlib.util
import sys
import threading
from pathlib import Path
from types import ModuleType
from typing import Any

from solitaire_env.jit import digest

_LOCK = threading.RLock()


def instantiate(template: str, definition: Any) -> Any:
    """The copy of the module `template` for `definition`."""
    name = f"{template}_for_{definition.__name__}"
    with _LOCK:
        if name not in sys.modules:
            spec = importlib.util.find_spec(template)
            assert spec and spec.origin and spec.loader, f"no template {template}"
            module = ModuleType(name)
            # `game` is the name that templates written for the first release read.
            vars(module).update(
                definition=definition, game=definition, SOURCES=name + definition.SOURCES + digest(Path(spec.origin))
            )
            sys.modules[name] = module
            try:
                exec(spec.loader.get_code(template), vars(module))  # type: ignore[attr-defined]
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]
