"""Several seeds in one command."""

import os
import shlex
import signal
import subprocess
from functools import cache

import pytest

from helpers import LANES, command, wait_for
from solitaire_agents import load_agent, resume, train, train_seeds
from solitaire_agents.cli import main
from solitaire_agents.common.progress import Progress
from solitaire_agents.common.run_info import finished_seeds, read_run
from solitaire_agents.training import seeds
from solitaire_agents.training.commands import program, shell_line
from solitaire_agents.training.run_folder import read_config, steps_done
from tiny_runs import FLAGS, TINY, contents, history, logged_steps


def test_seeds_stop_resume_and_end_in_one_table(tmp_path, capsys, no_curve):
    words = ["train", LANES, "--head-start", "9", "--steps", "256", "--out", str(tmp_path), "--workers", "1", *FLAGS]
    assert main([*words, "--seeds", "0-1", "--minutes", "0", "--games", "0"]) == 0
    command = shell_line([*program(), "train", "--resume", str(tmp_path)])
    assert f"256 of 512 steps of the seeds, and this finishes them: {command}" in capsys.readouterr().err
    assert main(["train", "--resume", str(tmp_path), "--workers", "1", "--games", "3"]) == 0
    printed = capsys.readouterr().out
    names = [line.split()[0] for line in printed.splitlines()[-5:]]
    assert names == ["random", "greedy", f"{tmp_path.name}/seed0", f"{tmp_path.name}/seed1", "Mean"]
    assert printed.count("95%") == 1
    before = history(tmp_path / "seed0")
    assert main([*words, "--seeds", "0,2", "--games", "0"]) == 0
    assert (history(tmp_path / "seed0"), logged_steps(tmp_path / "seed2")) == (before, [128, 256])
    assert main([*words, "--seeds", "0-3", "--gamma", "0.5"]) == 1
    assert not (tmp_path / "seed3").exists()
    assert main(["train", "--resume", str(tmp_path), "--seeds", "2-3", "--workers", "1", "--games", "0"]) == 0
    assert [read_config(folder).settings.seed for folder in finished_seeds(tmp_path)] == [0, 1, 2, 3]


@pytest.mark.parametrize("go_on", ["the same call", "the advice"])
def test_an_overwrite_that_is_interrupted_goes_on_and_pools_no_old_seed(tmp_path, monkeypatch, capsys, no_curve, go_on):
    def stop_at_the_second_seed(progress, done, note=""):
        if done > 256:
            signal.raise_signal(signal.SIGINT)

    options = TINY | {"steps": 256, "workers": 1, "evaluations": 0}
    folders = train_seeds(LANES, [0, 1], tmp_path, head_start=9, **options)
    with monkeypatch.context() as patch:
        patch.setattr(Progress, "update", stop_at_the_second_seed)
        with pytest.raises(KeyboardInterrupt):
            train_seeds("ShadyLanesEasy-v0", [0, 1], tmp_path, overwrite=True, **options)
    with pytest.raises(ValueError, match="seed1 is unfinished"):
        finished_seeds(tmp_path)
    first = history(folders[0])
    if go_on == "the advice":
        assert main(["train", *shlex.split(capsys.readouterr().err.rpartition(" train ")[2]), "--games", "0"]) == 0
    else:
        train_seeds("ShadyLanesEasy-v0", [0, 1], tmp_path, overwrite=True, **options)
    head_starts = {path.name: read_config(path).options["head_start"] for path in tmp_path.iterdir()}
    assert head_starts == {"seed0": 8, "seed1": 8, "seed0.bak-1": 9, "seed1.bak-1": 9}
    assert (history(folders[0]), finished_seeds(tmp_path)) == (first, folders)


def test_the_first_call_again_keeps_seeds_that_were_trained_further(tmp_path, no_curve):
    options = TINY | {"steps": 128, "workers": 1, "evaluations": 0}
    folders = train_seeds(LANES, [0, 1], tmp_path, **options)
    assert resume(tmp_path, steps=256, workers=1) == folders
    before = contents(tmp_path)
    assert train_seeds(LANES, [0, 1], tmp_path, **options) == folders
    assert contents(tmp_path) == before
    train_seeds(LANES, [2], tmp_path, **options)
    assert [logged_steps(folder) for folder in finished_seeds(tmp_path)] == [[128, 256]] * 3


def test_a_folder_never_holds_two_methods(tmp_path, no_curve):
    options = TINY | {"steps": 128, "workers": 1, "evaluations": 0}
    train_seeds(LANES, [0, 1], tmp_path, **options)
    with pytest.raises(ValueError, match=r"its gamma is 0\.995, not 0\.5"):
        train_seeds(LANES, [2], tmp_path, gamma=0.5, **options)
    train_seeds(LANES, [0], tmp_path, overwrite=True, gamma=0.5, **options)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["seed0", "seed0.bak-1", "seed1.bak-1"]
    (tmp_path / "seed1.bak-1").rename(tmp_path / "seed1")
    with pytest.raises(ValueError, match="resume each by its folder"):
        resume(tmp_path)


def test_a_seed_that_never_had_its_turn_shows_as_unfinished(tmp_path, no_curve):
    def fail(row):
        raise LookupError

    with pytest.raises(LookupError):
        train_seeds(LANES, [0, 1], tmp_path, steps=128, workers=1, callback=fail, **TINY)
    assert read_run(tmp_path / "seed1")["finished"] is False
    train_seeds(LANES, [0], tmp_path, steps=128, **TINY)
    assert finished_seeds(tmp_path) == [tmp_path / "seed0"]


@pytest.mark.parametrize(("threads", "workers"), [(1, 8), (3, 2), (16, 1)])
def test_seeds_use_no_more_threads_than_there_are_cores(tmp_path, monkeypatch, threads, workers):
    asked = []
    monkeypatch.setattr(seeds, "all_cores", lambda: 8)
    monkeypatch.setattr(seeds, "_train_all", lambda *arguments: asked.append(arguments[-1]))
    train_seeds(LANES, [0], tmp_path, threads=threads, **TINY)
    assert asked == [workers]


@pytest.mark.parametrize(("given", "cause"), [([], "different seeds"), ([1, 1], "different"), (3, "list or a range")])
def test_bad_seeds_are_refused(tmp_path, given, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        train_seeds(LANES, given, tmp_path / "runs")
    assert not (tmp_path / "runs").exists()


@pytest.mark.manual
def test_seeds_in_processes_train_as_single_runs_do(tmp_path):
    folders = train_seeds(LANES, [4, 7], tmp_path, steps=256, workers=2, **TINY)
    versions = [load_agent(folder, LANES).version for folder in folders]
    assert versions == [train(LANES, 256, seed, **TINY).version for seed in (4, 7)]
    assert versions[0] != versions[1]


@cache
def unbroken_version():
    return train(LANES, 25_600, 1, **TINY).version


@pytest.mark.manual
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_every_process_saves_every_seed_and_changes_no_weight(tmp_path, number):
    words = command("train", LANES, "--seeds", "0-1", "--workers", 2, "--steps", 25_600, "--out", tmp_path, *FLAGS)
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        wait_for(lambda: all((tmp_path / seed / "tensorboard").exists() for seed in ("seed0", "seed1")), process)
        os.killpg(process.pid, number)
        said = process.communicate()[1]
    assert (process.returncode, "--resume" in said, "Traceback" in said) == (128 + number, True, False)
    assert 0 < min(steps_done(tmp_path / seed) for seed in ("seed0", "seed1")) < 25_600
    assert resume(tmp_path / "seed1").version == unbroken_version()
