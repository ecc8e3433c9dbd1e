"""`NetworkAgent`: any function from observations to logits."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch

from helpers import INDEFATIGABLE, LANES, lanes
from solitaire_agents import NetworkAgent, evaluate, load_agent
from solitaire_env import Game


def lowest_first(observations, masks):
    return -np.arange(masks.shape[1]) * np.ones((len(masks), 1))


def counting(observations, masks, memory):
    """Its choice depends on every observation so far."""
    memory = (3 * memory + observations.sum(1, keepdims=True, dtype=np.int64)) % 1009
    return (memory * np.arange(1, masks.shape[1] + 1)) % 101, memory


def test_the_shipped_policy_as_a_plain_function_plays_the_games_of_ppo():
    policy = load_agent("ppo", INDEFATIGABLE).policy.double()

    def plain(observations, masks):
        return policy.mlp_extractor.forward_actor(torch.from_numpy(observations).double()).round(decimals=6)

    ours, theirs = (evaluate(agent, INDEFATIGABLE, range(20_001, 20_021)) for agent in (NetworkAgent(plain), "ppo"))
    assert (ours.games, ours.agent) == (theirs.games, "plain")
    assert ours.wins >= 18


def test_it_takes_no_hop_back_and_gives_probabilities_over_the_rest():
    game, agent = lanes("5D 4S / 5H / 2D / 2D"), NetworkAgent(lowest_first)
    shares = agent.probabilities(game)
    assert (list(shares), sum(shares.values())) == (["t1-t2", "draw"], pytest.approx(1))
    game.play(agent.act(game))
    assert game.legal_moves() == ["draw", "t2-t1"]
    assert agent.probabilities(game) == {"draw": 1}


def test_memory_is_carried_as_in_a_loop_over_the_env():
    agent = NetworkAgent(counting, np.zeros(1, np.int64), observation="cards")
    report = evaluate(agent, LANES, [1, 2, 3])
    for played in report.games:
        env, memory, over = gym.make(LANES, observation="cards", no_repeat=True), np.zeros((1, 1), np.int64), False
        observation, info = env.reset(options={"deal": played.deal})
        while not over:
            logits, memory = counting(observation[None], info["action_mask"][None], memory)
            observation, _, over, _, info = env.step(np.where(info["action_mask"], logits[0], -1).argmax())
        assert played.moves == env.unwrapped.game.moves
    # An agent that joins in mid-game catches up, and being asked twice changes nothing.
    late, game = pickle.loads(pickle.dumps(agent)), report.replay(2).rewound(40)
    for move in report.games[1].moves[40:70]:
        assert next(iter(late.probabilities(game))) == late.act(game.copy()) == move
        game.play(move)


def test_memory_may_be_a_tuple_of_tensors():
    seen = []

    def function(observations, masks, memory):
        seen.append(memory[1][0, 0])
        return torch.zeros(masks.shape, dtype=torch.bfloat16), (memory[0], torch.tensor(memory[1]) + 1)

    evaluate(NetworkAgent(function, (torch.zeros(2, 3), torch.zeros(1))), LANES, [1])
    assert seen == list(range(len(seen)))
    assert len(seen) > 90


def test_torch_plays_on_one_thread_without_gradients_and_is_then_left_as_it_was():
    seen, before = [], torch.get_num_threads()

    def function(observations, masks):
        seen.append((torch.get_num_threads(), torch.is_grad_enabled()))
        return masks

    torch.set_num_threads(2)
    try:
        NetworkAgent(function).act(Game(INDEFATIGABLE, deal=1))
        assert (seen, torch.get_num_threads()) == ([(1, False)], 2)
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize(
    ("function", "memory", "cause"),
    [
        (lambda observations, masks: masks.argmax(1), None, r"logits of shape \(1, 157\)"),
        (lambda observations, masks: (masks, 0), None, "logits alone"),
        (lambda observations, masks: masks * np.nan, None, "NaN"),
        (lambda observations, masks: np.full(masks.shape, -np.inf), None, "infinite"),
        (lambda observations, masks, memory: masks, np.zeros(3), "a pair"),
        (lambda observations, masks, memory: (masks, memory.T), np.zeros(3), "a row for each game"),
    ],
)
def test_a_wrong_answer_is_named(function, memory, cause):
    with pytest.raises(ValueError, match=cause):
        NetworkAgent(function, memory).act(Game(INDEFATIGABLE, deal=1))
