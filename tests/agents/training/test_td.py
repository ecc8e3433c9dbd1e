"""`train(..., algorithm="td")`."""

import csv
import json
import shlex

import numpy as np
import pytest

from helpers import INDEFATIGABLE, LANES
from solitaire_agents import ValueAgent, evaluate, load_agent, resume, train
from solitaire_agents.cli import main
from solitaire_agents.players.value.network import FIXED_ONE
from solitaire_agents.players.value.searcher import new_searcher
from solitaire_agents.training.td.fitting import Fitter
from solitaire_env import Game

SMALL = {"algorithm": "td", "steps": 6000, "update_steps": 1500, "width": 64, "evaluations": 0, "progress": False}


def examples_of(fitter, td_lambda, games):
    searcher = new_searcher(LANES, fitter.network, 20.0, 10, 500)
    episodes = np.concatenate([Game(LANES, seed=seed, head_start=6).episode.record for seed in range(games)])
    examples, cards = np.zeros(48 * games, fitter.kernels.EXAMPLE), np.zeros(games, np.int64)
    assert fitter.kernels.play_games(episodes, searcher, td_lambda, examples, cards) == len(examples)
    return examples, cards, searcher


def test_the_targets_are_td_lambda_returns():
    fitter = Fitter(LANES, 64, 0)
    results, cards, _ = examples_of(fitter, 1.0, 1)
    assert results["cards"].tolist() == pytest.approx([cards[0]] * 48, abs=1e-3)
    next_values, mixed = (examples_of(fitter, td_lambda, 1)[0]["cards"] for td_lambda in (0.0, 0.7))
    assert mixed[-1] == cards[0]
    assert mixed[:-1] == pytest.approx(0.3 * next_values[:-1] + 0.7 * mixed[1:], abs=1e-3)


def test_the_gradient_is_torchs():
    torch = pytest.importorskip("torch")
    fitter = Fitter(LANES, 128, 0)
    examples, _, searcher = examples_of(fitter, 0.7, 6)
    first, second, last = layers = [torch.tensor(layer, dtype=torch.float64) for layer in fitter.network]
    first /= FIXED_ONE
    for layer in layers:
        layer.requires_grad_()
    inputs, targets, work = [], [], searcher.activations[0]
    for index, example in enumerate(examples):
        fitter.fit(examples, np.array([index]), searcher, 0.0)
        table, *families = (work["lists"][i, : work["lengths"][i]].tolist() for i in range(work["list_count"]))
        inputs.append([np.bincount(table + family, minlength=len(first)) for family in families])
        home = int(example["state"]["cards"])
        targets.append([(example["cards"] - home) / (104 - home), example["win"]])
    inputs, targets = (torch.tensor(np.array(rows), dtype=torch.float64) for rows in (inputs, targets))
    hidden = (inputs @ first).relu().sum(1)
    logits = (hidden @ second[:-1] + second[-1]).relu() @ last[:, :-1].T + last[:, -1]
    weights = torch.tensor([1, 0.5])
    torch.nn.functional.binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum").backward()

    # After one step from nothing, Adam's mean is a tenth of the gradient.
    fresh = Fitter(LANES, 128, 0)
    fresh.fit(examples, np.arange(len(examples)), searcher, 0.0)
    expected = torch.cat([layer.grad.flatten() for layer in layers]).numpy()
    assert np.abs(expected).max() > 1
    np.testing.assert_allclose(10 * fresh.state()["optimiser"][1, : len(expected)], expected, atol=1e-3, rtol=1e-3)


def test_a_short_run_learns_and_keeps_its_folder(tmp_path):
    settings = SMALL | {"steps": 120_000, "update_steps": 4000, "batch_size": 128, "patience": 10, "evaluations": 2}
    agent = train(LANES, head_start=7, out=tmp_path / "run", eval_games=100, **settings)
    with (tmp_path / "run" / "progress.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert float(rows[-1]["eval_win_rate"]) > float(rows[0]["win_rate"]) + 0.2
    loaded = load_agent(tmp_path / "run", LANES, head_start=7)
    assert isinstance(loaded, ValueAgent)
    assert (loaded.name, loaded.version) == ("run", agent.version)
    assert sum(game.won for game in evaluate(loaded, LANES, range(20_001, 20_101), head_start=7).games) > 55


@pytest.mark.parametrize("options", [{"head_start": (5, 9)}, {"deals": range(20_001, 20_041), "when_stuck": True}])
def test_a_resumed_run_and_the_stored_command_give_the_same_weights(options, tmp_path):
    whole = train(LANES, out=tmp_path / "whole", **SMALL, **options).weights.fingerprint()
    assert train(LANES, out=tmp_path / "cut", minutes=0, **SMALL, **options).weights.fingerprint() != whole
    assert resume(tmp_path / "cut", progress=False).weights.fingerprint() == whole
    command = json.loads((tmp_path / "whole" / "run.json").read_text())["command"]
    assert main([*shlex.split(command)[1:], "--out", str(tmp_path / "again"), "--games", "1"]) == 0
    assert load_agent(tmp_path / "again", LANES).weights.fingerprint() == whole
    assert train(LANES, seed=1, **SMALL, **options).weights.fingerprint() != whole


def test_a_run_can_start_from_the_shipped_weights():
    shipped = load_agent("value", LANES).weights.network
    settings = SMALL | {"steps": 1, "learning_rate": 0}
    del settings["width"]
    kept = train(LANES, start_from="value", **settings).weights.network
    assert all((before == after).all() for before, after in zip(shipped, kept, strict=True))


@pytest.mark.parametrize(
    ("game_id", "options", "message"),
    [
        (INDEFATIGABLE, {}, "Indefatigable has no inputs"),
        (LANES, {"width": 100}, "multiple of 64"),
        (LANES, {"start_from": "greedy"}, "is not one"),
        (LANES, {"start_from": "value", "width": 1024}, "has a width of"),
        (LANES, {"entropy": 0.1}, "does not take entropy"),
    ],
)
def test_what_td_cannot_do_is_refused(game_id, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train(game_id, **SMALL | options)
