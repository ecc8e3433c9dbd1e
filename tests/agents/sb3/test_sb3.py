"""Stable-Baselines3 on the single env and on the batched engine."""

import warnings

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3 import PPO
from stable_baselines3.common import env_util
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecMonitor, VecNormalize

from helpers import IDS, INDEFATIGABLE, LANES, assert_same, indefatigable, label, sample
from solitaire_agents import CardPolicy, evaluate, make_vec_env
from solitaire_env import DictObservation, Game, action_mask

QUICK = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "seed": 0}
every_id = pytest.mark.parametrize("game_id", IDS)


@every_id
@pytest.mark.parametrize("observation", ["features", "cards"])
def test_sb3s_checker_passes_without_a_warning(game_id, observation):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(game_id, observation=observation, render_mode="rgb_array"), skip_render_check=False)


@every_id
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
    assert evaluate(model, INDEFATIGABLE, games=2).illegal_moves == 0
    with pytest.warns(UserWarning, match="PPO tried .* illegal moves"):
        assert evaluate(model, INDEFATIGABLE, games=2, max_episode_steps=5, no_repeat=False).illegal_moves > 0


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
        (INDEFATIGABLE, {"max_episode_steps": 20, "deals": "winnable"}),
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
    with pytest.warns(UserWarning, match="already wrapped"):
        envs = VecNormalize(VecMonitor(make_vec_env(INDEFATIGABLE, 8, seed=0, illegal="raise", max_episode_steps=20)))
    model = MaskablePPO("MlpPolicy", envs, **QUICK).learn(256)
    assert len(model.ep_info_buffer) >= 8
    assert envs.obs_rms.count > 256


def test_evaluate_policy_gives_the_true_returns_under_vec_normalize():
    model, returns = MaskablePPO("MlpPolicy", gym.make(LANES), **QUICK), []
    for wrap in (lambda envs: envs, lambda envs: VecNormalize(envs, norm_obs=False)):
        envs = wrap(make_vec_env(LANES, 2, seed=0, no_repeat=True))
        returns.append(evaluate_policy(model, envs, 4, return_episode_rewards=True)[0])
    assert returns[0] == returns[1]
    assert sum(returns[0]) > 0


@pytest.mark.parametrize("deals", [64, 50])
def test_evaluate_policy_plays_each_listed_deal_once_at_every_call(deals):
    envs = make_vec_env(INDEFATIGABLE, 16, deals=range(1, deals + 1), max_episode_steps=3)
    model = MaskablePPO("MlpPolicy", envs, **QUICK)
    first_observations = {Game(INDEFATIGABLE, deal=deal).observe().tobytes(): deal for deal in range(1, deals + 1)}
    seen, played = [], []

    def predict(observations, **kwargs):
        seen.append(observations.copy())
        return MaskablePPO.predict(model, observations, **kwargs)

    def note_deal(variables, _):
        game = variables["i"]
        if variables["current_lengths"][game] == 1:
            played.append(first_observations[seen[-1][game].tobytes()])

    model.predict = predict
    for _ in range(2):
        played.clear()
        evaluate_policy(model, envs, deals, callback=note_deal)
        assert sorted(played) == list(range(1, deals + 1))


def test_set_starts_and_get_states_work_through_a_wrapper():
    envs = VecNormalize(make_vec_env(LANES, 4, seed=0, max_episode_steps=1))
    envs.reset()
    envs.set_starts(head_start=9)
    assert envs.get_states().cards.tolist() == [0] * 4
    envs.step(action_mask(envs).argmax(1))
    assert envs.get_states().cards.tolist() == [72] * 4
    envs.env_method("set_starts", head_start=2)
    envs.step(action_mask(envs).argmax(1))
    assert envs.get_states().cards.tolist() == [16] * 4
    with pytest.raises(ValueError, match="no indices"):
        envs.env_method("set_starts", head_start=3, indices=[0])


@pytest.mark.parametrize("layout", [{}, {"observation_key": "obs", "mask_key": "mask", "mask_dtype": bool}], ids=str)
def test_dict_observation_on_the_adapter_equals_it_on_single_envs(layout):
    options = {"max_episode_steps": 7}
    ours = DictObservation(make_vec_env(LANES, 3, seed=3, **options), **layout)
    theirs = env_util.make_vec_env(
        LANES, 3, 3, env_kwargs=options, wrapper_class=DictObservation, wrapper_kwargs=layout
    )
    assert ours.observation_space == theirs.observation_space
    assert_same(ours.reset(), dict(theirs.reset()))
    generator = np.random.default_rng(0)
    for _ in range(20):
        actions = sample(action_mask(ours), generator)
        seen, *rest = without_clock(theirs.step(actions))
        assert_same(without_clock(ours.step(actions)), (dict(seen), *rest))


def test_seeds_as_far_apart_as_there_are_games_share_no_deals():
    first, next_door, apart = ({row.tobytes() for row in make_vec_env(LANES, 8, seed).reset()} for seed in (0, 1, 8))
    assert (len(first & next_door), len(first & apart)) == (7, 0)
