"""Commands that we print for the user to paste, written for the shell and the installation at hand."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from solitaire_env.utils.files import PathLike


def resume_hint(folder: PathLike, own: Collection[str]) -> str:
    """Return the line that finishes a run: a command, or a call if the user has no shell or has their `own` objects."""
    is_interactive = "ipykernel" in sys.modules or hasattr(sys, "ps1")
    if own or is_interactive:
        arguments = ", ".join([repr(os.fspath(folder)), *(f"{name}=..." for name in own)])
        return f"from solitaire_agents import resume; resume({arguments})"
    return shell_line([*program(), "train", "--resume", plain_path(folder)])


def program() -> list[str]:
    """Return the words that run this installation's `solitaire` command, which may not be on the path."""
    script = shutil.which("solitaire", path=sysconfig.get_path("scripts"))
    if script is None:
        return [sys.executable, "-m", "solitaire_agents"]
    return ["solitaire" if shutil.which("solitaire") == script else script]


def shell_line(words: Iterable[str]) -> str:
    """Return the words, quoted for a POSIX shell, or on Windows for both cmd and PowerShell."""
    if sys.platform == "win32":
        return " ".join(word if re.fullmatch(r"[\w.:/\\+-]+", word) else f'"{word}"' for word in words)
    return shlex.join(words)


def plain_path(path: PathLike) -> str:
    """Return the path in a form that a command cannot take for an agent's name, a `module:name` or a flag."""
    path = Path(path)
    is_clear = path.is_absolute() or (len(path.parts) > 1 and not str(path).startswith("-"))
    return str(path) if is_clear else os.path.join(os.curdir, path)


def as_flags(arguments: Mapping[str, object]) -> list[str]:
    """Return the words that pass these options and settings to `solitaire train`."""
    return [word for name, value in arguments.items() for word in _flag(name, value)]


def _flag(name: str, value: object) -> list[str]:
    word = name.replace("_", "-")
    match name, value:
        case "render_mode", _:
            return []
        case "redeals", None:
            return ["--redeals", "unlimited"]
        case "no_repeat", False:
            return ["--allow-repeats"]
        case "when_stuck", False:
            return []
        case _, True:
            return [f"--{word}"]
        case _, False:
            return [f"--no-{word}"]
        case "head_start", (low, high):
            value = f"{low}-{high}"
        case _, range() as deals:
            value = f"{deals[0]}-{deals[-1]}" if deals.step == 1 else f"{deals[0]}-{deals[-1]}/{deals.step}"
        case _, list() as numbers:
            value = ",".join(map(str, numbers))
    return [f"--{word}", str(value)]
