"""`algorithm="dqn"`: its run folder, its resume and its first weights."""

import numpy as np
import pytest
import torch

from solitaire_agents import load_agent, resume, train
from solitaire_agents.cli import main
from solitaire_agents.networks.files import read_arrays
from solitaire_agents.training.config import RunConfig
from solitaire_agents.training.dqn.learner import DQNLearner
from tiny_runs import logged

pytestmark = pytest.mark.usefixtures("no_curve")

EASY = "ShadyLanesEasy-v0"
#: The buffer wraps round, and games end, well before the run does.
TINY = {"n_envs": 8, "batch_size": 8, "buffer_size": 64, "return_steps": 3, "target_update_interval": 40}
TINY |= {"policy": "piles", "width": 4, "layers": 1, "max_episode_steps": 7, "evaluations": 0, "steps": 160}


def run(out=None, game=EASY, **given):
    return train(game, out=out, algorithm="dqn", progress=False, **TINY | given)


def learner(**given):
    return DQNLearner(RunConfig.of(EASY, "dqn", TINY | given), "cpu")


@pytest.mark.parametrize(
    ("game", "given", "stop"),
    [(EASY, {}, 104), ("Indefatigable-v0", {"policy": "mlp"}, 24)],
)
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, game, given, stop):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    run(whole, game, **given)
    run(broken, game, callback=lambda row: row["steps"] < stop, **given)
    assert read_arrays(broken / "checkpoint.safetensors")[1]["steps"] == stop
    resume(broken, callback=lambda row: True, progress=False)
    expected, found = (read_arrays(folder / "checkpoint.safetensors")[0] for folder in (whole, broken))
    np.testing.assert_equal(found, expected)
    assert [row | {"seconds": 0} for row in logged(broken)] == [row | {"seconds": 0} for row in logged(whole)]


@pytest.mark.parametrize("policy", ["mlp", "piles", "tokens"])
def test_the_stored_policy_plays_the_move_of_the_highest_q_value(tmp_path, policy):
    dqn = learner(policy=policy, steps=40)
    list(dqn.updates())
    dqn.save_weights(tmp_path / "policy.safetensors")
    seen = {key: np.concatenate(rows[:5]) for key, rows in dqn.model.replay_buffer.observations.items()}
    stored = load_agent(tmp_path, EASY).policy
    played, _ = stored.predict(seen["observations"], deterministic=True, action_masks=seen["action_mask"])
    assert played.tolist() == dqn.model.predict(seen, deterministic=True)[0].tolist()


def test_both_networks_start_from_a_folder_an_agent_or_a_model(tmp_path):
    first = learner(seed=1)
    first.save_weights(tmp_path / "policy.safetensors")
    for source in (load_agent(tmp_path, EASY), first.agent("first"), first.model):
        second = learner(seed=2)
        second.start_from(source)
        for q_net in (second.model.q_net, second.model.q_net_target):
            torch.testing.assert_close(q_net.state_dict(), first.model.q_net.state_dict(), rtol=0, atol=0)
    with pytest.raises(ValueError, match="not a trained policy of this kind"):
        run(width=5, start_from=tmp_path)


@pytest.mark.parametrize("policy", ["mlp", "piles"])
def test_a_model_that_a_run_starts_from_gives_it_its_network(policy):
    first = learner(policy=policy)
    given = {name: value for name, value in TINY.items() if name not in ("policy", "width", "layers")}
    given |= {"steps": 8, "learning_rate": 0}
    agent = train(EASY, algorithm="dqn", start_from=first.model, progress=False, **given)
    assert (agent.network.shape, agent.version) == (first.agent("").network.shape, first.agent("").version)


def test_ppo_starts_from_the_card_network_of_a_masked_dqn():
    first = learner(policy="piles")
    brief = {"steps": 8, "n_envs": 2, "n_steps": 4, "learning_rate": 0, "evaluations": 0, "progress": False}
    agent = train(EASY, algorithm="ppo", start_from=first.model, **brief)
    assert (agent.network.shape, agent.version) == (first.agent("").network.shape, first.agent("").version)


def test_the_command_logs_and_evaluates_a_run(tmp_path):
    given = TINY | {"steps": 40, "evaluations": 1, "eval_games": 2}
    flags = [word for name, value in given.items() for word in (f"--{name.replace('_', '-')}", str(value))]
    main(["train", "shady-lanes-easy", "--algorithm", "dqn", "--out", str(tmp_path), "--games", "2", *flags])
    last = logged(tmp_path)[-1]
    assert float(last["loss"]) > 0
    assert float(last["eval_mean_cards"]) >= 64
    assert float(last["exploration_rate"]) == 0.02


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"learning_starts": 160}, "would learn nothing"),
        ({"buffer_size": 16}, "at least n_envs times return_steps"),
        ({"observation": "cards"}, "observation='features'"),
        ({"wrapper": lambda env: env}, "use MaskedDQN itself"),
    ],
)
def test_what_a_run_cannot_honour_is_refused(given, cause):
    with pytest.raises(ValueError, match=cause):
        run(**given)
