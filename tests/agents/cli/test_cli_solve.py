"""`solitaire solve`."""

import pytest

from helpers import DATA
from solitaire_env import Game


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("solve indefatigable", "say what to solve"),
        ("solve indefatigable --deal 1 --workers 2", "--workers shares out --deals"),
        ("solve indefatigable --deal 0", "deal number"),
        ("solve indefatigable --deal 1 --deals 1-2", "not allowed with"),
        ("solve indefatigable --deals 1-2 --out no/where.csv", "no folder"),
        ("solve indefatigable --position missing.json", "cannot read missing.json"),
        ("solve indefatigable --position .", "cannot read"),
    ],
)
def test_a_mistake_gets_one_line_and_a_failing_status(refused, line, cause):
    assert cause in refused(line)


def test_solve_a_position_and_a_range(solitaire, tmp_path):
    (tmp_path / "wolter.json").write_bytes((DATA / "wolter-unwinnable.json").read_bytes())
    assert "\nunwinnable:" in solitaire("solve indefatigable --position wolter.json --rules rows")[1]
    assert "7 winnable, 3 unwinnable, 0 unknown" in solitaire("solve indefatigable --deals 1-9,14 --redeals 0")[1]


def test_a_lost_deal_is_explained_in_words(solitaire):
    printed = " ".join(solitaire("solve shady-lanes --deal 1 --max-nodes 3000")[1].split())
    assert "unwinnable: the best line found" in printed
    assert "Why: every line of play has blocked the waste by the time that card 8 of the stock" in printed


def test_a_solved_game_can_be_saved_and_watched(solitaire):
    solitaire("solve indefatigable --deal 617 --save won.json")
    assert solitaire("watch won.json")[1].count("cards home") == Game.load("won.json").move_count + 1
