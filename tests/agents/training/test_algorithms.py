"""A new algorithm is its settings, its learner and one line in the table."""

import json
import shlex
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pytest

from helpers import LANES
from solitaire_agents import Settings, resume, train
from solitaire_agents.cli import build_parser, main
from solitaire_agents.players.baselines import GreedyAgent, RandomAgent
from solitaire_agents.training.algorithms import ALGORITHMS, Algorithm
from solitaire_agents.training.learner import Learner
from solitaire_agents.training.runs import read_plan
from solitaire_agents.training.settings import RunSettings, setting
from tiny_runs import logged_steps

pytestmark = pytest.mark.usefixtures("no_curve")


@dataclass(frozen=True)
class CountSettings(RunSettings):
    steps: int = setting(3, 1, 100, "counts")
    evaluations: int = setting(0, 0, 10, "evaluations", kw_only=True)
    width: int = setting(7, 1, 100, "the width of a count")
    stride: int = setting(1, 1, 100, "twice the width, if that is given")
    label: str = setting("", None, None, "any text")
    coach: Any = setting("greedy", None, None, "a name, a path or an agent")

    @classmethod
    def chosen(cls, env, given):
        return cls(**({"stride": 2 * given["width"]} if "width" in given else {}) | given)


class Counter(Learner):
    def __init__(self, plan, device, own):
        super().__init__(plan, device, own)
        self.coach = own.objects.get("coach", plan.settings.coach)

    def updates(self):
        while self.steps < self.total_steps:
            self.steps += 1
            yield

    def take_log(self):
        return {}

    def agent(self, name):
        return RandomAgent() if isinstance(self.coach, str) else self.coach

    def state(self):
        return {"count": np.zeros(1)}

    def restore(self, arrays):
        pass

    def save_weights(self, path):
        path.write_text("")


@pytest.fixture(autouse=True)
def count(monkeypatch):
    monkeypatch.setitem(ALGORITHMS, "count", Algorithm(f"{__name__}:CountSettings", f"{__name__}:Counter"))


def test_its_settings_become_flags_and_its_saved_command_gives_the_same_plan(tmp_path, capsys):
    words = ["--algorithm", "count", "--width", "4", "--stride", "1", "--label", "My Run", "--coach", "Runs/A"]
    assert main(["train", "shady-lanes-easy", *words, "--out", str(tmp_path / "a"), "--games", "0"]) == 0
    plan = read_plan(tmp_path / "a")
    assert plan.settings == CountSettings(width=4, stride=1, label="My Run", coach="Runs/A")
    assert (plan.game_id, plan.options["head_start"], logged_steps(tmp_path / "a")) == (LANES, 8, [1, 2, 3])
    assert main([*shlex.split(plan.command)[1:], "--out", str(tmp_path / "b"), "--games", "0"]) == 0
    assert read_plan(tmp_path / "b") == plan
    with pytest.raises(SystemExit):
        build_parser().parse_args(["train", "--help"])
    assert "count: the width of a count (default 7)" in " ".join(capsys.readouterr().out.split())


def test_an_object_as_a_setting_is_named_in_the_run_and_passed_in_again(tmp_path):
    coach = GreedyAgent()
    assert train(LANES, out=tmp_path, algorithm="count", coach=coach, minutes=0) is coach
    saved = json.loads((tmp_path / "run.json").read_text())
    assert (saved["settings"]["coach"], saved["command"]) == ("<GreedyAgent>", None)
    with pytest.raises(ValueError, match=r"resume\(folder, coach=...\)"):
        resume(tmp_path)
    with pytest.raises(ValueError, match="not with RandomAgent"):
        resume(tmp_path, coach=RandomAgent())
    assert resume(tmp_path, coach=coach) is coach
    assert logged_steps(tmp_path) == [1, 2, 3]


def test_a_task_refuses_an_option_that_contradicts_it():
    with pytest.raises(ValueError, match="contradicts the task"):
        train("ShadyLanesEasy-v0", algorithm="count", head_start=7)


def test_settings_takes_25_arguments_by_position():
    usual = [getattr(Settings(), each.name) for each in fields(Settings)[:22]]
    assert Settings(*usual, 3, 4, 5.0) == Settings(evaluations=3, eval_games=4, checkpoint_seconds=5)
