"""One method, trained with several seeds side by side."""

import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from functools import partial
from multiprocessing import parent_process
from pathlib import Path
from typing import Any, Unpack

from solitaire_agents.common.processes import all_cores, run_locally
from solitaire_agents.common.progress import Progress
from solitaire_agents.common.run_info import warn_if_mixed
from solitaire_agents.common.signals import interruptible
from solitaire_agents.training import runs
from solitaire_agents.training.allocator import keep_freed_memory
from solitaire_agents.training.new_runs import TrainKeywords, new_plan
from solitaire_agents.training.own_parts import OwnParts
from solitaire_agents.training.plans import Plan
from solitaire_agents.training.runs import RUN, read_plan, seed_folders
from solitaire_agents.training.seed_sets import UNFINISHED, Unfinished, plans_by_folder, runs_to_replace, stamp
from solitaire_agents.training.settings import MOST_SEEDS
from solitaire_agents.training.trainer import Trainer, training
from solitaire_env.utils.checks import flag, whole_number
from solitaire_env.utils.files import PathLike


def train_seeds(
    game_id: str,
    seeds: Iterable[int],
    out: PathLike,
    *,
    steps: int | None = None,
    algorithm: str | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    start_from: Any = None,
    policy: str | type | None = None,
    policy_kwargs: Mapping[str, Any] | None = None,
    wrapper: Callable[[Any], Any] | None = None,
    callback: Any = None,
    device: str = "auto",
    minutes: float | None = None,
    progress: bool = True,
    **options: Unpack[TrainKeywords],
) -> list[Path]:
    """Train one run for each seed, in processes of their own. The same call again finishes what is unfinished.

    Finished seeds are left alone, and Ctrl-C or SIGTERM saves the others. A script that calls this needs an
    `if __name__ == "__main__":` guard.

    Args:
        game_id: A game or a task, as for `train`.
        seeds: The seeds, such as `range(5)`. At most 1,000.
        out: A folder, which gets a run's folder for each seed: `seed0`, `seed1` and so on.
        steps: How long each run trains. The default is the algorithm's.
        algorithm: As for `train`. By default PPO.
        workers: How many runs train at once. By default one for each core. With 1 they train in this process.
        overwrite: Train again the seeds that `out` already holds. If that is stopped, the same call goes on, unless
            it has objects of your own, which you may have changed. Default False.
        start_from: The weights that every run starts with, as for `train`. By default they are random.
        policy: A policy's name, or your own class, as for `train`. It may be defined in a notebook.
        policy_kwargs: Keyword arguments for the policy's class.
        wrapper: A function that wraps the training `VecEnv`, as for `train`.
        callback: Callbacks, as for `train`. With several workers, each calls a copy in its own process.
        device: A torch device. The default, "auto", is CUDA if there is one.
        minutes: Stop each run after this long, and save it. By default there is no limit.
        progress: Show one progress bar for all the runs. Default True.
        **options: The options of `SolitaireEnv`, and the algorithm's settings: those of `Settings`, `DQNSettings`,
            `ImitationSettings` or `TDSettings`.

    Returns:
        The runs' folders, in the order of `seeds`. `evaluate` takes each, and `learning_curve` all.

    Raises:
        TypeError: If an option is unknown or has the wrong type.
        ValueError: If a value is out of range, or a seed's folder is in use or holds another run.
    """
    if "seed" in options:
        raise TypeError("train_seeds takes seeds, and no seed")
    flag("overwrite", overwrite)
    parts = {"policy": policy, "policy_kwargs": policy_kwargs, "wrapper": wrapper, "callback": callback}
    plan, own = new_plan(game_id, algorithm, start_from, {"steps": steps, **parts, **options}, progress)
    plans = plans_by_folder(plan, seeds, Path(out))
    if Path(out, RUN).exists():
        raise ValueError(f"{Path(out)} already holds a single run: choose another folder")
    if plan.has_objects and not overwrite and any((folder / RUN).is_file() for folder in plans):
        warnings.warn(
            f"the runs in {Path(out)} are kept, and they know your own objects only by name: "
            "if you have changed one, pass overwrite=True",
            stacklevel=2,
        )
    return run_all(plans, overwrite, workers, device, minutes, progress, own, start_from)


