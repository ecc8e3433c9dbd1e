"""What opens the files that earlier releases stored. No other module of this package knows of those releases.

It has four parts: the names in pickles and SB3 zips, pickled agents, reports, and runs.
"""

import hashlib
import json
import re
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from solitaire_env.legacy import register_stored_names
from solitaire_env.utils.files import read_json

# The names in pickles and SB3 zips

#: Modules that are gone.
_OLD_MODULES = (
    "baselines",
    "evaluation.comparison",
    "evaluation.display",
    "intervals",
    "learned",
    "loading",
    "networks.pile_network",
    "networks.token_network",
    "pile_network",
    "players.review",
    "policy",
    "policy.card_policy",
    "policy.distribution",
    "policy.masked_policy",
    "policy.pile_network",
    "policy.value_files",
    "policy.value_network",
    "policy.weight_files",
    "report",
    "runs",
    "sb3.card_policy",
    "sb3.masked_policy",
    "search",
    "survey",
    "training.dqn.settings",
    "training.imitation.settings",
    "training.ppo.settings",
    "training.settings",
    "training.td.settings",
    "training.td_settings",
    "training.vec_env",
    "vec_env",
)
#: Modules that still exist, but no longer have a class that was stored under them.
_CHANGED_MODULES = ("networks", "players.value")
#: Each name that is stored under one of those, and the module that has it today.
_HOMES = {
    "CardPolicy": "legacy",
    "Comparison": "evaluation.compare",
    "DQNSettings": "training.algorithms",
    "Estimate": "evaluation.intervals",
    "GreedyAgent": "players.baselines",
    "ImitationSettings": "training.algorithms",
    "MaskedDistribution": "sb3.distribution",
    "MaskedPolicy": "legacy",
    "ModelAgent": "players.learned",
    "Network": "sb3.policy_files",
    "PileNetwork": "networks.piles",
    "Played": "evaluation.report",
    "RandomAgent": "players.baselines",
    "Report": "evaluation.report",
    "ReviewStep": "evaluation.review",
    "SearchAgent": "players.search",
    "SeedComparison": "evaluation.compare",
    "Settings": "training.algorithms",
    "Shape": "sb3.policy_files",
    "SolitaireVecEnv": "sb3.vec_env",
    "Survey": "evaluation.survey",
    "TDSettings": "training.algorithms",
    "Table": "evaluation.tables",
    "TokenNetwork": "networks.tokens",
    "TokenPolicy": "legacy",
    "UserAgent": "players.user",
    "ValueAgent": "players.value.agent",
    "ValueNetwork": "players.value.network",
    "ValueWeights": "players.value.files",
    "Verdict": "evaluation.survey",
    "_OneKey": "sb3.policies",
    "_from_arrays": "sb3.policy_files",
    "_unpack": "legacy:unpack_policy_agent",
}

register_stored_names("solitaire_agents", _OLD_MODULES, _HOMES)
for _name in _CHANGED_MODULES:
    vars(import_module(f"solitaire_agents.{_name}"))["__getattr__"] = sys.modules["solitaire_agents.policy"].__getattr__


