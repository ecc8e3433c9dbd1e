"""`evaluate`: whom it takes, which options it honours, and when it reuses a file."""

import csv
import random

import gymnasium as gym
import numpy as np
import pytest
import torch

from helpers import INDEFATIGABLE, LANES, lanes
from solitaire_agents import Agent, NetworkAgent, Report, compare, evaluate, solve_deals, table
from solitaire_env import Game, States, solve, winnable_deal

MEDIUM = "ShadyLanesMedium-v0"


def first_action(game):
    return game.legal_actions()[0]


def home_first(game):
    return min(game.legal_moves(), key=lambda move: (not move.endswith("f"), move == "draw"))


def test_winnable_deals_are_named_by_their_seeds():
    played = evaluate("greedy", LANES, deals="winnable", games=2).games[1]
    game, _ = winnable_deal(LANES, played.deal)
    for move in played.moves:
        game.play(move)
    assert (game.cards, played.winnable) == (played.cards, True)


def test_a_users_agent_may_be_an_object_or_a_function_and_cannot_harm_the_game():
    class Meddler:
        def act(self, game):
            move = game.legal_moves()[-1]
            game.play(move)
            return move

    def last_action(game):
        return game.definition.ACTION_OF[game.legal_moves()[-1]]

    first, second = (evaluate(agent, LANES, games=2, max_episode_steps=50) for agent in (Meddler(), last_action))
    assert (first.games, first.agent, second.agent) == (second.games, "Meddler", "last_action")


def test_illegal_moves_are_reported_or_raised():
    with pytest.warns(UserWarning, match="10 illegal moves"):
        report = evaluate(lambda game: "t1-t1", LANES, games=2, max_episode_steps=5)
    assert [(game.illegal, game.moves) for game in report.games] == [(5, [])] * 2
    with pytest.raises(ValueError, match="t1-t1 is illegal"):
        evaluate(lambda game: "t1-t1", LANES, games=1, illegal="raise")
    with pytest.raises(TypeError, match="must return a move"):
        evaluate(lambda game: None, LANES, games=1)


@pytest.mark.parametrize("holder", [np.int8, np.array, torch.tensor, lambda action: torch.tensor([action])])
def test_whatever_holds_one_whole_number_is_an_action(holder):
    held = evaluate(lambda game: holder(first_action(game)), LANES, [1])
    assert held.games == evaluate(first_action, LANES, [1]).games


def test_a_game_that_ends_on_the_last_step_is_not_truncated():
    steps = len(evaluate("greedy", LANES, [1]).games[0].moves)
    assert evaluate("greedy", LANES, [1], max_episode_steps=steps).truncated == 0
    assert evaluate("greedy", LANES, [1], max_episode_steps=steps - 1).truncated == 1


@pytest.mark.parametrize(
    "agent",
    [first_action, lambda game: game.action_mask().argmax(), lambda game: min(game.copy().legal_actions())],
)
def test_an_agent_is_offered_the_envs_mask(agent):
    report = evaluate(agent, INDEFATIGABLE, range(1, 11), max_episode_steps=200)
    env = gym.make(INDEFATIGABLE, max_episode_steps=200)
    for played in report.games:
        info, ends = env.reset(options={"deal": played.deal})[1], ()
        while not any(ends):
            _, _, *ends, info = env.step(info["action_mask"].argmax())
        assert (played.moves, played.illegal, played.truncated) == (env.unwrapped.game.moves, 0, not ends[0])


