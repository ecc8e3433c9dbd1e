"""A third game made as the manual says, Numba's cache, and bounds checks. Each needs a process of its own."""

import subprocess
import sys

import pytest

from helpers import ROOT, blocks, python

MODULE, USE = blocks(ROOT / "docs" / "adding-a-game.md", "python")
REGISTER = "import solitaire_env as s; s.register_game('FourLanes-v0', 'four_lanes')\n"


@pytest.fixture
def run(tmp_path):
    (tmp_path / "four_lanes.py").write_text(MODULE)
    return lambda code, **env: python(code, cwd=tmp_path, PYTHONDONTWRITEBYTECODE="1", **env)


def test_a_third_game_gets_envs_solver_and_pictures(run, tmp_path):
    checks = f"""
import sys; sys.path.append({str(ROOT / "tests")!r})
import numpy as np
from gymnasium.utils.env_checker import check_env
from helpers import assert_same, sample

check_env(env.unwrapped, skip_render_check=True)
sync, generator = gym.make_vec("FourLanes-v0", 64, "sync"), np.random.default_rng(0)
assert_same(envs.reset(seed=0), sync.reset(seed=0))
for _ in range(150):
    actions = sample(solitaire_env.action_mask(envs), generator)
    assert_same(envs.step(actions), sync.step(actions))
assert_same(game.observe(), game.shuffle_hidden(1).observe())
for move in solitaire_env.solve(game, max_nodes=200_000).moves:
    game.play(move)
game.save("game.json")
print(solitaire_env.Game.load("game.json").won)
"""
    out = run(USE + checks)
    assert out.startswith("Four Lanes, standard rules, deal 1")
    assert out.endswith("winnable\nTrue\n")
    assert (tmp_path / "four-lanes.png").stat().st_size > 5000


def test_the_cache_is_used_and_notices_a_change_in_the_rules(run, tmp_path):
    code = REGISTER + (
        "g = s.Game('four-lanes', deal=1)\n"
        "print('draw' in g.legal_moves(), sum(g.variant.engine.single.replay.stats.cache_hits.values()))"
    )
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert [run(code, **cache) for _ in range(2)] == ["True 0\n", "True 1\n"]
    (tmp_path / "four_lanes.py").write_text(MODULE.replace("stock_size[0] > 0", "stock_size[0] > 99"))
    assert run(code, **cache) == "False 0\n"


def test_it_runs_where_no_cache_can_be_written(run):
    read_only = (
        "import errno, numba.core.caching as c\n"
        "def refuse(self): raise OSError(errno.EROFS, 'read-only file system')\n"
        "c._CacheLocator.ensure_cache_path = refuse\n"
    )
    code = "import gymnasium as gym; e = gym.make_vec('FourLanes-v0', 2); e.reset(seed=0); print(e.step([25, 25])[1])"
    assert run(read_only + REGISTER + code) == "[0. 0.]\n"


@pytest.mark.manual
def test_the_rules_stay_within_bounds(monkeypatch):
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    chosen = (
        "test_rules or referee or tallest or new_game_is_lost or mask_is_the_legal or true_deals or endgames or beam"
    )
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-k", chosen], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
