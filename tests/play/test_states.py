"""`States`."""

import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import DECK, INDEFATIGABLE, LANES, VARIANTS, assert_same, label, lanes, python, sample, wander
from referee import Referee, cards_home
from solitaire_env import Game, States

pytestmark = pytest.mark.bounds
each_variant = pytest.mark.parametrize(("game_id", "options"), VARIANTS, ids=label)
each_rule_set = pytest.mark.parametrize("rules", ["standard", "pysol"])


def positions(states):
    return [states.game(index).position() for index in range(len(states))]


def midgames(rules):
    return States.of(wander(Game(LANES, seed=i, rules=rules, head_start=i % 9), 3 * i, i) for i in range(30))


@each_variant
@settings(max_examples=3)
@given(seed=st.integers(0, 2**32), head_start=st.integers(0, 11))
def test_successors_are_the_referees(game_id, options, seed, head_start):
    games = [wander(Game(game_id, seed=seed + i, head_start=head_start, **options), 12 * i, seed) for i in range(3)]
    referee, states = Referee(game_id, **options), States.of(games)
    children, parents, actions = states.successors()
    expected = [
        (index, action, referee.play(game.position(), move))
        for index, game in enumerate(games)
        for legal in [referee.legal(game.position())]
        for action, move in enumerate(game.definition.MOVES)
        if move in legal
    ]
    assert list(zip(parents.tolist(), actions.tolist(), positions(children), strict=True)) == expected
    assert children.cards.tolist() == [cards_home(position) for _, _, position in expected]
    assert positions(states) == [game.position() for game in games]


@each_variant
def test_step_equals_the_vector_envs(game_id, options):
    options = options | {"head_start": (0, 10)}
    envs, generator = gym.make_vec(game_id, 32, **options), np.random.default_rng(0)
    observations, info = envs.reset(seed=7)
    states, playing = envs.unwrapped.get_states(), np.arange(32)
    for _ in range(150):
        assert_same(
            (states.observe(), states.action_masks()), (observations[playing], info["action_mask"][playing] > 0)
        )
        actions = sample(info["action_mask"], generator)
        states, (observations, _, ended, _, info) = states.step(actions[playing]), envs.step(actions)
        assert_same((states.cards, states.won), (info["cards"][playing], info["is_success"][playing]))
        assert_same(states.won | states.lost, ended[playing])
        assert_same(states.keys(), envs.unwrapped.get_states()[playing].keys())
        states, playing = states[~ended[playing]], playing[~ended[playing]]
    assert len(playing) < 32


def test_a_seed_fixes_the_deals_and_near_seeds_share_none():
    keys = [States.deal("ShadyLanesHard-v0", 256, seed=seed).keys() for seed in (*range(10), 0)]
    assert len(set(np.concatenate(keys).tolist())) == 2560
    assert_same(keys[0], keys[-1])


def test_each_game_draws_its_own_head_start():
    states = States.deal(LANES, 200, seed=0, head_start=(5, 9))
    assert set(states.head_starts.tolist()) == {5, 6, 7, 8, 9}
    assert_same(states.cards, 8 * states.head_starts)


def test_the_next_card_after_an_outcome_is_any_of_the_stock():
    states = States.deal(LANES, 300, seed=0)
    children = states.outcomes([45] * 300)[0]
    counts = np.bincount(children.hidden()[:, 0], minlength=53)[1:]
    assert 0.75 < counts.min() / counts.mean() < counts.max() / counts.mean() < 1.25


@each_rule_set
def test_the_chances_of_outcomes_are_the_stocks_counts(rules):
    _, parents, actions = midgames(rules).successors()
    states, referee, turned = midgames(rules)[parents], Referee(LANES, rules), Counter()
    children, parents, chances = states.outcomes(actions)
    for index, position in enumerate(positions(states)):
        move, stock, expected = states.definition.MOVES[actions[index]], position["stock"], {}
        turns_up = len(referee.play(position, move)["stock"]) < len(stock)
        for card, copies in Counter(stock).items() if turns_up else [(None, 0)]:
            order = sorted(stock, key=DECK.index)
            if card:
                order.append(order.pop(order.index(card)))
            after = referee.play(position | {"stock": order}, move)
            expected[str(after | {"stock": sorted(after["stock"])})] = copies / len(stock) if card else 1.0
        found = [str(each | {"stock": sorted(each["stock"])}) for each in positions(children[parents == index])]
        assert dict(zip(found, chances[parents == index].tolist(), strict=True)) == expected
        assert len(found) == len(expected)
        turned[move[0], turns_up] += 1
    assert min(turned["d", True], turned["r", rules == "standard"], turned["t", False]) > 0


@each_rule_set
def test_reordering_a_stock_changes_no_key_observation_outcome_or_shuffle(rules):
    states = midgames(rules)
    other, actions = states.shuffle_hidden(1), sample(states.action_masks(), np.random.default_rng(0))

    def seen(each):
        children, parents, chances = each.outcomes(actions)
        hidden = children.hidden(), each.shuffle_hidden(5).hidden()
        return each.keys(), each.observe(), each.observe("cards"), children.keys(), parents, chances, hidden

    assert (states.hidden() != other.hidden()).any()
    assert_same(seen(states), seen(other))


