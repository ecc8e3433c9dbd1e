"""What the first release fixed for good: its files, and what its ids deal and show."""

import hashlib
import importlib
import json
import pickle
import shutil

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from sb3_contrib import MaskablePPO

from helpers import DATA, INDEFATIGABLE, LANES, RULE_SETS, wander
from solitaire_agents import Report, evaluate, load_agent, resume, solve_deals
from solitaire_env import Game, action_mask, winnable_deal

STORED = DATA / "format-1"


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
    assert fingerprints(game_id, rules) == json.loads((STORED / "fingerprints.json").read_text())[f"{game_id} {rules}"]


def test_a_saved_game_opens():
    game = Game.load(STORED / "game.json")
    assert (game.deal, game.move_count, game.options["rules"], game.options["redeals"]) == (617, 12, "pysol", None)


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl"])
def test_a_report_opens(suffix):
    report = Report.load(STORED / f"report.{suffix}")
    assert [report.replay(game.deal).cards for game in report.games] == [game.cards for game in report.games]
    assert (report.agent, [game.deal for game in report.games]) == ("greedy", [1, 2])


def test_solver_rows_resume(tmp_path):
    path = shutil.copy(STORED / "verdicts.csv", tmp_path)
    survey = solve_deals(INDEFATIGABLE, range(291, 294), max_nodes=100_000, out=path)
    assert [verdict.status for verdict in survey.verdicts] == ["winnable", "unwinnable", "winnable"]


def test_a_run_plays_and_resumes(tmp_path):
    folder = shutil.copytree(STORED / "run", tmp_path / "run")
    stopped, game = load_agent(folder, LANES), Game(LANES, deal=2)
    assert stopped.act(game) in game.legal_moves()
    assert resume(folder).version != stopped.version


EXPECTED = json.loads((STORED / "expected.json").read_text())
NAMES = json.loads((STORED / "names.json").read_text())


def unpickled(name):
    return pickle.loads((STORED / "pickles" / f"{name}.pickle").read_bytes())


def test_a_pickled_game_opens_with_its_moves():
    game = unpickled("game")
    assert {"position": game.position(), "moves": game.moves} == EXPECTED["game"]
    assert game.rewound().position() == Game(LANES, deal=617, rules="pysol").position()


@pytest.mark.parametrize("name", ["env", "random-env", "vector-env", "numbered-vector-env"])
def test_a_pickled_env_goes_on_as_it_did_in_the_first_release(name):
    env, trace = unpickled(name), hashlib.sha256()
    for step in range(150):
        masks = action_mask(env)
        preference = (np.arange(masks.shape[-1]) * 37 + step * 11) % 101 + 1
        preference[-1] = 1
        observation, reward, terminated, truncated, _ = env.step((masks * preference).argmax(-1))
        for part in (masks, observation, reward, terminated, truncated):
            trace.update(np.asarray(part).tobytes())
        if np.ndim(terminated) == 0 and (terminated or truncated):
            env.reset()
    assert trace.hexdigest()[:16] == EXPECTED[name]


def test_a_pickled_dict_wrapper_steps():
    env = unpickled("dict-env")
    assert env.step(45)[0] in env.observation_space


def test_pickled_results_open():
    report = unpickled("report")
    assert [report.replay(game.deal).cards for game in report.games] == EXPECTED["report"]["cards"]
    assert "greedy" in repr(report)
    assert "greedy minus random" in repr(unpickled("comparison"))
    assert "2 winnable" in repr(unpickled("survey"))
    assert unpickled("solution").status == "winnable"


@pytest.mark.parametrize("name", EXPECTED["agents"])
def test_a_pickled_agent_plays_the_same_move(name):
    assert unpickled(name).act(unpickled("game")) == EXPECTED["agents"][name]


def test_stored_specs_make_their_envs():
    env = gym.make(EnvSpec.from_json((STORED / "spec.json").read_text()))
    env.reset()
    assert (env.unwrapped.game.deal, env.unwrapped.game.options["rules"]) == (3, "rows")
    env = gym.make(EnvSpec.from_json((STORED / "dict-spec.json").read_text()))
    assert env.reset()[0].keys() == {"action_mask", "observations"}


def test_an_sb3_zip_with_card_policy_plays_the_same_moves():
    report = evaluate(MaskablePPO.load(STORED / "card-policy.zip"), INDEFATIGABLE, [1], max_episode_steps=20)
    assert report.games[0].moves == EXPECTED["card-policy"]


@pytest.mark.parametrize("module", NAMES)
def test_every_name_is_still_at_its_import_path(module):
    if module.endswith(("cluster", "rllib_example")):
        pytest.importorskip("ray.rllib")
    assert [name for name in NAMES[module].split() if not hasattr(importlib.import_module(module), name)] == []
