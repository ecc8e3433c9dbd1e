"""`review`, and the hints that share its judge."""

from itertools import permutations
from statistics import fmean

import pytest

from helpers import INDEFATIGABLE, LANES, endgame, lanes, wander
from solitaire_agents import evaluate, load_agent, review
from solitaire_agents.cli.play import Table
from solitaire_agents.evaluation.review import Adviser
from solitaire_env import Game, first_mistake, games, solve

ACTION_OF = games.find(LANES).ACTION_OF


def after(game, move):
    game = game.copy()
    game.play(move)
    return game


def values_over_every_order(game):
    position = game.position()
    stocks = [{"stock": list(order)} if order else {} for order in set(permutations(position.get("stock", [])))]
    orders = [Game(game.id, position=position | stock, **game.options) for stock in stocks]
    return {move: fmean(solve(after(order, move)).cards for order in orders) for move in game.legal_moves()}


def assert_agrees_with_solving_every_position(game):
    steps = review(game)
    assert [step.move for step in steps] == game.moves
    for index, step in enumerate(steps):
        before = game.rewound(index)
        assert step.exact == (before.stock_size <= 1) or before.stock_size in (2, 3)
        if before.stock_size <= 3:
            values = values_over_every_order(before)
            assert step.expected == pytest.approx(values[step.best]) == max(values.values())
            assert step.cost == pytest.approx(step.expected - values[step.move])
            assert (step.best == step.move) == (step.cost == 0)
            assert not (step.tied and (step.cost or len(values) == 1))
    return sum(step.cost > 0 for step in steps if step.exact)


def test_with_nothing_hidden_each_cost_is_the_solvers():
    games = [wander(Game(INDEFATIGABLE, seed=seed, redeals=seed % 2), 30, seed) for seed in range(8)]
    assert sum(map(assert_agrees_with_solving_every_position, games)) >= 4


def test_a_review_turns_exact_when_the_stock_runs_out():
    games = [wander(endgame(LANES, seed, rules=("standard", "pysol")[seed % 2]), 20, seed) for seed in range(10)]
    assert sum(map(assert_agrees_with_solving_every_position, games)) >= 1


@pytest.mark.manual
def test_a_review_agrees_with_every_order_of_the_last_three_cards_on_300_positions():
    positions = costly = 0
    for deal in range(20_001, 20_200):
        game = evaluate("random", LANES, [deal], head_start=8 + deal % 3, progress=False).replay(deal)
        late = [index for index in range(game.move_count) if 1 <= game.rewound(index).stock_size <= 3]
        if late:
            ending = Game(LANES, position=game.rewound(late[0]).position())
            for index in late:
                ending.play(game.moves[index])
            positions, costly = positions + len(late), costly + assert_agrees_with_solving_every_position(ending)
        if positions >= 300:
            break
    assert positions >= 300
    assert costly >= 5


@pytest.mark.parametrize(
    ("agent", "deal", "head_start", "index", "cost"), [("random", 20_016, 10, 32, 0), ("greedy", 20_005, 9, 70, 6)]
)
def test_the_last_cards_are_solved_where_the_network_is_far_off(agent, deal, head_start, index, cost):
    step = review(evaluate(agent, LANES, [deal], head_start=head_start).replay(deal))[index]
    assert (step.cost, step.exact) == (cost, True)


def test_the_first_costly_move_is_the_first_mistake():
    game = wander(Game(INDEFATIGABLE, deal=617), 200)
    mistake = first_mistake(game)
    assert next(index for index, step in enumerate(review(game)) if step.cost) == mistake.index


def test_a_solver_out_of_budget_is_not_called_exact():
    steps = review(wander(Game(INDEFATIGABLE, deal=617), 3), max_nodes=5)
    assert len(steps) == 3
    assert all(not step.exact and step.cost >= 0 for step in steps)


