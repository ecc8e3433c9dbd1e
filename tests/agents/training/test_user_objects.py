"""A user's callback, policy class, wrapper, model and start positions in `train`."""

import json
import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnvWrapper, VecFrameStack, VecNormalize

from helpers import LANES
from solitaire_agents import CardPolicy, MaskedPolicy, load_agent, resume, train, train_seeds
from solitaire_agents.networks.files import read_arrays
from solitaire_env import DictObservation, Game, States
from tiny_runs import TINY, logged, logged_steps

UNSIZED = {name: value for name, value in TINY.items() if name not in ("width", "layers")}
pytestmark = pytest.mark.usefixtures("no_curve")


class Spy(BaseCallback):
    def __init__(self):
        super().__init__()
        self.events = []
        self.stop_at = None

    def _on_training_start(self):
        self.events.append("start")

    def _on_step(self):
        self.logger.record("mine/steps", self.num_timesteps)
        return self.num_timesteps != self.stop_at

    def _on_rollout_end(self):
        self.events.append(self.num_timesteps)

    def _on_training_end(self):
        self.events.append("end")


class Doubled(VecEnvWrapper):
    def reset(self):
        return 2 * self.venv.reset()

    def step_wait(self):
        observations, *rest = self.venv.step_wait()
        return 2 * observations, *rest


class Narrow(MaskableActorCriticPolicy):
    def __init__(self, *args, units, **kwargs):
        super().__init__(*args, net_arch=[units], **kwargs)


def test_an_sb3_callback_sees_one_training_and_its_figures_are_logged(tmp_path):
    spy = Spy()
    train(LANES, 384, out=tmp_path, callback=spy, learning_rate=0.0015, **TINY)
    assert spy.events == ["start", 128, 256, 384, "end"]
    assert [row["mine/steps"] for row in logged(tmp_path)] == ["128", "256", "384"]
    assert [float(row["learning_rate"]) for row in logged(tmp_path)] == pytest.approx([0.0015, 0.001, 0.0005])


def test_an_sb3_callback_stops_a_run_and_must_be_the_same_to_resume_it(tmp_path, capsys):
    spy = Spy()
    spy.stop_at = 264
    train(LANES, 512, out=tmp_path, callback=spy, **TINY)
    assert logged_steps(tmp_path) == [128, 256]
    assert "Stopped after 256 of 512 steps" in capsys.readouterr().err
    for callback in (None, print, lambda _locals, _globals: True):
        with pytest.raises(ValueError, match="callback"):
            resume(tmp_path, callback=callback)
    resume(tmp_path, callback=Spy())
    assert logged_steps(tmp_path) == [128, 256, 384, 512]


def test_a_function_of_the_row_stops_a_run_and_any_other_resumes_it(tmp_path):
    train(LANES, 512, out=tmp_path, callback=lambda row: row["steps"] < 256, **TINY)
    with pytest.raises(ValueError, match=r"resume\(folder, callback=...\)"):
        resume(tmp_path)
    version = resume(tmp_path, callback=lambda row: None).version
    assert logged_steps(tmp_path) == [128, 256, 384, 512]
    assert resume(tmp_path).version == version  # To load a finished run takes no callback.


POLICY_SOURCE = """
SLOPE = 0.1

def activation():
    return torch.nn.LeakyReLU(SLOPE)

class Mine(MaskableActorCriticPolicy):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, net_arch=[4], activation_fn=activation, **kwargs)
"""


def defined(source):
    """Define a policy as a notebook's cell does, with no file behind it."""
    names = {"__name__": "__main__", "torch": torch, "MaskableActorCriticPolicy": MaskableActorCriticPolicy}
    exec(source, names)
    return names["Mine"]


def test_an_edited_policy_class_is_refused_but_not_a_new_comment(tmp_path):
    train(LANES, 256, out=tmp_path, policy=defined(POLICY_SOURCE), minutes=0, **UNSIZED)
    for before, after in [("LeakyReLU", "ELU"), ("0.1", "0.2"), ("activation_fn=activation", "ortho_init=activation")]:
        edited = defined(POLICY_SOURCE.replace(before, after))
        with pytest.raises(ValueError, match="the policy has changed"):
            resume(tmp_path, policy=edited)
    with pytest.raises(ValueError, match="its policy has changed"):
        train(LANES, 256, out=tmp_path, policy=edited, **UNSIZED)
    commented = POLICY_SOURCE.replace("    def __init__", '    "My policy."\n\n    # Small.\n    def __init__')
    resume(tmp_path, policy=defined(commented))
    assert logged_steps(tmp_path) == [128, 256]


