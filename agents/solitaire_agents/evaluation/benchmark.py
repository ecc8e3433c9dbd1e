"""Playing agents on the benchmark's tasks."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from solitaire_agents.common.progress import say
from solitaire_agents.common.run_info import finished_seeds
from solitaire_agents.evaluation.benchmark_tasks import BENCHMARK_TASKS, MILLION, TRACKS, task_named
from solitaire_agents.evaluation.evaluate import evaluate
from solitaire_agents.evaluation.report import Report
from solitaire_agents.evaluation.scores import MIN_GAMES, Scores
from solitaire_agents.evaluation.seeds import distinct_runs
from solitaire_agents.evaluation.verdicts import BENCHMARK_DEALS
from solitaire_agents.players.adapters import as_agent
from solitaire_agents.players.base import Agent
from solitaire_agents.players.loading import shipped_name
from solitaire_env.games import plain_name
from solitaire_env.utils.checks import choice, is_sequence, whole_number
from solitaire_env.utils.files import PathLike


def benchmark(
    agents: object,
    *,
    name: str | None = None,
    track: str | None = None,
    games: int = len(BENCHMARK_DEALS),
    no_repeat: bool = True,
    temperature: float | None = None,
    simulations: int | None = None,
    observation: str | None = None,
    policy: type | None = None,
    policy_kwargs: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = True,
) -> Scores:
    """Score a method on the benchmark: deals 1 to 1,000 of each of six tasks, with the order of the stock hidden.

    Args:
        agents: One agent for every task, in any form that `evaluate` takes; or a method's training seeds, as a list
            of such agents or as the folder that `train_seeds` filled; or a dict from tasks to any of those. Without
            a dict, a task that the agents cannot play is left out. A run that is given twice counts once.
        name: What tables call the method. By default it is taken from the agents' names.
        track: By default it follows from the runs' records: "million" for at most 1,000,000 moves of training for each
            task and seed, and no search in play; otherwise "open". For agents with no record you may claim
            "million", and tables say that it is a claim. "open" is always allowed.
        games: Play only so many deals, from 2 up, for a quick look. Tables then say so. Default 1,000.
        no_repeat: As for `evaluate`: False offers the agent all legal moves, loops included. Tables then say so.
        temperature: As for `evaluate`: above 0, a network samples its moves.
        simulations: As for `evaluate`: a network chooses each move by a tree search of so many simulations.
        observation: As for `evaluate`: what `game.observe()` gives your own code.
        policy: For runs that were trained with your own policy class, that class.
        policy_kwargs: For such runs, the `policy_kwargs` that their folders could not store.
        out: A folder that gets a report for each task and seed as results come in. The same call resumes from it, as
            `evaluate` does from a file.
        workers: How many local processes to use, from 1 (the default) to 256.
        ray: The address of a Ray cluster to use in their place, such as `"head:6379"` or `"auto"`.
        progress: False hides the progress bars.

    Returns:
        The games, with their score and tables.

    Raises:
        ValueError: If a task is unknown, an agent does not fit its task, a seed is unfinished, or a task's agents
            differ in more than their seeds.

    Example:
        >>> scores = benchmark({"ShadyLanesEasy-v0": "runs/easy", "ShadyLanesHard-v0": "runs/hard"}, name="mine")
        >>> print(scores.to_latex())
    """
    if track is not None:
        choice("track", track, TRACKS)
    whole_number("games", games, MIN_GAMES, len(BENCHMARK_DEALS))
    if not isinstance(name, str | None):
        raise TypeError(f"name must be a string, not {type(name).__name__}")

    options: dict[str, Any] = {"no_repeat": no_repeat}
    if observation is not None:
        options["observation"] = observation
    load = partial(
        as_agent, temperature=temperature, simulations=simulations, policy=policy, policy_kwargs=policy_kwargs
    )
    # All agents are loaded and checked first, so that a slip in the last costs no time.
    with warnings.catch_warnings(action="ignore"):  # `evaluate` gives them.
        seeds = _load_seeds(agents, partial(load, **options))
    distinct = {
        task_id: distinct_runs([agent.name for agent in loaded], [agent.trained_with for agent in loaded])
        for task_id, loaded in seeds.items()
    }
    track, claimed = _track(list(chain.from_iterable(seeds.values())), track)
    if out is not None:
        Path(out).mkdir(parents=True, exist_ok=True)

    options |= {"games": games, "workers": workers, "ray": ray, "progress": progress}
    reports: dict[str, list[Report]] = {task_id: [] for task_id in seeds}
    for task_id, indices in distinct.items():
        for index in indices:
            file = None if out is None else Path(out, f"{plain_name(task_id)}-{index}.csv")
            reports[task_id].append(evaluate(seeds[task_id][index], task_id, out=file, **options))

    names = {report.agent for report in chain.from_iterable(reports.values())}
    default_name = names.pop() if len(names) == 1 else "my method"
    return Scores(name or default_name, track, reports, claimed=claimed)


def _load_seeds(agents: object, load: Callable[[object, str], Agent]) -> dict[str, list[Agent]]:
    """Return each task's agents. `load` makes one from what the user gave and the task's id."""
    if not isinstance(agents, Mapping):
        return _load_for_all_tasks(_seeds(agents), load)
    if not agents:
        raise ValueError("the dict of tasks is empty")
    seeds: dict[str, list[Agent]] = {}
    for task, given in agents.items():
        task_id = task_named(task)
        if task_id in seeds:
            raise ValueError(f"{task_id} must be given once")
        seeds[task_id] = [load(agent, task_id) for agent in _seeds(given)]
    return seeds


def _load_for_all_tasks(agents: list[object], load: Callable[[object, str], Agent]) -> dict[str, list[Agent]]:
    seeds = {}
    errors = {}
    for task_id in BENCHMARK_TASKS:
        try:
            seeds[task_id] = [load(agent, task_id) for agent in agents]
        except ValueError as error:
            errors[task_id] = error
    if not seeds:
        raise next(iter(errors.values()))
    for task_id, reason in errors.items():
        say(f"{task_id} is left out, so there is no score: {reason}")
    return seeds


def _seeds(given: object) -> list[object]:
    """Return an agent for each seed. A folder that `train_seeds` filled stands for the runs in it."""
    if isinstance(given, Iterable) and is_sequence(given):
        seeds = [seed for agent in given for seed in _seeds(agent)]
        if not seeds:
            raise ValueError("a list of seeds needs at least one agent")
        return seeds
    if isinstance(given, str | os.PathLike) and not shipped_name(given):
        return [*finished_seeds(Path(given))] or [given]
    return [given]


def _track(agents: list[Agent], claim: str | None) -> tuple[str, bool]:
    """Return the track of these agents, and whether it rests on the `claim` alone."""
    if claim == "open":
        return "open", False
    for agent in agents:
        if reason := _beyond_million_track(agent):
            if claim == "million":
                warnings.warn(f'the track is "open", not "million": {agent.name} {reason}', stacklevel=3)
            return "open", False
    if all(agent.trained_with for agent in agents):
        return "million", False
    return claim or "open", True


def _beyond_million_track(agent: Agent) -> str:
    """Say what is known of an agent that the million track does not allow, or return ""."""
    if agent.searches:
        return "searches in play"
    if not agent.trained_with:
        return ""
    moves = agent.trained_with.get("moves")
    prior_moves = agent.trained_with.get("prior_moves")
    if moves is None:
        return "did not count all its moves of training"
    if prior_moves is None:
        return "learned from a teacher, or from weights, whose moves of training are not known"
    if moves + prior_moves > MILLION:
        return f"has {moves + prior_moves:,} moves of training, forced ones and a teacher's included"
    return ""
