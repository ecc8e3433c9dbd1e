"""What an evaluation costs: its time beside a busy core, the memory for its file, and the speed of `transitions`.

    python benchmarks/evaluation.py

The memory is read with the `resource` module, which Windows lacks.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from statistics import median

import gymnasium as gym
import numpy as np

from solitaire_agents import evaluate, load_agent
from solitaire_agents.common.processes import all_cores
from timing import machine, one_core, print_header, print_row

GAME = "Indefatigable-v0"
#: `Report.transitions` must make at least so many times as many steps a second as CartPole's single env.
TRANSITIONS_MARK = 3


def beside_a_busy_core(rounds: int) -> None:
    """Print the time of `evaluate("ppo")` on 1,000 deals, alone and beside a process that spins."""
    import torch

    torch.set_num_threads(all_cores())  # Torch's default, whatever OMP_NUM_THREADS says.
    agent = load_agent("ppo", GAME)
    evaluate(agent, GAME, games=10)

    def trial() -> tuple[float, float]:
        clock = time.perf_counter()
        processor = time.process_time()
        evaluate(agent, GAME, progress=False)
        return time.perf_counter() - clock, time.process_time() - processor

    alone = []
    beside = []
    for _ in range(rounds):
        alone.append(trial())
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                beside.append(trial())
            finally:
                busy.kill()
    print_header("`ppo` on 1,000 deals", "Alone", "Beside a busy core", "Ratio")
    for index, label in enumerate(("On the clock", "Processor time")):
        first, second = (median(times[index] for times in trials) for trials in (alone, beside))
        print_row(label, f"{first:.1f} s", f"{second:.1f} s", f"{second / first:.2f}")


def peak_memory(code: str, folder: str) -> int:
    """The most memory that a new process holds while it runs `code`, in the system's unit."""
    program = (
        f"import resource; from solitaire_agents import Report, evaluate; {code}; "
        "print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=folder, check=True, capture_output=True, text=True)
    return int(done.stdout)


def memory(rows: int) -> None:
    """Print the peak memory to make, load and resume a report."""
    play = f"evaluate('random', {GAME!r}, games={rows}, out={{!r}})"
    steps = {
        "Make a `.csv`": play.format("r.csv"),
        "Load it, and save it as `.json`": "Report.load('r.csv').save('r.json')",
        "Resume the `.json`": play.format("r.json"),
    }
    print_header(f"{rows:,} rows", "Peak memory", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        peaks = {label: peak_memory(code, folder) for label, code in steps.items()}
    unit = 1e6 if sys.platform == "darwin" else 1e3
    for label, peak in peaks.items():
        print_row(label, f"{peak / unit:.0f} MB", f"{peak / next(iter(peaks.values())):.2f}")


def cartpole_rate(steps: int = 20_000) -> float:
    """Return the steps of CartPole's single env in a second of processor time."""
    env = gym.make("CartPole-v1")
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(2, size=steps).tolist()
    began = time.process_time()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
    return steps / (time.process_time() - began)


def transitions(rounds: int) -> None:
    """Print the speed of `Report.transitions` on 1,000 games of `ppo`, each time just after CartPole's."""
    print_header("`transitions`", "Observation", "Steps a second", "Times CartPole", f"At least {TRANSITIONS_MARK}")
    for task in ("ShadyLanesHard-v0", GAME):
        report = evaluate("ppo", task, range(20_001, 21_001), progress=False)
        for observation in ("features", "tokens", "cards"):
            report.transitions(observation)
            rates = []
            ratios = []
            for _ in range(rounds):
                peer = cartpole_rate()
                began = time.process_time()
                steps = len(report.transitions(observation)["actions"])
                rates.append(steps / (time.process_time() - began))
                ratios.append(rates[-1] / peer)
            verdict = "met" if median(ratios) >= TRANSITIONS_MARK else "MISSED"
            print_row(task, f"`{observation}`", f"{median(rates):,.0f}", f"{median(ratios):.1f}", verdict)


def main() -> None:
    """Print the three tables."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3, help="pairs of timings; 0 for none (default 3)")
    parser.add_argument("--rows", type=int, default=100_000, help="0 for none (default 100000)")
    parser.add_argument("--replays", type=int, default=5, help="timings of `transitions`; 0 for none (default 5)")
    args = parser.parse_args()
    print(machine(), f"; load {os.getloadavg()[0]:.1f}" if hasattr(os, "getloadavg") else "", sep="")
    # Memory comes first, as a new process inherits the peak of its parent, which torch would raise.
    if args.rows:
        memory(args.rows)
    if args.replays:
        with one_core():
            transitions(args.replays)
    if args.rounds:
        beside_a_busy_core(args.rounds)


if __name__ == "__main__":
    main()