def without_ignored_keywords(policy_kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the keywords of an MLP, which stored card networks may have. They were ignored, and are now refused."""
    ignored = ("net_arch", "activation_fn", "ortho_init")
    return {name: value for name, value in policy_kwargs.items() if name not in ignored}


@cache
def __getattr__(name: str) -> type:
    """Make the class that an older SB3 zip gets for one of our policies. It builds today's policy."""
    if name not in ("CardPolicy", "MaskedPolicy", "TokenPolicy"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    policy_class = getattr(import_module("solitaire_agents.sb3.policies"), name)

    def build(policy: Any, *args: Any, **kwargs: Any) -> None:
        if type(policy) is stored_class:
            policy.__class__ = policy_class
        if name != "MaskedPolicy" or kwargs.get("network") not in (None, "mlp"):
            kwargs = without_ignored_keywords(kwargs)
        policy_class.__init__(policy, *args, **kwargs)

    stored_class = type(name, (policy_class,), {"__init__": build, "__module__": __name__})
    return stored_class


# Pickled agents

#: A version that an agent gave itself. Today it is worked out when it is asked for, and only a user's own is stored.
_DEFAULT_VERSION = re.compile(
    r"seed \d+(, \w+ rollouts|, weights \w{12}, patience \d+)?|weights \w{12}(, masked=(True|False))?"
)


def restore_agent(agent: Any, state: dict[str, Any]) -> None:
    """Give an agent the attributes that a pickle of any release holds. It is each agent's `__setstate__`."""
    state = dict(state)
    if "_call" not in state and _DEFAULT_VERSION.fullmatch(str(state.get("version"))):
        del state["version"]
    if selection := state.pop("shipped", None):
        _become_shipped_agent(agent, selection, vars(agent) | state)
    elif "_normalize" in state:
        _restore_first_model_agent(agent, state)
    else:
        if "_policy" in state and "_masked_option" not in state:
            state |= {"_masked_option": state["masked"], "_units": None}
        vars(agent).update(state)
        agent._configure()  # noqa: SLF001


def _become_shipped_agent(agent: Any, selection: Any, state: dict[str, Any]) -> None:
    """A `PolicyAgent` or a `ValueAgent` used to choose among the shipped weights itself."""
    agent.__class__ = import_module("solitaire_agents.players.shipped_agent").ShippedAgent
    vars(agent).clear()
    agent.__init__(selection)
    vars(agent).update({name: state[name] for name in ("name", "seed", "patience") if name in state})


def _restore_first_model_agent(agent: Any, state: dict[str, Any]) -> None:
    """The first release kept a policy, and the method of its `VecNormalize` or else `np.asarray`."""
    owner = getattr(state["_normalize"], "__self__", None)
    normalizer = owner if hasattr(owner, "normalize_obs") else np.asarray
    agent.__init__(
        state["_policy"], state["_game_id"], state["_observation"], normalizer=normalizer, masked=state["_masked"]
    )
    agent.name = state["name"]


def unpack_policy_agent(shape: Any, arrays: dict[str, Any], name: str, seed: int) -> Any:
    """Make the `PolicyAgent` that the first release pickled as its weights."""
    files = import_module("solitaire_agents.sb3.policy_files")
    network = files.Network(shape, files.as_tensors(arrays))
    return import_module("solitaire_agents.players.learned").PolicyAgent(network, name, seed)


# Reports, scores and verdicts

#: The versions of the agents that had weights, or searched. None of them looked at the stock, or looped.
_OWN_AGENT_VERSION = re.compile(r"(seed \d+, )?(weights [0-9a-f]{12}|value look-ahead [0-9a-f]{12}|\w+ rollouts)")


def upgrade_row(row: dict[str, Any], version: int) -> dict[str, Any]:
    """Fill in the columns that a row of a report, or of verdicts, lacks in formats 1 and 2.

    `truncated` is left as None, as only a replay of the game can tell it.
    """
    if version == 1:
        row = {"head_start": 0, "truncated": None} | row
    if "agent" in row and "version" in row:
        return upgrade_report_settings(row)
    if "status" in row:
        return {"optimal": was_optimal(row["status"])} | row
    return row


def was_optimal(status: str) -> bool:
    """`optimal` for a verdict that was stored without it. The solver then dropped no position on its way to a proof."""
    return status != "unknown"


def upgrade_report_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Work out how a report's games were played, from the time when only the agent's version said so.

    A user's function saw the stock unless its version says `fair`. A user's network never did, but a report does not
    tell it from a function, so `fair` is None for both: not known.
    """
    version = str(settings["version"])
    marks = version.split(", ")
    is_baseline = settings["agent"] in ("random", "greedy") and re.fullmatch(r"seed \d+", version)
    is_ours = bool(is_baseline or _OWN_AGENT_VERSION.match(version))
    has_no_stock = settings.get("game") == "Indefatigable-v0"

    fair = None
    if is_ours or has_no_stock or "fair" in marks:
        fair = True
    no_repeat = None
    if is_ours or "no_repeat" in marks:
        no_repeat = True
    elif "fair" in marks:
        no_repeat = False
    return {"head_start": 0, "fair": fair, "no_repeat": no_repeat, "temperature": 0.0, "simulations": 0} | settings


def upgrade_benchmark_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """The same for a report among scores of format 1, or in their pickle. The benchmark always played fairly."""
    upgraded = upgrade_report_settings(settings)
    if upgraded["fair"] is None:
        return upgraded | {"fair": True, "no_repeat": True}
    return upgraded


def is_same_agent_name(stored: str, name: str) -> bool:
    """Whether a stored row's agent is the one that is called `name` today. `mlp/seed0` was once just `seed0`."""
    return stored == name or (name.endswith(f"/{stored}") and stored.startswith("seed"))


# Runs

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
        kwargs = without_ignored_keywords(own.pop("policy_kwargs", {}))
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
