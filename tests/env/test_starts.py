"""Head starts, start positions, the order of deals, and `set_starts`."""

import itertools
import pickle
import random
import warnings
from collections import Counter, UserList

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode
from hypothesis import given
from hypothesis import strategies as st

from helpers import IDS, INDEFATIGABLE, LANES, RANKS, VARIANTS, assert_same, eager, label, lanes, wander
from referee import Referee, cards_home, rank
from solitaire_env import Game, States, winnable_deal
from solitaire_env.env.batch import Batch
from solitaire_env.env.options import EnvOptions

MODES = [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP]


def with_head_start(position, ranks):
    """The position that a head start makes of an ordinary deal's, worked out from the order in which it was dealt."""
    if "stock" not in position:
        dealt = [pile[level] for level in range(4) for pile in position["tableau"]]
        rest = [card for card in dealt if rank(card) > ranks + 1]
        foundations = [[low + suit for low in RANKS[: ranks + 1]] for suit in "CSHD"]
        return position | {"tableau": [rest[i::12] for i in range(12)], "foundations": foundations}
    dealt = [
        *position["reserve"],
        *(pile[0] for pile in position["tableau"]),
        *position["waste"],
        *position["stock"][::-1],
    ]
    rest, turned = [card for card in dealt if rank(card) > ranks], 8 + len(position["waste"])
    return {
        "reserve": rest[:4],
        "tableau": [[card] for card in rest[4:8]],
        "waste": rest[8:turned],
        "stock": rest[turned:][::-1],
        "foundations": [[low + suit for low in RANKS[:ranks]] for suit in "CCSSHHDD"],
    }


@pytest.mark.bounds
@pytest.mark.parametrize(("game_id", "options"), VARIANTS, ids=label)
def test_every_head_start_deals_and_plays_as_the_referee_says(game_id, options):
    referee, chance = Referee(game_id, **options), random.Random(0)
    for ranks in range(12):
        start = {"seed" if ranks % 2 else "deal": chance.randrange(20_000, 50_000)}
        game = Game(game_id, **start, head_start=ranks, **options)
        position = with_head_start(Game(game_id, **start, **options).position(), ranks)
        for _ in range(15):
            legal = referee.legal(position)
            assert (game.position(), game.legal_moves(), game.cards) == (position, legal, cards_home(position))
            if legal:
                game.play(move := eager(legal, chance))
                position = referee.play(position, move)


@given(st.sampled_from(VARIANTS), st.integers(0, 2**32), st.integers(0, 11), st.integers(0, 11))
def test_an_env_deals_its_seeds_deck_at_the_head_start_that_it_draws(variant, seed, one, other):
    (game_id, options), ends = variant, (min(one, other), max(one, other))
    env = gym.make(game_id, head_start=ends, **options)
    info, game = env.reset(seed=seed)[1], env.unwrapped.game
    assert ends[0] <= game.head_start <= ends[1]
    assert game.position() == with_head_start(Game(game_id, seed=seed, **options).position(), game.head_start)
    assert info["cards"] == cards_home(game.position())


@pytest.mark.parametrize("reset", [None, {"deal": 20_001}])
def test_a_range_of_head_starts_is_drawn_evenly(reset):
    cards = Counter(gym.make_vec(LANES, 2000, head_start=(5, 9)).reset(seed=0, options=reset)[1]["cards"].tolist())
    assert sorted(cards) == [40, 48, 56, 64, 72]
    assert min(cards.values()) > 340


def test_cards_that_start_at_home_earn_no_reward():
    env = gym.make(INDEFATIGABLE, head_start=11)
    env.reset(seed=0)
    assert [env.step(13 * pile + 12)[1:3] for pile in range(4)] == [(1.0, False)] * 3 + [(1.0, True)]


