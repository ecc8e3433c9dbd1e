"""Commands that we print for the user to paste, written for the shell and the installation at hand."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from solitaire_env.utils.files import PathLike


def is_interactive() -> bool:
    """Whether the user is typing Python, in a notebook or at a prompt, and so has no shell to paste into."""
    return "ipykernel" in sys.modules or hasattr(sys, "ps1")


def program() -> list[str]:
    """The words that run this installation's `solitaire` command, which may not be on the path."""
    script = shutil.which("solitaire", path=sysconfig.get_path("scripts"))
    if script is None:
        return [sys.executable, "-m", "solitaire_agents"]
    return ["solitaire" if shutil.which("solitaire") == script else script]


def shell_line(words: Iterable[str]) -> str:
    """The words, quoted for a POSIX shell, or on Windows for both cmd and PowerShell."""
    if sys.platform == "win32":
        return " ".join(word if re.fullmatch(r"[\w.:/\\+-]+", word) else f'"{word}"' for word in words)
    return shlex.join(words)


def plain_path(path: PathLike) -> str:
    """The path, in a form that a command cannot take for an agent's name, a `module:name` or a flag."""
    path = Path(path)
    is_clear = path.is_absolute() or (len(path.parts) > 1 and not str(path).startswith("-"))
    return str(path) if is_clear else os.path.join(os.curdir, path)


def as_flags(arguments: Mapping[str, Any]) -> list[str]:
    """The words that pass these options and settings to `solitaire train`."""
    return [word for name, value in arguments.items() for word in _flag(name, value)]


def _flag(name: str, value: Any) -> list[str]:
    word = name.replace("_", "-")
    if name == "render_mode" or (value is None and name != "redeals"):
        return []
    if name == "no_repeat":
        return ["--no-repeat" if value else "--allow-repeats"]
    if isinstance(value, bool):
        return [f"--{word}" if value else f"--no-{word}"]
    if isinstance(value, range):
        value = f"{value[0]}-{value[-1]}" + ("" if value.step == 1 else f"/{value.step}")
    elif isinstance(value, tuple | list):
        value = ("-" if name == "head_start" else ",").join(map(str, value))
    return [f"--{word}", "unlimited" if value is None else str(value)]
