"""The solver's bound for Shady Lanes never drops a position that can be won."""

import json
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import DATA, LANES, RANKS, lanes
from solitaire_agents import benchmark_verdicts
from solitaire_agents.common.rows import read_rows
from solitaire_agents.evaluation.survey import COLUMNS
from solitaire_agents.evaluation.verdicts import verdict_file
from solitaire_env import Game, first_mistake, games, solve
from solitaire_env.engine import searches
from solitaire_env.games.protocol import HOPELESS
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import kernel, stack, wide

DEFINITION = games.find(LANES)
guide = instantiate(DEFINITION.SOLVER_GUIDE, DEFINITION)
KEY_WORDS = guide.KEY_WORDS
apply = DEFINITION.apply
REFERENCE = json.loads((DATA / "shady-lanes-verdicts.json").read_text())
SHIPPED = [{"rules": "pysol"}, *({"head_start": head_start} for head_start in range(10))]


def replayed(game, moves):
    game = game.copy()
    for move in moves:
        game.play(move)
    return game


@kernel
def count_dropped(memories, states, actions):
    key = stack(KEY_WORDS, np.uint64)
    dropped = 0
    for action in actions:
        apply(states[0], wide(action))
        guide.pack(memories[0], states[0], key)
        if guide.win_priority(memories[0], states[0], key) == HOPELESS:
            dropped += 1
    return dropped


def dropped_along(game, moves):
    state = game.episode.state()
    actions = np.array([DEFINITION.ACTION_OF[move] for move in moves], np.uint8)
    return count_dropped(guide.new_memory(state, 256), state, actions)


def test_a_line_that_only_draws_is_dropped():
    assert dropped_along(Game(LANES, 20_001), ["draw"] * 96) > 50


@pytest.mark.parametrize("options", SHIPPED, ids=str)
def test_no_position_on_a_shipped_winning_line_is_dropped(options):
    rows = read_rows(verdict_file(Game(LANES, **options).variant), COLUMNS)
    wins = [row for row in rows if row["status"] == "winnable"]
    for row in wins:
        assert dropped_along(Game(LANES, row["deal"], **options), row["moves"]) == 0, row["deal"]
    # The bound knows more of a search that starts later: the cards at home, and the piles that are gone.
    for row in wins[:8]:
        game = Game(LANES, row["deal"], **options)
        for index, move in enumerate(row["moves"]):
            if index % 20 == 10:
                assert dropped_along(game, row["moves"][index:]) == 0, (row["deal"], index)
            game.play(move)


def typed_position(chance, height, stock_size, tallest):
    """Foundations near one height, piles in any order, and a waste whose low cards tend to lie deep."""
    heights = [min(height + chance.randint(0, 2), 13) for _ in range(8)]
    piles = [[rank + suit for rank in RANKS] for suit in "CCSSHHDD"]
    foundations = [pile[:size] for pile, size in zip(piles, heights, strict=True)]
    rest = [card for pile, size in zip(piles, heights, strict=True) for card in pile[size:]]
    spread = chance.choice([2, 5, 100])
    rest.sort(key=lambda card: RANKS.index(card[0]) + chance.uniform(0, spread))

    def take(count):
        return [rest.pop() for _ in range(min(count, len(rest)))]

    tableau = [take(chance.randint(0, tallest)) for _ in range(4)]
    reserve = [*take(4), None, None, None, None][:4]
    stock = take(stock_size)
    chance.shuffle(stock)
    return {"tableau": tableau, "reserve": reserve, "stock": stock, "waste": rest, "foundations": foundations}


@pytest.mark.bounds
def test_pruned_and_unpruned_searches_agree_on_thousands_of_small_positions():
    outcomes = Counter()

    @settings(max_examples=200, derandomize=True, deadline=None, database=None)
    @given(st.integers(0, 2**32), st.integers(6, 10), st.integers(0, 7), st.integers(1, 4))
    def check(seed, height, stock_size, tallest):
        chance = random.Random(seed)
        for rules in ("standard", "pysol") * 7:
            position = typed_position(chance, height, stock_size, tallest)
            game = Game(LANES, position=position, rules=rules, when_stuck=chance.random() < 0.3)
            # This search keeps whole states, and has neither the bound nor the safe moves.
            plain = searches.best_first(game.variant.engine, game.episode.state(), 3000)
            if plain.status == "unknown":
                continue
            verdict = solve(game, most_cards=False)
            assert verdict.status == plain.status
            best = verdict if verdict.optimal else solve(game)
            assert (best.cards, best.optimal) == (plain.cards, True)
            assert replayed(game, best.moves).cards == best.cards
            outcomes[rules, plain.status, "by trying all" if verdict.optimal else "by the bound"] += 1

    check()
    assert outcomes.total() >= 2000, outcomes
    for rules in ("standard", "pysol"):
        assert outcomes[rules, "winnable", "by trying all"] >= 200, outcomes
        assert outcomes[rules, "unwinnable", "by the bound"] >= 100, outcomes


@pytest.mark.parametrize(
    "reference", REFERENCE, ids=lambda reference: f"{reference['rules']}-{reference['head_start']}"
)
def test_the_shipped_verdicts_agree_with_a_separate_programs(reference):
    survey = benchmark_verdicts(LANES, rules=reference["rules"], head_start=reference["head_start"])
    statuses = {verdict.deal: verdict.status for verdict in survey.verdicts}
    assert {statuses[deal] for deal in reference["lost"]} <= {"unwinnable"}
    assert "unwinnable" not in {statuses[deal] for deal in reference["won"]}


def test_a_search_that_is_cut_short_is_never_a_loss():
    proof = solve(Game(LANES, 4), most_cards=False)
    assert proof.status == "unwinnable"
    for budget in range(1, proof.nodes, proof.nodes // 20):
        solution = solve(Game(LANES, 4), budget, most_cards=False)
        assert (solution.status, solution.optimal, solution.reason) == ("unknown", False, "")


def test_a_lost_deal_still_gets_a_good_line_which_is_not_called_optimal():
    game = Game(LANES, 1)
    verdict = solve(game, most_cards=False)
    solution = solve(game, 100_000)
    assert (solution.status, solution.optimal, solution.reason) == ("unwinnable", False, verdict.reason)
    assert replayed(game, solution.moves).cards == solution.cards >= verdict.cards + 20


def test_the_reason_names_the_card_of_the_stock_that_no_line_survives():
    game = Game(LANES, 1)
    assert game.position()["stock"][-8] == "8D"
    assert "by the time that card 8 of the stock, the 8♦, is turned" in solve(game, most_cards=False).reason


def test_the_reason_names_the_card_that_cannot_leave_the_waste():
    # The waste holds the hearts from a seven up. The five cards from 8 to Q that wait for it outnumber the slots.
    game = lanes(" / / / ", reserve="- - - -", stock=None, tops="KC KC KS KS KD KD 6H 6H")
    solution = solve(game, most_cards=False)
    assert (solution.status, solution.nodes) == ("unwinnable", 0)
    assert solution.reason.startswith("the 7♥ can never leave the waste")


def test_the_move_that_lost_a_winnable_deal_is_named_as_one_that_needed_sight():
    game = Game(LANES, 20_001, head_start=7)
    for _ in range(game.stock_size):
        game.play("draw")
    mistake = first_mistake(game, 200_000)
    assert (mistake.move, mistake.certain, mistake.needed_sight) == ("draw", True, True)
    assert replayed(mistake.before, mistake.winning_moves).won
    assert solve(game.rewound(mistake.index + 1), 200_000).status == "unwinnable"