@pytest.mark.parametrize("game_id", IDS)
def test_a_game_keeps_its_head_start_in_copies_and_files(game_id, tmp_path):
    game = wander(Game(game_id, deal=20_001, head_start=6), 9)
    game.save(tmp_path / "game.json")
    twins = [Game.load(tmp_path / "game.json"), pickle.loads(pickle.dumps(game)), States.of([game]).game(0)]
    for twin in [*twins, Game(game_id, position=game.position(), **game.options)]:
        assert (twin.head_start, twin.position(), "head start 6" in str(twin)) == (6, game.position(), True)
    with pytest.raises(ValueError, match="not one of head start 7"):
        Game(game_id, position=game.rewound().position(), head_start=7)


def test_winnable_indefatigable_deals_take_a_head_start():
    game, moves = winnable_deal(INDEFATIGABLE, 3, head_start=2, redeals=0)
    assert game.cards == 12
    for move in moves:
        game.play(move)
    assert game.won


STARTS = [wander(Game(LANES, seed=seed, head_start=seed), 5, seed) for seed in range(4)]
FORMS = {"games": STARTS, "states": States.of(STARTS), "positions": [game.position() for game in STARTS]}


@pytest.mark.parametrize("form", FORMS)
def test_start_positions_are_played_in_order_and_round_again(form):
    env = gym.make(LANES, deals=FORMS[form], deal_order="listed")
    assert_same([env.reset()[0] for _ in range(6)], [game.observe() for game in STARTS + STARTS[:2]])
    assert (env.unwrapped.game.moves, env.unwrapped.game.head_start) == ([], form != "positions")


@pytest.mark.bounds
@pytest.mark.parametrize("mode", MODES)
def test_start_positions_survive_autoreset(mode):
    envs = gym.make_vec(LANES, 3, deals=STARTS, max_episode_steps=1, autoreset_mode=mode, deal_order="listed")
    seen = [*envs.reset(seed=0)[0]]
    for _ in range(2):
        for _ in range(1 + (mode is AutoresetMode.NEXT_STEP)):
            observations = envs.step([45] * 3)[0]
        seen += [*observations]
    assert_same(seen, [STARTS[i % 4].observe() for i in range(9)])


@pytest.mark.parametrize("deals", [STARTS, range(20_001, 20_005)], ids=["positions", "numbers"])
def test_a_random_order_is_even_and_follows_the_seed(deals):
    envs, env = (
        gym.make_vec(LANES, 2000, deals=deals, deal_order="random"),
        gym.make(LANES, deals=deals, deal_order="random"),
    )
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert_same([*envs.reset(seed=0)[0][:20]], [env.reset(seed=seed)[0] for seed in range(20)])
    counts = Counter(envs.unwrapped.get_states().keys().tolist())
    assert (len(counts), min(counts.values()) > 430) == (4, True)


def deals_of(env, count, seed=None):
    env.reset(seed=seed)
    dealt = [env.unwrapped.game.deal]
    for _ in range(count - 1):
        env.reset()
        dealt.append(env.unwrapped.game.deal)
    return dealt


@pytest.mark.parametrize("count", [1, 2, 5, 16, 17, 100])
def test_by_default_each_deal_of_a_list_comes_once_a_round(count):
    deals = range(20_001, 20_001 + count)
    dealt = deals_of(gym.make(LANES, deals=deals), 3 * count, seed=0)
    rounds = [dealt[first : first + count] for first in range(0, 3 * count, count)]
    assert [sorted(order) for order in rounds] == [list(deals)] * 3
    assert count < 16 or len({tuple(order) for order in [deals, *rounds]}) == 4


def test_the_seed_shuffles_a_list_evenly():
    env = gym.make(LANES, deals=[11, 12, 13, 14])
    orders = Counter(tuple(deals_of(env, 4, seed)) for seed in range(960))
    assert orders.keys() == set(itertools.permutations([11, 12, 13, 14]))
    # 49.7 is the 99.9% point of chi-squared with 23 degrees of freedom.
    assert sum((count - 40) ** 2 / 40 for count in orders.values()) < 49.7
    assert deals_of(env, 9, seed=5) == deals_of(env, 9, seed=5)


