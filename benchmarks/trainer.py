"""How fast PPO trains, and what it reaches. Times are processor time, so a busy machine changes them little.

python benchmarks/trainer.py speed        steps a second, as a ratio to CartPole
python benchmarks/trainer.py stock        stock PPO with MaskedPolicy, against MaskablePPO with CardPolicy
python benchmarks/trainer.py defaults "shady-lanes --head-start 7" --beside     against the last release; mark 0.65
python benchmarks/trainer.py defaults indefatigable --beside
python benchmarks/trainer.py defaults "shady-lanes-medium --observation tokens --steps 1000000"     mark 68% won
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

from solitaire_agents import CardPolicy, MaskedPolicy, evaluate, make_vec_env, train
from solitaire_agents.training.process import keep_freed_memory
from solitaire_env import DictObservation
from timing import RELEASE, ROOT, cartpole, checkout, importing_from, machine, print_header, print_row

GAME = "Indefatigable-v0"
#: The steps in one trial of `timing.cartpole`, and in one of training.
CARTPOLE_STEPS, TRIAL_STEPS = 20_000, 24_000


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
        rate, ratio = median(ours for _, ours in pairs), median(ours / theirs for theirs, ours in pairs)
        print_row(game_id, f"{rate:,.0f}", f"{ratio:.3f}")


def stock(steps: int, seeds: list[int]) -> None:
    """Train both with the same settings, and score them on deals that are not the benchmark's."""
    keep_freed_memory()
    settings: dict[str, Any] = {"n_steps": 32, "batch_size": 500, "n_epochs": 2, "learning_rate": 1e-3}
    settings |= {"gae_lambda": 0.8, "ent_coef": 0.01, "policy_kwargs": {"width": 32, "layers": 1}}
    print_header("Seed", "Learner", "Steps", "Won", "Mean cards", "Steps a second")
    for seed in seeds:
        for name in ("PPO, MaskedPolicy", "MaskablePPO, CardPolicy"):
            envs: Any = make_vec_env(GAME, 125, no_repeat=True, illegal="raise")
            model: Any
            if name.startswith("PPO"):
                model = PPO(MaskedPolicy, DictObservation(envs), seed=125 * seed, **settings)
            else:
                model = MaskablePPO(CardPolicy, envs, seed=125 * seed, **settings)
            rate = steps / seconds(partial(model.learn, steps))
            report = evaluate(model, GAME, "random", 300, progress=False)
            print_row(seed, name, f"{steps:,}", f"{report.win_rate:.1%}", f"{report.mean_cards:.1f}", f"{rate:,.0f}")


def defaults(words: list[str], seeds: list[int], beside: bool) -> None:
    """Run `solitaire train WORDS` as a user would, with its start-up, evaluations and closing table.

    With `beside`, the last release runs the same command at the same time, so that both meet the same load.
    """
    with checkout() if beside else nullcontext() as release, ThreadPoolExecutor() as pool:
        versions = {"this checkout": ROOT} | ({RELEASE: release} if release else {})
        # A short run first, so that neither is timed while it compiles.
        list(pool.map(partial(run_command, [*words, "--steps", "1", "--games", "2"]), versions.values()))
        print_header("Version", "Seed", "Won", "Mean cards", "Processor time")
        totals = dict.fromkeys(versions, 0.0)
        for seed in seeds:
            results = pool.map(partial(run_command, [*words, "--seed", str(seed)]), versions.values())
            for name, (spent, row) in zip(versions, results, strict=True):
                totals[name] += spent
                print_row(name, seed, *re.findall(r"[\d.]+%? \([^)]*\)", row)[:2], f"{spent:.0f} s")
    if beside:
        print(f"\nThis checkout took {totals['this checkout'] / totals[RELEASE]:.2f} of the time of {RELEASE}.")


def run_command(words: list[str], source: Path) -> tuple[float, str]:
    """Train with the code in `source`. Return the processor time, and the last row of the closing table."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "solitaire_agents", "train", *words, "--out", f"{folder}/trained"]
        with subprocess.Popen(command, env=importing_from(source), stdout=subprocess.PIPE, text=True) as process:
            assert process.stdout is not None
            rows = [line for line in process.stdout if re.search(r"\d% \(.*\d \(", line)]
            _, status, usage = os.wait4(process.pid, 0)
    if status or not rows:
        raise RuntimeError(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime, rows[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parts = parser.add_subparsers(dest="part", required=True)
    parts.add_parser("speed").add_argument("--rounds", type=int, default=5)
    for name in ("stock", "defaults"):
        parts.add_parser(name).add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parts.choices["stock"].add_argument("--steps", type=int, default=100_000)
    parts.choices["defaults"].add_argument("words", type=str.split, help="the game and flags of solitaire train")
    parts.choices["defaults"].add_argument("--beside", action="store_true", help="also run the last release")
    options = vars(parser.parse_args())
    torch.set_num_threads(1)
    print(machine(), flush=True)
    run: dict[str, Callable[..., None]] = {"speed": speed, "stock": stock, "defaults": defaults}
    run[options.pop("part")](**options)


if __name__ == "__main__":
    main()
