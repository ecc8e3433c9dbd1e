"""Stepping rates on one core, beside CartPole, Pgx, OpenSpiel and the last release; then threads and memory.

python benchmarks/speed.py
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import cycle
from pathlib import Path
from typing import Any, cast

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

import peers
from solitaire_env import Game, SolitaireVectorEnv
from timing import (
    RELEASE,
    Trial,
    against,
    cartpole,
    checkout,
    importing_from,
    machine,
    one_core,
    print_header,
    print_row,
    replay_single,
)

GAMES = {"ShadyLanes-v0": "Shady Lanes", "Indefatigable-v0": "Indefatigable"}
STEPS = 400
ROUNDS = 7
#: Large batches are timed in turns of this many steps, so that a change in the machine's load hits both sides.
TURN = 25

Script = list[NDArray[np.int64]]


def chooser(game_id: str) -> Callable[[Any], Any]:
    """From masks to actions: a foundation move when there is one, and else any action of the mask."""
    goes_home = np.array([move.endswith("-f") for move in Game(game_id).definition.MOVES])
    bonus = goes_home.astype(np.uint16) << 15
    noise = np.random.default_rng(0)
    return lambda masks: ((noise.integers(1, 2**15, masks.shape, np.uint16) + bonus) * masks.view(np.uint8)).argmax(-1)


def single(game_id: str) -> Trial:
    env = gym.make(game_id, no_repeat=True)
    choose = chooser(game_id)
    actions = []
    _, info = env.reset(seed=0)
    for _ in range(40_000):
        actions.append(int(choose(info["action_mask"])))
        _, _, terminated, truncated, info = env.step(actions[-1])
        if terminated or truncated:
            _, info = env.reset()
    return replay_single(env, actions)


def record(game_id: str, size: int, no_repeat: bool, steps: int = STEPS) -> Script:
    envs = gym.make_vec(game_id, size, observation="cards", no_repeat=no_repeat)
    choose = chooser(game_id)
    script = []
    _, info = envs.reset(seed=0)
    for _ in range(steps):
        script.append(choose(info["action_mask"]))
        info = envs.step(script[-1])[4]
    return script


def batched(
    game_id: str, script: Script, turn: int = STEPS, clock: Callable[[], float] = time.process_time, **options: Any
) -> Trial:
    """Each trial plays the next `turn` steps of the script, and after its end starts again."""
    envs = gym.make_vec(game_id, len(script[0]), **options)
    firsts = cycle(range(0, len(script), turn))
    results: Any = None

    def trial() -> float:
        nonlocal results
        first = next(firsts)
        if first == 0:
            envs.reset(seed=0)
        began = clock()
        for actions in script[first : first + turn]:
            # As in a training loop, the last results are alive during the next step.
            results = envs.step(actions)
        return (clock() - began) / (turn * envs.num_envs)

    return trial


def successors(game_id: str, script: Script) -> Trial:
    """Expand 256 games from stages of the script, with features and masks. The time is that of one child."""
    envs = gym.make_vec(game_id, len(script[0]), observation="cards", no_repeat=True)
    envs.reset(seed=0)
    stages = []
    for actions in script:
        stages.append(cast("SolitaireVectorEnv", envs.unwrapped).get_states()[:256])
        envs.step(actions)

    def trial() -> float:
        count = 0
        began = time.process_time()
        for states in stages[::4]:
            children = states.successors()[0]
            children.observe()
            children.action_masks()
            count += len(children)
        return (time.process_time() - began) / count

    return trial


def trials(game_id: str) -> Iterator[tuple[str, Trial]]:
    """The options are spelt out, so that another release does the same work."""
    yield "Single env", single(game_id)
    script = record(game_id, 1024, no_repeat=True)
    yield "1,024 games", batched(game_id, script, no_repeat=True)
    yield "1,024 games, `tokens`", batched(game_id, script, no_repeat=True, observation="tokens")
    plain = record(game_id, 1024, no_repeat=False)
    yield "1,024 games, `cards`, `no_repeat=False`", batched(game_id, plain, no_repeat=False, observation="cards")
    yield "`successors` of 256 games, in children", successors(game_id, script)


def ratios() -> dict[str, list[float]]:
    """For each trial, and each game: how many times as fast as CartPole's single env it is."""
    peer = cartpole()
    table: dict[str, list[float]] = {}
    for game_id in GAMES:
        for name, trial in trials(game_id):
            table.setdefault(name, []).append(against(trial, peer, ROUNDS)[1])
    return table


def release_ratios(folder: Path | None) -> dict[str, list[float]]:
    """`ratios` in a process that imports the last release."""
    with nullcontext(folder) if folder else checkout() as release:
        variables = importing_from(release)
        variables["PYTHONPATH"] += os.pathsep + str(Path(__file__).parent)
        done = subprocess.run([sys.executable, __file__, "--json"], env=variables, check=True, stdout=subprocess.PIPE)
    table: dict[str, list[float]] = json.loads(done.stdout)
    return table


def print_rates(release: dict[str, list[float]] | None) -> None:
    peer = cartpole()
    rate = 1 / against(peer, peer, ROUNDS)[0]
    print(f"\nCartPole's single env makes {rate:,.0f} steps a second.")
    columns = list(GAMES.values())
    if release:
        columns += [f"{name} at {RELEASE}" for name in GAMES.values()]
    print_header("One core, in times CartPole's single env", *columns)
    for name, row in ratios().items():
        print_row(name, *(f"{ratio:.1f}" for ratio in row + (release[name] if release else [])))

    print_header("Peer", "Times CartPole's single env")
    for name, trial in peers.installed().items():
        print_row(name, f"{against(trial, peer, 3)[1]:.1f}" if trial else "not installed")


def two_threads(game_id: str) -> str:
    script = record(game_id, 16_384, no_repeat=True, steps=6 * TURN)
    two, one = (batched(game_id, script, TURN, time.perf_counter, num_threads=threads) for threads in (2, 1))
    return f"{against(two, one, 5)[1]:.2f} x"


def memory_growth(game_id: str) -> str:
    """The change in resident memory over ten million steps, after a million to warm up."""
    statm = Path("/proc/self/statm")
    if not statm.exists():
        return "needs Linux"
    trial = batched(game_id, record(game_id, 1024, no_repeat=True))
    sizes = []
    for steps in (1_000_000, 10_000_000):
        for _ in range(0, steps, 1024 * STEPS):
            trial()
        sizes.append(int(statm.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE"))
    return f"{(sizes[1] - sizes[0]) / 1e6:+.1f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--headline", action="store_true", help="leave out the last release, threads and memory")
    parser.add_argument("--release", type=Path, help=f"a checkout of {RELEASE}, which saves compiling it anew")
    parser.add_argument("--json", action="store_true", help="only print this version's ratios, as JSON")
    arguments = parser.parse_args()
    with one_core():
        if arguments.json:
            print(json.dumps(ratios()))
            return
        print(machine())
        print_rates(None if arguments.headline else release_ratios(arguments.release))
    if not arguments.headline:
        print_header("", *GAMES.values())
        print_row("Two threads against one, 16,384 games", *map(two_threads, GAMES))
        print_row("Memory after ten million more steps", *map(memory_growth, GAMES))


if __name__ == "__main__":
    main()
