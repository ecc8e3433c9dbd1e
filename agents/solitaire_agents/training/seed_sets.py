"""A folder of seeds: which runs belong in it, and which of those there are still to be overwritten."""

import hashlib
import json
import reprlib
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from solitaire_agents.common.run_info import differences
from solitaire_agents.training.plans import Plan
from solitaire_agents.training.runs import CHECKPOINT, RUN, read_plan, seed_folder, seed_folders
from solitaire_agents.training.settings import MOST_SEEDS
from solitaire_env.utils.checks import whole_number
from solitaire_env.utils.files import read_json, write_text

#: Lies beside the seeds' folders until all are finished. It is a `run.json` with two more keys: "seeds", and
#: "replaces", which has the `stamp` of each old run that is to be overwritten, by its folder's name.
UNFINISHED = "unfinished.json"


class Unfinished(NamedTuple):
    """The seeds of a call that has not finished: their plans, and the `stamp` of each old run still in their way."""

    plans: dict[Path, Plan]
    stale: dict[Path, str]

    @classmethod
    def read(cls, parent: Path) -> "Unfinished":
        """What the folder `parent` records. It is empty if the last call there finished."""
        path = parent / UNFINISHED
        if not path.is_file():
            return cls({}, {})
        saved = read_json(path)
        plan = Plan.from_description(saved, path)
        try:
            plans = plans_by_folder(plan, saved["seeds"], parent)
            stamps = {parent / name: each for name, each in saved["replaces"].items()}
        except (AttributeError, KeyError, TypeError, ValueError):
            raise ValueError(f"{path} is damaged: delete it") from None
        return cls(plans, {folder: stamps[folder] for folder in plans if stamps.get(folder) == stamp(folder)})

    def write(self, parent: Path) -> None:
        """Record it in the folder `parent`."""
        saved = next(iter(self.plans.values())).describe() | {
            "seeds": [plan.settings.seed for plan in self.plans.values()],
            "replaces": {folder.name: each for folder, each in self.stale.items()},
        }
        write_text(parent / UNFINISHED, json.dumps(saved, indent=2) + "\n")


def stamp(folder: Path) -> str:
    """A hash of a run's checkpoint, which tells it from any run that replaces it."""
    if not (folder / CHECKPOINT).is_file():
        return "no checkpoint"
    with (folder / CHECKPOINT).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def plans_by_folder(plan: Plan, seeds: Iterable[int], parent: Path) -> dict[Path, Plan]:
    """The plan with each of the seeds, by the folder of its run."""
    return {seed_folder(parent, seed): plan.with_settings(seed=seed) for seed in _checked(seeds)}


def plans_to_resume(folder: Path, seeds: list[int] | None = None) -> dict[Path, Plan]:
    """The plan of the run in `folder`, or those of its `seeds`, by default all of them, each by its run's folder."""
    wanted = {} if (folder / RUN).exists() else Unfinished.read(folder).plans
    plans = {each: read_plan(each) for each in seed_folders(folder) if each not in wanted}
    if not (plans or wanted):
        plans = {folder: read_plan(folder)}
        if seeds is not None:
            raise ValueError(f"{folder} holds a single run, so it takes no --seeds")
    if wanted:
        method = next(iter(wanted.values())).with_settings(seed=0)
        plans = wanted | {each: plan for each, plan in plans.items() if plan.with_settings(seed=0) == method}
    if seeds is not None:
        started = [plans[each] for seed in seeds if (each := seed_folder(folder, seed)) in plans]
        chosen = plans_by_folder([*started, *plans.values()][0], seeds, folder)
        plans = {each: plans.get(each, plan) for each, plan in chosen.items()}
    if unlike := differences({each.name: plan.describe() | {"extended": []} for each, plan in plans.items()}):
        raise ValueError(f"the runs in {folder} are not seeds of one method, so resume each by its folder: {unlike}")
    return dict(sorted(plans.items(), key=lambda item: item[1].settings.seed))


def runs_to_replace(plans: Mapping[Path, Plan], overwrite: bool) -> dict[Path, str]:
    """The `stamp` of each run to be overwritten. If the same call was stopped earlier, what it trained is kept.

    Raises:
        ValueError: If a folder holds a run with another plan, which is not to be overwritten.
    """
    earlier, stale = Unfinished.read(next(iter(plans)).parent), {}
    for folder, plan in plans.items():
        if not (folder / RUN).is_file():
            continue
        goes_on = earlier.plans.get(folder) == plan and not (overwrite and plan.has_objects)
        if (folder in earlier.stale or (overwrite and read_plan(folder) != plan)) if goes_on else overwrite:
            stale[folder] = stamp(folder)
        elif (stored := read_plan(folder)) != plan:
            unlike = differences({"that run": stored.describe(), "this one": plan.describe()})
            raise ValueError(
                f"{folder} already holds another run ({unlike}): choose another folder, or ask to overwrite it"
            )
    return stale


def _checked(seeds: Any) -> list[int]:
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        raise TypeError(f"seeds must be a list or a range, such as range(5), not {reprlib.repr(seeds)}")
    listed = [whole_number("a seed", seed, 0) for seed in islice(seeds, MOST_SEEDS + 1)]
    if not 0 < len(listed) <= MOST_SEEDS or len(set(listed)) < len(listed):
        raise ValueError(f"give from 1 to {MOST_SEEDS:,} different seeds, not {reprlib.repr(listed)}")
    return listed
