"""What the first release fixed for good: its files, and what its ids deal and show."""

import hashlib
import json
import shutil

import numpy as np
import pytest

from helpers import DATA, INDEFATIGABLE, LANES, RULE_SETS, wander
from solitaire_agents import Report, load_agent, resume, solve_deals
from solitaire_env import Game, winnable_deal

STORED = DATA / "format-1"


def fingerprints(game_id, rules):
    parts = {
        "random": hashlib.sha256(),
        "winnable": hashlib.sha256(),
        "features": hashlib.sha256(),
        "cards": hashlib.sha256(),
    }
    for seed in [*range(20), 2**80]:
        game = Game(game_id, seed=seed, rules=rules)
        parts["random"].update(json.dumps(game.position(), sort_keys=True).encode())
        parts["winnable"].update(
            json.dumps(winnable_deal(game_id, seed, rules=rules)[0].position(), sort_keys=True).encode()
        )
        for step in range(30):
            wander(game, 5, step)
            parts["features"].update(np.round(240 * game.observe()).astype(np.uint8).tobytes())
            parts["cards"].update(game.observe("cards").tobytes())
    return {name: part.hexdigest()[:16] for name, part in parts.items()}


@pytest.mark.parametrize(("game_id", "rules"), RULE_SETS)
def test_deals_and_observations_have_not_changed(game_id, rules):
    assert fingerprints(game_id, rules) == json.loads((STORED / "fingerprints.json").read_text())[f"{game_id} {rules}"]


def test_a_saved_game_opens():
    game = Game.load(STORED / "game.json")
    assert (game.deal, game.move_count, game.options["rules"], game.options["redeals"]) == (617, 12, "pysol", None)


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl"])
def test_a_report_opens(suffix):
    report = Report.load(STORED / f"report.{suffix}")
    assert [report.replay(game.deal).cards for game in report.games] == [game.cards for game in report.games]
    assert (report.agent, [game.deal for game in report.games]) == ("greedy", [1, 2])


def test_solver_rows_resume(tmp_path):
    path = shutil.copy(STORED / "verdicts.csv", tmp_path)
    survey = solve_deals(INDEFATIGABLE, range(291, 294), max_nodes=100_000, out=path)
    assert [verdict.status for verdict in survey.verdicts] == ["winnable", "unwinnable", "winnable"]


def test_a_run_plays_and_resumes(tmp_path):
    folder = shutil.copytree(STORED / "run", tmp_path / "run")
    stopped, game = load_agent(folder, LANES), Game(LANES, deal=2)
    assert stopped.act(game) in game.legal_moves()
    assert resume(folder).version != stopped.version
