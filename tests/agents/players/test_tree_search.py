"""`tree_search`, `TreeSearchAgent`, and the units of the values that they search with."""

import pickle
from collections import Counter
from functools import cache

import numpy as np
import pytest

from helpers import IDS, LANES, ROOT, blocks, lanes, python
from solitaire_agents import NetworkAgent, TreeSearchAgent, evaluate, load_agent, train, tree_search
from solitaire_agents.players.tree import trees
from solitaire_agents.players.tree.trees import halving_schedule
from solitaire_agents.players.value_units import ValueUnits
from solitaire_env import Game, States, games
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import kernel
from tiny_runs import TINY

EASY, HARD = "ShadyLanesEasy-v0", "ShadyLanesHard-v0"


def blank(observations, masks):
    """A network that knows nothing, so that the search goes by the cards at home alone."""
    return np.zeros(masks.shape), np.zeros(len(masks))


class Arbitrary:
    """Logits and values that are a hash of the visible position. It keeps what it was asked."""

    def __init__(self):
        self.asked = []

    def predict(self, states):
        self.asked.append((states.keys(), states.action_masks(), states.won | states.lost, states.hidden()))
        bits = states.keys()[:, None] >> np.arange(states.definition.ACTIONS, dtype=np.uint64) % np.uint64(60)
        return (bits % 8 / 4), states.cards + (states.definition.CARDS - states.cards) * (states.keys() % 16 / 16)


@cache
def positions(game_id, count=40, moves=60, every=15):
    """Games that are still on, with their histories, from random play."""
    rng = np.random.default_rng(0)
    states = States.deal(game_id, count, seed=0, head_start=7)
    kept = []
    for move in range(moves):
        masks = states.action_masks()
        states = states.step((masks * (1 + rng.random(masks.shape))).argmax(1))
        if move % every == 0:
            kept.append(states[~(states.won | states.lost)])
    return States.concatenate(kept)


def assert_same(first, second, rows=slice(None)):
    for name, array in vars(first).items():
        np.testing.assert_array_equal(array[rows], getattr(second, name), err_msg=name)


@pytest.mark.parametrize("game_id", IDS)
def test_a_result_depends_on_the_seed_and_not_on_the_batch_or_the_order_of_the_stock(game_id):
    states = positions(game_id)
    result = tree_search(Arbitrary(), states, 24, seed=1)
    assert_same(result, tree_search(Arbitrary(), states.shuffle_hidden(5), 24, seed=1))
    for rows in ([7], list(range(len(states)))[::-3]):
        assert_same(result, tree_search(Arbitrary(), states[rows], 24, seed=1), rows)
    assert (tree_search(blank, states, 4, seed=1).actions != tree_search(blank, states, 4, seed=2).actions).any()


@pytest.mark.parametrize("game_id", IDS)
def test_the_policy_keeps_to_the_loop_rule_and_the_values_to_what_is_possible(game_id):
    states = positions(game_id)
    masks = states.action_masks()
    assert (masks != states.action_masks(no_repeat=False)).any()
    result = tree_search(lambda _, masks: (np.zeros(masks.shape), np.full(len(masks), 1e6)), states, 16)
    assert masks[np.arange(len(states)), result.actions].all()
    assert (np.isfinite(result.action_values) == masks).all()
    assert not result.policy[~masks].any()
    np.testing.assert_allclose(result.policy.sum(1), 1, rtol=1e-5)
    assert ((states.cards <= result.values) & (result.values <= states.definition.CARDS)).all()


@pytest.mark.parametrize("game_id", IDS)
def test_the_masks_inside_a_tree_are_the_envs(game_id):
    narrowed = 0
    states = positions(game_id)
    for row in range(0, len(states), 8):
        root = states[row]
        if root.action_masks().sum() == 1:
            continue
        seen = []
        tree_search(lambda *inputs, seen=seen: seen.append(inputs) or blank(*inputs), root, 2)
        actions = np.flatnonzero(root.action_masks())
        children = root[[0] * len(actions)].outcomes(actions)[0]
        for (observation,), (mask,) in seen[1:]:
            same = children[(children.observe() == observation).all(1)]
            if len(same):  # Otherwise forced moves came between.
                assert (same.action_masks() == mask).all(1).any()
                narrowed += mask.sum() < same.action_masks(no_repeat=False)[0].sum()
    assert narrowed


