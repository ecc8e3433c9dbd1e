"""What each release stored still opens, and its ids deal and show the same. data/README.md describes the files."""

import hashlib
import json
import pickle
import shutil

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

from helpers import DATA, INDEFATIGABLE, LANES, RULE_SETS, wander
from solitaire_agents import (
    CardPolicy,
    DQNSettings,
    ImitationSettings,
    MaskedDQN,
    Report,
    Scores,
    Settings,
    TDSettings,
    evaluate,
    load_agent,
    make_vec_env,
    resume,
    solve_deals,
)
from solitaire_env import DictObservation, Game, action_mask, winnable_deal
from tiny_runs import logged, logged_steps

FIRST, SECOND, THIRD = RELEASES = DATA / "format-1", DATA / "format-2", DATA / "release-3"
#: What each release went on to do with its own files.
EXPECTED = {release: json.loads((release / "expected.json").read_text()) for release in RELEASES}


def stored(*patterns):
    """Run a test on every stored `path` that matches a pattern, in the folder of any release."""
    paths = [path for release in RELEASES for pattern in patterns for path in sorted(release.glob(pattern))]
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.relative_to(DATA).as_posix())


every_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def unpickled(release, name):
    return pickle.loads((release / "pickles" / f"{name}.pickle").read_bytes())


def fingerprints(game_id, rules):
    parts = {
        "random": hashlib.sha256(),
        "winnable": hashlib.sha256(),
        "features": hashlib.sha256(),
        "cards": hashlib.sha256(),
    }
    for seed in [*range(20), 2**80]:
        game = Game(game_id, seed=seed, rules=rules)
        parts["random"].update(json.dumps(game.position(), sort_keys=True).encode())
        parts["winnable"].update(
            json.dumps(winnable_deal(game_id, seed, rules=rules)[0].position(), sort_keys=True).encode()
        )
        for step in range(30):
            wander(game, 5, step)
            parts["features"].update(np.round(240 * game.observe()).astype(np.uint8).tobytes())
            parts["cards"].update(game.observe("cards").tobytes())
    return {name: part.hexdigest()[:16] for name, part in parts.items()}


@pytest.mark.parametrize(("game_id", "rules"), RULE_SETS)
def test_deals_and_observations_have_not_changed(game_id, rules):
    assert fingerprints(game_id, rules) == json.loads((FIRST / "fingerprints.json").read_text())[f"{game_id} {rules}"]


def test_a_saved_game_of_the_first_release_opens():
    game = Game.load(FIRST / "game.json")
    assert (game.deal, game.move_count, game.options["rules"], game.options["redeals"]) == (617, 12, "pysol", None)


@pytest.mark.parametrize(("name", "saved"), EXPECTED[SECOND]["saved"].items(), ids=list(EXPECTED[SECOND]["saved"]))
def test_a_saved_game_opens(name, saved):
    game = Game.load(SECOND / f"{name}.json")
    assert {"options": game.options, "deal": game.deal, "position": game.position(), "moves": game.moves} == saved


@stored("report.*")
def test_a_report_opens_whole(path):
    report = Report.load(path)
    assert [report.replay(game.deal).cards for game in report.games] == [game.cards for game in report.games]
    assert (report.agent, [game.deal for game in report.games]) == ("greedy", [1, 2])
    for row, saved in zip(report.rows(), json.loads(path.with_suffix(".json").read_text())["rows"], strict=True):
        del saved["format"]
        assert {column: row[column] for column in saved} == saved


@stored("verdicts.csv")
def test_solver_rows_resume(path, tmp_path):
    survey = solve_deals(INDEFATIGABLE, range(291, 294), max_nodes=100_000, out=shutil.copy(path, tmp_path))
    assert [verdict.status for verdict in survey.verdicts] == ["winnable", "unwinnable", "winnable"]


@pytest.mark.parametrize(
    ("release", "name"), [(release, name) for release in (SECOND, THIRD) for name in EXPECTED[release]["runs"]]
)
def test_a_runs_weights_give_the_same_scores(release, name):
    game = Game(LANES, deal=2, head_start=9)
    for source in (release / name, release / name / "policy.safetensors"):
        agent = load_agent(source, LANES)
        scores = agent.values(game) if "td" in name else agent.probabilities(game)
        assert scores == pytest.approx(EXPECTED[release]["runs"][name], rel=1e-3)


