"""CardPolicy, MaskedPolicy, and their distribution."""

import warnings

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecNormalize

from helpers import IDS, INDEFATIGABLE, LANES
from solitaire_agents import CardPolicy, MaskedPolicy, TokenPolicy, evaluate, make_vec_env
from solitaire_agents.networks.piles import PileNetwork
from solitaire_agents.sb3.distribution import MaskedDistribution
from solitaire_env import DictObservation

SMALL = {"width": 8, "layers": 1}
STRICT = {"illegal": "raise", "max_episode_steps": 20}


def test_the_distribution_has_sb3_contribs_figures_and_gradients():
    torch.manual_seed(0)
    logits, masks = (5 * torch.randn(50, 9)).requires_grad_(), torch.rand(50, 9) < 0.3
    masks[torch.arange(50), actions := torch.randint(9, (50,))] = True
    results = []
    for kind in (MaskedDistribution, MaskableCategoricalDistribution):
        distribution = kind(9).proba_distribution(logits)
        distribution.apply_masking(masks.numpy())
        figures = distribution.log_prob(actions), distribution.entropy()
        gradient = torch.autograd.grad(sum(figures).sum(), logits)
        results.append((*figures, *gradient, distribution.mode(), distribution.distribution.probs))
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("draw", [None, 0.0, 1 - 2**-24])
def test_samples_follow_the_probabilities_and_are_never_masked(draw, monkeypatch):
    torch.manual_seed(0)
    if draw is not None:
        monkeypatch.setattr(torch, "rand_like", lambda like: torch.full_like(like, draw))
    distribution = MaskedDistribution(5).proba_distribution(torch.tensor([[9.0, 1, 9, 3, 9]]).log().repeat(20_000, 1))
    distribution.apply_masking(np.tile([0, 1, 0, 1, 0], (20_000, 1)))
    counts = distribution.sample().bincount(minlength=5)
    assert counts[[1, 3]].sum() == 20_000
    assert draw is not None or counts[1] == pytest.approx(5000, abs=250)


@pytest.mark.parametrize("kwargs", [{"net_arch": [4]}, {"activation_fn": torch.nn.Tanh}, {"ortho_init": False}])
def test_the_card_network_refuses_the_keywords_of_an_mlp(kwargs):
    with pytest.raises(ValueError, match=f"takes no {next(iter(kwargs))}"):
        MaskablePPO(CardPolicy, gym.make(LANES), policy_kwargs=kwargs | SMALL)
    with pytest.raises(ValueError, match=f"takes no {next(iter(kwargs))}"):
        PPO(MaskedPolicy, DictObservation(gym.make(LANES)), policy_kwargs=kwargs | {"network": "piles"})


@pytest.mark.parametrize("kind", [CardPolicy, MaskedPolicy])
def test_a_saved_policy_loads_without_a_warning(kind, tmp_path):
    env = gym.make(LANES) if kind is CardPolicy else DictObservation(gym.make(LANES))
    policy = kind(env.observation_space, env.action_space, lambda _: 0.0, **SMALL)
    policy.save(tmp_path / "policy")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        torch.testing.assert_close(kind.load(tmp_path / "policy", "cpu").state_dict(), policy.state_dict())


@pytest.mark.manual
@pytest.mark.parametrize(("kind", "observation"), [(CardPolicy, "features"), (TokenPolicy, "tokens")])
def test_a_policy_exports_from_one_row_with_a_free_batch_size(kind, observation):
    env = make_vec_env(LANES, 7, seed=0, observation=observation)
    policy = kind(env.observation_space, env.action_space, lambda _: 0.0, **SMALL)
    seen, masks, free = torch.tensor(env.reset()), torch.tensor(env.action_masks()), {0: torch.export.Dim("games")}
    example = seen[:1].clone(), True, masks[:1].clone()
    # This is how torch.onnx.export captures a module.
    with torch.fx.experimental._config.patch(backed_size_oblivious=True):
        exported = torch.export.export(policy, example, dynamic_shapes=(free, None, free)).module()
    for count in (1, 7):
        arguments = seen[:count], True, masks[:count]
        torch.testing.assert_close(exported(*arguments), policy(*arguments))


