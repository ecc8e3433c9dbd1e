"""Whether several training runs are seeds of one method, so that a table or a curve may pool them.

It reads `run.json` as plain data, so that evaluation can use it without importing the trainer.
"""

import os
import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from solitaire_env.utils.files import PathLike, read_json

#: The file in a run's folder that says how it was trained.
RUN = "run.json"
#: Seeds of one method may differ in these.
_FREE = ("seed", "checkpoint_seconds", "render_mode")


def seed_folders(parent: Path) -> list[Path]:
    """The runs that `train_seeds` keeps in `parent`, by seed. There are none if `parent` is itself a run."""
    found = [] if (parent / RUN).exists() else [path.parent for path in parent.glob(f"seed[0-9]*/{RUN}")]
    return sorted(found, key=lambda folder: (len(folder.name), folder.name))


def read_method(run: PathLike) -> dict[str, Any] | None:
    """The contents of the `run.json` in the folder `run`, or beside the file `run`. None if there is none."""
    path = (Path(run).parent if Path(run).is_file() else Path(run)) / RUN
    described = read_json(path) if path.is_file() else None
    return described if isinstance(described, dict) else None


def differences(runs: Mapping[str, Mapping[str, Any]]) -> str:
    """In words, how runs differ besides their seeds, or "" if they do not. `runs` has each `run.json` by a name."""
    flat = {name: _flattened(described) for name, described in runs.items()}
    # A setting that only some runs have came with a later release, or belongs to another algorithm.
    settings = [set(described.get("settings", ())) for described in runs.values()]
    partial = set().union(*settings) - set.intersection(*settings) if settings else set()
    found = []
    for key in dict.fromkeys(key for values in flat.values() for key in values if key not in partial):
        groups: dict[str, list[str]] = {}
        for name, values in flat.items():
            groups.setdefault(repr(values.get(key)), []).append(name)
        if len(groups) > 1:
            found.append(
                f"{key} is " + " but ".join(f"{value[:60]} in {_few(names)}" for value, names in groups.items())
            )
    return "; ".join(found)


def warn_if_mixed(runs: Iterable[PathLike], stacklevel: int = 2) -> bool:
    """Warn if these runs differ in more than their seeds, and return whether they do. Paths of no run are skipped."""
    found = differences({os.fspath(run): method for run in runs if (method := read_method(run))})
    if found:
        warnings.warn(f"these runs are not seeds of one method: {found}", stacklevel=stacklevel + 1)
    return bool(found)


def _flattened(described: Mapping[str, Any]) -> dict[str, Any]:
    # The first format had one algorithm, and did not name it.
    values = {"game": described.get("game"), "algorithm": described.get("algorithm", "ppo"), "head_start": 0}
    values |= {key: described.get(key) or None for key in ("start_from", "extended")}
    for section in ("options", "settings", "own"):
        values |= described.get(section, {})
    # Each seed may start from the same seed of an earlier method.
    return {
        key: re.sub(r"seed\d+", "seedN", value) if isinstance(value, str) else value
        for key, value in values.items()
        if key not in _FREE
    }


def _few(names: list[str]) -> str:
    return " and ".join(names) if len(names) <= 2 else f"{names[0]} and {len(names) - 1} more"