@pytest.mark.parametrize("game_id", IDS)
def test_one_call_serves_all_trees_and_none_is_spent_on_a_forced_move_or_an_ended_game(game_id):
    states = positions(game_id)
    network = Arbitrary()
    tree_search(network, states, 12)
    assert len(network.asked) == 13
    assert len(network.asked[0][0]) == len(states)
    assert len(network.asked[1][0]) <= (states.action_masks().sum(1) > 1).sum()
    for _, masks, ended, _ in network.asked[1:]:
        assert (masks.sum(1) > 1).all()
        assert not ended.any()


def test_lines_that_meet_are_evaluated_once():
    game = lanes("KC AC / KS AS / KH AH / KD AD")  # The aces can go home in any order.

    class HomeFirst(Arbitrary):
        def predict(self, states):
            super().predict(states)
            goes_home = [move.endswith("f") for move in states.definition.MOVES]
            return 20.0 * np.tile(goes_home, (len(states), 1)), np.full(len(states), 50)

    network = HomeFirst()
    tree_search(network, States.of([game]), 200)
    asked = Counter(keys[0] for keys, _, _, stocks in network.asked if (stocks > 0).sum() == game.stock_size)
    assert len(asked) >= 12
    assert max(asked.values()) == 1


def test_a_chance_node_weighs_each_card_by_its_copies_in_the_stock():
    draw = Game(LANES).definition.ACTIONS - 1

    class ByStock:
        """Values a position by the cards that are hidden, and never chooses to turn one."""

        def predict(self, states):
            logits = np.zeros((len(states), draw + 1))
            logits[:, 25:] = -1e4
            return logits, 104 - states.hidden().sum(1) % 7

    def turns_no_card_for_two_moves(children):
        grandchildren, parents, actions = children.successors()
        calm = (actions < 25) & children.action_masks()[parents, actions]
        nodes = States.concatenate([children, grandchildren[calm]])
        has_choice = (nodes.action_masks().sum(1) > 1) & ~nodes.lost & (nodes.cards < 98)
        return has_choice.all() and len(set(parents[calm])) == len(children)

    states = positions(LANES, 400, 90, 1)
    masks = states.action_masks()
    sizes = (states.hidden() > 0).sum(1)
    with_twins = 0
    # The draw's one rival is a move from the reserve, whose lines never meet the draw's.
    two_choices = (masks.sum(1) == 2) & masks[:, draw] & masks[:, 25:draw].any(1)
    for row in np.flatnonzero(two_choices & (sizes > 2))[:400]:
        children, _, chances = states[row].outcomes([draw])
        if turns_no_card_for_two_moves(children):
            result = tree_search(ByStock(), states[row], 2 * int(sizes[row]), seed=int(row))
            assert result.action_values[0, draw] == pytest.approx(chances @ ByStock().predict(children)[1], abs=1e-3)
            with_twins += len(set(chances)) > 1
    assert with_twins >= 3


def test_a_users_predict_is_not_shown_the_sorted_stocks_of_the_search():
    network = Arbitrary()
    tree_search(network, States.deal(LANES, 4, seed=0), 3)
    for *_, stocks in network.asked:
        assert (np.diff(stocks[:, :80].astype(int)) > 0).any(1).all()
        assert (np.diff(stocks[:, :80].astype(int)) < 0).any(1).all()


@pytest.mark.parametrize("game_id", IDS)
def test_search_alone_brings_more_cards_home_with_more_simulations(game_id):
    options = {"head_start": 8} if game_id == LANES else {"max_episode_steps": 30}
    cards = [evaluate(TreeSearchAgent(blank, n), game_id, games=12, **options).mean_cards for n in (1, 64)]
    assert cards[1] > cards[0]


def test_a_game_that_has_ended_is_not_searched_and_is_worth_its_cards():
    states = States.deal(EASY, 30, seed=0)
    for _ in range(150):
        states = states.step(states.action_masks().argmax(1))
    states = states[states.won | states.lost]
    assert len(states)
    network = Arbitrary()
    result = tree_search(network, states)
    assert not network.asked
    assert (result.values == states.cards).all()
    states.step(result.actions)
    assert tree_search(network, states[:0]).policy.shape == (0, states.definition.ACTIONS)


