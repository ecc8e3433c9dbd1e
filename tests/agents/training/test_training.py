"""The trainer, its run folders and its weights."""

import csv
import json
import shlex
import shutil
import subprocess

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from helpers import INDEFATIGABLE, LANES, command, lines_in, sample, wait_for
from solitaire_agents import evaluate, load_agent, resume, train
from solitaire_agents.cli import main
from solitaire_agents.policy.weight_files import read_tensors, write_tensors
from solitaire_agents.training.runs import Plan
from solitaire_agents.training.shaping import TrainingEnv
from solitaire_env import action_mask

TINY = {"n_envs": 8, "n_steps": 16, "batch_size": 64, "width": 8, "layers": 1, "evaluations": 1, "eval_games": 2}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "first"
    train(LANES, 512, 3, folder, rules="pysol", no_repeat=False, skip_forced=False, deals=range(20_000, 20_100), **TINY)
    return folder


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "first")


def logged_steps(folder):
    with (folder / "progress.csv").open() as file:
        return [int(row["steps"]) for row in csv.DictReader(file)]


def test_a_short_run_clearly_beats_greedy():
    agent = train(INDEFATIGABLE, 96_000, width=32, layers=1, evaluations=0)
    deals = range(20_001, 20_151)
    assert (
        evaluate(agent, INDEFATIGABLE, deals).win_interval[0] > evaluate("greedy", INDEFATIGABLE, deals).win_interval[1]
    )


