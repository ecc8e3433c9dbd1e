"""The native vector environment."""

import copy
import multiprocessing
import pickle
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode

from helpers import IDS, INDEFATIGABLE, LANES, assert_same, indefatigable, label, lanes, sample
from solitaire_env import Game, action_mask
from solitaire_env.env.threads import run_all

pytestmark = pytest.mark.filterwarnings("ignore:100 illegal actions")
MODES = [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP]


def pair(game_id, mode, size=5, threads=1, **options):
    native = gym.make_vec(game_id, size, num_threads=threads, autoreset_mode=mode, **options)
    return native, gym.make_vec(game_id, size, "sync", {"autoreset_mode": mode}, **options)


@pytest.mark.bounds
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("game_id", "threads", "options"),
    [
        (LANES, 1, {"no_repeat": False}),
        (LANES, 2, {"rules": "pysol", "observation": "cards", "max_episode_steps": 170}),
        (LANES, 3, {"deals": "winnable", "rules": "pysol", "max_episode_steps": 40}),
        (LANES, 2, {"when_stuck": True, "max_episode_steps": 120}),
        (LANES, 2, {"head_start": (5, 9)}),
        (LANES, 1, {"head_start": (8, 11), "deals": range(20_001, 10**20), "deal_order": "random"}),
        (INDEFATIGABLE, 1, {"head_start": (0, 9), "deals": "winnable", "max_episode_steps": 20}),
        (INDEFATIGABLE, 1, {"max_episode_steps": 25}),
        (INDEFATIGABLE, 8, {"rules": "rows", "redeals": None, "max_episode_steps": 200}),
        (INDEFATIGABLE, 2, {"redeals": 0, "reward": "win", "observation": "cards", "no_repeat": False}),
        (INDEFATIGABLE, 2, {"deals": "winnable", "max_episode_steps": 7}),
    ],
    ids=label,
)
def test_it_equals_sync_vector_env_step_for_step(game_id, threads, options, mode):
    native, sync = pair(game_id, mode, threads=threads, **options)
    generator, endings = np.random.default_rng(0), 0
    assert_same(native.reset(seed=11), sync.reset(seed=11))
    assert (native.observation_space, native.action_space) == (sync.observation_space, sync.action_space)
    for step in range(450):
        masks = action_mask(native)
        assert_same(masks, action_mask(sync))
        actions = sample(masks | (generator.random((5, 1)) < 0.05), generator)
        result = native.step(actions)
        assert_same(result, sync.step(actions))
        endings += (result[2] | result[3]).sum()
        if step == 300:
            assert_same(native.reset(), sync.reset())
    assert endings >= 5


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("reward", ["cards", "win"])
def test_wins_and_dead_starts_end_as_in_sync_vector_env(mode, reward):
    for game, actions in [
        (indefatigable("KD", tops="KC KS KH QD"), [12, 1]),
        (lanes("5H/5H/5D/5D", stock=None), [45, 0]),
    ]:
        native, sync = pair(game.id, mode, 2, reward=reward, max_episode_steps=1)
        assert_same(*(envs.reset(seed=[3, 1], options={"position": game.position()}) for envs in (native, sync)))
        result = native.step(actions)
        assert_same(result, sync.step(actions))
        assert (result[2][0], result[3][0]) == (True, True)


def test_without_autoreset_games_are_reset_by_mask():
    native, sync = pair(INDEFATIGABLE, AutoresetMode.DISABLED, max_episode_steps=9)
    generator = np.random.default_rng(0)
    assert_same(native.reset(seed=0), sync.reset(seed=0))
    for _ in range(40):
        actions = sample(action_mask(native), generator)
        result = native.step(actions)
        assert_same(result, sync.step(actions))
        if (ended := result[2] | result[3]).any():
            with pytest.raises(ResetNeeded):
                native.step(actions)
            ours, theirs = (envs.reset(options={"reset_mask": ended}) for envs in (native, sync))
            assert_same((ours[0], ours[1]["cards"][ended]), (theirs[0], theirs[1]["cards"][ended]))


@pytest.mark.parametrize("mode", MODES)
def test_games_share_one_sequence_of_deals_in_the_order_of_their_index(mode):
    listed = {"deals": [1, 2, 3, 40_000], "deal_order": "listed"}
    envs = gym.make_vec(LANES, 3, max_episode_steps=1, autoreset_mode=mode, num_threads=2, **listed)
    first = envs.reset(seed=0)[0]
    for _ in range(1 + (mode is AutoresetMode.NEXT_STEP)):
        second = envs.step([45] * 3)[0]
    expected = [Game(LANES, deal).observe() for deal in (1, 2, 3, 40_000, 1, 2)]
    assert_same([*first, *second], expected)
    assert_same(envs.reset(seed=5)[0], first)


@pytest.mark.parametrize("mode", MODES)
def test_what_a_step_returns_is_never_changed_later(mode):
    envs = gym.make_vec(INDEFATIGABLE, 1024, max_episode_steps=2, autoreset_mode=mode)
    generator, kept = np.random.default_rng(0), []
    envs.reset(seed=0)
    for step in range(12):
        result = envs.step(sample(action_mask(envs), generator))
        # A slice or a memoryview alone must protect the memory too.
        part = [result, result[0][5:7].T, memoryview(result[4]["action_mask"]), ()][step % 4]
        kept.append((part, np.array(part) if isinstance(part, memoryview) else copy.deepcopy(part)))
        del result, part
    for part, expected in kept:
        assert_same(part, expected)


