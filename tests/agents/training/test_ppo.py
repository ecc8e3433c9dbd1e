"""PPO's learner: its networks, its optimiser, and exact resuming."""

import json

import numpy as np
import pytest
import torch
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.vec_env import VecNormalize

from helpers import INDEFATIGABLE, LANES
from solitaire_agents import TokenPolicy, evaluate, load_agent, make_vec_env, resume, train
from solitaire_agents.networks.soap import Soap
from tiny_runs import TINY, logged

pytestmark = pytest.mark.usefixtures("no_curve")


def rows_without_times(folder):
    return [row | {"seconds": None} for row in logged(folder)]


@pytest.mark.parametrize(
    "options",
    [
        {"head_start": 10, "sure_cards": 100},
        {"head_start": 10, "observation": "tokens", "deals": range(20_000, 20_050)},
        {"head_start": 10, "policy": "mlp", "wrapper": VecNormalize},
        {"head_start": 10, "algorithm": "imitation", "teacher": "greedy"},
    ],
    ids=["piles", "tokens", "normalized", "imitation"],
)
def test_a_resumed_run_equals_an_unbroken_one(options, tmp_path):
    whole = train(LANES, 384, out=tmp_path / "whole", **options, **TINY)
    train(LANES, 384, out=tmp_path / "broken", minutes=0, **options, **TINY)
    torch.manual_seed(5)
    np.random.seed(5)
    resumed = resume(tmp_path / "broken", wrapper=options.get("wrapper"))
    torch.testing.assert_close(resumed.network.weights, whole.network.weights, rtol=0, atol=0)
    assert rows_without_times(tmp_path / "broken") == rows_without_times(tmp_path / "whole")


@pytest.mark.parametrize("asked", [{"observation": "tokens"}, {"policy": "tokens"}, {"policy": TokenPolicy}])
def test_tokens_and_token_policy_pick_each_other(asked, tmp_path):
    train(INDEFATIGABLE, 128, out=tmp_path, **asked, **TINY | {"evaluations": 0})
    agent = load_agent(tmp_path, INDEFATIGABLE)
    assert (type(agent.policy), agent.observation) == (TokenPolicy, "tokens")
    assert evaluate(agent, INDEFATIGABLE, games=2, max_episode_steps=5).illegal_moves == 0


def test_piles_and_cards_name_the_same_policy(tmp_path):
    agents = [train(LANES, 128, policy=name, **TINY | {"evaluations": 0}) for name in ("piles", "cards")]
    assert agents[0].version == agents[1].version
    with pytest.raises(ValueError, match="observation='features'"):
        train(LANES, 128, policy="piles", observation="cards")


def test_under_vec_normalize_it_learns_from_the_floats_that_it_acts_on():
    stored = []

    def look(variables, _):
        model = variables["self"]
        if variables["n_steps"] == 1:
            stored.append((model.rollout_buffer.observations[0].copy(), look.acted_on))
        look.acted_on = model._last_obs.copy()
        return True

    train(LANES, 128, observation="cards", wrapper=VecNormalize, callback=look, **TINY | {"evaluations": 0})
    ((learned_from, acted_on),) = stored
    assert (acted_on % 1).any()
    np.testing.assert_array_equal(learned_from, acted_on)


def test_scaled_tokens_are_refused():
    with pytest.raises(ValueError, match="norm_obs=False"):
        train(LANES, 128, observation="tokens", wrapper=VecNormalize, **TINY)


def test_maskable_eval_callback_works_under_vec_normalize():
    games = VecNormalize(make_vec_env(LANES, 1, seed=0, max_episode_steps=5), training=False)
    callback = MaskableEvalCallback(games, n_eval_episodes=1, eval_freq=8, verbose=0)
    train(LANES, 128, wrapper=VecNormalize, callback=callback, **TINY | {"evaluations": 0})
    assert np.isfinite(callback.last_mean_reward)
    assert games.obs_rms.count > 100


def test_an_optimizer_in_policy_kwargs_is_used_and_is_not_given_twice(tmp_path):
    kwargs = {"policy_kwargs": {"optimizer_kwargs": {"eps": 1e-3}}, **TINY, "evaluations": 0}
    train(LANES, 128, out=tmp_path, **kwargs)
    assert json.loads((tmp_path / "run.json").read_text())["settings"]["optimizer"] == "adam"
    with pytest.raises(ValueError, match="given twice"):
        train(LANES, 128, optimizer="soap", **kwargs)


def test_soap_fits_correlated_inputs_sooner_than_adam():
    errors = []
    for kind in (Soap, torch.optim.Adam):
        torch.manual_seed(0)
        mixing = torch.logspace(0, -1.5, 12)[:, None] * torch.linalg.qr(torch.randn(12, 12))[0]
        wanted, weights = torch.linalg.solve(mixing, torch.randn(12, 4)) / 10, torch.zeros(12, 4, requires_grad=True)
        optimizer = kind([weights], lr=0.02)
        for _ in range(300):
            optimizer.zero_grad()
            (torch.randn(16, 12) @ mixing @ (weights - wanted)).square().mean().backward()
            optimizer.step()
        errors.append((mixing @ (weights - wanted)).square().mean().item())
    assert errors[0] < errors[1] / 3
