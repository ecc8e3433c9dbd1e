"""The solver, winnable deals and the mistake finder."""

import json
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from itertools import islice, product

import gymnasium as gym
import numpy as np
import pytest

from helpers import DATA, INDEFATIGABLE, LANES, RULE_SETS, VARIANTS, endgame, label, sample, wander, wolter
from referee import Referee
from solitaire_agents import evaluate
from solitaire_agents.common.rows import read_rows
from solitaire_agents.evaluation.survey import COLUMNS
from solitaire_agents.evaluation.verdicts import verdict_file
from solitaire_env import Game, first_mistake, solve, winnable_deal
from solitaire_env.engine import searches

REFERENCE = [json.loads(line) for line in (DATA / "indefatigable-unwinnable.jsonl").read_text().splitlines()]


def replayed(game, moves):
    game = game.copy()
    for move in moves:
        game.play(move)
    return game


def checked(game, **budget):
    solution = solve(game, **budget)
    end = replayed(game, solution.moves)
    assert (end.cards, end.won) == (solution.cards, solution.status == "winnable")
    return solution


@pytest.mark.parametrize("reference", REFERENCE, ids=lambda reference: str(reference["options"]))
def test_ten_thousand_verdicts_equal_an_independent_solvers(reference):
    statuses = {deal: checked(Game(INDEFATIGABLE, deal, **reference["options"])).status for deal in range(1, 10_001)}
    assert [deal for deal, status in statuses.items() if status != "winnable"] == reference["unwinnable"]
    assert "unknown" not in statuses.values()


@pytest.mark.parametrize("rules", ["standard", "pysol", "rows"])
def test_wolters_position_is_unwinnable(rules):
    assert solve(Game(INDEFATIGABLE, position=wolter(), rules=rules)).status == "unwinnable"


def agrees_with_exhaustive_search(game, limit):
    most = Referee(game.id, game.options["rules"], game.options["when_stuck"]).most_cards(game.position(), limit=limit)
    if most is None:
        return None
    solution = checked(game)
    assert solution.status == ("winnable" if most == game.definition.CARDS else "unwinnable")
    assert (solution.cards, solution.optimal) == (most, True)
    return solution.status


@pytest.mark.bounds
@pytest.mark.parametrize("options", [options for game_id, options in VARIANTS if game_id == LANES], ids=label)
def test_shady_lanes_endgames_agree_with_exhaustive_search(options):
    verdicts = Counter(agrees_with_exhaustive_search(endgame(LANES, seed, **options), 400) for seed in range(60))
    assert verdicts["winnable"] >= 10, verdicts
    assert verdicts["unwinnable"] >= 2, verdicts


@pytest.mark.bounds
@pytest.mark.parametrize("options", [options for game_id, options in VARIANTS if game_id != LANES], ids=label)
def test_small_indefatigable_wins_agree_with_exhaustive_search(options):
    games = [Game(INDEFATIGABLE, seed=seed, head_start=10, **options) for seed in range(3)]
    assert [agrees_with_exhaustive_search(game, 1000) for game in games] == ["winnable"] * 3


@pytest.mark.bounds
@pytest.mark.parametrize("when_stuck", [False, True])
@pytest.mark.parametrize(
    ("rules", "redeals"),
    # With more `rows` redeals than one, fewer than one deal in 50,000 is lost.
    [*product(["standard", "pysol"], [0, 1, 2, None]), ("rows", 0), ("rows", 1)],
)
def test_small_indefatigable_losses_agree_with_exhaustive_search(rules, redeals, when_stuck):
    games = (
        Game(INDEFATIGABLE, seed=seed, rules=rules, redeals=redeals, when_stuck=when_stuck) for seed in range(20_000)
    )
    small = islice((game for game in games if solve(game, 30).status == "unwinnable"), 3)
    assert [agrees_with_exhaustive_search(game, 1000) for game in small] == ["unwinnable"] * 3


@pytest.mark.parametrize("options", [{"when_stuck": True}, {"redeals": None}, {"rules": "pysol", "when_stuck": True}])
def test_unwinnable_deals_without_a_reference_file_agree_with_exhaustive_search(options):
    confirmed = 0
    for deal in REFERENCE[1]["unwinnable"][:25]:
        game = Game(INDEFATIGABLE, deal, **options)
        if checked(game).status == "unwinnable":
            most = Referee(INDEFATIGABLE, **options).most_cards(game.position(), limit=200)
            assert most != 52
            confirmed += most is not None
    assert confirmed >= 5


@pytest.mark.parametrize("game_id", [LANES, INDEFATIGABLE])
@pytest.mark.parametrize("budget", [1, 2, 50])
def test_out_of_budget_is_unknown(game_id, budget):
    game = wander(Game(game_id, deal=27), 2)
    before = game.position(), game.moves
    solution = checked(game, max_nodes=budget)
    assert (solution.status, game.position(), game.moves) == ("unknown", *before)
    assert solution.nodes <= budget