def test_memory_stays_flat():
    envs, actions = gym.make_vec(LANES, 1024), np.full(1024, 45)
    envs.reset(seed=0)
    tracemalloc.start()
    try:
        sizes = []
        for _ in range(2):
            for _ in range(300):
                envs.step(actions)
            sizes.append(tracemalloc.get_traced_memory()[0])
            envs.reset()
    finally:
        tracemalloc.stop()
    assert sizes[1] - sizes[0] < 100_000


@pytest.mark.parametrize("mode", MODES)
def test_episode_statistics_add_up(mode):
    envs = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec(LANES, 4, autoreset_mode=mode))
    generator, ended = np.random.default_rng(0), [False]
    envs.reset(seed=0)
    while not any(ended):
        _, _, ended, _, info = envs.step(sample(action_mask(envs), generator))
    assert info["episode"]["r"][ended].tolist() == info.get("final_info", info)["cards"][ended].tolist()


def _step_in_child(envs, pipe):
    pipe.send(envs.step([45] * 4)[0])


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
def test_threads_work_after_a_fork():
    envs, context = gym.make_vec(LANES, 4, num_threads=2), multiprocessing.get_context("fork")
    envs.reset(seed=0)
    ours, theirs = context.Pipe()
    child = context.Process(target=_step_in_child, args=(envs, theirs), daemon=True)
    child.start()
    assert ours.poll(30)
    assert_same(ours.recv(), envs.step([45] * 4)[0])
    child.join()


@pytest.mark.parametrize("failing", [0, 1])
def test_a_rule_that_fails_on_any_thread_raises_in_the_caller(failing):
    def kernel(thread):
        if thread == failing:
            raise IndexError("out of bounds")

    with pytest.raises(IndexError, match="out of bounds"):
        run_all(kernel, [(0,), (1,)], is_finished=lambda: False)


def test_a_pickled_batch_continues_alike():
    envs = gym.make_vec(INDEFATIGABLE, 3, num_threads=2, max_episode_steps=5)
    envs.reset(seed=0)
    twin, generator = pickle.loads(pickle.dumps(envs)), np.random.default_rng(0)
    for _ in range(20):
        actions = sample(action_mask(twin), generator)
        assert_same(envs.step(actions), twin.step(actions))


@pytest.mark.parametrize(
    ("actions", "error", "cause"),
    [
        ([45, 45], ValueError, r"shape \(3,\), not \(2,\)"),
        ([[45], [45], [45]], ValueError, "shape"),
        ([[45], 45, 45], ValueError, "shape"),
        ([45.0, 45, 45], TypeError, "integers, not float64"),
        ([True] * 3, TypeError, "integers"),
        (None, TypeError, "integers"),
        ([45, 45, 46], ValueError, "game 2 must be from 0 to 45, not 46"),
        ([45, -1, 45], ValueError, "game 1 must be from 0 to 45, not -1"),
        (np.array([45, 45, 2**63], np.uint64), ValueError, "game 2"),
        ([45, 45, 0], ValueError, "game 2: t1-t1 is illegal"),
    ],
)
def test_a_bad_batch_is_refused_before_any_game_moves(actions, error, cause):
    envs, twin = (gym.make_vec(LANES, 3, illegal="raise") for _ in range(2))
    envs.reset(seed=0)
    twin.reset(seed=0)
    with pytest.raises(error, match=cause):
        envs.step(actions)
    assert_same(envs.step([45] * 3), twin.step([45] * 3))


@pytest.mark.parametrize(
    "options",
    [
        {"num_envs": 0},
        {"num_envs": 2**20 + 1},
        {"num_threads": 0},
        {"num_threads": 257},
        {"max_episode_steps": 0},
        {"autoreset_mode": "soon"},
    ],
    ids=label,
)
def test_sizes_have_limits(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        gym.make_vec(LANES, **options)


@pytest.mark.parametrize("vectorization", ["vector_entry_point", "sync"])
@pytest.mark.parametrize("key", ["mask", "resetmask", "reset_masks"])
def test_a_misnamed_reset_mask_is_refused_and_resets_no_game(vectorization, key):
    envs = gym.make_vec(LANES, 2, vectorization)
    envs.reset(seed=0)
    with pytest.raises(ValueError, match=f"unknown reset option '{key}'.*reset_mask"):
        envs.reset(options={key: np.array([True, False])})
    twin = gym.make_vec(LANES, 2, vectorization)
    twin.reset(seed=0)
    assert_same(envs.step([45, 45]), twin.step([45, 45]))


def test_a_step_before_reset_is_refused():
    with pytest.raises(ResetNeeded):
        gym.make_vec(LANES, 2).step([45, 45])


@pytest.mark.parametrize("game_id", IDS)
def test_async_vector_env_equals_the_native_one(game_id):
    envs, native = gym.make_vec(game_id, 2, "async"), gym.make_vec(game_id, 2)
    try:
        assert_same(envs.reset(seed=0), native.reset(seed=0))
        actions = action_mask(envs).argmax(1)
        assert_same(envs.step(actions), native.step(actions))
    finally:
        envs.close()


def test_it_renders_every_game():
    native, sync = pair(LANES, MODES[0], 2, render_mode="ansi")
    native.reset(seed=0)
    sync.reset(seed=0)
    assert native.render() == sync.render()
