"""The `tokens` observation: complete, blind to the stock's order, and the same from every interface."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import INDEFATIGABLE, LANES, VARIANTS, assert_same, indefatigable, lanes, sample, wander
from solitaire_env import Game, States
from token_rows import ZONES, expected_tokens, position_from

pytestmark = pytest.mark.bounds


@st.composite
def games(draw):
    game_id, options = draw(st.sampled_from(VARIANTS))
    seed = draw(st.integers(0, 2**32))
    game = Game(game_id, seed=seed, head_start=draw(st.sampled_from([0, 0, 6, 9, 11])), **options)
    return wander(game, draw(st.integers(0, 200)), seed)


@given(games())
def test_the_visible_position_can_be_rebuilt_from_its_tokens(game):
    rebuilt = Game(game.id, position=position_from(game.observe("tokens"), game.definition), **game.options)
    assert_same(States.of([rebuilt]).keys(), States.of([game]).keys())
    assert rebuilt.shuffle_hidden(0).position() == game.shuffle_hidden(0).position()


@given(games(), st.integers(0, 2**32))
def test_the_order_of_the_stock_changes_nothing(game, seed):
    assert_same(game.shuffle_hidden(seed).observe("tokens"), game.observe("tokens"))


@given(games())
def test_every_column_is_as_documented(game):
    assert_same(game.observe("tokens"), expected_tokens(game))


@pytest.mark.parametrize(("rules", "distances"), [("standard", [1, 6, 2, 1, 13]), ("pysol", [1, 1, 2, 1, 13])])
def test_distance_is_from_the_nearest_foundation_that_could_take_the_card(rules, distances):
    tokens = lanes("6C / 6S / 4C / AH", waste="KD", tops="5C 2C", rules=rules).observe("tokens")
    assert tokens[:5, 5].tolist() == distances
    assert set(tokens[-7:, 2].tolist()) == {ZONES.index("foundations")}


@pytest.mark.parametrize(("redeals", "shown"), [(0, 0), (2, 2), (100, 100), (None, 101)])
def test_the_row_of_the_table_has_the_redeals_left(redeals, shown):
    assert indefatigable("5C", redeals=redeals).observe("tokens")[0].tolist() == [0] * 7 + [shown]


@pytest.mark.parametrize(
    ("game_id", "rows", "sizes"),
    [(LANES, 104, [14, 4, 6, 8, 104, 14, 10, 2]), (INDEFATIGABLE, 53, [14, 4, 6, 12, 26, 14, 13, 102])],
)
def test_the_envs_and_states_agree_within_the_stated_sizes(game_id, rows, sizes):
    options = {"observation": "tokens", "head_start": (0, 11), "max_episode_steps": 40}
    same_step = {"autoreset_mode": gym.vector.AutoresetMode.SAME_STEP}
    envs, generator = gym.make_vec(game_id, 6, **options, **same_step), np.random.default_rng(0)
    singles = gym.make_vec(game_id, 6, "sync", same_step, **options)
    names = ["rank", "suit", "zone", "pile", "depth", "distance", "source", "redeals"]
    for env in (envs, singles.envs[0]):
        assert list(env.unwrapped.token_columns.items()) == list(zip(names, sizes, strict=True))
    assert_same(envs.single_observation_space.high, np.tile(np.array(sizes, np.uint8) - 1, (rows, 1)))

    assert_same(envs.reset(seed=0), singles.reset(seed=0))
    for _ in range(90):
        actions = sample(envs.action_masks(), generator)
        results = envs.step(actions)
        assert_same(results, singles.step(actions))
        assert results[0] in envs.observation_space
        assert_same(results[0], envs.get_states().observe("tokens"))
