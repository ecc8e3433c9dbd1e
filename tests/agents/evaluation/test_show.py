"""`show`, and `solitaire watch --html`."""

import html
import json
import re

import numpy as np
import pytest

from helpers import INDEFATIGABLE, LANES, indefatigable, wander
from solitaire_agents import NetworkAgent, evaluate, load_agent, review, show
from solitaire_agents.cli import main
from solitaire_env import Game, first_mistake
from solitaire_env.render.timeline import in_cards


def page_data(markup):
    return json.loads(html.unescape(re.search(r"data-replay='([^']*)'", markup)[1]))


def probabilities(frame):
    return {move: share for move, _, _, share in frame["moves"]}


def test_each_position_has_the_agents_probabilities():
    agent = NetworkAgent(lambda observations, masks: np.sin(np.arange(46) * observations.sum(1)[:, None]), name="mine")
    game = wander(Game(LANES, seed=4), 8)
    data = page_data(show(game, agent).to_html())
    assert (data["agent"], len(data["frames"]), game.move_count) == ("mine", 9, 8)
    for count, frame in enumerate(data["frames"]):
        listed = {move: share for move, share in probabilities(frame).items() if share}
        assert listed == pytest.approx(agent.probabilities(game.rewound(count)), abs=1e-4)


def test_an_object_of_the_users_gives_its_probabilities_and_illegal_moves_are_left_out():
    class Mine:
        def act(self, game):
            return "draw"

        def probabilities(self, game):
            return {"draw": 0.75, "t1-t1": 0.25}

    assert probabilities(page_data(show(Game(LANES, seed=4), Mine()).to_html())["frames"][0]) == {"draw": 0.75}


def test_an_agent_without_probabilities_shows_its_move():
    game = wander(Game(LANES, seed=4), 6)
    greedy = load_agent("greedy", LANES)
    frames = page_data(show(game, "greedy").to_html())["frames"]
    assert [frame["chosen"] for frame in frames] == [greedy.act(game.rewound(count)) for count in range(7)]


def home_first(game):
    return min(game.legal_moves(), key=lambda move: (not move.endswith("f"), move == "draw"))


def stock_reader(game):
    moves = game.legal_moves()
    return moves[game.piles()["stock"][0][-1] % len(moves)]


@pytest.mark.parametrize(
    ("agent", "options"),
    [(home_first, {}), (home_first, {"no_repeat": False}), (stock_reader, {}), (stock_reader, {"fair": False})],
)
def test_the_page_agrees_with_a_game_that_the_agent_played(agent, options):
    game = evaluate(agent, LANES, [1], max_episode_steps=30, **options).replay(1)
    data = page_data(show(game, agent, **options).to_html())
    assert [frame["chosen"] for frame in data["frames"][:-1]] == game.moves
    assert ("stock seen" in data["agent"]) == ("fair" in options)


def test_the_page_has_the_judges_verdicts():
    game = wander(Game(INDEFATIGABLE, deal=617, redeals=1), 200)
    steps, data = review(game), page_data(show(game).to_html())
    assert any(step.cost for step in steps)
    assert [(frame["best"], frame.get("cost", 0), frame["outlook"]) for frame in data["frames"][:-1]] == [
        (step.best, step.cost, in_cards(step.expected, step.exact)) for step in steps
    ]
    assert data["expected"][: len(steps)] == [step.expected for step in steps]


def test_the_page_names_the_move_that_lost_a_winnable_game():
    game = evaluate("greedy", INDEFATIGABLE, [1]).replay(1)
    frames = page_data(show(game).to_html())["frames"]
    assert [index for index, frame in enumerate(frames) if frame.get("winning")] == [first_mistake(game).index]


def test_a_game_with_no_judge_is_shown_without_one(monkeypatch):
    game = wander(Game(LANES, seed=4), 6)
    assert len(page_data(show(game).to_html())["expected"]) == 6
    monkeypatch.setattr("solitaire_agents.evaluation.review.shipped_weights", lambda *_: None)
    data = page_data(show(game).to_html())
    assert (data["expected"], len(data["frames"])) == ([], 7)


def test_what_is_not_a_game_is_refused():
    with pytest.raises(TypeError, match="show takes a Game"):
        show(INDEFATIGABLE, "greedy")
    with pytest.raises(TypeError, match="how to ask an agent"):
        show(Game(LANES), fair=False)


def test_watch_writes_the_page_of_the_game_that_it_saves(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    indefatigable("QD KD", tops="KC KS KH JD", redeals=0).save("start.json")
    assert main(["watch", "start.json", "--agent", "ppo", "--html", "game.html", "--save", "end.json"]) == 0
    assert re.fullmatch(r"game.html: 52 of 52 cards home, .*, won\n", capsys.readouterr().out)
    data = page_data((tmp_path / "game.html").read_text(encoding="utf-8"))
    assert [frame.get("played") for frame in data["frames"]] == [*Game.load("end.json").moves, None]
    assert data["agent"] == "ppo"
    assert sum(probabilities(data["frames"][0]).values()) > 0.5


def test_watch_plays_a_head_start(tmp_path, capsys):
    path = tmp_path / "game.html"
    words = ["watch", "shady-lanes", "--head-start", "10", "--deal", "1", "--agent", "random", "--html"]
    assert main([*words, str(path)]) == 0
    data = page_data(path.read_text(encoding="utf-8"))
    assert ("head start 10" in data["title"], data["frames"][0]["home"]) == (True, 80)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("--html a.json", "must end in .html"), ("--html no/a.html", "no folder"), ("--html a.html --delay 1", "--delay")],
)
def test_watch_refuses_a_page_that_it_cannot_write(tmp_path, monkeypatch, capsys, flags, cause):
    monkeypatch.chdir(tmp_path)
    assert main(["watch", "shady-lanes", *flags.split()]) == 1
    assert cause in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_watch_switches_on_a_windows_consoles_colours_before_it_prints(monkeypatch, capsys):
    monkeypatch.setattr("colorama.just_fix_windows_console", lambda: print("switched on"))
    assert main(["watch", "shady-lanes", "--deal", "1", "--agent", "greedy"]) == 0
    assert capsys.readouterr().out.startswith("switched on\nShady Lanes")
