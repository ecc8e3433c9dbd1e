"""Which agents, or reports, count as the training seeds of one method."""

from collections.abc import Mapping, Sequence
from typing import Any

from solitaire_agents.common.run_info import distinct_seeds
from solitaire_agents.evaluation.records import CONDITION_COLUMNS
from solitaire_agents.evaluation.report import Report
from solitaire_agents.players.loading import NAMES


def distinct_runs(names: Sequence[str], records: Sequence[Mapping[str, Any] | None]) -> list[int]:
    """Check that some agents are seeds of one method, as far as their records tell.

    Args:
        names: The agents' names.
        records: Their `trained_with`.

    Returns:
        The indices of the agents that count. Of several copies of one run, only the first does.

    Raises:
        ValueError: If the agents differ in more than their seeds, or in how far they were trained.
    """
    different = list(dict.fromkeys(names))
    if len(different) > 1 and any(name in NAMES for name in different):
        raise ValueError(f"{' and '.join(different)} are not seeds of one method. Score each by itself.")
    labels = [f"{name} (number {place})" for place, name in enumerate(names, 1)]
    runs = {label: record for label, record in zip(labels, records, strict=True) if record}
    for label, run in runs.items():
        if len(names) > 1 and run.get("finished") is False:
            progress = f"{run['steps_done']:,} of {run['settings']['steps']:,} steps"
            raise ValueError(f"{label} is unfinished, at {progress}: finish it with resume, or leave it out")
    kept = distinct_seeds(runs)
    return [index for index, label in enumerate(labels) if label in kept or label not in runs]


def without_copies(reports: Sequence[Report]) -> list[Report]:
    """Leave out each report that holds the very games of an earlier one, as it is of the same agent."""
    kept: list[Report] = []
    for report in reports:
        if all(_moves(report) != _moves(other) for other in kept):
            kept.append(report)
    return kept


def seeds_of_one_method(reports: Sequence[Report]) -> list[Report]:
    """Return a report for each different seed, or raise a ValueError if the reports are not of one method."""
    for column in (*CONDITION_COLUMNS, "max_steps"):
        known = {report.settings[column] for report in reports} - {None}
        if len(known) > 1:
            raise ValueError(
                f"the reports in a list are not seeds of one method: {column} is {min(known)} and {max(known)}"
            )
    indices = distinct_runs([report.agent for report in reports], [report.trained_with for report in reports])
    return without_copies([reports[index] for index in indices])


def _moves(report: Report) -> dict[int, tuple[int, list[str]]]:
    return {game.deal: (game.cards, game.moves) for game in report.games}
