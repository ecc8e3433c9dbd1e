"""Writing and locking files where the system refuses: on Windows, and on network disks."""

import errno
import os
import time
from pathlib import Path

import pytest

from solitaire_env.utils.files import locked, write_text


@pytest.fixture
def held_open(tmp_path, monkeypatch):
    """`held_open(tries)` is a file that cannot be replaced so many times, as on Windows while a program has it open."""

    def held_open(tries):
        path = tmp_path / "progress.csv"
        refusals = iter(range(tries))
        replace = Path.replace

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
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_lock_refuses_a_second_holder_and_leaves_nothing(tmp_path):
    with locked(tmp_path / "rows.csv"):
        for _ in range(2):
            with pytest.raises(ValueError, match="in use by another run"), locked(tmp_path / "rows.csv"):
                pass
    assert list(tmp_path.iterdir()) == []


def test_a_disk_that_cannot_lock_is_named_as_the_cause(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    with pytest.raises(ValueError, match=r"cannot lock .*rows\.csv: No locks available"), locked(tmp_path / "rows.csv"):
        pass
