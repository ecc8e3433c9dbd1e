"""The progress bar."""

import os
import subprocess
import sys

import pytest

from solitaire_agents.common import progress
from solitaire_agents.common.progress import Progress, say


def count_to_ten(show=True):
    with Progress("counting", 10, 2, show) as bar:
        bar.update(5, "a note")
        bar.update(12)


def test_a_short_job_leaves_nothing_in_a_log(capsys):
    count_to_ten()
    assert capsys.readouterr() == ("", "")


def test_a_long_job_writes_plain_lines_to_a_log(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LOG_LINES", 0)
    count_to_ten()
    log = capsys.readouterr().err
    assert "\r" not in log
    assert all(part in log.splitlines()[-1] for part in ("counting", "10/10", "a note"))


def test_a_terminal_gets_one_line_unless_the_bar_is_off(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    count_to_ten(show=False)
    assert capsys.readouterr().err == ""
    count_to_ten()
    shown = capsys.readouterr().err
    assert (shown.count("\n"), "\rcounting: 100%" in shown) == (1, True)


@pytest.mark.parametrize("terminal", [False, True])
@pytest.mark.parametrize("error", [BrokenPipeError(), OSError(28, "No space left"), ValueError("I/O on closed file")])
def test_a_stream_that_fails_silences_the_bar_and_the_job_goes_on(capsys, monkeypatch, terminal, error):
    tries = []

    def write(text):
        tries.append(text)
        raise error

    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LOG_LINES", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr(sys.stderr, "write", write)
    count_to_ten()
    say("done")
    assert "10/10" in "".join(tries)
    assert tries[-1] == "done\n"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="it needs a device that is always full")
@pytest.mark.parametrize("redirection", ["2>/dev/full", pytest.param("2>&-", marks=pytest.mark.manual)])
def test_a_program_whose_standard_error_is_full_or_closed_succeeds(redirection):
    code = """
from solitaire_agents.common import progress
progress._SECONDS_BETWEEN_LOG_LINES = 0
with progress.Progress("counting", 10) as bar:
    bar.update(10)
print("finished")
"""
    done = subprocess.run(["sh", "-c", f'"$0" -c "$1" {redirection}', sys.executable, code], capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"finished\n")
