"""`NetworkAgent`: any function from observations to logits."""

import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
import torch

from helpers import INDEFATIGABLE, LANES, lanes
from solitaire_agents import NetworkAgent, evaluate, load_agent
from solitaire_agents.players.playing import play
from solitaire_env import Game, States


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
        (lambda observations, masks: (masks, 0, 0), None, "must return logits, or the pair"),
        (lambda observations, masks: masks * np.nan, None, "NaN"),
        (lambda observations, masks: np.full(masks.shape, -np.inf), None, "infinite"),
        (lambda observations, masks, memory: masks, np.zeros(3), "a pair"),
        (lambda observations, masks, memory: (masks, memory.T), np.zeros(3), "a row for each game"),
    ],
)
def test_a_wrong_answer_is_named(function, memory, cause):
    with pytest.raises(ValueError, match=cause):
        NetworkAgent(function, memory).act(Game(INDEFATIGABLE, deal=1))


def test_a_temperature_samples_the_softmax_whatever_the_batch():
    games = [Game(INDEFATIGABLE, deal=1)] + [Game(INDEFATIGABLE, seed=seed) for seed in range(5)]
    agent = NetworkAgent(lowest_first, temperature=40.0)
    seeded = [agent.with_options(seed=seed) for seed in range(400)]
    states = States.of(games)
    names = states.definition.MOVES
    logits = -np.array(games[0].legal_actions()) / 40
    expected = dict(
        zip(map(names.__getitem__, games[0].legal_actions()), np.exp(logits) / np.exp(logits).sum(), strict=True)
    )
    assert agent.probabilities(games[0]) == pytest.approx(expected)
    for moves in ([one.act(games[0]) for one in seeded], [names[one.actions(states)[0]] for one in seeded]):
        assert {move: count / 400 for move, count in Counter(moves).items()} == pytest.approx(expected, abs=0.07)
    for one in seeded[:5]:
        assert one.act_batch(games[::-1]) == [pickle.loads(pickle.dumps(one)).act(game) for game in games[::-1]]
        assert one.actions(states[::-1]).tolist() == one.actions(states).tolist()[::-1]


def test_a_shipped_network_samples_at_a_temperature_which_its_version_records():
    task = "ShadyLanesEasy-v0"
    played = {}
    for options in ({}, {"temperature": 1}, {"temperature": 1, "seed": 2}):
        agent, game = load_agent("ppo", task, **options), Game(task, deal=20_001)
        play(agent, [game])
        played[agent.version_for(game.variant).removeprefix(agent.version)] = tuple(game.moves)
    assert list(played) == ["", ", temperature 1.0, seed 0", ", temperature 1.0, seed 2"]
    assert len(set(played.values())) == 3


@pytest.mark.parametrize("options", [{"temperature": -1}, {"temperature": np.nan}, {"seed": 1}])
def test_a_bad_temperature_or_an_idle_seed_is_refused(options):
    with pytest.raises(ValueError, match="temperature"):
        NetworkAgent(lowest_first, **options)


def test_a_function_that_returns_values_too_predicts_and_plays():
    agent = NetworkAgent(lambda seen, masks: (lowest_first(seen, masks), torch.full((len(masks), 1), 30.0)))
    states = States.deal(LANES, 4, seed=0)
    logits, values = agent.predict(states)
    assert (np.isfinite(logits) == states.action_masks()).all()
    assert (logits.argmax(1) == agent.actions(states)).all()
    assert (values.tolist(), logits.dtype, values.dtype) == ([30] * 4, np.float32, np.float32)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lowest_first, "must return a pair"),
        (lambda seen, masks: (masks, masks), r"values of shape \(4,\)"),
        (lambda seen, masks: (masks, np.full(4, np.nan)), "values that are NaN"),
    ],
)
def test_wrong_values_are_named(function, cause):
    with pytest.raises(ValueError, match=cause):
        NetworkAgent(function).predict(States.deal(LANES, 4, seed=0))


def test_a_module_is_identified_by_its_present_weights_and_a_function_only_by_a_version():
    module = torch.nn.Linear(2, 2)
    agent = NetworkAgent(module)
    before = agent.version
    assert (agent.identified, pickle.loads(pickle.dumps(agent)).version) == (True, before)
    module.bias.data += 1
    assert agent.version != before
    assert not NetworkAgent(lowest_first).identified
    assert NetworkAgent(lowest_first, version="seed 3").with_options().identified