def test_trees_that_outgrow_their_memory_give_the_same_result(monkeypatch):
    states = positions(LANES)
    roomy = tree_search(Arbitrary(), states, 100)
    monkeypatch.setattr(trees, "_USUAL_EDGES", 0)
    assert_same(roomy, tree_search(Arbitrary(), states, 100))


def test_inside_a_tree_a_simulation_takes_the_move_that_is_furthest_below_its_share():
    most_neglected = instantiate("solitaire_agents.players.tree.kernels", games.find(LANES))._most_neglected

    @kernel
    def choose(nodes):
        return most_neglected(nodes[0], nodes[0].edges[: nodes[0].edge_count], 0.5)

    rng = np.random.default_rng(0)
    nodes = np.zeros(1, trees.NODE)
    for count in rng.integers(2, 8, 3000):
        edges = nodes["edges"][0, :count]
        edges["visits"] = visits = rng.poisson(rng.choice([0.5, 3]), count)
        edges["logit"] = rng.normal(size=count)
        edges["value"] = rng.normal(size=count) * (visits > 0)
        nodes[["value", "visits", "most_visits", "edge_count"]] = (0.25, visits.sum(), visits.max(), count)
        odds = np.exp(edges["logit"] + 0.5 * np.sqrt(visits.max()) * np.where(visits, edges["value"], 0.25))
        assert choose(nodes) == np.argmax(odds / odds.sum() - visits / (1 + visits.sum()))


def test_sequential_halving_gives_each_round_an_equal_share():
    assert halving_schedule(16)[4].tolist() == [0] * 4 + [1] * 4 + [2, 2, 3, 3, 4, 4, 5, 5]
    assert halving_schedule(4)[16].tolist() == [0] * 4


def late(answer):
    """A network that gives `answer(masks)` from its third call on."""
    calls = []

    def network(observations, masks):
        calls.append(1)
        return answer(masks) if len(calls) > 2 else blank(observations, masks)

    return network


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda masks: np.zeros(masks.shape), r"the pair \(logits, values\), not ndarray"),
        (lambda masks: (np.zeros((len(masks), 3)), np.zeros(len(masks))), r"logits of shape \(4, 46\).* not \(4, 3\)"),
        (lambda masks: (np.zeros(masks.shape), np.zeros(masks.shape)), r"values of shape \(4,\).* not \(4, 46\)"),
        (lambda masks: (np.where(masks, np.nan, 0), np.zeros(len(masks))), "NaN"),
        (lambda masks: (np.where(masks, -np.inf, 0), np.zeros(len(masks))), "infinite"),
        (lambda masks: (np.zeros(masks.shape), np.full(len(masks), np.nan)), "NaN"),
    ],
)
def test_a_wrong_answer_of_the_network_is_an_error_that_names_it(answer, message):
    with pytest.raises(ValueError, match=message):
        tree_search(late(answer), States.of([Game(HARD, deal=1)] * 4), 8)


def test_logits_outside_the_mask_may_be_anything_and_values_may_be_a_column():
    states = positions(LANES)
    result = tree_search(lambda _, masks: (np.where(masks, 0, np.nan), np.zeros((len(masks), 1))), states, 8)
    assert_same(result, tree_search(blank, states, 8))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda states: tree_search(blank, states, 65_000), ValueError, r"4 GiB of memory: search at most \d+ games"),
        (lambda states: tree_search(blank, states, 0), ValueError, "simulations"),
        (lambda states: tree_search(blank, states, seed=-1), ValueError, "seed"),
        (lambda states: tree_search(blank, states.game(0)), TypeError, "States.of"),
        (lambda states: tree_search("ppo", states), TypeError, "load_agent"),
        (lambda _: TreeSearchAgent(load_agent("greedy", LANES)), TypeError, "greedy has no policy and value head"),
        (lambda _: evaluate("random", LANES, games=1, simulations=4), TypeError, "no policy and value head"),
        (lambda _: evaluate(NetworkAgent(blank), LANES, simulations=4, no_repeat=False), ValueError, "loop rule"),
        (lambda states: tree_search(blank, states, value_weight=-1), ValueError, "value_weight"),
        (lambda _: TreeSearchAgent(NetworkAgent(blank, temperature=1)), ValueError, "temperature=1.0 would have no"),
    ],
)
def test_what_cannot_be_searched_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(positions(LANES))


