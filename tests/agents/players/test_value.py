"""The `value` agent, and the `search` agent that is built on it."""

import pickle
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

import numpy as np
import pytest

from helpers import INDEFATIGABLE, LANES, lanes, python, wander
from solitaire_agents import SearchAgent, ValueAgent, compare, evaluate, load_agent, review, shipped
from solitaire_agents.networks.files import read_arrays, write_arrays
from solitaire_agents.players.following import without_history
from solitaire_agents.players.value.look_ahead import Budget, LookAhead, Prospects
from solitaire_env import Game, States

RULES = ["standard", "pysol"]
HELD_OUT = range(20_001, 20_061)


def finish(agent, game):
    while not (game.won or game.lost):
        assert game.move_count < 600
        game.play(agent.act(game))
    return game


def partly_played(rules, seed, moves):
    agent, game = load_agent("value", LANES, rules=rules), Game(LANES, seed=seed, rules=rules)
    for _ in range(moves):
        game.play(agent.act(game))
    return game


@pytest.mark.parametrize("rules", RULES)
def test_reordering_the_stock_changes_no_move_value_or_review(rules):
    choices = 0
    for seed in range(12):
        game = wander(partly_played(rules, seed, 7 * seed), seed % 3, seed)
        twin = game.shuffle_hidden(seed)
        assert twin.position()["stock"] != game.position()["stock"]
        answers = [
            (agent.act(each), agent.values(each), SearchAgent().act(each), review(each))
            for each, agent in ((each, load_agent("value", LANES, rules=rules)) for each in (game, twin))
        ]
        assert answers[0] == answers[1]
        choices += len(game.legal_moves()) > 1
    assert choices >= 4


@pytest.mark.parametrize("rules", RULES)
def test_a_move_depends_on_the_game_and_not_on_what_the_agent_was_asked_before(rules):
    game = Game(LANES, seed=3, rules=rules, head_start=5)
    agent = load_agent("value", LANES, **game.options)
    for step in range(90):
        move = agent.act(game)
        assert move == ValueAgent(agent.weights).act(game)
        if step % 11 == 10:
            game.undo()
        elif step % 4 == 3:
            wander(game, 1, step)
        else:
            game.play(move)
        if game.won or game.lost:
            break
    assert step > 40


@pytest.mark.parametrize("when_stuck", [False, True])
@pytest.mark.parametrize("rules", RULES)
def test_no_position_comes_twice_while_a_card_can_still_go_home(rules, when_stuck):
    for seed, name in enumerate(["value"] * 6 + ["search"]):
        options = {"rules": rules, "when_stuck": when_stuck, "head_start": 3 * (seed % 3) + 6 * (name == "search")}
        game = finish(load_agent(name, LANES, **options), Game(LANES, seed=seed, **options))
        replay, seen = game.rewound(), Counter()
        for move in game.moves:
            if replay.cards < game.cards or replay.position()["stock"]:
                seen[replay.episode.state().tobytes()] += 1
            replay.play(move)
        assert set(seen.values()) == {1}


def test_the_shipped_weights_play_well():
    assert sum(game.won for game in evaluate("value", LANES, HELD_OUT, rules="pysol").games) >= 14
    assert sum(game.won for game in evaluate("value", LANES, HELD_OUT, head_start=6).games) >= 24
    lead = compare(*(evaluate(name, LANES, HELD_OUT) for name in ("value", "greedy")))
    assert lead.cards_difference > 2


def test_values_are_cards_without_a_bonus_and_come_true_on_average():
    agent, errors = load_agent("value", LANES, head_start=6), []
    for deal in range(20_001, 20_201):
        game = Game(LANES, deal=deal, head_start=6)
        values = agent.values(game)
        assert sorted(values) == game.legal_moves()
        assert list(values.values()) == sorted(values.values(), reverse=True)
        assert all(game.cards <= cards <= 104 for cards in values.values())
        errors.append(max(values.values()) - finish(agent, game).cards)
    assert abs(fmean(errors)) < 3


def test_with_the_stock_gone_values_are_whole_cards():
    game = lanes("AC / 5H / 5D / 9H", stock=None)
    assert all(cards.is_integer() and cards >= 1 for cards in load_agent("value", LANES).values(game).values())


