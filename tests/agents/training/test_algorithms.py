"""A new algorithm is its settings, its learner and one line in the table."""

import json
import shlex
from dataclasses import dataclass

import numpy as np
import pytest

from helpers import LANES
from solitaire_agents import DQNSettings, ImitationSettings, Settings, TDSettings, resume, train
from solitaire_agents.cli import build_parser, main
from solitaire_agents.players.baselines import RandomAgent
from solitaire_agents.training.algorithms import ALGORITHMS
from solitaire_agents.training.base_settings import RunSettings, documented, setting
from solitaire_agents.training.learner import Learner
from solitaire_agents.training.run_folder import read_config
from tiny_runs import logged_steps

pytestmark = pytest.mark.usefixtures("no_curve")


@documented
@dataclass(frozen=True, kw_only=True)
class CountSettings(RunSettings):
    """The settings of an algorithm that only counts."""

    LEARNER = f"{__name__}:Counter"

    width: int = setting(7, "The width of a count.", 1, 100)
    stride: int = setting(1, "By default twice the width, if that is given.", 1, 100)
    label: str = setting("", "Any text.")

    steps: int = 3
    evaluations: int = 0

    @classmethod
    def preset(cls, env, given):
        return {"stride": 2 * given["width"]} if "width" in given else {}


class Counter(Learner):
    def updates(self):
        while self.steps < self.total_steps:
            self.steps += 1
            yield

    def take_log(self):
        return {}

    def agent(self, name):
        return RandomAgent()

    def state(self):
        return {"count": np.zeros(1)}

    def restore(self, arrays):
        pass

    def save_weights(self, path):
        path.write_text("")


@pytest.fixture(autouse=True)
def count(monkeypatch):
    monkeypatch.setitem(ALGORITHMS, "count", CountSettings)


def test_its_settings_become_flags_and_its_saved_command_gives_the_same_config(tmp_path, capsys):
    words = ["--algorithm", "count", "--width", "4", "--stride", "1", "--label", "My Run"]
    assert main(["train", "shady-lanes-easy", *words, "--out", str(tmp_path / "a"), "--games", "0"]) == 0
    config = read_config(tmp_path / "a")
    assert config.settings == CountSettings(width=4, stride=1, label="My Run")
    assert (config.game_id, config.options["head_start"], logged_steps(tmp_path / "a")) == (LANES, 8, [1, 2, 3])
    assert main([*shlex.split(config.command)[1:], "--out", str(tmp_path / "b"), "--games", "0"]) == 0
    assert read_config(tmp_path / "b") == config
    with pytest.raises(SystemExit):
        build_parser().parse_args(["train", "--help"])
    assert "The width of a count. (default: count 7)" in " ".join(capsys.readouterr().out.split())


def test_it_stops_and_resumes(tmp_path):
    train(LANES, out=tmp_path, algorithm="count", minutes=0)
    assert json.loads((tmp_path / "run.json").read_text())["finished"] is False
    resume(tmp_path)
    assert logged_steps(tmp_path) == [1, 2, 3]


def test_a_setting_with_a_new_default_keeps_its_text_and_its_limits():
    assert "evaluations: Evaluations during the run, on random deals that it never trains on. Default 0." in (
        CountSettings.__doc__
    )
    with pytest.raises(ValueError, match="evaluations must be from 0 to 1,000"):
        CountSettings(evaluations=1001)


def test_a_task_refuses_an_option_that_contradicts_it():
    with pytest.raises(ValueError, match="contradicts the task"):
        train("ShadyLanesEasy-v0", algorithm="count", head_start=7)


@pytest.mark.parametrize("settings_class", [Settings, DQNSettings, ImitationSettings, TDSettings])
def test_settings_are_keyword_only(settings_class):
    assert settings_class(steps=100_000).steps == 100_000
    with pytest.raises(TypeError, match="positional"):
        settings_class(100_000)
