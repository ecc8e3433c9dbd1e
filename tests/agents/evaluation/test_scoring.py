"""`evaluate`: whom it takes, which options it honours, and what it warns of."""

import csv
import random
import warnings

import gymnasium as gym
import numpy as np
import pytest
import torch

from helpers import INDEFATIGABLE, LANES, lanes
from solitaire_agents import Agent, NetworkAgent, Report, evaluate, load_agent, solve_deals
from solitaire_env import Game, States, solve, winnable_deal


def first_action(game):
    return game.legal_actions()[0]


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
    plain, held = (
        evaluate(agent, LANES, [1], no_repeat=True) for agent in (first_action, lambda game: holder(first_action(game)))
    )
    assert held.games == plain.games


def test_games_at_the_step_limit_are_counted_and_the_cure_is_named():
    with pytest.warns(UserWarning, match="step limit of 300 in 4 of 10 games.*loop.*no_repeat=True"):
        report = evaluate(first_action, INDEFATIGABLE, range(1, 11), max_episode_steps=300, name="x")
    assert [game.truncated for game in report.games] == [len(game.moves) == 300 for game in report.games]
    assert (report.truncated, report.summary()["truncated"]) == (4, "4")


def test_a_game_that_ends_on_the_last_step_is_not_truncated():
    steps = len(evaluate("greedy", LANES, [1]).games[0].moves)
    assert evaluate("greedy", LANES, [1], max_episode_steps=steps).truncated == 0
    with pytest.warns(UserWarning, match="Raise max_episode_steps"):
        assert evaluate("greedy", LANES, [1], max_episode_steps=steps - 1).truncated == 1


@pytest.mark.filterwarnings("ignore:.*step limit")
@pytest.mark.parametrize(
    "agent",
    [first_action, lambda game: game.action_mask().argmax(), lambda game: min(game.copy().legal_actions())],
)
def test_no_repeat_plays_the_games_of_the_envs_mask(agent):
    report = evaluate(agent, INDEFATIGABLE, range(1, 11), no_repeat=True, max_episode_steps=200)
    env = gym.make(INDEFATIGABLE, no_repeat=True, max_episode_steps=200)
    for played in report.games:
        info, ends = env.reset(options={"deal": played.deal})[1], ()
        while not any(ends):
            _, _, *ends, info = env.step(info["action_mask"].argmax())
        assert (played.moves, played.illegal, played.truncated) == (env.unwrapped.game.moves, 0, not ends[0])


def test_under_no_repeat_a_hidden_move_is_illegal():
    def stubborn(game):
        return game.action_mask(no_repeat=False).argmax()

    with pytest.raises(ValueError, match="illegal under no_repeat"):
        evaluate(stubborn, INDEFATIGABLE, range(1, 11), no_repeat=True, illegal="raise")


def test_the_observation_option_reaches_a_users_agent():
    kinds = set()
    evaluate(
        lambda game: kinds.add(game.observe().dtype) or first_action(game),
        LANES,
        [1],
        observation="cards",
        no_repeat=True,
    )
    assert kinds == {np.dtype(np.uint8)}
    with pytest.raises(ValueError, match="reads observation='features', not 'cards'"):
        evaluate(NetworkAgent(lambda observations, masks: masks), LANES, [1], observation="cards")


@pytest.mark.parametrize("option", [{"reward": "win"}, {"render_mode": "ansi"}, {"observation": "cards"}])
def test_an_option_that_can_have_no_effect_gets_a_warning(option):
    with pytest.warns(UserWarning, match=f"{next(iter(option))} has no effect"):
        evaluate("greedy", LANES, [1], **option)


def test_a_seed_is_for_an_agent_by_name_and_a_plain_call_has_no_warning():
    with pytest.warns(UserWarning, match="seed has no effect"):
        evaluate(first_action, LANES, [1], seed=1, no_repeat=True)
    with warnings.catch_warnings(action="error"):
        evaluate("random", LANES, [1], seed=1, no_repeat=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"head_start": (5, 9)}, "one head start"),
        ({"head_start": 12}, "head_start must be"),
        ({"deal_order": "random"}, "each deal once"),
        ({"deals": [lanes("5H / 5H / 5D / 5D")]}, "start positions"),
        ({"normalizer": abs}, "for a Stable-Baselines3 model"),
    ],
)
def test_what_a_report_cannot_hold_is_refused(options, cause):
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