def test_a_run_keeps_its_settings_logs_and_curve(run):
    saved = json.loads((run / "run.json").read_text())
    assert (saved["format"], saved["options"]["rules"], saved["settings"]["seed"]) == (1, "pysol", 3)
    board = EventAccumulator(str(run / "tensorboard")).Reload()
    assert logged_steps(run) == [event.step for event in board.Scalars("train/value_loss")] == [128, 256, 384, 512]
    assert [event.step for event in board.Scalars("eval/mean_cards")] == [512]
    assert (run / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_the_saved_command_makes_the_same_weights_again(run, tmp_path):
    words = shlex.split(json.loads((run / "run.json").read_text())["command"])[1:]
    assert main([*words, "--out", str(tmp_path / "again"), "--games", "2"]) == 0
    assert load_agent(tmp_path / "again", LANES).version == load_agent(run, LANES).version


def test_the_weights_do_not_depend_on_the_threads_that_torch_had_before():
    versions = set()
    for threads in (2, 1):
        torch.set_num_threads(threads)
        versions.add(train(LANES, 128, **TINY | {"width": 64, "evaluations": 0}).version)
    assert len(versions) == 1


def test_sure_cards_cuts_most_games_short_and_pays_them_as_wins():
    env = TrainingEnv(Plan.of(INDEFATIGABLE, {"n_envs": 16, "sure_cards": 6, "reward_scale": 1, "win_bonus": 10}))
    env.seed(0)
    env.reset()
    generator, returns, cut = np.random.default_rng(0), np.zeros(16), set()
    for _ in range(150):
        observations, rewards, dones, infos = env.step(sample(action_mask(env), generator))
        returns += rewards
        for index in np.flatnonzero(dones):
            if "episode" not in infos[index]:
                fresh = env.get_attr("game", int(index))[0]
                assert (returns[index], fresh.cards) == (48 + 10, 4)
                assert np.array_equal(observations[index], fresh.observe())
                cut.add(index)
            returns[index] = 0
    assert cut == set(range(16)) - {0, 8}


def test_the_mlp_policy_trains_on_cards(tmp_path):
    agent = train(LANES, 128, out=tmp_path / "run", observation="cards", **TINY)
    assert evaluate(tmp_path / "run", LANES, games=2).games == evaluate(agent, LANES, games=2).games


def test_a_killed_run_resumes_from_its_checkpoint(tmp_path):
    flags = [word for name, value in TINY.items() for word in (f"--{name.replace('_', '-')}", value)]
    folder = tmp_path / "run"
    with subprocess.Popen(
        command("train", LANES, "--steps", 2560, "--checkpoint-seconds", 0, "--out", folder, *flags)
    ) as process:
        wait_for(lambda: lines_in(folder / "progress.csv") > 2, process)
        process.kill()
    before = read_tensors(folder / "checkpoint.safetensors")[1]
    assert 0 < before["steps"] < 2560
    resume(folder)
    tensors, after = read_tensors(folder / "checkpoint.safetensors")
    assert after["history"][: len(before["history"])] == before["history"]
    assert logged_steps(folder) == list(range(128, 2561, 128))
    assert tensors["optimizer/0/step"] == 20 * 2 * 2


def test_a_time_limit_leaves_a_run_to_resume(tmp_path):
    train(LANES, 384, out=tmp_path / "run", minutes=0, **TINY)
    assert logged_steps(tmp_path / "run") == [128]
    assert resume(tmp_path / "run").version == resume(tmp_path / "run").version
    assert logged_steps(tmp_path / "run") == [128, 256, 384]


def test_start_from_takes_the_weights_of_a_run(run):
    assert train(LANES, 128, start_from=run, learning_rate=0, **TINY).version == load_agent(run, LANES).version
    with pytest.raises(ValueError, match="this kind, width and layers"):
        train(LANES, 128, start_from=run)


def test_a_run_is_never_overwritten_unasked(run):
    (run / "notes.txt").write_text("mine")
    before = (run / "policy.safetensors").read_bytes()
    with pytest.raises(ValueError, match="already holds a run"):
        train(LANES, 128, out=run, **TINY)
    with pytest.raises(ValueError, match="cannot be used"):
        train(LANES, 128, out=run, overwrite=True, device="abacus", **TINY)
    with pytest.raises(ValueError, match="neither empty nor a run"):
        train(LANES, 128, out=run.parent, overwrite=True, **TINY)
    assert (run / "policy.safetensors").read_bytes() == before
    train(LANES, 128, out=run, overwrite=True, **TINY)
    assert (logged_steps(run), (run / "notes.txt").read_text()) == ([128], "mine")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"steps": 0}, "steps must be"),
        ({"gamma": float("nan")}, "gamma must be"),
        ({"deals": range(9000, 20_000)}, "the benchmark"),
        ({"deals": [20_000, 5]}, "the benchmark"),
        ({"observation": "cards", "policy": "cards"}, "observation='features'"),
        ({"learning_rat": 1}, "unknown option 'learning_rat'"),
    ],
)
def test_bad_settings_are_refused_before_a_folder_is_made(tmp_path, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        train(LANES, out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_weights_that_do_not_fit_get_a_clear_error(run):
    with pytest.raises(ValueError, match="weights for ShadyLanes-v0, not for Indefatigable-v0"):
        load_agent(run, INDEFATIGABLE)
    with pytest.raises(ValueError, match="weights are for ShadyLanes-v0"):
        evaluate(load_agent(run, LANES), INDEFATIGABLE, games=1)
    with pytest.raises(ValueError, match="observation='features', not 'cards'"):
        load_agent(run, LANES, observation="cards")
    with pytest.raises(ValueError, match="no agent or run folder"):
        load_agent(run / "nowhere", LANES)
    with pytest.raises(ValueError, match="not a trained run"):
        load_agent(run.parent, LANES)


def test_damaged_weights_get_a_clear_error(run):
    path = run / "policy.safetensors"
    tensors, notes = read_tensors(path)
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(ValueError, match="cut off"):
        load_agent(run, LANES)
    write_tensors(path, tensors, notes | {"format": 2})
    with pytest.raises(ValueError, match="newer"):
        load_agent(run, LANES)
    write_tensors(path, tensors | {"value_net.bias": torch.zeros(3)}, notes)
    with pytest.raises(ValueError, match="do not fit"):
        load_agent(run, LANES)


def test_a_pickle_is_never_run(run):
    class Trap:
        def __reduce__(self):
            return (run / "sprung").mkdir, ()

    torch.save(Trap(), run / "policy.safetensors")
    with pytest.raises(ValueError, match="not a safetensors file"):
        load_agent(run, LANES)
    assert not (run / "sprung").exists()
