"""`solitaire watch`."""

import pytest
from PIL import Image

from helpers import indefatigable
from solitaire_agents import evaluate
from solitaire_env import Game


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("watch shady-lanes --delay -1", "--delay must be"),
        ("watch shady-lanes --gif a.png", "must end in .gif"),
        ("watch shady-lanes --agent solver --seed 1", "--seed has no effect on the solver"),
    ],
)
def test_a_mistake_gets_one_line_and_a_failing_status(refused, line, cause):
    assert cause in refused(line)


@pytest.mark.parametrize("agent", ["solver", "search", "ppo"])
def test_watch_writes_a_gif(solitaire, agent):
    indefatigable("QD KD", tops="KC KS KH JD", redeals=0).save("start.json")
    assert solitaire(f"watch start.json --agent {agent} --gif game.gif")[1].endswith(", won\n")
    with Image.open("game.gif") as gif:
        assert gif.n_frames >= 4


OWN_AGENT = """
stocks = []

def first_move(game):
    stocks.append(game.position()["stock"])
    return min(game.legal_moves(), key=lambda move: (not move.endswith("f"), move == "draw"))
"""


def test_ones_own_agent_plays_as_under_evaluate_with_no_sight_of_the_stock_and_no_loop(
    solitaire, tmp_path, monkeypatch
):
    (tmp_path / "watched.py").write_text(OWN_AGENT)
    monkeypatch.syspath_prepend(tmp_path)
    assert solitaire("watch shady-lanes-easy --deal 3 --agent watched:first_move --save game.json")[0] == 0
    import watched

    game = Game.load("game.json")
    assert game.won or game.lost
    assert watched.stocks[0] != game.rewound().position()["stock"]
    assert game.moves == evaluate(watched.first_move, "ShadyLanesEasy-v0", [3], progress=False).replay(3).moves
