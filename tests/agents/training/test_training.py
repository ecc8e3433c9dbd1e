"""The trainer, its run folders and its weights."""

import json
import pickle
import random
import shlex
import shutil
import subprocess
from collections import UserList
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import solitaire_env
from helpers import INDEFATIGABLE, LANES, command, lines_in, sample, wait_for
from solitaire_agents import evaluate, load_agent, resume, train, train_seeds
from solitaire_agents.cli import build_parser, main
from solitaire_agents.common.processes import background_worker
from solitaire_agents.common.run_info import read_run
from solitaire_agents.sb3.policy_files import read_tensors, write_tensors
from solitaire_agents.training import evaluations, trainer
from solitaire_agents.training.config import RunConfig, accepted_names
from solitaire_agents.training.envs import Shaping, TrainingEnv
from solitaire_agents.training.held_out import held_out_games
from solitaire_agents.training.run_folder import read_config
from solitaire_env import Game, action_mask
from solitaire_env.env.batch import Batch
from solitaire_env.env.options import EnvOptions
from tiny_runs import FLAGS, TINY, history, logged_steps

ORIGINAL = TINY | {"rules": "pysol", "no_repeat": False, "skip_forced": False, "deals": range(20_000, 20_100)}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "first"
    train(LANES, 512, 3, folder, **ORIGINAL)
    return folder


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "first")


def test_a_short_run_clearly_beats_greedy():
    agent = train(INDEFATIGABLE, 96_000, width=32, layers=1, evaluations=0)
    deals = range(20_001, 20_151)
    assert (
        evaluate(agent, INDEFATIGABLE, deals).win_interval[0] > evaluate("greedy", INDEFATIGABLE, deals).win_interval[1]
    )


def test_a_run_keeps_its_settings_logs_and_curve(run):
    saved = json.loads((run / "run.json").read_text())
    assert (saved["format"], saved["options"]["rules"], saved["settings"]["seed"]) == (3, "pysol", 3)
    assert saved["versions"]["torch"].startswith(torch.__version__.partition("+")[0])
    assert saved["versions"]["solitaire-env"] == solitaire_env.__version__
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
    env = TrainingEnv(Batch(EnvOptions.of(INDEFATIGABLE, {}), 16, 1, 500), Shaping(1, win_bonus=10, sure_cards=6))
    env.seed(0)
    env.reset()
    generator, returns, lengths, cut = np.random.default_rng(0), np.zeros(16), np.zeros(16), set()
    for _ in range(150):
        observations, rewards, dones, infos = env.step(sample(action_mask(env), generator))
        returns += rewards
        lengths += 1
        for index in np.flatnonzero(dones):
            assert infos[index]["episode"]["l"] == lengths[index]
            assert infos[index]["episode"]["r"] == returns[index] - 10 * infos[index]["is_success"]
            if infos[index].get("sure_win"):
                fresh = env.get_attr("game", int(index))[0]
                assert (returns[index], fresh.cards) == (48 + 10, 4)
                assert np.array_equal(observations[index], fresh.observe())
                cut.add(index)
            returns[index] = lengths[index] = 0
    assert cut == set(range(16)) - {0, 8}


def test_the_mlp_policy_trains_on_cards(tmp_path):
    agent = train(LANES, 128, out=tmp_path / "run", observation="cards", **TINY)
    assert evaluate(tmp_path / "run", LANES, games=2).games == evaluate(agent, LANES, games=2).games


@pytest.mark.manual
def test_a_killed_run_resumes_from_its_checkpoint(tmp_path):
    folder = tmp_path / "run"
    with subprocess.Popen(
        command("train", LANES, "--steps", 2560, "--checkpoint-seconds", 0, "--out", folder, *FLAGS)
    ) as process:
        wait_for(lambda: lines_in(folder / "progress.csv") > 2, process)
        process.kill()
    before = read_tensors(folder / "checkpoint.safetensors")[1]
    assert 0 < before["steps"] < 2560
    resume(folder)
    tensors, after = read_tensors(folder / "checkpoint.safetensors")
    assert after["history"][: len(before["history"])] == before["history"]
    assert logged_steps(folder) == list(range(128, 2561, 128))
    # 20 updates of two batches each. SOAP makes no step with its first gradient.
    assert tensors["optimizer/0/step"] == 20 * 2 - 1


