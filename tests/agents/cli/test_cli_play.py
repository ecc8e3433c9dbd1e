"""`solitaire play`."""

import json

import pytest

from helpers import INDEFATIGABLE, indefatigable
from solitaire_env import Game


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("play", "name a game"),
        ("play shady-lanes --rules rows", "rules must be"),
    ],
)
def test_a_mistake_gets_one_line_and_a_failing_status(refused, line, cause):
    assert cause in refused(line)


def test_play_moves_explains_undoes_hints_saves_and_loads(solitaire, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    indefatigable("QD KD", tops="KC KS KH JD", redeals=0).save("start.json")
    typed = (
        "t1-f\nnonsense\nT1 t3\nundo\nt1t2\nhint\nsave half.json\nrestart\nload nothing\nload half.json\nt1-f\nt2-f\n"
    )
    status, out, _ = solitaire("play start.json", typed)
    assert status == 0
    for expected in (
        "needs QD before KD",
        "is not a move",
        "Hint: t1-f (the game can be won)",
        "cannot read",
        "You won!",
    ):
        assert expected in out
    assert "\x1b[31;107m K♦" in out
    assert Game.load("half.json").moves == ["t1-t2"]


def test_play_asks_before_it_replaces_a_file(solitaire, tmp_path):
    (tmp_path / "old.json").write_text("{}")
    assert "save again" in solitaire("play indefatigable", "save old.json\nquit\n")[1]
    assert (tmp_path / "old.json").read_text() == "{}"
    solitaire("play indefatigable", "save old.json\nsave old.json\n")
    assert json.loads((tmp_path / "old.json").read_text())["game"] == INDEFATIGABLE
