"""Makes the results and the curves of the benchmark's reference methods. The same command again resumes.

Train and score the million track, and then write what is finished into the package:

    python benchmarks/reference_runs.py
    python benchmarks/reference_runs.py --ship

Train one run again, and compare it with its shipped curve:

    python benchmarks/reference_runs.py --check --method ppo-mlp --task shady-lanes-easy --seed 0

Score shipped agents for the open track, and write their rows into the package:

    python benchmarks/reference_runs.py --open greedy ppo

Draw the shipped curves:

    python benchmarks/reference_runs.py --plot docs/benchmark.png
"""

import argparse
import itertools
import json
import platform
import re
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from solitaire_agents.common.processes import all_cores, run_locally
from solitaire_agents.common.run_info import CHECKPOINT, RUN, differences, read_run
from solitaire_agents.evaluation import reference
from solitaire_agents.evaluation.benchmark import benchmark
from solitaire_agents.evaluation.benchmark_tasks import BENCHMARK_TASKS, MILLION, VERSION, task_named
from solitaire_agents.evaluation.scores import Scores, result_of
from solitaire_agents.networks.files import read_notes
from solitaire_agents.training.api import train
from solitaire_agents.training.curves import reference_figure
from solitaire_agents.training.process import keep_freed_memory
from solitaire_env import games
from solitaire_env.utils.files import read_json, write_text

_PPO = {
    "algorithm": "ppo",
    "n_envs": 250,
    "n_steps": 16,
    "epochs": 1,
    "gamma": 0.998,
    "win_bonus": 0.0,
    "gae_lambda": 0.8,
    "entropy": 0.01,
    "bfloat16": False,
}
#: Each method's arguments for `train`. The shipped file records every setting of every run.
METHODS: dict[str, dict[str, Any]] = {
    "ppo-mlp": dict(_PPO, policy="mlp", width=64, layers=2, optimizer="adam", learning_rate=0.001, batch_size=500),
    "ppo-piles": dict(_PPO, policy="piles", width=32, layers=1, optimizer="soap", learning_rate=0.004, batch_size=1000),
    "dqn": {"algorithm": "dqn"},
}
#: What PPO has otherwise on some tasks.
_PPO_BY_TASK: dict[str, dict[str, Any]] = {
    **{f"ShadyLanes{level}-v0": {"win_bonus": 3.0} for level in ("Easy", "Medium", "Hard")},
    "Indefatigable-v0": {"gamma": 0.995},
}
BUDGET: dict[str, Any] = {"steps": MILLION, "skip_forced": False, "evaluations": 10, "eval_games": 100}
SEEDS = 5
#: The files that a run's folder gets once it is trained: its games on the benchmark, and the time that they took.
_SCORES, _COSTS = "scores.json", "costs.json"


class ReferenceRun(NamedTuple):
    """One training run of the million track."""

    seed: int
    method: str
    task: str

    def folder(self, parent: Path) -> Path:
        """Where it is kept."""
        return parent / self.method / games.plain_name(self.task) / f"seed{self.seed}"

    def arguments(self) -> dict[str, Any]:
        """Its keyword arguments for `train`."""
        method = METHODS[self.method]
        by_task = _PPO_BY_TASK.get(self.task, {}) if method["algorithm"] == "ppo" else {}
        return method | by_task | BUDGET | {"seed": self.seed, "device": "cpu"}

    def __str__(self) -> str:
        return f"{self.method}, {self.task}, seed {self.seed}"


def complete(parent: Path, run: ReferenceRun) -> ReferenceRun:
    """Train a run, or go on with it, and then score it."""
    folder = run.folder(parent)
    keep_freed_memory()
    if not ((folder / RUN).exists() and read_run(folder)["finished"]):
        resumed = (folder / CHECKPOINT).exists()
        began = time.process_time()
        train(run.task, out=folder, progress=False, **run.arguments())
        if not resumed:
            _note_cost(folder, "train_seconds", began)
    began = time.process_time()
    scores = benchmark({run.task: folder}, name=run.method, track="million", progress=False)
    _note_cost(folder, "play_seconds", began)
    scores.save(folder / _SCORES)
    return run


def _note_cost(folder: Path, key: str, began: float) -> None:
    costs = read_json(folder / _COSTS) if (folder / _COSTS).exists() else {}
    write_text(folder / _COSTS, json.dumps(costs | {key: time.process_time() - began}))


def curve_in(folder: Path) -> list[list[float]]:
    """The evaluations of a run, as the reference file holds them."""
    rows = [row for row in read_notes(folder / CHECKPOINT)["history"] if "eval_win_rate" in row]
    return [[int(row["steps"]), round(row["eval_win_rate"], 4), round(row["eval_mean_cards"], 2)] for row in rows]