def test_the_agent_plays_what_the_search_finds_in_any_batch():
    states = positions(LANES, 100)
    agent = TreeSearchAgent(Arbitrary(), 8, seed=3)
    assert len(states) > agent.batch_size(states.definition)
    result = tree_search(Arbitrary(), states, 8, seed=3)
    assert (agent.actions(states) == result.actions).all()
    for row in range(0, len(states), 50):
        game = states.game(row)
        assert agent.act(game) == game.definition.MOVES[result.actions[row]]
        probs = agent.probabilities(game)
        assert list(probs.values()) == sorted(result.policy[row][states.action_masks()[row]], reverse=True)


def test_a_module_is_searched_with_its_own_observation_and_its_weights_name_the_agent():
    import torch

    class Module(torch.nn.Linear):
        def forward(self, cards):
            outputs = super().forward(cards)
            return outputs[:, 1:], outputs[:, 0]

    states = positions(LANES)[:5]
    module = Module(states.observe("cards").shape[1], states.definition.ACTIONS + 1)
    agent = TreeSearchAgent(NetworkAgent(module, observation="cards"), 4)
    states.step(agent.actions(states))
    before = agent.version_for(states.variant)
    torch.nn.init.zeros_(module.bias)
    assert agent.identified
    assert agent.version_for(states.variant) != before
    assert not TreeSearchAgent(blank).identified


def test_a_shipped_name_searches_with_the_weights_for_each_game():
    agent = TreeSearchAgent("ppo", 2)
    report = evaluate(pickle.loads(pickle.dumps(agent)), EASY, games=2)
    assert (report.agent, report.settings["simulations"], report.win_rate) == ("ppo+search", 2, 1)
    assert report == evaluate("ppo", EASY, games=2, simulations=2)
    for game in (Game(HARD, deal=1), Game("Indefatigable-v0", deal=1)):
        network = load_agent("ppo", game.id, **game.options)
        assert agent.probabilities(game) == TreeSearchAgent(network, 2).probabilities(game)
    others = (agent, agent.with_options(seed=1), TreeSearchAgent("ppo", 3), TreeSearchAgent("distilled", 2))
    assert len({other.version_for(Game(HARD).variant) for other in others}) == 4


def test_the_values_count_for_less_in_a_network_that_learned_by_imitation():
    states = States.deal("ShadyLanesPySol-v0", 4, seed=0)
    for name, value_weight in (("ppo", 1), ("distilled", 0.15)):
        network = load_agent(name, LANES)
        assert_same(tree_search(network, states, 4), tree_search(network, states, 4, value_weight=value_weight))


def test_with_a_value_weight_of_0_the_policy_is_the_networks():
    states = positions(LANES)
    logits = np.where(states.action_masks(), Arbitrary().predict(states)[0], -np.inf)
    probs = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    np.testing.assert_allclose(tree_search(Arbitrary(), states, 8, value_weight=0).policy, probs, atol=1e-4)


def test_a_run_and_an_sb3_model_can_be_searched_and_a_search_can_teach(tmp_path):
    from sb3_contrib import MaskablePPO

    from solitaire_agents import make_vec_env

    teacher = TreeSearchAgent(blank, 4)
    train(EASY, 128, algorithm="imitation", teacher=teacher, out=tmp_path / "pupil", progress=False, **TINY)
    model = MaskablePPO("MlpPolicy", make_vec_env(EASY, 1), seed=0)
    game = Game(EASY, deal=1)
    for network, name in ((tmp_path / "pupil", "pupil+search"), (model, "MaskablePPO+search")):
        agent = TreeSearchAgent(network, 4)
        assert agent.name == name
        assert agent.act(game) in game.legal_moves()


