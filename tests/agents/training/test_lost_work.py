"""A run survives Ctrl-C, a kill, a second run, and a log that cannot be written."""

import errno
import itertools
import multiprocessing
import os
import random
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from helpers import LANES
from solitaire_agents import load_agent, resume, train
from solitaire_agents.cli import main
from solitaire_agents.common.run_info import read_run
from solitaire_agents.training import trainer
from solitaire_agents.training.commands import resume_hint
from solitaire_agents.training.run_folder import numbered_folder, read_config, steps_done
from tiny_runs import FLAGS, TINY, contents, history, logged_steps

pytestmark = pytest.mark.usefixtures("no_curve")
ALL_STEPS = [128, 256, 384]


def press_ctrl_c(*_):
    signal.raise_signal(signal.SIGINT)


def is_finished(folder):
    return read_run(folder)["finished"]


def train_command(folder, seed, *more):
    words = ["train", LANES, "--out", folder, "--steps", 384, "--seed", seed, "--checkpoint-seconds", 0, "--games", 0]
    return [*map(str, words), *FLAGS, *more]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_and_sigterm_save_and_name_resume(tmp_path, monkeypatch, capsys, number):
    with monkeypatch.context() as patch:
        patch.setattr(trainer, "progress_note", lambda _: signal.raise_signal(number))
        assert main(train_command(tmp_path, 0, "--checkpoint-seconds", "99")) == 128 + number
    said = capsys.readouterr().err
    assert said.index("Saving after the update") < said.index("128 of 384 steps")
    assert f"solitaire train --resume {tmp_path}" in said
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    resume(tmp_path)
    assert logged_steps(tmp_path) == ALL_STEPS


@pytest.mark.parametrize(
    "settings",
    [TINY | {"steps": 512}, {"algorithm": "td", "steps": 1500, "width": 64, "update_steps": 200, "patience": 2}],
    ids=["ppo", "td"],
)
def test_sigterm_between_two_rows_of_the_log_changes_no_weight_and_no_row(tmp_path, monkeypatch, settings):
    monkeypatch.setattr(trainer, "_MAX_LOG_ROWS", 2)
    settings = settings | {"head_start": 10, "evaluations": 1, "eval_games": 2}
    whole = train(LANES, out=tmp_path / "whole", **settings)
    with monkeypatch.context() as patch:
        patch.setattr(trainer, "progress_note", lambda _: [signal.raise_signal(signal.SIGTERM) for _ in "12"] and "")
        with pytest.raises(KeyboardInterrupt) as stop:
            train(LANES, out=tmp_path / "cut", **settings)
    assert stop.value._render_traceback_() == ["Interrupted."]
    assert (history(tmp_path / "cut"), steps_done(tmp_path / "cut") > 0) == ([], True)
    assert resume(tmp_path / "cut").version == whole.version
    cut, unbroken = ([row | {"seconds": 0} for row in history(tmp_path / name)] for name in ("cut", "whole"))
    assert cut == unbroken


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_process_that_a_callback_forks_still_ends_on_sigterm():
    def fork(row):
        child = multiprocessing.get_context("fork").Process(target=signal.raise_signal, args=(signal.SIGTERM,))
        child.start()
        child.join()
        codes.append(child.exitcode)

    codes = []
    train(LANES, 128, callback=fork, **TINY)
    assert codes == [-signal.SIGTERM]


def test_the_hint_can_be_pasted_where_it_is_shown(monkeypatch):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    monkeypatch.setattr(sys, "executable", r"C:\venv\python.exe")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        assert resume_hint("runs/a&b", []) == r'C:\venv\python.exe -m solitaire_agents train --resume "runs/a&b"'
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    assert resume_hint("it's", []) == """from solitaire_agents import resume; resume("it's")"""


def test_a_log_that_another_program_holds_open_catches_up(tmp_path, monkeypatch):
    def held(path, **options):
        raise PermissionError(errno.EACCES, "in use by another process")

    train(LANES, 384, out=tmp_path, minutes=0, **TINY)
    with monkeypatch.context() as patch:
        patch.setattr("solitaire_agents.training.logs.replacing", held)
        with pytest.warns(UserWarning, match="progress.csv was not written"):
            resume(tmp_path)
    assert (is_finished(tmp_path), logged_steps(tmp_path)) == (True, [128])
    resume(tmp_path)
    assert logged_steps(tmp_path) == ALL_STEPS


def test_a_time_limit_says_so_and_the_same_call_goes_on(tmp_path, capsys):
    for steps in (128, 256):
        train(LANES, 384, out=tmp_path, minutes=0, **TINY)
        assert f"Stopped after {steps} of 384 steps" in capsys.readouterr().err
    train(LANES, 384, out=tmp_path, minutes=0, **TINY)
    assert "Stopped" not in capsys.readouterr().err
    board = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [event.step for event in board.Scalars("train/value_loss")] == ALL_STEPS
    before = contents(tmp_path)
    assert train(LANES, 384, out=tmp_path, **TINY).version == load_agent(tmp_path, LANES).version
    assert contents(tmp_path) == before


def test_overwriting_renames_the_old_folder_whole(tmp_path):
    folder = tmp_path / "run"
    for number in (1, 2):
        train(LANES, 128, number, folder, overwrite=True, **TINY)
        (folder / "notes.txt").write_text("mine")
    before = contents(folder)
    with pytest.raises(KeyboardInterrupt):
        train(LANES, 384, out=folder, start_from=folder, overwrite=True, callback=lambda _: press_ctrl_c(), **TINY)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run", "run.bak-1", "run.bak-2"]
    assert contents(tmp_path / "run.bak-2") == before
    assert Path(read_config(folder).start_from).samefile(tmp_path / "run.bak-2")
    assert logged_steps(folder) == [128]


