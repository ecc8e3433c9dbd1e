"""Reading files as people save them, and writing them whole or not at all."""

import errno
import io
import json
import os
import reprlib
import secrets
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

MAX_BYTES = 1_000_000
_ANYONE_WRITES = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
#: Seconds between tries to replace a file. Windows refuses while any program, such as a virus scanner, has it open.
_RETRY_DELAYS = (0.01, 0.04, 0.15, 0.3, 0.5)
#: Long enough for filelock to clear the lock file of a dead process, and try again.
_LOCK_SECONDS = 0.1


class NotJSON(ValueError):
    """A file that should hold JSON holds other text."""

    #: The file's text.
    text = ""


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A temporary path that takes the place of `path` when the block ends without an error."""
    target = Path(os.path.realpath(path))
    check_writable(path)
    temporary = target.with_name(f".{secrets.token_hex(4)}.tmp{target.suffix}")
    try:
        yield temporary
        with temporary.open("ab") as file:
            os.fsync(file.fileno())
        if target.exists():
            temporary.chmod(stat.S_IMODE(target.stat().st_mode))
        _replace(temporary, target)
    except OSError as error:
        if error.errno is None or not (error.filename is None or os.fspath(temporary) == os.fspath(error.filename)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        temporary.unlink(missing_ok=True)


def _replace(temporary: Path, target: Path) -> None:
    for wait in (0, *_RETRY_DELAYS):
        time.sleep(wait)
        with suppress(PermissionError):
            temporary.replace(target)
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

    The lock ends with its process, and leaves no file behind.
    """
    import filelock

    target = Path(os.path.realpath(path))
    lock = filelock.FileLock(target.with_name(f".{target.name}.lock"))
    try:
        lock.acquire(_LOCK_SECONDS)
    except filelock.Timeout:
        raise ValueError(f"{os.fspath(path)} is in use by another run: wait for it, or choose another") from None
    except OSError as error:
        raise ValueError(f"cannot lock {os.fspath(path)}: {error.strerror}. Choose another folder or disk") from error
    try:
        yield
    finally:
        # Removed while it is still held, so that no other run can be holding it. Other kinds remove their own.
        if isinstance(lock, filelock.UnixFileLock):
            with suppress(OSError):
                os.unlink(lock.lock_file)
        lock.release()


def write_text(path: PathLike, text: str) -> None:
    """Write `text` as UTF-8, whole or not at all."""
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def read_lines(path: PathLike, longest: int = MAX_BYTES) -> Iterator[str]:
    r"""Yield the lines of a file in UTF-8, UTF-16 or UTF-32, with `\n` for every line end.

    Raises:
        ValueError: If the file cannot be read, is not text, or has a line of more than `longest` characters.
    """
    name = os.fspath(path)
    try:
        with open(path, "rb") as file:
            # A stray byte, as from Windows-1252, matters only if it is in a name that is then refused.
            text = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), errors="replace")
            while line := text.readline(longest + 1):
                if "\0" in line or len(line) > longest:
                    raise ValueError(f"{name} is not a text file, or has a line of over {longest:,} characters")
                yield line
    except OSError as error:
        raise ValueError(f"cannot read {name}: {error.strerror}") from error


def read_json(path: PathLike, limit: int = MAX_BYTES) -> Any:
    """Read a JSON file in UTF-8, UTF-16 or UTF-32.

    Raises:
        NotJSON: If the file holds other text.
        ValueError: If it cannot be read, has more than `limit` bytes, or gives a key twice.
    """
    name = os.fspath(path)
    too_large = ValueError(f"{name} is too large: the limit is {limit / 1e6:,g} MB")
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > limit:
                raise too_large
            content = file.read(limit + 1)  # A pipe has no size.
    except OSError as error:
        raise ValueError(f"cannot read {name}: {error.strerror}") from error
    if len(content) > limit:
        raise too_large
    if not content.strip():
        raise ValueError(f"{name} is empty")
    try:
        return json.loads(content, object_pairs_hook=unique_keys)
    except json.JSONDecodeError as error:
        refusal = NotJSON(f"{name} is not valid JSON: {error.msg}, line {error.lineno} column {error.colno}")
        refusal.text = error.doc
        raise refusal from None
    except UnicodeDecodeError:
        raise ValueError(f"{name} is not a text file in UTF-8 or UTF-16: save it as UTF-8") from None
    except RecursionError:
        raise ValueError(f"{name} is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def unique_keys(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Return the pairs of a JSON object as a dict. JSON itself would keep the last of two equal keys in silence."""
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
