""".ci/run fails if any of its steps does, in the background too. A stand-in for `python` plays the steps."""

import os
import re
import shutil
import subprocess

import pytest

from helpers import ROOT

pytestmark = pytest.mark.skipif(os.name != "posix" or not shutil.which("bash"), reason=".ci/run needs bash")
SCRIPT = ROOT / ".ci" / "run"
STEPS = re.findall(r"python (run\.py (?:install )?[\w-]+)", SCRIPT.read_text(encoding="utf-8"))


def exit_status(folder, failing):
    for program in ("python", "chromium", "firefox-esr", "micromamba"):
        (folder / program).write_text(f'#!/bin/sh\ncase "$* " in "{failing} "*) exit 3;; esac\n')
        (folder / program).chmod(0o755)
    path = f"{folder}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(["bash", SCRIPT], env=os.environ | {"PATH": path}, capture_output=True).returncode


def test_it_passes_if_all_steps_do_and_one_is_the_readmes_test_command(tmp_path):
    assert exit_status(tmp_path, "nothing") == 0
    assert "run.py test" in STEPS


@pytest.mark.parametrize("step", STEPS)
def test_it_fails_if_one_step_does(step, tmp_path):
    assert exit_status(tmp_path, step) == 1