def test_the_current_folder_is_never_renamed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train(LANES, 128, out=".", **TINY)
    with pytest.raises(ValueError, match="current folder"):
        train(LANES, 128, out=".", overwrite=True, **TINY)
    assert is_finished(tmp_path)


def test_weights_without_their_checkpoint_are_never_trained_over(tmp_path):
    version = train(LANES, 256, out=tmp_path, minutes=0, **TINY).version
    (tmp_path / "checkpoint.safetensors").unlink()
    with pytest.raises(ValueError, match="has lost its checkpoint"):
        resume(tmp_path)
    assert load_agent(tmp_path, LANES).version == version


def test_a_second_run_on_the_same_folder_is_refused(tmp_path):
    def intrude(row):
        with pytest.raises(ValueError, match="in use by another run"):
            train(LANES, 128, out=tmp_path, overwrite=True, **TINY)
        with pytest.raises(ValueError, match="in use by another run"):
            resume(tmp_path, callback=intrude)

    train(LANES, 384, out=tmp_path, callback=intrude, **TINY)
    assert logged_steps(tmp_path) == ALL_STEPS


def test_a_default_folder_is_taken_as_it_is_chosen(tmp_path, monkeypatch):
    with numbered_folder(tmp_path, "game") as first, numbered_folder(tmp_path, "game") as second:
        assert (first.name, second.name) == ("game-1", "game-2")
    monkeypatch.chdir(tmp_path)
    assert main(["train", LANES, "--device", "abacus"]) == 1
    assert main(["train", LANES, "--start-from", "nowhere", "--out", "deep/er/run"]) == 1
    assert list(tmp_path.iterdir()) == []


def test_logs_that_cannot_be_written_never_end_a_run(tmp_path):
    train(LANES, 384, out=tmp_path, minutes=0, **TINY)
    (tmp_path / "progress.csv").unlink()
    (tmp_path / "progress.csv").mkdir()
    shutil.rmtree(tmp_path / "tensorboard")
    (tmp_path / "tensorboard").touch()
    with pytest.warns(UserWarning, match="training goes on") as caught:
        resume(tmp_path)
    assert sorted(Path(str(each.message).split()[0]).name for each in caught) == ["progress.csv", "tensorboard"]
    assert is_finished(tmp_path)


def test_a_full_disk_names_the_checkpoint_and_keeps_the_last(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    train(LANES, 384, out=tmp_path, minutes=0, **TINY)
    monkeypatch.setattr(trainer, "write_arrays", full)
    with pytest.raises(OSError, match=r"checkpoint.safetensors in .*No space"):
        resume(tmp_path)
    assert [row["steps"] for row in history(tmp_path)] == [128]


def run_and_die(words, moment):
    """Run the command, and be killed just before its change to the disk that has this number."""
    changes = itertools.count()

    def count(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir")) and next(changes) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)
    main(words)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize(
    "moments",
    [random.Random(0).sample(range(40), 2), pytest.param(range(0, 48, 3), marks=pytest.mark.manual)],
    ids=["few", "many"],
)
def test_a_kill_at_any_moment_loses_nothing_and_the_same_command_completes(tmp_path, overwrite, moments):
    old = tmp_path / "old"
    main(train_command(old, 1))
    kills = 0
    for moment in moments:
        folder = tmp_path / str(moment)
        words = train_command(folder, 2)
        if overwrite:
            shutil.copytree(old, folder)
            words.append("--overwrite")
        process = multiprocessing.get_context("fork").Process(target=run_and_die, args=(words, moment))
        process.start()
        process.join()
        kills += process.exitcode == -signal.SIGKILL
        saved = history(folder)
        assert main(words) == 0
        assert (logged_steps(folder), read_config(folder).settings.seed) == (ALL_STEPS, 2)
        if overwrite:
            assert contents(tmp_path / f"{moment}.bak-1") == contents(old)
        else:
            assert history(folder)[: len(saved)] == saved
    assert kills >= 0.7 * len(moments)


@pytest.mark.manual
@pytest.mark.parametrize(
    ("call", "after_the_start"),
    [
        ("train(TASK, out='run', **tiny)", False),
        ("train(TASK, out='run', **tiny)", True),
        ("train_seeds(TASK, [0], 'run', **tiny)", True),
    ],
    ids=["in torch's import", "in the first updates", "in the first updates of seeds"],
)
def test_stop_in_the_first_seconds_of_a_real_kernel_leaves_it_able_to_train(tmp_path, call, after_the_start):
    from jupyter_client.manager import start_new_kernel

    manager, client = start_new_kernel(cwd=str(tmp_path))
    try:
        setup = f"from solitaire_agents import train, train_seeds; TASK = {LANES!r}; tiny = {TINY | {'steps': 12_800}}"
        assert client.execute_interactive(setup, timeout=120)["content"]["status"] == "ok"
        # By default Jupyter drops the cells that arrive within moments of an error, as the next one here does.
        client.execute(call, stop_on_error=False)
        deadline = time.monotonic() + 300
        while after_the_start and not any(tmp_path.rglob("run.json")) and time.monotonic() < deadline:
            time.sleep(0.05)
        # Two presses, as an impatient user makes. The second would cut an import short if nothing held it back.
        for pause in (0.5, 0.2):
            time.sleep(pause)
            manager.interrupt_kernel()
        assert client.get_shell_msg(timeout=300)["content"].get("ename") == "KeyboardInterrupt"
        assert client.execute_interactive(call, timeout=300)["content"]["status"] == "ok"
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    (record,) = tmp_path.rglob("run.json")
    assert is_finished(record.parent)
