"""Stable-Baselines3 on the single env and on the batched engine."""

import warnings

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3 import PPO
from stable_baselines3.common import env_util
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecMonitor, VecNormalize

from helpers import IDS, INDEFATIGABLE, LANES, assert_same, indefatigable, label, sample
from solitaire_agents import CardPolicy, evaluate, make_vec_env
from solitaire_env import Game, action_mask

QUICK = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "seed": 0}
each_id = pytest.mark.parametrize("game_id", IDS)


@each_id
@pytest.mark.parametrize("observation", ["features", "cards"])
def test_sb3s_checker_passes_without_a_warning(game_id, observation):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(game_id, observation=observation, render_mode="rgb_array"), skip_render_check=False)


@each_id
@pytest.mark.parametrize("policy", ["MlpPolicy", CardPolicy])
def test_maskable_ppo_learns_with_no_wrapper(game_id, policy, tmp_path):
    model = MaskablePPO(policy, gym.make(game_id, illegal="raise"), **QUICK)
    callback = MaskableEvalCallback(
        Monitor(gym.make(game_id, illegal="raise")), n_eval_episodes=1, eval_freq=64, verbose=0
    )
    model.learn(64, callback=callback)
    assert np.isfinite(callback.last_mean_reward)
    model.save(tmp_path / "model")
    assert torch.equal(MaskablePPO.load(tmp_path / "model").policy.value_net.weight, model.policy.value_net.weight)


def test_card_policy_refuses_the_cards_observation():
    with pytest.raises(ValueError, match="observation='features'"):
        MaskablePPO(CardPolicy, gym.make(LANES, observation="cards"))


def test_card_policy_treats_all_piles_alike():
    policy = MaskablePPO(CardPolicy, gym.make(INDEFATIGABLE), seed=0).policy
    game = Game(INDEFATIGABLE, deal=1)
    turned = Game(INDEFATIGABLE, position=game.position() | {"tableau": game.position()["tableau"][::-1]})
    first, second = policy.mlp_extractor.forward_actor(torch.tensor(np.stack([game.observe(), turned.observe()])))
    assert torch.allclose(first[:-1].view(12, 13)[:, :12], second[:-1].view(12, 13)[:, :12].flip(0, 1), atol=1e-5)
    assert first.std() > 1e-3


def test_subprocess_workers_with_the_prefixed_id():
    envs = env_util.make_vec_env(
        f"solitaire_env:{LANES}", 2, vec_env_cls=SubprocVecEnv, env_kwargs={"illegal": "raise"}
    )
    try:
        assert MaskablePPO("MlpPolicy", envs, **QUICK).learn(64).num_timesteps == 64
        assert envs.get_images()[0].ndim == 3
    finally:
        envs.close()


def test_plain_ppo_is_warned_that_it_ignores_the_mask():
    with pytest.warns(UserWarning, match="MaskablePPO"):
        model = PPO("MlpPolicy", gym.make(INDEFATIGABLE), **QUICK).learn(160)
    with pytest.warns(UserWarning, match="PPO tried .* illegal moves"):
        assert evaluate(model, INDEFATIGABLE, games=2, max_episode_steps=5).illegal_moves > 0


@pytest.mark.parametrize("observation", ["features", "cards"])
def test_evaluate_takes_an_sb3_model(observation):
    model = MaskablePPO("MlpPolicy", gym.make(LANES, observation=observation), **QUICK)
    report = evaluate(model, LANES, games=3)
    assert (report.illegal_moves, all(report.replay(deal).lost for deal in (1, 2, 3))) == (0, True)
    with pytest.raises(ValueError, match="another game or observation"):
        evaluate(model, INDEFATIGABLE, games=1)


def without_clock(result):
    for info in result[3]:
        info.get("episode", {}).pop("t", None)
    return result


@pytest.mark.parametrize(
    ("game_id", "options"),
    [
        (LANES, {"observation": "cards"}),
        (INDEFATIGABLE, {"no_repeat": True, "max_episode_steps": 20, "deals": "winnable"}),
    ],
    ids=label,
)
def test_the_adapter_equals_dummy_vec_env(game_id, options):
    ours = make_vec_env(game_id, 4, seed=3, num_threads=2, **options)
    theirs = env_util.make_vec_env(game_id, 4, seed=3, env_kwargs=options)
    generator, endings = np.random.default_rng(0), 0
    assert_same(ours.reset(), theirs.reset())
    for _ in range(300):
        assert_same((action_mask(ours), ours.reset_infos), (action_mask(theirs), theirs.reset_infos))
        actions = sample(action_mask(ours), generator)
        result = without_clock(ours.step(actions))
        assert_same(result, without_clock(theirs.step(actions)))
        endings += result[2].sum()
    assert endings >= 4


def test_a_win_on_the_last_allowed_step_is_a_win():
    envs = make_vec_env(INDEFATIGABLE, 2, max_episode_steps=1)
    envs.set_options({"position": indefatigable("KD", tops="KC KS KH QD").position()})
    envs.reset()
    _, _, dones, infos = envs.step(np.array([12, 1]))
    assert dones.all()
    assert [(info["is_success"], info["TimeLimit.truncated"]) for info in infos] == [(True, False), (False, True)]


def test_the_adapter_trains_under_vec_monitor_and_vec_normalize():
    envs = VecNormalize(VecMonitor(make_vec_env(INDEFATIGABLE, 8, seed=0, illegal="raise", max_episode_steps=20)))
    model = MaskablePPO("MlpPolicy", envs, **QUICK).learn(256)
    assert len(model.ep_info_buffer) >= 8
    assert envs.obs_rms.count > 256
