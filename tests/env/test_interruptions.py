"""A step happens whole or not at all, wherever Ctrl-C or a MemoryError strikes."""

import pickle
import random
import signal
import sys
from contextlib import contextmanager, suppress

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

from helpers import INDEFATIGABLE, LANES, assert_same, label, sample
from solitaire_env import Game, action_mask

#: Unlimited redeals make the histories grow. Deal numbers are dealt by Python, after the kernel.
SOURCES = [{"redeals": None}, {"redeals": 0, "deals": range(20_001, 20_100), "head_start": (0, 3)}]


@contextmanager
def interrupted_at(line, error):
    """Raise `error` at the given line that runs in the block, in either of our packages."""
    lines_left = iter(range(line, -1, -1))

    def trace(frame, event, _):
        if not frame.f_globals.get("__name__", "").startswith("solitaire_"):
            return None
        if event == "line" and next(lines_left) == 0:
            raise error
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        with suppress(error):
            yield
    finally:
        sys.settrace(earlier)


def hopping(masks, generator):
    """An action of the mask that is seldom a foundation move."""
    weights = np.where(np.arange(masks.shape[-1]) % 13 == 12, 0.51, 1)
    return sample(masks * weights, generator)


def sb3_adapter(options):
    pytest.importorskip("sb3_contrib")
    from solitaire_agents import make_vec_env

    return make_vec_env(INDEFATIGABLE, 6, seed=0, max_episode_steps=50, **options)


def vector_env(mode, threads):
    def make(options):
        settings = {"autoreset_mode": mode, "num_threads": threads, "max_episode_steps": 50}
        envs = gym.make_vec(INDEFATIGABLE, 6, **settings, **options)
        envs.np_random = np.random.default_rng(0)
        return envs

    return make


def seen_of(envs):
    states = envs.unwrapped.get_states()
    return states.keys().tolist(), action_mask(envs).tolist(), states.action_masks().tolist()


@pytest.mark.parametrize("options", SOURCES, ids=label)
@pytest.mark.parametrize(
    "make",
    [vector_env("NextStep", 1), vector_env("SameStep", 1), vector_env("SameStep", 3), sb3_adapter],
    ids=["next-step", "same-step", "threads", "sb3"],
)
def test_an_interrupted_batch_has_made_the_step_in_all_games_or_in_none(make, options, tmp_path):
    envs, twin = make(options), make(options)
    envs.reset()
    twin.reset()
    chance, generator, outcomes = random.Random(0), np.random.default_rng(0), set()
    for _ in range(300):
        before = seen_of(twin)
        actions = hopping(action_mask(twin), generator)
        twin.step(actions)
        with interrupted_at(chance.randrange(160), chance.choice([KeyboardInterrupt, MemoryError])):
            envs.step(actions)
            outcomes.add("not interrupted")
        if seen_of(envs) == before != seen_of(twin):
            outcomes.add("no game moved")
            envs.step(actions)
        assert seen_of(envs) == seen_of(twin)
    assert "no game moved" in outcomes
    game = envs.unwrapped.get_states().game(0)
    game.save(tmp_path / "game.json")
    assert Game.load(tmp_path / "game.json").position() == game.position()


def assert_is_whole(env, path):
    game = env.unwrapped.game
    game.save(path)
    loaded = Game.load(path)
    assert (loaded.position(), loaded.lost) == (game.position(), game.lost)
    assert_same(action_mask(env), loaded.action_mask())


@pytest.mark.parametrize("options", SOURCES, ids=label)
def test_an_interrupted_env_has_a_game_that_saves_and_goes_on(options, tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)
    env, chance, generator = gym.make(INDEFATIGABLE, **options), random.Random(0), np.random.default_rng(0)
    env.reset(seed=0)
    gains = set()
    for _ in range(200):
        game, action = env.unwrapped.game, hopping(action_mask(env), generator)
        before = game.move_count
        with interrupted_at(chance.randrange(20), KeyboardInterrupt):
            chance.choice([env.step, game.play])(action)
        gains.add(game.move_count - before)
        assert_is_whole(env, tmp_path / "game.json")
        if game.won or game.lost:
            env.reset()
    assert gains == {0, 1}


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer that sends signals")
def test_real_signals_leave_a_large_batch_and_a_single_env_whole(tmp_path):
    envs = gym.make_vec(INDEFATIGABLE, 4000, num_threads=2, redeals=None, observation="cards")
    env, chance, generator = gym.make(INDEFATIGABLE, redeals=None), random.Random(0), np.random.default_rng(0)
    envs.reset(seed=0)
    env.reset(seed=0)
    env.step(156)
    assert_is_whole(env, tmp_path / "game.json")
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for _ in range(20):
            states, actions = envs.unwrapped.get_states(), hopping(action_mask(envs), generator)
            playing = ~(states.won | states.lost)
            with suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, chance.uniform(1e-5, 1e-3))
                envs.step(actions)
                signal.setitimer(signal.ITIMER_REAL, 0)
            now = envs.unwrapped.get_states()[playing]
            wholes = (states[playing], states[playing].step(actions[playing]))
            assert (now.keys().tobytes(), action_mask(envs)[playing].tobytes()) in [
                (whole.keys().tobytes(), whole.action_masks().tobytes()) for whole in wholes
            ]

            with suppress(KeyboardInterrupt, ResetNeeded):
                signal.setitimer(signal.ITIMER_REAL, chance.uniform(1e-5, 1e-4))
                while True:
                    env.unwrapped.step(156)
            signal.setitimer(signal.ITIMER_REAL, 0)
            assert_is_whole(env, tmp_path / "game.json")
            env.reset()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


@pytest.mark.parametrize("read_only", [True, False])
@pytest.mark.parametrize("make", [gym.make, lambda game_id, **options: gym.make_vec(game_id, 2, **options)])
def test_copies_unpickled_from_the_same_buffers_are_independent(make, read_only):
    env, buffers = make(LANES, max_episode_steps=3), []
    env.reset(seed=0)
    data = pickle.dumps(env, protocol=5, buffer_callback=buffers.append)
    stored = [bytes(buffer) if read_only else bytearray(buffer) for buffer in buffers]
    before = [bytes(buffer) for buffer in stored]

    def play(copy):
        draw = np.full(np.shape(action_mask(copy))[:-1], 45)
        return [copy.step(draw), copy.reset(), copy.step(draw)]

    assert_same([play(pickle.loads(data, buffers=stored)) for _ in range(2)], [play(env)] * 2)
    assert [bytes(buffer) for buffer in stored] == before
