"""The progress bar."""

import sys

from solitaire_agents.common import progress
from solitaire_agents.common.progress import Progress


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
