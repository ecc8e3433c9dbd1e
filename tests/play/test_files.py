"""Writing and locking files where the system refuses: on Windows, and on network disks."""

import errno
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from solitaire_env.utils.files import locked, replacing, write_text


@pytest.fixture
def held_open(tmp_path, monkeypatch):
    """`held_open(tries)` is a file that cannot be replaced so many times, as on Windows while a program has it open."""

    def held_open(tries):
        path, refusals, replace = tmp_path / "progress.csv", iter(range(tries)), Path.replace

        def refusing(source, target):
            if next(refusals, None) is not None:
                raise PermissionError(errno.EACCES, "Access is denied", os.fspath(source))
            return replace(source, target)

        path.write_text("old")
        monkeypatch.setattr(Path, "replace", refusing)
        monkeypatch.setattr(time, "sleep", lambda seconds: None)
        return path

    return held_open


def test_a_file_that_is_open_for_a_moment_is_replaced(held_open):
    path = held_open(3)
    write_text(path, "new")
    assert path.read_text() == "new"


def test_a_file_that_stays_open_is_kept_and_the_error_says_to_close_it(held_open):
    path = held_open(100)
    with pytest.raises(PermissionError, match=r"close it.*progress\.csv"):
        write_text(path, "new")
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]


def test_a_log_that_stays_open_is_written_in_place(held_open):
    path = held_open(100)
    with replacing(path, or_overwrite=True) as temporary:
        temporary.write_text("new")
    assert [each.read_text() for each in path.parent.iterdir()] == ["new"]


@pytest.fixture(params=["ENOLCK", "ENOSYS", "EOPNOTSUPP"])
def no_flock(request, monkeypatch):
    def refuse(*_):
        raise OSError(getattr(errno, request.param), request.param)

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)


def test_without_flock_a_second_holder_is_refused_and_told_the_lock_file(no_flock, tmp_path):
    path = tmp_path / "rows.csv"
    with locked(path):
        (lock_file,) = tmp_path.iterdir()
        with pytest.raises(ValueError, match=f"in use by another run.*delete .*{lock_file.name}"), locked(path):
            pass
    assert list(tmp_path.iterdir()) == []


def test_without_flock_the_lock_of_a_dead_process_on_this_machine_is_cleared(no_flock, tmp_path):
    with subprocess.Popen([sys.executable, "-S", "-c", ""]) as ended:
        (tmp_path / ".rows.csv.soft.lock").write_text(f"{ended.pid}\n{socket.gethostname()}\n")
    with locked(tmp_path / "rows.csv"):
        pass
    assert list(tmp_path.iterdir()) == []
