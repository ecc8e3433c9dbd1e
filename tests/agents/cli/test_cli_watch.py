"""`solitaire watch`."""

import pytest
from PIL import Image

from helpers import indefatigable


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("watch shady-lanes --delay -1", "--delay must be"),
        ("watch shady-lanes --gif a.png", "must end in .gif"),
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