def test_a_file_is_not_resumed_once_the_agents_version_or_no_repeat_has_changed(tmp_path, capsys):
    class Mine(Agent):
        version = "1"

        def act(self, game):
            return game.legal_moves()[0]

    path = tmp_path / "games.csv"
    evaluate(Mine(), LANES, games=2, out=path, no_repeat=True)
    evaluate(Mine(), LANES, games=3, out=path, no_repeat=True, progress=False)
    assert f"took 2 of 3 rows from {path}" in capsys.readouterr().err
    with pytest.raises(ValueError, match="version="):
        evaluate(Mine(), LANES, games=3, out=path)
    on_instance = Mine()
    on_instance.version, Mine.version = "3", "2"
    for changed in (Mine(), on_instance):
        with pytest.raises(ValueError, match="version="):
            evaluate(changed, LANES, games=3, out=path, no_repeat=True)


def test_an_agent_that_reads_the_stock_gains_nothing_under_fair():
    guesses = []

    def peeker(game):
        """It notes the card that it expects to draw, by each way of looking, and what it then drew."""
        if game.move_count:
            guesses[-1].append(game.piles()["waste"][0][-1])
        start = game.rewound().piles()["stock"][0]
        looks = {game.piles()["stock"][0][-1], int(States.of([game]).hidden()[0, 0]), start[game.stock_size - 1]}
        guesses.append([game.deal, *looks])
        return "draw"

    def hits(fair):
        guesses.clear()
        with pytest.warns(UserWarning, match="step limit"):
            evaluate(peeker, LANES, [20_001, 20_002], max_episode_steps=80, fair=fair)
        return {each[0] for each in guesses}, np.mean([each[1] == each[2] for each in guesses if len(each) == 3])

    assert hits(False) == ({20_001, 20_002}, 1)
    deals, share = hits(True)
    assert deals == {None}
    assert share < 0.15


@pytest.mark.filterwarnings("ignore:.*(step limit|illegal)")
def test_a_solvers_line_wins_only_without_fair_and_no_game_shows_its_deal():
    class Clairvoyant:
        def act(self, game):
            if not game.move_count:
                self.line = solve(game).moves
            return self.line.pop(0) if self.line else "draw"

    plain, fair = (
        evaluate(Clairvoyant(), "ShadyLanesEasy-v0", games=4, max_episode_steps=200, fair=each)
        for each in (False, True)
    )
    assert (plain.wins, fair.wins) == (4, 0)
    seen = set()
    evaluate(lambda game: seen.add(game.deal) or "redeal", INDEFATIGABLE, [5], max_episode_steps=2, fair=True)
    assert seen == {None}


def test_a_file_is_resumed_only_by_an_agent_that_repeats_its_games(tmp_path):
    def network(sign):
        return NetworkAgent(lambda observations, masks: sign * np.arange(masks.shape[1]) * masks)

    acts = [load_agent(name, INDEFATIGABLE).act for name in ("random", "greedy")]
    for index, (first, second) in enumerate([(network(1), network(-1)), acts]):
        path, options = tmp_path / f"{index}.csv", {"head_start": 9, "max_episode_steps": 200}
        evaluate(first, INDEFATIGABLE, games=2, out=path, **options)
        stored = path.read_bytes()
        with pytest.raises(ValueError, match="another agent's results"):
            evaluate(second, INDEFATIGABLE, games=3, out=path, **options)
        assert path.read_bytes() == stored
        assert evaluate(first, INDEFATIGABLE, games=3, out=path, **options) == evaluate(
            first, INDEFATIGABLE, games=3, **options
        )


def test_an_agent_with_its_own_random_numbers_resumes_with_a_warning(tmp_path):
    chance = random.Random(0)

    def gambler(game):
        return chance.choice(game.legal_moves())

    first = evaluate(gambler, LANES, games=1, out=tmp_path / "games.csv", no_repeat=True)
    with pytest.warns(UserWarning, match="does not repeat its own games"):
        assert evaluate(gambler, LANES, games=2, out=tmp_path / "games.csv", no_repeat=True).games[:1] == first.games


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
