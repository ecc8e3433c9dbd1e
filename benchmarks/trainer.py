"""How fast PPO trains, and what it reaches. Times are processor time, except in `cores`, which needs a quiet machine.

python benchmarks/trainer.py speed        steps a second, as a ratio to CartPole
python benchmarks/trainer.py stock        stock PPO with MaskedPolicy, against MaskablePPO with CardPolicy
python benchmarks/trainer.py cores        the README's training by the clock, against the last release; mark 0.8
python benchmarks/trainer.py cores --busy     the same while another program uses all cores but one; mark 1.0
python benchmarks/trainer.py defaults "shady-lanes --head-start 7"
python benchmarks/trainer.py defaults "shady-lanes-medium --observation tokens --steps 1000000"     mark 68% won
"""

import argparse
import itertools
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

from solitaire_agents import CardPolicy, MaskedPolicy, evaluate, make_vec_env, train
from solitaire_agents.common.processes import all_cores
from solitaire_agents.training.process import keep_freed_memory
from solitaire_env import DictObservation
from timing import ROOT, cartpole, checkout, importing_from, machine, print_header, print_row

GAME = "Indefatigable-v0"
#: The steps in one trial of `timing.cartpole`, and in one of training.
CARTPOLE_STEPS = 20_000
TRIAL_STEPS = 24_000
LAST_RELEASE = "3b7c9f6"
README_TRAINING = ["shady-lanes", "--head-start", "7"]
#: Makes a run just long enough to compile all that it uses.
WARM_UP = ["--steps", "20000", "--evaluations", "1", "--eval-games", "2", "--games", "2"]


def seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def speed(rounds: int) -> None:
    """Pair each short default run, its set-up included, with a trial of CartPole."""
    keep_freed_memory()
    peer = cartpole()
    print_header("Game", "Steps a second", "Times CartPole")
    for game_id in (GAME, "ShadyLanes-v0"):
        trial = partial(train, game_id, TRIAL_STEPS, evaluations=0, progress=False)
        pairs = [(CARTPOLE_STEPS / seconds(peer), TRIAL_STEPS / seconds(trial)) for _ in range(rounds + 1)][1:]
        rate = median(ours for _, ours in pairs)
        ratio = median(ours / theirs for theirs, ours in pairs)
        print_row(game_id, f"{rate:,.0f}", f"{ratio:.3f}")


def stock(steps: int, seeds: list[int]) -> None:
    """Train both with the same settings, and score them on deals that are not the benchmark's."""
    keep_freed_memory()
    settings: dict[str, Any] = {"n_steps": 32, "batch_size": 500, "n_epochs": 2, "learning_rate": 1e-3}
    settings |= {"gae_lambda": 0.8, "ent_coef": 0.01, "policy_kwargs": {"width": 32, "layers": 1}}
    print_header("Seed", "Learner", "Steps", "Won", "Mean cards", "Steps a second")
    for seed in seeds:
        for name in ("PPO, MaskedPolicy", "MaskablePPO, CardPolicy"):
            envs: Any = make_vec_env(GAME, 125, illegal="raise")
            model: Any
            if name.startswith("PPO"):
                model = PPO(MaskedPolicy, DictObservation(envs), seed=125 * seed, **settings)
            else:
                model = MaskablePPO(CardPolicy, envs, seed=125 * seed, **settings)
            rate = steps / seconds(partial(model.learn, steps))
            report = evaluate(model, GAME, "random", 300, progress=False)
            print_row(seed, name, f"{steps:,}", f"{report.win_rate:.1%}", f"{report.mean_cards:.1f}", f"{rate:,.0f}")


class Outcome(NamedTuple):
    """What one `solitaire train` took, and the last row of its closing table."""

    wall_seconds: float
    processor_seconds: float
    won: str
    cards: str


def defaults(words: list[str], seeds: list[int]) -> None:
    """Run `solitaire train WORDS` as a user would, with its start-up, evaluations and closing table."""
    run_command([*words, *WARM_UP], ROOT)
    print_header("Seed", "Won", "Mean cards", "Processor time", "Wall time")
    for seed in seeds:
        outcome = run_command([*words, "--seed", str(seed)], ROOT)
        times = f"{outcome.processor_seconds:.0f} s", f"{outcome.wall_seconds:.0f} s"
        print_row(seed, outcome.won, outcome.cards, *times)


def cores(seeds: list[int], busy: bool) -> None:
    """Time the README's training in this checkout and in the last release, in turn. A seed takes three minutes."""
    with checkout(LAST_RELEASE) as release, ExitStack() as stack:
        versions = {"this checkout": ROOT, LAST_RELEASE: release}
        for source in versions.values():
            run_command([*README_TRAINING, *WARM_UP], source)
        for _ in range(all_cores() - 1 if busy else 0):
            neighbour = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(neighbour.kill)
        print_header("Version", "Seed", "Won", "Wall time", "Processor time")
        totals = dict.fromkeys(versions, 0.0)
        for seed, (name, source) in itertools.product(seeds, versions.items()):
            outcome = run_command([*README_TRAINING, "--seed", str(seed)], source)
            totals[name] += outcome.wall_seconds
            print_row(name, seed, outcome.won, f"{outcome.wall_seconds:.0f} s", f"{outcome.processor_seconds:.0f} s")
    print(f"\nThis checkout took {totals['this checkout'] / totals[LAST_RELEASE]:.2f} of the time of {LAST_RELEASE}.")


def run_command(words: list[str], source: Path) -> Outcome:
    """Train with the code in `source`. The processor time includes that of the processes which the command starts."""
    environment = importing_from(source)
    environment.pop("OMP_NUM_THREADS", None)
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "solitaire_agents", "train", *words, "--out", f"{folder}/trained"]
        with subprocess.Popen(command, env=environment, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
            assert process.stdout is not None
            rows = [line for line in process.stdout if line.startswith("trained  ")]
            _, status, usage = os.wait4(process.pid, 0)
    if status or not rows:
        raise RuntimeError(f"{' '.join(command)} failed")
    won, cards = re.findall(r"[\d.]+%? \([^)]*\)", rows[-1])[:2]
    return Outcome(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, won, cards)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parts = parser.add_subparsers(dest="part", required=True)
    parts.add_parser("speed").add_argument("--rounds", type=int, default=5)
    for name in ("stock", "defaults"):
        parts.add_parser(name).add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parts.choices["stock"].add_argument("--steps", type=int, default=100_000)
    parts.choices["defaults"].add_argument("words", type=str.split, help="the game and flags of solitaire train")
    parts.add_parser("cores").add_argument("--seeds", type=int, nargs="+", default=[0])
    parts.choices["cores"].add_argument("--busy", action="store_true", help="keep all cores but one busy meanwhile")
    options = vars(parser.parse_args())
    torch.set_num_threads(1)
    print(machine(), flush=True)
    run: dict[str, Callable[..., None]] = {"speed": speed, "stock": stock, "defaults": defaults, "cores": cores}
    run[options.pop("part")](**options)


if __name__ == "__main__":
    main()
