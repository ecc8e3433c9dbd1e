"""The time from the start of Python to the first step with an empty compile cache, beside the last release's.

python benchmarks/cold_start.py
"""

import argparse
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from solitaire_env import games
from timing import RELEASE, ROOT, checkout, importing_from, machine, print_header, print_row

WARM_STARTS = 9
#: It prints the CPU time after the first step, and after 3,000 more, by when all that stepping needs is compiled.
PROGRAM = """
import time
import gymnasium as gym
import solitaire_env

env = gym.{make}({game_id!r})
_, info = env.reset(seed=0)
env.action_space.seed(0)
for step in range(3001):
    mask = info["action_mask"]
    _, _, terminated, truncated, info = env.step(env.action_space.sample(mask if mask.ndim == 1 else tuple(mask)))
    if mask.ndim == 1 and (terminated or truncated):
        _, info = env.reset()
    if step in (0, 3000):
        print(time.process_time())
"""


def start(folder: Path, program: str, cache: str) -> list[float]:
    """The times that `program` prints, with the packages of the checkout in `folder`."""
    variables = importing_from(folder) | {"NUMBA_CACHE_DIR": cache}
    done = subprocess.run([sys.executable, "-c", program], env=variables, check=True, stdout=subprocess.PIPE)
    return [float(line) for line in done.stdout.split()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--games", nargs="+", default=list(games.REGISTRY), help="the ids to time (default: all games)")
    parser.add_argument("--vector", action="store_true", help="time gym.make_vec in place of gym.make")
    arguments = parser.parse_args()
    print(machine())
    print_header("CPU seconds", RELEASE, "This checkout", "Ratio")
    with checkout() as release, ThreadPoolExecutor() as pool:
        for game_id in arguments.games:
            program = PROGRAM.format(make="make_vec" if arguments.vector else "make", game_id=game_id)
            with tempfile.TemporaryDirectory() as old_cache, tempfile.TemporaryDirectory() as new_cache:
                # Both run at once, so that they meet the same load. The first run fills the caches.
                both = (release, ROOT), (program, program), (old_cache, new_cache)
                cold, *warm = (np.array(list(pool.map(start, *both))) for _ in range(1 + WARM_STARTS))
            times = np.column_stack([cold, np.median(warm, 0)[:, 0]])
            cases = "to step 1, empty cache", "to step 3,001, empty cache", "to step 1, full cache"
            for case, old, new in zip(cases, *times, strict=True):
                print_row(f"{game_id}, {case}", f"{old:.1f}", f"{new:.1f}", f"{new / old:.2f}")


if __name__ == "__main__":
    main()