@pytest.mark.bounds
def test_a_sweep_keeps_to_its_budget_and_beats_greedy():
    solutions = [checked(Game(LANES, deal, rules="pysol"), max_nodes=30_000) for deal in range(20_001, 20_011)]
    assert max(solution.nodes for solution in solutions) <= 30_000
    greedy = evaluate("greedy", LANES, range(20_001, 20_011), rules="pysol", progress=False)
    assert np.mean([solution.cards for solution in solutions]) > greedy.mean_cards + 10


@pytest.mark.parametrize(("budget", "error"), [(0, ValueError), (10**10, ValueError), (1.5, TypeError)])
def test_a_bad_budget_is_refused(budget, error):
    with pytest.raises(error, match="max_nodes"):
        solve(Game(LANES), budget)


def test_a_winning_line_never_moves_a_card_twice_running():
    for deal in range(1, 200):
        moves = [move.split("-") for move in solve(Game(INDEFATIGABLE, deal)).moves]
        assert all(moves[i][-1] != moves[i + 1][0] for i in range(len(moves) - 1) if moves[i] != ["redeal"])


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_stops_a_long_search():
    code = (
        "import signal, solitaire_env as s; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "g = s.Game('shady-lanes', deal=1); s.solve(g, 3000); print(flush=True); s.solve(g, 10**9)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=20)[1]
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("game_id", "rules", "head_start"),
    [*((*rule_set, 0) for rule_set in RULE_SETS), *((LANES, "standard", k) for k in range(1, 10))],
)
def test_every_shipped_verdict_replays(game_id, rules, head_start):
    rows = list(read_rows(verdict_file(Game(game_id, rules=rules, head_start=head_start).variant), COLUMNS))
    assert [row["deal"] for row in rows] == list(range(1, 1001))
    for row in rows:
        end = replayed(Game(game_id, row["deal"], rules=rules, head_start=head_start), row["moves"])
        assert (end.cards, end.won) == (row["cards"], row["status"] == "winnable")


@pytest.mark.bounds
@pytest.mark.parametrize(("game_id", "options"), VARIANTS)
def test_winnable_deals_are_true_deals_and_their_moves_win(game_id, options):
    env, starts = gym.make(game_id, deals="winnable", **options), set()
    shape = {key: np.shape(value) for key, value in Game(game_id, **options).position().items()}
    for seed in range(12):
        game, moves = winnable_deal(game_id, seed, **options)
        env.reset(seed=seed)
        assert env.unwrapped.game.position() == game.position()
        assert {key: np.shape(value) for key, value in game.position().items()} == shape
        assert replayed(game, moves).won
        starts.add(str(game.position()))
    assert len(starts) == 12


@pytest.mark.parametrize("rules", ["standard", "pysol"])
def test_random_play_wins_under_one_in_a_hundred_winnable_deals(rules):
    envs, generator = (
        gym.make_vec(LANES, 1000, rules=rules, deals="winnable", observation="cards"),
        np.random.default_rng(0),
    )
    info, playing, wins = envs.reset(seed=0)[1], np.ones(1000, bool), 0
    while playing.any():
        _, _, terminated, truncated, info = envs.step(sample(info["action_mask"], generator))
        wins += (info["is_success"] & playing).sum()
        playing &= ~(terminated | truncated)
    assert wins < 10


@pytest.mark.parametrize("rules", ["standard", "pysol"])
def test_the_forced_moves_of_when_stuck_do_not_make_winnable_deals_trivial(rules):
    wins, chance = 0, random.Random(0)
    for seed in range(20):
        start = winnable_deal(LANES, seed, rules=rules, when_stuck=True)[0]
        for _ in range(50):
            game = start.copy()
            while not (game.won or game.lost) and game.move_count < 1000:
                game.play(chance.choice(game.legal_moves()))
            wins += game.won
    assert wins < 10


def test_the_first_mistake_is_the_move_after_which_no_win_remains():
    found = 0
    for seed in range(40):
        game = wander(Game(INDEFATIGABLE, seed=seed, redeals=0), 40, seed)
        statuses = [solve(game.rewound(count)).status for count in range(game.move_count + 1)]
        mistake = first_mistake(game)
        if statuses[0] == statuses[-1]:
            assert mistake is None
        else:
            assert (mistake.index + 1, mistake.certain) == (statuses.index("unwinnable"), True)
            assert mistake.move == game.moves[mistake.index] != mistake.winning_moves[0]
            assert not mistake.needed_sight
            assert replayed(mistake.before, mistake.winning_moves).won
            found += 1
    assert found >= 3


@pytest.mark.parametrize("game_id", [LANES, INDEFATIGABLE])
def test_a_search_that_runs_out_of_memory_names_the_setting_and_keeps_its_line(game_id, monkeypatch):
    def small_slots(nodes, slots=searches._new_slots):
        if nodes > searches._FIRST_POOL:
            raise MemoryError
        return slots(nodes)

    monkeypatch.setattr(searches, "_FIRST_POOL", 4096 if game_id == LANES else 200)
    monkeypatch.setattr(searches, "_new_slots", small_slots)
    game = Game(game_id, 27 if game_id == LANES else 1)
    with pytest.warns(UserWarning, match="max_nodes is too large"):
        solution = checked(game, max_nodes=10**9)
    assert (solution.status, solution.cards > game.cards) == ("unknown", True)