@pytest.mark.parametrize(
    ("algorithm", "game_id", "options", "layout", "kwargs", "has_cards"),
    [
        (PPO, IDS[0], {}, {}, SMALL, True),
        (A2C, IDS[1], {}, {"observation_key": "obs", "mask_key": "legal", "mask_dtype": bool}, SMALL, True),
        (PPO, IDS[1], {}, {}, {"net_arch": [4], "share_features_extractor": False}, False),
        (A2C, IDS[0], {"observation": "cards"}, {"mask_dtype": np.int8}, SMALL, False),
        (PPO, IDS[0], {"observation": "tokens"}, {}, SMALL, True),
    ],
)
def test_stock_sb3_plays_no_illegal_move(algorithm, game_id, options, layout, kwargs, has_cards, tmp_path):
    envs = DictObservation(make_vec_env(game_id, 2, seed=0, **STRICT, **options), **layout)
    single = Monitor(DictObservation(gym.make(game_id, **STRICT, **options), **layout))
    model = algorithm(MaskedPolicy, envs, n_steps=32, seed=0, policy_kwargs=kwargs)
    before = model.policy.value_net.weight.clone()
    callback = EvalCallback(single, n_eval_episodes=1, eval_freq=32, verbose=0, warn=False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Training and eval env")
        model.learn(64, callback)
    assert np.isfinite(callback.last_mean_reward)
    assert not torch.equal(before, model.policy.value_net.weight)
    assert isinstance(model.policy.mlp_extractor, PileNetwork) == has_cards
    model.save(tmp_path / "model")
    loaded = algorithm.load(tmp_path / "model")
    assert len(evaluate_policy(loaded, single, 2, deterministic=False, return_episode_rewards=True)[0]) == 2
    assert evaluate(loaded, game_id, games=2, max_episode_steps=10).illegal_moves == 0


@pytest.mark.parametrize("game_id", IDS)
def test_token_policy_treats_the_tableau_piles_alike(game_id):
    envs = make_vec_env(game_id, 5, seed=0, observation="tokens")
    policy = MaskablePPO(TokenPolicy, envs, n_steps=16, batch_size=80, n_epochs=1, seed=0).learn(80).policy
    tokens = envs.reset()
    swapped, piles = tokens.copy(), envs.get_states().definition.PILES
    swapped[..., 3] ^= (tokens[..., 2] == 1) & (tokens[..., 3] < 2)
    with torch.no_grad():
        before, after = (policy.mlp_extractor(torch.tensor(each).flatten(1).float())[0] for each in (tokens, swapped))
    before, after = (each[:, :-1].unflatten(1, (-1, piles + 1)) for each in (before, after))
    assert not torch.allclose(before, after)
    sources, targets = ([1, 0, *range(2, count)] for count in before.shape[1:])
    torch.testing.assert_close(before[:, sources][:, :, targets], after)


@pytest.mark.parametrize(("kind", "observation"), [(CardPolicy, "tokens"), (TokenPolicy, "features")])
def test_a_policy_for_another_observation_names_the_right_one(kind, observation):
    with pytest.raises(ValueError, match="TokenPolicy observation='tokens'"):
        MaskablePPO(kind, gym.make(LANES, observation=observation))


def test_masked_policy_learns_exactly_as_card_policy_does():
    options = {"n_steps": 16, "batch_size": 32, "n_epochs": 2, "seed": 0, "policy_kwargs": SMALL}
    stock = PPO(MaskedPolicy, DictObservation(make_vec_env(INDEFATIGABLE, 4, no_repeat=True)), **options).learn(192)
    maskable = MaskablePPO(CardPolicy, make_vec_env(INDEFATIGABLE, 4, no_repeat=True), **options).learn(192)
    torch.testing.assert_close(stock.policy.state_dict(), maskable.policy.state_dict())


def test_masked_policy_names_a_missing_or_changed_mask():
    with pytest.raises(ValueError, match="DictObservation"):
        PPO(MaskedPolicy, gym.make(LANES))
    model = PPO(MaskedPolicy, VecNormalize(DictObservation(make_vec_env(LANES, 8, seed=0))), policy_kwargs=SMALL)
    with pytest.raises(ValueError, match="norm_obs_keys"):
        model.learn(8)
