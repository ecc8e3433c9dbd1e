"""A third game made as the manual says, Numba's cache, and bounds checks. Each needs a process of its own."""

import subprocess
import sys

import pytest

from helpers import DECK, ROOT, blocks, python

MODULE, USE = blocks(ROOT / "docs" / "adding-a-game.md", "python")
REGISTER = "import solitaire_env as s; s.register_game('FourLanes-v0', 'four_lanes')\n"
POSITION = {"tableau": DECK[:4], "waste": [], "foundations": [[]] * 4, "stock": DECK[4:]}


@pytest.fixture
def run(tmp_path):
    (tmp_path / "four_lanes.py").write_text(MODULE)
    return lambda code, **env: python(code, cwd=tmp_path, PYTHONDONTWRITEBYTECODE="1", **env)


@pytest.mark.manual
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
states = envs.unwrapped.get_states()
children, parents, actions = states.successors()
assert_same(children.keys(), states[parents].step(actions).keys())
assert_same(states.keys(), states.shuffle_hidden(0).keys())
_, parents, chances = solitaire_env.States.of([game]).outcomes([25])
assert (len(parents), round(chances.sum(), 9)) == (48, 1)
assert "Legal moves" in solitaire_env.TextEnv(env).reset()[0]
for move in solitaire_env.solve(game, max_nodes=200_000).moves:
    game.play(move)
game.save("game.json")
print(solitaire_env.Game.load("game.json").won)
"""
    out = run(USE + checks)
    assert out.startswith("Four Lanes, standard rules, deal 1")
    assert out.endswith("winnable\nTrue\n")
    assert (tmp_path / "four-lanes.png").stat().st_size > 5000


HAS_A_DRAW = REGISTER + (
    "g = s.Game('four-lanes', position=POSITION)\n"
    "print('draw' in g.legal_moves(), sum(g.variant.engine.single.replay.stats.cache_hits.values()))"
).replace("POSITION", repr(POSITION))


@pytest.mark.manual
def test_the_cache_is_used_notices_a_rule_in_any_file_and_survives_damage(run, tmp_path):
    module = "import other\n" + MODULE.replace("state.stock_size[0] > 0", "other.may_draw(state)")
    other = "from solitaire_env.jit import rule\n@rule\ndef may_draw(state):\n    return state.stock_size[0] > 0\n"
    (tmp_path / "four_lanes.py").write_text(module)
    (tmp_path / "other.py").write_text(other)
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert [run(HAS_A_DRAW, **cache) for _ in range(2)] == ["True 0\n", "True 1\n"]
    (tmp_path / "other.py").write_text(other.replace("> 0", "> 99"))
    assert run(HAS_A_DRAW, **cache) == "False 0\n"
    (tmp_path / "four_lanes.py").write_text(module.replace("other.may", "not other.may"))
    assert run(HAS_A_DRAW, **cache) == "True 0\n"
    for damaged in ("*.nbi", "*.nbc"):
        for path in (tmp_path / "cache").rglob(damaged):
            path.write_bytes(b"")
        assert [run(HAS_A_DRAW, **cache) for _ in range(2)] == ["True 0\n", "True 1\n"]


@pytest.mark.manual
@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_it_runs_where_the_cache_takes_no_more_bytes(run, tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))\n"
    assert run(limit + HAS_A_DRAW, NUMBA_CACHE_DIR=str(tmp_path / "cache")) == "True 0\n"


def test_turning_compilation_off_names_the_variable(run):
    code = "import solitaire_env as s\ntry: s.Game('shady-lanes')\nexcept RuntimeError as error: print(error)"
    assert "NUMBA_DISABLE_JIT" in run(code, NUMBA_DISABLE_JIT="1")


@pytest.mark.manual
def test_it_runs_where_no_cache_can_be_written(run):
    read_only = (
        "import errno, numba.core.caching as c\n"
        "def refuse(self): raise OSError(errno.EROFS, 'read-only file system')\n"
        "c._CacheLocator.ensure_cache_path = refuse\n"
    )
    assert run(read_only + HAS_A_DRAW) == "True 0\n"


@pytest.mark.manual
def test_the_rules_stay_within_bounds(monkeypatch):
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-m", "bounds"], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
