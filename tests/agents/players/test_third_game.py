"""The manual's own game is played by the agents with no code of theirs. It is registered in a process of its own."""

import pytest

from helpers import ROOT, blocks, python
from tiny_runs import TINY


@pytest.mark.manual
def test_a_third_game_is_played_by_the_baselines_search_and_ppo(tmp_path):
    (tmp_path / "four_lanes.py").write_text(blocks(ROOT / "docs" / "adding-a-game.md", "python")[0])
    code = f"""
from solitaire_agents import SearchAgent, evaluate, load_agent, train
from solitaire_env import States, register_game

register_game("FourLanes-v0", "four_lanes")
train("four-lanes", 256, out="run", policy="mlp", **{TINY})
for agent in ("random", "greedy", SearchAgent(rollouts=8), "run"):
    report = evaluate(agent, "four-lanes", games=3, illegal="raise", max_episode_steps=100)
    assert [report.replay(game.deal).cards for game in report.games] == [game.cards for game in report.games]
    assert all(game.winnable is (True if game.won else None) for game in report.games)
    print(report.mean_cards)
states = States.deal("four-lanes", 4, seed=0)
states.step(load_agent("run", "four-lanes").actions(states))
"""
    cards = list(map(float, python(code, cwd=tmp_path).split()))
    assert len(cards) == 4
    assert cards[1] > 0
