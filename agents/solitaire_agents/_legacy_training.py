"""The part of legacy.py that is about runs and their settings."""

import hashlib
import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from solitaire_env.utils.files import read_json

OLD_MODULES = (
    "runs",
    "training.dqn.settings",
    "training.imitation.settings",
    "training.ppo.settings",
    "training.settings",
    "training.td.settings",
    "training.td_settings",
)
HOMES = dict.fromkeys(("DQNSettings", "ImitationSettings", "Settings", "TDSettings"), "training.algorithms")

_RUN = "run.json"
_CHECKPOINT = "checkpoint.safetensors"
_WEIGHTS = "policy.safetensors"
#: Up to format 2, a run that replaced another was written to the first of these subfolders. Once that was renamed to
#: the second, it was the folder's run, and its files were moved up one by one.
_INCOMING = ".incoming"
_ACCEPTED = ".accepted"
#: Up to format 2, this lay beside the seeds' folders until all were finished. It is a `run.json` with two more keys:
#: "seeds", and "replaces", which has a hash of the checkpoint of each run that was still to be overwritten.
UNFINISHED_SEEDS = "unfinished.json"


def upgrade_run(stored: dict[str, Any], folder: Path | None = None) -> dict[str, Any]:
    """Return the contents of a `run.json` of format 1 or 2 with all the keys of format 3. Others are left as they are.

    Those formats do not say how far the run came, so that is read from the checkpoint in `folder`. With no `folder`,
    as for shipped weights, the run counts as finished.
    """
    options = stored.get("options")
    settings = stored.get("settings")
    if stored.get("format") not in (1, 2) or not (isinstance(options, dict) and isinstance(settings, dict)):
        return stored
    run: dict[str, Any] = {"algorithm": "ppo", "start_from": None, "own": {}, "extended": [], "digests": {}, **stored}
    run["options"] = {"deal_order": "listed"} | options
    if run["algorithm"] == "ppo":
        run["settings"] = {"optimizer": "adam", "sure_cards": 0} | settings
    if isinstance(run["own"], dict):
        run["own"] = _upgrade_own(run["own"], settings)

    steps = settings.get("steps")
    if not isinstance(steps, int):
        return run
    steps_done = steps if folder is None else _stored_steps(run_file(folder, _CHECKPOINT))
    if folder is not None and not steps_done and _stored_steps(folder / _WEIGHTS) >= steps:
        steps_done = _stored_steps(folder / _WEIGHTS)  # The user has deleted a finished run's checkpoint.
    every_move_was_a_step = run["algorithm"] in ("ppo", "dqn") and not settings.get("skip_forced")
    is_from_scratch = run["start_from"] is None and run["algorithm"] != "imitation"
    return run | {
        "steps_done": steps_done,
        "finished": steps_done >= steps,
        "moves": steps_done if every_move_was_a_step else None,
        "prior_moves": 0 if is_from_scratch else None,
    }


def _upgrade_own(own: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    own = dict(own)
    if "deals" in own:
        own["deals"] = {"deal_order": "listed"} | own["deals"]
    if "policy" not in own and settings.get("policy") in ("cards", "tokens"):
        # The card networks ignored these keywords, and now refuse them.
        ignored = ("net_arch", "activation_fn", "ortho_init")
        kwargs = {name: value for name, value in own.pop("policy_kwargs", {}).items() if name not in ignored}
        if kwargs:
            own["policy_kwargs"] = kwargs
    return own


def _stored_steps(path: Path) -> int:
    """Return the steps of a checkpoint or of weights, or 0 if it is missing or damaged. Resuming reports the damage."""
    with suppress(SafetensorError, OSError, KeyError, TypeError, ValueError), safe_open(path, "np") as file:
        return int(json.loads(file.metadata()["solitaire"])["steps"])
    return 0


def upgrade_checkpoint(
    arrays: dict[str, Any], notes: dict[str, Any], run: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a checkpoint's arrays and notes, with neutral values for those that earlier releases did not store."""
    if run["algorithm"] == "td":
        arrays = {"totals": np.zeros(5)} | arrays
    if "returns/mean" in arrays:
        arrays = {"returns/in play": np.zeros(run["settings"]["n_envs"])} | arrays
    return arrays, {"moves": run["moves"]} | notes


def run_file(folder: Path, name: str) -> Path:
    """Return where a run's file is, even if its process was killed while it replaced another run."""
    waiting = folder / _ACCEPTED / name
    return waiting if waiting.exists() else folder / name


def finish_replacing(folder: Path) -> None:
    """Complete the replacement of a run that a kill cut short, or discard it if the new run had no checkpoint yet."""
    shutil.rmtree(folder / _INCOMING, ignore_errors=True)
    accepted = folder / _ACCEPTED
    if not accepted.is_dir():
        return
    if (accepted / _RUN).exists():
        # These logs are the replaced run's. The new run's are written again from its checkpoint.
        shutil.rmtree(folder / "tensorboard", ignore_errors=True)
        for name in ("progress.csv", "curve.png"):
            (folder / name).unlink(missing_ok=True)
    for name in (_WEIGHTS, _CHECKPOINT, _RUN):
        if (accepted / name).exists():
            (accepted / name).replace(folder / name)
    shutil.rmtree(accepted)


def is_half_replaced(folder: Path) -> bool:
    """Return whether `finish_replacing` has files to move."""
    return (folder / _ACCEPTED).is_dir()


def pending_seeds(parent: Path) -> dict[Path, dict[str, Any]]:
    """Return the `run.json` of each seed that an interrupted `train_seeds` had yet to start, by the seed's folder.

    Where such a folder holds a run, that is one which the call was to overwrite.
    """
    path = parent / UNFINISHED_SEEDS
    if not path.is_file():
        return {}
    stored = read_json(path)
    pending = {}
    try:
        for seed in stored["seeds"]:
            folder = parent / f"seed{int(seed)}"
            is_stale = stored["replaces"].get(folder.name) == _checkpoint_hash(run_file(folder, _CHECKPOINT))
            if is_stale or not (folder / _RUN).is_file():
                pending[folder] = upgrade_run(stored | {"settings": stored["settings"] | {"seed": seed}})
    except (AttributeError, KeyError, TypeError, ValueError):
        raise ValueError(f"{path} is damaged: delete it") from None
    return pending


def _checkpoint_hash(path: Path) -> str:
    if not path.is_file():
        return "no checkpoint"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
