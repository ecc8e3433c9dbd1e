"""One method, trained with several seeds side by side. Each seed's `run.json` is written before any of them trains."""

import reprlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from solitaire_agents import legacy
from solitaire_agents.common.processes import all_cores, in_worker, run_locally
from solitaire_agents.common.progress import Progress, say
from solitaire_agents.common.run_info import differences, read_run, seed_folders
from solitaire_agents.common.signals import deferred, interruptible
from solitaire_agents.training import run_folder
from solitaire_agents.training.arguments import resumed_config
from solitaire_agents.training.commands import resume_hint
from solitaire_agents.training.config import RunConfig
from solitaire_agents.training.process import keep_freed_memory
from solitaire_agents.training.trainer import SAVING_NOTE, Execution, Trainer, new_trainer, resume_run, starting_up
from solitaire_agents.training.user_objects import UserObjects
from solitaire_env.env.options import DealsOption
from solitaire_env.utils.checks import flag, whole_number
from solitaire_env.utils.files import PathLike, locked

#: The most seeds that one call trains.
MAX_SEEDS = 1000


def train_seeds(
    game_id: str,
    seeds: Iterable[int],
    out: PathLike,
    *,
    workers: int | None = None,
    overwrite: bool = False,
    device: str = "auto",
    minutes: float | None = None,
    progress: bool = True,
    **arguments: Any,
) -> list[Path]:
    """Train one run for each seed, in processes of their own. The same call again finishes what is unfinished.

    Finished seeds are left alone, and Ctrl-C or SIGTERM saves the others. If `resume` has made the runs longer, they
    stay so, and new seeds train as long.

    Args:
        game_id: A game or a task, as for `train`.
        seeds: The seeds, such as `range(5)`. At most 1,000.
        out: A folder for one method, which gets a run's folder for each seed: `seed0`, `seed1` and so on.
        workers: How many runs train at once. By default one for each core, or for each `threads` cores. With 1 they
            train in this process.
        overwrite: Train these seeds anew. Their old runs, and any run of another method in `out`, are renamed to
            `seedK.bak-N`. If that is stopped, the same call goes on, unless it has objects of your own.
            Default False.
        device: A torch device. The default, "auto", is CUDA if there is one.
        minutes: Stop each run after this long, and save it. By default there is no limit.
        progress: Show one progress bar for all the runs. Default True.
        **arguments: The other arguments of `train`, such as `steps`, `algorithm`, `start_from`, `policy`, and the
            options and settings. With several workers, each calls its own copy of a `callback`.

    Returns:
        The runs' folders, in the order of `seeds`. `evaluate` takes each, and `learning_curve` all.

    Raises:
        TypeError: If an option is unknown or has the wrong type.
        ValueError: If a value is out of range, or `out` is in use or holds a run of another method.
    """
    if "seed" in arguments:
        raise TypeError("train_seeds takes seeds, and no seed")
    flag("overwrite", overwrite)
    parent = Path(out)
    folders = _folders_of(parent, seeds)
    execution = Execution(device=device, minutes=minutes, progress=progress)
    if run_folder.holds_run(parent):
        raise ValueError(f"{parent} already holds a single run: choose another folder")
    with interruptible():
        config = new_trainer(game_id, arguments, execution).config
        worker_count = _worker_count(workers, config)
        with _lock(parent):
            config = _make_room(parent, folders, config, overwrite)
            configs = {folder: run_folder.claim(folder, _for_folder(config, folder)) for folder in folders}
            _train_all(parent, _as_long_as_the_others(parent, configs), execution, worker_count)
    return folders


def holds_seeds(parent: Path) -> bool:
    """Return whether `train_seeds` has filled this folder."""
    return not run_folder.holds_run(parent) and bool(seed_folders(parent) or legacy.pending_seeds(parent))


def resume_seeds(
    parent: Path,
    execution: Execution,
    workers: int | None,
    *,
    steps: int | None,
    seeds: Iterable[int] | None = None,
    objects: UserObjects | None = None,
    deals: DealsOption | None = None,
) -> list[Path]:
    """Do what `resume` does for each run in `parent`, or for these `seeds`, of which missing ones are started."""
    with _lock(parent):
        existing = seed_folders(parent)
        if unlike := differences({folder.name: _method_of(folder, steps) for folder in existing}):
            raise ValueError(
                f"the runs in {parent} are not seeds of one method, so resume each by its folder: {unlike}"
            )
        folders = existing if seeds is None else _folders_of(parent, seeds)
        with starting_up():
            configs = {folder: resumed_config(folder, steps, objects or UserObjects(), deals) for folder in existing}
            template = configs[existing[0]]
            worker_count = _worker_count(workers, template)
            Trainer(template, execution)  # It refuses a device that cannot be used, before any total is raised.
        unstarted = replace(template, extended=tuple(extension | {"at": 0} for extension in template.extended))
        for folder in folders:
            if folder not in configs:
                configs[folder] = run_folder.claim(folder, _for_folder(unstarted, folder))
        _train_all(parent, {folder: configs[folder] for folder in folders}, execution, worker_count)
    return folders


