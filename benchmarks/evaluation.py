"""What an evaluation costs: its time beside a busy core, and the memory to load and resume its file.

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

from solitaire_agents import evaluate, load_agent
from solitaire_agents.common.processes import all_cores
from timing import machine, print_header, print_row

GAME = "Indefatigable-v0"


def beside_a_busy_core(rounds: int) -> None:
    """Print the time of `evaluate("ppo")` on 1,000 deals, alone and beside a process that spins."""
    import torch

    torch.set_num_threads(all_cores())  # Torch's default, whatever OMP_NUM_THREADS says.
    agent = load_agent("ppo", GAME)
    evaluate(agent, GAME, games=10)

    def trial() -> tuple[float, float]:
        clock, processor = time.perf_counter(), time.process_time()
        evaluate(agent, GAME, progress=False)
        return time.perf_counter() - clock, time.process_time() - processor

    alone, beside = [], []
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


def main() -> None:
    """Print both tables."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3, help="pairs of timings; 0 for none (default 3)")
    parser.add_argument("--rows", type=int, default=100_000, help="0 for none (default 100000)")
    args = parser.parse_args()
    print(machine(), f"; load {os.getloadavg()[0]:.1f}" if hasattr(os, "getloadavg") else "", sep="")
    # Memory comes first, as a new process inherits the peak of its parent, which torch would raise.
    if args.rows:
        memory(args.rows)
    if args.rounds:
        beside_a_busy_core(args.rounds)


if __name__ == "__main__":
    main()
