"""One method, trained with several seeds side by side."""

import multiprocessing
import os
import reprlib
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from solitaire_agents.jobs.processes import all_cores
from solitaire_agents.jobs.progress import Progress
from solitaire_agents.training.algorithms import DEFAULT_ALGORITHM
from solitaire_agents.training.allocator import keep_freed_memory
from solitaire_agents.training.api import TrainKeywords
from solitaire_agents.training.plans import Plan
from solitaire_agents.training.runs import RUN, is_finished, occupied, read_history, read_plan, seed_folder
from solitaire_agents.training.settings import MOST_SEEDS
from solitaire_agents.training.trainer import Trainer
from solitaire_env._shared.checks import flag, whole_number
from solitaire_env._shared.files import PathLike


class _Job(NamedTuple):
    """One seed's run, as it is sent to a process."""

    plan: Plan
    folder: Path
    overwrite: bool
    device: str
    minutes: float | None

    def run(self, watch: Callable[[int], None]) -> None:
        trainer = Trainer(self.plan, self.folder, self.device, self.minutes)
        with occupied(self.folder):
            trainer.begin(None, self.overwrite)
            trainer.run(False, watch)


def train_seeds(
    game_id: str,
    seeds: Iterable[int],
    out: PathLike,
    *,
    steps: int | None = None,
    algorithm: str = DEFAULT_ALGORITHM,
    workers: int | None = None,
    overwrite: bool = False,
    start_from: PathLike | None = None,
    policy: str | None = None,
    device: str = "auto",
    minutes: float | None = None,
    progress: bool = True,
    **options: Unpack[TrainKeywords],
) -> list[Path]:
    """Train one run for each seed, in processes of their own. The same call again finishes what is unfinished.

    A script that calls this needs an `if __name__ == "__main__":` guard. For your own policy class, wrapper or
    callback, call `train` in a loop.

    Args:
        game_id: "ShadyLanes-v0", "Indefatigable-v0", or their plain names.
        seeds: The seeds, such as `range(5)`. At most 1,000.
        out: A folder, which gets a run's folder for each seed: `seed0`, `seed1` and so on.
        steps: How long each run trains. The default is the algorithm's.
        algorithm: "ppo" (the default) or "td".
        workers: How many runs train at once. By default one for each core. With 1 they train in this process.
        overwrite: Train again the seeds that `out` already holds. Default False.
        start_from: "ppo" or a run's folder, whose weights every run starts with. By default they are random.
        policy: "cards" (the default) or "mlp".
        device: A torch device. The default, "auto", is CUDA if there is one.
        minutes: Stop each run after this long, and save it. By default there is no limit.
        progress: Show one progress bar for all the runs. Default True.
        **options: The options of `SolitaireEnv` and the fields of `Settings` or `TDSettings`, as for `train`.

    Returns:
        The runs' folders, in the order of `seeds`. `evaluate` takes each, and `learning_curve` all.

    Raises:
        TypeError: If an option is unknown or has the wrong type.
        ValueError: If a value is out of range, or a seed's folder is in use or holds another run.
    """
    if "seed" in options:
        raise TypeError("train_seeds takes seeds, and no seed")
    given = dict(options) | {name: value for name, value in (("steps", steps), ("policy", policy)) if value is not None}
    plan = Plan.of(game_id, given, None if start_from is None else os.fspath(start_from), algorithm)
    plans = plans_by_folder(plan, seeds, Path(out))
    if Path(out, RUN).exists():
        raise ValueError(f"{os.fspath(out)} already holds a single run: choose another folder")
    run_all(plans, flag("overwrite", overwrite), workers, device, minutes, progress)
    return list(plans)


def plans_by_folder(plan: Plan, seeds: Iterable[int], parent: Path) -> dict[Path, Plan]:
    """The plan with each of the seeds, by the folder of its run."""
    return {
        seed_folder(parent, seed): replace(plan, settings=replace(plan.settings, seed=seed)) for seed in _checked(seeds)
    }