def test_a_wrapper_with_other_arguments_is_refused(tmp_path):
    train(LANES, 256, out=tmp_path, wrapper=partial(VecNormalize, clip_obs=5), minutes=0, **TINY)
    with pytest.raises(ValueError, match="the wrapper has changed"):
        resume(tmp_path, wrapper=partial(VecNormalize, clip_obs=6))


def test_start_from_takes_the_statistics_that_its_weights_need(tmp_path):
    first = train(LANES, 256, out=tmp_path, wrapper=VecNormalize, **TINY)
    with pytest.raises(ValueError, match="wrapper=VecNormalize"):
        train(LANES, 128, start_from=tmp_path)
    frozen = partial(VecNormalize, training=False)
    second = train(LANES, 128, start_from=tmp_path, wrapper=frozen, learning_rate=0)
    torch.testing.assert_close(second.network.weights, first.network.weights, atol=1e-5, rtol=1e-3)


def test_a_callbacks_exception_comes_through_and_frees_the_folder(tmp_path):
    def prune(row):
        if "eval_mean_cards" in row:
            raise LookupError(row["steps"])

    with pytest.raises(LookupError, match="256"):
        train(LANES, 512, out=tmp_path, callback=prune, checkpoint_seconds=0, **TINY | {"evaluations": 2})
    resume(tmp_path, callback=print)
    assert logged_steps(tmp_path) == [128, 256, 384, 512]


def test_a_policy_class_and_its_objects_are_passed_in_again(tmp_path):
    objects = {"activation_fn": torch.nn.ELU}
    train(LANES, 256, out=tmp_path, policy=Narrow, policy_kwargs={"units": 5} | objects, minutes=0, **UNSIZED)
    saved = json.loads((tmp_path / "run.json").read_text())
    assert (saved["command"], saved["settings"]["policy"], saved["own"]["policy"]) == (None, "own", "Narrow")
    for load in (resume, lambda folder, **own: load_agent(folder, LANES, **own)):
        with pytest.raises(ValueError, match="policy=Narrow"):
            load(tmp_path)
        with pytest.raises(ValueError, match="not with CardPolicy"):
            load(tmp_path, policy=CardPolicy)
        with pytest.raises(ValueError, match="objects as activation_fn"):
            load(tmp_path, policy=Narrow)
        with pytest.raises(ValueError, match="this activation_fn"):
            load(tmp_path, policy=Narrow, policy_kwargs={"activation_fn": torch.nn.ReLU})
    agent, game = resume(tmp_path, policy=Narrow, policy_kwargs=objects), Game(LANES, seed=1)
    loaded = pickle.loads(pickle.dumps(load_agent(tmp_path, LANES, policy=Narrow, policy_kwargs=objects)))
    assert loaded.probabilities(game) == agent.probabilities(game)
    assert (loaded.policy.action_net.in_features, logged_steps(tmp_path)) == (5, [128, 256])


def test_plain_policy_kwargs_are_kept_by_the_run(tmp_path):
    train(LANES, 256, out=tmp_path, policy="mlp", policy_kwargs={"net_arch": [6, 7]}, minutes=0, **UNSIZED)
    assert resume(tmp_path).version == load_agent(tmp_path, LANES).version
    assert load_agent(tmp_path, LANES).policy.action_net.in_features == 7


def test_a_normalised_run_resumes_its_statistics_and_its_agent_uses_them(tmp_path):
    # An agent plays in 32 bits, so the learner must use them too for the chances to agree.
    train(LANES, 256, out=tmp_path, wrapper=VecNormalize, minutes=0, bfloat16=False, **TINY)
    with pytest.raises(ValueError, match="wrapper="):
        resume(tmp_path)
    spy = Spy()
    resume(tmp_path, wrapper=VecNormalize, callback=spy)
    assert read_arrays(tmp_path / "checkpoint.safetensors")[0]["returns/count"] == pytest.approx(256, abs=1)
    game = next(game for seed in range(50) if len((game := Game(LANES, seed=seed)).legal_moves()) > 1)
    seen = torch.tensor(spy.training_env.normalize_obs(game.observe()[None]))
    chances = spy.model.policy.get_distribution(seen, game.action_mask()).distribution.probs[0].tolist()
    expected = {game.definition.MOVES[action]: chances[action] for action in game.legal_actions()}
    assert load_agent(tmp_path, LANES).probabilities(game) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("wrapper", [lambda venv: VecFrameStack(venv, 2), Doubled], ids=["stacked", "doubled"])
