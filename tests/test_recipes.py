"""docs/recipes.md, against the real libraries. Run with `python run.py test-recipes`."""

import re

import gymnasium as gym
import pytest

from helpers import ROOT

pytestmark = pytest.mark.recipe
SECTIONS = (ROOT / "docs" / "recipes.md").read_text(encoding="utf-8").split("\n## ")[1:]
RECIPES = {text.partition("\n")[0]: "".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)) for text in SECTIONS}
# wandb starts a service that can reach the network, so the tests do not install it.
del RECIPES["Weights and Biases"]
# These two have commands, which the tests marked `ray` run.
del RECIPES["RLlib"], RECIPES["Ray"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run code, and return for each step that any env took whether its action was legal."""
    monkeypatch.chdir(tmp_path)
    legal, step = [], gym.wrappers.TimeLimit.step

    def watched_step(env, action):
        result = step(env, action)
        legal.append(not result[-1]["illegal"])
        return result

    monkeypatch.setattr(gym.wrappers.TimeLimit, "step", watched_step)

    def run(code):
        exec(code, {"__name__": "recipe"})
        return legal

    return run


@pytest.mark.parametrize("title", RECIPES)
def test_a_recipe_makes_no_illegal_move(run, title):
    legal = run(RECIPES[title])
    assert len(legal) >= 50
    assert all(legal)


def test_torchrl_makes_the_env_from_its_id():
    from torchrl.envs import GymEnv

    assert len(GymEnv("solitaire_env:Indefatigable-v0").rollout(3)) == 3
