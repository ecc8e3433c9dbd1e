"""Envs, specs and checkpoints of earlier releases keep the options and the games that they had."""

import pickle

import gymnasium as gym
import pytest
from gymnasium.envs.registration import EnvSpec
from safetensors.numpy import load_file

from helpers import DATA, LANES, assert_same
from solitaire_env import SolitaireEnv, SolitaireVectorEnv
from solitaire_env.env.batch import Batch
from solitaire_env.env.options import EnvOptions


@pytest.mark.parametrize("release", ["format-1", "format-2", "release-3"])
@pytest.mark.parametrize(("make", "kind"), [(gym.make, SolitaireEnv), (gym.make_vec, SolitaireVectorEnv)])
def test_a_stored_spec_keeps_the_defaults_of_its_time(release, make, kind):
    env = make(EnvSpec.from_json((DATA / release / "spec.json").read_text()))
    for again in (env, pickle.loads(pickle.dumps(env)), make(EnvSpec.from_json(env.spec.to_json()))):
        options = again.unwrapped.options
        assert (type(again.unwrapped), options.no_repeat, options.deal_order) == (kind, False, "listed")


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_a_new_spec_has_todays_defaults(make):
    options = make(EnvSpec.from_json(make(LANES).spec.to_json())).unwrapped.options
    assert (options.no_repeat, options.deal_order) == (True, "shuffled")


def test_the_games_of_a_stored_checkpoint_go_on_unless_they_are_damaged():
    stored = load_file(DATA / "release-3" / "run" / "checkpoint.safetensors")
    state = {name.removeprefix("games/"): array for name, array in stored.items() if name.startswith("games/")}
    batch = Batch(EnvOptions.of(LANES, {"head_start": 9}), 8, 1, 500)
    assert not batch.restore(state | {"episodes": state["episodes"][::-1]})
    assert batch.restore(state)
    assert_same((batch.get_states().observe(), batch.action_masks()), (state["observations"], state["masks"] > 0))
