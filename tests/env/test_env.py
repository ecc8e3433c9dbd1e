"""The single environment."""

import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from helpers import (
    IDS,
    INDEFATIGABLE,
    LANES,
    VARIANTS,
    assert_same,
    indefatigable,
    lanes,
    python,
    sample,
    wander,
)
from referee import Referee
from solitaire_env import Game, action_mask

each_id = pytest.mark.parametrize("game_id", IDS)
each_observation = pytest.mark.parametrize("observation", ["features", "cards"])


def started(game, **options):
    env = gym.make(game.id, **game.options, **options)
    return env, env.reset(options={"position": game.position()})[1]


def action(env, move):
    return env.unwrapped.game.definition.ACTION_OF[move]


@each_id
@each_observation
def test_gymnasiums_checker_passes_without_a_warning(game_id, observation, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(game_id, observation=observation).unwrapped)


def test_importing_loads_neither_torch_nor_sb3():
    code = "import sys, solitaire_env, solitaire_agents.cli; print({'torch', 'stable_baselines3'} & set(sys.modules))"
    assert python(code).strip() == "set()"


def test_the_prefixed_id_works_without_an_import():
    assert python("import gymnasium as g; print(g.make('solitaire_env:ShadyLanes-v0').action_space.n)").strip() == "46"


def test_actions_are_source_times_targets_plus_target():
    moves = Game(LANES).definition.MOVES
    assert [moves[i] for i in (1, 4, 20, 25, 44, 45)] == ["t1-t2", "t1-f", "w-t1", "r1-t1", "r4-f", "draw"]
    moves = Game(INDEFATIGABLE).definition.MOVES
    assert [moves[i] for i in (12, 13, 155, 156)] == ["t1-f", "t2-t1", "t12-f", "redeal"]


@pytest.mark.bounds
@given(st.sampled_from(VARIANTS), st.integers(0, 2**32), st.sampled_from(["features", "cards"]))
def test_without_no_repeat_the_mask_is_the_legal_moves_and_no_cycle_earns_reward(variant, seed, observation):
    game_id, options = variant
    env, generator = gym.make(game_id, observation=observation, no_repeat=False, **options), np.random.default_rng(seed)
    seen, info = env.reset(seed=seed)
    game, earned, earned_at, done = env.unwrapped.game, 0.0, {}, False
    while not done and game.move_count < 150:
        legal = Referee(game_id, **options).legal(game.position()) or [game.definition.TURN]
        assert sorted(game.definition.MOVES[i] for i in np.flatnonzero(info["action_mask"])) == legal
        assert_same(action_mask(env), info["action_mask"].astype(bool))
        assert seen in env.observation_space
        assert earned_at.setdefault(str(game.position()), earned) == earned
        seen, reward, done, _, info = env.step(sample(info["action_mask"], generator))
        earned += reward
        assert earned == info["cards"] - game.rewound().cards
        assert done == (game.won or game.lost)


@each_id
def test_a_seed_deals_the_game_of_that_seed(game_id):
    env = gym.make(game_id)
    env.reset(seed=7)
    first = env.unwrapped.game
    env.reset()
    assert first.position() == Game(game_id, seed=7).position() != env.unwrapped.game.position()


def test_listed_deals_go_round_and_a_seed_rewinds_them():
    env, dealt = gym.make(LANES, deals=[5, 10**19, 7], deal_order="listed"), []
    for arguments in [{}, {}, {"options": {"deal": 9}}, {}, {}, {"seed": 3}]:
        env.reset(**arguments)
        dealt.append(env.unwrapped.game.deal)
    assert dealt == [5, 10**19, 9, 7, 5, 5]


def test_the_longest_range_of_deals_costs_nothing():
    env = gym.make(LANES, deals=range(1, 10**20), deal_order="listed")
    env.reset()
    env.reset()
    assert env.unwrapped.game.deal == 2


@pytest.mark.parametrize(("reward", "expected"), [("cards", [1.0, 1.0]), ("win", [0.0, 1.0])])
def test_rewards(reward, expected):
    env, _ = started(indefatigable("KD QD", tops="KC KS KH JD"), reward=reward)
    steps = [env.step(action(env, "t1-f")) for _ in range(2)]
    assert [step[1] for step in steps] == expected
    assert [step[2] for step in steps] == [step[4]["is_success"] for step in steps] == [False, True]


def test_a_win_on_the_last_step_sets_both_flags():
    env, _ = started(indefatigable("KD", tops="KC KS KH QD"), max_episode_steps=1)
    assert env.step(action(env, "t1-f"))[2:4] == (True, True)


