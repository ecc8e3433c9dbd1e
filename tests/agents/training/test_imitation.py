"""Training by imitation."""

import numpy as np
import pytest
import torch

from helpers import INDEFATIGABLE, LANES
from solitaire_agents import load_agent, resume, train
from solitaire_agents.cli import main
from solitaire_agents.training.imitation.labels import labels
from solitaire_env import States
from tiny_runs import FLAGS, TINY, logged

pytestmark = pytest.mark.usefixtures("no_curve")
QUICK = TINY | {"evaluations": 0, "algorithm": "imitation"}


def last_move(game):
    return game.legal_moves()[-1]


def test_the_pupil_learns_a_teacher_that_is_a_function(tmp_path):
    settings = QUICK | {"teacher": last_move, "learning_rate": 0.02}
    train(LANES, 1024, out=tmp_path, minutes=0, **settings)
    with pytest.raises(ValueError, match="teacher="):
        resume(tmp_path)
    resume(tmp_path, teacher=last_move)
    agreement = [float(row["agreement"]) for row in logged(tmp_path)]
    assert agreement[0] < 0.9 < agreement[-1]


def test_labels_favour_the_best_action_and_keep_to_the_mask():
    teacher, states = load_agent("value", LANES, head_start=7), States.deal(LANES, 40, 0, head_start=7)
    masks = states.action_masks().astype(bool)
    values, shares = teacher.action_values(states, count_wins=True), labels(teacher, states, masks, 0.2, 2)
    choosing = masks.sum(1) > 1
    assert 0 < choosing.sum() < len(states)
    np.testing.assert_allclose(shares.sum(1), choosing, atol=1e-6)
    np.testing.assert_array_equal(shares.argmax(1)[choosing], values.argmax(1)[choosing])
    assert not shares[~masks].any()


def test_ppo_starts_from_the_result_of_the_command(tmp_path):
    words = ["train", "shady-lanes-easy", "--algorithm", "imitation", "--teacher", "value", "--games", "0"]
    assert main([*words, "--steps", "128", "--out", str(tmp_path), *FLAGS]) == 0
    pupil = load_agent(tmp_path, "ShadyLanesEasy-v0")
    after = train("ShadyLanesEasy-v0", 128, start_from=tmp_path, learning_rate=0, **TINY)
    torch.testing.assert_close(after.network.weights, pupil.network.weights)


def test_the_solver_teaches_a_game_with_no_stock(tmp_path):
    train(INDEFATIGABLE, 16, out=tmp_path, **QUICK | {"n_envs": 2, "n_steps": 8})
    assert float(logged(tmp_path)[0]["imitation_loss"]) > 0


@pytest.mark.parametrize("name", ["temperature", "patience"])
def test_a_setting_that_would_be_ignored_is_refused(name):
    with pytest.raises(ValueError, match=f"{name} would be ignored"):
        train(LANES, 128, teacher="greedy", **{name: 1}, **QUICK)
