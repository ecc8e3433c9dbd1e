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
