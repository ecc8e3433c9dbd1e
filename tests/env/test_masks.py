"""The mask through wrappers, and in the observation."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from helpers import LANES, assert_same, sample
from solitaire_env import DictObservation, action_mask

TIANSHOU = {"observation_key": "obs", "mask_key": "mask", "mask_dtype": bool}


class Reversed(gym.ActionWrapper):
    def action(self, action):
        return 45 - action


class ReversedWithMask(Reversed):
    def action_masks(self):
        return action_mask(self)[::-1]


@pytest.mark.filterwarnings("error")
def test_the_mask_is_the_outermost_one():
    env = DictObservation(gym.wrappers.RecordEpisodeStatistics(ReversedWithMask(gym.make(LANES, illegal="raise"))))
    seen, generator = env.reset(seed=0)[0], np.random.default_rng(0)
    for _ in range(30):
        assert_same(action_mask(env), env.unwrapped.action_masks()[::-1])
        seen = env.step(sample(seen["action_mask"], generator))[0]
    envs = gym.make_vec(LANES, 2, "sync", wrappers=[ReversedWithMask])
    info = envs.reset(seed=0)[1]
    assert_same(action_mask(envs), info["action_mask"].astype(bool)[:, ::-1])


def test_a_wrapper_that_renumbers_actions_without_a_mask_gets_a_warning():
    env, envs = Reversed(gym.make(LANES)), gym.make_vec(LANES, 2, "sync", wrappers=[Reversed])
    for each in (env, envs):
        each.reset(seed=0)
        with pytest.warns(UserWarning, match="Reversed changes the actions"):
            action_mask(each)


def test_sb3s_action_masker_may_use_action_mask():
    env = pytest.importorskip("sb3_contrib.common.wrappers").ActionMasker(gym.make(LANES), action_mask)
    info = env.reset(seed=0)[1]
    assert_same([env.action_masks(), action_mask(env)], [info["action_mask"].astype(bool)] * 2)


def test_action_mask_refuses_another_env():
    with pytest.raises(TypeError, match="needs a solitaire environment"):
        action_mask(gym.make("CartPole-v1"))


def test_the_dict_wrapper_carries_the_mask():
    env = DictObservation(gym.make(LANES))
    for seen in (env.reset(seed=0)[0], env.step(45)[0]):
        assert seen in env.observation_space
    assert_same(
        seen, {"action_mask": action_mask(env).astype(np.float32), "observations": env.unwrapped.game.observe()}
    )


def test_other_keys_and_mask_types_survive_a_stored_spec():
    env = gym.make(EnvSpec.from_json(DictObservation(gym.make(LANES), **TIANSHOU).spec.to_json()))
    seen = env.reset(seed=0)[0]
    assert seen in env.observation_space
    assert_same(seen, {"mask": action_mask(env), "obs": env.unwrapped.game.observe()})


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_dict_wrapper_on_a_vector_env_equals_it_on_each_game(mode):
    native = DictObservation(gym.make_vec(LANES, 3, autoreset_mode=mode, max_episode_steps=4), **TIANSHOU)
    wrappers = [lambda env: DictObservation(env, **TIANSHOU)]
    sync = gym.make_vec(LANES, 3, "sync", {"autoreset_mode": mode}, wrappers, max_episode_steps=4)
    assert native.observation_space == sync.observation_space
    assert_same(native.reset(seed=0), sync.reset(seed=0))
    for _ in range(10):
        assert_same(native.step([45] * 3), sync.step([45] * 3))


def test_the_final_observation_is_in_the_space_when_info_is_a_list():
    envs = gym.make_vec(LANES, 3, autoreset_mode=AutoresetMode.SAME_STEP, max_episode_steps=2)
    envs = DictObservation(gym.wrappers.vector.DictInfoToList(envs))
    envs.reset(seed=0)
    assert not any("final_obs" in info for info in envs.step([45] * 3)[4])
    assert all(info["final_obs"] in envs.single_observation_space for info in envs.step([45] * 3)[4])


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_illegal_actions_get_one_warning_about_the_mask(make):
    env = make(LANES, max_episode_steps=300)
    env.reset(seed=0)
    with pytest.warns(UserWarning, match="100 illegal actions") as caught:
        for _ in range(300):
            env.step(np.array([0]))
    assert len(caught) == 1


@pytest.mark.parametrize("options", [{"mask_key": "observations"}, {"mask_dtype": str}])
def test_bad_keys_and_types_are_refused(options):
    with pytest.raises((ValueError, TypeError), match="must be"):
        DictObservation(gym.make(LANES), **options)
