"""`solitaire benchmark`."""

import pytest

from solitaire_agents import Scores

EASY = "ShadyLanesEasy-v0"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("benchmark", "name an agent"),
        ("benchmark --load mine.json --name x", "only --load and --format"),
        ("benchmark greedy --save mine.csv", "must end in .json"),
        ("benchmark greedy indefatigable=ppo", "greedy has no task"),
        ("benchmark greedy random", "not seeds of one method"),
        ("benchmark greedy --temperature 1", "temperature"),
    ],
)
def test_a_mistake_gets_one_line_and_a_failing_status(refused, line, cause):
    assert cause in refused(line)


def test_the_command_plays_saves_and_checks(solitaire):
    line = "benchmark shady-lanes-easy=ppo --games 3 --name mine --temperature 0.5 --save mine.json --format latex"
    status, out, _ = solitaire(line)
    scores = Scores.load("mine.json")
    assert (status, out.strip()) == (0, scores.to_latex())
    assert scores.reports[EASY][0].settings["temperature"] == 0.5
    assert solitaire("benchmark --load mine.json --format markdown")[1].strip() == scores.to_markdown()


@pytest.mark.parametrize("load", ["", "--load mine.json"])
def test_saving_over_earlier_scores_keeps_them(solitaire, load):
    solitaire("benchmark shady-lanes-easy=greedy --games 2 --save mine.json")
    earlier = Scores.load("mine.json")
    status, _, errors = solitaire(f"benchmark shady-lanes-easy=random --games 2 --save mine.json {load}")
    assert (status, Scores.load("mine.json").name) == (0, "random")
    assert Scores.load("mine.bak-1.json") == earlier
    assert "mine.bak-1.json" in errors
