"""The solver on a two-node Ray cluster on this machine: two workers against one, and the cost of a chunk.

python benchmarks/cluster.py
"""

import time
from statistics import median
from typing import Any

from solitaire_agents import solve_deals
from solitaire_agents.common.loopback import loopback_cluster
from solitaire_agents.common.ray import connected
from timing import machine, print_header, print_row

FIRST = 100_001
WORK = {"Indefatigable-v0": 40_000, "ShadyLanes-v0": 16}


def seconds(game_id: str, deals: int, **options: Any) -> tuple[float, float]:
    """The time on the clock, and the processor time of this process: medians of three runs after a warm-up."""
    times = []
    for count in (deals // 4, deals, deals, deals):
        clock, own = time.perf_counter(), time.process_time()
        solve_deals(game_id, range(FIRST, FIRST + count), progress=False, **options)
        times.append((time.perf_counter() - clock, time.process_time() - own))
    return median(clock for clock, _ in times[1:]), median(own for _, own in times[1:])


def main() -> None:
    print(machine())
    results, empty = {}, 0.0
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
        (one, _), (two, driver) = results[game_id, 1], results[game_id, 2]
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
