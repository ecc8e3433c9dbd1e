"""`solitaire evaluate` and `solitaire solve`, killed at seeded moments and run beside a second run."""

import os
import random
import signal
import subprocess
import sys
import time

import pytest

from helpers import command, lines_in, wait_for
from solitaire_agents.cli import main

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it stops processes with signals")
SOLVE = ["solve", "indefatigable", "--deals", "1-9000"]
EVALUATE = ["evaluate", "indefatigable", "--agent", "random", "--deals", "1-3000"]


def whole_rows(path):
    return set(path.read_bytes().split(b"\n")[:-1]) if path.exists() else set()


@pytest.mark.parametrize(
    ("words", "name", "workers", "kills"),
    [
        (SOLVE, "rows.jsonl", 2, 1),
        pytest.param(SOLVE, "rows.csv", 1, 3, marks=pytest.mark.manual),
        pytest.param(EVALUATE, "rows.csv", 1, 3, marks=pytest.mark.manual),
        pytest.param(EVALUATE, "rows.json", 1, 3, marks=pytest.mark.manual),
    ],
)
def test_kills_lose_no_finished_row_and_the_same_command_completes(tmp_path, capsys, words, name, workers, kills):
    path, chance = tmp_path / name, random.Random(f"{words} {name}")
    growing = tmp_path / f"{name}.part.jsonl" if name.endswith(".json") else path
    line, finished = [*words, "--workers", str(workers), "--out", str(path)], set()
    for kill in range(kills):
        before = len(finished)
        with subprocess.Popen(command(*line), stderr=subprocess.DEVNULL) as process:
            try:
                if kill == 1:  # While it copies the rows that it found.
                    wait_for(lambda n=before: any(tmp_path.glob(".*.tmp*")) or lines_in(growing) > n, process)
                else:
                    wait_for(lambda n=before: lines_in(growing) > n + 1, process)
                    time.sleep(chance.uniform(0, 0.1))
                process.send_signal(signal.SIGSTOP)
                assert main(line) == 1
                assert "in use by another run" in capsys.readouterr().err
            finally:
                process.kill()
        assert process.returncode == -signal.SIGKILL
        assert whole_rows(growing) >= finished
        finished |= whole_rows(growing)
    assert main(line) == 0
    took = int(capsys.readouterr().err.partition("took ")[2].split()[0].replace(",", ""))
    assert len(finished) - 1 <= took < int(words[-1][2:])
    assert main([*words, "--workers", "1", "--out", str(tmp_path / f"straight-{name}")]) == 0
    assert path.read_bytes() == (tmp_path / f"straight-{name}").read_bytes()


@pytest.mark.manual
@pytest.mark.parametrize(
    ("words", "name", "workers"),
    [(SOLVE, "rows.json", 1), (SOLVE, "rows.csv", 2), (EVALUATE, "rows.csv", 1), (EVALUATE, "rows.json", 2)],
)
def test_sigterm_stops_as_ctrl_c_does_and_the_same_command_completes(tmp_path, words, name, workers):
    path = tmp_path / name
    growing = tmp_path / f"{name}.part.jsonl" if name.endswith(".json") else path
    line = command(*words, "--workers", workers, "--out", path)
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        wait_for(lambda: lines_in(growing) > 1, process)
        os.killpg(process.pid, signal.SIGTERM)
        said = process.communicate()[1]
    assert (process.returncode, said.splitlines()[-1], "Traceback" in said) == (
        143,
        f"solitaire {words[0]}: interrupted",
        False,
    )
    assert list(tmp_path.iterdir()) == [growing]
    for out in (path, tmp_path / f"straight-{name}"):
        assert main([*words, "--workers", "1", "--out", str(out)]) == 0
    assert path.read_bytes() == (tmp_path / f"straight-{name}").read_bytes()