def test_the_observation_option_reaches_a_users_agent():
    kinds = set()
    evaluate(
        lambda game: kinds.add(game.observe().dtype) or first_action(game),
        LANES,
        [1],
        observation="cards",
    )
    assert kinds == {np.dtype(np.uint8)}
    with pytest.raises(ValueError, match="observation='features', not 'cards'"):
        evaluate(NetworkAgent(lambda observations, masks: masks), LANES, [1], observation="cards")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"head_start": (5, 9)}, "head_start must be"),
        ({"head_start": 12}, "head_start must be"),
        ({"deal_order": "random"}, "unknown option 'deal_order'"),
        ({"reward": "win"}, "unknown option 'reward'"),
        ({"render_mode": "ansi"}, "unknown option 'render_mode'"),
        ({"observation": "cards"}, "observation"),
        ({"temperature": 1.0}, "temperature"),
        ({"deals": [1, 2, 1]}, "listed twice"),
        ({"deals": [1, 2], "games": 3}, "only 2 deals"),
        ({"deals": [lanes("5H / 5H / 5D / 5D")]}, "deal"),
        ({"normalizer": abs}, "for a Stable-Baselines3 model"),
    ],
)
def test_what_a_report_cannot_hold_or_the_agent_cannot_use_is_refused(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        evaluate("greedy", LANES, **options)


@pytest.mark.parametrize("deals", [[20_001, 20_002], "random"])
def test_a_head_start_is_played_stored_and_replayed(tmp_path, deals):
    path = tmp_path / "games.csv"
    report = evaluate("random", LANES, deals, 2, head_start=9, out=path)
    played = report.games[1]
    start = Game(LANES, **{"seed" if deals == "random" else "deal": played.deal}, head_start=9)
    end = Report.load(path).replay(played.deal)
    assert (end.rewound().position(), end.cards, report.cards_range) == (start.position(), played.cards, (72, 104))
    with pytest.raises(ValueError, match="head_start=9, not 0"):
        evaluate("random", LANES, deals, 2, out=path)


def test_the_verdicts_of_the_plain_deal_are_not_taken_for_a_head_start():
    assert evaluate("random", INDEFATIGABLE, [292]).games[0].winnable is False
    assert evaluate("random", INDEFATIGABLE, [292], head_start=8).games[0].winnable is True
    assert solve_deals(INDEFATIGABLE, [292], head_start=8).verdicts == [(292, "winnable", 52)]


def test_an_emptied_column_of_moves_is_refused_with_its_line(tmp_path):
    evaluate("greedy", LANES, games=2, out=tmp_path / "games.csv")
    with open(tmp_path / "games.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    with open(tmp_path / "games.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows([rows[0], rows[1] | {"moves": ""}])
    with pytest.raises(ValueError, match=r"line 3: cards cannot be .* moves are empty"):
        Report.load(tmp_path / "games.csv")


def test_the_share_of_winnable_deals_is_unknown_where_only_the_agents_wins_are_known():
    report = evaluate("random", LANES, range(20_001, 20_011), head_start=9)
    assert 0 < report.wins < 10
    assert (report.winnable_win_rate, report.summary()["of winnable"]) == (None, "unknown")


def test_a_hand_written_policy_does_not_loop_unless_it_is_allowed_to():
    kept = evaluate(home_first, LANES, games=5, max_episode_steps=400)
    looping = evaluate(home_first, LANES, games=5, max_episode_steps=400, no_repeat=False)
    assert (kept.truncated, kept.settings["no_repeat"]) == (0, True)
    assert looping.truncated == sum(len(game.moves) == 400 for game in looping.games) > 2
    assert looping.summary()["truncated"] == str(looping.truncated)
    assert kept.mean_cards > looping.mean_cards + 5
    assert "home_first (loops allowed, step limit 400)" in repr(looping)


def test_a_legal_move_outside_the_loop_rule_is_played():
    def stubborn(game):
        return game.action_mask(no_repeat=False).argmax()

    report = evaluate(stubborn, INDEFATIGABLE, games=3, max_episode_steps=60, illegal="raise")
    free = evaluate(first_action, INDEFATIGABLE, games=3, max_episode_steps=60, no_repeat=False)
    assert report.truncated > 0
    assert report.games == free.games


def test_an_agent_that_reads_the_stock_gains_nothing_by_default():
    def peek(**options):
        """Return the deal numbers that an agent saw, and how often it foresaw the card that it drew."""
        deals = set()
        guesses = []
        hits = []

        def peeker(game):
            if game.move_count:
                hits.append(game.piles()["waste"][0][-1] in guesses[-1])
            at_start = game.rewound().piles()["stock"][0][game.stock_size - 1]
            guesses.append({game.piles()["stock"][0][-1], int(States.of([game]).hidden()[0, 0]), at_start})
            deals.add(game.deal)
            return "draw"

        evaluate(peeker, LANES, [20_001, 20_002], max_episode_steps=80, **options)
        return deals, np.mean(hits)

    assert peek(fair=False) == ({20_001, 20_002}, 1)
    deals, share = peek()
    assert deals == {None}
    assert share < 0.15


@pytest.mark.filterwarnings("ignore:.*illegal")
def test_a_solvers_line_wins_only_with_the_stock_in_sight_and_every_table_says_so(tmp_path):
    class Clairvoyant:
        def act(self, game):
            if not game.move_count:
                self.line = solve(game).moves
            return self.line.pop(0) if self.line else "draw"

    fair = evaluate(Clairvoyant(), "ShadyLanesEasy-v0", games=3)
    evaluate(Clairvoyant(), "ShadyLanesEasy-v0", games=3, fair=False, out=tmp_path / "games.csv")
    seen = Report.load(tmp_path / "games.csv")
    assert (fair.wins, fair.fair, seen.wins, seen.fair) == (0, True, 3, False)
    assert "stock" not in repr(fair)
    both = table([fair, seen])
    comparisons = [compare(seen, fair), compare(seen, fair, names=("a", "b"))]
    for text in (repr(seen), seen._repr_html_(), both, both.to_markdown(), both.to_latex(), *map(repr, comparisons)):
        assert text.count("(stock seen)") == 1


def test_a_report_says_that_the_stock_was_seen_only_where_it_could_be():
    assert evaluate("greedy", LANES, [1], fair=False).fair is True
    assert evaluate(first_action, INDEFATIGABLE, [1], fair=False).fair is True


def test_a_seed_is_refused_for_an_agent_that_takes_none():
    with pytest.raises(ValueError, match="seed"):
        evaluate(first_action, LANES, [1], seed=1)


def test_temperature_and_simulations_are_played_and_recorded(tmp_path):
    plain = evaluate("ppo", MEDIUM, games=2)
    for options, note in (({"temperature": 1.5}, "temperature 1.5"), ({"simulations": 4}, "4 simulations")):
        path = tmp_path / "games.csv"
        plain.save(path)
        report = evaluate("ppo", MEDIUM, games=2, out=path, name="ppo", **options)
        assert report.games != plain.games
        assert Report.load(path) == report
        assert options.items() <= report.settings.items()
        assert f"ppo ({note})" in repr(report)


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_an_edited_function_never_gets_its_old_rows(tmp_path, capsys, suffix):
    chance = random.Random(0)

    def policy(game):
        return chance.choice(game.legal_moves())

    path = tmp_path / f"games.{suffix}"
    first = evaluate(policy, MEDIUM, games=2, out=path)
    second = evaluate(home_first, MEDIUM, games=2, out=path, name="policy")
    assert second.games == evaluate(home_first, MEDIUM, games=2).games != first.games
    assert Report.load(path) == second
    assert Report.load(tmp_path / f"games.bak-1.{suffix}") == first
    assert f"games.bak-1.{suffix}" in capsys.readouterr().err


def test_rows_are_reused_only_for_the_same_version_played_in_the_same_way(tmp_path, capsys):
    class Mine(Agent):
        version = "1"

        def act(self, game):
            return game.legal_moves()[0]

    def reuses(agent, **options):
        evaluate(Mine(), LANES, games=1, out=tmp_path / "games.csv", max_episode_steps=30)
        capsys.readouterr()
        evaluate(agent, LANES, games=2, out=tmp_path / "games.csv", max_episode_steps=30, **options)
        return "took" in capsys.readouterr().err

    changed = Mine()
    changed.version = "2"
    assert reuses(Mine())
    assert not reuses(changed)
    assert not reuses(Mine(), name="other")
    assert not reuses(Mine(), fair=False)
    assert not reuses(Mine(), no_repeat=False)
    assert not reuses(Mine(), observation="cards")


def test_a_networks_rows_are_reused_only_for_the_same_weights(tmp_path, capsys):
    torch.manual_seed(0)
    module = torch.nn.Linear(464, 46)
    path = tmp_path / "games.csv"
    evaluate(NetworkAgent(module), MEDIUM, games=2, out=path)
    evaluate(NetworkAgent(module), MEDIUM, games=3, out=path)
    assert "took 2 of 3 rows" in capsys.readouterr().err
    module.reset_parameters()
    assert evaluate(NetworkAgent(module), MEDIUM, games=3, out=path) == evaluate(NetworkAgent(module), MEDIUM, games=3)
    assert "took" not in capsys.readouterr().err


def test_a_shipped_agent_does_not_take_the_rows_of_a_function_of_its_name(tmp_path):
    evaluate(home_first, MEDIUM, games=2, out=tmp_path / "games.csv", name="greedy")
    assert evaluate("greedy", MEDIUM, games=2, out=tmp_path / "games.csv") == evaluate("greedy", MEDIUM, games=2)


@pytest.mark.slow
def test_workers_play_as_fairly_and_with_the_same_loop_rule():
    def blind(game):
        assert game.deal is None
        return min(game.legal_moves(), key=lambda move: (not move.endswith("f"), move == "draw"))

    assert evaluate(blind, LANES, games=2, workers=2).games == evaluate(home_first, LANES, games=2).games
