"""The `value` agent, and the `search` agent that is built on it."""

import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

import numpy as np
import pytest

from helpers import INDEFATIGABLE, LANES, lanes, python, wander
from solitaire_agents import SearchAgent, ValueAgent, compare, evaluate, load_agent, review
from solitaire_agents.networks.tensor_files import read_arrays, write_arrays
from solitaire_agents.players.value.agent import load_value_agent, shipped_file
from solitaire_agents.players.value.look_ahead import Prospects
from solitaire_env import Game

RULES = ["standard", "pysol"]
HELD_OUT = range(20_001, 20_061)


def finish(agent, game):
    while not (game.won or game.lost):
        assert game.move_count < 600
        game.play(agent.act(game))
    return game


def partly_played(rules, seed, moves):
    agent, game = load_value_agent(LANES, rules=rules), Game(LANES, seed=seed, rules=rules)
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
            for each, agent in ((each, load_value_agent(LANES, rules=rules)) for each in (game, twin))
        ]
        assert answers[0] == answers[1]
        choices += len(game.legal_moves()) > 1
    assert choices >= 4


@pytest.mark.parametrize("rules", RULES)
def test_a_move_depends_on_the_game_and_not_on_what_the_agent_was_asked_before(rules):
    agent, game = load_value_agent(LANES, rules=rules), Game(LANES, seed=3, rules=rules, head_start=5)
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
    agent, errors = load_value_agent(LANES, head_start=6), []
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
    assert all(cards.is_integer() and cards >= 1 for cards in load_value_agent(LANES).values(game).values())


def test_the_next_cards_are_weighed_by_their_copies():
    for rules, kinds in (("standard", 52), ("pysol", 26)):
        game = wander(Game(LANES, seed=1, rules=rules), 60)
        prospects, stock = Prospects.of(game), game.piles()["stock"][0]
        kind = (lambda card: card) if kinds == 52 else (lambda card: (card > 26, card % 13))
        found = {kind(card): chance for (card,), chance in zip(prospects.next_cards(), prospects.chances, strict=True)}
        assert found == {key: count / len(stock) for key, count in Counter(map(kind, stock)).items()}
        futures = prospects.futures(9, np.random.default_rng(0))
        assert (futures[:, :1] == prospects.next_cards()).all()
        assert all(not Counter(row.tolist()) - Counter(stock) for row in futures)


def test_a_reports_version_tells_the_two_searches_apart():
    def version(agent, game_id, **options):
        return evaluate(agent, game_id, [20_001], **options).settings["version"]

    assert version("search", LANES, head_start=10).startswith("seed 0, value look-ahead ")
    assert version(SearchAgent(rollouts=5), LANES, head_start=10) == "seed 0, 5 rollouts"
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
    agent = load_value_agent(LANES, rules="pysol")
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
    shipped = read_arrays(shipped_file(Game(LANES, deal=1).variant))
    write_arrays(tmp_path / "w.safetensors", shipped[0] | arrays, shipped[1] | notes)
    with pytest.raises(ValueError, match=message):
        load_value_agent(LANES, path=tmp_path / "w.safetensors", rules="standard")


def test_threads_and_pickles_play_the_same_games():
    agent = load_value_agent(LANES, rules="pysol")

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
from solitaire_agents import load_agent, review
from solitaire_env import Game
game = Game("ShadyLanes-v0", deal=1)
for name in ("value", "search") * 10:
    game.play(load_agent(name, game.id).act(game))
print(len(review(game)))
"""
    assert python(code).strip() == "20"
