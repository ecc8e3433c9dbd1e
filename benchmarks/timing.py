"""What the benchmarks share: the peer that every figure is a ratio to, and fair ways to time against it."""

import io
import os
import platform
import re
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any

import gymnasium as gym
import numpy as np

ROOT = Path(__file__).parents[1]
#: The commit of the last release, which some benchmarks compare this checkout with.
RELEASE = "3b7c9f6"
#: Runs some steps, and returns the seconds that one took. Trials on one core count processor time.
Trial = Callable[[], float]


def replay_single(env: gym.Env[Any, Any], actions: list[int]) -> Trial:
    def trial() -> float:
        env.reset(seed=0)
        began = time.process_time()
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return (time.process_time() - began) / len(actions)

    return trial


def cartpole() -> Trial:
    return replay_single(gym.make("CartPole-v1"), np.random.default_rng(0).integers(2, size=20_000).tolist())


def against(trial: Trial, peer: Trial, rounds: int) -> tuple[float, float]:
    """The median time of `trial`, and the median of how many times faster it is than `peer` just before."""
    pairs = [(peer(), trial()) for _ in range(rounds + 1)][1:]
    return median(ours for _, ours in pairs), median(theirs / ours for theirs, ours in pairs)


@contextmanager
def one_core() -> Iterator[None]:
    """Keep this thread, and those that it starts, on one core, where the system allows that."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@contextmanager
def checkout(commit: str = RELEASE) -> Iterator[Path]:
    """A temporary folder with the files of a commit in this repository's history."""
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
        yield Path(folder)


def importing_from(folder: Path) -> dict[str, str]:
    """Environment variables under which a new Python imports both packages from the checkout in `folder`."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (folder, folder / "agents"))), "PYTHONSAFEPATH": "1"}


def machine() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    packages = ", ".join(f"{name} {version(name)}" for name in ("gymnasium", "numba", "numpy"))
    processor = named[1] if named else platform.processor()
    return f"{processor}, {os.cpu_count()} cores; Python {platform.python_version()}, {packages}"


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))
