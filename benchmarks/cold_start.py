"""The wait at first use, in seconds of processor time from the start of Python, beside the last release's.

python benchmarks/cold_start.py
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from solitaire_env import games
from timing import RELEASE, ROOT, checkout, importing_from, machine, print_header, print_row

WARM_STARTS = 5
#: Each release plays with its own default options.
FIRST_STEP = """
import gymnasium as gym
import solitaire_env

env = gym.{make}({game_id!r})
_, info = env.reset(seed=0)
env.step(info["action_mask"].argmax(-1))
"""
VALUE_GAME = """
import solitaire_agents

solitaire_agents.evaluate("value", "ShadyLanesHard-v0", [20001], progress=False)
"""


def seconds(folder: Path, program: str, cache: str) -> float:
    """Return the processor time of `program`, with the packages of the checkout in `folder` and this compile cache."""
    variables = importing_from(folder) | {"NUMBA_CACHE_DIR": cache}
    code = f"{program}\nimport time\nprint(time.process_time())"
    done = subprocess.run([sys.executable, "-c", code], env=variables, check=True, capture_output=True)
    return float(done.stdout)


def compare(case: str, release: Path, program: str, caches: list[str], runs: int = 1) -> None:
    """Print the median time of `program` in both checkouts. They run at once, so that they meet the same load."""
    with ThreadPoolExecutor() as pool:
        pairs = [list(pool.map(seconds, [release, ROOT], [program, program], caches)) for _ in range(runs)]
    old, new = map(statistics.median, zip(*pairs, strict=True))
    print_row(case, f"{old:.1f}", f"{new:.1f}", f"{new / old:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--games", nargs="+", default=list(games.REGISTRY), help="the ids to time (default: all games)")
    parser.add_argument("--vector", action="store_true", help="time gym.make_vec in place of gym.make")
    arguments = parser.parse_args()
    print(machine())
    print_header("CPU seconds", RELEASE, "This checkout", "Ratio")
    with checkout() as release:
        for game_id in arguments.games:
            program = FIRST_STEP.format(make="make_vec" if arguments.vector else "make", game_id=game_id)
            with tempfile.TemporaryDirectory() as old_cache, tempfile.TemporaryDirectory() as new_cache:
                caches = [old_cache, new_cache]
                compare(f"{game_id}, the first step", release, program, caches)
                compare(f"{game_id}, the first step of a later run", release, program, caches, WARM_STARTS)
                if game_id == "ShadyLanes-v0":
                    compare(f"{game_id}, then the first game of `value`", release, VALUE_GAME, caches)


if __name__ == "__main__":
    main()