def test_an_illegal_action_changes_nothing_but_counts_as_a_step():
    env = gym.make(LANES, max_episode_steps=2)
    before, _ = env.reset(seed=0)
    after, reward, terminated, truncated, info = env.step(0)
    assert_same(before, after)
    assert (reward, terminated, truncated, info["illegal"], env.unwrapped.game.moves) == (0.0, False, False, True, [])
    assert env.step(0)[3]


def test_illegal_raise_says_why():
    env, _ = started(lanes("5H / 5H / 5D / 5D", reserve="AC 9C 9S 9S"), illegal="raise")
    with pytest.raises(ValueError, match="r1-f is illegal: under the standard rules"):
        env.step(action(env, "r1-f"))


def test_a_hundred_illegal_actions_warn_once_and_name_the_cure():
    env = gym.make(LANES)
    env.reset(seed=0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        counts = [env.step(0) and len(caught) for _ in range(300)]
    assert (counts[98], counts[99], counts[-1]) == (0, 1, 1)
    assert "MaskablePPO" in str(caught[0].message)
    assert "MaskedPolicy" in str(caught[0].message)


def test_a_deal_with_no_move_offers_the_last_action_which_ends_it():
    env, info = started(lanes("5H / 5H / 5D / 5D", stock=None), illegal="raise")
    assert np.flatnonzero(info["action_mask"]).tolist() == [45]
    _, reward, terminated, _, info = env.step(45)
    assert (reward, terminated, info["illegal"], env.unwrapped.game.moves) == (0.0, True, False, [])


@each_observation
@pytest.mark.parametrize("rules", ["standard", "pysol"])
@pytest.mark.parametrize("render_mode", ["ansi", "rgb_array"])
def test_the_order_of_the_stock_shows_nowhere(observation, rules, render_mode):
    env = gym.make(LANES, rules=rules, observation=observation, render_mode=render_mode, no_repeat=True)
    for seed in range(8):
        game = wander(Game(LANES, seed=seed, rules=rules), 12 * seed, seed)
        views = [
            (env.reset(options={"position": each.position()}), action_mask(env), env.render())
            for each in (game, game.shuffle_hidden(seed))
        ]
        assert_same(*views)


@each_id
def test_cards_tells_all_visible_positions_apart(game_id):
    by_observation = {}
    for seed in range(20):
        game = wander(Game(game_id, seed=seed), 100, seed)
        for count in range(game.move_count):
            now = game.rewound(count)
            visible = now.position() | {"stock": sorted(now.position().get("stock", []))}
            assert by_observation.setdefault(now.observe("cards").tobytes(), visible) == visible


def test_cards_is_laid_out_as_documented():
    seen = lanes("2C AH / / 3S / KD", waste="5C 6C", tops="8S").observe("cards")
    assert (seen[[0, 1, 2, 25, 50, 75]].tolist(), seen[100:104].tolist()) == ([2, 27, 0, 0, 16, 52], [9, 9, 22, 22])
    assert (seen[104:107].tolist(), seen[234:236].tolist(), seen[312]) == ([5, 6, 0], [14, 15], 86)
    seen = indefatigable("KD / 3C 2C").observe("cards")
    assert (seen[[0, 1, 2, 51]].tolist(), seen[[52, 53, 54, 103]].tolist(), seen[104]) == (
        [0, 2, 2, 1],
        [0, 2, 1, 1],
        2,
    )


@each_id
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_game_continues_alike(game_id, duplicate):
    env = gym.make(game_id, rules="pysol", no_repeat=True, reward="win", max_episode_steps=30)
    generator = np.random.default_rng(0)
    env.reset(seed=5)
    for _ in range(3):
        env.step(sample(action_mask(env), generator))
    twin = duplicate(env)
    for _ in range(100):
        chosen = sample(action_mask(env), generator)
        result = env.step(chosen)
        assert_same(result, twin.step(chosen))
        if result[2] or result[3]:
            assert_same(env.reset(), twin.reset())


def test_options_survive_reset_and_spec_make():
    env = gym.make(INDEFATIGABLE, rules="rows", redeals=None, when_stuck=True).spec.make()
    for options in (None, {"deal": 3}):
        env.reset(options=options)
        assert env.unwrapped.game.options == {"rules": "rows", "redeals": None, "when_stuck": True}


def test_what_a_step_returns_is_never_changed_later():
    env = gym.make(LANES)
    kept = [env.reset(seed=0), env.step(45)]
    copies = copy.deepcopy(kept)
    for _ in range(5):
        env.step(45)
    assert_same(kept, copies)


def test_the_env_follows_moves_made_on_its_game():
    env, _ = started(indefatigable("KD", tops="KC KS KH QD"))
    env.step(action(env, "t1-f"))
    env.unwrapped.game.undo()
    env.unwrapped.game.play("t1-t2")
    assert env.step(action(env, "t2-f"))[4]["is_success"]


@pytest.mark.parametrize(
    ("bad", "error"),
    [(-1, ValueError), (46, ValueError), (2**70, ValueError), (np.uint8(200), ValueError)]
    + [(value, TypeError) for value in (1.5, 45.0, None, "draw", True, [45], np.array([1, 2]))],
)
def test_a_bad_action_is_refused_and_leaves_the_game(bad, error):
    env = gym.make(LANES)
    env.reset(seed=0)
    with pytest.raises(error, match="the action must be"):
        env.step(bad)
    assert env.unwrapped.game.position() == Game(LANES, seed=0).position()


@pytest.mark.parametrize("good", [45, np.int64(45), np.uint8(45), np.array(45), np.array([45])])
def test_any_integer_is_an_action(good):
    env = gym.make(LANES)
    env.reset(seed=0)
    env.step(good)
    assert env.unwrapped.game.moves == ["draw"]


def test_a_step_out_of_order_needs_a_reset():
    with pytest.raises(ResetNeeded):
        gym.make(LANES).step(45)
    env, _ = started(indefatigable("KD", tops="KC KS KH QD"))
    env.step(action(env, "t1-f"))
    with pytest.raises(ResetNeeded, match="the game is over"):
        env.step(0)


@pytest.mark.parametrize(
    ("game_id", "options", "error", "cause"),
    [
        (LANES, {"colour": "red"}, TypeError, "unknown option 'colour'"),
        (LANES, {"frameskip": 1}, TypeError, "unexpected keyword argument 'frameskip'"),
        (LANES, {"rules": "rows"}, ValueError, "rules must be one of 'standard', 'pysol'"),
        (LANES, {"redeals": 2}, ValueError, "Shady Lanes has no redeal"),
        (LANES, {"redeals": None}, ValueError, "Shady Lanes has no redeal"),
        (INDEFATIGABLE, {"redeals": 101}, ValueError, "from 0 to 100"),
        (INDEFATIGABLE, {"redeals": 1.5}, TypeError, "whole number"),
        (LANES, {"when_stuck": "no"}, TypeError, "True or False"),
        (LANES, {"observation": "pixels"}, ValueError, "observation must be"),
        (LANES, {"reward": None}, TypeError, "reward must be"),
        (LANES, {"illegal": "warn"}, ValueError, "illegal must be"),
        (LANES, {"deals": "easy"}, ValueError, "deals must be"),
        (LANES, {"deals": 5}, TypeError, "sequence of deal numbers"),
        (LANES, {"deals": []}, ValueError, "deals is empty"),
        (LANES, {"deals": range(5)}, ValueError, "a deal number must be from 1"),
    ],
)
@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_a_bad_option_is_named(make, game_id, options, error, cause):
    with pytest.raises(error, match=cause):
        make(game_id, **options)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"dael": 1}, ValueError, "unknown reset option 'dael'"),
        ({"Positions": 1}, ValueError, "unknown reset option"),
        ({"head_start": 1}, ValueError, "unknown reset option"),
        ({"mask": [True]}, ValueError, "unknown reset option 'mask'"),
        ({"deal": 0}, ValueError, "deal number"),
        ({"deal": 10**20}, ValueError, "deal number"),
        ({"deal": "1"}, TypeError, "deal number"),
        ({"deal": 1, "position": {}}, ValueError, "only one of"),
        ({"position": {}}, ValueError, "no 'tableau'"),
        ({"position": []}, TypeError, "a position is a dict"),
    ],
)
def test_a_bad_reset_leaves_the_game_and_the_deals_to_come(options, error, cause):
    env, twin = gym.make(LANES), gym.make(LANES)
    for each in (env, twin):
        each.reset(seed=0)
    with pytest.raises(error, match=cause):
        env.reset(seed=9, options=options)
    assert_same(env.step(45), twin.step(45))
    assert_same(env.reset(), twin.reset())


def test_a_reset_option_for_a_wrapper_passes():
    env = gym.make(LANES)
    env.reset(options={"minari_autoseed": False, "task": 1, "deal": 3})
    assert env.unwrapped.game.deal == 3


@pytest.mark.parametrize("make", [gym.make, lambda game_id: gym.make_vec(game_id, 2)])
def test_gymnasiums_own_ways_to_reproduce_an_episode_work(make):
    env = make(LANES)
    first = env.reset()[0]
    assert_same(env.reset(seed=env.np_random_seed)[0], first)
    dealt = []
    for seed in (5, 6, 5):
        env.np_random = np.random.default_rng(seed)
        dealt.append(env.reset()[0].tobytes())
    assert dealt[0] == dealt[2] != dealt[1]
