"""Playing agents on the benchmark's tasks."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from solitaire_agents.common.run_info import differences, seed_folders
from solitaire_agents.evaluation.benchmark_tasks import MILLION, TASKS, TRACKS, task_named
from solitaire_agents.evaluation.evaluate import evaluate
from solitaire_agents.evaluation.report import Report
from solitaire_agents.evaluation.scores import Scores
from solitaire_agents.evaluation.verdicts import BENCHMARK_DEALS
from solitaire_agents.players.base import Agent
from solitaire_agents.players.loading import NAMES, as_agent
from solitaire_env import games as registry
from solitaire_env.utils.checks import choice, is_sequence, whole_number
from solitaire_env.utils.files import PathLike


def benchmark(
    agents: Any,
    *,
    name: str | None = None,
    track: str = "open",
    games: int = len(BENCHMARK_DEALS),
    no_repeat: bool = False,
    observation: str | None = None,
    policy: type | None = None,
    policy_kwargs: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = True,
) -> Scores:
    """Score a method on the benchmark: deals 1 to 1,000 of each of six tasks, played with `fair=True`.

    Args:
        agents: One agent for every task, in any form that `evaluate` takes; or a method's training seeds, as a list
            of such agents or as the folder that `train_seeds` filled; or a dict from tasks to any of those. Without
            a dict, a task that the agents cannot play is left out, with a warning.
        name: What tables call the method. By default it is taken from the agents' names.
        track: "million" claims at most 1,000,000 moves of training for each task and seed, and no search in play. A
            run's folder that shows otherwise gets a warning. The default, "open", allows any amount.
        games: Play only so many deals, from 2 up, for a quick look. Tables then say so. Default 1,000.
        no_repeat: As for `evaluate`: hide from your own agent the moves that repeat a position.
        observation: As for `evaluate`: what `game.observe()` gives your own agent.
        policy: For runs that were trained with your own policy class, that class.
        policy_kwargs: For such runs, the `policy_kwargs` that their folders could not store.
        out: A folder that gets a report for each task and seed as results come in. The same call resumes from it.
        workers: How many local processes to use, from 1 (the default) to 256.
        ray: The address of a Ray cluster to use in their place, such as `"head:6379"` or `"auto"`.
        progress: False hides the progress bars.

    Returns:
        The games, with their score and tables.

    Raises:
        ValueError: If a task is unknown, an agent does not fit its task, or `out` holds other results.

    Example:
        >>> scores = benchmark({"ShadyLanesEasy-v0": "runs/easy", "ShadyLanesHard-v0": "runs/hard"}, name="mine")
        >>> print(scores.to_latex())
    """
    choice("track", track, TRACKS)
    count = whole_number("games", games, 2, len(BENCHMARK_DEALS))
    if not isinstance(name, str | None):
        raise TypeError(f"name must be a string, not {type(name).__name__}")
    options: dict[str, Any] = {"no_repeat": no_repeat, "policy": policy, "policy_kwargs": policy_kwargs}
    options |= {} if observation is None else {"observation": observation}
    entries = _playable_entries(agents, options)
    for seeds in entries.values():
        _warn_of_training([loaded for _, loaded in seeds], track)
    if out is not None:
        Path(out).mkdir(parents=True, exist_ok=True)

    options |= {"games": count, "fair": True, "workers": workers, "ray": ray, "progress": progress}
    reports: dict[str, list[Report]] = {task: [] for task in entries}
    for task, seeds in entries.items():
        for index, (agent, _) in enumerate(seeds):
            file = None if out is None else Path(out, f"{registry.plain_name(task)}-{index}.csv")
            reports[task].append(evaluate(agent, task, out=file, **options))
        if any(report.games == other.games for i, report in enumerate(reports[task]) for other in reports[task][:i]):
            warnings.warn(f"two agents played the very same games of {task}, so they may be one seed", stacklevel=2)
    names = {report.agent for seeds in reports.values() for report in seeds}
    return Scores(name or (names.pop() if len(names) == 1 else "my method"), track, reports)


def _playable_entries(agents: Any, options: dict[str, Any]) -> dict[str, list[tuple[Any, Agent]]]:
    """Each task's agents, as given and as loaded. All are loaded here, so that a slip in the last costs no time."""
    by_task = isinstance(agents, Mapping)
    entries: dict[str, list[tuple[Any, Agent]]] = {}
    misfits: dict[str, ValueError] = {}
    for key, given in (agents if by_task else dict.fromkeys(TASKS, agents)).items():
        task, seeds = task_named(key), _seeds(given)
        if task in entries or not seeds:
            raise ValueError(f"{task} must be given once, with at least one agent")
        try:
            # `evaluate` gives the warnings.
            with warnings.catch_warnings(action="ignore"):
                entries[task] = [(agent, as_agent(agent, task, **options)) for agent in seeds]
        except ValueError as error:
            misfits[task] = error
    if misfits and (by_task or not entries):
        raise next(iter(misfits.values()))
    if not entries:
        raise ValueError("the dict of tasks is empty")
    for task, reason in misfits.items():
        warnings.warn(f"{task} is left out, so there is no score: {reason}", stacklevel=3)
    return entries


def _seeds(given: Any) -> list[Any]:
    """One agent for each seed. A folder that `train_seeds` filled stands for the runs in it."""
    if is_sequence(given):
        return [agent for each in given for agent in _seeds(each)]
    if isinstance(given, str | os.PathLike) and given not in NAMES and (runs := seed_folders(Path(given))):
        return list(runs)
    return [given]


def _warn_of_training(agents: list[Agent], track: str) -> None:
    """Warn if what is known of the agents' runs shows that they are not one method's seeds, or not of the track."""
    runs = {f"{agent.name} (number {i})": agent.trained_with for i, agent in enumerate(agents, 1) if agent.trained_with}
    if unlike := differences(runs):
        warnings.warn(f"these runs are not seeds of one method: {unlike}", stacklevel=3)
    for agent in agents if track == "million" else ():
        if excess := _beyond_a_million(agent.trained_with or {}):
            warnings.warn(f"this is not of the million track: {agent.name} {excess}", stacklevel=3)
            return


def _beyond_a_million(run: Mapping[str, Any]) -> str:
    """In words, what a `run.json` shows that the million track does not allow, or ""."""
    settings = run.get("settings", {})
    if settings.get("steps", 0) > MILLION:
        return f"trained for {settings['steps']:,} steps"
    if settings.get("skip_forced"):
        return "did not count its forced moves as steps, so train with skip_forced=False"
    return "started from trained weights" if run.get("start_from") else ""
