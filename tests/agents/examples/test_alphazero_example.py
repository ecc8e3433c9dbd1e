"""The single-file AlphaZero."""

import numpy as np
import pytest

import alphazero
from solitaire_agents import TreeSearchAgent, evaluate

EASY = "ShadyLanesEasy-v0"


@pytest.fixture
def small(monkeypatch):
    for name, value in {"GAMES": 8, "SIMULATIONS": 2, "UPDATES": 1, "BATCH_SIZE": 8}.items():
        monkeypatch.setattr(alphazero, name, value)


def test_it_trains_and_scores_itself_with_and_without_search(small, capsys):
    alphazero.main([EASY, "--minutes", "1e-6", "--games", "1"])
    assert "alphazero+search" in capsys.readouterr().out


@pytest.mark.parametrize("task", [EASY, "Indefatigable-v0"])
def test_self_play_replaces_the_games_that_end_and_keeps_its_targets_in_cards(task, small, monkeypatch):
    monkeypatch.setattr(alphazero, "MAX_MOVES", 10)
    games = alphazero.SelfPlay(task, seed=0)
    fewest = games.states.cards.min()
    _, masks, policies, targets = (column.numpy() for column in games.play_round(alphazero.Network(games.states)))
    assert len(games.recent_wins) >= 8
    assert games.move_counts.max() < 10
    assert not (games.states.won | games.states.lost).any()
    np.testing.assert_allclose((policies * masks).sum(1), 1, rtol=1e-5)
    assert fewest - 1 < targets.min() < targets.max() < games.states.definition.CARDS


@pytest.mark.slow
def test_two_minutes_of_self_play_win_most_of_easy():
    agent = TreeSearchAgent(alphazero.train(EASY, minutes=2, seed=0), simulations=32)
    assert evaluate(agent, EASY, deals=range(20_001, 20_201)).win_rate > 0.8