@stored("run", "td-run", "dqn-run", "imitation-run", "tokens-run")
def test_an_unfinished_run_plays_and_resumes(path, tmp_path):
    folder = shutil.copytree(path, tmp_path / "run")
    stopped, game = load_agent(folder, LANES), Game(LANES, deal=2)
    assert stopped.act(game) in game.legal_moves()
    assert resume(folder).version != stopped.version
    before, after = logged(path), logged(folder)
    assert [(row["steps"], row["seconds"]) for row in after[:1]] == [(row["steps"], row["seconds"]) for row in before]
    assert int(after[-1]["steps"]) >= json.loads((path / "run.json").read_text())["settings"]["steps"]


def test_an_unfinished_folder_of_seeds_resumes(tmp_path):
    folder = shutil.copytree(THIRD / "seeds", tmp_path / "seeds")
    assert resume(folder, workers=1) == [folder / "seed0", folder / "seed1"]
    assert [logged_steps(folder / name) for name in ("seed0", "seed1")] == [[128, 256], [128, 256]]


def test_a_half_replaced_run_resumes_as_the_new_run(tmp_path):
    folder = shutil.copytree(THIRD / "half-replaced-run", tmp_path / "run")
    resume(folder)
    assert json.loads((folder / "run.json").read_text())["settings"]["seed"] == 7
    assert logged_steps(folder)[-1] == 256


def test_a_partial_json_job_keeps_its_rows_and_is_finished(tmp_path):
    shutil.copy(THIRD / "partial.json.part.jsonl", tmp_path)
    evaluate("greedy", INDEFATIGABLE, games=4, out=tmp_path / "partial.json")
    assert [game.cards for game in Report.load(tmp_path / "partial.json").games] == EXPECTED[THIRD]["partial"]
    assert [path.name for path in tmp_path.glob("partial*")] == ["partial.json"]


def test_scores_open_whole():
    for scores in (Scores.load(THIRD / "scores.json"), unpickled(THIRD, "scores")):
        assert scores.reports.keys() == EXPECTED[THIRD]["scores"].keys()
        for task, cards in EXPECTED[THIRD]["scores"].items():
            assert [[game.cards for game in report.games] for report in scores.reports[task]] == cards
        assert "mine" in scores.to_markdown()


@stored("finished-run")
def test_a_finished_run_is_loaded_by_resume(path, tmp_path):
    folder = shutil.copytree(path, tmp_path / "run")
    assert resume(folder).version == load_agent(path, LANES).version
    assert [row["steps"] for row in logged(folder)] == [row["steps"] for row in logged(path)]


@every_release
def test_a_pickled_game_opens_with_its_moves(release):
    game = unpickled(release, "game")
    assert {"position": game.position(), "moves": game.moves} == EXPECTED[release]["game"]
    assert game.rewound().position() == Game(LANES, deal=617, rules="pysol").position()


@stored(*(f"pickles/{name}env.pickle" for name in ("", "random-", "numbered-", "*vector-")))
def test_a_pickled_env_goes_on_as_it_did_in_its_release(path):
    env, trace = pickle.loads(path.read_bytes()), hashlib.sha256()
    # One trace is shorter: soon after, every move repeats a position, and its release had another loop rule there.
    for step in range(EXPECTED[path.parents[1]].get("steps", {}).get(path.stem, 150)):
        masks = action_mask(env)
        preference = (np.arange(masks.shape[-1]) * 37 + step * 11) % 101 + 1
        preference[-1] = 1
        observation, reward, terminated, truncated, _ = env.step((masks * preference).argmax(-1))
        for part in (masks, observation, reward, terminated, truncated):
            trace.update(np.asarray(part).tobytes())
        if np.ndim(terminated) == 0 and (terminated or truncated):
            env.reset()
    assert trace.hexdigest()[:16] == EXPECTED[path.parents[1]][path.stem]


@every_release
def test_a_pickled_dict_wrapper_steps(release):
    env = unpickled(release, "dict-env")
    assert env.step(45)[0] in env.observation_space


@every_release
def test_pickled_results_open(release):
    report = unpickled(release, "report")
    assert [report.replay(game.deal).cards for game in report.games] == EXPECTED[release]["report"]["cards"]
    assert "greedy" in repr(report)
    assert "greedy minus random" in repr(unpickled(release, "comparison"))
    assert "2 winnable" in repr(unpickled(release, "survey"))
    assert unpickled(release, "solution").status == "winnable"