def test_each_game_gets_a_uniform_shuffle_of_its_own():
    states = States.deal(LANES, 1, seed=0, head_start=10)[np.zeros(4000, int)]
    stock, shuffled = states.hidden()[0], states.shuffle_hidden(0).hidden()
    assert (np.sort(shuffled) == np.sort(stock)).all()
    for card, copies in Counter(stock[stock > 0].tolist()).items():
        assert (shuffled[:, 0] == card).mean() == pytest.approx(copies / 16, abs=0.02)


def test_hidden_has_the_next_card_first():
    game = wander(Game(LANES, seed=0), 20)
    stock = game.piles()["stock"][0]
    assert_same(States.of([game]).hidden(), np.array([stock[::-1] + [0] * (96 - len(stock))], np.uint8))


def test_a_game_without_a_stock_hides_nothing():
    states = States.deal(INDEFATIGABLE, 3, seed=0)
    children, parents, chances = states.outcomes([156] * 3)
    assert (states.hidden().shape, parents.tolist(), chances.tolist()) == ((3, 0), [0, 1, 2], [1.0] * 3)
    assert positions(children) == positions(states.shuffle_hidden().step([156] * 3))


def test_keys_tell_visible_positions_apart_and_hold_in_any_process():
    states = midgames("pysol").successors()[0].successors()[0].successors()[0]
    rows, keys = [row.tobytes() for row in states.observe("cards")], states.keys().tolist()
    assert len(set(rows)) == len(set(keys)) == len(set(zip(rows, keys, strict=True))) < len(keys)
    code = "import solitaire_env as s; print(s.States.deal('shady-lanes', 1, seed=0).keys()[0])"
    assert int(python(code, PYTHONHASHSEED="7")) == States.deal(LANES, 1, seed=0).keys()[0]


def test_a_game_with_no_move_has_no_successor_and_stays_as_it_is():
    states = States.of([lanes("5H / 5H / 5D / 5D", stock=None)])
    children = states.successors()[0]
    assert (len(children), children.observe().shape, len(children.step([]))) == (0, (0, 464), 0)
    assert np.flatnonzero(states.action_masks()).tolist() == [45]
    assert positions(states.step([45])) == positions(states.outcomes([45])[0]) == positions(states)


def test_games_can_be_picked_joined_and_pickled():
    states = States.deal(LANES, 5, deals=range(20_001, 20_006))
    every = [Game(LANES, deal).position() for deal in range(20_001, 20_006)]
    joined = States.concatenate([states[-1], states[::2], states[[1, 1]], states[np.arange(5) == 3]])
    assert positions(pickle.loads(pickle.dumps(joined))) == [every[i] for i in (4, 0, 2, 4, 1, 1, 3)]


def test_nothing_that_is_handed_out_or_in_is_shared():
    envs, game = gym.make_vec(LANES, 2), Game(LANES, seed=0)
    envs.reset(seed=0)
    states = States.concatenate([envs.unwrapped.get_states(), States.of([game])])
    kept, before = (envs.unwrapped.get_states(), States.of([game])), states.keys()
    envs.step([45, 45])
    game.play("draw")
    states.game(0).play("draw")
    states.lost[:] = True
    assert_same([States.concatenate(kept).keys(), states.keys(), states.lost.any()], [before, before, np.False_])


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda s: s.step([45, 0]), ValueError, "game 1: t1-t1 is illegal"),
        (lambda s: s.outcomes([0, 45]), ValueError, "game 0: t1-t1 is illegal"),
        (lambda s: s.step([45, 46]), ValueError, "game 1 must be from 0 to 45, not 46"),
        (lambda s: s.outcomes([-1, 45]), ValueError, "game 0 must be from 0 to 45"),
        (lambda s: s.step([45]), ValueError, "shape"),
        (lambda s: s.step([45.0, 45.0]), TypeError, "integers"),
        (lambda s: s[[0, 2]], IndexError, "index 2 is out of range for 2 games"),
        (lambda s: s.game(-3), IndexError, "index -3 is out of range"),
        (lambda s: s[[True]], IndexError, "a mask needs"),
        (lambda s: s[0, 1], TypeError, "index States by"),
        (lambda s: s[np.zeros(2**20 + 1, int)], ValueError, "at most 1,048,576"),
        (lambda s: s[np.zeros(30_000, int)].outcomes(np.full(30_000, 45)), ValueError, "at most 1,048,576"),
        (lambda s: s.observe("pixels"), ValueError, "observation must be"),
        (lambda s: s.shuffle_hidden(-1), ValueError, "seed must be"),
        (lambda s: States.concatenate([s, States.deal(LANES, 1, rules="pysol")]), ValueError, "same rules"),
        (lambda s: States.of([]), ValueError, "empty"),
        (lambda s: States.of([s]), TypeError, "a Game in every place"),
        (lambda s: States.deal(LANES, 2**20 + 1), ValueError, "count must be"),
        (lambda s: States(s), TypeError, "States.deal"),
    ],
    ids=range(19),
)
def test_bad_input_is_refused_with_its_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call(States.deal(LANES, 2, seed=0))