@pytest.mark.parametrize(
    "units",
    [
        ValueUnits(),
        ValueUnits(reward_scale=0.1, win_bonus=3.0, gamma=0.999),
        ValueUnits(reward_scale=0.02, win_bonus=2.0, step_cost=0.001, gamma=0.99),
        ValueUnits("win", gamma=0.999),
    ],
)
def test_the_return_of_a_sure_win_is_all_the_cards_and_that_of_a_lost_game_is_those_at_home(units):
    states = States.deal(LANES, 3, seed=0, head_start=8)
    steps = 72  # For the 40 cards that are left.
    rewards = np.full(steps, (units.reward == "cards") * 40 / steps)
    rewards[-1] += units.reward == "win"
    rewards = rewards * units.reward_scale - units.step_cost
    rewards[-1] += units.win_bonus
    discounts = units.gamma ** np.arange(steps)
    returns = np.array([rewards @ discounts, -units.step_cost * discounts.sum(), np.nan])
    np.testing.assert_allclose(units.expected_cards(returns, states), [104, 64, np.nan], atol=0.3)


def test_a_plain_return_is_the_cards_still_to_come():
    states = States.deal(LANES, 4, seed=0, head_start=8)
    np.testing.assert_allclose(ValueUnits().expected_cards(np.array([-3, 1.5, 30, 99]), states), [64, 65.5, 94, 104])


@pytest.mark.manual
def test_the_values_of_ppo_foretell_its_cards_and_search_improves_on_it():
    deals = range(20_001, 20_601)  # Search gains about 2 cards, and on 200 deals the standard error is 0.8.
    plain = evaluate("ppo", HARD, deals=deals)
    ppo, states = load_agent("ppo", HARD), States.deal(HARD, len(deals), deals=deals)
    values, playing = [], []
    while not (over := states.won | states.lost).all():
        values.append(ppo.predict(states)[1])
        playing.append(~over)
        states = states.step(ppo.actions(states))
    errors = np.array(values) - states.cards
    assert errors[np.array(playing)].mean() == pytest.approx(0, abs=2)
    assert evaluate("ppo", HARD, deals=deals, simulations=16).mean_cards > plain.mean_cards + 1


@pytest.mark.manual
def test_a_registered_game_is_searched_even_if_its_draw_turns_two_cards(tmp_path):
    source = blocks(ROOT / "docs" / "adding-a-game.md", "python")[0]
    draw = "        push(state.waste, state.waste_size, 0, pop(state.stock, state.stock_size, 0))\n"
    assert draw in source
    (tmp_path / "two_cards.py").write_text(source.replace(draw, 2 * draw))
    code = """
import numpy as np
from solitaire_agents import tree_search
from solitaire_env import States, register_game

register_game("TwoCards-v0", "two_cards")
states = States.deal("two-cards", 1, seed=0)
pairs = set()

class Network:
    def predict(self, leaves):
        waste = leaves.game(0).position()["waste"]
        if len(waste) == 2:
            pairs.add(tuple(waste))
        return np.where(np.arange(26) == 25, 9.0, 0.0)[None], np.full(1, 30)

result = tree_search(Network(), states, 200)
assert (result.policy == tree_search(Network(), states.shuffle_hidden(1), 200).policy).all()
print(*(len(set(cards)) for cards in zip(*pairs)))
"""
    assert min(map(int, python(code, cwd=tmp_path).split())) > 20


@pytest.mark.parametrize("game_id", IDS)
def test_the_compiled_forward_pass_is_torchs_and_has_the_same_bits_in_any_batch(game_id):
    import torch

    from solitaire_agents.players.compiled_piles import compiled_forward

    policy = load_agent("ppo", game_id).policy
    features = positions(game_id).observe()
    forward = compiled_forward(policy)
    logits, values = forward(features)
    with torch.no_grad():
        expected_logits, hidden = policy.mlp_extractor(torch.from_numpy(features))
        np.testing.assert_allclose(logits, policy.action_net(expected_logits), atol=1e-4)
        np.testing.assert_allclose(values, policy.value_net(hidden)[:, 0], atol=1e-4)
    assert (forward(features[5:6])[0] == logits[5]).all()
    assert forward(features[5:6])[1] == values[5]
