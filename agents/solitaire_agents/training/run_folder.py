"""A run's folder: its files, its lock, and making room for a new run without losing an old one."""

import itertools
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from solitaire_agents import legacy
from solitaire_agents.common.progress import say
from solitaire_agents.common.rows import set_aside
from solitaire_agents.common.run_info import CHECKPOINT, CURVE, LOG, RUN, TENSORBOARD, read_run, seed_folders
from solitaire_agents.networks.files import read_arrays
from solitaire_agents.networks.shape import WEIGHTS
from solitaire_agents.training.algorithms import ImitationSettings
from solitaire_agents.training.config import RunConfig
from solitaire_env.jit import Array
from solitaire_env.utils.files import locked, write_text

#: What `files.replacing` leaves behind when its process is killed.
_TEMPORARY_FILES = f".{'[0-9a-f]' * 8}.tmp*"


def holds_run(folder: Path) -> bool:
    """Return whether the folder has a `run.json`."""
    return (folder / RUN).is_file()


def holds_work(folder: Path) -> bool:
    """Return whether the folder has a run with weights. One that has none can be replaced at no loss."""
    return holds_run(folder) and any(legacy.run_file(folder, name).exists() for name in (WEIGHTS, CHECKPOINT))


def read_config(folder: Path) -> RunConfig[Any]:
    """Return the config of the run in `folder`."""
    return RunConfig.from_json(read_run(folder), folder / RUN)


def make_record(config: RunConfig[Any], steps_done: int, moves: int | None) -> dict[str, Any]:
    """Return the contents of `run.json` for a run that has come this far."""
    finished = steps_done >= config.settings.steps
    return config.to_json() | {"moves": moves, "steps_done": steps_done, "finished": finished}


def write_record(folder: Path, config: RunConfig[Any], steps_done: int = 0, moves: int | None = 0) -> None:
    """Write `run.json`. The caller holds the lock."""
    write_text(folder / RUN, json.dumps(make_record(config, steps_done, moves), indent=2) + "\n")


def steps_done(folder: Path) -> int:
    """Return the steps of the run in `folder`, as of its last complete save."""
    return int(read_run(folder).get("steps_done", 0))


def read_checkpoint(folder: Path) -> tuple[dict[str, Array], dict[str, Any]] | None:
    """Return the arrays and the notes of the run's checkpoint, or None if it has not come so far."""
    path = legacy.run_file(folder, CHECKPOINT)
    if path.exists():
        return legacy.upgrade_checkpoint(*read_arrays(path), read_run(folder))
    if steps_done(folder):
        raise ValueError(f"{folder} has lost its {CHECKPOINT}, so it cannot go on. load_agent and start_from take it")
    return None


@contextmanager
def lock(folder: Path) -> Iterator[None]:
    """Keep other processes out of an existing folder, and clear up after one that was killed in it."""
    with locked(folder / RUN):
        legacy.finish_replacing(folder)
        for path in folder.glob(_TEMPORARY_FILES):
            path.unlink()
        yield


def conflict(folder: Path, config: RunConfig[Any]) -> str:
    """Return in words why the run in `folder` is not the one that `config` describes, or "" if it is."""
    try:
        stored = read_config(folder)
    except ValueError as error:
        return str(error)
    if differences := config.differences(stored):
        return "; ".join(differences)
    if config.own and config.digests.keys() - stored.digests.keys():
        return "it knows your own objects only by name, so only resume goes on with it"
    return ""


def require_room(folder: Path, config: RunConfig[Any]) -> None:
    """Raise a ValueError if a run of `config` in `folder` would replace something of value."""
    if holds_work(folder):
        if reason := conflict(folder, config):
            raise ValueError(
                f"{folder} already holds another run: {reason}. Choose another folder, resume that run (with more "
                "steps if it is finished), or ask to overwrite it"
            )
    elif folder.exists() and not holds_run(folder):
        if not folder.is_dir():
            raise ValueError(f"{folder} is a file, and a run needs a folder")
        files = [folder / name for name in (WEIGHTS, CHECKPOINT, LOG, CURVE, TENSORBOARD)]
        for path in [*files, *seed_folders(folder), *folder.glob(f"*/{CHECKPOINT}")]:
            if path.exists():
                raise ValueError(f"{folder} contains {path.relative_to(folder)} but no {RUN}. Choose an empty folder")


def claim(folder: Path, config: RunConfig[Any]) -> RunConfig[Any]:
    """Make `folder` hold the run of `config`, and return the config to train: the stored one, if it has begun."""
    require_room(folder, config)
    if holds_work(folder):
        return replace(read_config(folder), objects=config.objects)
    make_folder(folder)
    with lock(folder):
        write_record(folder, config)
    return config


def vacate(folder: Path, config: RunConfig[Any]) -> RunConfig[Any]:
    """Rename a folder that holds a run to `NAME.bak-N`, or delete the run's files if it has no weights yet.

    Return `config`, in which a path into the folder has followed it.
    """
    if not holds_run(folder):
        return config
    folder = folder.resolve()
    with lock(folder):  # It refuses a folder in use. Windows could not rename one whose lock is held.
        if not holds_work(folder):
            shutil.rmtree(folder / TENSORBOARD, ignore_errors=True)
            for name in (LOG, CURVE, RUN):
                (folder / name).unlink(missing_ok=True)
            return config
    if Path.cwd().is_relative_to(folder):
        raise ValueError(f"overwriting renames {folder}, which is the current folder: run this from outside it")
    try:
        backup = set_aside(folder)
    except OSError as error:
        raise ValueError(f"cannot rename {folder} to keep its run: {error.strerror}. Choose another folder") from error
    say(f"The run that was in {folder.name} is now in {backup}.")

    def followed(source: Any) -> Any:
        if source is None or not Path(source).resolve().is_relative_to(folder):
            return source
        return os.fspath(backup / Path(source).resolve().relative_to(folder))

    if isinstance(config.settings, ImitationSettings):
        config = config.with_settings(teacher=followed(config.settings.teacher))
    return replace(config, start_from=followed(config.start_from))


def make_folder(folder: Path) -> None:
    """Make a folder and its parents, if need be."""
    try:
        folder.resolve().mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ValueError(f"cannot make the folder {folder}: {error.strerror}") from error


@contextmanager
def numbered_folder(parent: Path, stem: str) -> Iterator[Path]:
    """Make the folder `stem-N` in `parent`, with the lowest number that is free. No two processes get the same.

    If the block leaves it empty, because the run was refused, it is removed again.
    """
    made = [] if parent.exists() else [parent]
    make_folder(parent)
    for number in itertools.count(1):
        folder = parent / f"{stem}-{number}"
        with suppress(FileExistsError):
            folder.mkdir()
            break
    try:
        yield folder
    finally:
        with suppress(OSError):
            for path in [folder, *made]:
                path.rmdir()
