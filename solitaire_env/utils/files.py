"""Reading files as people save them, and writing them whole or not at all."""

import errno
import io
import json
import math
import os
import re
import reprlib
import secrets
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

MAX_BYTES = 1_000_000
MAX_DEPTH = 16
_ANYONE_WRITES = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
#: Seconds between tries to replace a file. Windows refuses while any program, such as a virus scanner, has it open.
_WAITS = (0.01, 0.04, 0.15, 0.3, 0.5)
#: Long enough for filelock to clear the lock file of a dead process, and try again.
_LOCK_SECONDS = 0.1

_STRING = r'"(?:[^"\\\n]|\\.)*"?'
# What editors and people add to JSON: other quotes, comments, Markdown fences and odd spaces.
_LOOSE = re.compile(
    rf"({_STRING})|[“”„]([^“”„\"\n]*)[“”\"]|['‘’]([^'‘’\n]*)['‘’]"
    r"|((?://|#|```)[^\n]*|/\*.*?(?:\*/|\Z)|[^\S \n]|[\u200b\ufeff\x1a])",
    re.DOTALL,
)
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")


class NotJSON(ValueError):
    """A file that should hold JSON holds other text."""


@contextmanager
def replacing(path: PathLike, *, or_overwrite: bool = False) -> Iterator[Path]:
    """A temporary path that takes the place of `path` when the block ends without an error.

    With `or_overwrite`, a file that cannot be replaced because another program has it open is written in place. That is
    not atomic, so it is only for files that can be made again, such as logs.
    """
    target = Path(os.path.realpath(path))
    check_writable(path)
    temporary = target.with_name(f".{secrets.token_hex(4)}.tmp{target.suffix}")
    try:
        yield temporary
        with temporary.open("ab") as file:
            os.fsync(file.fileno())
        if target.exists():
            temporary.chmod(stat.S_IMODE(target.stat().st_mode))
        _replace(temporary, target, or_overwrite)
    except OSError as error:
        if error.errno is None or not (error.filename is None or os.fspath(temporary) == os.fspath(error.filename)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        temporary.unlink(missing_ok=True)


def _replace(temporary: Path, target: Path, or_overwrite: bool) -> None:
    for wait in (0, *_WAITS):
        time.sleep(wait)
        with suppress(PermissionError):
            temporary.replace(target)
            return
        if or_overwrite:
            with suppress(PermissionError):
                shutil.copyfile(temporary, target)
                return
    raise PermissionError(errno.EACCES, "Permission denied; if another program has the file open, close it there")


def check_writable(path: PathLike) -> None:
    """Refuse a path that no file can be written to, before the work that would fill it."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise ValueError(f"cannot write {os.fspath(path)}: there is no folder {Path(path).parent}")
    if target.exists() and not target.is_file():
        raise ValueError(f"cannot write {os.fspath(path)}: it is a folder or a device, not a file")
    if not os.access(target.parent, os.W_OK):
        raise ValueError(f"cannot write {os.fspath(path)}: its folder is read-only")
    # The mode is read too, since `access` lets the superuser write anything.
    if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & _ANYONE_WRITES):
        raise ValueError(f"cannot write {os.fspath(path)}: it is read-only")


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Keep other runs from the file or folder `path`, which need not exist.

    The lock ends with its process. On a disk without `flock` it is a plain file, which a killed process leaves behind:
    the next run on the same machine clears it, and one on another machine is told which file to delete.
    """
    import filelock

    target = Path(os.path.realpath(path))
    has_flock = _has_flock(target.parent)
    kind, suffix = (filelock.FileLock, "lock") if has_flock else (filelock.SoftFileLock, "soft.lock")
    lock = kind(target.with_name(f".{target.name}.{suffix}"))
    try:
        lock.acquire(_LOCK_SECONDS)
    except filelock.Timeout:
        stale = "" if has_flock else f". If that run was killed, delete {lock.lock_file}"
        raise ValueError(f"{os.fspath(path)} is in use by another run: wait for it, or choose another{stale}") from None
    try:
        yield
    finally:
        # Removed while it is still held, so that no other run can be holding it. On Windows, `release` removes it.
        if has_flock:
            with suppress(OSError):
                os.unlink(lock.lock_file)
        lock.release()


def _has_flock(folder: Path) -> bool:
    """Whether the system can lock files in a folder. Some network disks cannot, and each has its own error for it."""
    if sys.platform == "win32":
        return True
    import fcntl

    with tempfile.TemporaryFile(dir=folder) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True


def write_text(path: PathLike, text: str) -> None:
    """Write `text` as UTF-8, whole or not at all."""
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def read_lines(path: PathLike, limit: float = math.inf, longest: int = MAX_BYTES) -> Iterator[str]:
    r"""The lines of a file in UTF-8, UTF-16 or UTF-32, with `\n` for every line end.

    `limit` bounds the file's bytes, and `longest` a line's characters.
    """
    name = os.fspath(path)
    too_large = ValueError(f"{name} is too large: the limit is {limit / 1e6:,g} MB")
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > limit:
                raise too_large
            # A stray byte, as from Windows-1252, matters only if it is in a name that is then refused.
            text = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), errors="replace")
            while line := text.readline(longest + 1):
                limit -= len(line)
                if limit < 0:
                    raise too_large
                if "\0" in line or len(line) > longest:
                    raise ValueError(f"{name} is not a text file, or has a line of over {longest:,} characters")
                yield line
    except OSError as error:
        raise ValueError(f"cannot read {name}: {error.strerror}") from error


def read_json(path: PathLike, limit: int = MAX_BYTES) -> Any:
    """Read JSON, allowing comments, other quotes and a comma after the last item."""
    name = os.fspath(path)
    text = _LOOSE.sub(_tighten, "".join(read_lines(path, limit, limit)))
    if not text.strip():
        raise ValueError(f"{name} is empty")
    depth = 0
    for bracket in re.sub(rf"{_STRING}|[^\[\]{{}}\"]+", "", text):
        depth += 1 if bracket in "[{" else -1
        if depth > MAX_DEPTH:
            raise ValueError(f"{name} is nested too deeply: the limit is {MAX_DEPTH} levels")
    try:
        return json.loads(_LAST_COMMA.sub(lambda match: match[1] or " ", text), object_pairs_hook=_no_twins)
    except json.JSONDecodeError as error:
        raise NotJSON(f"{name} is not valid JSON: {error.msg}, line {error.lineno} column {error.colno}") from None
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _tighten(match: re.Match[str]) -> str:
    string, curly, single, blank = match.groups()
    if string is not None:
        return string.replace("\t", " ")
    if blank is not None:
        return " " + "\n" * blank.count("\n")
    return json.dumps(curly if single is None else single)


def _no_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"{reprlib.repr(key)} is given twice")
        fields[key] = value
    return fields


def check_format(what: str, found: Any, newest: int) -> None:
    """Raise a ValueError unless `found` is a format number from 1 to `newest`. `what` names the file."""
    # Some programs write every JSON number with a point.
    if type(found) not in (int, float) or not found >= 1 or found % 1:
        raise ValueError(f"{what} has no valid format number: found {reprlib.repr(found)}")
    if found > newest:
        raise ValueError(f"{what} has format {found}, newer than this release's {newest}: upgrade solitaire-env")
