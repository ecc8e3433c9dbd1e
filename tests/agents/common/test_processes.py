"""The pool of local processes, and the signals that stop work."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest

from helpers import wait_for
from solitaire_agents._extras import explained
from solitaire_agents.common.processes import background_worker, in_worker, run_locally
from solitaire_agents.common.signals import deferred, interruptible

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it sends signals")


def test_workers_that_report_save_their_work_when_the_caller_stops(tmp_path):
    def work(name, report):
        try:
            while True:
                report(name)
                time.sleep(0.01)
        except KeyboardInterrupt:
            time.sleep(0.2 if name == "b" else 0)
            (tmp_path / name).write_text(str(in_worker()))
            raise

    seen = set()

    def watch(name):
        seen.add(name)
        if seen == {"a", "b"}:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), closing(run_locally(2, work, "abc", watch)) as results:
        list(results)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "True", "b": "True"}


@pytest.mark.manual
def test_an_error_that_cannot_be_pickled_keeps_its_message():
    class Awkward(Exception):
        def __init__(self, what, why):
            super().__init__(f"{what}: {why}")

    def work(_):
        raise Awkward("no move", "too hard")

    with pytest.raises(RuntimeError, match="no move: too hard"):
        list(run_locally(2, work, "ab"))


def test_a_background_worker_runs_tasks_in_one_process_and_is_killed_at_the_end():
    with background_worker() as submit:
        first, second = submit(os.getpid), submit(lambda: (os.getpid(), in_worker()))
        assert second.result() == (first.result(), True)
        unfinished = submit(lambda: time.sleep(600))
    assert unfinished.exception(timeout=0) is not None


PARENT = """
import pathlib, sys, time
from solitaire_agents.common.processes import run_locally

def work(name, report=lambda value: None):
    pathlib.Path(name).touch()
    try:
        for _ in range(6000):
            report(name)
            time.sleep(0.01)
    except KeyboardInterrupt:
        time.sleep(0.2)
        print("saved", flush=True)

list(run_locally(2, work, "ab", (lambda value: None) if sys.argv[1] == "True" else None))
"""


@posix_only
@pytest.mark.manual
@pytest.mark.parametrize("reporting", [False, True])
def test_workers_end_with_a_killed_parent(tmp_path, reporting):
    words = [sys.executable, "-c", PARENT, str(reporting)]
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as parent:
        wait_for(lambda: len(os.listdir(tmp_path)) == 2, parent)
        parent.kill()
        # The workers share the pipe, so it closes only when they have ended.
        output = parent.communicate(timeout=30)[0]
    assert output.count("saved") == (2 if reporting else 0)


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_import_is_finished_before_an_interrupt_is_raised(number):
    steps = []
    with pytest.raises(KeyboardInterrupt), interruptible(), explained():
        signal.raise_signal(number)
        signal.raise_signal(number)
        steps.append("imported")
    assert steps == ["imported"]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_first_interrupt_is_answered_at_once_and_a_second_waits_only_for_an_import(capsys):
    steps = []
    with pytest.raises(KeyboardInterrupt), deferred("Saving.") as interrupts:
        with explained():
            signal.raise_signal(signal.SIGINT)
            steps.append((capsys.readouterr().err.strip(), len(interrupts)))
            signal.raise_signal(signal.SIGINT)
            steps.append("imported")
        steps.append("trained")
    assert steps == [("Saving.", 1), "imported"]


# loky's feeder thread ends last, and is still freeing a semaphore when the program's own work is done.
SLOW_CLEAN_UP = """
import threading, time
from loky.backend import queues, resource_tracker
from solitaire_agents.common.processes import run_locally

def late_feed(*arguments, feed=queues.Queue._feed):
    feed(*arguments)
    time.sleep(0.2)

def slow_unregister(*arguments, unregister=resource_tracker.unregister):
    if threading.current_thread().name == "QueueFeederThread":
        time.sleep(0.4)
    unregister(*arguments)

queues.Queue._feed = staticmethod(late_feed)
resource_tracker.unregister = slow_unregister
results = run_locally(2, abs, range(1000))
next(results)
results.close()
time.sleep(0.3)
"""


def test_a_program_that_ends_just_after_its_pool_is_stopped_prints_nothing():
    done = subprocess.run([sys.executable, "-c", SLOW_CLEAN_UP], capture_output=True, text=True, check=True)
    assert done.stderr == ""