def extend_seeds(plans: dict[Path, Plan], steps: int | None) -> dict[Path, Plan]:
    """Raise the total of these seeds to `steps`, if that is given. Store their new plans, and return them."""
    parent = next(iter(plans)).parent
    longer = {folder: runs.with_more_steps(folder, plan, steps) for folder, plan in plans.items()}
    if longer != plans:
        stale = runs_to_replace(plans, overwrite=False)
        for folder in (plans.keys() & seed_folders(parent)) - stale.keys():
            with runs.occupied(folder):
                runs.write_plan(folder, runs.with_more_steps(folder, read_plan(folder), steps))
        Unfinished(longer, stale).write(parent)
    return longer


def run_all(
    plans: dict[Path, Plan],
    overwrite: bool,
    workers: int | None,
    device: str,
    minutes: float | None,
    progress: bool,
    own: OwnParts | None = None,
    start_from: Any = None,
) -> list[Path]:
    """Train or finish the run of each folder, `workers` at a time, and return the folders. They share one parent."""
    count = all_cores() if workers is None else whole_number("workers", workers, 1, MOST_SEEDS)
    parent, plan = next((folder.parent, plan) for folder, plan in plans.items())
    stale, steps = runs_to_replace(plans, overwrite), plan.settings.steps

    def saved_steps(folder: Path) -> int:
        return 0 if folder in stale and stale[folder] == stamp(folder) else int(min(runs.steps_done(folder), steps))

    done, total, begun = {folder: saved_steps(folder) for folder in plans}, steps * len(plans), False
    jobs = [(folder, plans[folder], stale.get(folder)) for folder in plans if done[folder] < steps]

    def watch(report: tuple[Path, int]) -> None:
        nonlocal begun
        if not begun:  # Not sooner, so that a call which is refused leaves nothing behind.
            Unfinished(plans, stale).write(parent)
        begun, done[report[0]] = True, min(report[1], steps)
        bar.update(sum(done.values()))

    results = run_locally(count, partial(_train_seed, own, start_from, device, minutes), jobs, watch)
    try:
        bar = Progress(f"training {len(plans)} seeds", total, sum(done.values()), progress)
        with interruptible(), bar, closing(results):
            list(results)
    finally:
        if (saved := sum(map(saved_steps, plans))) == total:
            if Unfinished.read(parent).plans.keys() <= plans.keys():
                (parent / UNFINISHED).unlink(missing_ok=True)
        elif begun or any(saved_steps(folder) > done[folder] for folder in plans):
            Unfinished(plans, stale).write(parent)
            note = f"Stopped after {saved:,} of {total:,} steps of the seeds, and this finishes them"
            if progress:
                print(f"{note}: {plan.resume_hint(parent)}", file=sys.stderr)
    warn_if_mixed(seed_folders(parent), stacklevel=3)
    return list(plans)


def _train_seed(
    own: OwnParts | None,
    start_from: Any,
    device: str,
    minutes: float | None,
    job: tuple[Path, Plan, str | None],
    report: Callable[[tuple[Path, int]], None],
) -> None:
    """Train or finish one run. A job is its folder, its plan, and the `stamp` of the run that it replaces, if any."""
    folder, plan, replaces = job
    if parent_process():
        keep_freed_memory()
    with training(plan):
        trainer = Trainer(plan, folder, device, minutes, own)
        with runs.occupied(folder):
            is_stale = replaces is not None and replaces == stamp(folder)
            if not is_stale and (folder / RUN).is_file() and read_plan(folder) == plan:
                trainer.go_on(start_from)
            else:
                trainer.begin(start_from, is_stale)
            trainer.run(False, lambda steps: report((folder, steps)))
