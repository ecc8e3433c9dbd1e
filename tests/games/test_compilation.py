"""A third game made as the manual says, Numba's cache, and bounds checks. Each needs a process of its own."""

import os
import subprocess
import sys
from types import ModuleType

import numba
import pytest

from helpers import DECK, ROOT, blocks, python
from solitaire_env._fingerprint import fingerprint
from solitaire_env.cards import card_of
from solitaire_env.games.shady_lanes.rules import fits_on_card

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
from token_rows import expected_tokens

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
    assert_same(game.observe("tokens"), expected_tokens(game))
game.save("game.json")
print(solitaire_env.Game.load("game.json").won)
"""
    out = run(USE + checks)
    assert out.startswith("Four Lanes, standard rules, deal 1")
    assert out.endswith("winnable\nTrue\n")
    assert (tmp_path / "four-lanes.png").stat().st_size > 5000


@pytest.mark.manual
def test_a_move_that_sends_two_cards_home_earns_two_in_every_env(run, tmp_path):
    home = "        state.cards += 1\n"
    and_the_next = """
        card = top_of(state.tableau, state.tableau_size, 1)
        if card != NO_CARD and state.foundations_size[suit(card)] + 1 == rank(card):
            push(state.foundations, state.foundations_size, suit(card), pop(state.tableau, state.tableau_size, 1))
            state.cards += 1
"""
    (tmp_path / "four_lanes.py").write_text(MODULE.replace(home, home + and_the_next))
    code = f"""
import gymnasium as gym, numpy as np
for make, options in ((gym.make, {{}}), (gym.make, {{"no_repeat": True}}), (gym.make_vec, {{}})):
    env = make("FourLanes-v0", observation="tokens", **options)
    env.reset(options={{"position": {POSITION!r}}})
    _, reward, terminated, _, info = env.step(np.array([4]))
    print(*np.ravel(reward), *np.ravel(terminated), *np.ravel(info["cards"]))
"""
    assert run(REGISTER + code) == "2.0 False 2\n" * 3


SMALL_KERNEL = """
from typing import NamedTuple
import numpy as np
import helper
from solitaire_env.jit import kernel

class Pair(NamedTuple):
    left: int
    right: int

@kernel
def answer(pair):
    return helper.scaled(pair.left)

@kernel
def other(number):
    return number

print(answer(Pair(1, 2)), other(0), sum(answer.stats.cache_hits.values()))
"""
HELPER = """
import numpy as np
from solitaire_env.jit import rule
TABLE = np.array([0, 10])

@rule
def scaled(number):
    print("in a rule", number)
    return TABLE[number] + 0
"""


def test_a_kernel_is_cached_until_it_changes_or_its_file_is_damaged(tmp_path):
    def start():
        """What the kernel says, returns and takes from the cache, and whether each line of stderr explains a wait."""
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run([sys.executable, script], env=variables, capture_output=True, text=True, check=True)
        return done.stdout, ["compiling" in line for line in done.stderr.splitlines()]

    script = tmp_path / "small.py"
    script.write_text(SMALL_KERNEL)
    (tmp_path / "helper.py").write_text(HELPER)
    assert start() == ("in a rule 1\n10 0 0\n", [True])
    assert start() == ("in a rule 1\n10 0 1\n", [])

    (cached,) = (tmp_path / "cache").rglob("answer-*")
    with cached.open("r+b") as file:
        file.seek(1024)
        file.write(bytes(512))
    assert start() == ("in a rule 1\n10 0 0\n", [True])

    # The argument's types are as they were, but its fields have changed places.
    script.write_text(SMALL_KERNEL.replace("left: int\n    right", "right: int\n    left").replace("1, 2", "1, 0"))
    assert start() == ("in a rule 0\n0 0 0\n", [True])


def test_a_users_own_numba_function_can_call_rules_that_call_rules():
    fits_on_seven_of_clubs = numba.njit(lambda suit: fits_on_card(card_of(suit, 6), card_of(0, 7)))
    assert [fits_on_seven_of_clubs(suit) for suit in range(4)] == [False, False, True, True]


def kernel_of(helper_source, in_closure=False):
    helper = ModuleType("helper")
    exec(helper_source, vars(helper))
    if in_closure:
        return lambda number: helper.scaled(number)
    names = {"helper": helper, "__name__": "small"}
    exec("def answer(number): return helper.scaled(number)", names)
    return names["answer"]


@pytest.mark.parametrize("in_closure", [False, True])
@pytest.mark.parametrize(("old", "new"), [("10]", "11]"), ("+ 0", "+ 1"), ("+ 0", "- 0"), ("10]", "10.0]")])
def test_the_fingerprint_follows_rules_and_constants_into_other_modules(old, new, in_closure):
    assert fingerprint(kernel_of(HELPER.replace(old, new), in_closure)) != fingerprint(kernel_of(HELPER, in_closure))


def test_the_fingerprint_leaves_out_what_a_kernel_cannot_reach():
    edited = f"# A comment.\nUNUSED = 1\n{HELPER}\n@rule\ndef unused(): return UNUSED"
    assert fingerprint(kernel_of(edited)) == fingerprint(kernel_of(HELPER))


@pytest.mark.manual
def test_a_game_from_outside_is_compiled_with_bounds_checks(run, tmp_path):
    # The fault is found inside `push`, a rule that the built-in games share and run unchecked.
    (tmp_path / "four_lanes.py").write_text(MODULE.replace("tallest=48, room=48", "tallest=40, room=40"))
    code = "s.Game('shady-lanes', deal=1)\ntry: s.Game('four-lanes', deal=1)\nexcept IndexError as error: print(error)"
    assert run(REGISTER + code) == "index is out of bounds\n"


HAS_A_DRAW = f"{REGISTER}print('draw' in s.Game('four-lanes', position={POSITION!r}).legal_moves())"


@pytest.mark.manual
def test_the_cache_notices_a_games_rule_in_another_file(run, tmp_path):
    module = "import other\n" + MODULE.replace("state.stock_size[0] > 0", "other.may_draw(state)")
    other = "from solitaire_env.jit import rule\n@rule\ndef may_draw(state):\n    return state.stock_size[0] > 0\n"
    (tmp_path / "four_lanes.py").write_text(module)
    (tmp_path / "other.py").write_text(other)
    assert run(HAS_A_DRAW, NUMBA_CACHE_DIR=str(tmp_path / "cache")) == "True\n"
    (tmp_path / "other.py").write_text(other.replace("> 0", "> 99"))
    assert run(HAS_A_DRAW, NUMBA_CACHE_DIR=str(tmp_path / "cache")) == "False\n"


@pytest.mark.manual
@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_it_runs_where_the_cache_takes_no_more_bytes(run, tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))\n"
    assert run(limit + HAS_A_DRAW, NUMBA_CACHE_DIR=str(tmp_path / "cache")) == "True\n"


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
    assert run(read_only + HAS_A_DRAW) == "True\n"


@pytest.mark.manual
def test_the_rules_stay_within_bounds(monkeypatch):
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-m", "bounds"], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