def test_a_run_on_other_observations_trains_but_is_never_scored_on_plain_ones(tmp_path, wrapper):
    train(LANES, 256, out=tmp_path, wrapper=wrapper, policy="mlp", head_start=9, minutes=0, **TINY)
    agent = resume(tmp_path, wrapper=wrapper)
    assert float(logged(tmp_path)[-1]["eval_mean_cards"]) >= 72
    with pytest.raises(ValueError, match="wrapper that changes observations"):
        agent.act_batch([Game(LANES, seed=seed) for seed in range(20)])
    with pytest.raises(ValueError, match="wrapper that changes observations"):
        load_agent(tmp_path, LANES)


@pytest.mark.parametrize(
    "make",
    [
        lambda env: MaskablePPO(CardPolicy, env, policy_kwargs={"width": 6, "layers": 1}),
        lambda env: MaskablePPO("MlpPolicy", env, policy_kwargs={"net_arch": [5], "activation_fn": torch.nn.ELU}),
        lambda env: MaskablePPO(Narrow, env, policy_kwargs={"units": 5}),
        lambda env: PPO(MaskedPolicy, DictObservation(env), policy_kwargs={"width": 6}),
    ],
    ids=["cards", "mlp", "own", "masked"],
)
def test_start_from_takes_the_network_and_the_weights_of_an_sb3_model(make):
    model = make(gym.make(LANES))
    agent = train(LANES, 128, start_from=model, learning_rate=0, **UNSIZED)
    features = torch.rand(3, len(Game(LANES).observe()))
    assert torch.equal(*(owner.policy.mlp_extractor.forward_actor(features) for owner in (agent, model)))
    assert train(LANES, 128, start_from=agent, learning_rate=0, **UNSIZED).version == agent.version


def test_start_positions_are_trained_on_and_passed_in_again(tmp_path):
    starts, cards = States.deal(LANES, 3, seed=0, head_start=11), []
    train(LANES, 256, out=tmp_path, deals=starts, deal_order="random", minutes=0, **TINY)
    with pytest.raises(ValueError, match="3 start positions"):
        resume(tmp_path)
    with pytest.raises(ValueError, match="other than these"):
        resume(tmp_path, deals=States.deal(LANES, 3, seed=5, head_start=11))
    resume(
        tmp_path,
        steps=512,
        deals=starts,
        callback=lambda local, _: cards.append(local["env"].get_states().cards) or True,
    )
    assert np.min(cards) == 88 < np.min(cards[0])


def after_draws(states, count):
    for _ in range(count):
        states = states.step(np.full(len(states), states.definition.ACTIONS - 1))
    return states


@pytest.mark.parametrize(
    "form",
    [
        lambda states: states,
        lambda states: after_draws(states, 5),
        lambda states: [after_draws(states, 5).game(index) for index in range(len(states))],
        lambda states: [states.game(index).position() for index in range(len(states))],
    ],
    ids=["openings", "later states", "later games", "positions"],
)
def test_benchmark_deals_never_reach_training_as_positions(form):
    def starts(*deals):
        return form(States.of([Game(LANES, deal=deal, head_start=2) for deal in deals]))

    with pytest.raises(ValueError, match="which are the benchmark"):
        train(LANES, 128, deals=starts(10_001, 10_000), **TINY)
    train(LANES, 128, deals=starts(10_001, 10_002), **TINY | {"evaluations": 0})


def test_a_game_of_the_benchmark_is_known_by_where_it_began():
    game = Game("Indefatigable-v0", deal=5)
    game.play(game.legal_moves()[0])
    with pytest.raises(ValueError, match="which are the benchmark"):
        train("Indefatigable-v0", 128, deals=[game], **TINY)


def test_a_callback_cannot_deal_the_benchmark():
    with pytest.raises(ValueError, match="are the benchmark"):
        train(LANES, 128, callback=lambda local, _: local["env"].set_starts(deals=range(1, 9)), **TINY)


def test_seeds_train_a_policy_class_and_resume_with_it(tmp_path):
    own = {"policy": Narrow, "policy_kwargs": {"units": 5}}
    folders = train_seeds(LANES, [0, 1], tmp_path, steps=256, workers=1, minutes=0, **own, **UNSIZED)
    train_seeds(LANES, [0], tmp_path, steps=256, **own, **UNSIZED)
    assert resume(tmp_path, policy=Narrow, workers=1) == folders
    assert load_agent(folders[1], LANES, policy=Narrow).version == train(LANES, 256, 1, **own, **UNSIZED).version
