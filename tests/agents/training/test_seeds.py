"""Several seeds in one command, and their learning curves."""

import os
import shlex
import signal
import subprocess
from functools import cache

import pytest

from helpers import INDEFATIGABLE, LANES, command, lines_in, wait_for
from solitaire_agents import benchmark_verdicts, learning_curve, load_agent, resume, train, train_seeds
from solitaire_agents.cli import main
from solitaire_agents.common.progress import Progress
from solitaire_agents.common.run_info import warn_if_mixed
from solitaire_agents.training.commands import program, shell_line
from solitaire_agents.training.curves import Run, draw_curves
from solitaire_agents.training.plans import Plan
from solitaire_agents.training.runs import read_history, read_plan, steps_done
from tiny_runs import FLAGS, TINY, logged_steps


def lines(axes):
    return {line.get_label(): list(line.get_ydata()) for line in axes.lines}


def made_up(game_id, *rates, **options):
    rows = [{"steps": 100 * (i + 1), "win_rate": rate, "mean_cards": 20.0} for i, rate in enumerate(rates)]
    return Run(Plan.of(game_id, {"eval_games": 2} | options), rows)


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
    before = read_history(tmp_path / "seed0")
    assert main([*words, "--seeds", "0,2", "--games", "0"]) == 0
    assert (read_history(tmp_path / "seed0"), logged_steps(tmp_path / "seed2")) == (before, [128, 256])
    assert main([*words, "--seeds", "0-3", "--gamma", "0.5"]) == 1
    assert not (tmp_path / "seed3").exists()

    for folders, label in [(tmp_path, "training (3 seeds)"), ({"_$one$": [tmp_path / "seed0"]}, r"_\$one\$")]:
        assert learning_curve(folders).axes[-1].get_legend().get_texts()[0].get_text() == label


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
    with pytest.warns(UserWarning, match="head_start is 8 in .*seed0 but 9 in .*seed1"):
        assert warn_if_mixed(folders)
    first = read_history(folders[0])
    if go_on == "the advice":
        assert main(["train", *shlex.split(capsys.readouterr().err.rpartition(" train ")[2]), "--games", "0"]) == 0
    else:
        train_seeds("ShadyLanesEasy-v0", [0, 1], tmp_path, overwrite=True, **options)
    assert [(read_plan(each).options["head_start"], logged_steps(each)) for each in folders] == [(8, [128, 256])] * 2
    assert (read_history(folders[0]), sorted(tmp_path.iterdir())) == (first, folders)


def test_seeds_train_further_together_and_are_never_mixed_without_a_word(tmp_path, no_curve):
    options = TINY | {"steps": 128, "workers": 1, "evaluations": 0}
    folders = train_seeds(LANES, [0, 1], tmp_path, **options)
    assert resume(tmp_path, steps=256, workers=1) == folders
    assert ([logged_steps(each) for each in folders], warn_if_mixed(folders)) == ([[128, 256]] * 2, False)
    with pytest.warns(UserWarning, match="not seeds of one method: .*gamma is 0.5"):
        train_seeds(LANES, [0], tmp_path, overwrite=True, gamma=0.5, **options)
    with pytest.raises(ValueError, match="resume each by its folder"):
        resume(tmp_path)


@pytest.mark.parametrize(("seeds", "cause"), [([], "different seeds"), ([1, 1], "different"), (3, "list or a range")])
def test_bad_seeds_are_refused(tmp_path, seeds, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        train_seeds(LANES, seeds, tmp_path / "runs")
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
        wait_for(lambda: all(lines_in(tmp_path / seed / "run.json") for seed in ("seed0", "seed1")), process)
        wait_for((tmp_path / "unfinished.json").exists, process)
        os.killpg(process.pid, number)
        said = process.communicate()[1]
    assert (process.returncode, "--resume" in said, "Traceback" in said) == (128 + number, True, False)
    assert 0 < min(steps_done(tmp_path / seed) for seed in ("seed0", "seed1")) < 25_600
    assert resume(tmp_path / "seed1").version == unbroken_version()


def test_a_curve_has_each_methods_mean_and_band_and_the_baselines():
    seeds = [made_up(INDEFATIGABLE, 0.1, 0.2, 0.9), made_up(INDEFATIGABLE, 0.3, 0.6)]
    wins, _ = draw_curves({"two": seeds, "one": seeds[:1]}).axes
    drawn = lines(wins)
    assert (drawn["two (2 seeds)"], drawn["one"]) == (pytest.approx([0.2, 0.4]), [0.1, 0.2, 0.9])
    (band,) = wins.collections
    assert set(band.get_paths()[0].vertices[:, 1]) == {0.1, 0.2, 0.3, 0.6}
    verdicts = benchmark_verdicts(INDEFATIGABLE).verdicts
    assert drawn["solver, at least"][0] == sum(each.status == "winnable" for each in verdicts) / len(verdicts)
    assert drawn.keys() >= {"random", "greedy"}


def test_a_curve_leaves_out_flat_wins_and_the_baselines_of_mixed_rules():
    (cards,) = draw_curves({"a": [made_up(LANES, 0, 0)], "b": [made_up(LANES, 0, rules="pysol")]}).axes
    assert (cards.get_title(), "greedy" in lines(cards)) == ("Cards home", False)
