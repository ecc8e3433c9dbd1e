"""The envs warn, once, of the mistakes that would otherwise go unnoticed."""

import warnings

import gymnasium as gym
import numpy as np
import pytest

from helpers import IDS, INDEFATIGABLE, LANES, assert_same, indefatigable, lanes, sample, wander
from solitaire_env import Game, States

HOPS = {
    LANES: (lambda: lanes("8H 7C / 8D / KS / KS"), ["t1-t2", "t2-t1"]),
    INDEFATIGABLE: (lambda: indefatigable("4C 5C / 6C"), ["t1-t2", "t2-t1"]),
}


def hop(env, game_id, steps):
    start, moves = HOPS[game_id]
    game = start()
    env.reset(options={"position": game.position()})
    for step in range(steps):
        action = game.definition.ACTION_OF[moves[step % 2]]
        env.step([action] * env.num_envs if isinstance(env, gym.vector.VectorEnv) else action)


@pytest.mark.parametrize("game_id", HOPS)
@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize(("limit", "episodes"), [(1000, 1), (50, 3)])
def test_hopping_to_the_step_limit_gets_one_warning_that_names_no_repeat(game_id, make, limit, episodes):
    env = make(game_id, max_episode_steps=limit)
    with pytest.warns(UserWarning, match=r"repeats the moves t1-t2, t2-t1 .* no_repeat=True") as caught:
        for _ in range(episodes):
            hop(env, game_id, limit)
    assert len(caught) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_a_short_hop_and_a_long_run_of_draws_get_no_warning(make):
    env = make(LANES, max_episode_steps=90)
    hop(env, LANES, 30)
    env.reset(seed=0)
    for _ in range(90):
        truncated = env.step(np.array([45]))[3]
    assert truncated
    env.reset()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("game_id", IDS)
def test_random_play_gets_no_warning(game_id):
    envs, generator, truncated = gym.make_vec(game_id, 64, max_episode_steps=100), np.random.default_rng(0), 0
    envs.reset(seed=0)
    for _ in range(300):
        truncated += envs.step(sample(envs.action_masks(), generator))[3].sum()
    assert truncated > 20


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_illegal_actions_get_one_warning_about_the_mask_and_none_about_loops(make):
    env = make(LANES, max_episode_steps=300)
    env.reset(seed=0)
    with pytest.warns(UserWarning, match="100 illegal actions") as caught:
        for _ in range(300):
            env.step(np.array([0]))
        env.reset()
    assert len(caught) == 1


@pytest.fixture(scope="module")
def won():
    game = Game(INDEFATIGABLE, seed=0, head_start=11)
    assert wander(game, 100).won
    return game


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize("form", [States.of, list, lambda games: [game.position() for game in games]])
def test_finished_games_are_left_out_of_the_start_positions(make, form, won):
    fresh = Game(INDEFATIGABLE, seed=1, head_start=11)
    with pytest.warns(UserWarning, match=r"2 of 3 start positions are already won or lost.* deals\[0\]"):
        env = make(INDEFATIGABLE, deals=form([won, fresh, won]))
    for _ in range(3):
        assert_same(env.reset()[0].ravel(), fresh.observe())
    with pytest.raises(ValueError, match="every start position in deals is already won or lost"):
        env.unwrapped.set_starts(deals=form([won]))


def test_a_lost_game_is_no_start_position():
    lost = lanes("KC / KC / KS / KS", reserve="9C 9C 9S 9S", waste="5C", stock=None)
    assert lost.lost
    with pytest.raises(ValueError, match="already won or lost"):
        gym.make(LANES, deals=[lost])


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_a_reset_to_a_finished_position_warns(make, won):
    env = make(INDEFATIGABLE)
    with pytest.warns(UserWarning, match="already won"):
        env.reset(options={"position": won.position()})
    with warnings.catch_warnings(action="error"):
        env.reset(options={"position": won.rewound(1).position()})