def _train_all(parent: Path, configs: dict[Path, RunConfig[Any]], execution: Execution, workers: int) -> None:
    """Map `resume_run` over the unfinished runs, under one progress bar."""

    def saved_steps(folder: Path) -> int:
        return int(min(run_folder.steps_done(folder), configs[folder].settings.steps))

    for folder, config in configs.items():
        _store_total(folder, config)
    done = {folder: saved_steps(folder) for folder in configs}
    total = sum(config.settings.steps for config in configs.values())
    unfinished = [folder for folder, config in configs.items() if done[folder] < config.settings.steps]
    task = partial(_train_seed, configs, replace(execution, progress=False))
    try:
        with (
            deferred(SAVING_NOTE) as interrupts,
            Progress(f"training {len(configs)} seeds", total, sum(done.values()), execution.progress) as bar,
        ):

            def watch(report: tuple[Path, int]) -> None:
                folder, steps = report
                done[folder] = min(steps, configs[folder].settings.steps)
                bar.update(sum(done.values()))
                if interrupts:
                    raise interrupts[0]

            with closing(run_locally(workers, task, unfinished, watch)) as results:
                list(results)
    finally:
        saved = sum(map(saved_steps, configs))
        if saved < total and execution.progress:
            hint = resume_hint(parent, next(iter(configs.values())).own)
            say(f"Stopped after {saved:,} of {total:,} steps of the seeds, and this finishes them: {hint}")


def _train_seed(
    configs: dict[Path, RunConfig[Any]], execution: Execution, folder: Path, report: Callable[[tuple[Path, int]], None]
) -> None:
    if in_worker():
        keep_freed_memory()
    resume_run(folder, configs[folder], replace(execution, report=lambda steps: report((folder, steps))))


def _store_total(folder: Path, config: RunConfig[Any]) -> None:
    """Write a raised total at once, so that the seeds stay one method if the call is stopped before this one's turn."""
    record = read_run(folder)
    if record["settings"]["steps"] != config.settings.steps:
        with run_folder.lock(folder):
            run_folder.write_record(folder, config, record["steps_done"], record["moves"])


def _make_room(parent: Path, folders: list[Path], config: RunConfig[Any], overwrite: bool) -> RunConfig[Any]:
    """Leave in `parent` only runs that may stay beside those of `config`. Return `config`, as `vacate` does."""
    existing = seed_folders(parent)
    foreign = [folder for folder in existing if run_folder.conflict(folder, _for_folder(config, folder))]
    wanted = [folder for folder in folders if folder in existing]
    # The user's objects may have changed in a way that no digest shows, so with those `overwrite` always starts anew.
    was_stopped = not (foreign or config.own or all(read_run(folder)["finished"] for folder in wanted))
    leaving = foreign
    if overwrite and not was_stopped:
        leaving = list(dict.fromkeys(foreign + wanted))
    for folder in [*folders, *foreign]:
        if not (overwrite and folder in leaving):
            run_folder.require_room(folder, _for_folder(config, folder))
    for folder in leaving:
        config = run_folder.vacate(folder, config)
        with suppress(OSError):
            folder.rmdir()
    return config


def _as_long_as_the_others(parent: Path, configs: dict[Path, RunConfig[Any]]) -> dict[Path, RunConfig[Any]]:
    """Return the `configs`, with the highest total that `resume` has given to any run in `parent`."""
    longest = max(read_run(folder)["settings"]["steps"] for folder in seed_folders(parent))
    return {folder: config.with_steps(longest, run_folder.steps_done(folder)) for folder, config in configs.items()}


@contextmanager
def _lock(parent: Path) -> Iterator[None]:
    """Keep other calls out of a folder of seeds, and give a `run.json` to each seed that an earlier call left out."""
    run_folder.make_folder(parent)
    with locked(parent / "seeds"):
        for folder, record in legacy.pending_seeds(parent).items():
            config = RunConfig.from_json(record, parent / legacy.UNFINISHED_SEEDS)
            run_folder.claim(folder, run_folder.vacate(folder, config))
        (parent / legacy.UNFINISHED_SEEDS).unlink(missing_ok=True)
        yield


def _method_of(folder: Path, steps: int | None) -> dict[str, Any]:
    """Return a run's record as it will be with a new total of `steps`, if there is one."""
    record = read_run(folder)
    return record if steps is None else record | {"settings": record["settings"] | {"steps": steps}}


def _for_folder(config: RunConfig[Any], folder: Path) -> RunConfig[Any]:
    return config.with_settings(seed=int(folder.name.removeprefix("seed")))


def _folders_of(parent: Path, seeds: object) -> list[Path]:
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        raise TypeError(f"seeds must be a list or a range, such as range(5), not {reprlib.repr(seeds)}")
    listed = [whole_number("a seed", seed, 0, 2**32 - 1) for seed in islice(seeds, MAX_SEEDS + 1)]
    if not 0 < len(listed) <= MAX_SEEDS or len(set(listed)) < len(listed):
        raise ValueError(f"give from 1 to {MAX_SEEDS:,} different seeds, not {reprlib.repr(listed)}")
    return [parent / f"seed{seed}" for seed in listed]


def _worker_count(workers: int | None, config: RunConfig[Any]) -> int:
    if workers is not None:
        return whole_number("workers", workers, 1, MAX_SEEDS)
    return max(1, all_cores() // config.threads)
