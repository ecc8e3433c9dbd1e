"""Training by imitation."""

import shutil

import numpy as np
import pytest
import torch

from helpers import INDEFATIGABLE, LANES
from solitaire_agents import Agent, load_agent, resume, train
from solitaire_agents.cli import main
from solitaire_agents.common.run_info import read_run
from solitaire_agents.players.tree.agent import TreeSearchAgent
from solitaire_agents.training.imitation.labels import labels
from solitaire_env import Game, States
from tiny_runs import FLAGS, TINY, logged

pytestmark = pytest.mark.usefixtures("no_curve")
QUICK = TINY | {"evaluations": 0, "algorithm": "imitation"}


def last_move(game):
    return game.legal_moves()[-1]


def first_move(game):
    return game.legal_moves()[0]


class LikesLowActions(Agent):
    def act(self, game):
        raise AssertionError("a teacher with action_values is not asked for moves")

    def action_values(self, states):
        return np.tile(-np.arange(states.definition.ACTIONS, dtype=np.float32), (len(states), 1))


def test_the_pupil_learns_a_teacher_that_is_a_function(tmp_path):
    settings = QUICK | {"teacher": last_move, "learning_rate": 0.02}
    train(LANES, 1024, out=tmp_path, minutes=0, **settings)
    with pytest.raises(ValueError, match="teacher="):
        resume(tmp_path)
    with pytest.raises(ValueError, match="teacher last_move, not with first_move"):
        resume(tmp_path, teacher=first_move)
    resume(tmp_path, teacher=last_move)
    agreement = [float(row["agreement"]) for row in logged(tmp_path)]
    assert agreement[0] < 0.9 < agreement[-1]


def test_labels_favour_the_best_action_and_keep_to_the_mask():
    teacher, states = load_agent("value", LANES, head_start=7), States.deal(LANES, 40, 0, head_start=7)
    masks = states.action_masks().astype(bool)
    values = teacher.action_values(states, count_wins=True)
    shares = labels(teacher, states, masks, 0.2, 2)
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


@pytest.mark.parametrize("method", ["act", "actions", "action_values"])
def test_a_teacher_never_sees_the_order_of_the_stock(method):
    stocks = []

    def look(game):
        stocks.append(game.position()["stock"])
        return game.legal_moves()[0]

    def actions(self, states):
        look(states.game(0))
        return states.action_masks().argmax(1)

    def action_values(self, states):
        look(states.game(0))
        return np.zeros(states.action_masks().shape, np.float32)

    members = {"act": lambda self, game: look(game), "actions": actions, "action_values": action_values}
    teacher = type("Teacher", (Agent,), {name: members[name] for name in {"act", method}})()
    game = Game(LANES, deal=20_001)
    true_stock = game.position()["stock"]
    train(LANES, 128, teacher=teacher, deals=[game], **QUICK)
    assert stocks
    ends = [(stock[:10], stock[-10:]) for stock in stocks]
    assert not any(first == true_stock[:10] or last == true_stock[-10:] for first, last in ends)


def test_a_teachers_own_action_values_are_learned(tmp_path):
    train(LANES, 768, out=tmp_path, teacher=LikesLowActions(), temperature=0.1, learning_rate=0.02, **QUICK)
    losses = [float(row["imitation_loss"]) for row in logged(tmp_path)]
    assert losses[-1] < 0.8 * losses[0]


@pytest.mark.parametrize(
    ("values", "cause"), [(lambda masks: masks[:, :5], "have shape"), (lambda masks: masks * np.nan, "never NaN")]
)
def test_action_values_that_say_nothing_are_refused(values, cause):
    teacher = LikesLowActions()
    teacher.action_values = lambda states: values(states.action_masks())
    with pytest.raises(ValueError, match=cause):
        train(LANES, 128, teacher=teacher, **QUICK)


def test_the_first_illegal_label_is_an_error_and_the_mended_teacher_gets_the_folder(tmp_path):
    def illegal(game):
        return next(move for move in game.definition.MOVES if move not in game.legal_moves())

    with pytest.raises(ValueError, match=r"the teacher illegal chose \S+, which is illegal"):
        train(LANES, 128, out=tmp_path, teacher=illegal, **QUICK)
    train(LANES, 128, out=tmp_path, teacher=first_move, **QUICK)
    assert read_run(tmp_path)["finished"]


def test_a_teacher_whose_weights_were_replaced_is_refused(tmp_path):
    plain = TINY | {"evaluations": 0}
    for seed, name in enumerate(["teacher", "other"]):
        train(LANES, 128, seed, tmp_path / name, skip_forced=False, **plain)
    train(LANES, 256, out=tmp_path / "pupil", teacher=tmp_path / "teacher", skip_forced=False, minutes=0, **QUICK)
    record = read_run(tmp_path / "pupil")
    assert record["prior_moves"] == 128
    assert 128 < record["moves"] <= 256  # Each label is a move of the teacher's.
    shutil.copy(tmp_path / "other" / "policy.safetensors", tmp_path / "teacher")
    with pytest.raises(ValueError, match="the teacher has changed"):
        resume(tmp_path / "pupil")


def test_a_tree_search_teaches():
    rows = []
    teacher = TreeSearchAgent("ppo", simulations=2)
    pupil = train("ShadyLanesEasy-v0", 128, teacher=teacher, callback=rows.append, **QUICK)
    assert rows[0]["imitation_loss"] > 0
    assert pupil.trained_with["prior_moves"] is None