def test_a_time_limit_leaves_a_run_to_resume(tmp_path):
    train(LANES, 384, out=tmp_path / "run", minutes=0, **TINY)
    assert logged_steps(tmp_path / "run") == [128]
    assert resume(tmp_path / "run").version == resume(tmp_path / "run").version
    assert logged_steps(tmp_path / "run") == [128, 256, 384]


def test_start_from_takes_the_weights_of_a_run(run):
    assert train(LANES, 128, start_from=run, learning_rate=0, **TINY).version == load_agent(run, LANES).version
    with pytest.raises(ValueError, match="this kind, width and layers"):
        train(LANES, 128, start_from=run, width=16)


def test_start_from_takes_what_the_run_had_unless_told_otherwise(run, tmp_path, no_curve):
    words = ["--start-from", str(run), "--steps", "128", "--gamma", "0.5", "--games", "0"]
    assert main(["train", *words, "--out", str(tmp_path / "next")]) == 0
    before, after = read_config(run), read_config(tmp_path / "next")
    assert (after.options, after.settings) == (
        before.options,
        before.with_settings(steps=128, gamma=0.5, seed=0).settings,
    )
    train("ShadyLanesEasy-v0", 128, out=tmp_path / "easy", start_from=run / "policy.safetensors", deals="random")
    easy = read_config(tmp_path / "easy")
    assert (easy.options["rules"], easy.options["head_start"], easy.settings.width) == ("standard", 8, 8)


def test_start_from_takes_the_network_of_shipped_weights_and_of_a_lone_file(run, tmp_path):
    unsized = {name: value for name, value in TINY.items() if name not in ("width", "layers")}
    for source in ("ppo", shutil.copy(run / "policy.safetensors", tmp_path)):
        agent = train(LANES, 128, start_from=source, learning_rate=0, **unsized)
        assert agent.network.shape == load_agent(source, LANES).network.shape


def test_a_finished_run_is_untouched_unless_it_is_given_more_steps(run, no_curve):
    def times():
        return {path: path.stat().st_mtime_ns for path in (run, *run.rglob("*"))}

    before = times()
    assert resume(run).version == resume(run, steps=512).version == load_agent(run, LANES).version
    with pytest.raises(ValueError, match="for 128 more, ask for 640"):
        resume(run, steps=128)
    assert times() == before
    assert main(["train", "--resume", str(run), "--steps", "768", "--games", "0"]) == 0
    assert logged_steps(run) == list(range(128, 769, 128))
    assert (read_config(run).settings.steps, read_config(run).extended) == (768, ({"at": 512, "from": 512},))
    assert train(LANES, 512, 3, run, **ORIGINAL).trained_with["steps_done"] == 768


def test_a_folder_with_other_files_is_used_but_not_one_with_a_runs(tmp_path, no_curve):
    others = ["train.log", ".gitkeep", ".DS_Store", ".hydra/config.yaml", "wandb/debug.log", ".my-notes.tmp"]
    for name in [*others, "progress.csv"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("mine")
    with pytest.raises(ValueError, match=r"contains progress\.csv but no run\.json"):
        train(LANES, 128, out=tmp_path, overwrite=True, **TINY)
    (tmp_path / "progress.csv").unlink()
    train(LANES, 128, out=tmp_path, **TINY)
    assert {(tmp_path / name).read_text() for name in others} == {"mine"}


def draw():
    return random.random(), np.random.rand(), torch.rand(1).item()


def test_the_callers_generators_are_as_they_were(run, no_curve):
    def seed():
        random.seed(1), np.random.seed(2), torch.manual_seed(3)

    seed()
    expected = draw()
    seed()
    train(LANES, 128, **TINY)
    resume(run, steps=640)
    train_seeds(LANES, [0], run.parent / "seeds", steps=128, **TINY)
    assert draw() == expected


def test_runs_in_threads_each_get_the_weights_of_their_seed():
    def version(seed):
        return train(LANES, 384, seed, **TINY | {"evaluations": 0}).version

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(version, [0, 1])) == [version(0), version(1)]


