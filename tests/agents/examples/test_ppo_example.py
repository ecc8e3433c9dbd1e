"""The single-file PPO."""

import re

import pytest

import ppo
from helpers import IDS


@pytest.mark.parametrize("game_id", IDS)
def test_it_trains_and_scores_itself(game_id, capsys):
    ppo.main([game_id, "--steps", "1", "--games", "2", "--head-start", "8"])
    assert "my ppo minus greedy" in capsys.readouterr().out


@pytest.mark.manual
def test_a_short_run_beats_greedy(capsys):
    ppo.main(["--steps", "150000", "--games", "200"])
    assert float(re.search(r"minus greedy: \S+ \((\S+) to", capsys.readouterr().out)[1]) > 0