def test_the_next_cards_are_weighed_by_their_copies():
    for rules, kinds in (("standard", 52), ("pysol", 26)):
        game = wander(Game(LANES, seed=1, rules=rules), 60)
        prospects, stock = Prospects.of(game), game.piles()["stock"][0]
        kind = (lambda card: card) if kinds == 52 else (lambda card: (card > 26, card % 13))
        found = {kind(card): chance for (card,), chance in zip(prospects.next_cards(), prospects.probs, strict=True)}
        assert found == {key: count / len(stock) for key, count in Counter(map(kind, stock)).items()}
        futures = prospects.futures(9, np.random.default_rng(0))
        assert (futures[:, :1] == prospects.next_cards()).all()
        assert all(not Counter(row.tolist()) - Counter(stock) for row in futures)


@pytest.mark.parametrize("depth", [1, 3])
def test_the_look_ahead_prefers_the_turns_that_the_network_does_on_average(depth):
    """With many poor candidates, a score of the wrong sign picks one. `depth=1` has one finalist, so no rollouts."""
    value = load_agent("value", LANES, rules="pysol")
    wide = {"candidates": 30, "margin": 200.0, "final_margin": 200.0, "next_patience": 5, "rollout_patience": 5}
    planner = LookAhead(value.weights, Budget(**wide, patience=100, finalists=1 if depth == 1 else 30, depth=depth))
    losses = []
    for seed in range(12):
        game = partly_played("pysol", seed, 40)
        best = max(value.values(game).values())
        *moves, last = planner.plan_turn(game, seed)
        for action in moves:
            game.play(action)
        losses.append(best - value.values(game)[game.definition.MOVES[last]])
    assert fmean(losses) < 1


@pytest.mark.slow
def test_search_beats_value():
    """The lead is about 5 cards, and one deal's difference has a standard deviation of about 20."""
    reports = [evaluate(name, LANES, range(20_001, 20_161), rules="pysol") for name in ("search", "value")]
    assert compare(*reports).cards_difference > 2


def test_search_and_review_take_a_users_own_weights(tmp_path):
    ladder = shipped.find("value", Game(LANES, deal=1, head_start=6).variant)
    shutil.copy(ladder, tmp_path / "policy.safetensors")
    own, game = load_agent(tmp_path, LANES), wander(Game(LANES, seed=1), 20)
    assert review(game, weights=tmp_path) == review(game, weights=own) != review(game)
    assert review(game, weights=own)[0].expected == max(own.values(game.rewound()).values())
    versions = [each.version_for(game.variant) for each in (SearchAgent(), SearchAgent(weights=tmp_path))]
    assert versions[0] != versions[1] == SearchAgent(weights=own).version_for(game.variant)
    assert SearchAgent(weights=own).act(game) in game.legal_moves()
    for use in (SearchAgent(weights=own).act, lambda game: review(game, weights=own)):
        with pytest.raises(ValueError, match="learned the standard rules"):
            use(Game(LANES, seed=1, rules="pysol"))
    with pytest.raises(ValueError, match="either rollouts or weights"):
        SearchAgent(rollouts=5, weights=own)


@pytest.mark.parametrize("options", [{"head_start": 7}, {"rules": "pysol", "head_start": 7, "when_stuck": True}])
def test_the_best_action_value_never_loops_and_wins_as_often(options):
    agent, states = load_agent("value", LANES), States.deal(LANES, 12, deals=HELD_OUT, **options)
    wins, seen = 0, set()
    while len(states):
        values, keys = agent.action_values(states), states.keys().tolist()
        assert (values.dtype, np.isfinite(values).tolist()) == (
            np.float32,
            states.action_masks(no_repeat=False).tolist(),
        )
        assert seen.isdisjoint(np.array(keys)[values.max(1) > states.cards].tolist())
        seen.update(keys)
        states = states.step(values.argmax(1))
        wins += states.won.sum()
        states = states[~(states.won | states.lost)]
    assert wins >= evaluate(agent, LANES, HELD_OUT[:12], **options).wins - 1