def test_numbers_and_lists_are_taken_as_yaml_numpy_and_sweeps_give_them(tmp_path, no_curve):
    loose = {"learning_rate": "1e-3", "head_start": UserList([5, np.int64(7)]), "deals": UserList([20_001, 20_002])}
    train(LANES, 1e2, np.int64(1), tmp_path / "a", bfloat16=False, no_repeat=False, **loose, **TINY)
    words = "--steps=1e+02 --seed=1.0 --learning_rate=0.001 --head_start=[5,7] --deals=[20001,20002] --bfloat16=False"
    words += " --no_repeat=false --when_stuck False --skip_forced=True --overwrite=False --games 0"
    assert main(["train", LANES, *words.split(), "--out", str(tmp_path / "b"), *FLAGS]) == 0
    plain = {"steps": 100, "seed": 1, "learning_rate": 0.001, "head_start": (5, 7), "deals": [20_001, 20_002]}
    expected = RunConfig.of(LANES, "ppo", plain | TINY | {"bfloat16": False, "no_repeat": False})
    assert read_config(tmp_path / "a") == read_config(tmp_path / "b") == expected


def test_a_run_is_never_overwritten_unasked(run):
    before = (run / "policy.safetensors").read_bytes()
    with pytest.raises(ValueError, match="already holds another run: its rules"):
        train(LANES, 128, out=run, **TINY)
    with pytest.raises(ValueError, match="cannot be used"):
        train(LANES, 128, out=run, overwrite=True, device="abacus", **TINY)
    with pytest.raises(ValueError, match="but no run"):
        train(LANES, 128, out=run.parent, overwrite=True, **TINY)
    assert (run / "policy.safetensors").read_bytes() == before
    assert list(run.parent.iterdir()) == [run]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"steps": 0}, "steps must be"),
        ({"gamma": float("nan")}, "gamma must be"),
        ({"deals": range(9000, 20_000)}, "the benchmark"),
        ({"deals": [20_000, 5]}, "the benchmark"),
        ({"observation": "cards", "policy": "cards"}, "observation='features'"),
        ({"deals": [Game(LANES, deal=7)]}, "the benchmark"),
        ({"head_start": 12}, "head_start must be"),
        ({"head_start": 7, "sure_cards": 14}, "more than the 56 cards"),
        ({"sure_cards": 105}, "at most 104"),
        ({"teacher": "greedy"}, "that is for imitation"),
        ({"algorithm": "sarsa"}, "algorithm must be"),
        ({"callback": 3}, "a callback is"),
        ({"wrapper": lambda venv: None}, "wrapper must return"),
        ({"policy": dict}, "subclass of sb3-contrib's"),
        ({"policy": "mlp", "width": 8, "policy_kwargs": {"net_arch": [4]}}, "would be ignored"),
        ({"width": 8, "policy_kwargs": {"width": 4}}, "given twice"),
        ({"start_from": 3}, "start_from is"),
        ({"start_from": "greedy"}, "not a trained policy"),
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


@pytest.mark.parametrize(
    "options",
    [
        {"deals": range(20_001, 1_010_000, 2), "deal_order": "random"},
        {"deals": range(30_000, 20_000, -3)},
        {"deals": [20_005, 20_001]},
        {"head_start": 7},
        {"head_start": (5, 9), "win_bonus": 0},
        {"observation": "cards", "no_repeat": False},
    ],
    ids=str,
)
def test_the_saved_command_has_the_same_config(options):
    config = RunConfig.of(LANES, "ppo", options)
    typed = vars(build_parser().parse_args(shlex.split(config.command)[1:]))
    given = {name: typed[name] for name in typed.keys() & set(accepted_names("ppo"))}
    assert RunConfig.of(typed["game"], "ppo", given) == config


def test_a_run_trains_on_its_head_starts_and_resumes(tmp_path):
    cards = []
    train(LANES, 256, out=tmp_path, head_start=(10, 11), minutes=0, **TINY)
    resume(
        tmp_path, callback=lambda _locals, _globals: cards.extend(info["cards"] for info in _locals["infos"]) or True
    )
    assert 80 <= min(cards) < 88 < max(cards)
    assert (read_config(tmp_path).settings.win_bonus, RunConfig.of(LANES, "ppo", {}).settings.win_bonus) == (3, 0)


