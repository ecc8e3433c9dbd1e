"""What a run's folder says of itself: how it was trained, how far it came, and whether runs are seeds of one method.

It reads `run.json` as plain data, so that evaluation can use it without importing the trainer.
"""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from solitaire_agents.legacy import pending_seeds, run_file, upgrade_run
from solitaire_env.utils.files import PathLike, check_format, read_json

#: The files of a run's folder.
RUN = "run.json"
CHECKPOINT = "checkpoint.safetensors"
LOG = "progress.csv"
CURVE = "curve.png"
TENSORBOARD = "tensorboard"
#: Of `run.json` and `progress.csv`.
FORMAT = 3

#: The contents of a `run.json`.
RunRecord: TypeAlias = Mapping[str, Any]

#: Seeds of one method may differ in these. Each seed may also have a teacher and first weights of its own.
_FREE_OPTIONS = ("seed", "checkpoint_seconds", "render_mode")
_FREE_DIGESTS = ("start_from", "teacher")
_MAX_SHOWN_CHARACTERS = 60


def read_run(folder: PathLike) -> dict[str, Any]:
    """Return the contents of a run's `run.json`, in today's format. A missing or damaged one raises ValueError."""
    path = run_file(Path(folder), RUN)
    if not path.is_file():
        raise ValueError(f"there is no run in {os.fspath(folder)}: it has no {RUN}")
    stored = read_json(path)
    check_format(os.fspath(path), stored.get("format") if isinstance(stored, dict) else None, FORMAT)
    for key, kind in {"game": str, "options": dict, "settings": dict}.items():
        if not isinstance(stored.get(key), kind):
            raise ValueError(f"{path} is damaged: it has no valid {key!r}")
    return upgrade_run(stored, Path(folder))


def read_method(path: PathLike) -> dict[str, Any] | None:
    """Return `read_run` of a folder, or of the folder that a file is in. None if that holds no run."""
    folder = Path(path).parent if Path(path).is_file() else Path(path)
    return read_run(folder) if (folder / RUN).is_file() else None


def seed_folders(parent: Path) -> list[Path]:
    """Return the runs that `train_seeds` keeps in `parent`, by seed. There are none if `parent` is itself a run."""
    if (parent / RUN).exists():
        return []
    folders = [path.parent for path in parent.glob(f"seed*/{RUN}") if re.fullmatch(r"seed\d+", path.parent.name)]
    return sorted(folders, key=lambda folder: (len(folder.name), folder.name))


def finished_seeds(parent: Path) -> list[Path]:
    """Return the seeds in `parent` that a result may be averaged over. A copy of a run is left out.

    Raises:
        ValueError: If a seed is unfinished, or the runs differ in more than their seeds.
    """
    for folder, run in pending_seeds(parent).items():
        raise _unfinished_error(folder, run | {"steps_done": 0})
    runs = {str(folder): read_run(folder) for folder in seed_folders(parent)}
    for name, run in runs.items():
        if run.get("finished") is False:
            raise _unfinished_error(Path(name), run)
    return [Path(name) for name in distinct_seeds(runs)]


def distinct_seeds(runs: Mapping[str, RunRecord]) -> list[str]:
    """Return the names of `runs`, less those that repeat an earlier run.

    Raises:
        ValueError: If the runs differ in more than their seeds.
    """
    if found := differences(runs):
        raise ValueError(f"these runs are not seeds of one method, so give each its own name: {found}")
    names: dict[str, str] = {}
    for name, run in runs.items():
        names.setdefault(identity(run), name)
    return list(names.values())


def identity(run: RunRecord) -> str:
    """Return what tells a run from the other seeds of its method: its seed, its first weights and its teacher."""
    settings = run.get("settings", {})
    return repr((settings.get("seed"), run.get("start_from"), settings.get("teacher")))


def differences(runs: Mapping[str, RunRecord]) -> str:
    """Say in words how runs differ besides their seeds, or return "" if they do not. `runs` has each by a name."""
    methods = {name: _method_of(run) for name, run in runs.items()}
    found = []
    for key in next(iter(methods.values()), {}):
        # A key that only some runs have belongs to another algorithm, or was not recorded.
        if all(key in method for method in methods.values()):
            example_names = {repr(method[key]): name for name, method in methods.items()}
            cases = [f"{value[:_MAX_SHOWN_CHARACTERS]} in {name}" for value, name in example_names.items()]
            if len(cases) > 1:
                found.append(f"{key} is {' but '.join(cases)}")
    return "; ".join(found)


def _method_of(run: RunRecord) -> dict[str, object]:
    """All that decides how a run trains, but for its seed."""
    method: dict[str, object] = {key: run.get(key) for key in ("game", "algorithm", "start_from")}
    own = run.get("own", {})
    method |= {"head_start": 0, **run.get("options", {}), **run.get("settings", {}), **own}
    method["the list of your own parts"] = sorted(own)
    for part, digest in run.get("digests", {}).items():
        if part not in _FREE_DIGESTS:
            method[f"the hash of {part}"] = digest
    if isinstance(method.get("deals"), str):
        method.pop("deal_order", None)  # Only a list of deals has an order.
    # Each seed may start from the same seed of an earlier method.
    return {
        key: re.sub(r"seed\d+", "seedN", value) if isinstance(value, str) else value
        for key, value in method.items()
        if key not in _FREE_OPTIONS
    }


def _unfinished_error(folder: Path, run: RunRecord) -> ValueError:
    parent = str(folder.parent)
    cure = f"`solitaire train --resume {shlex.quote(parent)}`"
    if run.get("own"):
        cure = f"resume({parent!r}, {', '.join(f'{part}=...' for part in run['own'])})"
    progress = f"{run['steps_done']:,} of {run['settings']['steps']:,} steps"
    return ValueError(f"{folder} is unfinished, at {progress}: finish it by {cure}")
