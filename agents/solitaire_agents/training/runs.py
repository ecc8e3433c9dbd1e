"""A run's folder: its files, and starting or replacing one so that a crash loses nothing."""

import itertools
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from solitaire_agents.networks.shape import WEIGHTS
from solitaire_agents.networks.tensor_files import read_notes
from solitaire_agents.training.algorithms import ALGORITHMS, DEFAULT_ALGORITHM
from solitaire_agents.training.plans import FORMAT, Plan
from solitaire_env._shared.checks import choice
from solitaire_env._shared.files import PathLike, check_format, locked, read_json, write_text

RUN, CHECKPOINT = "run.json", "checkpoint.safetensors"
LOG, CURVE, TENSORBOARD = "progress.csv", "curve.png", "tensorboard"
#: A run that replaces another is written to the first of these subfolders. Renaming it to the second makes it the
#: folder's run in one step, and its files are then moved up.
_INCOMING, _ACCEPTED = ".incoming", ".accepted"
#: What `files.replacing` and `files.locked` leave behind when their process is killed.
_TEMPORARY, _LOCK = ".????????.tmp*", ".*.lock"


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


def seed_folders(parent: Path) -> list[Path]:
    """The runs that `train_seeds` keeps in `parent`, by seed. There are none if `parent` is itself a run."""
    found = [] if (parent / RUN).exists() else [path.parent for path in parent.glob(f"seed[0-9]*/{RUN}")]
    return sorted(found, key=lambda folder: (len(folder.name), folder.name))


@contextmanager
def occupied(folder: Path) -> Iterator[None]:
    """Keep other runs out of `folder`, which is made if need be, and clear up after one that was killed."""
    _require_empty_or_run(folder)
    with _made(folder), _locked_and_tidy(folder):
        yield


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


@contextmanager
def _locked_and_tidy(folder: Path) -> Iterator[None]:
    with locked(folder / RUN):
        if (folder / _ACCEPTED).is_dir():
            _move_up(folder)
        shutil.rmtree(folder / _INCOMING, ignore_errors=True)
        for path in folder.glob(_TEMPORARY):
            path.unlink()
        try:
            yield
        finally:
            shutil.rmtree(folder / _INCOMING, ignore_errors=True)


def create_run(folder: Path, plan: Plan, overwrite: bool) -> Path:
    """Write the plan of a new run, and return the folder that its files go to.

    That is `folder`, unless the run is to replace one there: then it is a subfolder, until `accept_run`.
    """
    _require_empty_or_run(folder)
    if (folder / RUN).is_file():
        if not overwrite:
            raise ValueError(f"{folder} already holds a run: resume it, choose another folder, or ask to overwrite it")
        folder = folder / _INCOMING
    _make(folder)
    write_text(folder / RUN, json.dumps(plan.describe(), indent=2) + "\n")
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
    saved = read_json(path)
    check_format(str(path), saved.get("format") if isinstance(saved, dict) else None, FORMAT)
    try:
        algorithm = choice("algorithm", saved.get("algorithm", DEFAULT_ALGORITHM), ALGORITHMS)
        given = ALGORITHMS[algorithm].settings.OLD_VALUES | saved["options"] | saved["settings"]
        return Plan.of(saved["game"], given, saved["start_from"], algorithm, dict(saved.get("own", {})))
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def read_history(folder: Path) -> list[dict[str, float]]:
    """The rows of a run's log as of its checkpoint. There are none until it has one."""
    path = _current_file(folder, CHECKPOINT)
    return list(read_notes(path).get("history") or []) if path.exists() else []


def is_finished(folder: Path) -> bool:
    """Whether the run in `folder` has done all its steps."""
    path = _current_file(folder, CHECKPOINT)
    return path.exists() and bool(read_notes(path).get("steps", 0) >= read_plan(folder).settings.steps)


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


def _require_empty_or_run(folder: Path) -> None:
    if not folder.exists() or (folder / RUN).is_file():
        return
    if not folder.is_dir() or not all(path.match(_TEMPORARY) or path.match(_LOCK) for path in folder.iterdir()):
        raise ValueError(f"{folder} exists, and is neither empty nor a run: choose another folder")


def _make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ValueError(f"cannot make the folder {folder}: {error.strerror}") from error
