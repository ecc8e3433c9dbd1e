"""`MaskedDQN`: the mask rules every choice of an action, and n-step returns stop where an episode does."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecNormalize
from stable_baselines3.dqn import MultiInputPolicy

from solitaire_agents import CardPolicy, MaskedDQN, evaluate, make_vec_env
from solitaire_agents.sb3.n_step_buffer import NStepDictReplayBuffer
from solitaire_env import DictObservation

EASY = "ShadyLanesEasy-v0"
TINY = {"buffer_size": 512, "learning_starts": 64, "batch_size": 16, "seed": 0}


def strict_env(game=EASY, **layout):
    return DictObservation(gym.make(game, no_repeat=True, illegal="raise"), **layout)


def tiny(env, **kwargs):
    kwargs.setdefault("policy_kwargs", {"net_arch": [8], "optimizer_class": torch.optim.Adam})
    return MaskedDQN("MultiInputPolicy", env, **TINY | kwargs)


def assert_all_stored_moves_were_allowed(model, mask_key="action_mask"):
    buffer = model.replay_buffer
    masks, actions = buffer.observations[mask_key][: buffer.size()], buffer.actions[: buffer.size()]
    assert np.take_along_axis(masks, actions, 2).all()


@pytest.fixture(scope="module")
def model():
    return tiny(strict_env()).learn(256)


def test_warm_up_exploration_and_greedy_play_keep_to_the_mask(model):
    assert model.replay_buffer.size() == 256
    assert_all_stored_moves_were_allowed(model)


def test_many_games_of_the_other_game_train_the_card_network_under_any_keys():
    games = make_vec_env("Indefatigable-v0", 32, no_repeat=True, illegal="raise")
    env = DictObservation(games, observation_key="obs", mask_key="mask", mask_dtype=bool)
    model = tiny(env, policy_kwargs={"network": CardPolicy, "width": 8, "layers": 1}).learn(256)
    assert isinstance(model.q_net.network, CardPolicy)
    assert model._n_updates == 2  # One for every 128 transitions, as with one env.
    assert_all_stored_moves_were_allowed(model, "mask")


def test_predict_explores_every_legal_move_and_no_other(model, monkeypatch):
    observation, _ = strict_env("ShadyLanes-v0").reset(seed=0)
    observation["action_mask"] = np.isin(np.arange(46), [0, 7, 45]).astype(np.float32)
    batch = {key: np.stack([value] * 600) for key, value in observation.items()}
    monkeypatch.setattr(model, "exploration_rate", 1.0)
    actions, counts = np.unique(model.predict(batch)[0], return_counts=True)
    assert actions.tolist() == [0, 7, 45]
    assert counts.min() > 150
    assert model.predict(observation)[0].shape == ()
    assert set(model.predict(batch, deterministic=True)[0].tolist()) in ({0}, {7}, {45})


def test_training_chooses_the_greedy_moves_that_predict_does(model, monkeypatch):
    seen = {key: rows[:256, 0] for key, rows in model.replay_buffer.observations.items()}
    monkeypatch.setattr(model, "_last_obs", seen)
    monkeypatch.setattr(model, "exploration_rate", 0.0)
    assert model._sample_action(0, None, 256)[0].tolist() == model.predict(seen, deterministic=True)[0].tolist()


def test_the_target_is_the_maximum_over_legal_moves():
    model = tiny(strict_env(), learning_starts=10**6, learning_rate=0.0).learn(64)
    illegal = int(model.replay_buffer.next_observations["action_mask"].sum((0, 1)).argmin())
    assert not model.replay_buffer.next_observations["action_mask"][..., illegal].any()
    losses = []
    for advantage in (0.0, 1000.0):
        with torch.no_grad():
            model.q_net_target.network.action_net.bias[illegal] = advantage
        model.set_random_seed(0)
        model.train(1, 32)
        losses.append(model.logger.name_to_value["train/loss"])
    assert 0 < losses[0] == losses[1]


def test_a_saved_model_plays_the_same_games_and_learns_on(model, tmp_path):
    model.save(tmp_path / "model.zip")
    model.policy.save(tmp_path / "policy.pt")
    loaded = MaskedDQN.load(tmp_path / "model.zip", strict_env(), gamma=0.5)
    first, second = (evaluate(agent, EASY, games=2, progress=False).games for agent in (model, loaded))
    assert [game.moves for game in first] == [game.moves for game in second]
    policy = type(model.policy).load(tmp_path / "policy.pt")
    torch.testing.assert_close(policy.state_dict(), model.policy.state_dict())
    assert (loaded.n_steps, loaded.replay_buffer.n_steps, loaded.replay_buffer.gamma) == (16, 16, 0.5)
    assert_all_stored_moves_were_allowed(loaded.learn(128))


@pytest.mark.parametrize("policy", ["MlpPolicy", "MultiInputPolicy"])
def test_an_env_with_no_mask_is_refused_with_the_line_that_adds_one(policy):
    with pytest.raises(ValueError, match=r"MaskedDQN reads the mask.*env = solitaire_env.DictObservation\(env\)"):
        MaskedDQN(policy, gym.make(EASY))


def test_a_policy_that_ignores_the_mask_is_refused():
    with pytest.raises(TypeError, match="ignores the mask"):
        MaskedDQN(MultiInputPolicy, strict_env())


def test_a_normalised_mask_is_refused_with_the_cure():
    env = VecNormalize(DictObservation(make_vec_env(EASY, 4)))
    with pytest.raises(ValueError, match="norm_obs_keys"):
        tiny(env).learn(128)


def test_learning_in_parts_gives_the_weights_of_one_call():
    whole = tiny(DictObservation(make_vec_env(EASY, 32))).learn(1024)
    parts = tiny(DictObservation(make_vec_env(EASY, 32)))
    for _ in range(4):
        parts.learn(256, reset_num_timesteps=False)
    torch.testing.assert_close(parts.policy.state_dict(), whole.policy.state_dict(), rtol=0, atol=0)
    assert 0.02 < parts.exploration_rate == whole.exploration_rate < 1


def test_the_default_pace_follows_the_envs_of_a_loaded_model_and_a_given_one_stays(model, tmp_path):
    model.save(tmp_path / "default")
    tiny(strict_env(), train_freq=7).save(tmp_path / "given")
    many = DictObservation(make_vec_env(EASY, 256))
    default, given = (MaskedDQN.load(tmp_path / name, many) for name in ("default", "given"))
    assert (default.train_freq.frequency, default.gradient_steps) == (1, 2)
    assert given.train_freq.frequency == 7
    assert MaskedDQN.load(tmp_path / "default", many, train_freq=5).train_freq.frequency == 5
    assert default.lr_schedule(0.0) == model.lr_schedule(1.0) > 0


@pytest.mark.parametrize("name", ["n_steps", "gamma"])
def test_a_buffer_keyword_that_would_be_overruled_is_refused(name):
    with pytest.raises(ValueError, match=f"give {name} to MaskedDQN itself"):
        tiny(strict_env(), replay_buffer_kwargs={name: 3})


@pytest.mark.parametrize("observation", ["features", "cards"])
def test_vec_normalize_trains_alike_inside_and_outside_the_dict(observation):
    def games():
        return make_vec_env(EASY, 8, observation=observation, max_episode_steps=10)

    inside = tiny(DictObservation(VecNormalize(games()))).learn(256)
    outside = tiny(VecNormalize(DictObservation(games()), norm_obs_keys=["observations"])).learn(256)
    assert isinstance(inside.get_vec_normalize_env(), VecNormalize)
    torch.testing.assert_close(inside.policy.state_dict(), outside.policy.state_dict())


def test_a_return_stops_at_an_end_a_time_limit_a_reset_and_the_newest_transition():
    space = spaces.Dict({"at": spaces.Box(0, 99, (1,))})
    buffer = NStepDictReplayBuffer(8, space, spaces.Discrete(2), "cpu", n_steps=3, gamma=0.5)
    for step in range(10):
        at, after = {"at": np.array([[step]], np.float32)}, {"at": np.array([[step + 1]], np.float32)}
        buffer.truncate_unless_at({"at": np.array([[50]], np.float32)} if step == 8 else at)
        buffer.add(at, after, np.zeros(1), np.ones(1), np.array([step in (5, 6)]), [{"TimeLimit.truncated": step == 6}])
    samples = buffer._get_samples(np.arange(2, 10) % 8)
    assert samples.observations["at"].ravel().tolist() == [2, 3, 4, 5, 6, 7, 8, 9]
    assert samples.next_observations["at"].ravel().tolist() == [5, 6, 6, 6, 7, 8, 10, 10]
    assert samples.rewards.ravel().tolist() == [1.75, 1.75, 1.5, 1, 1, 1, 1.5, 1]
    assert samples.discounts.ravel().tolist() == [0.125, 0.125, 0.25, 0.5, 0.5, 0.5, 0.25, 0.5]
    assert samples.dones.ravel().tolist() == [0, 1, 1, 1, 0, 0, 0, 0]
