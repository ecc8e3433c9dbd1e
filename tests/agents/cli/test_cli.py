"""The `solitaire` command."""

import json
import shutil
import socket
import sys

import pytest
from PIL import Image

from helpers import DATA, INDEFATIGABLE, indefatigable, python
from solitaire_agents import Report
from solitaire_agents.cli import arguments
from solitaire_env import Game


@pytest.mark.parametrize("name", ["", "train", "evaluate", "solve", "play", "watch"])
def test_help_has_an_example(solitaire, name):
    status, out, _ = solitaire(f"{name} --help")
    assert status == 0
    assert f"solitaire {name}" in out.partition("example")[2]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "COMMAND"),
        ("shuffle", "invalid choice"),
        ("train", "name a game"),
        ("train klondike", "unknown game 'klondike'"),
        ("train shady-lanes --steps many", "not a whole number"),
        ("train shady-lanes --redeals 1", "has no redeal"),
        ("train shady-lanes --device cuda:99", "cannot be used"),
        ("train --resume nowhere", "no run in nowhere"),
        ("evaluate shady-lanes --agent clever", "no agent or run folder 'clever'"),
        ("evaluate shady-lanes --deals 9-1", "not a list of deals"),
        ("evaluate shady-lanes --games 0", "games must be"),
        ("evaluate shady-lanes --out a.csv", "one --agent"),
        ("evaluate shady-lanes --agent random --out a.txt", "must end in .csv"),
        ("evaluate shady-lanes --head-start 5-9", "only `train` takes"),
        ("evaluate shady-lanes --head-start 12", "head_start must be"),
        ("evaluate shady-lanes --agent nowhere.at_all:agent", "no module 'nowhere.at_all'"),
        ("evaluate shady-lanes --agent json:nothing", "has no 'nothing'"),
        ("evaluate shady-lanes --agent nowhere.py:agent", "no file nowhere.py"),
        ("solve indefatigable --deal #ms32000", "another shuffle"),
        ("solve indefatigable --deals ms1-40000", "another shuffle"),
        ("solve indefatigable --deals 1,000", "not a list of deals"),
        ("solve indefatigable", "say what to solve"),
        ("solve indefatigable --deal 0", "deal number"),
        ("solve indefatigable --deal 1 --deals 1-2", "not allowed with"),
        ("solve indefatigable --deals 1-2 --workers 0", "workers must be"),
        ("solve indefatigable --deals 1-2 --out no/where.csv", "no folder"),
        ("solve indefatigable --position missing.json", "cannot read missing.json"),
        ("solve indefatigable --position .", "cannot read"),
        ("play", "name a game"),
        ("play shady-lanes --rules rows", "rules must be"),
        ("watch shady-lanes --delay -1", "--delay must be"),
        ("watch shady-lanes --gif a.png", "must end in .gif"),
    ],
)
def test_a_mistake_gets_one_line_and_a_failing_status(solitaire, tmp_path, line, cause):
    status, _, err = solitaire(line)
    assert (status != 0, err.count("\n"), cause in err) == (True, 1, True), err
    assert list(tmp_path.iterdir()) == []


def test_counts_and_deals_are_read_as_typed():
    assert {arguments.count(text) for text in ("1500000", "1_500_000", "1,500,000", "1.5e6", "1.5M", "1500k")} == {
        1_500_000
    }
    assert (arguments.deals("1-3"), arguments.deals("9, 1..2")) == (range(1, 4), [9, 1, 2])


def test_deals_are_read_as_pysolfc_shows_them():
    assert {arguments.deal(text) for text in ("617", "#617", "#ms617", " MS617", "#00000000000000000617")} == {617}
    assert arguments.deals("#ms617, #00000000000123456789,#3-#4,00000000000000000009") == [617, 123456789, 3, 4, 9]
    assert (arguments.head_starts("5-9"), arguments.head_starts("7")) == ((5, 9), 7)


@pytest.mark.parametrize(
    "line",
    [
        "evaluate {} --agent random --games 1",
        "solve {} --deals 1-2",
        "solve {} --deal #ms1",
        "play {} --deal 1",
        "watch {} --deal 1 --agent greedy",
    ],
)
def test_every_command_takes_a_head_start(solitaire, line):
    status, out, _ = solitaire(line.format("indefatigable --head-start 9"))
    assert (status, "head start 9" in out) == (0, True), out


@pytest.mark.parametrize("path", ["my_agents:network", "my_agents.py:network", "my_agents:Mine", "my_agents:first"])
def test_evaluate_imports_a_users_agent_from_the_current_folder(solitaire, tmp_path, monkeypatch, path):
    (tmp_path / "my_agents.py").write_text(
        "from solitaire_agents import NetworkAgent\n"
        "network = NetworkAgent(lambda observations, masks: masks)\n"
        "first = lambda game: game.legal_actions()[0]\n"
        "class Mine:\n    act = staticmethod(first)\n"
    )
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each])
    try:
        assert solitaire(f"evaluate shady-lanes --agent {path} --deals 1 --no-repeat --out mine.csv")[0] == 0
    finally:
        sys.modules.pop("my_agents", None)
    report = Report.load("mine.csv")
    assert (report.agent, report.truncated, report.illegal_moves) == (path.partition(":")[2], 0, 0)


@pytest.mark.parametrize("command", ["evaluate shady-lanes-easy --games 1 --fair", "watch shady-lanes-easy --deal 1"])
@pytest.mark.parametrize("code", ["int('x')", "def agent(game): int('x')"], ids=["on import", "in play"])
def test_an_error_in_a_users_agent_shows_its_traceback(solitaire, tmp_path, monkeypatch, command, code):
    (tmp_path / "broken_agent.py").write_text(code)
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each])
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


def test_solve_a_position_and_a_range(solitaire, tmp_path):
    (tmp_path / "wolter.json").write_bytes((DATA / "wolter-unwinnable.json").read_bytes())
    assert "\nunwinnable:" in solitaire("solve indefatigable --position wolter.json --rules rows")[1]
    assert "7 winnable, 3 unwinnable, 0 unknown" in solitaire("solve indefatigable --deals 1-9,14 --redeals 0")[1]


def test_a_solved_game_can_be_saved_and_watched(solitaire):
    solitaire("solve indefatigable --deal 617 --save won.json")
    assert solitaire("watch won.json")[1].count("cards home") == Game.load("won.json").move_count + 1


@pytest.mark.parametrize("agent", ["solver", "search", "ppo"])
def test_watch_writes_a_gif(solitaire, agent):
    indefatigable("QD KD", tops="KC KS KH JD", redeals=0).save("start.json")
    assert solitaire(f"watch start.json --agent {agent} --gif game.gif")[1].endswith(", won\n")
    with Image.open("game.gif") as gif:
        assert gif.n_frames >= 4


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


def test_without_the_extras_solve_and_play_work_and_the_rest_names_the_extra(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        out = python(
            f"""
import io, sys
sys.modules.update(dict.fromkeys(["torch", "stable_baselines3", "sb3_contrib", "ray"]))
sys.stdin, sys.stderr = io.StringIO("hint"), sys.stdout
from solitaire_agents.cli import main
lines = ["solve indefatigable --deals 1-3", "play indefatigable --deal 1", "train indefatigable",
         "solve indefatigable --deals 1-3 --ray 127.0.0.1:{unused.getsockname()[1]}"]
print([main(line.split()) for line in lines])
""",
            cwd=tmp_path,
        )
    assert out.endswith("[0, 0, 1, 1]\n")
    assert 'pip install ".[agents]"' in out
    assert 'pip install ".[ray]"' in out
