"""The rules against PySolFC's recordings, and against the plain referee."""

import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import DECK, INDEFATIGABLE, LANES, VARIANTS, all_cards, eager, endgame, label, recorded
from referee import Referee, cards_home
from solitaire_env import Game

#: With unlimited `rows` redeals, no position is known that is lost and has a move.
CAN_BE_LOST = [each for each in VARIANTS if (each[1]["rules"], each[1].get("redeals", 0)) != ("rows", None)]
seeds = st.integers(0, 2**32)


@pytest.mark.parametrize(
    ("name", "rules", "count"),
    [("shady-lanes", "pysol", 60), ("indefatigable", "pysol", 60), ("indefatigable", "standard", 30)],
)
def test_every_recorded_step_matches(name, rules, count):
    records = recorded(f"{name}-{rules}.jsonl.gz")
    assert len(records) == count
    for record in records:
        game = Game(name, deal=record["deal"], rules=rules)
        assert game.position() == record["start"]
        for step in record["steps"]:
            assert game.legal_moves() == step["legal"]
            game.play(step["move"])
            assert game.position() == step["after"]
        assert game.won == record["won"]


@pytest.mark.parametrize("name", ["shady-lanes", "indefatigable"])
def test_numbered_deals_match_pysolfc(name):
    deals = recorded("numbered-deals.json.gz")[0][name]
    assert len(deals) == 100
    for each in deals:
        assert Game(name, deal=each["deal"], rules="pysol").position() == each["start"]


@pytest.mark.bounds
@pytest.mark.parametrize(("game_id", "options"), VARIANTS, ids=label)
def test_random_play_agrees_with_the_referee(game_id, options):
    referee = Referee(game_id, **options)
    for seed in range(12):
        game = endgame(game_id, seed, **options) if seed % 3 == 0 else Game(game_id, seed=seed, **options)
        position, chance = game.position(), random.Random(seed)
        for _ in range(180):
            legal = referee.legal(position)
            assert game.legal_moves() == legal
            if not legal:
                assert game.won != game.lost
                break
            move = eager(legal, chance)
            game.play(move)
            position = referee.play(position, move)
            assert game.position() == position
            assert game.cards == cards_home(position)


@given(st.sampled_from(VARIANTS), seeds)
def test_cards_are_conserved(variant, seed):
    game, chance = Game(variant[0], seed=seed, **variant[1]), random.Random(seed)
    deck = Counter(DECK * (2 if variant[0] == LANES else 1))
    while game.legal_moves() and game.move_count < 150:
        game.play(eager(game.legal_moves(), chance))
        assert Counter(all_cards(game.position())) == deck


@pytest.mark.bounds
@pytest.mark.parametrize(("game_id", "options"), CAN_BE_LOST, ids=label)
def test_no_game_is_called_lost_that_can_advance(game_id, options):
    referee, confirmed = Referee(game_id, **options), 0
    for seed in range(1500):
        game, chance = Game(game_id, seed=seed, **options), random.Random(seed)
        # Unlimited redeals rescue nearly every game, so there only the start is looked at.
        for _ in range(300 * (options.get("redeals", 0) is not None)):
            if game.lost or game.won:
                break
            # Shunning the foundations keeps progress possible past a proof, which is when a wrong one would strike.
            moves, shuns = game.legal_moves(), game.move_count % 50 < 40
            wanted = [move for move in moves if move.endswith("f") != shuns]
            game.play("redeal" if "redeal" in moves and options["when_stuck"] else chance.choice(wanted or moves))
        if game.lost and game.legal_moves():
            most = referee.most_cards(game.position(), enough=game.cards + 1, limit=60)
            assert most in (game.cards, None)
            confirmed += most is not None
        if confirmed == 5:
            break
    assert confirmed == 5


@pytest.mark.bounds
@pytest.mark.parametrize("options", [{"redeals": 0}, {"redeals": None}, {"redeals": 0, "when_stuck": True}], ids=label)
def test_a_new_game_is_lost_exactly_when_exhaustive_search_says_so(options):
    verdicts = Counter()
    for seed in range(250):
        game = Game(INDEFATIGABLE, seed=seed, **options)
        most = Referee(INDEFATIGABLE, **options).most_cards(game.position(), enough=5, limit=60)
        if most is not None:
            assert game.lost == (most == 4)
            verdicts[game.lost] += 1
    assert verdicts[True] > 0
    assert verdicts[False] > 100


def test_fruitless_shuffling_ends_within_32_moves():
    proved = 0
    for seed in range(300):
        game, chance = Game(INDEFATIGABLE, seed=seed, redeals=0), random.Random(seed)
        while not (game.won or game.lost) and game.move_count < 300:
            game.play(eager(game.legal_moves(), chance))
        if game.lost and game.legal_moves() and game.move_count > 32:
            earlier = game.rewound(game.move_count - 33)
            assert Referee(INDEFATIGABLE).most_cards(earlier.position(), enough=earlier.cards + 1) != earlier.cards
        proved += game.lost and bool(game.legal_moves())
        assert game.won or game.lost or game.cards > 4
    assert proved >= 5