def test_the_runs_own_evaluation_scores_as_its_agent_plays():
    rows = []
    agent = train(LANES, 128, callback=rows.append, no_repeat=False, **TINY | {"eval_games": 20, "head_start": 9})
    games = held_out_games(EnvOptions.of(LANES, {"head_start": 9}), 20)
    for game in games:
        while not (game.won or game.lost or game.move_count == 1000):
            game.play(agent.act(game))
    played = np.mean([(game.won, game.cards) for game in games], axis=0)
    assert (rows[-1]["eval_win_rate"], rows[-1]["eval_mean_cards"]) == pytest.approx(played)


@pytest.mark.parametrize("worker", ["slow", "dead", pytest.param("real", marks=pytest.mark.manual)])
def test_evaluations_in_a_second_process_change_no_weight_and_no_row(tmp_path, monkeypatch, no_curve, worker):
    class Late(Future):
        def __init__(self, task):
            super().__init__()
            self.task = task

        def result(self):
            if worker == "dead":
                raise BrokenExecutor
            return pickle.loads(pickle.dumps(self.task))()

    @contextmanager
    def counting_worker():
        with background_worker() if worker == "real" else nullcontext(Late) as submit:
            yield lambda task: sent.append(task) or submit(task)

    sent = []
    settings = TINY | {"evaluations": 4, "head_start": 10}
    alone = train(LANES, 512, out=tmp_path / "alone", **settings)
    monkeypatch.setattr(trainer, "all_cores", lambda: 2)
    monkeypatch.setattr(trainer.multiprocessing, "parent_process", lambda: None)
    monkeypatch.setattr(evaluations, "_START_SECONDS", 0)
    monkeypatch.setattr(evaluations, "background_worker", counting_worker)
    assert train(LANES, 512, out=tmp_path / "helped", **settings).version == alone.version
    assert len(sent) == 2
    helped, expected = ([row | {"seconds": 0} for row in history(tmp_path / name)] for name in ("helped", "alone"))
    assert helped == expected
    board = EventAccumulator(str(tmp_path / "helped" / "tensorboard")).Reload()
    assert [event.step for event in board.Scalars("eval/mean_cards")] == [128, 256, 384, 512]


def test_the_advice_names_a_run_that_is_called_like_an_agent(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["train", "shady-lanes", "--out", "ppo", "--steps", "128", "--games", "2", *FLAGS]) == 0
    printed = capsys.readouterr().out
    (advised,) = shlex.split(printed.splitlines()[0].partition("--agent")[2])
    assert load_agent(advised, LANES).version == load_agent(tmp_path / "ppo", LANES).version
    assert "--head-start 7" in printed.splitlines()[-1]


def test_agents_with_no_folder_are_named_apart_from_each_other_and_the_shipped_one():
    assert len({"ppo", *(train(LANES, 128, seed, **TINY).name for seed in (0, 1))}) == 3


def test_settings_that_need_too_much_memory_are_named_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr("os.sysconf", {"SC_PHYS_PAGES": 500_000, "SC_PAGE_SIZE": 4096}.get, raising=False)
    with pytest.raises(MemoryError, match="lower batch_size, width or layers"):
        train(INDEFATIGABLE, out=tmp_path / "run", n_envs=8192, n_steps=8, width=384, batch_size=65_536)
    with pytest.raises(MemoryError, match="lower n_envs or n_steps"):
        train(LANES, out=tmp_path / "run", n_envs=8192, n_steps=128)
    assert not (tmp_path / "run").exists()


def test_a_run_counts_its_forced_moves_and_those_behind_its_first_weights(tmp_path, no_curve):
    moves = []

    def count(local, _):
        moves.append(local["env"].batch.move_count)
        return True

    train(LANES, 256, out=tmp_path / "first", callback=count, **TINY)
    first = read_run(tmp_path / "first")
    assert [row["moves"] for row in history(tmp_path / "first")] == [moves[15], moves[31]]
    assert (first["moves"], first["prior_moves"], first["steps_done"]) == (moves[-1], 0, 256)
    assert first["moves"] > 256
    second = train(LANES, 128, start_from=tmp_path / "first", skip_forced=False).trained_with
    assert (second["moves"], second["prior_moves"]) == (128, first["moves"])
