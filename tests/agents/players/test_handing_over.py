"""One agent plays the same games however it is handed to `evaluate`."""

import shutil
import warnings

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.vec_env import VecNormalize

from helpers import INDEFATIGABLE, LANES
from solitaire_agents import NetworkAgent, evaluate, load_agent, make_vec_env, shipped, table, train
from solitaire_env import Game
from tiny_runs import TINY

GAMES = [
    pytest.param((LANES, {"head_start": 8}), id="ladder"),
    pytest.param((LANES, {"rules": "pysol"}), id="pysol", marks=pytest.mark.manual),
    pytest.param((INDEFATIGABLE, {}), id="indefatigable", marks=pytest.mark.manual),
]


def as_run(folder, name, game_id, options):
    weights = shipped.find(name, Game(game_id, seed=0, **options).variant)
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(weights, folder / "policy.safetensors")
    shutil.copy(weights.with_suffix(".json"), folder / "run.json")
    return folder


@pytest.fixture(scope="module", params=GAMES)
def forms(request, tmp_path_factory):
    """The game, its options, and the shipped `ppo` in each form."""
    game_id, options = request.param
    loaded = load_agent("ppo", game_id, **options)
    model = MaskablePPO(
        loaded.network.policy_class,
        make_vec_env(game_id, 1, **options),
        policy_kwargs=loaded.network.policy_kwargs,
        device="cpu",
    )
    model.policy.load_state_dict(loaded.policy.state_dict())
    folder, elsewhere = as_run(tmp_path_factory.mktemp("run"), "ppo", game_id, options), load_agent("ppo", LANES)
    return game_id, options, [loaded, elsewhere, folder, model, lambda g: loaded.act(g)]


@settings(max_examples=5)
@given(data=st.data(), deals=st.lists(st.integers(10_001, 10**9), min_size=1, max_size=2, unique=True))
def test_every_form_plays_the_games_of_the_name(forms, data, deals):
    game_id, options, agents = forms
    fair, options = data.draw(st.booleans()), options | {"max_episode_steps": 20, "progress": False}
    with warnings.catch_warnings(action="error"):
        expected = evaluate("ppo", game_id, deals, **options).games
        for agent in data.draw(st.lists(st.sampled_from(agents), min_size=2, max_size=2, unique_by=id)):
            assert evaluate(agent, game_id, deals, fair=fair, **options).games == expected


@pytest.mark.manual
def test_every_form_plays_the_same_whole_games_with_one_worker_or_two(forms, monkeypatch):
    game_id, options, agents = forms
    monkeypatch.setattr("solitaire_agents.players.base.BATCH_SIZE", 2)
    expected = evaluate("ppo", game_id, games=4, **options).games
    for agent in ["ppo", *agents]:
        for workers in (1, 2) if options.get("head_start") else (1,):
            assert evaluate(agent, game_id, games=4, workers=workers, **options).games == expected
    sampled = [evaluate("ppo", game_id, games=4, temperature=1, seed=2, workers=n, **options).games for n in (1, 2)]
    assert sampled[0] == sampled[1] != expected


class OwnPolicy(MaskableActorCriticPolicy):
    pass


def test_a_run_of_a_users_class_is_played_as_its_error_advises(tmp_path):
    settings_of_a_class = {name: value for name, value in TINY.items() if name not in ("width", "layers")}
    trained = train(INDEFATIGABLE, 128, out=tmp_path, policy=OwnPolicy, wrapper=VecNormalize, **settings_of_a_class)
    with pytest.raises(ValueError, match="policy=OwnPolicy"):
        evaluate(tmp_path, INDEFATIGABLE, games=1)
    games = evaluate(trained, INDEFATIGABLE, games=1).games
    assert evaluate(tmp_path, INDEFATIGABLE, games=1, policy=OwnPolicy).games == games
    with pytest.raises(TypeError, match="only the folder of a run takes policy"):
        evaluate(trained, INDEFATIGABLE, games=1, policy=OwnPolicy)


def test_seeds_are_named_by_their_methods(tmp_path):
    runs = {"a/seed0": {}, "a/seed1": {"head_start": 7}, "b/seed0": {}}
    with warnings.catch_warnings(action="ignore"):
        reports = [evaluate(as_run(tmp_path / run, "ppo", LANES, runs[run]), LANES, games=2) for run in runs]
    assert [line.split()[0] for line in table(reports).splitlines()[1:]] == list(runs)


class Masked(torch.nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, observations, masks):
        return self.inner(observations).masked_fill(~masks, -torch.inf)


@pytest.mark.parametrize("wrap", [lambda module: module, Masked])
def test_a_torch_module_plays_as_a_function_that_calls_it_in_eval_mode(wrap):
    definition = Game(LANES, deal=1).definition
    linear = torch.nn.Linear(definition.FEATURES, definition.ACTIONS).double()
    module = wrap(torch.nn.Sequential(torch.nn.Dropout(0.9), linear))
    expected = evaluate(NetworkAgent(lambda seen, _: linear(torch.from_numpy(seen).double())), LANES, [1]).games
    assert evaluate(NetworkAgent(module), LANES, [1]).games == expected
    assert all(each.training for each in module.modules())


def test_a_modules_own_type_error_comes_through_from_its_one_call():
    calls = []

    class Broken(Masked):
        def forward(self, observations, masks):
            calls.append(type(observations))
            raise TypeError("my own slip")

    with pytest.raises(TypeError, match="my own slip"):
        NetworkAgent(Broken(torch.nn.Linear(1, 1))).act(Game(INDEFATIGABLE, deal=1))
    assert calls == [torch.Tensor]
