"""`solitaire evaluate`."""

import shutil
import sys

import pytest

from helpers import DATA
from solitaire_agents import Report


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evaluate shady-lanes --agent clever", "no agent or run folder 'clever'"),
        ("evaluate shady-lanes --games 0", "games must be"),
        ("evaluate shady-lanes --out a.csv", "one --agent"),
        ("evaluate shady-lanes --agent random --out a.txt", "must end in .csv"),
        ("evaluate shady-lanes --head-start 12", "head_start must be"),
        ("evaluate shady-lanes --agent nowhere.at_all:agent", "no module 'nowhere.at_all'"),
        ("evaluate shady-lanes --agent json:nothing", "has no 'nothing'"),
        ("evaluate shady-lanes --agent nowhere.py:agent", "no file nowhere.py"),
    ],
)
def test_a_mistake_gets_one_line_and_a_failing_status(refused, line, cause):
    assert cause in refused(line)


@pytest.mark.parametrize("path", ["my_agents:network", "my_agents.py:network", "my_agents:Mine", "my_agents:first"])
def test_evaluate_imports_a_users_agent_from_the_current_folder(solitaire, tmp_path, monkeypatch, path):
    (tmp_path / "my_agents.py").write_text(
        "from solitaire_agents import NetworkAgent\n"
        "network = NetworkAgent(lambda observations, masks: masks)\n"
        "first = lambda game: game.legal_actions()[0]\n"
        "class Mine:\n    act = staticmethod(first)\n"
    )
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    try:
        assert solitaire(f"evaluate shady-lanes --agent {path} --deals 1 --out mine.csv")[0] == 0
    finally:
        sys.modules.pop("my_agents", None)
    report = Report.load("mine.csv")
    assert (report.agent, report.truncated, report.illegal_moves) == (path.partition(":")[2], 0, 0)


@pytest.mark.parametrize("command", ["evaluate shady-lanes-easy --games 1 --fair", "watch shady-lanes-easy --deal 1"])
@pytest.mark.parametrize("code", ["int('x')", "def agent(game): int('x')"], ids=["on import", "in play"])
def test_an_error_in_a_users_agent_shows_its_traceback(solitaire, tmp_path, monkeypatch, command, code):
    (tmp_path / "broken_agent.py").write_text(code)
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    try:
        status, _, errors = solitaire(f"{command} --agent broken_agent:agent")
    finally:
        sys.modules.pop("broken_agent", None)
    assert status == 1
    assert 'broken_agent.py", line 1' in errors


def test_runs_in_folders_of_one_name_get_distinct_rows(solitaire, tmp_path):
    for method in "ab":
        shutil.copytree(DATA / "format-1" / "run", tmp_path / method / "seed0")
    assert "b/seed0 minus a/seed0" in solitaire("evaluate shady-lanes --agent a/seed0 b/seed0 --games 2")[1]
    assert "name the runs inside it" in solitaire("evaluate shady-lanes --agent a")[2]


@pytest.mark.parametrize("name", ["ShadyLanes-v0", "shady-lanes", "SHADY_LANES", "shadylanes"])
def test_evaluate_takes_any_spelling_and_compares(solitaire, name):
    status, out, _ = solitaire(f"evaluate {name} --agent random greedy --deals 1-5")
    assert status == 0
    assert "deals 1 to 5" in out
    assert "greedy minus random" in out


def test_evaluate_writes_its_games(solitaire):
    solitaire("evaluate indefatigable --agent ppo --games 3 --rules rows --out games.json")
    assert [game.deal for game in Report.load("games.json").games] == [1, 2, 3]


@pytest.mark.parametrize(
    ("flags", "fair", "no_repeat"),
    [("", True, True), ("--fair --no-repeat", True, True), ("--no-fair", False, True), ("--repeat", True, False)],
)
def test_play_is_fair_and_kept_from_loops_unless_a_flag_says_otherwise(
    solitaire, tmp_path, monkeypatch, flags, fair, no_repeat
):
    (tmp_path / "peeker.py").write_text(
        f"def agent(game):\n    assert (game.deal is None) == {fair}\n    return 'draw'"
    )
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    try:
        line = f"evaluate shady-lanes --agent peeker:agent --games 1 --max-episode-steps 5 --out a.csv {flags}"
        status, out, _ = solitaire(line)
    finally:
        sys.modules.pop("peeker", None)
    assert (status, "stock seen" not in out, "loops allowed" not in out) == (0, fair, no_repeat)
    assert Report.load("a.csv").fair == fair


def test_of_several_agents_each_gets_the_flags_that_it_can_use(solitaire, refused):
    assert "--temperature" in refused("evaluate shady-lanes --agent random greedy --temperature 1")
    out = solitaire("evaluate shady-lanes-easy --agent greedy ppo --games 2 --temperature 1 --seed 3")[1]
    assert "ppo (temperature 1) minus greedy" in out
    out = solitaire("evaluate shady-lanes-easy --agent greedy ppo --games 2 --simulations 2 --workers 1")[1]
    assert "(2 simulations) minus greedy" in out
