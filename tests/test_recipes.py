"""docs/recipes.md, against the real libraries. Run with `python run.py test-recipes`."""

import re

import gymnasium as gym
import pytest

from helpers import ROOT

pytestmark = [pytest.mark.recipe, pytest.mark.filterwarnings("ignore:.* is set to None:UserWarning:minari")]
SECTIONS = (ROOT / "docs" / "recipes.md").read_text(encoding="utf-8").split("\n## ")[1:]
RECIPES = {text.partition("\n")[0]: "".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)) for text in SECTIONS}
# wandb starts a service that can reach the network, so the tests do not install it.
del RECIPES["Weights and Biases"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run code, and return its variables and, for each step that any env took, whether its action was legal."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    legal, step = [], gym.wrappers.TimeLimit.step

    def watched_step(env, action):
        result = step(env, action)
        legal.append(not result[-1]["illegal"])
        return result

    monkeypatch.setattr(gym.wrappers.TimeLimit, "step", watched_step)

    def run(code):
        exec(code, variables := {"__name__": "recipe"})
        return variables, legal

    return run


@pytest.mark.parametrize("title", RECIPES)
def test_a_recipe_makes_no_illegal_move(run, title):
    _, legal = run(RECIPES[title])
    assert len(legal) >= 50
    assert all(legal)


def test_the_datasets_games_are_distinct_wins_that_replay_in_its_own_env(run):
    dataset = run(RECIPES["A Minari dataset"])[0]["dataset"]
    env = dataset.recover_environment()
    deals = [metadata["options"]["deal"] for metadata in dataset.storage.get_episode_metadata(range(len(dataset)))]
    assert len(set(deals)) == len(deals) >= 9
    for deal, episode in zip(deals, dataset, strict=True):
        observation, _ = env.reset(options={"deal": int(deal)})
        assert (observation["observations"] == episode.observations["observations"][0]).all()
        assert [env.step(action) for action in episode.actions][-1][-1]["is_success"]


def test_the_pages_cures_for_minaris_seeding_work(run):
    import minari

    def deals_played(options, **keywords):
        env = minari.DataCollector(gym.make("Indefatigable-v0", deals=range(11, 1011), **keywords))
        return [env.reset(options=options) and env.unwrapped.game.deal for _ in range(4)]

    assert deals_played({"minari_autoseed": False}) == [11, 12, 13, 14]
    assert len(set(deals_played(None, deal_order="random"))) > 1
    with pytest.warns(UserWarning, match="deal_order"):
        assert deals_played(None) == [11] * 4


def test_torchrl_makes_the_env_from_its_id():
    from torchrl.envs import GymEnv

    assert len(GymEnv("solitaire_env:Indefatigable-v0").rollout(3)) == 3
