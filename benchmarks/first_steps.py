"""What a newcomer's first training reaches: the manual's first program, and `MaskedDQN` with its defaults.

    python benchmarks/first_steps.py              both, for three seeds each, in about five minutes
    python benchmarks/first_steps.py --only dqn

Each trains on the Easy task on one thread, and is scored on deals 1 to 1,000. Times are processor time for training
and scoring, without imports and compiling. The exit status is 1 if a seed wins less than its mark.
"""

import argparse
import contextlib
import io
import re
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import torch

from solitaire_agents import MaskedDQN, Report, evaluate
from solitaire_agents.evaluation.intervals import percent, share_interval
from solitaire_env import DictObservation
from timing import ROOT, machine, print_header, print_row

TASK = "ShadyLanesEasy-v0"
PAGE = ROOT / "docs" / "index.md"
#: SB3 seeds env `i` with `seed + i`, so nearer seeds would share streams of deals.
SEEDS = [0, 100, 200]


def first_program(seed: int) -> Report:
    """Run the first Python block of the manual with this seed, and return its `report`."""
    blocks = re.findall(r"(?s)```python\n(.*?)```", PAGE.read_text(encoding="utf-8"))
    if not blocks or "seed=0" not in blocks[0]:
        raise SystemExit(f"{PAGE} does not begin with a program that has seed=0")
    names: dict[str, Any] = {}
    with contextlib.redirect_stdout(io.StringIO()):
        exec(blocks[0].replace("seed=0", f"seed={seed}"), names)
    report: Report = names["report"]
    return report


def masked_dqn(seed: int, steps: int = 100_000, games: int = 1000) -> Report:
    """Train with the defaults on one env, in which an illegal move is an error."""
    env = DictObservation(gym.make(TASK, illegal="raise"))
    return evaluate(MaskedDQN("MultiInputPolicy", env, seed=seed).learn(steps), TASK, games=games, progress=False)


#: Each program, and the share of deals that every seed must win.
PROGRAMS: dict[str, tuple[Callable[[int], Report], float]] = {"ppo": (first_program, 0.65), "dqn": (masked_dqn, 0.55)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=PROGRAMS, help="run just one of the two")
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    args = parser.parse_args()
    torch.set_num_threads(1)
    print(machine(), flush=True)
    masked_dqn(0, steps=64, games=1)  # Compiles the game before anything is timed.
    print_header("Program", "Seed", "Won", "Mark", "Seconds")
    missed = False
    for name in [args.only] if args.only else PROGRAMS:
        program, mark = PROGRAMS[name]
        for seed in args.seeds:
            began = time.process_time()
            report = program(seed)
            won = percent(report.win_rate, share_interval(report.wins, len(report.games)))
            print_row(name, seed, won, f"{mark:.0%}", f"{time.process_time() - began:.0f}")
            missed |= report.win_rate < mark
    sys.exit(missed)


if __name__ == "__main__":
    main()