@pytest.mark.parametrize("options", [{"head_start": 5}, {"rules": "pysol"}])
def test_an_estimate_is_the_value_agents(options):
    game, agent = wander(Game(LANES, seed=4, **options), 60), load_agent("value", LANES, **options)
    position, steps = game.position(), review(game)
    assert game.position() == position
    for index, step in enumerate(steps):
        values = agent.values(game.rewound(index))
        offered = game.rewound(index).action_mask()
        values = {move: cards for move, cards in values.items() if offered[ACTION_OF[move]] or move == step.move}
        assert step.expected == values[step.best] == max(values.values())
        assert step.cost == step.expected - values[step.move]
        assert (step.best == step.move) == (step.cost == 0)
        assert step.tied == (step.cost == 0 and step.move != next(iter(values)))
    assert max(step.cost for step in steps) > 0.5


def test_only_drawing_costs_far_more_than_good_play():
    agent = load_agent("value", LANES, rules="pysol")
    lazy, good = (Game(LANES, deal=20_001, rules="pysol") for _ in range(2))
    for _ in range(80):
        lazy.play("draw")
        good.play(agent.act(good))
    assert sum(step.cost for step in review(lazy)) > 20 > 3 > sum(step.cost for step in review(good))


def test_review_takes_a_game_with_any_number_of_moves():
    assert review(Game(LANES, deal=1)) == review(Game(INDEFATIGABLE, deal=1)) == []
    with pytest.raises(TypeError, match="needs a Game"):
        review("game.json")
    with pytest.raises(ValueError, match="max_nodes"):
        review(Game(LANES, deal=1), max_nodes=0)


@pytest.mark.parametrize(("game_id", "options"), [(LANES, {"rules": "pysol"}), (LANES, {}), (INDEFATIGABLE, {})])
def test_following_hints_ends_the_game_and_review_finds_no_fault(game_id, options):
    game, adviser = Game(game_id, deal=20_002, **options), Adviser()
    while not (game.won or game.lost):
        assert game.move_count < 600
        game.play(adviser.advise(game).move)
    assert sum(step.cost for step in review(game)) < 1


def test_a_hint_names_the_best_move_and_the_outlook():
    game = Game(LANES, deal=3, rules="pysol")
    move, cards = next(iter(load_agent("value", LANES, rules="pysol").values(game).items()))
    assert Table(game).obey("hint") == f"Hint: {move} (expect about {cards:.0f} of 104 cards home)"


def test_rules_without_weights_get_the_search_agents_hint_and_no_review(monkeypatch):
    monkeypatch.setattr("solitaire_agents.evaluation.review.shipped_weights", lambda *_: None)
    game = wander(Game(LANES, deal=3), 3)
    assert Table(game).obey("hint").removeprefix("Hint: ") in game.legal_moves()
    with pytest.raises(ValueError, match="none is shipped for Shady Lanes"):
        review(game)


def blind_value(game):
    """The cards to expect with two cards hidden: the next to be turned tells both, so try every way to get there."""
    best = game.cards
    seen = set()
    waiting = [game]
    while waiting:
        now = waiting.pop()
        position = now.position()
        key = str(position | {"tableau": sorted(position["tableau"])})
        if key in seen:
            continue
        seen.add(key)
        other = Game(LANES, position=position | {"stock": position["stock"][::-1]})
        for move in now.legal_moves():
            child = after(now, move)
            if child.stock_size == 2:
                waiting.append(child)
                best = max(best, child.cards)
            else:
                best = max(best, fmean([solve(child).cards, solve(after(other, move)).cards]))
    return best


def test_a_mean_of_plays_that_see_the_stock_is_not_called_exact():
    game = lanes(
        "KD KS / / / KD KC",
        reserve="TC KS QD QH",
        waste="JH JC QC TH JD JS QD KC KH JS JC QS QH KH TC TD JD QS JH",
        stock="QC TH",
        tops="9C 9C TS TS 9H 9H TD 9D",
    )
    [step] = review(after(game, "t1-t2"))
    assert (step.expected, blind_value(game)) == (104, 94)
    assert not step.exact