def million_entry(parent: Path, method: str) -> dict[str, Any] | None:
    """What is shipped of a method: for each task, the seeds from 0 up that are finished. None if there are none."""
    folders: dict[str, list[Path]] = {}
    for task in BENCHMARK_TASKS:
        every = (ReferenceRun(seed, method, task).folder(parent) for seed in itertools.count())
        if finished := list(itertools.takewhile(lambda folder: (folder / _SCORES).exists(), every)):
            folders[task] = finished
    if not folders:
        return None
    settings = {}
    for task, seeds in folders.items():
        described = {str(folder): read_run(folder) for folder in seeds}
        if unlike := differences(described):
            raise ValueError(f"these runs are not seeds of one method: {unlike}")
        if (moves := read_run(seeds[0])["moves"]) > MILLION:
            raise ValueError(f"{seeds[0]} made {moves:,} moves: choose updates whose size divides a million")
        first = described[str(seeds[0])]
        settings[task] = {key: first[key] for key in ("command", "algorithm", "options", "settings")}
    reports = {
        task: [Scores.load(seed / _SCORES).reports[task][0] for seed in seeds] for task, seeds in folders.items()
    }
    costs = [read_json(folder / _COSTS) for seeds in folders.values() for folder in seeds]
    timed = {key: [cost[key] for cost in costs if key in cost] for key in ("train_seconds", "play_seconds")}
    return _entry(Scores(method, "million", reports), {key: fmean(times) for key, times in timed.items() if times}) | {
        "versions": first["versions"],
        "runs": settings,
        "curves": {task: [curve_in(folder) for folder in seeds] for task, seeds in folders.items()},
    }


def open_entry(name: str) -> dict[str, Any]:
    """What is shipped of an agent on the open track. A first short call keeps compilation out of its time."""
    tasks = benchmark(name, games=2, progress=False).reports
    began = time.process_time()
    scores = benchmark(dict.fromkeys(tasks, name))
    return _entry(scores, {"play_seconds": (time.process_time() - began) / len(tasks)})


def _entry(scores: Scores, seconds: dict[str, float]) -> dict[str, Any]:
    """A method's row, and the processor time that it took for one task and seed."""
    costs = {key: round(value, 1) for key, value in seconds.items()}
    return result_of(scores).stored() | costs | {"processor": _processor()}


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.processor()


def ship(entries: dict[str, dict[str, Any]]) -> None:
    """Replace these methods in the package's reference file, and print its table."""
    methods = dict(sorted((reference.reference_methods() | entries).items(), key=lambda item: item[1]["track"]))
    text = json.dumps({"format": reference.FORMAT, "benchmark": VERSION, "methods": methods}, indent=1)
    # A list of numbers gets one line.
    write_text(reference.FILE, re.sub(r"\[[^\[\]{}\"]*\]", lambda match: re.sub(r"\s+", "", match[0]), text) + "\n")
    reference.reference_methods.cache_clear()
    print(reference.results_table(reference.reference_results()).to_markdown())


def matches_shipped(parent: Path, run: ReferenceRun) -> bool:
    """Whether a finished run has exactly its shipped curve. If not, both are printed."""
    curve = curve_in(run.folder(parent))
    shipped = _shipped_curve(run)
    print(f"{run}: {'the same as' if curve == shipped else 'not'} the shipped curve")
    if curve != shipped:
        print(f"  {', '.join(reference.POINT)}\n  here:    {curve}\n  shipped: {shipped}")
    return curve == shipped


def _shipped_curve(run: ReferenceRun) -> list[list[float]]:
    points = (point for point in reference.reference_curves(run.task) if (point["seed"], point["method"]) == run[:2])
    return [[point[key] for key in reference.POINT] for point in points]


def main(argv: list[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, default="runs/reference", help="the runs' folder (default runs/reference)")
    parser.add_argument("--method", nargs="+", choices=METHODS, default=list(METHODS), help="default: all")
    parser.add_argument("--task", nargs="+", type=task_named, default=list(BENCHMARK_TASKS), help="default: all")
    parser.add_argument("--seed", nargs="+", type=int, default=range(SEEDS), help=f"default: 0 to {SEEDS - 1}")
    parser.add_argument("--workers", type=int, default=all_cores(), help="runs at once (default: all cores)")
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--check", action="store_true", help="train the chosen shipped runs, and compare their curves")
    group.add_argument("--ship", action="store_true", help="train nothing: write the finished runs into the package")
    group.add_argument("--open", nargs="+", metavar="AGENT", help="train nothing: write these agents' rows")
    group.add_argument("--plot", type=Path, metavar="PNG", help="train nothing: draw the shipped curves")
    args = parser.parse_args(argv)
    if args.plot:
        reference_figure().savefig(args.plot, dpi=90)
        return 0
    if args.open:
        ship({name: open_entry(name) for name in args.open})
        return 0
    if args.ship:
        entries = {method: entry for method in args.method if (entry := million_entry(args.out, method))}
        if not entries:
            parser.error(f"{args.out} holds no finished run")
        ship(entries)
        return 0
    # Seed by seed, so that the runs which are finished at any time are balanced.
    runs = [ReferenceRun(*choice) for choice in itertools.product(args.seed, args.method, args.task)]
    if args.check and not (runs := list(filter(_shipped_curve, runs))):
        parser.error("no curve is shipped for these runs")
    waiting = [run for run in runs if not (run.folder(args.out) / _SCORES).exists()]
    with closing(run_locally(args.workers, partial(complete, args.out), waiting)) as finished:
        for count, run in enumerate(finished, len(runs) - len(waiting) + 1):
            print(f"{count} of {len(runs)}: {run}", flush=True)
    unlike = [run for run in runs if args.check and not matches_shipped(args.out, run)]
    return 1 if unlike else 0


if __name__ == "__main__":
    sys.exit(main())
