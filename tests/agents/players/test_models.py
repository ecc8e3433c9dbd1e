"""A user's SB3 model is scored on the input that it was trained on, or is refused with the reason."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from helpers import INDEFATIGABLE, LANES
from solitaire_agents import MaskedPolicy, ModelAgent, evaluate, load_agent, make_vec_env
from solitaire_env import DictObservation, Game, States

SMALL = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "seed": 0, "device": "cpu"}
pytestmark = pytest.mark.filterwarnings("ignore:.*illegal")


def moves_in_env(env, choose, deal, steps):
    observation, info = env.reset(options={"deal": deal})
    for _ in range(steps):
        observation, _, over, _, info = env.step(choose(observation, info))
        if over:
            break
    return env.unwrapped.game.moves


def test_a_model_has_the_probabilities_of_its_own_distribution():
    model, game = MaskablePPO("MlpPolicy", gym.make(INDEFATIGABLE), **SMALL), Game(INDEFATIGABLE, deal=1)
    seen = model.policy.obs_to_tensor(game.observe())[0]
    expected = model.policy.get_distribution(seen, game.action_mask()).distribution.probs[0].tolist()
    agent = pickle.loads(pickle.dumps(ModelAgent(model, INDEFATIGABLE)))
    assert agent.probabilities(game) == pytest.approx(
        {game.definition.MOVES[a]: expected[a] for a in game.legal_actions()}
    )


def test_a_model_agent_that_the_first_release_pickled_plays_on():
    model, game = MaskablePPO("MlpPolicy", gym.make(INDEFATIGABLE), **SMALL), Game(INDEFATIGABLE, deal=1)
    state = {"_policy": model.policy, "_game_id": INDEFATIGABLE, "_observation": "features", "_normalize": np.asarray}
    old = ModelAgent.__new__(ModelAgent)
    old.__setstate__(state | {"name": "MaskablePPO", "_masked": True})
    assert (old.name, old.act(game)) == ("MaskablePPO", ModelAgent(model, INDEFATIGABLE).act(game))


def test_a_model_that_has_lost_its_normalizer_is_refused_until_it_gets_it_back(tmp_path):
    envs = VecNormalize(make_vec_env(INDEFATIGABLE, 4, seed=0))
    model = MaskablePPO("MlpPolicy", envs, **SMALL).learn(64)
    model.save(tmp_path / "model")
    loaded = MaskablePPO.load(tmp_path / "model")
    with pytest.raises(ValueError, match=r"VecNormalize.*normalizer="):
        evaluate(loaded, INDEFATIGABLE, games=3)
    live, mended = evaluate(model, INDEFATIGABLE, games=3), evaluate(loaded, INDEFATIGABLE, games=3, normalizer=envs)
    assert live == mended != evaluate(loaded, INDEFATIGABLE, games=3, normalizer=np.asarray)
    for name in ("model.zip", "model"):
        with pytest.raises(ValueError, match=r"is a Stable-Baselines3 model.*MaskablePPO\.load"):
            load_agent(tmp_path / name, INDEFATIGABLE)


def test_a_bare_policy_needs_its_normalizer():
    envs = VecNormalize(make_vec_env(INDEFATIGABLE, 4, seed=0))
    model = MaskablePPO("MlpPolicy", envs, **SMALL).learn(64)
    with pytest.raises(TypeError, match=r"pass the model.*normalizer="):
        evaluate(model.policy, INDEFATIGABLE, games=2)
    games = evaluate(model, INDEFATIGABLE, games=2).games
    assert evaluate(model.policy, INDEFATIGABLE, games=2, normalizer=envs).games == games


def test_a_models_version_follows_its_weights_and_its_normalizer():
    envs = VecNormalize(make_vec_env(INDEFATIGABLE, 4, seed=0))
    model = MaskablePPO("MlpPolicy", envs, **SMALL)
    agent = ModelAgent(model, INDEFATIGABLE)
    versions = [agent.version]
    model.learn(64)
    versions.append(agent.version)
    envs.obs_rms.mean += 1
    assert len({*versions, agent.version}) == 3
    assert agent.identified
    assert not ModelAgent(model, INDEFATIGABLE, normalizer=np.sqrt).identified


@pytest.mark.parametrize("algorithm", [MaskablePPO, DQN])
def test_a_model_predicts_its_own_values_in_cards(algorithm):
    model = algorithm("MlpPolicy", gym.make(LANES), gamma=1.0, **({"buffer_size": 1} if algorithm is DQN else SMALL))
    head = model.q_net.q_net[-1] if algorithm is DQN else model.policy.value_net
    head.weight.data[:] = 0
    head.bias.data[:] = 7
    states = States.deal(LANES, 3, seed=0, head_start=2)
    logits, values = ModelAgent(model, LANES).predict(states)
    assert (np.isfinite(logits) == states.action_masks()).all()
    assert values == pytest.approx(states.cards + 7)


@pytest.mark.parametrize("keyed", [False, True])
def test_qr_dqn_plays_its_best_legal_move(keyed):
    env = gym.make(LANES, no_repeat=True)
    env, policy = (DictObservation(env), "MultiInputPolicy") if keyed else (env, "MlpPolicy")
    model = QRDQN(policy, env, buffer_size=1, seed=0, policy_kwargs={"n_quantiles": 4})

    def best_allowed(seen, info):
        values = model.quantile_net(model.policy.obs_to_tensor(seen)[0]).mean(1)[0]
        return np.where(info["action_mask"], values.detach(), -np.inf).argmax()

    report = evaluate(model, LANES, [1], max_episode_steps=30)
    assert report.games[0].moves == moves_in_env(env, best_allowed, 1, 30)


def test_scaling_only_the_rewards_needs_no_normalizer(tmp_path):
    model = MaskablePPO("MlpPolicy", VecNormalize(make_vec_env(LANES, 2, seed=0), norm_obs=False), **SMALL).learn(32)
    model.save(tmp_path / "model")
    assert evaluate(MaskablePPO.load(tmp_path / "model"), LANES, [1]) == evaluate(model, LANES, [1])


@pytest.mark.parametrize(
    ("wrap", "cause"),
    [
        (
            lambda env: gym.wrappers.RescaleObservation(env, np.float32(-1), np.float32(1)),
            r"reads Box\(-1.0, 1.0.*wrapper",
        ),
        (gym.wrappers.NormalizeObservation, "reads Box.-inf.*normalizer="),
        (lambda env: gym.wrappers.FrameStackObservation(env, 3), r"\(3, 464\).*stacked frames"),
        (lambda env: VecFrameStack(DummyVecEnv([lambda: env]), 2), r"\(928,\).*stacked frames"),
        (gym.wrappers.TimeAwareObservation, "a wrapper changed"),
    ],
)
def test_a_changed_space_is_refused_with_the_true_reason(wrap, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(MaskablePPO("MlpPolicy", wrap(gym.make(LANES)), **SMALL), LANES, [1])


def test_a_wrapper_that_keeps_the_space_is_refused_until_it_is_passed():
    env = gym.wrappers.TransformObservation(gym.make(LANES, no_repeat=True), lambda seen: 1 - seen, None)
    model = MaskablePPO("MlpPolicy", env, **SMALL)
    with pytest.raises(ValueError, match=r"TransformObservation.*normalizer="):
        evaluate(model, LANES, [1])
    wrong = evaluate(model, LANES, [1], normalizer=np.asarray)
    expected = moves_in_env(
        env, lambda seen, info: model.predict(seen, None, None, True, info["action_mask"])[0], 1, 999
    )
    assert (
        evaluate(model, LANES, [1], normalizer=lambda seen: 1 - seen).games[0].moves == expected != wrong.games[0].moves
    )


@pytest.mark.parametrize("keys", [{}, {"observation_key": "obs", "mask_key": "mask", "mask_dtype": bool}])
@pytest.mark.parametrize("policy", [MaskedPolicy, "MultiInputPolicy"])
def test_stock_ppo_on_dict_observations_plays_as_in_its_env(keys, policy):
    env = DictObservation(gym.make(LANES, no_repeat=True), **keys)
    model = PPO(policy, env, **SMALL)
    played = evaluate(model, LANES, [1], illegal="raise").games[0]

    def best_allowed(seen, info):
        logits = model.policy.get_distribution(model.policy.obs_to_tensor(seen)[0]).distribution.logits[0]
        return np.where(info["action_mask"], logits.detach(), -np.inf).argmax()

    assert played.moves == moves_in_env(env, best_allowed, 1, 999)


def test_a_recurrent_model_keeps_its_memory_even_over_illegal_moves():
    env = gym.make(LANES)
    model = RecurrentPPO("MlpLstmPolicy", env, policy_kwargs={"lstm_hidden_size": 8, "n_lstm_layers": 2}, **SMALL)
    # An untrained model repeats one illegal move. This one swings with its memory, and often draws.
    for weights in model.policy.lstm_actor.parameters():
        weights.data *= 12
    model.policy.action_net.weight.data[-1] *= 4

    def played(deal, remember):
        state = None

        def choose(seen, info):
            nonlocal state
            action, state = model.predict(seen, state if remember else None, deterministic=True)
            return action

        return moves_in_env(env, choose, deal, 30)

    report = evaluate(model, LANES, range(1, 5), no_repeat=False, max_episode_steps=30)
    assert report.illegal_moves > 0
    moves = [game.moves for game in report.games]
    assert moves == [played(deal, True) for deal in range(1, 5)] != [played(deal, False) for deal in range(1, 5)]


@pytest.mark.parametrize(
    "make", [lambda env: PPO("MlpPolicy", env, **SMALL), lambda env: DQN("MlpPolicy", env, buffer_size=1)]
)
def test_a_model_without_masks_is_masked_unless_it_is_to_play_as_trained(make):
    model = make(gym.make(INDEFATIGABLE))
    assert evaluate(model, INDEFATIGABLE, games=3).illegal_moves == 0
    assert evaluate(model, INDEFATIGABLE, games=3, no_repeat=False, max_episode_steps=5).illegal_moves > 0
    unmasked = ModelAgent(model, INDEFATIGABLE, masked=False)
    assert evaluate(unmasked, INDEFATIGABLE, games=3, max_episode_steps=5).illegal_moves > 0