def run_all(
    plans: dict[Path, Plan], overwrite: bool, workers: int | None, device: str, minutes: float | None, progress: bool
) -> None:
    """Train or finish the run of each folder, `workers` at a time."""
    count = all_cores() if workers is None else whole_number("workers", workers, 1, MOST_SEEDS)
    jobs, done = [], {}
    for folder, plan in plans.items():
        kept = (folder / RUN).is_file() and not overwrite
        if kept and read_plan(folder) != plan:
            raise ValueError(f"{folder} already holds another run: choose another folder, or ask to overwrite it")
        rows = read_history(folder) if kept else []
        done[folder] = min(int(rows[-1]["steps"]), plan.settings.steps) if rows else 0
        if not (kept and is_finished(folder)):
            jobs.append(_Job(plan, folder, overwrite, device, minutes))

    total = sum(plan.settings.steps for plan in plans.values())
    try:
        with Progress(f"training {len(plans)} seeds", total, sum(done.values()), progress) as bar:

            def report(job: _Job, steps: int) -> None:
                done[job.folder] = min(steps, job.plan.settings.steps)
                bar.update(sum(done.values()))

            if min(count, len(jobs)) > 1:
                _in_processes(jobs, count, report)
            else:
                for job in jobs:
                    job.run(partial(report, job))
    finally:
        started = [folder for folder in plans if (folder / RUN).is_file()]
        if progress and started and sum(done.values()) < total:
            hint = next(iter(plans.values())).resume_hint(started[0].parent)
            hint += f" --seeds {','.join(str(plan.settings.seed) for plan in plans.values())}"
            note = f"Stopped after {sum(done.values()):,} of {total:,} steps of the seeds, and this finishes them"
            print(f"{note}: {hint}", file=sys.stderr)


def _checked(seeds: Any) -> list[int]:
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        raise TypeError(f"seeds must be a list or a range, such as range(5), not {reprlib.repr(seeds)}")
    listed = [whole_number("a seed", seed, 0) for seed in islice(seeds, MOST_SEEDS + 1)]
    if not 0 < len(listed) <= MOST_SEEDS or len(set(listed)) < len(listed):
        raise ValueError(f"give from 1 to {MOST_SEEDS:,} different seeds, not {reprlib.repr(listed)}")
    return listed


def _in_processes(jobs: list[_Job], workers: int, report: Callable[[_Job, int], None]) -> None:
    """Give each job a process, which sends its steps down a pipe, and at last None or its error."""
    context = multiprocessing.get_context("spawn")
    waiting = list(jobs)
    running: dict[Any, tuple[_Job, Any]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                ours, theirs = context.Pipe()
                job = waiting.pop(0)
                process = context.Process(target=_work, args=(job, theirs))
                process.start()
                theirs.close()
                running[ours] = job, process
            ready: list[Any] = wait(list(running))
            for pipe in ready:
                job, process = running[pipe]
                try:
                    message = pipe.recv()
                except (EOFError, ConnectionError):
                    raise RuntimeError(
                        f"the process that trained {job.folder} died. It may lack memory, so use fewer workers; "
                        "and a script needs an `if __name__ == '__main__':` guard"
                    ) from None
                if isinstance(message, BaseException):
                    raise message
                if message is None:
                    process.join()
                    del running[pipe]
                else:
                    report(job, message)
    finally:
        for pipe in running:
            pipe.close()
        for _, process in running.values():
            process.join()


def _work(job: _Job, pipe: Any) -> None:
    """Train until done, or until the pipe closes because the parent is interrupted or killed. Then save."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    keep_freed_memory()

    def watch(steps: int) -> None:
        try:
            pipe.send(steps)
        except OSError:
            raise KeyboardInterrupt from None

    with suppress(OSError, KeyboardInterrupt):
        try:
            job.run(watch)
        except (ValueError, TypeError, OSError, ModuleNotFoundError, RuntimeError, MemoryError) as error:
            pipe.send(error)
        else:
            pipe.send(None)