def test_the_other_pickles_of_the_third_release_open():
    assert "first (2 seeds) minus second (2 seeds)" in repr(unpickled(THIRD, "seed-comparison"))
    assert "greedy" in str(unpickled(THIRD, "table"))
    assert unpickled(THIRD, "lost-solution").optimal
    mistake = unpickled(THIRD, "mistake")
    assert repr(mistake.move) in EXPECTED[THIRD]["mistake"]
    assert [step.move for step in unpickled(THIRD, "review")] == EXPECTED[THIRD]["review"]
    assert unpickled(THIRD, "dqn-settings") == DQNSettings(width=8)
    assert unpickled(THIRD, "imitation-settings") == ImitationSettings(width=8)


def test_the_other_pickles_of_the_second_release_open():
    assert "25.0" in repr(unpickled(SECOND, "seed-comparison"))
    assert "greedy" in str(unpickled(SECOND, "table"))
    assert unpickled(SECOND, "mistake").move == "t6-t10"
    assert unpickled(SECOND, "review")[0].best == "t11-f"
    assert not unpickled(SECOND, "text-env").step("redeal")[4]["illegal"]
    envs = unpickled(SECOND, "sb3-vec")
    assert [info["illegal"] for info in envs.step(envs.action_masks().argmax(1))[3]] == [False, False]


def test_a_pickled_text_env_and_sb3_env_step():
    text = unpickled(THIRD, "text-env")
    assert text.unwrapped.game.position() == EXPECTED[THIRD]["text-env"]
    assert not text.step("draw")[4]["illegal"]
    envs = unpickled(THIRD, "sb3-vec")
    assert [info["illegal"] for info in envs.step(np.array([45, 45]))[3]] == [False, False]


@pytest.mark.parametrize("release", [SECOND, THIRD], ids=lambda release: release.name)
def test_pickled_states_and_settings_open(release):
    states = unpickled(release, "states")
    assert [states.game(index).position() for index in range(len(states))] == EXPECTED[release]["states"]
    assert len(states.step(states.action_masks().argmax(1))) == len(states)
    ppo, td = unpickled(release, "settings"), unpickled(release, "td-settings")
    assert (type(ppo), ppo.width, ppo.n_envs, type(td), td.width) == (Settings, 8, 125, TDSettings, 64)
    assert "width=8" in repr(ppo)


@stored("pickles/*-agent.pickle")
def test_a_pickled_agent_plays_the_same_move(path):
    release = path.parents[1]
    assert unpickled(release, path.stem).act(unpickled(release, "game")) == EXPECTED[release]["agents"][path.stem]


@every_release
def test_stored_specs_make_their_envs(release):
    env = gym.make(EnvSpec.from_json((release / "spec.json").read_text()))
    env.reset()
    assert (env.unwrapped.game.deal, env.unwrapped.game.options["rules"]) == (3, "rows")
    env = gym.make(EnvSpec.from_json((release / "dict-spec.json").read_text()))
    assert env.reset()[0].keys() == {"action_mask", "observations"}


@stored("*.zip")
def test_an_sb3_zip_with_one_of_our_policies_plays_the_same_moves(path):
    model = {"masked-dqn": MaskedDQN, "masked-policy": PPO}.get(path.stem, MaskablePPO).load(path)
    report = evaluate(model, INDEFATIGABLE, [1], max_episode_steps=20)
    assert report.games[0].moves == EXPECTED[path.parent][path.stem]


def test_a_zip_with_keywords_that_are_now_refused_can_be_saved_again(tmp_path):
    model = MaskablePPO.load(THIRD / "card-policy.zip")
    assert "net_arch" in model.policy_kwargs
    model.save(tmp_path / "again.zip")
    assert type(MaskablePPO.load(tmp_path / "again.zip").policy) is CardPolicy


def test_a_stored_dqn_learns_on_from_its_replay_buffer_with_the_schedules_that_it_had():
    env = DictObservation(make_vec_env(INDEFATIGABLE, 2, observation="cards"))
    model = MaskedDQN.load(THIRD / "masked-dqn.zip", env)
    model.load_replay_buffer(THIRD / "pickles" / "replay-buffer.pickle")
    assert model.learn(16, reset_num_timesteps=False).replay_buffer.size() == 24
    assert (model.lr_schedule(0.0), model.exploration_fraction, model.train_freq.frequency) == (0.0, 0.2, 4)
