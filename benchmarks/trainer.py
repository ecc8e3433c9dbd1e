"""How fast PPO trains, and what it reaches. Times are processor time, so a busy machine changes them little.

python benchmarks/trainer.py speed        steps a second, as a ratio to CartPole
python benchmarks/trainer.py stock        stock PPO with MaskedPolicy, against MaskablePPO with CardPolicy
python benchmarks/trainer.py defaults indefatigable --seeds 0 1 2
python benchmarks/trainer.py defaults shady-lanes --head-start 7 --seeds 0 1 2
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from timing import cartpole, machine, print_header, print_row

from solitaire_agents import CardPolicy, MaskedPolicy, evaluate, make_vec_env, train
from solitaire_agents.training.allocator import keep_freed_memory
from solitaire_env import DictObservation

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


def defaults(game: str, head_start: int, seeds: list[int]) -> None:
    """Run the command as a user would, with its start-up, evaluations and closing table."""
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            words = ["train", game, "--head-start", str(head_start), "--seed", str(seed), "--out", f"{folder}/run"]
            before = os.times()
            subprocess.run([sys.executable, "-m", "solitaire_agents", *words], check=True)
            after = os.times()
        spent = after.children_user + after.children_system - before.children_user - before.children_system
        print(f"Seed {seed} took {spent:.0f} s of processor time.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parts = parser.add_subparsers(dest="part", required=True)
    parts.add_parser("speed").add_argument("--rounds", type=int, default=5)
    for name in ("stock", "defaults"):
        parts.add_parser(name).add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parts.choices["stock"].add_argument("--steps", type=int, default=100_000)
    parts.choices["defaults"].add_argument("game")
    parts.choices["defaults"].add_argument("--head-start", type=int, default=0)
    options = vars(parser.parse_args())
    torch.set_num_threads(1)
    print(machine(), flush=True)
    run: dict[str, Callable[..., None]] = {"speed": speed, "stock": stock, "defaults": defaults}
    run[options.pop("part")](**options)


if __name__ == "__main__":
    main()
