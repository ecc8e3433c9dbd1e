"""`Game`, positions and saved games."""

import copy
import pickle
import threading
from collections import Counter

import numpy as np
import pytest

from helpers import IDS, INDEFATIGABLE, LANES, VARIANTS, indefatigable, label, lanes, python, wander, wolter
from solitaire_env import Game


@pytest.mark.parametrize("game_id", IDS)
def test_undo_retraces_every_position(game_id):
    game = wander(Game(game_id, seed=1), 40)
    for count in reversed(range(game.move_count)):
        expected = wander(Game(game_id, seed=1), count)
        game.undo()
        assert (game.position(), game.moves, game.lost) == (expected.position(), expected.moves, expected.lost)
    with pytest.raises(ValueError, match="no move to undo"):
        game.undo()


@pytest.mark.parametrize("duplicate", [Game.copy, copy.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))])
def test_a_copy_goes_its_own_way(duplicate):
    game = wander(Game(LANES, seed=1), 10)
    twin, before = duplicate(game), game.position()
    wander(twin, 10)
    assert (game.position(), game.move_count) == (before, 10)
    assert wander(game, 10).position() == twin.position()


def test_shuffle_hidden_changes_the_stock_alone_and_forgets_its_order():
    game = wander(Game(LANES, seed=1), 20)
    blind = game.shuffle_hidden(5)
    assert blind.position() | {"stock": None} == game.position() | {"stock": None}
    assert blind.position()["stock"] != game.position()["stock"]
    assert Counter(blind.position()["stock"]) == Counter(game.position()["stock"])
    assert game.shuffle_hidden(6).shuffle_hidden(5).position() == blind.position()
    stock = blind.position()["stock"]
    assert blind.rewound().position()["stock"][: len(stock)] == stock


def test_random_deals_put_every_card_everywhere_evenly():
    tops = Counter(Game(INDEFATIGABLE, seed=seed).position()["tableau"][0][-1] for seed in range(4800))
    assert len(tops) == 48
    # 82.7 is the 99.9% point of chi-squared with 47 degrees of freedom.
    assert sum((count - 100) ** 2 / 100 for count in tops.values()) < 82.7


def test_a_seed_gives_the_same_deal_in_any_process():
    code = "import solitaire_env as s; print(s.Game('shady-lanes', seed=2**70).position())"
    assert python(code, PYTHONHASHSEED="7").strip() == str(Game(LANES, seed=2**70).position())


@pytest.mark.parametrize("typed", ["t1-t2", "T1-T2", " t1 t2 ", "t1t2", "t1 -> t2", "t1 to t2"])
def test_a_move_is_read_as_typed(typed):
    game = indefatigable("6C / 5C")
    game.play(typed)
    assert game.moves == ["t1-t2"]


@pytest.mark.parametrize(
    ("move", "reason"),
    [
        ("t1-t3", "5H does not go on 5D: build down in alternating colours"),
        ("t1-t1", "onto its own pile"),
        ("t2-t1", "t2 is empty"),
        ("t1-t2", "takes only a king"),
        ("t1-f", "no foundation takes 5H"),
        ("t9-f", "not a move in Shady Lanes"),
        ("redeal", "not a move in Shady Lanes"),
    ],
)
def test_an_illegal_move_says_why_and_changes_nothing(move, reason):
    game = lanes("5H / / 5D / 5D")
    before = game.position()
    with pytest.raises(ValueError, match=reason):
        game.play(move)
    assert (game.position(), game.moves) == (before, [])


def broken(change):
    position = wolter()
    change(position)
    return position


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda p: p["tableau"][0].pop(), "3H is missing"),
        (lambda p: p["tableau"][0].append("KH"), "KH is doubled.*tableau t1 and tableau t12"),
        (lambda p: p["tableau"][2].append("1H"), "tableau t3: '1H' is not a card"),
        (lambda p: p["tableau"][2].append(7), "tableau t3: 7 is not a card"),
        (lambda p: p["foundations"][2].append(p["tableau"][0].pop()), "foundation 3 is broken: 3H does not follow AH"),
        (lambda p: p["foundations"][0].insert(0, p["tableau"][0].pop()), "must start with an ace, not 3H"),
        (lambda p: p["tableau"][0].append(p["foundations"][0].pop()), "AC must start on its foundation"),
        (lambda p: [p["tableau"][0].append(p["tableau"][i // 4].pop()) for i in range(4, 16)], "t1 is too tall"),
        (lambda p: p["tableau"].pop(), "12 piles"),
        (lambda p: p.pop("foundations"), "no 'foundations'"),
        (lambda p: p.update(stock=[]), "has no 'stock'"),
        (lambda p: p.update(redeals_left=101), "redeals_left must be from 0 to 100"),
    ],
)
def test_a_faulty_position_names_the_pile_and_the_card(change, cause):
    with pytest.raises(ValueError, match=cause):
        Game(INDEFATIGABLE, position=broken(change))


@pytest.mark.bounds
def test_the_tallest_pile_that_a_position_may_have_can_still_grow():
    junk = "2S 4S 6S 8S TS QS 2H 4H 6H 8H TH QH 2D 4D"
    game = indefatigable(f"{junk} KC / 2C 3C 4C 5C 6C 7C 8C 9C TC JC QC")
    for _ in range(11):
        game.play("t2-t1")
    assert len(game.position()["tableau"][0]) == 26
    assert game.observe().max() <= 1
    assert game.observe("cards")[52:104].max() == 26


def test_pysol_foundations_may_mix_suits_of_one_colour():
    game = lanes("2D / 5H / 5D / 5D", tops="AH", rules="pysol")
    game.play("t1-f")
    assert Game(LANES, position=game.position(), rules="pysol").position() == game.position()
    with pytest.raises(ValueError, match="2D does not follow AH"):
        Game(LANES, position=game.position())


@pytest.mark.parametrize(("game_id", "options"), VARIANTS[::3], ids=label)
def test_a_saved_game_comes_back_whole(tmp_path, game_id, options):
    game = wander(Game(game_id, deal=10**20 - 1, **options), 50)
    game.save(tmp_path / "game.json")
    loaded = Game.load(tmp_path / "game.json")
    assert (loaded.position(), loaded.moves, loaded.options) == (game.position(), game.moves, game.options)
    assert (loaded.deal, loaded.lost) == (game.deal, game.lost)
    assert [path.name for path in tmp_path.iterdir()] == ["game.json"]


@pytest.mark.parametrize("action", [45, np.uint8(45), np.array(45), np.array([[45]]), "d"], ids=repr)
def test_play_takes_whatever_holds_one_action(action):
    game = Game(LANES, deal=1)
    game.play(action)
    assert game.moves == ["draw"]


@pytest.mark.parametrize(
    ("action", "error"), [(46, ValueError), (-1, ValueError), (True, TypeError), (np.array([45.0]), TypeError)]
)
def test_play_refuses_what_is_no_action(action, error):
    with pytest.raises(error, match="action"):
        Game(LANES, deal=1).play(action)


def test_each_thread_has_scratch_memory_of_its_own():
    engine, proofs = Game(INDEFATIGABLE).variant.engine, []
    thread = threading.Thread(target=lambda: proofs.append(engine.proof))
    thread.start()
    thread.join()
    assert engine.proof is engine.proof
    assert not np.shares_memory(engine.proof, proofs[0])
