"""Each algorithm still learns what release 3b7c9f6 did, within what rounding changes between processors.

data/golden/training-runs.json holds `figures` of each case, as that release gave them. The cases allow repeats, since
its masks differed where every move repeats a position. SOAP's first steps magnify rounding, so the cases use Adam, and
DQN, which has only SOAP, stops before a step has changed a loss.
"""

import json

import numpy as np
import pytest

from helpers import DATA, INDEFATIGABLE
from solitaire_agents import train
from tiny_runs import TINY

EASY = "ShadyLanesEasy-v0"
ROLLOUTS = TINY | {"steps": 256, "optimizer": "adam", "bfloat16": False, "no_repeat": False, "evaluations": 0}
DQN = {"algorithm": "dqn", "steps": 96, "learning_starts": 80, "n_envs": 8, "batch_size": 32, "return_steps": 3}
TD = {"algorithm": "td", "steps": 1, "width": 64, "patience": 2, "batch_size": 32, "evaluations": 0}
#: The game, the settings, the logged column, and the relative tolerance. One move that differs changes a game of TD.
CASES = {
    "ppo": (EASY, ROLLOUTS, "value_loss", 1e-3),
    "ppo-mlp": (INDEFATIGABLE, ROLLOUTS | {"policy": "mlp", "sure_cards": 6}, "value_loss", 1e-3),
    "imitation": (EASY, ROLLOUTS | {"algorithm": "imitation", "teacher": "value"}, "imitation_loss", 1e-3),
    "dqn": (EASY, DQN | {"width": 4, "no_repeat": False, "evaluations": 0}, "loss", 1e-3),
    "td": (EASY, TD, "value_loss", 0.1),
}


def figures(name):
    """The logged losses, and with Adam the summed size of each tensor of weights."""
    game_id, settings, column, _ = CASES[name]
    rows = []
    agent = train(game_id, callback=rows.append, progress=False, **settings)
    found = [row[column] for row in rows if column in row]
    if "optimizer" in settings:
        found += [float(np.abs(tensor.numpy()).sum()) for _, tensor in sorted(agent.network.weights.items())]
    return found


@pytest.mark.parametrize("name", CASES)
def test_a_tiny_run_gives_the_released_figures(name):
    expected = json.loads((DATA / "golden" / "training-runs.json").read_text())[name]
    assert figures(name) == pytest.approx(expected, rel=CASES[name][-1], abs=1e-4)