def test_action_values_are_the_values_of_moves_and_ignore_the_order_of_the_stock():
    games = [wander(Game(LANES, seed=seed, head_start=seed % 7), 25, seed) for seed in range(30)]
    agent, states = load_agent("value", LANES), States.of(games)
    values = agent.action_values(states)
    for game, row in zip(games, values, strict=True):
        assert {move: row[game.definition.ACTION_OF[move]] for move in game.legal_moves()} == pytest.approx(
            agent.values(game), abs=0.1
        )
    assert (agent.action_values(states.shuffle_hidden(0)[::-1]) == values[::-1]).all()
    assert (agent.actions(states) == agent.action_values(states, count_wins=True).argmax(1)).all()


@pytest.mark.parametrize(("name", "games"), [("value", 5), pytest.param("search", 2, marks=pytest.mark.manual)])
def test_with_no_history_no_position_comes_twice(name, games):
    agent = load_agent(name, LANES)
    for deal in HELD_OUT[:games]:
        game = Game(LANES, deal=deal, head_start=8)
        while not (game.won or game.lost):
            move = agent.act(without_history(game))
            assert game.visits()[game.definition.ACTION_OF[move]] == 0
            game.play(move)
        assert game.won


def test_a_reports_version_tells_the_two_searches_apart():
    def version(agent, game_id, **options):
        return evaluate(agent, game_id, [20_001], **options).settings["version"]

    assert version("search", LANES, head_start=10).startswith("seed 0, value look-ahead ")
    assert version(SearchAgent(rollouts=5), LANES, head_start=10) == "seed 0, 5 greedy rollouts"
    assert version("search", INDEFATIGABLE) == "seed 0, default rollouts"


def test_the_head_start_chooses_the_weights():
    whole, six, mixed = (load_agent("value", LANES, head_start=each).version for each in (0, 6, (0, 9)))
    assert whole != six == mixed
    game = Game(LANES, deal=1, head_start=6)
    values = load_agent("value", LANES, head_start=6).values(game)
    game.play("draw")
    assert review(game)[0].expected == max(values.values())


def test_rules_without_weights_are_named():
    with pytest.raises(ValueError, match="no value weights are shipped for Indefatigable"):
        load_agent("value", INDEFATIGABLE)
    agent = ValueAgent(load_agent("value", LANES, rules="pysol").weights)
    for ask in (agent.act, agent.values):
        with pytest.raises(ValueError, match="learned the pysol rules"):
            ask(Game(LANES, deal=1))
        with pytest.raises(TypeError, match="acts on a Game"):
            ask("t1-f")


@pytest.mark.parametrize(
    ("arrays", "notes", "message"),
    [
        ({"first": np.zeros((10, 64), np.int16)}, {}, "damaged"),
        ({"second": np.zeros((3, 64), np.float32)}, {}, "damaged"),
        ({"outputs": np.full((2, 65), np.nan, np.float32)}, {}, "damaged"),
        ({}, {"win_bonus": "much"}, "damaged"),
        ({}, {"inputs": []}, "other inputs"),
        ({}, {"game": INDEFATIGABLE}, "trained for Indefatigable"),
        ({}, {"rules": "pysol"}, "learned the pysol rules"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(arrays, notes, message, tmp_path):
    stored = read_arrays(shipped.find("value", Game(LANES, deal=1).variant))
    write_arrays(tmp_path / "w.safetensors", stored[0] | arrays, stored[1] | notes)
    with pytest.raises(ValueError, match=message):
        load_agent(tmp_path / "w.safetensors", LANES, rules="standard")


def test_threads_and_pickles_play_the_same_games():
    agent = load_agent("value", LANES, rules="pysol")

    def moves(player, seed):
        return finish(player, Game(LANES, seed=seed, rules="pysol")).moves

    alone = [moves(pickle.loads(pickle.dumps(agent)), seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(moves, [agent] * 8, range(8))) == alone


@pytest.mark.manual
def test_value_search_and_review_need_no_torch():
    code = """
import sys
sys.modules["torch"] = None
from solitaire_agents import load_agent, review, shipped
from solitaire_env import Game, States
game = Game("ShadyLanes-v0", deal=1)
for name in ("value", "search") * 10:
    game.play(load_agent(name, game.id).act(game))
print(len(review(game)))
"""
    assert python(code).strip() == "20"
