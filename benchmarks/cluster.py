"""The solver on a two-node Ray cluster on this machine: two workers against one, and the cost of a chunk.

python benchmarks/cluster.py
"""

import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

from solitaire_agents import solve_deals
from solitaire_agents.common.ray import connected
from timing import machine, print_header, print_row

sys.path.append(str(Path(__file__).parents[1] / "agents" / "examples"))
from loopback import loopback_cluster

FIRST = 100_001
WORK = {"Indefatigable-v0": 40_000, "ShadyLanes-v0": 16}


def seconds(game_id: str, deals: int, **options: Any) -> tuple[float, float]:
    """The time on the clock, and the processor time of this process: medians of three runs after a warm-up."""
    solve_deals(game_id, range(FIRST, FIRST + deals // 4), progress=False, **options)
    clock_times = []
    processor_times = []
    for _ in range(3):
        clock_start = time.perf_counter()
        processor_start = time.process_time()
        solve_deals(game_id, range(FIRST, FIRST + deals), progress=False, **options)
        clock_times.append(time.perf_counter() - clock_start)
        processor_times.append(time.process_time() - processor_start)
    return median(clock_times), median(processor_times)


def main() -> None:
    print(machine())
    results = {}
    empty = 0.0
    for nodes in (1, 2):
        with loopback_cluster(nodes) as cluster, connected(cluster.address):
            for game_id, deals in WORK.items():
                results[game_id, nodes] = seconds(game_id, deals, ray=cluster.address)
            if nodes == 1:
                # A Shady Lanes chunk is one deal, and with a budget of one node it is nearly no work.
                local = seconds("ShadyLanes-v0", 400, max_nodes=1)[0]
                empty = (seconds("ShadyLanes-v0", 400, max_nodes=1, ray=cluster.address)[0] - local) / 400

    print_header("Solving", "One worker", "Two workers", "Speed-up", "The driver's processor time a deal")
    for game_id, deals in WORK.items():
        one, _ = results[game_id, 1]
        two, driver = results[game_id, 2]
        print_row(
            f"{game_id}, {deals:,} deals",
            f"{one:.1f} s",
            f"{two:.1f} s",
            f"{one / two:.2f} x",
            f"{1000 * driver / deals:.3f} ms",
        )
    print(f"\nRay's cost for an empty chunk: {1000 * empty:.1f} ms")


if __name__ == "__main__":
    main()
