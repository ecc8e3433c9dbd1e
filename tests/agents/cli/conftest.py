import io
import sys

import pytest

from solitaire_agents.cli import main


@pytest.fixture
def solitaire(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(line, typed=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def refused(solitaire, tmp_path):
    """`refused(line)` returns the error of a command that must fail with one line, and leave no file."""

    def run(line):
        status, _, errors = solitaire(line)
        assert status != 0
        assert errors.count("\n") == 1, errors
        assert list(tmp_path.iterdir()) == []
        return errors

    return run
