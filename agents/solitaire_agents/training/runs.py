"""A run's folder: its files, and starting or replacing one so that a crash loses nothing."""

import itertools
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from solitaire_agents.common.run_info import RUN as RUN
from solitaire_agents.common.run_info import seed_folders as seed_folders
from solitaire_agents.networks.files import read_notes
from solitaire_agents.networks.shape import WEIGHTS
from solitaire_agents.training.plans import Plan
from solitaire_env.utils.files import PathLike, locked, read_json, write_text

CHECKPOINT, LOG, CURVE, TENSORBOARD = "checkpoint.safetensors", "progress.csv", "curve.png", "tensorboard"
#: A run that replaces another is written to the first of these subfolders. Renaming it to the second makes it the
#: folder's run in one step, and its files are then moved up.
_INCOMING, _ACCEPTED = ".incoming", ".accepted"
#: What `files.replacing` leaves behind when its process is killed.
_TEMPORARY = f".{'[0-9a-f]' * 8}.tmp*"


@contextmanager
def new_folder(parent: Path, stem: str) -> Iterator[Path]:
    """Make the folder `stem-N` in `parent`, with the lowest number that is free. No two processes get the same.

    If it is left empty, because the run was refused, it is removed again.
    """
    with _made(parent):
        for number in itertools.count(1):
            folder = parent / f"{stem}-{number}"
            with suppress(FileExistsError):
                folder.mkdir(parents=True)
                break
        try:
            yield folder
        finally:
            with suppress(OSError):
                folder.rmdir()


def seed_folder(parent: Path, seed: int) -> Path:
    """Where `train_seeds` keeps the run of one seed."""
    return parent / f"seed{seed}"


@contextmanager
def occupied(folder: Path) -> Iterator[None]:
    """Keep other runs out of `folder`, which is made if need be, and clear up after one that was killed."""
    _require_free_or_run(folder)
    with _made(folder), locked(folder / RUN):
        if not is_in_place(folder):
            _move_up(folder)
        shutil.rmtree(folder / _INCOMING, ignore_errors=True)
        for path in folder.glob(_TEMPORARY):
            path.unlink()
        try:
            yield
        finally:
            shutil.rmtree(folder / _INCOMING, ignore_errors=True)


@contextmanager
def _made(folder: Path) -> Iterator[None]:
    """Make a folder and its parents, and afterwards remove those that are new and still empty."""
    new = [each for each in (folder, *folder.parents) if not each.exists()]
    _make(folder)
    try:
        yield
    finally:
        with suppress(OSError):
            for each in new:
                each.rmdir()


def create_run(folder: Path, plan: Plan, overwrite: bool) -> Path:
    """Write the plan of a new run, and return the folder that its files go to.

    That is `folder`, unless the run is to replace one there: then it is a subfolder, until `accept_run`.
    """
    if (folder / RUN).is_file():
        if not overwrite:
            raise ValueError(
                f"{folder} already holds a run: resume it (with more steps if it is finished), "
                "choose another folder, or ask to overwrite it"
            )
        folder = folder / _INCOMING
    _make(folder)
    write_plan(folder, plan)
    return folder


def accept_run(folder: Path) -> None:
    """Let the new run, which has a checkpoint, take the old one's place. Files that are not a run's own stay."""
    (folder / _INCOMING).rename(folder / _ACCEPTED)
    _move_up(folder)


def read_plan(folder: PathLike) -> Plan:
    """The plan in a run's `run.json`. A missing or damaged one raises ValueError."""
    path = _current_file(Path(folder), RUN)
    if not path.is_file():
        raise ValueError(f"there is no run in {path.parent}: it has no {RUN}")
    return Plan.from_description(read_json(path), path)


def write_plan(folder: Path, plan: Plan) -> None:
    """Write a run's `run.json`."""
    write_text(folder / RUN, json.dumps(plan.describe(), indent=2) + "\n")


def with_more_steps(folder: Path, plan: Plan, steps: int | None) -> Plan:
    """The `plan` of the run in `folder`, with `steps` as its total if that is given. Fewer steps raise ValueError."""
    longer = plan if steps is None else plan.with_settings(steps=steps)
    before, after = plan.settings.steps, longer.settings.steps
    if after < before:
        raise ValueError(
            f"steps is the total, and {folder} has its own settings with {before:,}: "
            f"for {after:,} more, ask for {before + after:,}"
        )
    if after == before or not (done := steps_done(folder)):
        return longer
    return replace(longer, extended=[*plan.extended, {"at": done, "from": before}])


def read_history(folder: Path) -> list[dict[str, float]]:
    """The rows of a run's log as of its checkpoint. There are none until it has one."""
    path = _current_file(folder, CHECKPOINT)
    return list(read_notes(path).get("history") or []) if path.exists() else []


def steps_done(folder: Path) -> int:
    """The steps of the run in `folder` as of its checkpoint."""
    path = _current_file(folder, CHECKPOINT)
    return int(read_notes(path).get("steps", 0)) if path.exists() else 0


def is_finished(folder: Path) -> bool:
    """Whether the run in `folder` has done all its steps."""
    return bool(done := steps_done(folder)) and bool(done >= read_plan(folder).settings.steps)


def is_in_place(folder: Path) -> bool:
    """Whether the run's files are where they belong. `occupied` moves them there after a kill."""
    return not (folder / _ACCEPTED).exists()


def _current_file(folder: Path, name: str) -> Path:
    """Where a run's file is, even if a process was killed while it moved the run into place."""
    waiting = folder / _ACCEPTED / name
    return waiting if waiting.exists() else folder / name


def _move_up(folder: Path) -> None:
    accepted = folder / _ACCEPTED
    if (accepted / RUN).exists():
        # The new run writes its logs once it is in place.
        shutil.rmtree(folder / TENSORBOARD, ignore_errors=True)
        for name in (LOG, CURVE):
            with suppress(OSError):
                (folder / name).unlink()
    for name in (WEIGHTS, CHECKPOINT, RUN):
        if (accepted / name).exists():
            (accepted / name).replace(folder / name)
    shutil.rmtree(accepted)


def _require_free_or_run(folder: Path) -> None:
    """Refuse a folder with no run in it, if it has other runs or files that a run would replace."""
    if not folder.exists() or (folder / RUN).is_file():
        return
    if not folder.is_dir():
        raise ValueError(f"{folder} is a file, and a run needs a folder")
    ours = [folder / name for name in (RUN, WEIGHTS, CHECKPOINT, LOG, CURVE, TENSORBOARD, _INCOMING, _ACCEPTED)]
    for path in [*ours, *seed_folders(folder), *folder.glob(f"*/{CHECKPOINT}")]:
        if path.exists():
            name = path.relative_to(folder)
            raise ValueError(
                f"{folder} is neither empty nor a run, and its {name} is in the way: choose another folder"
            )


def _make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ValueError(f"cannot make the folder {folder}: {error.strerror}") from error
