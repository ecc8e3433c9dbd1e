"""The lines of code in the env's warning about illegal actions work as they are written."""

import gymnasium as gym
import pytest

from helpers import LANES


def test_each_cure_in_the_warning_runs_and_plays_a_legal_move():
    env = gym.make(LANES)
    observation, info = env.reset(seed=0)
    with pytest.warns(UserWarning, match="illegal actions") as caught:
        for _ in range(100):
            env.step(0)
    variables, models, actions = {"env": env, "observation": observation, "info": info}, [], []
    for line in str(caught[0].message).splitlines():
        if line.startswith("    "):
            exec(line.strip(), variables)
            models += [variables["model"]] if line.startswith("    model") else []
            actions += [int(variables["action"])] if line.startswith("    action") else []
    assert [type(model).__name__ for model in models] == ["MaskablePPO", "MaskedDQN"]
    actions.append(int(models[1].predict(models[1].get_env().envs[0].reset(seed=0)[0])[0]))
    assert [info["action_mask"][action] for action in actions] == [1, 1, 1]