@pytest.mark.parametrize("deals", [range(20_001, 21_001), range(1, 10**20)], ids=["short", "longest"])
@pytest.mark.parametrize("seed", [0, None])
def test_envs_that_differ_only_in_their_seeds_play_different_deals(deals, seed):
    envs = gym.make_vec(LANES, 8, vectorization_mode="sync", deals=deals)
    envs.reset(seed=seed)
    assert len({env.unwrapped.game.deal for env in envs.envs}) > 5


def test_the_games_of_a_vector_env_share_one_shuffled_list():
    deals = range(20_001, 20_013)
    envs = gym.make_vec(LANES, 12, deals=deals)
    shuffled = deals_of(gym.make(LANES, deals=deals), 12, seed=3)
    assert_same([*envs.reset(seed=3)[0]], [Game(LANES, deal).observe() for deal in shuffled])


@pytest.mark.parametrize("order", ["shuffled", "listed"])
@pytest.mark.parametrize("count", [3, 8, 16, 21])
def test_own_shares_give_each_deal_once_to_the_episodes_that_sb3_counts_and_again_after_a_reset(order, count):
    starts = States.deal(LANES, count, seed=0)
    batch = Batch(EnvOptions.of(LANES, {"deals": starts, "deal_order": order}), 8, 1, 1, own_shares=True)
    quotas = np.array([(count + game) // 8 for game in range(8)])

    def counted():
        batch.reset(None, None)
        keys = []
        for episode in range(quotas.max()):
            keys += batch.get_states().keys()[quotas > episode].tolist()
            batch.step([45] * 8, same_step=True)
        return keys

    first = counted()
    assert sorted(first) == sorted(starts.keys().tolist())
    assert counted() == first


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize("form", [States.of, list, lambda games: [game.position() for game in games]])
def test_finished_games_are_left_out_of_the_start_positions(make, form):
    won = wander(Game(INDEFATIGABLE, seed=0, head_start=11), 100)
    fresh = Game(INDEFATIGABLE, seed=1, head_start=11)
    env = make(INDEFATIGABLE, deals=form([won, fresh, won]))
    for _ in range(3):
        assert_same(env.reset()[0].ravel(), fresh.observe())
    with pytest.raises(ValueError, match="every start position in deals is already won or lost"):
        env.unwrapped.set_starts(deals=form([won]))


def test_a_lost_game_is_no_start_position():
    with pytest.raises(ValueError, match="already won or lost"):
        gym.make(LANES, deals=[lanes("KC / KC / KS / KS", waste="5C", stock=None)])


@pytest.mark.parametrize("mode", MODES)
def test_set_starts_changes_the_deals_to_come_and_not_the_games_in_play(mode):
    envs = gym.make_vec(LANES, 4, head_start=9, max_episode_steps=2, autoreset_mode=mode, deal_order="listed")
    envs.reset(seed=0)
    before = [72] * 4
    for starts, cards in [({"head_start": 3}, [24] * 4), ({"deals": STARTS}, [game.cards for game in STARTS])]:
        envs.unwrapped.set_starts(**starts)
        seen = [envs.step([45] * 4)[4]["cards"].tolist() for _ in range(2 + (mode is AutoresetMode.NEXT_STEP))]
        assert (seen[0], seen[-1]) == (before, cards)
        before = cards


def test_set_starts_keeps_what_it_is_not_given_and_all_when_it_is_refused():
    env = gym.make(LANES, deals=[5, 6, 7], deal_order="listed")
    env.reset()
    env.unwrapped.set_starts(head_start=4)
    with pytest.raises(ValueError, match="head_start must be"):
        env.unwrapped.set_starts(deals=[9], head_start=12)
    env.reset()
    assert (env.unwrapped.game.deal, env.unwrapped.game.head_start) == (6, 4)


@pytest.mark.parametrize(
    "deals", [range(11, 15), range(1, 10**20, 7), np.array([11, 12]), *FORMS.values()], ids=range(6)
)
def test_a_spec_goes_to_json_and_back(deals):
    env = gym.make(LANES, deals=deals)
    twin = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert type(env.spec.kwargs["deals"]) is type(deals)
    assert_same([env.reset(seed=seed) for seed in range(3)], [twin.reset(seed=seed) for seed in range(3)])


@pytest.mark.parametrize(
    ("given", "plain"),
    [
        ({"head_start": np.int64(7), "no_repeat": np.True_}, {"head_start": 7, "no_repeat": True}),
        ({"head_start": np.float64(7), "rules": np.str_("pysol")}, {"head_start": 7, "rules": "pysol"}),
        ({"head_start": np.array([5, 9])}, {"head_start": (5, 9)}),
        ({"head_start": UserList([5, 9.0]), "deals": UserList([1e3, 7])}, {"head_start": (5, 9), "deals": [1000, 7]}),
        ({"deals": UserList(STARTS)}, {"deals": STARTS}),
    ],
    ids=range(5),
)
def test_any_whole_number_and_any_sequence_is_taken_and_goes_to_json(given, plain):
    env = gym.make(LANES, **given)
    expected = gym.make(LANES, **plain).reset(seed=1)
    assert_same([env.reset(seed=1), gym.make(EnvSpec.from_json(env.spec.to_json())).reset(seed=1)], [expected] * 2)
    envs = gym.make_vec(LANES, np.int64(2), autoreset_mode=AutoresetMode.SAME_STEP, **given)
    assert_same(gym.make_vec(EnvSpec.from_json(envs.spec.to_json())).reset(seed=1)[0][0], expected[0])


def test_a_float_too_long_to_be_exact_is_no_deal_number():
    with pytest.raises(TypeError, match="an int"):
        Game(LANES, deal=12345678901234567890.0)


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_the_head_start_holds_again_after_start_positions(make):
    env = make(LANES, head_start=7)
    env.unwrapped.set_starts(deals=STARTS, deal_order="listed")
    assert env.reset()[1]["cards"] == STARTS[0].cards
    env.unwrapped.set_starts(deals="random")
    assert env.reset()[1]["cards"] == 56


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"head_start": 12}, ValueError, "head_start must be from 0 to 11"),
        ({"head_start": (-1, 3)}, ValueError, "head_start must be from 0 to 11"),
        ({"head_start": (9, 5)}, ValueError, "lower end first"),
        ({"head_start": [5, 6, 7]}, ValueError, "a pair"),
        ({"head_start": 6.5}, TypeError, "whole number"),
        ({"head_start": 6, "deals": "winnable"}, ValueError, "built backwards"),
        ({"head_start": 6, "deals": STARTS}, ValueError, "played as they are"),
        ({"deal_order": "random"}, ValueError, "deal_order is for"),
        ({"deal_order": "sorted", "deals": [1]}, ValueError, "deal_order must be"),
        ({"deals": FORMS["states"][:0]}, ValueError, "deals is empty"),
        ({"deals": [STARTS[0], 5]}, TypeError, "mixes start positions with 5"),
        ({"deals": [STARTS[0], Game(LANES, rules="pysol")]}, ValueError, "mix .*standard.* with .*pysol"),
        ({"deals": [Game(INDEFATIGABLE)]}, ValueError, "games of Indefatigable"),
        ({"deals": STARTS, "rules": "pysol"}, ValueError, "the env plays Shady Lanes, pysol"),
        ({"deals": [{"tableau": []}]}, ValueError, r"deals\[0\]: tableau must be"),
        ({"deals": STARTS[0]}, TypeError, "a list of Games"),
    ],
    ids=range(16),
)
@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_a_bad_start_is_refused_with_its_cause(make, options, error, cause):
    with pytest.raises(error, match=cause):
        make(LANES, **options)
