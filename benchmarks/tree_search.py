"""Tree search: its speed beside mctx, what it adds to the shipped networks, and what the AlphaZero example learns.

    python benchmarks/tree_search.py speed       # needs jax, mctx and pgx
    python benchmarks/tree_search.py strength
    python benchmarks/tree_search.py example

Times are the processor's, so that other work on the machine does not count.
"""

import argparse
import runpy
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from solitaire_agents import NetworkAgent, Report, TreeSearchAgent, compare, evaluate, tree_search
from solitaire_agents.evaluation.intervals import average, percent
from solitaire_env import States
from solitaire_env.jit import Array
from timing import ROOT, Trial, against, machine, one_core, print_header, print_row

TREES = 256
SIMULATIONS = 64
SPEED_MARK = 3
#: For each task: a shipped network, and the share of the deals that it should win with `SIMULATIONS`.
NETWORKS = {"hard": ("ShadyLanesHard-v0", "ppo", 0.52), "pysol": ("ShadyLanesPySol-v0", "distilled", 0.35)}
#: The share of each task's deals that the example should win.
EXAMPLE_MARKS = {"ShadyLanesEasy-v0": 0.9, "ShadyLanesMedium-v0": 0.8}


def our_search(task: str) -> Trial:
    """Time `tree_search` on new deals. Only the simulations that reach the network are counted."""
    states = States.deal(task, TREES, seed=0)
    batch_sizes: list[int] = []

    def network(observations: Array, masks: Array) -> tuple[Array, Array]:
        batch_sizes.append(len(masks))
        return np.zeros(masks.shape, np.float32), np.zeros(len(masks), np.float32)

    def trial() -> float:
        batch_sizes.clear()
        began = time.process_time()
        for seed in range(3):
            tree_search(network, states, SIMULATIONS, seed)
        return (time.process_time() - began) / (sum(batch_sizes) - 3 * TREES)

    return trial


def mctx_on_2048() -> Trial:
    """Time mctx's Gumbel search, compiled whole, with the same network: uniform logits and a value of 0."""
    import jax
    import jax.numpy as jnp
    import mctx
    import pgx

    env = pgx.make("2048")
    values = jnp.zeros(TREES)

    def step(_: None, key: Any, actions: Any, states: Any) -> Any:
        states = jax.vmap(env.step)(states, actions, jax.random.split(key, TREES))
        logits = jnp.where(states.legal_action_mask, 0.0, -1e9)
        output = mctx.RecurrentFnOutput(
            reward=states.rewards[:, 0], discount=1.0 - states.terminated, prior_logits=logits, value=values
        )
        return output, states

    def search(key: Any, states: Any) -> Any:
        root = mctx.RootFnOutput(prior_logits=jnp.zeros((TREES, env.num_actions)), value=values, embedding=states)
        illegal = ~states.legal_action_mask
        return mctx.gumbel_muzero_policy(None, key, root, step, SIMULATIONS, invalid_actions=illegal).action

    compiled_search = jax.jit(search)
    key = jax.random.PRNGKey(0)
    states = jax.jit(jax.vmap(env.init))(jax.random.split(key, TREES))

    def trial() -> float:
        began = time.process_time()
        compiled_search(key, states).block_until_ready()
        return (time.process_time() - began) / (TREES * SIMULATIONS)

    return trial


def measure_speed() -> None:
    print_header("Game", "Simulations a second", "Times mctx on Pgx's 2048", "Mark")
    with one_core():
        peer = mctx_on_2048()
        for task in ("ShadyLanesHard-v0", "ShadyLanes-v0", "Indefatigable-v0"):
            seconds, ratio = against(our_search(task), peer, rounds=11)
            print_row(task, f"{1 / seconds:,.0f}", f"{ratio:.1f}", SPEED_MARK)


def scores(report: Report) -> tuple[str, str]:
    return percent(report.win_rate, report.win_interval), average(report.mean_cards, report.cards_interval)


def measure_strength(tasks: Sequence[str], budgets: Sequence[int], games: int) -> None:
    print_header("Task", "Network", "Simulations", "Won", "Mean cards", "Mark", "Seconds a game", "Against no search")
    for task, network, mark in (NETWORKS[name] for name in tasks):
        plain = evaluate(network, task, games=games, progress=False)
        print_row(task, network, 0, *scores(plain), "", "", "")
        for simulations in budgets:
            began = time.process_time()
            report = evaluate(network, task, games=games, simulations=simulations, progress=False)
            seconds = (time.process_time() - began) / games
            wanted = f"{mark:.0%}" if simulations == SIMULATIONS else ""
            print_row(task, network, simulations, *scores(report), wanted, f"{seconds:.2f}", compare(report, plain))


def measure_example(tasks: Sequence[str], minutes: float, games: int) -> None:
    import torch

    torch.set_num_threads(1)
    train = runpy.run_path(str(ROOT / "agents" / "examples" / "alphazero.py"))["train"]
    networks = {task: NetworkAgent(train(task, minutes, seed=0), name="alphazero") for task in tasks}
    print_header("Task", "Minutes", "Agent", "Won", "Mean cards", "Wanted")
    for task, alone in networks.items():
        for agent in (alone, TreeSearchAgent(alone, simulations=32)):
            report = evaluate(agent, task, games=games, progress=False)
            print_row(task, minutes, agent.name, *scores(report), f"{EXAMPLE_MARKS[task]:.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parts = parser.add_subparsers(dest="part", required=True)
    parts.add_parser("speed")
    strength = parts.add_parser("strength")
    strength.add_argument("--tasks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    strength.add_argument("--simulations", nargs="+", type=int, default=[4, 16, 64, 256])
    strength.add_argument("--games", type=int, default=1000)
    example = parts.add_parser("example")
    example.add_argument("--tasks", nargs="+", choices=EXAMPLE_MARKS, default=list(EXAMPLE_MARKS))
    example.add_argument("--minutes", type=float, default=10)
    example.add_argument("--games", type=int, default=1000)
    args = parser.parse_args()

    print(machine())
    if args.part == "speed":
        measure_speed()
    elif args.part == "strength":
        measure_strength(args.tasks, args.simulations, args.games)
    else:
        measure_example(args.tasks, args.minutes, args.games)


if __name__ == "__main__":
    main()
